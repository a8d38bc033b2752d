"""The ways in which outlines may move, and moving them to enclose as much gain as they can.

Coordinates that are equal move together, which keeps a rectangle a rectangle, quadrants on one
crossing, and neighbours on their shared edge.
"""

from collections.abc import Callable, Sequence

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.gates.outlines import Outline
from gatewright.gates.shapes import Ellipse
from gatewright.learn.geometry.joints import joined_outlines
from gatewright.learn.geometry.pattern_search import (
    MAX_FREE_VERTICES,
    MAX_TURN,
    pattern_search,
    turns,
)

# Frames: the search's step lengths, from coarse to fine.
_STEPS = np.array([32, 16, 8, 4, 2, 1, 0.5]) / 256
# Shares of a jump. A part of it may be better, as a jump is aimed only roughly.
_JUMP_STEPS = np.array([1, 0.25])
# Radians. A corner that is sharp or concave already may become this much more so.
_TURN_SLACK = 0.3
# Radians. A straight corner is this far from straight through rounding.
_STRAIGHT = 1e-6


def move_outlines(
    outlines: Sequence[Outline], cumulative: Floats, jumps: Floats | None = None
) -> list[Outline]:
    """Move each outline over its image of cumulative gain, trying its shift in `jumps` first."""
    vertices = np.concatenate([outline.vertices for outline in outlines])
    sizes = [len(outline.vertices) for outline in outlines]
    is_ellipse = np.repeat([isinstance(each.source_shape, Ellipse) for each in outlines], sizes)
    # One parameter per distinct coordinate. An ellipse's coordinates are equal only by symmetry.
    keys = vertices + 1j * (
        np.where(is_ellipse, np.arange(len(vertices)) + 1, 0)[:, None] * 2 + [0, 1]
    )
    _, first, slots = np.unique(np.round(keys, 9), return_index=True, return_inverse=True)
    slots, firsts = slots.reshape(vertices.shape), np.cumsum([0, *sizes])
    own_slots = np.split(slots, firsts[1:-1])
    fitted = vertices.ravel()[first]
    free = np.ones(len(fitted))
    for outline, own in zip(outlines, own_slots, strict=True):
        free[own[outline.is_open | outline.fixed]] = 0
    limits = np.vstack(list(map(_turn_limits, outlines, joined_outlines(outlines))))

    def moves_of(patterns: Callable[[Outline], Floats]) -> Floats:
        each = zip(outlines, own_slots, strict=True)
        return np.vstack([_to_parameters(patterns(one), own, len(free)) for one, own in each])

    # Whole shapes go first: long steps of single vertices would crumple one that has far to go.
    stages = [(moves_of(_whole_moves), _STEPS, True), (moves_of(_part_moves), _STEPS[1:], True)]
    if jumps is not None and jumps.any():
        together = jumps[:, None] * np.ones_like(vertices)
        alone = together * np.repeat(np.eye(len(sizes)), sizes, axis=1)[..., None]
        # Never in reverse, which would gain by fleeing from other cells into empty space.
        leaps = _to_parameters(np.vstack([alone, together]), slots, len(free))
        stages.insert(0, (leaps, _JUMP_STEPS, False))
    for all_moves, steps, both_ways in stages:
        moves = all_moves * free
        distinct = {move.tobytes(): move for move in moves[moves.any(axis=1)]}
        if distinct:
            moves = np.array(list(distinct.values()))
            fitted = pattern_search(
                cumulative, fitted, slots, firsts, moves, steps, limits, both_ways
            )
    return [each.with_vertices(fitted[own]) for each, own in zip(outlines, own_slots, strict=True)]


def _turn_limits(outline: Outline, is_joined: bool) -> Floats:
    """The least and the most that each corner may turn, so that no spike or zigzag appears.

    A convex outline stays convex, unless it must be free to follow a neighbour.
    """
    angles = turns(*np.ascontiguousarray(outline.vertices.T))
    slack = _TURN_SLACK if is_joined or angles.min() < -_STRAIGHT else _STRAIGHT
    return np.column_stack(
        [np.minimum(angles, 0) - slack, np.maximum(angles + _TURN_SLACK, MAX_TURN)]
    )


def _whole_moves(outline: Outline) -> Floats:
    """Shifts and stretches along each axis, and along the outline's own if it has no fixed ones."""
    if outline.is_box:
        return np.ones_like(outline.vertices) * np.eye(2)[:, None]
    visible = np.clip(outline.vertices, 0, 1)
    offsets = visible - (visible.min(axis=0) + visible.max(axis=0)) / 2
    # A narrow, slanted gate can slide along its cloud, where any step along x or y would leave it.
    own_axes = np.linalg.eigh(offsets.T @ offsets)[1].T[::-1]
    moves = []
    for directions in (own_axes, np.eye(2)):
        along = offsets @ directions.T
        along /= np.abs(along).max(axis=0) + 1e-9
        amounts = [np.ones_like(along), along]
        if isinstance(outline.source_shape, Ellipse):
            amounts.append(along[:, ::-1])  # Shears, which also turn it.
        moves += [amount.T[:, :, None] * directions[:, None] for amount in amounts]
    return np.concatenate(moves)


def _part_moves(outline: Outline) -> Floats:
    """Each edge and each vertex along each axis."""
    if isinstance(outline.source_shape, Ellipse) or len(outline.vertices) > MAX_FREE_VERTICES:
        return np.empty((0, *outline.vertices.shape))
    single = np.eye(outline.vertices.size).reshape(-1, *outline.vertices.shape)
    return np.concatenate([single + np.roll(single, 1, axis=1), single])


def _to_parameters(patterns: Floats, slots: Indices, parameters: int) -> Floats:
    moves = np.zeros((len(patterns), parameters))
    move, vertex, axis = np.nonzero(patterns)
    moves[move, slots[vertex, axis]] = patterns[move, vertex, axis]
    return moves
