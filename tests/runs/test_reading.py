"""A run keeps its shapes and marker levels out of memory, and is the same for it."""

import gc
import pickle
import shutil
import sqlite3
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import gatewright as gw
from gatewright.quality import judging
from gatewright.runs import job, sample_rows, spool
from gatewright.runs.sample_rows import SampleRow


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """A gating in memory with a flagged sample. The working directory has the same as a run."""
    monkeypatch.chdir(tmp_path)
    truth = gw.simulate_cohort(samples=2, events=400, folder="fcs")
    gw.apply(truth, "fcs", run="run")
    gating = gw.apply(truth, "fcs")
    assert gating.findings
    monkeypatch.setattr(judging, "_recent", [])
    monkeypatch.setattr(spool, "_MAX_BYTES_IN_MEMORY", 0)
    return gating


def change_store(statement):
    with closing(sqlite3.connect("run/run.sqlite", isolation_level=None)) as database:
        database.execute(statement)


def test_the_tables_need_no_shapes_or_levels(saved, monkeypatch):
    monkeypatch.delattr(SampleRow, "stored_gates")
    gating = gw.load_run("run")
    assert (list(gating.rows()), gating.findings) == (list(saved.rows()), saved.findings)
    assert gating.samples["flow01"].axes == saved.samples["flow01"].axes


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


def test_a_gating_in_hand_stays_as_it_was_when_its_run_changes_and_goes(saved):
    held = gw.load_run("run"), gw.apply(saved, "fcs", run="run")
    gw.apply(gw.simulate_cohort(samples=1, events=400, seed=5), "fcs", run="run")
    assert gw.load_run("run").samples != saved.samples
    shutil.rmtree("run")
    sample_rows._decoded.cache_clear()
    for gating in held:
        with ThreadPoolExecutor(4) as threads:
            read = threads.map(lambda each: each.plain_gates, [*gating.samples.values()] * 8)
            assert list(read) == [each.plain_gates for each in saved.samples.values()] * 8


def test_a_run_opens_where_no_temporary_file_can_be_made(saved, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "no such folder")
    assert gw.load_run("run").samples == saved.samples


def test_a_copy_has_what_was_changed_in_a_sample_and_all_that_was_not(saved):
    gating = gw.load_run("run")
    changed = {"flow01": replace(gating.samples["flow01"], skipped={"Other": "It has no CD19."})}
    gw.save_run(replace(gating, samples={**gating.samples, **changed}), "copy")
    copy = gw.load_run("copy").samples
    assert copy == {**saved.samples, **changed}
    assert copy["flow02"].measurements.markers == saved.samples["flow02"].measurements.markers


def test_many_samples_without_a_run_are_gated_as_few_are(saved, monkeypatch):
    monkeypatch.setattr(job, "_MAX_DECODED_SAMPLES", 0)
    gating = gw.apply(saved, "fcs")
    assert (gating.samples, gating.findings) == (saved.samples, saved.findings)
    assert list(gating.strategy) == list(saved.strategy)


def test_a_sample_takes_a_few_kilobytes_even_after_its_shapes_were_read(saved):
    for number in range(30):
        shutil.copy("fcs/flow01.fcs", f"fcs/copy{number}.fcs")
    copies = {path.stem: saved.samples["flow01"] for path in Path("fcs").glob("copy*")}
    gw.save_run(replace(saved, cohort=gw.read_cohort("fcs"), samples=copies), "large")
    gw.load_run("large")
    tracemalloc.start()
    try:
        gating = gw.load_run("large")
        assert all(e.plain_gates and e.measurements.markers for e in gating.samples.values())
        sample_rows._decoded.cache_clear()
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held / len(copies) < 6000
