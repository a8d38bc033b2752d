"""The pages that walk through the API: their Python and their commands run as written."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import gatewright as gw


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    def run(page):
        names, text = {}, (Path(__file__).parents[1] / "docs" / page).read_text()
        monkeypatch.chdir(tmp_path)
        for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
            if language == "python":
                exec(code, names)
            for line in code.splitlines() if language == "sh" else ():
                status, printed = cli(*shlex.split(line)[1:])
                assert not status, printed
        return names

    return run


def test_the_notebook_page_runs(follow):
    names = follow("notebook.md")
    gating, cells = names["gating"], names["cells"]
    assert not gating.failures
    assert gating.frequencies()["count"].gt(0).mean() > 0.85
    assert pytest.approx(names["pooled"].to_numpy(), rel=1e-6) == cells.X
    assert list(cells.obs["day"].unique()) == ["0", "7", "14"]
    assert list(gw.apply("typed.wsp", "fcs").strategy.by_path) == list(gating.strategy.by_path)


def test_the_clusters_page_runs_and_its_gates_hold_on_other_donors(follow):
    pytest.importorskip("scanpy")
    follow("clusters.md")
    scores = pd.read_csv("scores.csv")
    assert scores["sample"].tolist() == ["flow03", "flow04"]
    assert scores["population"].str.startswith("Lymphocytes/").all()
    assert scores["events"].tolist() == [800, 800]
    assert scores["f1"].mean() > 0.8
