import itertools

import numpy as np
import pandas as pd
import pytest
from builders import XY, template_of

import gatewright as gw
from gatewright.learn.sharing import POSITIVE_CONTROL

SIDES = itertools.product([False, True], repeat=2)
GATES = {
    "range": {"on": gw.Gate(gw.Rectangle((1.6,), (np.inf,)), XY[:1])},
    "box": {"on": gw.Gate(gw.Rectangle((1.6, -3), (9, 7)), XY)},
    "polygon": {"on": gw.Gate(gw.Polygon(((1.5, -3), (9, -3), (9, 7), (1.8, 7))), XY)},
    "quadrants": {
        name: gw.Gate(gw.Quadrant((1.6, 1.7), above), XY)
        for name, above in zip(["Q1", "Q2", "Q3", "on"], SIDES, strict=True)
    },
}


def stained(seed, positive=0.0, spread=0.0, events=20_000):
    """`spread` is the share of negatives that spillover has made wider."""
    rng = np.random.default_rng(seed)
    x = rng.normal(0, np.where(rng.random(events) < spread, 1.3, 0.5))
    x += 5 * (rng.random(events) < positive)
    return pd.DataFrame({"x": x, "y": rng.normal(3.5 * (rng.random(events) < 0.5), 0.5)})


@pytest.fixture
def study(tmp_path):
    (tmp_path / "sheet.csv").write_text("sample,tube\nfmo,FMO\nfull,full")
    stained(1, spread=0.2).to_csv(tmp_path / "fmo.tsv", sep="\t", index=False)
    stained(2, 0.05, spread=0.2).to_csv(tmp_path / "full.tsv", sep="\t", index=False)
    return tmp_path


def shared(study, gates, examples=None, population="on", **options):
    model = gw.train(examples or stained(0, 0.05), gates=template_of(gates))
    share = gw.Share(population, on=("tube", "FMO"), **options)
    return model.predict(study / "*.tsv", share=[share], sheet=study / "sheet.csv")


def percent(gating, sample, *populations):
    return 100 * sum(gating.mask(sample, each).mean() for each in populations)


@pytest.mark.parametrize("kind", GATES)
def test_a_thousandth_of_the_control_is_positive(study, kind):
    gating = shared(study, GATES[kind])
    positive = ["on", "Q3"] if kind == "quadrants" else ["on"]
    assert percent(gating, "fmo", *positive) == pytest.approx(0.1, abs=0.02)
    assert percent(gating, "full", *positive) == pytest.approx(5, abs=0.5)
    if kind == "quadrants":
        (crossing,) = {gating.gate("full", name).shape.crossing for name in GATES[kind]}
        assert crossing[1] == pytest.approx(1.7, abs=0.3)


@pytest.mark.parametrize("named", ["on", "off"])
def test_the_negatives_gate_still_meets_the_positives(study, named):
    gates = GATES["range"] | {"off": gw.Gate(gw.Rectangle((-np.inf,), (1.6,)), XY[:1])}
    gating = shared(study, gates, population=named, percentile=99.5)
    assert percent(gating, "fmo", "on") == pytest.approx(0.5, abs=0.02)
    assert percent(gating, "fmo", "off") == pytest.approx(99.5, abs=0.02)


def test_a_control_among_the_examples_gives_the_percentile(study):
    examples = {"d1_FMO": stained(3, spread=0.1), "d1_full": stained(4, 0.05, spread=0.1)}
    drawn = 100 * (examples["d1_FMO"]["x"] >= 1.6).mean()
    gating = shared(study, GATES["range"], examples)
    assert percent(gating, "fmo", "on") == pytest.approx(drawn, abs=0.05)


def test_a_population_in_the_control_is_not_cut_away(study):
    stained(1, 0.03).to_csv(study / "fmo.tsv", sep="\t", index=False)
    gating = shared(study, GATES["range"])
    assert percent(gating, "fmo", "on") == pytest.approx(3, abs=0.4)
    assert POSITIVE_CONTROL in gating.samples["full"].gates["on"].flags


def test_a_run_keeps_the_percentile_and_a_new_one_gates_again(study, cli):
    gw.train(stained(0, 0.05), gates=template_of(GATES["box"])).save(study / "model")
    command = ["predict", study / "model", study / "*.tsv", "-o", study / "run", "--share", "on"]
    control = ["--metadata", study / "sheet.csv", "--on", "tube=FMO"]
    for number in (99, 99.5):
        assert cli(*command, *control, "--percentile", str(number))[0] == 0
        gating = gw.load_run(study / "run")
        assert gating.provenance.share[0].percentile == number
        assert percent(gating, "fmo", "on") == pytest.approx(100 - number, abs=0.02)
    assert "--percentile needs" in cli(*command, "--percentile", "99")[1]
    assert "from 50 to 100" in cli(*command, *control, "--percentile", "0.999")[1]
