"""Keeping the events that pile up at an end of an axis in a gate that was drawn to take them.

Mass cytometry has a pile at zero, and a detector one at its limit. A pile does not drift with the
cells, and an edge that follows them by a hair would lose all of it.
"""

import numpy as np

from gatewright.data.arrays import Floats, subsample
from gatewright.gates.reprojection import shape_from_vertices
from gatewright.gates.shapes import Polygon, Rectangle, Shape

# Events looked at, and the share of them that must have the very same value at an end.
_SEEN_EVENTS = 2000
_MIN_PILE = 0.01


def find_piles(points: Floats) -> Floats:
    """The lowest and the highest value by axis where events pile up there, and else infinities."""
    piles, points = np.array([[-np.inf] * 2, [np.inf] * 2]), subsample(points, _SEEN_EVENTS)
    for axis, values in enumerate(points):
        for side, end in enumerate((values.min(initial=np.inf), values.max(initial=-np.inf))):
            if np.count_nonzero(values == end) > max(_MIN_PILE * len(values), 1):
                piles[side, axis] = end
    return piles


def holding_piles(placed: Shape, drawn: Shape, piles: Floats) -> Shape:
    """The placed shape, with each corner that was drawn on or beyond a pile still there."""
    if not (np.isfinite(piles).any() and isinstance(drawn, Polygon | Rectangle)):
        return placed
    old, new = (each.outline(-np.inf, np.inf) for each in (drawn, placed))
    if type(placed) is not type(drawn) or old.shape != new.shape:
        return placed
    low, high = piles
    has_left = ((old <= low) & (new > low)) | ((old >= high) & (new <= high) & (new != old))
    return shape_from_vertices(placed, np.where(has_left, old, new)) if has_left.any() else placed
