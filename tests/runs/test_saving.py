import json
import shutil

import numpy as np
import pandas as pd
import pytest
from builders import XY, sample_of, template_of

import gatewright as gw
from gatewright.formats.output import atomic_path

MATRIX = gw.Spillover(("x", "y"), ("x", "y"), ((1, 0.1), (0, 1)))
CURVED = (
    gw.Axis("x", "CD3", gw.Biex(), MATRIX, (0, 1), 1),
    gw.Axis("y", "CD4", gw.Logicle(), "file"),
)
EVERY_KIND = {
    "=cmd()": gw.Gate(gw.Rectangle((-np.inf, 0), (np.inf, 2.5)), XY),
    "q": gw.Gate(gw.Quadrant((1, 1), (True, False)), XY, inverted=True),
    "q/p": gw.Gate(gw.Polygon(((0, 0), (1, 0), (0, 1)), 256), CURVED),
    "q/e": gw.Gate(gw.Ellipse((1, 1), ((2, 1), (1, 2))), XY),
    "b": gw.Gate(gw.Boolean("or", ("q/e",), ("q",))),
}


@pytest.fixture
def gating(tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/a.csv").write_text("x,y\n0,0\n1,2\n2,3\n")
    return gw.apply(template_of(EVERY_KIND), tmp_path / "study/a.csv")


def test_a_run_opens_whole_even_when_moved_with_its_samples(gating, tmp_path):
    gw.save_run(gating, tmp_path / "study/run")
    shutil.move(tmp_path / "study", tmp_path / "moved")
    opened = gw.load_run(tmp_path / "moved/run")
    assert opened.samples == gating.samples
    assert list(opened.strategy) == list(gating.strategy)
    assert opened.mask("a", "=cmd()").tolist() == [True, True, False]


def test_names_stay_text_in_a_spreadsheet(gating, tmp_path):
    gw.save_run(gating, tmp_path / "run")
    gw.export(gating, "labels", tmp_path / "labels")
    assert pd.read_csv(tmp_path / "run/populations.csv")["population"][0] == "'=cmd()"
    assert list(pd.read_csv(tmp_path / "labels/a.csv")) == ["'=cmd()", "q", "p", "e", "b"]


def test_labels_are_headed_by_path_where_names_repeat(tmp_path):
    gate = gw.Gate(gw.Rectangle((1,), (9,)), XY[:1])
    gates = template_of({"a": gate, "a/k": gate, "b": gate, "b/k": gate})
    gw.export(gw.apply(gates, sample_of(x=[0, 2])), "labels", tmp_path)
    assert (tmp_path / "s.csv").read_text() == "a,a/k,b,b/k\n0,0,0,0\n1,1,1,1\n"


def test_inputs_and_other_peoples_files_are_never_overwritten(gating, tmp_path):
    with pytest.raises(gw.InputError, match="is an input"):
        gw.export(gating, "labels", tmp_path / "study")
    (tmp_path / "populations.csv").write_text("mine")
    with pytest.raises(gw.InputError, match="would be overwritten"):
        gw.save_run(gating, tmp_path)
    assert (tmp_path / "study/a.csv").read_text().startswith("x,y")
    assert (tmp_path / "populations.csv").read_text() == "mine"


def test_a_sample_that_changed_since_is_refused(gating, tmp_path):
    (tmp_path / "study/a.csv").write_text("x,y\n0,9\n1,9\n2,9\n")
    assert "changed since" in gw.export(gating, "labels", tmp_path / "labels")["a"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "later Gatewright"),
        ({"axes": []}, "damaged"),
        ({"samples": 1}, "damaged"),
    ],
)
def test_a_later_or_damaged_run_is_refused(gating, tmp_path, change, cause):
    gw.save_run(gating, tmp_path)
    stored = tmp_path / "run.json"
    stored.write_text(json.dumps(json.loads(stored.read_text()) | change))
    with pytest.raises(gw.InputError, match=cause):
        gw.load_run(tmp_path)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with atomic_path(tmp_path / "a") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
