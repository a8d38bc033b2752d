"""Moving outlines so that they enclose as much gain as they can.

Gain is an image: positive where a gate should be and negative where it should not. By Green's
theorem the gain inside a polygon is a sum over its edges, so trying a move costs only the edges
that it touches. Coordinates that are equal move together, which keeps a rectangle a rectangle,
quadrants on one crossing, and neighbours on their shared edge.
"""

from collections.abc import Sequence

import numpy as np

from gatewright.data.arrays import Floats, Indices, kernel
from gatewright.gates.histograms import blur, resize
from gatewright.gates.shapes import Ellipse
from gatewright.learn.geometry.outlines import Outline

# Bins along each axis of a gain image: finer than the histograms, so edges can lie within a bin.
FINE_BINS = 256
# Frames: the search's step lengths, from coarse to fine.
_STEPS = np.array([32, 16, 8, 4, 2, 1, 0.5]) / FINE_BINS
# A freehand outline with more vertices moves only as a whole, since moving each would be slow.
_MAX_FREE_VERTICES = 40
# Frames. Gain rises from zero over this distance from a field's boundary, where it is least sure.
_RAMP_WIDTH = 0.02
# Empty regions count for this share of a population, so that outlines follow the field there too.
_AREA_SHARE = 0.03
# A share of the population per frame moved, so that a vertex stays put unless moving gains.
_MOVE_PENALTY = 2e-4


def fit_to_fields(outlines: Sequence[Outline], fields: Floats, density: Floats) -> list[Outline]:
    """Fit outlines to signed distances, most closely where `density` has events."""
    if all(outline.fixed for outline in outlines):
        return list(outlines)
    return fit_to_gains(outlines, gain_images(fields, density))


def gain_images(fields: Floats, density: Floats) -> Floats:
    """An image of gain for each field: its density, positive inside and negative outside."""
    sides = np.clip(fields / _RAMP_WIDTH, -1, 1)
    density = blur(density, 1)
    held = np.maximum(((sides > 0) * density).sum(axis=(1, 2), keepdims=True), 1e-4 * density.sum())
    weights = density / (held + 1e-12) + _AREA_SHARE / density.size
    gains = np.clip(resize(fields / _RAMP_WIDTH, FINE_BINS), -1, 1) * resize(weights, FINE_BINS)
    return gains * (len(density) / FINE_BINS) ** 2


def fit_to_gains(outlines: Sequence[Outline], gains: Floats) -> list[Outline]:
    """Fit each outline to its own image of gain, in which a whole population is worth about 1."""
    vertices = np.concatenate([outline.vertices for outline in outlines])
    sizes = [len(outline.vertices) for outline in outlines]
    owners = np.repeat(np.arange(len(outlines)), sizes)
    is_ellipse = np.repeat(
        [isinstance(outline.source_shape, Ellipse) for outline in outlines], sizes
    )
    # One parameter per distinct coordinate. An ellipse's coordinates are equal only by symmetry.
    keys = vertices + 1j * (
        np.where(is_ellipse, np.arange(len(vertices)) + 1, 0)[:, None] * 2 + [0, 1]
    )
    _, first, slots = np.unique(np.round(keys, 9), return_index=True, return_inverse=True)
    slots = slots.reshape(vertices.shape)
    fitted = vertices.ravel()[first]
    firsts, cumulative = np.concatenate([[0], np.cumsum(sizes)]), cumulative_gain(gains)
    free = np.ones(len(fitted))
    free[slots[np.repeat([outline.fixed for outline in outlines], sizes)]] = 0
    # Whole shapes go first: long steps of single vertices would crumple one that has far to go.
    for patterns, steps in ((_whole_moves, _STEPS), (_part_moves, _STEPS[1:])):
        moves = [
            _to_parameters(pattern * ~outline.is_open, slots[owners == k], len(fitted)) * free
            for k, outline in enumerate(outlines)
            for pattern in patterns(outline)
        ]
        distinct = list({move.tobytes(): move for move in moves if move.any()}.values())
        if distinct:
            fitted = _pattern_search(
                cumulative, fitted, slots, firsts, np.array(distinct), steps, _MOVE_PENALTY
            )
    return [outline.with_vertices(fitted[slots[owners == k]]) for k, outline in enumerate(outlines)]


def cumulative_gain(gains: Floats) -> Floats:
    """Gain summed along each row from the left, starting at zero."""
    cumulative = np.zeros((*gains.shape[:-1], gains.shape[-1] + 1), np.float64)
    np.cumsum(gains, axis=-1, out=cumulative[..., 1:])
    return cumulative


def _whole_moves(outline: Outline) -> list[Floats]:
    """Shifts and stretches along each axis, and for an ellipse shears."""
    visible = np.clip(outline.vertices, 0, 1)
    offsets = visible - (visible.min(axis=0) + visible.max(axis=0)) / 2
    offsets /= np.abs(offsets).max(axis=0) + 1e-9
    kinds = [np.ones_like(offsets)]
    if not outline.is_box:
        kinds.append(offsets)
    if isinstance(outline.source_shape, Ellipse):
        kinds.append(offsets[:, ::-1])
    return [kind * axis for kind in kinds for axis in np.eye(2)]


def _part_moves(outline: Outline) -> list[Floats]:
    """Each edge and each vertex along each axis."""
    if isinstance(outline.source_shape, Ellipse) or len(outline.vertices) > _MAX_FREE_VERTICES:
        return []
    single = np.eye(outline.vertices.size).reshape(-1, *outline.vertices.shape)
    return [*(single + np.roll(single, 1, axis=1)), *single]


def _to_parameters(pattern: Floats, slots: Indices, parameters: int) -> Floats:
    move = np.zeros(parameters)
    move[slots[pattern != 0]] = pattern[pattern != 0]
    return move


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
def _pattern_search(
    cumulative: Floats,
    start: Floats,
    slots: Indices,
    firsts: Indices,
    moves: Floats,
    steps: Floats,
    move_penalty: float,
) -> Floats:
    """Pattern search: take any move that adds gain, then try shorter ones."""
    xs, ys = slots[:, 0].copy(), slots[:, 1].copy()
    owners, previous = np.empty(len(xs), np.int64), np.arange(len(xs)) - 1
    orientations, crossings = np.empty(len(firsts) - 1), np.empty(len(firsts) - 1, np.int64)
    for shape in range(len(orientations)):
        own = slice(firsts[shape], firsts[shape + 1])
        owners[own], previous[firsts[shape]] = shape, firsts[shape + 1] - 1
        orientations[shape] = 1.0 if signed_area(start[xs[own]], start[ys[own]]) >= 0 else -1.0
        crossings[shape] = count_crossings(start[xs[own]], start[ys[own]])

    def gain_of(edge: int, at: Floats) -> float:
        back, shape = previous[edge], owners[edge]
        ends = at[xs[back]], at[ys[back]], at[xs[edge]], at[ys[edge]]
        return orientations[shape] * edge_gain(
            cumulative[shape], ends[0], ends[1], ends[2], ends[3]
        )

    current, trial = start.copy(), start.copy()
    gains = np.array([gain_of(edge, current) for edge in range(len(xs))])
    trial_gains = gains.copy()
    for step in steps:
        for _ in range(6):
            improved = False
            for attempt in range(2 * len(moves)):
                move, length = moves[attempt // 2], step if attempt % 2 else -step
                change = 0.0
                for slot in range(len(move)):
                    trial[slot] = current[slot] + length * move[slot]
                    further = abs(trial[slot] - start[slot]) - abs(current[slot] - start[slot])
                    change -= move_penalty * further
                for edge in range(len(xs)):
                    back = previous[edge]
                    touched = move[xs[edge]] or move[ys[edge]] or move[xs[back]] or move[ys[back]]
                    trial_gains[edge] = gain_of(edge, trial) if touched else gains[edge]
                    change += trial_gains[edge] - gains[edge]
                accepted = change > 1e-9
                for shape in range(len(orientations) if accepted else 0):
                    own = slice(firsts[shape], firsts[shape + 1])
                    x, y = trial[xs[own]], trial[ys[own]]
                    accepted &= orientations[shape] * signed_area(x, y) > 0
                    accepted &= (
                        len(x) > _MAX_FREE_VERTICES or count_crossings(x, y) <= crossings[shape]
                    )
                if accepted:
                    current[:], gains[:], improved = trial, trial_gains, True
            if not improved:
                break
    return current
