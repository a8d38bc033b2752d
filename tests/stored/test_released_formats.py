"""Runs and models as each released format version stored them. The data is simulated."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import gatewright as gw

HERE = Path(__file__).parent
VERSIONS = sorted(HERE.glob("[0-9]*"))


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_stored_run_opens_whole(folder):
    run, table = gw.load_run(folder / "run"), pd.read_csv(folder / "run/populations.csv")
    assert [run.mask("flow03", path).sum() for path in table["population"]] == list(table["count"])
    assert list(run.frequencies()["confidence"]) == pytest.approx(
        list(table["confidence"]), nan_ok=True
    )
    assert run.results["Note"].to_frame().to_numpy().tolist() == [["x", 1.5]]


@pytest.mark.parametrize("model", ["1/model", "1/unet", "2/run", "3/model", "3/run"])
def test_a_stored_model_still_gates(model):
    gating = gw.load_model(HERE / model).predict(HERE / "1/samples")
    assert gw.evaluate(gating, truth=HERE / "1/run").by_population()["f1"].min() > 0.85


@pytest.mark.parametrize("version", ["1", "2"])
def test_an_older_run_is_migrated_by_its_first_change_and_not_before(tmp_path, version):
    run = (
        shutil.copytree(HERE, tmp_path / "stored", copy_function=shutil.copyfile) / version / "run"
    )
    files = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    before = gw.load_run(run)
    gw.review(run, browser=False).stop()
    assert {path: path.read_bytes() for path in run.rglob("*") if path.is_file()} == files
    gw.keep_results(run, {"More": gw.Table.of(["a"], [[1]])})
    after = gw.load_run(run)
    assert (run / f"run-format-{version}.json").read_bytes() == files[run / "run.json"]
    assert (after.samples, after.history, after.provenance) == (
        before.samples,
        before.history,
        before.provenance,
    )
    assert (list(after.results), list(run.glob("*edited*"))) == (["Note", "More"], [])


@pytest.mark.parametrize(("version", "edited"), [("1", 0), ("2", 1), ("3", 1)])
def test_a_stored_run_can_be_gated_again_and_keeps_its_edits(tmp_path, version, edited):
    stored = shutil.copytree(HERE, tmp_path / "stored")
    before = gw.load_run(stored / version / "run")
    after = gw.load_model(stored / "1/unet").predict(
        stored / "1/samples", run=stored / version / "run"
    )
    paths = [row.population for row in before.rows() if row.origin == "edited"]
    assert (len(paths), after.history) == (edited, before.history)
    assert [after.gate("flow03", p) for p in paths] == [before.gate("flow03", p) for p in paths]


def test_a_run_of_format_3_has_its_sheet_and_checks():
    run, table = gw.load_run(HERE / "3/run"), pd.read_csv(HERE / "3/run/quality.csv")
    assert run.cohort.sheet["flow03"]["arm"] == "A"
    assert list(run.quality()["events"]) == list(table["events"])
    assert run.samples["flow03"].measurements.markers.keys() >= {"CD3", "CD4"}
    assert len(run.provenance.example_measurements) == 1
