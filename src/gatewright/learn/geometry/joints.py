"""Giving neighbours that touch the same coordinates there, so that fitting moves them as one."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from gatewright.data.arrays import Floats, kernel
from gatewright.gates.outlines import Outline
from gatewright.gates.shapes import Ellipse
from gatewright.learn.geometry.pattern_search import (
    MAX_FREE_VERTICES,
)

# Frames, or less than a pixel of a plot. Gates this close were meant to touch.
_TOUCHING = 0.001
# Joining is given up if it leaves a gate less than this share of its area, as it may a narrow one.
_MIN_AREA_KEPT = 0.8


def join_neighbours(outlines: Sequence[Outline], tolerance: float = _TOUCHING) -> list[Outline]:
    """Put each vertex that is within `tolerance` of another outline onto that outline.

    A slanted edge gains a vertex where a neighbour's corner lies on it. Even a fixed outline may.
    """
    joined = list(outlines)
    angular = [k for k, each in enumerate(outlines) if not isinstance(each.source_shape, Ellipse)]
    for own, other in itertools.permutations(angular, 2):
        for contact in _contacts(joined[own].vertices, joined[other].vertices, tolerance):
            trial = _join_vertex(joined, own, contact[0], other, tolerance)
            if all(map(_is_intact, joined, trial)):
                joined = trial
    return joined


def joined_outlines(outlines: Sequence[Outline]) -> list[bool]:
    """For each outline, whether it has a coordinate in common with another."""
    places = [
        {(axis, place) for vertex in each.vertices.tolist() for axis, place in enumerate(vertex)}
        for each in outlines
    ]
    uses = Counter(itertools.chain.from_iterable(places))
    return [any(uses[place] > 1 for place in own) for own in places]


def _join_vertex(
    outlines: list[Outline], own: int, vertex: int, other: int, tolerance: float
) -> list[Outline]:
    point, corners = outlines[own].vertices[vertex], outlines[other].vertices
    # Joining an earlier vertex may have moved this one.
    for _, edge in _contacts(point[None], corners, tolerance):
        start, end = corners[edge - 1], corners[edge]
        nearest = min(start, end, key=lambda corner: np.hypot(*(corner - point)))
        if np.hypot(*(nearest - point)) <= tolerance:
            return _equate(outlines, point, nearest)
        if (start == end).any():
            return _equate(outlines, point, np.where(start == end, start, point))
        if len(corners) != MAX_FREE_VERTICES:  # One more would stop all its vertices from moving.
            outlines = outlines.copy()
            outlines[other] = replace(outlines[other], vertices=np.insert(corners, edge, point, 0))
    return outlines


def _equate(outlines: list[Outline], first: Floats, second: Floats) -> list[Outline]:
    """Make two points one. All equal coordinates follow, so that earlier joints hold."""
    for axis in np.flatnonzero(first != second):
        held = [place for each in outlines if each.fixed for place in each.vertices[:, axis]]
        old, new = first[axis], second[axis]
        if old in held:
            old, new = new, old
        if old not in held:
            on_axis = np.arange(2) == axis
            outlines = [
                replace(each, vertices=np.where(moves, new, each.vertices))
                if (moves := (each.vertices == old) & on_axis).any()
                else each
                for each in outlines
            ]
    return outlines


def _is_intact(before: Outline, after: Outline) -> bool:
    if after is before:
        return True
    old, new = (shapely.Polygon(each.vertices) for each in (before, after))
    return bool(new.area > _MIN_AREA_KEPT * old.area and new.is_valid)


@kernel
def _contacts(points: Floats, corners: Floats, tolerance: float) -> list[tuple[int, int]]:
    """The points that are near a polygon but not yet tied to it, each with the nearest edge."""
    found = []
    for point in range(len(points)):
        least, nearest, is_tied = tolerance, -1, False
        for edge in range(len(corners)):
            start, end = corners[edge - 1], corners[edge]
            dx, dy = end[0] - start[0], end[1] - start[1]
            px, py = points[point, 0] - start[0], points[point, 1] - start[1]
            along = min(max((px * dx + py * dy) / (dx * dx + dy * dy + 1e-30), 0.0), 1.0)
            distance = np.hypot(px - along * dx, py - along * dy)
            if distance <= tolerance:
                is_tied |= (px == 0 and (py == 0 or dx == 0)) or (py == 0 and dy == 0)
            if distance <= least:
                least, nearest = distance, edge
        if nearest >= 0 and not is_tied:
            found.append((point, nearest))
    return found
