"""From an image of where a population is to a polygon with few vertices."""

from collections.abc import Iterator, Sequence
from typing import cast

import contourpy
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from gatewright.data.arrays import Floats
from gatewright.gates.histograms import blur, centres, resize
from gatewright.gates.outlines import Outline
from gatewright.learn.geometry.islands import join_islands, open_holes
from gatewright.learn.geometry.pattern_search import cumulative_gain, enclosed_gain
from gatewright.learn.geometry.simplification import net_gain, simplify_polygon

# Vertices in a traced polygon: few enough to edit by hand.
MAX_VERTICES = 16
# Vertices added to that for each further island or hole: its own corners and its corridor's.
_ISLAND_VERTICES = 8
# A share of the population. A vertex that gains less only follows noise.
MIN_VERTEX_COST = 0.001
# Frames. A region that reaches the frame's edge goes on this far, to hold the events beyond it.
_OVERHANG = 1.0
# The share of a population in its core, which leaves out the strays that would stretch a hull.
_CORE_SHARE = 0.97


def trace_field(
    field: Floats, gain: Floats, *, convex: bool = False, vertex_cost: float = MIN_VERTEX_COST
) -> Outline | None:
    """One polygon around the field's positive regions, or `None` if none of them has any gain.

    Each vertex must gain `vertex_cost`, and a concave one more. With `convex`, the polygon is the
    hull of the regions, and is not fitted any further.
    """
    cumulative = cumulative_gain(gain)
    regions = _regions(field, cumulative)
    islands = [region for worth, region in regions if worth > 0]
    if not islands:
        return None
    tolerance = 0.3 / len(field)
    if convex:
        hull = shapely.simplify(_best_hull(islands, cumulative), tolerance)
        return Outline.polygon(_drop_vertices(_corners(hull), cumulative))
    # A corridor has four corners, and an island or hole must pay for those at least.
    islands = islands[:1] + [each for worth, each in regions[1:] if worth > 4 * vertex_cost]
    holes = [region for worth, region in regions[::-1] if worth < -4 * vertex_cost]
    max_vertices = MAX_VERTICES + _ISLAND_VERTICES * (len(islands) + len(holes) - 1)
    offered = sum(_gain_of(region, cumulative) for region in islands)
    offered -= sum(_gain_of(region, cumulative) for region in holes)
    polygons = []
    for start in _starting_regions(islands, holes, gain, cumulative):
        corners = _corners(shapely.simplify(start, tolerance))
        polygons.append(simplify_polygon(corners, cumulative, vertex_cost, max_vertices))
        if enclosed_gain(cumulative, polygons[-1]) > offered - vertex_cost:
            break
    return Outline.polygon(max(polygons, key=lambda each: net_gain(each, cumulative, vertex_cost)))


def count_islands(field: Floats, cumulative: Floats, min_gain: float) -> int:
    """How many separate positive regions of a field each hold more than `min_gain`."""
    return sum(worth > min_gain for worth, _ in _regions(field, cumulative))


def _regions(field: Floats, cumulative: Floats) -> list[tuple[float, BaseGeometry]]:
    """What each contour of the field encloses, after its gain, from the most gain to the least."""
    places = np.array([-_OVERHANG - 1e-3, -_OVERHANG, *centres(len(field))])
    places = np.append(places, 1 - places[1::-1])
    padded = np.pad(np.pad(field, 1, mode="edge"), 1, constant_values=-1)
    # A contour through a bin that is exactly zero could touch itself.
    padded = np.where(padded == 0, -1e-3, padded)
    lines = contourpy.contour_generator(places, places, padded, line_type="Separate").lines(0)
    regions = (shapely.Polygon(np.asarray(line)) for line in lines if len(line) > 3)
    scored = [(_gain_of(region, cumulative), region) for region in regions if region.area > 0]
    return sorted(scored, key=lambda pair: -pair[0])


def _starting_regions(
    islands: Sequence[BaseGeometry], holes: Sequence[BaseGeometry], gain: Floats, cumulative: Floats
) -> Iterator[BaseGeometry]:
    """Convex regions first, since the search for a polygon ends with one that is good enough."""
    hull = _best_hull(islands, cumulative)
    yield hull
    if (core := _core(hull, gain)).area > 0:
        yield core
    yield open_holes(join_islands(islands, gain), holes, gain)


def _best_hull(islands: Sequence[BaseGeometry], cumulative: Floats) -> BaseGeometry:
    """The hull of all islands, or of those that add more than they bring in with them."""
    hull = islands[0].convex_hull
    for island in islands[1:]:
        wider = shapely.GeometryCollection([hull, island]).convex_hull
        hull = max(hull, wider, key=lambda each: _gain_of(each, cumulative))
    everything = shapely.GeometryCollection(list(islands)).convex_hull
    return max(everything, hull, key=lambda each: _gain_of(each, cumulative))


def _core(hull: BaseGeometry, gain: Floats) -> BaseGeometry:
    """The hull of the bins with most of the gain, and of whatever lies beyond the frame."""
    smooth = blur(resize(gain, len(gain) // 2), 1.5)
    levels = np.sort(smooth[smooth > 0])
    lowest = levels[np.cumsum(levels) >= (1 - _CORE_SHARE) * levels.sum()].min(initial=np.inf)
    points = (np.argwhere(smooth >= lowest)[:, ::-1] + 0.5) / len(smooth)
    corners = _corners(hull)
    beyond = corners[np.abs(corners - 0.5).max(axis=1) > 0.5]
    inside = points[shapely.contains_xy(hull, points)]
    return cast(BaseGeometry, shapely.multipoints(np.vstack([inside, beyond]))).convex_hull


def _corners(region: BaseGeometry) -> Floats:
    return shapely.get_coordinates(shapely.orient_polygons(region))[:-1]


def _gain_of(region: BaseGeometry, cumulative: Floats) -> float:
    return enclosed_gain(cumulative, _corners(region))


def _drop_vertices(vertices: Floats, cumulative: Floats) -> Floats:
    """Drop a hull's least useful vertex while there are too many, or it gains too little."""
    while len(vertices) > 4:
        ears = np.stack([np.roll(vertices, 1, axis=0), vertices, np.roll(vertices, -1, axis=0)], 1)
        # Gain ends at the frame, so what an overhang adds is counted by its area.
        overhang = shapely.area(shapely.polygons(ears)) * (np.abs(vertices - 0.5).max(axis=1) > 0.5)
        vertex_gains = (
            np.abs([enclosed_gain(cumulative, ear) for ear in ears])
            + 10 * MIN_VERTEX_COST * overhang
        )
        corner = vertex_gains.argmin()
        if len(vertices) <= MAX_VERTICES and vertex_gains[corner] >= MIN_VERTEX_COST:
            break
        vertices = np.delete(vertices, corner, axis=0)
    return vertices
