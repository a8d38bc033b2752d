"""The gain that polygons enclose, and the search for the places where they enclose most.

Gain is an image: positive where a gate should be and negative where it should not. By Green's
theorem the gain inside a polygon is a sum over its edges, so trying a move costs only the edges
that it touches.
"""

import math

import numpy as np

from gatewright.data.arrays import Floats, Indices, kernel

# A freehand outline with more vertices moves only as a whole, since moving each would be slow.
MAX_FREE_VERTICES = 40
# Radians of turn. A corner that turns further, with under 60 degrees inside it, is a spike.
MAX_TURN = 2.1
# A share of the population per frame moved, so that a vertex stays put unless moving gains.
_MOVE_PENALTY = 2e-4


def cumulative_gain(gains: Floats) -> Floats:
    """Gain summed along each row from the left, starting at zero."""
    rows = np.ascontiguousarray(gains).reshape(-1, gains.shape[-1])
    return _running_sums(rows).reshape(*gains.shape[:-1], -1)


@kernel
def _running_sums(rows: Floats) -> Floats:
    """Several times faster than `np.cumsum` from single to double precision."""
    sums = np.empty((len(rows), rows.shape[1] + 1))
    for row in range(len(rows)):
        total = sums[row, 0] = 0.0
        for column in range(rows.shape[1]):
            total += rows[row, column]
            sums[row, column + 1] = total
    return sums


@kernel
def edge_gain(cumulative: Floats, x0: float, y0: float, x1: float, y1: float) -> float:
    """An edge's part of the gain that an anticlockwise polygon encloses."""
    bins = len(cumulative)
    bottom, top = max(min(y0, y1), 0.0) * bins, min(max(y0, y1), 1.0) * bins
    if top <= bottom:
        return 0.0
    slope = (x1 - x0) / (y1 - y0)
    total = 0.0
    for row in range(int(bottom), min(int(top) + 1, bins)):
        lower, upper = max(bottom, row), min(top, row + 1.0)
        x = min(max(x0 * bins + slope * ((lower + upper) / 2 - y0 * bins), 0.0), bins - 1e-9)
        column = int(x)
        left, right = cumulative[row, column], cumulative[row, column + 1]
        total += (upper - lower) * (left + (x - column) * (right - left))
    return total if y1 > y0 else -total


@kernel
def enclosed_gain(cumulative: Floats, vertices: Floats) -> float:
    """The gain inside an anticlockwise polygon."""
    total = 0.0
    for corner in range(len(vertices)):
        start, end = vertices[corner - 1], vertices[corner]
        total += edge_gain(cumulative, start[0], start[1], end[0], end[1])
    return total


@kernel
def signed_area(x: Floats, y: Floats) -> float:
    area = 0.0
    for corner in range(len(x)):
        area += x[corner - 1] * y[corner] - x[corner] * y[corner - 1]
    return area / 2


@kernel
def count_crossings(x: Floats, y: Floats) -> int:
    """How many pairs of a polygon's edges cross."""
    count = 0
    for a in range(len(x)):
        ax, ay = x[a] - x[a - 1], y[a] - y[a - 1]
        for b in range(a - 1):
            bx, by = x[b] - x[b - 1], y[b] - y[b - 1]
            dx, dy = x[b - 1] - x[a - 1], y[b - 1] - y[a - 1]
            turn = ax * by - ay * bx
            along_a, along_b = (dx * by - dy * bx) / turn, (dx * ay - dy * ax) / turn
            count += 1e-9 < along_a < 1 - 1e-9 and 1e-9 < along_b < 1 - 1e-9
    return count


@kernel
def turns(x: Floats, y: Floats) -> Floats:
    """The angle by which the boundary turns at each vertex: negative where it is concave."""
    angles, orientation = np.empty(len(x)), 1.0 if signed_area(x, y) >= 0 else -1.0
    for corner in range(len(x)):
        after = (corner + 1) % len(x)
        ax, ay = x[corner] - x[corner - 1], y[corner] - y[corner - 1]
        bx, by = x[after] - x[corner], y[after] - y[corner]
        angles[corner] = orientation * math.atan2(ax * by - ay * bx, ax * bx + ay * by)
    return angles


@kernel
def pattern_search(
    cumulative: Floats,
    start: Floats,
    slots: Indices,
    firsts: Indices,
    moves: Floats,
    steps: Floats,
    turn_limits: Floats,
    both_ways: bool,
) -> Floats:
    """Take any move that adds gain, in reverse too if `both_ways`, then try shorter ones.

    `slots` gives each vertex's two places in `start`, and `firsts` each shape's first vertex. No
    move may turn a shape inside out, make it cross itself, or take a corner out of `turn_limits`.
    """
    # Plain loops throughout, since numba takes seconds to compile slices and fancy indexing.
    count, shapes = len(slots), len(firsts) - 1
    xs, ys = np.empty(count, np.int64), np.empty(count, np.int64)
    owners, previous = np.empty(count, np.int64), np.empty(count, np.int64)
    orientations, crossings = np.empty(shapes), np.empty(shapes, np.int64)
    for shape in range(shapes):
        first, end = firsts[shape], firsts[shape + 1]
        for vertex in range(first, end):
            xs[vertex], ys[vertex], owners[vertex] = slots[vertex, 0], slots[vertex, 1], shape
            previous[vertex] = vertex - 1 if vertex > first else end - 1
        x, y = _take(start, xs[first:end]), _take(start, ys[first:end])
        orientations[shape] = 1.0 if signed_area(x, y) >= 0 else -1.0
        crossings[shape] = count_crossings(x, y)

    def gain_of(edge: int, at: Floats) -> float:
        back, shape = previous[edge], owners[edge]
        ends = at[xs[back]], at[ys[back]], at[xs[edge]], at[ys[edge]]
        return orientations[shape] * edge_gain(
            cumulative[shape], ends[0], ends[1], ends[2], ends[3]
        )

    current, trial = start.copy(), start.copy()
    gains, trial_gains, is_touched = np.empty(count), np.empty(count), np.zeros(shapes, np.bool_)
    for edge in range(count):
        gains[edge] = gain_of(edge, current)
    for step in steps:
        for _ in range(6):
            improved = False
            for attempt in range(0 if both_ways else 1, 2 * len(moves), 1 if both_ways else 2):
                move, length = moves[attempt // 2], step if attempt % 2 else -step
                change = 0.0
                for slot in range(len(move)):
                    trial[slot] = current[slot] + length * move[slot]
                    further = abs(trial[slot] - start[slot]) - abs(current[slot] - start[slot])
                    change -= _MOVE_PENALTY * further
                for shape in range(shapes):
                    is_touched[shape] = False
                for edge in range(count):
                    back = previous[edge]
                    touched = move[xs[edge]] or move[ys[edge]] or move[xs[back]] or move[ys[back]]
                    trial_gains[edge] = gain_of(edge, trial) if touched else gains[edge]
                    is_touched[owners[edge]] |= touched != 0
                    change += trial_gains[edge] - gains[edge]
                accepted = change > 1e-9
                for shape in range(shapes if accepted else 0):
                    own = slice(firsts[shape], firsts[shape + 1])
                    if accepted and is_touched[shape]:
                        x, y = _take(trial, xs[own]), _take(trial, ys[own])
                        accepted = orientations[shape] * signed_area(x, y) > 0 and _is_tidy(
                            x, y, crossings[shape], turn_limits[own]
                        )
                if accepted:
                    current, trial, gains, trial_gains = trial, current, trial_gains, gains
                    improved = True
            if not improved:
                break
    return current


@kernel
def _take(values: Floats, places: Indices) -> Floats:
    taken = np.empty(len(places))
    for slot in range(len(places)):
        taken[slot] = values[places[slot]]
    return taken


@kernel
def _is_tidy(x: Floats, y: Floats, max_crossings: int, turn_limits: Floats) -> bool:
    if len(x) > MAX_FREE_VERTICES:
        return True
    for corner, turn in enumerate(turns(x, y)):
        if not turn_limits[corner, 0] <= turn <= turn_limits[corner, 1]:
            return False
    return count_crossings(x, y) <= max_crossings
