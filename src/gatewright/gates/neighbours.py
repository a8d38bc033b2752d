"""Gates that meet stay joined when one is moved, so that no event ends in both or neither."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from gatewright.data.arrays import Mask
from gatewright.data.errors import InputError
from gatewright.gates.shapes import Polygon, Quadrant, Rectangle, Shape

# Relative. Edges that were fitted or saved separately differ by rounding.
_TOLERANCE = 1e-9


def followers(before: Shape, after: Shape, others: Mapping[str, Shape]) -> dict[str, Shape]:
    """Return new shapes for the `others` that shared a moved crossing, edge or vertex."""
    moved: dict[str, Shape] = {}
    if isinstance(before, Quadrant) and isinstance(after, Quadrant):
        for path, shape in others.items():
            if isinstance(shape, Quadrant) and _is_close(shape.crossing, before.crossing).all():
                moved[path] = replace(shape, crossing=after.crossing)
    elif isinstance(before, Rectangle) and isinstance(after, Rectangle):
        boxes = {path: shape for path, shape in others.items() if isinstance(shape, Rectangle)}
        moved |= _move_boxes(before, after, boxes)
    elif isinstance(before, Polygon) and isinstance(after, Polygon):
        polygons = {path: shape for path, shape in others.items() if isinstance(shape, Polygon)}
        moved |= _move_polygons(before, after, polygons)
    return {path: shape for path, shape in moved.items() if shape != others[path]}


def _move_boxes(
    before: Rectangle, after: Rectangle, others: Mapping[str, Rectangle]
) -> dict[str, Shape]:
    """Move every edge on a moved divider, which is where one box ends and another begins."""
    old = np.array([(box.low, box.high) for box in (before, *others.values())])
    new, wanted = old.copy(), np.array([after.low, after.high])
    for side, axis in np.argwhere(np.isfinite(old[0]) & np.isfinite(wanted) & (wanted != old[0])):
        on_divider = _is_close(old[:, :, axis], old[0, side, axis])
        if on_divider[:, 1 - side].any():
            new[:, :, axis][on_divider] = wanted[side, axis]
    if ((new[1:, 0] >= new[1:, 1]) & (old[1:, 0] < old[1:, 1])).any():
        raise InputError("That would leave nothing of the neighbour that shares this edge.")
    return {path: Rectangle.between(bounds) for path, bounds in zip(others, new[1:], strict=True)}


def _move_polygons(
    before: Polygon, after: Polygon, others: Mapping[str, Polygon]
) -> dict[str, Shape]:
    if len(before.vertices) != len(after.vertices):
        return {}
    dragged = [(a, b) for a, b in zip(before.vertices, after.vertices, strict=True) if a != b]
    if len(dragged) != 1:  # Neighbours follow one dragged vertex, not a move of the whole gate.
        return {}
    ((start, end),) = dragged
    return {
        path: replace(shape, vertices=tuple(end if v == start else v for v in shape.vertices))
        for path, shape in others.items()
    }


def _is_close(a: ArrayLike, b: ArrayLike) -> Mask:
    return np.asarray(np.isclose(a, b, rtol=_TOLERANCE, atol=0))
