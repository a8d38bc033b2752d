"""The ways in which outlines may move, and moving them to enclose as much gain as they can.

Coordinates that are equal move together, which keeps a rectangle a rectangle, quadrants on one
crossing, and neighbours on their shared edge.
"""

from collections.abc import Sequence
from functools import lru_cache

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
# More than most trees have.
_REMEMBERED_PLOTS = 128


def move_outlines(
    outlines: Sequence[Outline], cumulative: Floats, jumps: Floats | None = None
) -> list[Outline]:
    """Move each outline over its image of cumulative gain, trying its shift in `jumps` first."""
    freedom = _freedom_of(tuple(outlines))
    # Whole shapes go first: long steps of single vertices would crumple one that has far to go.
    stages = [(freedom.whole_moves, _STEPS, True), (freedom.part_moves, _STEPS[1:], True)]
    if jumps is not None and jumps.any():
        # Never in reverse, which would gain by fleeing from other cells into empty space.
        stages.insert(0, (freedom.leaps(jumps), _JUMP_STEPS, False))
    fitted, slots, firsts = freedom.start, freedom.slots, freedom.firsts
    for moves, steps, both_ways in stages:
        if len(moves):
            fitted = pattern_search(
                cumulative, fitted, slots, firsts, moves, steps, freedom.turn_limits, both_ways
            )
    each = zip(outlines, freedom.own_slots, strict=True)
    return [outline.with_vertices(fitted[own]) for outline, own in each]


class _Freedom:
    """Outlines as one parameter for each distinct coordinate, and the moves that they may make.

    Attributes
    ----------
    start
        The parameters' values.
    slots, own_slots
        The two parameters of each vertex: of all outlines, and of each.
    firsts
        Each outline's first vertex, and the number of vertices.
    """

    def __init__(self, outlines: Sequence[Outline]) -> None:
        vertices = np.concatenate([outline.vertices for outline in outlines])
        sizes = [len(outline.vertices) for outline in outlines]
        is_ellipse = np.repeat([isinstance(each.source_shape, Ellipse) for each in outlines], sizes)
        # An ellipse's coordinates are equal only by symmetry.
        keys = vertices + 1j * (
            np.where(is_ellipse, np.arange(len(vertices)) + 1, 0)[:, None] * 2 + [0, 1]
        )
        _, first, slots = np.unique(np.round(keys, 9), return_index=True, return_inverse=True)
        self.start = vertices.ravel()[first]
        self.slots, self.firsts = slots.reshape(vertices.shape), np.cumsum([0, *sizes])
        self.own_slots = np.split(self.slots, self.firsts[1:-1])
        self._is_free = np.ones(len(self.start))
        pairs = list(zip(outlines, self.own_slots, strict=True))
        for outline, own in pairs:
            self._is_free[own[outline.is_open | outline.fixed]] = 0
        self.turn_limits = np.vstack(list(map(_turn_limits, outlines, joined_outlines(outlines))))
        self.whole_moves, self.part_moves = (
            self._allowed([(patterns(outline), own) for outline, own in pairs])
            for patterns in (_whole_moves, _part_moves)
        )

    def leaps(self, jumps: Floats) -> Floats:
        """Each outline's jump, made alone and made by all."""
        together = jumps[:, None] * np.ones(self.slots.shape)
        alone = together * np.repeat(np.eye(len(jumps)), np.diff(self.firsts), axis=1)[..., None]
        return self._allowed([(np.vstack([alone, together]), self.slots)])

    def _allowed(self, patterns: Sequence[tuple[Floats, Indices]]) -> Floats:
        """The distinct moves of the free parameters, from moves of vertices with their slots."""
        count = len(self._is_free)
        moves = np.vstack([_to_parameters(*each, count) for each in patterns]) * self._is_free
        return np.array(list({move.tobytes(): move for move in moves[moves.any(axis=1)]}.values()))


# A plot starts from the same outlines in nearly every sample.
_freedom_of = lru_cache(maxsize=_REMEMBERED_PLOTS)(_Freedom)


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
