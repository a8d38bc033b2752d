import numpy as np
import pandas as pd
import pytest
from builders import tailored, template_of

import gatewright as gw
from gatewright.data.progress import silent
from gatewright.learn.relearn import relearn

TIMED = (gw.Axis("Time"), gw.Axis("y"))
BOX = gw.Rectangle((-1, 2), (101, 5))
SPANNING = {
    "box": gw.Gate(BOX, TIMED),
    "polygon": gw.Gate(gw.Polygon(((-1, 2), (101, 2.1), (101, 5), (-1, 5.1))), TIMED),
    "time upwards": gw.Gate(gw.Rectangle((2, -1), (5, 101)), TIMED[::-1]),
}


def acquired(seed, start=0.0, length=100.0, drift=0.0, events=6000):
    """Three quarters are cells, and the rest is debris."""
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(events) < 0.75, 3.5, 0.5) + rng.normal(drift, 0.4, events)
    return pd.DataFrame({"Time": start + np.sort(rng.uniform(0, length, events)), "y": y})


def kept(gating, sample, population="cells"):
    assert not gating.failures
    return gating.mask(sample, population).mean()


@pytest.mark.parametrize("gate", SPANNING)
def test_a_gate_that_spans_the_run_spans_every_run_and_follows_its_other_axis(gate, tmp_path):
    gw.train(acquired(0), gates=template_of({"cells": SPANNING[gate]})).save(tmp_path)
    new = {
        "slow": acquired(1, length=220),
        "late": acquired(2, start=50_000),
        "brief": acquired(3, length=1),
        "bright": acquired(4, length=220, drift=1.2),
    }
    gating = gw.load_model(tmp_path).predict(new)
    assert [kept(gating, name) for name in new] == pytest.approx([0.75] * 4, abs=0.02)


def test_examples_may_have_unlike_clocks():
    examples = {"a": acquired(0), "b": acquired(1), "late": acquired(2, start=9000)}
    late = gw.Gate(gw.Rectangle((8999, 2), (9101, 5)), TIMED)
    gates = {"a": SPANNING["box"], "b": SPANNING["box"], "late": late}
    model = gw.train(examples, gates=tailored({n: {"cells": g} for n, g in gates.items()}))
    assert model.examples == tuple(examples)
    assert not any("cuts the run" in note for note in model.notes)


@pytest.mark.parametrize(
    ("gate", "whole"),
    [
        (gw.Gate(gw.Rectangle((40, 2), (101, 5)), TIMED), 0.75),
        (gw.Gate(gw.Rectangle((40,), (101,)), TIMED[:1]), 1),
        (gw.Gate(gw.Rectangle((0,), (40,)), TIMED[:1], inverted=True), 1),
        (gw.Gate(gw.Rectangle((0, -9), (40, 9)), TIMED, inverted=True), 1),
    ],
)
def test_a_time_cut_stays_with_its_own_sample(gate, whole, tmp_path):
    gw.train({"clogged": acquired(0)}, gates=template_of({"cells": gate})).save(tmp_path)
    model = gw.load_model(tmp_path)
    gating = model.predict({"clogged": acquired(0), "other": acquired(1, length=150)})
    assert kept(gating, "clogged") == pytest.approx(0.6 * whole, abs=0.02)
    assert kept(gating, "other") == pytest.approx(whole, abs=0.02)
    assert any("'cells' cuts the run of clogged" in note for note in model.notes)
    assert kept(model.predict({"clogged": acquired(2)}), "clogged") == pytest.approx(
        whole, abs=0.02
    )


def test_windows_in_time_and_locked_gates_keep_their_times():
    before, after = (gw.Gate(gw.Rectangle((a,), (b,)), TIMED[:1]) for a, b in ((0, 30), (35, 100)))
    for gates, lock in (({"before": before, "after": after}, []), ({"before": before}, ["before"])):
        model = gw.train(acquired(0), gates=template_of(gates), lock=lock)
        assert model.predict({"s": acquired(1, length=200)}).gate("s", "before") == before
        assert model.predict({"late": acquired(2, start=50_000)}).failures


def test_mass_clean_up_on_time_composes_with_stable_sharing_and_export(tmp_path):
    truth = gw.simulate_cohort("mass", samples=3, events=4000, folder=tmp_path / "fcs")
    cells = truth.gate("mass01", "Single cells 1")
    low, high = np.array(cells.shape.vertices)[:2, 0]
    gate = gw.Gate(gw.Rectangle((-5, low), (905, high)), (TIMED[0], cells.axes[0]))
    model = gw.train(truth.cohort.select(["mass01"]), gates=template_of({"DNA": gate}))
    plain = model.predict(truth.cohort, run=tmp_path / "run")
    for name in truth.cohort:
        assert plain.mask(name, "DNA")[truth.mask(name, "Single cells 1")].mean() > 0.95
    assert not gw.export(plain, "wsp", tmp_path / "out.wsp")
    assert not model.predict(truth.cohort, clean=True, share=[gw.Share("DNA")]).failures


@pytest.mark.parametrize("gate", [SPANNING["box"], gw.Gate(gw.Rectangle((-1,), (101,)), TIMED[:1])])
def test_a_corrected_sample_adds_to_a_gate_on_time_without_its_cut(gate):
    base = gw.train({"first": acquired(0)}, gates=template_of({"cells": gate}))
    cut = gw.Gate(gw.Rectangle((90, *gate.shape.low[1:]), (300, *gate.shape.high[1:])), gate.axes)
    corrected = gw.read_cohort({"slow": acquired(1, length=220)})
    model = relearn(base, corrected, tailored({"slow": {"cells": cut}}), silent)
    gating = model.predict({"late": acquired(2, start=9000)})
    assert kept(gating, "late") == pytest.approx(0.75 if len(gate.axes) == 2 else 1, abs=0.02)


def test_suggest_judges_a_plot_on_time_by_its_other_axis():
    model = gw.train(acquired(0), gates=template_of({"cells": SPANNING["box"]}))
    odd = acquired(3).assign(y=lambda table: table["y"].where(table.index % 2 == 0, 2 * table["y"]))
    new = {"slow": acquired(1, length=220), "late": acquired(2, start=50_000), "odd": odd}
    assert "odd" in str(gw.suggest(new, model=model, n=1))
    assert "late" not in str(gw.suggest(new, model=model, n=1))
