import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import XY, edit_gate, sample_of, stored, template_of

import gatewright as gw
from gatewright.formats.atomic import atomic_path
from gatewright.runs.run import Run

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
        ("PRAGMA user_version = 99", "later Gatewright"),
        ("DELETE FROM axes", "damaged"),
        ("UPDATE samples SET json = '1'", "damaged"),
        ("DELETE FROM shared", "damaged"),
        ("DROP TABLE history", "damaged"),
    ],
)
def test_a_later_or_damaged_run_is_refused(gating, tmp_path, change, cause):
    gw.save_run(gating, tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.sqlite", isolation_level=None)) as database:
        database.execute(change)
    with pytest.raises(gw.InputError, match=cause):
        gw.load_run(tmp_path)


def test_the_store_has_no_write_ahead_log(gating, tmp_path):
    gw.save_run(gating, tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_saved_copy_of_a_run_has_its_model_edits_and_scales(flow, flow_model, tmp_path):
    cohort = gw.read_cohort(flow.cohort, scales={"CD4": "arcsinh:150"})
    flow_model.predict(cohort, run=tmp_path / "x", lock=["CD8"])
    edit_gate(tmp_path / "x", "flow03", "CD3")
    gw.save_run(gw.load_run(tmp_path / "x"), tmp_path / "y")
    copy = gw.load_run(tmp_path / "y")
    assert stored(tmp_path / "y") == stored(tmp_path / "x")
    assert copy.history == gw.load_run(tmp_path / "x").history
    assert copy.cohort["flow01"].channels == cohort["flow01"].channels
    again = gw.load_model(tmp_path / "y").predict(flow.cohort)
    assert again.samples == flow_model.predict(flow.cohort).samples


def test_an_edit_writes_as_little_in_a_large_run_as_in_a_small_one(flow, tmp_path):
    def changed_pages(samples):
        run, names = tmp_path / str(samples), [f"s{number}" for number in range(samples)]
        cohort = gw.read_cohort(dict.fromkeys(names, flow.cohort.file("flow01").path))
        gated = dict.fromkeys(names, flow.samples["flow01"])
        gw.save_run(gw.Gating(flow.strategy, cohort, gated), run)
        before = (run / "run.sqlite").read_bytes()
        edit_gate(run, "s3", "CD3")
        after = (run / "run.sqlite").read_bytes()
        return sum(before[n : n + 4096] != after[n : n + 4096] for n in range(0, len(after), 4096))

    assert changed_pages(1000) <= changed_pages(10) + 4
    assert not (tmp_path / "1000/populations.csv").exists()  # Rather than out of date.
    Run(tmp_path / "1000").write_tables()
    assert list(pd.read_csv(tmp_path / "1000/populations.csv")["origin"]).count("edited") == 1


def test_a_table_that_is_open_elsewhere_stops_the_change(flow, tmp_path, monkeypatch):
    def replace(path, target):
        if Path(target).name == "populations.csv":
            raise PermissionError(13, "The file is being used by another process")
        return path.rename(target)

    gw.save_run(flow, tmp_path)
    before = stored(tmp_path)
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(OSError, match="open in another program"):
        edit_gate(tmp_path, "flow01", "CD3")
    assert stored(tmp_path) == before


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with atomic_path(tmp_path / "a") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
