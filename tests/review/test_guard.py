import io
import socket
import threading
from urllib.parse import urlsplit

import httpx
import pytest
from PIL import Image

import gatewright as gw


@pytest.fixture
def http():
    with httpx.Client(trust_env=False) as client:
        yield client


def origin(tab):
    return f"http://{urlsplit(tab.server.address).netloc}"


def test_it_listens_on_loopback_alone(monkeypatch, open_app, run):
    bound, create = [], socket.create_server
    monkeypatch.setattr(
        socket, "create_server", lambda address: bound.append(address) or create(address)
    )
    assert open_app(run).server.address.startswith("http://127.0.0.1:")
    assert bound == [("127.0.0.1", 0)]


@pytest.mark.parametrize(
    "path", ["/", "/api/pulse", "/app.js", "/wrong/api/pulse", "/é/", "//api/pulse"]
)
def test_nothing_is_served_without_the_token(tab, http, path):
    answer = http.get(origin(tab) + path)
    assert (answer.status_code, "flow" in answer.text) == (403, False)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "127.0.0.1.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(tab, run, headers):
    assert tab.http.get("pulse", headers=headers).status_code == 403
    body = {"id": "1", "tab": "t", "revision": 0, "population": "CD3", "samples": ["flow01"]}
    assert tab.http.post("accept", json=body, headers=headers).status_code == 403
    assert not gw.load_run(run).history


@pytest.mark.parametrize(
    "path",
    [
        "../%2e%2e/server.py",
        "../..%2fserver.py",
        "../run.json",
        "../docs",
        "../openapi.json",
        "files/0",
        "files/-1",
        "files/..%2frun.json",
        "density?sample=../outside.fcs&parent=&window=0&bins=64",
        "sample?name=../outside",
    ],
)
def test_nothing_outside_the_app_and_the_runs_samples_is_served(tab, samples, path):
    (samples.parent / "outside.fcs").write_bytes((samples / "flow01.fcs").read_bytes())
    tab.panel("flow01", "CD3")
    assert tab.http.get(path).status_code in (400, 404)


def test_the_browser_gets_a_ticket_that_works_once(monkeypatch, run, http):
    opened, called = [], threading.Event()
    monkeypatch.setattr("webbrowser.open", lambda address: (opened.append(address), called.set()))
    with gw.review(run) as server:
        assert called.wait(60)
        assert opened[0] not in server.address
        assert str(http.get(opened[0], follow_redirects=True).url) == server.address
        assert http.get(opened[0]).status_code == 403


def test_events_leave_only_as_pictures_that_are_not_stored(tab):
    answer = tab.http.get("../" + tab.panel("flow01", "CD3")["image"] + "&bins=64")
    assert Image.open(io.BytesIO(answer.content)).size == (64, 64)
    assert answer.headers["cache-control"] == "no-store"
    assert "default-src 'none'" in tab.http.get("../").headers["content-security-policy"]


def test_a_huge_request_is_refused(tab):
    assert tab.http.post("accept", content=b" " * (5 << 20)).status_code == 413


def test_a_missing_file_is_named_and_its_gate_untouched(tab, run, samples):
    asked, image = tab.shifted("flow04", "CD3"), tab.panel("flow04", "CD3")["image"]
    (samples / "flow04.fcs").unlink()
    assert "have moved" in tab.http.get(f"../{image}&bins=64").json()["error"]
    assert "have moved" in tab.attempt("reshape", **asked)[1]["error"]
    assert not gw.load_run(run).history


def test_the_command_names_what_is_no_run_and_a_port_that_is_taken(cli, tab, flow_model, run):
    flow_model.save("model")
    assert "is a model" in cli("review", "model")[1]
    assert "no file" in cli("review", "nowhere")[1]
    assert "cannot be used" in cli("review", run, "--port", urlsplit(tab.server.address).port)[1]
