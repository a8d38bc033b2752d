import itertools

import numpy as np
import pandas as pd
import pytest
import shapely
from builders import blobs, label_tree, mean_f1
from hypothesis import given, settings
from hypothesis import strategies as st

import gatewright as gw

CROWD = [(0, 0), (2, 0), (0, 2), (2, 2)]
NOTCHED = gw.Polygon(((-1, -1), (3, -1), (3, 0.6), (0.6, 0.6), (0.6, 3), (-1, 3)))


def traced(shapes, frame=None):
    frame = blobs(0, CROWD, 20_000, 0.8) if frame is None else frame
    points = frame[["x", "y"]].to_numpy().T
    frame = frame.assign(**{name: shape.contains(points) for name, shape in shapes.items()})
    gating = gw.apply(label_tree(*shapes), frame)
    return gating, [gating.gate("sample1", name).shape for name in shapes]


def test_quadrants_are_recovered_with_one_crossing():
    sides = itertools.product([False, True], repeat=2)
    _, found = traced({f"Q{n}": gw.Quadrant((0.8, 1.3), above) for n, above in enumerate(sides)})
    assert {type(shape) for shape in found} == {gw.Quadrant}
    assert len({shape.crossing for shape in found}) == 1
    assert found[0].crossing == pytest.approx((0.8, 1.3), abs=0.01)


@settings(max_examples=10)
@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(0.5, 2))
def test_a_rectangle_is_recovered_with_its_open_end(left, bottom, width):
    gating, (found,) = traced({"a": gw.Rectangle((left, bottom), (left + width, np.inf))})
    assert (*found.low, *found.high) == pytest.approx(
        (left, bottom, left + width, np.inf), abs=0.03
    )
    assert all(row.count == row.stored_count for row in gating.rows())


def test_a_concave_gate_stays_concave_with_few_vertices():
    gating, (found,) = traced({"a": NOTCHED})
    region = shapely.Polygon(found.vertices)
    assert len(found.vertices) <= 10
    assert region.area < 0.85 * region.convex_hull.area
    assert mean_f1(gating, label_tree("a")) > 0.99


def test_a_few_stray_labels_do_not_swallow_a_neighbour():
    frame = blobs(0, [(0, 0), (4, 4), (8, 0)])
    frame["a"] = frame["x"] + frame["y"] < 4
    frame.loc[frame.index[frame["x"] > 8][:3], "a"] = True
    assert mean_f1(gw.apply(label_tree("a"), frame), label_tree("a")) > 0.995


def test_an_absent_population_is_an_empty_flagged_gate():
    gating, _ = traced({"a": NOTCHED, "b": gw.Rectangle((50, 50), (60, 60))})
    assert gating.frequencies()["flags"].tolist() == ["", "no events"]


@pytest.mark.parametrize("seed", range(5))
def test_a_cluster_that_mingles_with_others_gets_a_small_convex_polygon(seed):
    members = blobs(seed, [(2, 2)], 600, 0.45).assign(a=True)
    others = blobs(seed + 10, [(0.6, 0.6), (3.6, 1), (1, 3.6)], 9000, 0.55).assign(a=False)
    gating = gw.apply(label_tree("a"), pd.concat([members, others], ignore_index=True))
    corners = gating.gate("sample1", "a").shape.outline(-10, 10)
    region = shapely.Polygon(corners)
    assert len(corners) <= 7
    assert region.area > 0.97 * region.convex_hull.area
    assert mean_f1(gating, label_tree("a")) > 0.75


def test_traced_neighbours_meet_without_crossing():
    divider = ((-0.5, -4), (1.4, 1), (1.6, 6))
    shapes = {
        "a": gw.Polygon((*divider, (-4, 6), (-4, -4))),
        "b": gw.Polygon((*divider, (6, 6), (6, -4))),
    }
    gating, found = traced(shapes)
    a, b = (shapely.Polygon(shape.vertices) for shape in found)
    assert a.intersection(b).area < 1e-9
    assert shapely.box(-1, -1, 3, 3).difference(a.union(b)).area < 1e-5
    assert mean_f1(gating, label_tree("a", "b")) > 0.995
