import numpy as np
import pytest
from builders import XY, blobs, mean_f1, template_of

import gatewright as gw

BOX = {"cells": gw.Gate(gw.Rectangle((1.8, 1.8), (5.2, 5.2)), XY)}


def drifted(seed, x=0.0):
    return blobs(seed, np.add([(0, 0), (3.5, 3.5), (0, 3.5)], (x, 0)), 8000)


@pytest.mark.parametrize(
    ("kind", "seed"),
    [("flow", 0), ("flow", 13), ("mass", 0), ("mass", 1)],
)
def test_more_examples_with_inherited_gates_do_about_as_well_as_one(kind, seed):
    truth = gw.simulate_cohort(kind, samples=8, events=10_000, seed=seed)
    names = list(truth.cohort)
    group = template_of({each.path: truth.gate(names[0], each.path) for each in truth.strategy})
    one, two, four = (
        mean_f1(
            gw.train(truth.cohort.select(names[:n]), gates=group).predict(
                truth.cohort.select(names[4:])
            ),
            truth,
        )
        for n in (1, 2, 4)
    )
    assert min(two, four) > one - 0.02


def test_an_example_that_the_gate_cuts_through_is_left_out_and_named(tmp_path):
    examples = {"off": drifted(0, 1.4), "a": drifted(1), "b": drifted(2)}
    gw.train(examples, gates=template_of(BOX)).save(tmp_path)
    model = gw.load_model(tmp_path)
    assert model.plots[0].examples.names == ("a", "b")
    assert not model.plots[0].examples.held_still.any()
    assert [note.partition(":")[0] for note in model.notes] == [
        "Left out off for the plot of 'cells'"
    ]
    gating = model.predict({"new": drifted(3, 1.4)})
    assert gating.mask("new", "cells").mean() == pytest.approx(1 / 3, abs=0.02)


def test_a_gate_that_fits_every_example_is_held_still_and_named():
    model = gw.train([drifted(0), drifted(1)], gates=template_of(BOX))
    assert model.notes[0].startswith("Held still, since all examples have the same gate: 'cells'.")


def test_a_locked_gate_loses_no_example():
    model = gw.train([drifted(0, 1.4), drifted(1)], gates=template_of(BOX), lock=["cells"])
    assert (len(model.plots[0].examples.names), model.notes) == (2, ())
