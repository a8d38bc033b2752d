import shutil
import time
from contextlib import ExitStack

import httpx
import pytest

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
        overview = self.get("overview")
        self.revision = overview["revision"]
        return overview

    def attempt(self, path, **body):
        """The status and the answer, after waiting for any job."""
        answer = self.http.post(path, json={"tab": self.name, "revision": self.revision, **body})
        if "job" not in answer.json():
            return answer.status_code, answer.json()
        while (job := self.get("pulse")["job"])["result"] is None and not job["error"]:
            time.sleep(0.01)
        return (400, job) if job["error"] else (200, job["result"])

    def do(self, path, **body):
        status, answer = self.attempt(path, **body)
        assert status == 200, answer
        return answer

    def panel(self, sample, population):
        panels = self.get("grid", population=population)["panels"]
        return next(each for each in panels if each["sample"] == sample)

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
        window = self.get("plot", sample=sample, parent=parent, **axes)["panel"]["window"]["id"]
        where = {"sample": sample, "parent": parent, "window": window}
        return self.attempt("draw", **where, name=name, outline={"kind": kind, "points": points})

    def revert(self, which="undo"):
        return self.do("revert", time=self.look()[which]["time"])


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


@pytest.fixture
def run(flow_model, samples, tmp_path):
    flow_model.predict(samples, run=tmp_path / "run")
    return tmp_path / "run"


@pytest.fixture
def tab(open_app, run):
    return open_app(run)


@pytest.fixture
def clogged(flow, samples):
    """The folder of samples, in which flow04 has a clog."""
    write_sample(samples / "flow04.fcs", with_clog(flow.cohort["flow04"]))
    return samples
