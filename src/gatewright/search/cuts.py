"""Fitting a convex gate to weighted events, one straight cut at a time.

Targets weigh in favour and other events against. A cut is an angle and an offset: it keeps the
events whose projection on that direction, from the middle of the unit square, is under the offset.
For one angle the best offset is found exactly, by a sweep over a histogram of projections.
"""

import math
from typing import NamedTuple

import numpy as np

from gatewright.data.arrays import Floats, Indices, kernel

# Cuts in one gate. Each has a bit in an event's 32-bit mask, and adds at most one vertex.
MAX_CUTS = 16
# Angles are whole steps, with this many in a full turn. Multiples of a quarter lie along the axes.
TURN = 96
COSINES = np.round(np.cos(np.arange(TURN) * 2 * math.pi / TURN), 15)
SINES = np.round(np.sin(np.arange(TURN) * 2 * math.pi / TURN), 15)
# Projections are binned up to this distance from the middle of the unit square, which covers its
# corners at 0.71.
_REACH = 0.75


class Effort(NamedTuple):
    """The resolution of a fit.

    Attributes
    ----------
    cells
        Events are first merged into a grid with this many cells a side. 0 leaves them unmerged.
    bins
        The bins of the histogram of projections.
    stride
        New cuts are tried at every so many steps of angle.
    finest
        The smallest step of angle by which a cut is then refined.
    rounds
        The most passes over a gate's cuts.
    """

    cells: int
    bins: int
    stride: int
    finest: int
    rounds: int


class Costs(NamedTuple):
    """Penalties that keep a gate simple and its margins wide.

    Attributes
    ----------
    straight, slanted
        The event weight that a cut must gain, if it is along an axis and if it is not.
    most_slanted
        The most slanted cuts in one gate.
    softness
        The half-width of a soft edge, as a share of the unit square.
    """

    straight: float
    slanted: float
    most_slanted: int
    softness: float


@kernel
def fit_pairs(
    values: Floats, weights: Floats, pairs: Indices, effort: Effort, costs: Costs
) -> tuple[Floats, Floats]:
    """For each pair of rows of `values`, the weight that its best gate gains, and its cuts.

    Cuts are rows of angle and offset; unused rows have a negative angle.
    """
    gains = np.empty(len(pairs))
    cuts = np.full((len(pairs), MAX_CUTS, 2), -1.0)
    side = effort.cells
    for number in range(len(pairs)):
        x, y = values[pairs[number, 0]], values[pairs[number, 1]]
        if side and len(weights) > side:
            merged = _merged(x, y, weights, side)
            gains[number] = _fit(merged[0], merged[1], merged[2], cuts[number], effort, costs)
        else:
            gains[number] = _fit(
                x - np.float32(0.5), y - np.float32(0.5), weights, cuts[number], effort, costs
            )
    return gains, cuts


@kernel
def _merged(x: Floats, y: Floats, weights: Floats, side: int) -> Floats:
    totals = np.zeros(side * side, np.float32)
    last = np.float32(side - 1)
    cells = np.empty(len(weights), np.uint32)
    for event in range(len(weights)):
        column = min(max(x[event] * np.float32(side), np.float32(0)), last)
        row = min(max(y[event] * np.float32(side), np.float32(0)), last)
        cells[event] = np.int32(row) * np.int32(side) + np.int32(column)
    for event in range(len(weights)):
        totals[cells[event]] += weights[event]
    filled = np.flatnonzero(totals)
    merged = np.empty((3, len(filled)), np.float32)
    for slot, cell in enumerate(filled):
        merged[0, slot] = (cell % side + 0.5) / side - 0.5
        merged[1, slot] = (cell // side + 0.5) / side - 0.5
        merged[2, slot] = totals[cell]
    return merged


@kernel
def _fit(
    x: Floats, y: Floats, weights: Floats, cuts: Floats, effort: Effort, costs: Costs
) -> float:
    """Add the best cut while it gains more than it costs, and refit each cut given the others."""
    failed = np.zeros(len(weights), np.uint32)  # A bit for each cut that an event is outside.
    kept = np.empty((3, len(weights)), np.float32)
    slots, sums = np.empty(len(weights), np.uint32), np.empty((2, effort.bins + 1))
    # Where other events far outweigh the target, the best single cut would take everything. So the
    # first round counts both alike.
    favour, against = np.maximum(weights, 0).sum(), -np.minimum(weights, 0).sum()
    lenient = against > favour
    for turn in range(effort.rounds + lenient):
        changed = lenient and turn == 0
        worths = np.maximum(weights, weights * np.float32(favour / against)) if changed else weights
        for slot in range(MAX_CUTS):
            had = int(cuts[slot, 0])
            count = _gather(x, y, worths, failed, slot, kept)
            slanted = np.sum((cuts[:, 0] > 0) & (cuts[:, 0] % (TURN // 4) != 0)) - (
                had > 0 and had % (TURN // 4) != 0
            )
            may_slant = slanted < costs.most_slanted
            angle, offset = _best_cut(kept[:, :count], had, may_slant, effort, costs, slots, sums)
            if angle != had or (angle >= 0 and offset != cuts[slot, 1]):
                changed, cuts[slot, 0], cuts[slot, 1] = True, angle, offset
                _mark(x, y, failed, slot, angle, offset)
            if angle < 0 and cuts[slot:, 0].max() < 0:
                break
        if not changed:
            break
    gain = 0.0
    for event in range(len(weights)):
        gain += weights[event] * (failed[event] == 0)
    for angle in cuts[:, 0]:
        gain -= 0 if angle < 0 else costs.slanted if angle % (TURN // 4) else costs.straight
    return gain


@kernel
def _gather(x: Floats, y: Floats, weights: Floats, failed: Indices, slot: int, kept: Floats) -> int:
    """Copy out the events that every other cut keeps."""
    others, count = ~np.uint32(1 << slot), 0
    for event in range(len(weights)):
        kept[0, count], kept[1, count], kept[2, count] = x[event], y[event], weights[event]
        count += (failed[event] & others) == 0
    return count


@kernel
def _mark(x: Floats, y: Floats, failed: Indices, slot: int, angle: int, offset: float) -> None:
    bit = np.uint32(1 << slot)
    cosine, sine = np.float32(COSINES[angle]), np.float32(SINES[angle])
    limit = np.float32(offset if angle >= 0 else np.inf)
    for event in range(len(failed)):
        outside = cosine * x[event] + sine * y[event] > limit
        failed[event] = (failed[event] & ~bit) | (bit * np.uint32(outside))


@kernel
def _best_cut(
    kept: Floats,
    had: int,
    may_slant: bool,
    effort: Effort,
    costs: Costs,
    slots: Indices,
    sums: Floats,
) -> tuple[int, float]:
    """Find the cut with the best net gain: near the angle `had`, or at any if that is negative."""
    quarter = TURN // 4
    best, best_angle, best_offset = 0.0, -1, -1.0
    if had < 0:
        angles = np.arange(0, TURN // 2, effort.stride if may_slant else quarter)
    else:
        angles = np.array([had, (had + quarter // 2) // quarter * quarter % TURN])
    step = effort.stride // 2
    while True:
        for angle in map(int, angles):
            cost = costs.slanted if angle % quarter else costs.straight
            if angle % quarter == 0 or may_slant:
                _project(kept, angle, slots, sums[0])
                # One histogram serves a direction and its opposite.
                for facing in (angle, angle + TURN // 2):
                    gain, offset = _sweep(sums, facing != angle, costs.softness)
                    if gain - cost > best:
                        best, best_angle, best_offset = gain - cost, facing % TURN, offset
                    if had >= 0 or (len(angles) == 2 and step < effort.stride // 2):
                        break
        if best_angle < 0 or step < effort.finest or not may_slant:
            return best_angle, best_offset
        angles = (best_angle + np.array([-step, step])) % TURN
        step //= 2


@kernel
def _project(kept: Floats, angle: int, slots: Indices, histogram: Floats) -> None:
    bins = len(histogram) - 1
    scale = bins / (2 * _REACH)
    cosine, sine = np.float32(COSINES[angle] * scale), np.float32(SINES[angle] * scale)
    middle, last = np.float32(bins / 2), np.float32(bins - 1)
    x, y, weights = kept[0], kept[1], kept[2]
    for event in range(len(weights)):
        place = cosine * x[event] + sine * y[event] + middle
        slots[event] = np.int32(min(max(place, np.float32(0)), last))
    histogram[:] = 0
    for event in range(len(weights)):
        histogram[slots[event]] += weights[event]


@kernel
def _sweep(sums: Floats, backwards: bool, softness: float) -> tuple[float, float]:
    """Find the best tail to cut off the histogram in `sums[0]`. Returns the gain and offset."""
    histogram, running = sums[0], sums[1]
    bins = len(histogram) - 1
    tail = 0.0
    running[bins] = 0.0
    for edge in range(bins - 1, -1, -1):  # The sum of all tails from an edge on, to average them.
        tail -= histogram[bins - 1 - edge if backwards else edge]
        running[edge] = running[edge + 1] + tail
    half = min(int(softness * bins / (2 * _REACH) + 0.5), bins // 8)
    best, first, last = 0.0, bins, bins
    for edge in range(half + 1, bins - half):
        gain = running[edge - half] - running[edge + half + 1]
        if gain > best + 1e-6:
            best, first, last = gain, edge, edge
        elif gain > best - 1e-6 and last == edge - 1:  # Go to the middle of an empty gap.
            last = edge
    # A cut is placed by the average, but is worth no more than what it really removes.
    sharp = running[first] - running[min(first + 1, bins)]
    return min(best / (2 * half + 1), sharp), ((first + last) / bins - 1) * _REACH


@kernel
def softly_inside(x: Floats, y: Floats, cuts: Floats, softness: float) -> Floats:
    """For each event 1 inside the gate and 0 outside, with a ramp of this half-width between."""
    depth = np.full(len(x), np.inf, np.float32)
    for angle, offset in cuts:
        if angle >= 0:
            cosine, sine = np.float32(COSINES[int(angle)]), np.float32(SINES[int(angle)])
            limit = np.float32(offset + (cosine + sine) / 2)
            for event in range(len(x)):
                depth[event] = min(depth[event], limit - cosine * x[event] - sine * y[event])
    slope = np.float32(0.5 / max(softness, 1e-9))
    for event in range(len(x)):
        depth[event] = min(
            max(np.float32(0.5) + slope * depth[event], np.float32(0)), np.float32(1)
        )
    return depth


def corners(cuts: Floats, low: Floats, high: Floats) -> Floats:
    """Clip a box by the cuts, and return the vertices of what is left."""
    vertices = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
    for angle, offset in cuts[cuts[:, 0] >= 0]:
        beyond = (vertices - 0.5) @ (COSINES[int(angle)], SINES[int(angle)]) - offset
        vertices = clip_polygon(vertices, beyond)
    return vertices


def clip_polygon(vertices: Floats, beyond: Floats) -> Floats:
    """Cut off what lies past a line, given how far each vertex does, unless nothing is left."""
    kept = []
    for index in range(len(vertices)):
        a, b = beyond[index - 1], beyond[index]
        if a * b < 0:
            kept.append(vertices[index - 1] + (vertices[index] - vertices[index - 1]) * a / (a - b))
        if b <= 0:
            kept.append(vertices[index])
    return np.array(kept if len(kept) > 2 else vertices)
