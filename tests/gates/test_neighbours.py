from dataclasses import replace

import numpy as np
import pytest
import shapely
from builders import XY
from hypothesis import given, settings
from hypothesis import strategies as st

import gatewright as gw
from gatewright.gates.neighbours import move_gate

EVENTS = np.random.default_rng(0).uniform(0, 1, (2, 5000))
# Hand-drawn on FlowJo's grid: the shared vertices do not quite agree.
COMPLEMENTS = {
    "in": gw.Polygon(((0.4, 0), (1, 0), (1, 0.6), (0.45, 0.55), (0.38, 0.3)), 256),
    "out": gw.Polygon(
        ((0, 0), (0.4, 0), (0.38, 0.302), (0.45, 0.55), (1, 0.6), (1, 1), (0, 1)), 256
    ),
}
FOUR = {
    "a": gw.Rectangle((0, 0), (0.5, 0.5)),
    "b": gw.Rectangle((0.5, 0), (1, 0.5)),
    "c": gw.Polygon(((0, 0.5), (0.5, 0.502), (0.55, 0.7), (0.55, 1), (0, 1))),
    "d": gw.Polygon(((0.5, 0.5), (1, 0.5), (1, 1), (0.55, 1), (0.55, 0.7))),
}
APART = {
    "round": gw.Ellipse((0.3, 0.3), ((0.01, 0), (0, 0.02))),
    "box": gw.Rectangle((0.43, 0.1), (0.8, 0.5)),
    "open": gw.Rectangle((0.1, 0.53), (np.inf, np.inf)),
}
steps = st.sampled_from([-0.04, -0.01, 0.0, 0.015, 0.04])
drags = st.tuples(
    st.integers(0, 3), st.sampled_from(["all", "corner", "add"]), st.integers(0, 9), steps, steps
)


def on_xy(shapes):
    return {name: gw.Gate(shape, XY) for name, shape in shapes.items()}


def dragged(shape, what, corner, *by):
    if isinstance(shape, gw.Ellipse):
        return replace(shape, centre=tuple(np.add(shape.centre, by)))
    is_box = isinstance(shape, gw.Rectangle)
    points = np.array([shape.low, shape.high] if is_box else shape.vertices, float)
    k = corner % len(points)
    if what == "add" and not is_box:
        points = np.insert(points, k, (points[k] + points[k - 1]) / 2, axis=0)
    points[slice(None) if what == "all" else k] += by
    if is_box:
        return gw.Rectangle.between(points)
    return gw.Polygon.through(points, shape.grid) if shapely.Polygon(points).is_valid else shape


def memberships(gates):
    return np.sum([each.shape.contains(EVENTS) ^ each.inverted for each in gates.values()], axis=0)


@pytest.mark.parametrize("shapes", [COMPLEMENTS, FOUR, APART], ids=["complements", "four", "apart"])
@settings(max_examples=20)
@given(st.lists(drags, min_size=1, max_size=3))
def test_no_drag_puts_an_event_in_two_disjoint_gates_or_opens_a_gap(shapes, sequence):
    gates = on_xy(shapes)
    for number, *drag in sequence:
        name = list(gates)[number % len(gates)]
        asked = replace(gates[name], shape=dragged(gates[name].shape, *drag))
        if asked != gates[name]:
            gates |= move_gate(gates, name, asked)
            assert np.array_equal(gates[name].shape.outline(0, 1), asked.shape.outline(0, 1))
            assert memberships(gates).max() == 1
    if shapes is not APART:
        middle = (np.abs(EVENTS - 0.5) < 0.3).all(axis=0)
        assert memberships(gates)[middle].mean() > 0.995


def test_a_gate_and_its_outside_stay_complements_whichever_is_moved():
    gates = on_xy({"in": COMPLEMENTS["in"]})
    gates["not"] = replace(gates["in"], inverted=True)
    for name in gates:
        gates |= move_gate(
            gates, name, replace(gates[name], shape=dragged(gates[name].shape, "all", 0, 0.1, 0))
        )
        assert set(memberships(gates)) == {1}


def test_gates_that_overlap_on_purpose_and_quadrants_under_a_gate_are_left_alone():
    sides = [(x, y) for x in (False, True) for y in (False, True)]
    shapes = {str(each): gw.Quadrant((0.5, 0.5), each) for each in sides}
    gates = on_xy(
        {
            **shapes,
            "over": gw.Rectangle((0.6, 0.6), (0.8, 0.8)),
            "wide": gw.Rectangle((0.55, 0.55), (0.9, 0.9)),
        }
    )
    moved = move_gate(gates, "over", gw.Gate(gw.Rectangle((0.3, 0.6), (0.8, 0.8)), XY))
    assert list(moved) == ["over"]


def test_a_neighbour_on_exchanged_axes_follows():
    gates = {
        "low": gw.Gate(gw.Rectangle((0, 0), (0.5, 1)), XY),
        "high": gw.Gate(gw.Rectangle((0, 0.5), (1, 1)), XY[::-1]),
    }
    moved = move_gate(gates, "low", gw.Gate(gw.Rectangle((0, 0), (0.7, 1)), XY))
    assert moved["high"] == gw.Gate(gw.Rectangle((0.7, 0), (1, 1)), XY)


@pytest.mark.parametrize("bounds", [[(0.1, 0), (0.95, 0.5)], [(0.65, 0.2), (0.7, 0.3)]])
def test_a_move_that_would_destroy_a_neighbour_is_refused_with_its_name(bounds):
    gates = on_xy(
        {
            "small": gw.Rectangle((0.1, 0.1), (0.2, 0.2)),
            "other": gw.Polygon(((0.5, 0.1), (0.9, 0.1), (0.7, 0.45))),
        }
    )
    with pytest.raises(gw.InputError, match="'other'"):
        move_gate(gates, "small", gw.Gate(gw.Rectangle.between(bounds), XY))


def test_a_box_follows_a_polygon_that_is_replaced_by_a_box_with_other_marker_names():
    square = gw.Polygon(((0.5, 0), (1, 0), (1, 0.52), (0.5, 0.5)))
    named = tuple(replace(axis, marker=axis.channel.upper()) for axis in XY)
    box = gw.Gate(gw.Rectangle((0.6, 0), (1, 0.5)), named)
    moved = move_gate(on_xy({"a": FOUR["a"], "b": square}), "b", box)
    assert moved["a"].shape.high == pytest.approx((0.6, 0.5))
