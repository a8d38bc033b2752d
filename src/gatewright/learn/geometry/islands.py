"""One simple polygon around a population that lies in several places, or around other cells."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from gatewright.data.arrays import Floats
from gatewright.gates.histograms import blur, centres, grid_points

# Frames: half the width of a corridor, from one that is easy to see and edit to a mere thread.
_HALF_WIDTHS = (0.03, 0.012, 0.004, 0.001)
# A share of the population that a corridor may cost before it is made narrower.
_MAX_CORRIDOR_COST = 0.002
# A share of the population per frame of length, so that a corridor bends only to avoid events.
_LENGTH_COST = 0.002
# Places along each axis at which a corridor may bend.
_BENDS = 12
# Points along each leg of a corridor at which its cost is read.
_READINGS = 64


def join_islands(islands: Sequence[BaseGeometry], gain: Floats) -> BaseGeometry:
    """Join the islands, nearest first, by corridors that take in few other events."""
    joined, *others = islands
    cost = np.maximum(-gain, 0)
    while others:
        island = others.pop(int(shapely.distance(joined, np.array(others)).argmin()))
        parts = [joined, island]
        if not joined.intersects(island):
            parts.append(_corridor(joined, island, cost))
        joined = _largest_part(shapely.union_all(parts))
    return joined


def open_holes(region: BaseGeometry, holes: Sequence[BaseGeometry], gain: Floats) -> BaseGeometry:
    """Cut out each hole, and a corridor from it to the outside that loses few events."""
    cost = np.maximum(gain, 0)
    for hole in holes:
        if region.contains(hole):
            cut = hole.union(_corridor(hole, region.boundary, cost))
            region = _largest_part(region.difference(cut))
    return region


def _largest_part(region: BaseGeometry) -> BaseGeometry:
    largest = max(shapely.get_parts(region), key=lambda part: part.area)
    return shapely.Polygon(largest.exterior)


def _corridor(first: BaseGeometry, second: BaseGeometry, cost: Floats) -> BaseGeometry:
    """The cheapest strip between two regions that is straight or has one bend."""
    middle = shapely.get_coordinates(shapely.shortest_line(first, second)).mean(axis=0)
    bends = np.vstack([middle, grid_points(_BENDS).T])
    ends = np.array(
        [
            shapely.get_coordinates(shapely.shortest_line(region, shapely.points(bends)))[::2]
            for region in (first, second)
        ]
    )
    places = bends + centres(_READINGS)[:, None, None, None] * (ends - bends)
    bins = np.clip((places * len(cost)).astype(int), 0, len(cost) - 1)
    per_area = blur(cost, 2)[bins[..., 1], bins[..., 0]].mean(axis=0) * cost.size
    lengths = np.linalg.norm(ends - bends, axis=-1)
    per_width = (per_area * lengths).sum(axis=0)
    best = (2 * _HALF_WIDTHS[1] * per_width + _LENGTH_COST * lengths.sum(axis=0)).argmin()
    affordable = (each for each in _HALF_WIDTHS if 2 * each * per_width[best] < _MAX_CORRIDOR_COST)
    path = shapely.LineString([ends[0, best], bends[best], ends[1, best]])
    return path.buffer(next(affordable, _HALF_WIDTHS[-1]), cap_style="square", join_style="mitre")
