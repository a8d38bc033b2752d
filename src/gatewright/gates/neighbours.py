"""Gates that meet stay joined when one is moved, so that no event ends in both or neither."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from gatewright.data.arrays import Mask
from gatewright.data.errors import InputError
from gatewright.gates.shapes import Polygon, Quadrant, Rectangle, Shape

# Edges that were fitted or saved apart differ by rounding.
_SAME = 1e-9


def followers(before: Shape, after: Shape, others: Mapping[str, Shape]) -> dict[str, Shape]:
    """The new shapes of the `others` that shared a crossing, an edge or a vertex that has moved."""
    moved: dict[str, Shape] = {}
    if isinstance(before, Quadrant) and isinstance(after, Quadrant):
        for path, shape in others.items():
            if isinstance(shape, Quadrant) and _same(shape.crossing, before.crossing).all():
                moved[path] = replace(shape, crossing=after.crossing)
    elif isinstance(before, Rectangle) and isinstance(after, Rectangle):
        boxes = {path: shape for path, shape in others.items() if isinstance(shape, Rectangle)}
        moved |= _boxes(before, after, boxes)
    elif isinstance(before, Polygon) and isinstance(after, Polygon):
        polygons = {path: shape for path, shape in others.items() if isinstance(shape, Polygon)}
        moved |= _polygons(before, after, polygons)
    return {path: shape for path, shape in moved.items() if shape != others[path]}


def _boxes(
    before: Rectangle, after: Rectangle, others: Mapping[str, Rectangle]
) -> dict[str, Shape]:
    """A divider is where one box ends and another begins. All edges on it move."""
    old = np.array([(box.low, box.high) for box in (before, *others.values())])
    new, wanted = old.copy(), np.array([after.low, after.high])
    for side, axis in np.argwhere(np.isfinite(old[0]) & np.isfinite(wanted) & (wanted != old[0])):
        on_it = _same(old[:, :, axis], old[0, side, axis])
        if on_it[:, 1 - side].any():
            new[:, :, axis][on_it] = wanted[side, axis]
    if ((new[1:, 0] >= new[1:, 1]) & (old[1:, 0] < old[1:, 1])).any():
        raise InputError("That would leave nothing of the neighbour that shares this edge.")
    return {path: Rectangle.between(bounds) for path, bounds in zip(others, new[1:], strict=True)}


def _polygons(before: Polygon, after: Polygon, others: Mapping[str, Polygon]) -> dict[str, Shape]:
    if len(before.vertices) != len(after.vertices):
        return {}
    dragged = [(a, b) for a, b in zip(before.vertices, after.vertices, strict=True) if a != b]
    if len(dragged) != 1:  # A gate that is moved whole is being taken elsewhere.
        return {}
    ((start, end),) = dragged
    return {
        path: replace(shape, vertices=tuple(end if v == start else v for v in shape.vertices))
        for path, shape in others.items()
    }


def _same(a: ArrayLike, b: ArrayLike) -> Mask:
    return np.asarray(np.isclose(a, b, rtol=_SAME, atol=0))
