"""From an image of where a population is to a polygon with few vertices."""

import contourpy
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from gatewright.data.arrays import Floats
from gatewright.gates.histograms import centres
from gatewright.learn.geometry.fitting import (
    count_crossings,
    cumulative_gain,
    edge_gain,
    fit_to_gains,
)
from gatewright.learn.geometry.outlines import Outline

# Vertices in a traced polygon: few enough to edit by hand.
MAX_VERTICES = 16
# A share of the population. A vertex that gains less only follows noise, and is dropped.
_MIN_VERTEX_GAIN = 0.001
# Frames. A region that reaches the frame's edge goes on this far, to hold the events beyond it.
_OVERHANG = 1.0


def trace_field(field: Floats, gain: Floats, *, convex: bool = False) -> Outline | None:
    """The polygon around the field's best positive region, or `None` if it has none."""
    places = np.array([-_OVERHANG - 1e-3, -_OVERHANG, *centres(len(field))])
    places = np.append(places, 1 - places[1::-1])
    padded = np.pad(np.pad(field, 1, mode="edge"), 1, constant_values=-1)
    lines = contourpy.contour_generator(places, places, padded, line_type="Separate").lines(0)
    regions = [shapely.Polygon(np.asarray(line)) for line in lines if len(line) > 3]
    cumulative = cumulative_gain(gain)

    def region_gain(region: BaseGeometry) -> float:
        return _enclosed_gain(cumulative, _corners(region))

    regions = [region for region in regions if region.area > 0 and region_gain(region) > 0]
    if not regions:
        return None
    hull = shapely.MultiPolygon(regions).convex_hull
    best = max(
        [hull, *(region.convex_hull if convex else region for region in regions)], key=region_gain
    )
    vertices = _corners(shapely.simplify(best, 0.3 / len(field)))
    if not convex:
        vertices = _drop_vertices(vertices, cumulative, 2 * MAX_VERTICES, 0)
        vertices = fit_to_gains([Outline.polygon(vertices)], gain[None])[0].vertices
    outline = Outline.polygon(_drop_vertices(vertices, cumulative, MAX_VERTICES, _MIN_VERTEX_GAIN))
    return outline if convex else fit_to_gains([outline], gain[None])[0]


def _corners(region: BaseGeometry) -> Floats:
    return shapely.get_coordinates(shapely.orient_polygons(region))[:-1]


def _enclosed_gain(cumulative: Floats, vertices: Floats) -> float:
    edges = zip(np.roll(vertices, 1, axis=0).tolist(), vertices.tolist(), strict=True)
    return sum(edge_gain(cumulative, *start, *end) for start, end in edges)


def _drop_vertices(
    vertices: Floats, cumulative: Floats, max_vertices: int, min_gain: float
) -> Floats:
    """Drop the least useful vertex while there are too many, or it gains under `min_gain`."""
    while len(vertices) > 4:
        ears = np.stack([np.roll(vertices, 1, axis=0), vertices, np.roll(vertices, -1, axis=0)], 1)
        # Gain ends at the frame, so what an overhang adds is counted by its area.
        overhang = shapely.area(shapely.polygons(ears)) * (np.abs(vertices - 0.5).max(axis=1) > 0.5)
        vertex_gains = (
            np.abs([_enclosed_gain(cumulative, ear) for ear in ears])
            + 10 * _MIN_VERTEX_GAIN * overhang
        )
        for corner in np.argsort(vertex_gains):
            fewer = np.delete(vertices, corner, axis=0)
            if not count_crossings(*np.ascontiguousarray(fewer.T)):
                break
        if len(vertices) <= max_vertices and vertex_gains[corner] >= min_gain:
            break
        vertices = fewer
    return vertices
