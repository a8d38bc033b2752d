import numpy as np
import pytest
from builders import XY, blobs, template_of

import gatewright as gw
from gatewright.gates.outlines import Outline
from gatewright.learn.examples.binned_examples import BinnedExamples

CORNERS = [(0, -1.2), (1.5, -1.2), (1.5, 1.2), (0, 1.2)]


def with_zeros(seed, shift, sign):
    events = blobs(seed, np.add([(0, 0), (3.5, 0), (0, 3.5), (3.5, 3.5)], shift), 8000)
    return events.assign(x=sign * events["x"].clip(lower=0))


@pytest.mark.parametrize("shift", [0.3, 0.6])
@pytest.mark.parametrize(
    ("shape", "sign"),
    [
        (gw.Rectangle((0, -1.2), (1.5, 1.2)), 1),
        (gw.Polygon(CORNERS), 1),
        (gw.Polygon([(-x, y) for x, y in CORNERS]), -1),
    ],
)
def test_a_gate_drawn_to_the_pile_at_an_axis_end_keeps_it(shape, sign, shift):
    gates = template_of({"dim": gw.Gate(shape, XY)})
    new = with_zeros(1, shift, sign)
    gating = gw.train(with_zeros(0, 0, sign), gates=gates).predict({"new": new})
    piled = (new["x"] == 0) & ((new["y"] - shift).abs() < 0.8)
    assert piled.sum() > 100
    assert gating.mask("new", "dim")[piled].all()


def test_corners_are_paired_with_those_of_the_example_that_the_fit_started_from(monkeypatch):
    gates = template_of({"dim": gw.Gate(gw.Polygon(CORNERS), XY)})
    model, new = gw.train(with_zeros(0, 0, 1), gates=gates), with_zeros(1, 0.6, 1)
    usual = model.predict({"new": new}).mask("new", "dim")
    start = Outline.of(gw.Polygon(CORNERS[1:] + CORNERS[:1]), model.plots[0].frame)
    monkeypatch.setattr(BinnedExamples, "starting_outlines", lambda *_: [start])
    assert (model.predict({"new": new}).mask("new", "dim") != usual).mean() < 0.005
