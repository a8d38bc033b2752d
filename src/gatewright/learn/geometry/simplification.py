"""Taking vertices from a polygon until each that is left is worth having."""

import numpy as np

from gatewright.data.arrays import Floats, kernel
from gatewright.gates.outlines import Outline
from gatewright.learn.geometry.moves import move_outlines
from gatewright.learn.geometry.pattern_search import (
    MAX_TURN,
    count_crossings,
    edge_gain,
    enclosed_gain,
    signed_area,
    turns,
)

# In vertices: what a concave corner costs on top of its vertex, so that convex outlines win ties.
_CONCAVE_COST = 1.0
# In vertices, per radian that a corner is sharper than `MAX_TURN`.
_SPIKE_COST = 8.0
# In vertices, per square frame lost far outside the frame, where the gain image has no say.
_OVERHANG_COST = 100.0
# In vertices. Once a polygon is this much worse than the best so far, fewer will not help.
_HOPELESS = 6.0


def simplify_polygon(
    vertices: Floats, cumulative: Floats, vertex_cost: float, max_vertices: int
) -> Floats:
    """The polygon with the most `net_gain` on the way down from an anticlockwise one."""
    best, most, overhang_lost = vertices, -np.inf, 0.0
    while True:
        fewer, loss, lost = _remove_vertex(vertices, cumulative, vertex_cost)
        is_last = len(vertices) <= 4 or len(fewer) == len(vertices)
        # Moving the vertices is the slow part, so it waits until a removal starts to cost.
        if is_last or (len(vertices) <= max_vertices and loss > vertex_cost / 4):
            vertices = move_outlines([Outline.polygon(vertices)], cumulative[None])[0].vertices
            worth = net_gain(vertices, cumulative, vertex_cost) - overhang_lost
            if worth > most:
                best, most = vertices, worth
            if is_last or worth < most - _HOPELESS * vertex_cost:
                return best
            fewer, _, lost = _remove_vertex(vertices, cumulative, vertex_cost)
        vertices, overhang_lost = fewer, overhang_lost + lost


def net_gain(vertices: Floats, cumulative: Floats, vertex_cost: float) -> float:
    """The gain that a polygon encloses, less the cost of its vertices, notches and spikes."""
    return enclosed_gain(cumulative, vertices) - vertex_cost * (len(vertices) + _clutter(vertices))


@kernel
def _clutter(vertices: Floats) -> float:
    total = 0.0
    for turn in turns(vertices[:, 0].copy(), vertices[:, 1].copy()):
        total += _CONCAVE_COST * (turn < -1e-5) + _SPIKE_COST * max(abs(turn) - MAX_TURN, 0.0)
    return total


@kernel
def _remove_vertex(
    vertices: Floats, cumulative: Floats, vertex_cost: float
) -> tuple[Floats, float, float]:
    """Replace the edge that is missed least by one vertex, keeping the polygon simple.

    Returns the polygon, its loss, and the part of that loss that is for area outside the frame.
    """
    best, least, overhang_lost = vertices, np.inf, 0.0
    count, clutter = len(vertices), _clutter(vertices)
    area = signed_area(vertices[:, 0].copy(), vertices[:, 1].copy())
    for edge in range(count):
        fewer = vertices[(edge + 1 + np.arange(count - 1)) % count]
        before, start, end, after = fewer[-2], vertices[edge - 1], vertices[edge], fewer[0]
        held = _path_gain(cumulative, before, start, end)
        held += edge_gain(cumulative, end[0], end[1], after[0], after[1])
        overhangs = max(np.abs(start - 0.5).max(), np.abs(end - 0.5).max()) > 1.2
        for corner in (start, (start + end) / 2, _meeting_point(before, start, end, after)):
            fewer[-1] = corner
            loss = held - _path_gain(cumulative, before, corner, after)
            x, y = fewer[:, 0].copy(), fewer[:, 1].copy()
            lost = overhangs * _OVERHANG_COST * vertex_cost * max(area - signed_area(x, y), 0.0)
            loss += lost + vertex_cost * (_clutter(fewer) - clutter)
            if loss < least and signed_area(x, y) > 0 and not count_crossings(x, y):
                best, least, overhang_lost = fewer.copy(), loss, lost
    return best, least, overhang_lost


@kernel
def _path_gain(cumulative: Floats, a: Floats, b: Floats, c: Floats) -> float:
    first = edge_gain(cumulative, a[0], a[1], b[0], b[1])
    return first + edge_gain(cumulative, b[0], b[1], c[0], c[1])


@kernel
def _meeting_point(before: Floats, start: Floats, end: Floats, after: Floats) -> Floats:
    """Where the edges on either side of an edge meet if extended, or its end if that is far off."""
    a, b, gap = start - before, after - end, end - start
    point = start + a * (gap[0] * b[1] - gap[1] * b[0]) / (a[0] * b[1] - a[1] * b[0])
    reach = max(0.7, np.abs(start - 0.5).max(), np.abs(end - 0.5).max())
    is_near = abs(point[0] - 0.5) <= reach and abs(point[1] - 0.5) <= reach
    return point if is_near else end.copy()
