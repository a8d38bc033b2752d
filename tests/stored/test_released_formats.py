"""Runs and models as each released format version stored them. The data is simulated."""

from pathlib import Path

import pandas as pd
import pytest

import gatewright as gw

VERSIONS = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_stored_run_opens_whole(folder):
    run, table = gw.load_run(folder / "run"), pd.read_csv(folder / "run/populations.csv")
    assert [run.mask("flow03", path).sum() for path in table["population"]] == list(table["count"])
    assert list(run.frequencies()["confidence"]) == pytest.approx(
        list(table["confidence"]), nan_ok=True
    )
    assert run.results["Note"].to_frame().to_numpy().tolist() == [["x", 1.5]]


@pytest.mark.parametrize("name", ["model", "unet"])
@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_stored_model_still_gates(folder, name):
    gating = gw.load_model(folder / name).predict(folder / "samples")
    assert gw.evaluate(gating, truth=folder / "run").by_population()["f1"].min() > 0.85
