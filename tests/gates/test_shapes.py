import itertools

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import gatewright as gw

GRID = np.array(list(itertools.product(np.arange(-1, 11.0), repeat=2))).T


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=3, max_size=9, unique=True)
)
def test_polygons_agree_with_shapely_on_their_boundary_too(corners):
    corners = np.array(corners, dtype=float)
    offsets = corners - corners.mean(axis=0)
    corners = corners[np.argsort(np.arctan2(*offsets.T))]
    region = shapely.Polygon(corners)
    if region.is_valid:
        expected = shapely.intersects_xy(region, *GRID)
        assert gw.Polygon.through(corners).contains(GRID).tolist() == expected.tolist()


def test_a_polygon_with_a_grid_takes_whole_channels():
    corners = [(0.25, 0.25), (0.52, 0.25), (0.52, 0.52), (0.25, 0.52)]
    points = np.array([[0.21, 0.59, 0.61], [0.3, 0.3, 0.3]])
    assert gw.Polygon.through(corners).contains(points).tolist() == [False, False, False]
    assert gw.Polygon.through(corners, 10).contains(points).tolist() == [True, True, False]


def test_a_range_holds_its_lower_end_only():
    assert gw.Rectangle((1,), (3,)).contains(np.array([[0, 1, 2, 3.0]])).tolist() == [0, 1, 1, 0]


@given(st.integers(0, 9), st.integers(0, 9))
def test_quadrants_cover_every_event_once(x, y):
    sides = itertools.product([False, True], repeat=2)
    assert (sum(gw.Quadrant((x, y), above).contains(GRID) for above in sides) == 1).all()


def test_an_ellipse_is_one_mahalanobis_unit():
    covariance = ((9.0, 3.0), (3.0, 5.0))
    distances = cdist(GRID.T, [(4.1, 5.2)], "mahalanobis", VI=np.linalg.inv(covariance))[:, 0]
    assert (gw.Ellipse((4.1, 5.2), covariance).contains(GRID) == (distances <= 1)).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gw.Polygon(((0, 0), (1, 1))),
        lambda: gw.Polygon(((0, 0), (1, 1), (np.nan, 1))),
        lambda: gw.Ellipse((0, 0), ((1, 2), (2, 1))),
        lambda: gw.Rectangle((0,), (1, 2)),
        lambda: gw.Gate(gw.Rectangle((0,), (1,)), ()),
    ],
)
def test_malformed_shapes_are_refused(make):
    with pytest.raises(gw.InputError):
        make()
