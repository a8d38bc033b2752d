import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import blur, histogram
from gatewright.gates.outlines import Outline
from gatewright.gates.siblings import separate_outlines
from gatewright.learn.geometry.fitting import fit_to_fields
from gatewright.learn.geometry.pattern_search import cumulative_gain, edge_gain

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


@pytest.mark.parametrize("shift", [-0.2, -0.08, 0.05])
def test_a_narrow_ellipse_slides_along_its_cloud_and_keeps_its_width(shift):
    cloud = np.array([[1, 0.96], [0.96, 1]]) * 0.04**2
    start, goal = (
        gw.Ellipse((at, at), tuple(map(tuple, 4.6 * cloud))) for at in (0.6, 0.6 + shift)
    )
    events = np.random.default_rng(0).multivariate_normal(goal.centre, cloud, 50_000).T
    field = Outline.of(goal, UNIT).field()
    (fitted,) = fit_to_fields([Outline.of(start, UNIT)], field[None], histogram(events))
    assert fitted.shape(UNIT).contains(events).mean() == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("top", [0.6, np.inf])
@pytest.mark.parametrize("shift", [-0.12, 0.12, 0.3])
def test_a_rectangle_reaches_a_field_that_it_does_not_overlap(shift, top):
    start, goal = (gw.Rectangle((0.4 + by, 0.2), (0.5 + by, top)) for by in (0, shift))
    (fitted,) = fit_to_fields([Outline.of(start, UNIT)], Outline.of(goal, UNIT).field()[None], EVEN)
    found = fitted.shape(UNIT)
    assert (*found.low, *found.high) == pytest.approx((*goal.low, *goal.high), abs=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_a_convex_polygon_stays_convex_on_a_ragged_field(seed):
    rng = np.random.default_rng(seed)
    start = Outline.polygon(gw.Ellipse((0.5, 0.5), ((0.06, 0), (0, 0.04))).boundary(12))
    field = start.field() + blur(rng.normal(0, 0.15, (64, 64)).astype(np.float32), 2)
    region = shapely.Polygon(fit_to_fields([start], field[None], EVEN)[0].vertices)
    assert region.area == pytest.approx(region.convex_hull.area)


def test_an_open_rectangle_gives_way_to_a_fixed_polygon_by_one_edge():
    polygon = Outline.polygon(np.array([(0.48, 0.3), (0.9, 0.2), (0.8, 0.8)])).with_fixed(True)
    box = Outline.of(gw.Rectangle((-np.inf, 0.1), (0.5, np.inf)), UNIT)
    found = separate_outlines([box, polygon], [(0, 1)])[0].shape(UNIT)
    assert (*found.low, *found.high) == pytest.approx((-np.inf, 0.1, 0.48, np.inf), abs=1e-5)


def test_a_histogram_keeps_every_event_and_their_mean():
    points = np.random.default_rng(0).uniform(0.1, 0.9, (2, 2500))
    counts, places = histogram(points), (np.arange(64) + 0.5) / 64
    means = [counts.sum(axis=axis) @ places / 2500 for axis in (0, 1)]
    assert means == pytest.approx(points.mean(axis=1), abs=1e-5)
    assert histogram(np.array([[np.nan, 0.5, np.inf], [0.5, np.nan, -np.inf]])).sum() == 3
