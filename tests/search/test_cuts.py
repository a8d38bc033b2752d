import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from gatewright.search.cuts import TURN, Costs, Effort, corners, fit_pairs, softly_inside

POINTS = np.random.default_rng(0).random((2, 6000), np.float32)
EXACT, FREE = Effort(0, 768, 8, 1, 4), Costs(0.5, 1.0, 6, 0.0)
CUTS = st.lists(st.tuples(st.integers(0, TURN - 1), st.floats(0.1, 0.4)), min_size=1, max_size=4)


def fitted(inside, costs=FREE):
    weights = np.where(inside, 1, -1).astype(np.float32)
    gains, cuts = fit_pairs(POINTS, weights, np.array([[0, 1]]), EXACT, costs)
    return gains[0], cuts[0][cuts[0, :, 0] >= 0]


@given(CUTS)
def test_the_polygon_holds_what_the_cuts_keep(cuts):
    cuts = np.array(cuts, dtype=float)
    region = shapely.Polygon(corners(cuts, np.zeros(2), np.ones(2)))
    disagreeing = shapely.intersects_xy(region, *POINTS) != (
        softly_inside(*POINTS, cuts, 0.0) > 0.5
    )
    assert disagreeing.sum() <= 1


@given(CUTS)
def test_any_convex_gate_is_recovered(cuts):
    inside = softly_inside(*POINTS, np.array(cuts, dtype=float), 0.0) > 0.5
    found = softly_inside(*POINTS, fitted(inside)[1], 0.0) > 0.5
    assert (found != inside).sum() < 0.02 * inside.sum() + 5


def test_one_threshold_is_as_good_as_trying_every_one():
    inside = POINTS[0] + np.random.default_rng(1).normal(0, 0.1, 6000) > 0.6
    best = np.cumsum(np.where(inside, 1, -1)[np.argsort(-POINTS[0])]).max()
    gain, cuts = fitted(inside, Costs(30, 60, 0, 0.0))
    assert cuts[:, 0].tolist() == [TURN // 2]
    assert gain + 30 == pytest.approx(best, abs=4)
