import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw
from gatewright.gates.frame import Frame
from gatewright.learn.geometry.fitting import fit_to_fields
from gatewright.learn.geometry.pattern_search import cumulative_gain, edge_gain
from gatewright.learn.geometry.outlines import Outline
from gatewright.learn.geometry.siblings import separate_outlines

UNIT = Frame((0, 0), (1, 1))
EVEN = np.ones((64, 64), np.float32)
PLACES = st.floats(0.1, 0.9)
POINTS = np.random.default_rng(0).random((2, 20_000))


def shapes_at(x, y):
    return [
        gw.Rectangle((x - 0.2, y - 0.1), (x + 0.2, np.inf)),
        gw.Polygon.through(
            np.add([(-0.2, -0.2), (0.2, -0.15), (0.05, 0), (0.1, 0.2), (-0.2, 0.1)], (x, y))
        ),
        gw.Ellipse((x, y), ((0.04, 0.01), (0.01, 0.02))),
        gw.Quadrant((x, y), (True, False)),
    ]


@given(st.lists(st.tuples(PLACES, PLACES), min_size=3, max_size=3))
def test_even_gain_sums_to_the_area(corners):
    running = cumulative_gain(np.full((64, 64), 1 / 64**2))
    total = sum(edge_gain(running, *corners[i - 1], *corners[i]) for i in range(3))
    assert abs(total) == pytest.approx(shapely.Polygon(corners).area, abs=1e-6)


@pytest.mark.parametrize(
    ("start", "goal"), list(zip(shapes_at(0.4, 0.5), shapes_at(0.52, 0.42), strict=True))
)
def test_each_kind_of_shape_follows_a_field_and_keeps_its_kind(start, goal):
    (fitted,) = fit_to_fields([Outline.of(start, UNIT)], Outline.of(goal, UNIT).field()[None], EVEN)
    found = fitted.shape(UNIT)
    assert type(found) is type(start)
    assert (found.contains(POINTS) != goal.contains(POINTS)).mean() < 0.004


@given(PLACES, PLACES, st.integers(0, 3), st.integers(0, 3))
def test_separated_shapes_share_no_event(x, y, first, second):
    outlines = [
        Outline.of(shapes_at(0.5, 0.5)[first], UNIT),
        Outline.of(shapes_at(x, y)[second], UNIT),
    ]
    a, b = (
        outline.shape(UNIT).contains(POINTS) for outline in separate_outlines(outlines, [(0, 1)])
    )
    assert not (a & b).any()
