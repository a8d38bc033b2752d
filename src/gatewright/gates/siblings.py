"""Keeping apart the populations of one plot that shared no events in the examples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from gatewright.data.arrays import Floats
from gatewright.gates.outlines import OPEN_END, Outline
from gatewright.gates.shapes import Polygon, Quadrant, Rectangle

Pairs = Sequence[tuple[int, int]]
# Frames. A polygon includes its boundary, so a cut leaves neighbours this far apart.
_GAP = 1e-7
# Square frames. Neighbours that share an edge overlap by less, through rounding.
MIN_OVERLAP = 1e-12
# A share of a polygon's area. A piece that a cut parts from the rest is kept if it is this large.
_MIN_PIECE = 0.05
# Frames: the width of the strip that leads around a neighbour to such a piece.
_DETOUR_WIDTH = 0.002
# Frames: the longest such strip. The way around an open gate is longer.
_MAX_DETOUR = 3.0


def resolve_overlaps(fields: Floats, disjoint: Pairs) -> Floats:
    """Where the fields of two disjoint populations overlap, give the place to the higher one."""
    resolved = fields.copy()
    for pair in disjoint:
        for own, other in (pair, pair[::-1]):
            np.minimum(resolved[own], (fields[own] - fields[other]) / 2, out=resolved[own])
    return resolved


def separate_outlines(outlines: Sequence[Outline], disjoint: Pairs) -> list[Outline]:
    """Cut away any overlap that fitting left between disjoint populations."""
    result = list(outlines)
    for a, b in disjoint:
        if result[a].fixed and result[b].fixed:
            continue
        if result[a].is_box and result[b].is_box:
            others = [each for k, each in enumerate(result) if k not in (a, b)]
            result[a], result[b] = _split_overlap(result[a], result[b], others)
        elif region_of(result[a]).intersection(region_of(result[b])).area > MIN_OVERLAP:
            # Cut the one that best keeps its kind when cut: a polygon, or else an ellipse.
            loser, winner = sorted((a, b), key=lambda k: _priority(result[k]))
            result[loser] = _cut_away(result[loser], result[winner])
    return result


def _priority(outline: Outline) -> tuple[bool, bool, bool, float]:
    return (
        outline.fixed,
        outline.is_box,
        not isinstance(outline.source_shape, Polygon),
        -region_of(outline).area,
    )


def region_of(outline: Outline) -> BaseGeometry:
    region = shapely.make_valid(shapely.Polygon(outline.vertices))
    # An ellipse bulges beyond the chords between its vertices.
    return (
        region.buffer(1e-3 * np.sqrt(region.area))
        if outline.source_shape.kind == "ellipse"
        else region
    )


def _split_overlap(
    first: Outline, second: Outline, others: Sequence[Outline]
) -> tuple[Outline, Outline]:
    """Make two boxes meet halfway along the axis on which they overlap least.

    An edge stays where it is if its box is fixed or, failing that, if another gate shares it.
    """
    boxes = [first.vertices.copy(), second.vertices.copy()]
    depths = np.array([a.max(axis=0) - b.min(axis=0) for a, b in (boxes, boxes[::-1])])
    if depths.min() <= 0:
        return first, second
    below, axis = divmod(int(depths.argmin()), 2)
    lower, upper = boxes[below][:, axis], boxes[1 - below][:, axis]
    ends = np.clip([lower.max(), upper.min()], -OPEN_END / 4, OPEN_END / 4)
    is_fixed = np.array([first.fixed, second.fixed])[[below, 1 - below]]
    is_shared = np.isin(ends, [place for each in others for place in each.vertices[:, axis]])
    stays = is_fixed if is_fixed.any() else is_shared
    divider = ends[stays.argmax()] if stays.any() else ends.mean()
    np.minimum(lower, divider, out=lower)
    np.maximum(upper, divider, out=upper)
    return _cut_to(first, boxes[0]), _cut_to(second, boxes[1])


def _cut_to(box: Outline, vertices: Floats) -> Outline:
    cut = replace(box, vertices=vertices)
    closed = isinstance(box.source_shape, Quadrant) and (cut.is_open != box.is_open).any()
    return Outline(vertices, Rectangle((0, 0), (1, 1))) if closed else cut


def _rejoin(pieces: BaseGeometry, obstacle: BaseGeometry) -> BaseGeometry:
    """Join the pieces that an obstacle has parted, by the shortest ways around it."""
    large = [each for each in shapely.get_parts(pieces) if each.area > _MIN_PIECE * pieces.area]
    if len(large) < 2:
        return pieces
    joined = shapely.union_all(large)
    rim = obstacle.buffer(_DETOUR_WIDTH, join_style="mitre").difference(obstacle)
    # Cut short and then grown, so that rounding neither links the strips nor leaves a gap.
    strips = shapely.get_parts(rim.difference(joined.buffer(_GAP, join_style="mitre")))
    for strip in sorted(strips, key=lambda each: each.length):
        wider = joined.union(strip.buffer(2 * _GAP, join_style="mitre").difference(obstacle))
        fewer = shapely.get_num_geometries(wider) < shapely.get_num_geometries(joined)
        if fewer and strip.length < 2 * _MAX_DETOUR:
            joined = wider
    return joined


def _retreat(box: Outline, obstacle: BaseGeometry) -> Outline | None:
    """Clear an obstacle by moving the edge that costs least of the frame, if any can."""
    overlap = np.reshape(region_of(box).intersection(obstacle).bounds, (2, 2))
    options = []
    for axis in range(box.source_shape.dimensions):
        for limit, place in ((np.minimum, overlap[0, axis]), (np.maximum, overlap[1, axis])):
            vertices = box.vertices.copy()
            vertices[:, axis] = limit(vertices[:, axis], place)
            options.append((np.ptp(np.clip(vertices, 0, 1), axis=0).prod(), vertices))
    area, vertices = max(options, key=lambda option: option[0])
    return _cut_to(box, vertices) if area > 0 else None


def _cut_away(outline: Outline, other: Outline) -> Outline:
    obstacle = region_of(other).buffer(_GAP, join_style="mitre")
    if isinstance(outline.source_shape, Polygon):
        parts = shapely.get_parts(_rejoin(region_of(outline).difference(obstacle), obstacle))
        largest = max(parts, key=lambda part: part.area, default=shapely.Polygon())
        if largest.area > 0 and not shapely.get_num_interior_rings(largest):
            return Outline.polygon(shapely.get_coordinates(largest.simplify(_GAP / 10))[:-1])
    if outline.is_box and (smaller_box := _retreat(outline, obstacle)):
        return smaller_box
    # Shrink towards the centre. Nothing is left of a gate that lies wholly inside its neighbour.
    centre = outline.vertices.mean(axis=0)
    for size in np.geomspace(0.995, 1e-6, 1000):
        smaller = outline.with_vertices(centre + size * (outline.vertices - centre))
        if not region_of(smaller).intersects(obstacle):
            break
    return smaller
