import asyncio
import os
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import gatewright as gw
from gatewright.formats.fcs.writer import write_sample
from gatewright.simulate.faults import with_clog


class Tab:
    """Talks to a running app as its page does."""

    def __init__(self, server, name="first"):
        self.server, self.name = server, name
        self.http = httpx.Client(base_url=server.address + "api/", timeout=60, trust_env=False)
        self.look()

    def get(self, path, **query):
        answer = self.http.get(path, params=query)
        assert answer.is_success, answer.text
        return answer.json()

    def look(self):
        overview = self.get("pulse", tab=self.name)["run"]
        self.revision = overview["revision"]
        return overview

    def attempt(self, path, **body):
        """The status and the answer, after waiting for any task."""
        body = {"id": uuid.uuid4().hex, "tab": self.name, "revision": self.revision, **body}
        while (answer := self.http.post(path, json=body)).is_success:
            if result := answer.json()["result"]:
                return 200, result
        return answer.status_code, answer.json()

    def do(self, path, **body):
        status, answer = self.attempt(path, **body)
        assert status == 200, answer
        return answer

    def panel(self, sample, population):
        return self.get("grid", population=population, samples=[sample])["panels"][0]

    def shifted(self, sample, population, by=0.05):
        """The request that moves a gate along x."""
        panel = self.panel(sample, population)
        gate = next(each for each in panel["gates"] if each["path"].split("/")[-1] == population)
        points = [[x if x is None else x + by, y] for x, y in gate["points"]]
        outline = {"kind": gate["kind"], "points": points}
        where = {"sample": sample, "population": population, "window": panel["window"]["id"]}
        return where | {"outline": outline}

    def shift(self, sample, population, by=0.05):
        return self.do("reshape", **self.shifted(sample, population, by))

    def draw(self, sample, parent, name, kind, points, **axes):
        plot = self.get("plot", sample=sample, parent=parent, **axes)
        where = {"sample": sample, "parent": parent, "window": plot["panel"]["window"]["id"]}
        where["revision"] = plot["revision"]
        return self.attempt("draw", **where, name=name, outline={"kind": kind, "points": points})

    def revert(self, which="undo"):
        return self.do("revert", time=self.look()[which]["time"])


@pytest.fixture(scope="module", autouse=True)
def quick_stops():
    """Uvicorn sleeps for a tenth of a second twice as it stops, which adds up over all tests."""
    hasty = vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(seconds / 5)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("uvicorn.server.asyncio", SimpleNamespace(**hasty))
        yield


@pytest.fixture
def open_app():
    """Starts the app on a run or folder, or takes a running one, and gives a tab on it."""
    with ExitStack() as stack:

        def start(run, name="first", **options):
            is_running = isinstance(run, gw.ReviewServer)
            server = (
                run if is_running else stack.enter_context(gw.review(run, browser=False, **options))
            )
            tab = Tab(server, name)
            stack.callback(tab.http.close)
            return tab

        yield start


@pytest.fixture
def samples(flow, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(flow.cohort.file("flow01").path.parent, tmp_path / "fcs")


@pytest.fixture(scope="session")
def predicted_project(flow, flow_model, tmp_path_factory):
    """Samples in `fcs` and their run in `run`, gated once for tests to copy."""
    folder = tmp_path_factory.mktemp("predicted")
    shutil.copytree(flow.cohort.file("flow01").path.parent, folder / "fcs")
    flow_model.predict(folder / "fcs", run=folder / "run")
    return folder


@pytest.fixture
def run(predicted_project, samples, tmp_path):
    """A run of `samples`, as they were before the test changed any."""
    return shutil.copytree(predicted_project / "run", tmp_path / "run")


@pytest.fixture
def tab(open_app, run):
    return open_app(run)


@pytest.fixture
def clogged(flow, samples):
    """The folder of samples, in which flow04 has a clog."""
    write_sample(samples / "flow04.fcs", with_clog(flow.cohort["flow04"]))
    return samples


@pytest.fixture(scope="session")
def browser():
    if not (path := os.environ.get("GATEWRIGHT_CHROMIUM") or shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH, and GATEWRIGHT_CHROMIUM names none")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="session")
def window(browser):
    """One window for all tests, since each is slow to open. The app stores nothing beyond a tab."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.new_page()  # Closing the last tab would close the window.
    return context


@pytest.fixture
def new_page(window):
    """Opens an address. The page must raise no error, and ask for nothing from elsewhere."""
    faults = []
    listeners = {
        "weberror": lambda error: faults.append(error.error),
        "request": lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url),
        "console": lambda m: "Content Security" in m.text and faults.append(m.text),
    }
    for event, listener in listeners.items():
        window.on(event, listener)

    def open_page(address):
        page = window.new_page()
        page.goto(address)
        return page

    yield open_page
    for page in window.pages[1:]:
        page.close()
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    assert not faults


@pytest.fixture
def serve():
    """Runs `gatewright review`, and gives the process and the address that it prints."""
    processes = []

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "gatewright",
            "review",
            *map(str, arguments),
            "--no-browser",
        ]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1], re.search(r"http://\S+", processes[-1].stdout.readline())[0]

    yield start
    for process in processes:
        process.kill()
        process.communicate()
