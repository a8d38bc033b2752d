import numpy as np
import pytest
from builders import XY, blobs, template_of

import gatewright as gw
from gatewright.learn.confidence import (
    DENSE,
    DEPLETED,
    DOUBTFUL,
    DOUBTFUL_PARENT,
    FEW_EVENTS,
    score_in_tree,
)

CENTRES = np.array([(0, 0), (3.5, 0), (0, 3.5)])


def above(x):
    return template_of({"on": gw.Gate(gw.Rectangle((x, -np.inf), (np.inf, np.inf)), XY)})


def sample(seed, shift=(0, 0), share=0.3, events=8000):
    return blobs(seed, CENTRES + shift, events, shares=[0.8 - share, share, 0.2])


def placed(gating):
    (gated,) = gating.samples.values()
    return gated.gates["on"]


@pytest.mark.parametrize("examples", [1, 3])
def test_a_tail_gate_that_sits_as_in_the_examples_is_not_flagged(examples):
    unstimulated = {f"e{seed}": sample(seed, share=0) for seed in range(examples)}
    gate = placed(gw.train(unstimulated, gates=above(1.1)).predict(sample(9, share=0)))
    assert not gate.flags
    assert gate.confidence > 0.97


def test_a_locked_gate_is_flagged_only_where_it_cuts_a_cluster():
    model = gw.train(sample(0), gates=above(1.75), lock=["on"])
    assert not placed(model.predict(sample(1, shift=(0, 1)))).flags
    assert DENSE in placed(model.predict(sample(1, shift=(1.5, 0)))).flags


def test_a_gate_that_is_held_still_is_flagged_where_it_cuts_a_cluster():
    model = gw.train({"a": sample(0), "b": sample(1)}, gates=above(1.75))
    between = blobs(2, [(0, 0), (1.75, 0), (0, 3.5)], 8000, shares=[0.5, 0.3, 0.2])
    assert DENSE in placed(model.predict(between)).flags


def test_a_population_that_vanishes_is_flagged_unless_an_example_lacks_it_too():
    without = sample(2, shift=(0, 1), share=0)
    assert DEPLETED in placed(gw.train(sample(0), gates=above(2)).predict(without)).flags
    both = gw.train({"a": sample(0), "b": sample(1, share=0)}, gates=above(2))
    assert DEPLETED not in placed(both.predict(without)).flags


@pytest.mark.parametrize("events", [12, 40, 200])
def test_few_events_alone_are_no_reason_to_check_a_gate(events):
    model = gw.train(sample(0), gates=above(1.75))
    gating = model.predict({f"s{seed}": sample(seed, events=events) for seed in range(1, 9)})
    assert not any(gated.gates["on"].flags for gated in gating.samples.values())


def test_few_events_are_mentioned_beside_another_reason():
    assert score_in_tree(1, (), 1, 0) == (1, ())
    assert score_in_tree(0.5, (DENSE,), 1, 3) == (0.5, (DENSE, FEW_EVENTS))


def test_a_doubtful_parent_makes_its_children_doubtful():
    score, reasons = score_in_tree(1, (), 0.5, 1000)
    assert score < DOUBTFUL
    assert reasons == (DOUBTFUL_PARENT,)


def test_slight_doubts_do_not_add_up_to_a_flag():
    assert score_in_tree(0.95, (DENSE,), 0.95, 1000)[1] == ()
    assert score_in_tree(0.92, (DENSE,), 1, 1000)[1] == (DENSE,)
