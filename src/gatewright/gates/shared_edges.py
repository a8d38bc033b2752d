"""Bending outlines with the neighbours that they touch, so that no gap opens between them."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from gatewright.data.arrays import Floats, Indices
from gatewright.gates.outlines import Outline
from gatewright.gates.shapes import Rectangle

# Frames, or under two channels of FlowJo's grid. Hand-drawn gates this close were meant to touch.
TOUCHING = 0.008
# Frames. Points this close differ only by rounding.
_ROUNDING = 1e-9


def follow_shared_edges(
    moves: Sequence[tuple[Outline, Outline]], others: Mapping[str, Outline], borders: BaseGeometry
) -> dict[str, Outline]:
    """New outlines for the `others` that touched a part of an outline that has moved.

    Parameters
    ----------
    moves
        Outlines before and after.
    borders
        Only the parts that lay along these lines take others with them.
    """
    corners = np.vstack([each.vertices for each in others.values()])
    paired = (_pair_points(before, after, corners) for before, after in moves)
    old, new = (np.vstack(each) for each in zip(*paired, strict=True))
    on_border = shapely.dwithin(_points(old), borders, TOUCHING)
    moved = {
        tuple(start): tuple(end)
        for start, end in zip(old[on_border].tolist(), new[on_border].tolist(), strict=True)
        if start != end
    }
    # The others' own joints must hold too, where an edge that two of them share is tilted.
    joints = old[on_border]
    for each in others.values():
        is_known = shapely.dwithin(_points(each.vertices), shapely.MultiPoint(joints), TOUCHING)
        joints = np.vstack([joints, each.vertices[~is_known]])
    followed = {}
    for path, each in others.items():
        ring = shapely.snap(_measure(each.vertices)[0], shapely.MultiPoint(joints), TOUCHING)
        points = list(map(tuple, shapely.get_coordinates(ring)[:-1].tolist()))
        if moved.keys() & points and (bent := _through([moved.get(p, p) for p in points], each)):
            followed[path] = bent
    return followed


def fill_holes(
    before: Iterable[BaseGeometry], after: Mapping[str, BaseGeometry], free: Collection[str]
) -> dict[str, Outline]:
    """Give each hole that has opened among gates to the `free` gate with most of its border."""
    covered, former = shapely.union_all(list(after.values())), _closed(list(before))
    rings = (ring for part in shapely.get_parts(_closed([covered])) for ring in part.interiors)
    regions, filled = dict(after), {}
    for hole in map(shapely.Polygon, rings):
        rim = hole.buffer(TOUCHING, join_style="mitre")
        taker = max(free, key=lambda path: regions[path].intersection(rim).area, default=None)
        if taker and former.intersection(hole).area > hole.area / 2:
            gained = rim.difference(covered).buffer(_ROUNDING / 10, join_style="mitre")
            whole = max(shapely.get_parts(regions[taker].union(gained)), key=lambda p: p.area)
            if whole.area > regions[taker].area and not whole.interiors:
                regions[taker] = whole
                filled[taker] = Outline.polygon(
                    shapely.get_coordinates(whole.simplify(_ROUNDING))[:-1]
                )
    return filled


def _closed(regions: Sequence[BaseGeometry]) -> BaseGeometry:
    """What the regions cover, with the slits between those that touch."""
    grown = shapely.union_all(regions).buffer(TOUCHING / 2, join_style="mitre")
    return grown.buffer(-TOUCHING / 2, join_style="mitre")


def _through(points: Sequence[tuple[float, ...]], former: Outline) -> Outline | None:
    """The outline through these points. A box stays one if its edges are still straight."""
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapely.Polygon(points))))
    largest = max(parts, key=lambda part: part.area)
    if not largest.area:
        return None
    if former.is_box and largest.envelope.area - largest.area < _ROUNDING:
        box = Rectangle.between(np.reshape(largest.bounds, (2, 2)))
        return former.with_vertices(box.outline(0, 0))
    simplest = shapely.Polygon(largest.exterior).simplify(_ROUNDING)
    return Outline.polygon(shapely.get_coordinates(simplest)[:-1])


def _pair_points(before: Outline, after: Outline, corners: Floats) -> tuple[Floats, Floats]:
    """Points of a boundary and where they have gone: its vertices, and `corners` that touch it."""
    old, new = before.vertices, after.vertices
    if shapely.LinearRing(old).is_ccw != shapely.LinearRing(new).is_ccw:
        new = new[::-1]
    (old_ring, old_at), (new_ring, new_at) = _measure(old), _measure(new)
    ours, theirs = _matching_vertices(old, new)
    # Distances along each boundary, from the first pair of matching vertices.
    start, end = old_at[ours[0]], new_at[theirs[0]]
    anchors = [*((old_at[ours] - start) % old_ring.length), old_ring.length]
    images = [*((new_at[theirs] - end) % new_ring.length), new_ring.length]

    def forward(places: Floats) -> Floats:
        along = np.interp((places - start) % old_ring.length, anchors, images) + end
        return _points_at(new_ring, along)

    added = np.delete(np.arange(len(new)), theirs)
    along = np.interp((new_at[added] - end) % new_ring.length, images, anchors) + start
    own_images = forward(old_at)
    own_images[ours] = new[theirs]
    starts, ends = (
        np.vstack([old, _points_at(old_ring, along)]),
        np.vstack([own_images, new[added]]),
    )
    for corner in _points(corners):
        if old_ring.distance(corner) <= TOUCHING < shapely.MultiPoint(starts).distance(corner):
            place = np.array([old_ring.project(corner)])
            point = _points_at(old_ring, place)
            # An edge that has only grown or shrunk does not drag a neighbour's corner along it.
            stays = new_ring.distance(shapely.Point(point[0])) < _ROUNDING
            starts = np.vstack([starts, point])
            ends = np.vstack([ends, point if stays else forward(place)])
    return starts, ends


def _matching_vertices(old: Floats, new: Floats) -> tuple[Indices, Indices]:
    """The indices of vertices that are the same corner before and after, in order around both."""
    if len(old) == len(new) and (old == new).all(axis=1).any():
        return np.arange(len(old)), np.arange(len(new))
    if not set(map(tuple, old.tolist())) & set(map(tuple, new.tolist())):
        new = new + old.mean(axis=0) - new.mean(axis=0)
    there, back = (
        np.asarray(shapely.STRtree(_points(b)).nearest(_points(a)))
        for a, b in ((old, new), (new, old))
    )
    ours = np.flatnonzero(back[there] == np.arange(len(old)))
    ours = ours if len(ours) else np.zeros(1, int)
    turned = (there[ours] - there[ours[0]]) % len(new)
    ours = ours[turned == np.maximum.accumulate(turned)]
    return ours, there[ours]


def _measure(vertices: Floats) -> tuple[shapely.LineString, Floats]:
    """A boundary, and each vertex's distance along it."""
    steps = np.hypot(*np.diff(vertices, axis=0).T)
    return shapely.LineString([*vertices, vertices[0]]), np.concatenate([[0], np.cumsum(steps)])


def _points(vertices: Floats) -> list[shapely.Point]:
    return list(map(shapely.Point, vertices))


def _points_at(ring: shapely.LineString, distances: Floats) -> Floats:
    return shapely.get_coordinates(shapely.line_interpolate_point(ring, distances % ring.length))
