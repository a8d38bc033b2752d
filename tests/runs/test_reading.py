"""A run opens without decoding its shapes and marker levels, and is the same for it."""

import pickle
import sqlite3
from contextlib import closing

import pytest

import gatewright as gw
from gatewright.quality import judging
from gatewright.runs.sample_rows import SampleRow


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """A gating with a flagged sample, whose run is in the working directory."""
    monkeypatch.chdir(tmp_path)
    truth = gw.simulate_cohort(samples=2, events=400, folder="fcs")
    gating = gw.apply(truth, "fcs", run="run")
    assert gating.findings
    monkeypatch.setattr(judging, "_recent", [])
    return gating


def change_store(statement):
    with closing(sqlite3.connect("run/run.sqlite", isolation_level=None)) as database:
        database.execute(statement)


def test_the_tables_need_no_shapes_or_levels(saved, monkeypatch):
    monkeypatch.delattr(SampleRow, "_whole")
    gating = gw.load_run("run")
    assert (list(gating.rows()), gating.findings) == (list(saved.rows()), saved.findings)


def test_what_waited_is_what_was_saved_also_in_another_process(saved):
    for name, gated in pickle.loads(pickle.dumps(gw.load_run("run").samples)).items():
        assert gated == saved.samples[name]
        assert gated.measurements.markers == saved.samples[name].measurements.markers != {}


def test_findings_are_judged_again_after_a_writer_that_did_not_keep_them(saved):
    change_store("UPDATE state SET value = '{}' WHERE name IN ('findings', 'revision')")
    assert gw.load_run("run").findings == saved.findings


def test_a_damaged_shape_is_reported_when_it_is_read(saved):
    change_store("UPDATE samples SET json = replace(json, 'vertices', 'corners')")
    with pytest.raises(gw.InputError, match=r"run\.sqlite is damaged"):
        gw.load_run("run").gate("flow01", "Lymphocytes")
