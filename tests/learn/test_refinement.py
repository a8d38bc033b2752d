from dataclasses import replace

import numpy as np
import pytest

from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS
from gatewright.gates.shapes import Polygon
from gatewright.learn.examples.binned_examples import BinnedExamples
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.methods.align import align_examples
from gatewright.learn.methods.doubtful_shifts import undo_doubtful_shifts
from gatewright.learn.methods.refinement import refine_alignment

FRAME = Frame.around([np.array([[0.0, 10.0], [0.0, 10.0]])])


def plot(height, spread=0.4):
    """A large cloud that stays put, and a rare one at `height`."""
    rng = np.random.default_rng(0)
    large, rare = rng.normal([7, 2], 0.6, (20_000, 2)), rng.normal([2, height], spread, (400, 2))
    events = np.vstack([large, rare]).T
    return PlotHistograms.of(FRAME, events, events)


def examples_at(*heights):
    gates = {
        f"example{e}": [Polygon(((0.5, y - 1), (3.5, y - 1), (3.5, y + 1), (0.5, y + 1)))]
        for e, y in enumerate(heights)
    }
    return BinnedExamples.of(gates, [plot(y) for y in heights], FRAME)


def height_of(fields):
    middle = (np.nonzero(fields[0] > 0)[0].mean() + 0.5) / BINS
    return FRAME.origin[1] + middle * FRAME.size[1]


def refined_height(examples, new, may_follow):
    alignment = align_examples(examples, new)
    refined = refine_alignment(alignment, examples, new, np.array([may_follow]))
    return height_of(refined.proposal.fields)


def test_a_rare_population_goes_by_the_example_where_it_looks_alike():
    assert refined_height(examples_at(5, 6, 6.5, 7), plot(5.05), 0) == pytest.approx(5, abs=0.12)


def test_a_gate_is_centred_on_its_cloud_only_if_it_may_follow():
    assert refined_height(examples_at(6), plot(6.6), 1) > 6.35
    assert refined_height(examples_at(6), plot(6.6), 0) == pytest.approx(6, abs=0.12)


def test_a_cloud_that_only_widens_does_not_move_its_gate():
    assert refined_height(examples_at(6), plot(6, spread=0.7), 1) == pytest.approx(6, abs=0.12)


@pytest.mark.parametrize(("mean_shift", "left"), [(0.01, 0.2), (0.1, 1)])
def test_only_a_small_shift_is_undone_for_scattering_the_examples_gates(mean_shift, left):
    examples, new = examples_at(6, 6), plot(6)
    errors = np.array([0.02, -0.02], np.float32)[:, None, None, None]
    alignment = replace(
        align_examples(examples, new),
        fields=examples.fields + errors,
        mean_shifts=np.full(2, mean_shift),
    )
    fields, _ = undo_doubtful_shifts(alignment, examples, new.density)
    assert np.allclose(fields - examples.fields, left * errors, atol=1e-5)
