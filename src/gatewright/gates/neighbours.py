"""When a gate is moved, its siblings make way and close up, so no event ends in both or neither.

Gates are given by population path, and all have one parent.
"""

import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from gatewright.data.axis import UNLIMITED, Axis
from gatewright.data.errors import InputError
from gatewright.data.transforms import UNCHANGED
from gatewright.gates.frame import Frame
from gatewright.gates.gate import Gate
from gatewright.gates.outlines import Outline
from gatewright.gates.reprojection import shape_on
from gatewright.gates.shapes import Ellipse, Polygon, Quadrant, Rectangle, Shape
from gatewright.gates.shared_edges import TOUCHING, fill_holes, follow_shared_edges
from gatewright.gates.siblings import MIN_OVERLAP, region_of, separate_outlines

Shapes = dict[str, Shape]
# A share of the smaller gate's area. Hand-drawn neighbours overlap a little, yet count as disjoint.
_MAX_DISJOINT_OVERLAP = 0.03
# A share of a gate's area. A cut that leaves less has in effect deleted the population.
_MIN_AREA_LEFT = 0.01
# Frames. Gates that touch for less than this meet only at a corner.
_MIN_EDGE = 10 * TOUCHING
# Areas are compared within the frame and a margin, since an open gate has no area of its own.
_WINDOW = shapely.box(-0.25, -0.25, 1.25, 1.25)


def move_gate(
    gates: Mapping[str, Gate], path: str, gate: Gate, spared: Collection[str] = ()
) -> dict[str, Gate]:
    """Put `gate` in place of a plot's. Returns it, and the siblings that had to move with it.

    Siblings that were disjoint from it stay so, and those that shared an edge keep it. A `spared`
    one is not moved for the sake of a shared corner alone.
    """
    old = _shapes_on(gates, gate.axes)
    if path not in old or gates[path] == gate:
        return {path: gate}
    plain = {each: shape for each, shape in old.items() if not gates[each].inverted}
    # An inverted gate goes with the gate that it is the outside of.
    twin = next((each for each in plain if plain[each] == old[path]), None)
    lead = twin if gate.inverted else path
    new = _move_shape(plain, lead, gate.geometry, spared) if lead and lead in plain else {}
    for each in old.keys() - plain.keys():
        if inside := next((other for other in plain if old[other] == old[each]), None):
            new[each] = new.get(inside, old[each])
    moved = _as_gates({each: new[each] for each in new if new[each] != old[each]}, gates, gate.axes)
    return {**moved, path: replace(gate, shape=new.get(path, gate.shape))}


def keep_apart(
    former: Mapping[str, Gate], gates: Mapping[str, Gate], fixed: Collection[str]
) -> dict[str, Gate]:
    """Cut a plot's gates back from the `fixed` ones that they were disjoint from in `former`."""
    axes = gates[min(fixed)].axes
    old, new = (
        _shapes_on({p: g for p, g in each.items() if not g.inverted}, axes)
        for each in (former, gates)
    )
    old = {path: shape for path, shape in old.items() if path in new}
    if len(old) < 2:
        return {}
    frame = _frame([*old.values(), *new.values()])
    pairs = [(a, b) for a, b in _disjoint(old, frame) if (a in fixed) != (b in fixed)]
    return _as_gates(_separate(new, pairs, fixed, frame), gates, axes)


def _move_shape(old: Shapes, path: str, shape: Shape, spared: Collection[str]) -> Shapes:
    frame = _frame([*old.values(), shape])
    pairs = _disjoint(old, frame)
    apart = {a if b == path else b for a, b in pairs if path in (a, b)}
    if not apart:
        return {**old, path: shape}
    before, after = _regions(old, frame), _regions({path: shape}, frame)[path]
    if covering := [each for each in apart if before[each].contains_properly(after)]:
        raise InputError(
            f"That would put the gate inside '{min(covering)}', which it is no part of."
        )
    held = {
        each
        for each in old.keys() & set(spared) - {path}
        if each not in apart or not _must_move(before[each], before[path], after)
    }
    new = {**old, **_move_dividers(old, path, shape, frame), path: shape}
    borders = shapely.union_all([before[each].boundary for each in apart])
    is_polygon = isinstance(shape, Polygon) or isinstance(old[path], Polygon)
    new |= _bend_neighbours(old, new, held, borders, frame, boxes_too=is_polygon)
    near = _connected(path, [pair for pair in pairs if not held >= set(pair)], old, new, frame)
    if len(near) > 1:
        # On FlowJo's grid, the channels along a shared edge would count in both gates.
        new |= {p: s.exact for p in near - held if isinstance(s := new[p], Polygon)}
    # Cuts against the moved gate come first, and then those among the gates that followed it.
    pairs = sorted((pair for pair in pairs if near >= set(pair)), key=lambda pair: path not in pair)
    cut = _separate(new, pairs, {path, *held}, frame)
    whole, left = _regions(new, frame), _regions(cut, frame)
    if lost := [each for each in cut if left[each].area < _MIN_AREA_LEFT * whole[each].area]:
        raise InputError(f"That would leave nothing of its neighbour '{min(lost)}'.")
    new |= cut
    # Where several gates meet, each may have followed another, and left a hole between them.
    free = sorted(p for p in near - held - {path} if isinstance(new[p], Polygon))
    filled = fill_holes(before.values(), _regions(new, frame), free) if free else {}
    return new | {each: outline.shape(frame) for each, outline in filled.items()}


def _must_move(own: BaseGeometry, before: BaseGeometry, after: BaseGeometry) -> bool:
    """Whether a gate is in a neighbour's way, or has an edge that the neighbour has left."""
    shared = own.boundary.intersection(before.buffer(TOUCHING)).intersection(_WINDOW.buffer(-0.01))
    is_left = shared.difference(after.buffer(TOUCHING / 2)).length > _MIN_EDGE
    gained = after.difference(before)
    return bool(is_left or own.intersection(gained).area > MIN_OVERLAP)


def _move_dividers(old: Shapes, path: str, after: Shape, frame: Frame) -> Shapes:
    """Move every edge on a moved divider, which is where one box ends and another begins."""
    boxes = {
        each: shape.rectangle if isinstance(shape, Quadrant) else shape
        for each, shape in {**old, "": after}.items()
        if isinstance(shape, Rectangle | Quadrant)
    }
    if path not in boxes or "" not in boxes:
        return {}
    bounds = {each: np.array([box.low, box.high]) for each, box in boxes.items()}
    wanted, own = bounds.pop(""), bounds.pop(path)
    edges = np.array([own, *bounds.values()])
    moved = edges.copy()
    for side, axis in np.argwhere(np.isfinite(own) & np.isfinite(wanted) & (wanted != own)):
        on_divider = np.abs(edges[:, :, axis] - own[side, axis]) <= TOUCHING * frame.size[axis]
        if on_divider[1:, 1 - side].any() or isinstance(after, Quadrant):
            moved[:, :, axis][on_divider] = wanted[side, axis]
    shapes: Shapes = {}
    for each, former, (low, high) in zip(bounds, edges[1:], moved[1:], strict=True):
        if ((low >= high) & (former[0] < former[1])).any():
            raise InputError(f"That would leave nothing of its neighbour '{each}'.")
        box = Rectangle.between([low, high])
        shapes[each] = (isinstance(old[each], Quadrant) and Quadrant.like(box)) or box
    return shapes


def _bend_neighbours(
    old: Shapes,
    new: Shapes,
    held: Collection[str],
    borders: BaseGeometry,
    frame: Frame,
    *,
    boxes_too: bool,
) -> Shapes:
    """Polygons follow the gates that have moved. So do closed boxes, if a polygon was moved."""
    outlines = {path: Outline.of(shape, frame) for path, shape in old.items()}
    angular = [p for p in old if not (isinstance(old[p], Ellipse) or isinstance(new[p], Ellipse))]
    moves = [(outlines[p], Outline.of(new[p], frame)) for p in angular if new[p] != old[p]]
    others = {
        path: own
        for path in angular
        if new[path] == old[path] and path not in held and (own := outlines[path])
        if not own.is_box or (boxes_too and not own.is_open.any())
    }
    followed = follow_shared_edges(moves, others, borders) if moves and others else {}
    return {path: outline.shape(frame) for path, outline in followed.items()}


def _connected(
    path: str, pairs: list[tuple[str, str]], old: Shapes, new: Shapes, frame: Frame
) -> set[str]:
    """The gates that have moved, those that now touch one of them, and so on."""
    regions = _regions(new, frame)
    touching = [{a, b} for a, b in pairs if regions[a].dwithin(regions[b], TOUCHING)]
    found = {path} | {each for each in old if old[each] != new[each]}
    while more := {each for pair in touching if pair & found for each in pair} - found:
        found |= more
    return found


def _separate(
    shapes: Shapes, pairs: Iterable[tuple[str, str]], fixed: Collection[str], frame: Frame
) -> Shapes:
    """The shapes that have to be cut for these pairs to be disjoint."""
    numbers = {path: number for number, path in enumerate(shapes)}
    outlines = [Outline.of(each, frame).with_fixed(path in fixed) for path, each in shapes.items()]
    cut = separate_outlines(outlines, [(numbers[a], numbers[b]) for a, b in pairs])
    return {
        path: after.shape(frame)
        for path, before, after in zip(shapes, outlines, cut, strict=True)
        if path not in fixed and not np.array_equal(before.vertices, after.vertices)
    }


def _disjoint(shapes: Shapes, frame: Frame) -> list[tuple[str, str]]:
    regions = _regions(shapes, frame)
    pairs = [
        (a, b)
        for a, b in itertools.combinations(shapes, 2)
        if regions[a].intersection(regions[b]).area
        < _MAX_DISJOINT_OVERLAP * min(regions[a].area, regions[b].area)
    ]
    # A gate that is drawn over quadrants is another analysis, and must not push them about.
    quadrants = {path for path, shape in shapes.items() if isinstance(shape, Quadrant)}
    over = {
        path
        for path in shapes.keys() - quadrants
        if any((path, each) not in pairs and (each, path) not in pairs for each in quadrants)
    }
    return [pair for pair in pairs if not (over & set(pair) and quadrants & set(pair))]


def _regions(shapes: Shapes, frame: Frame) -> dict[str, BaseGeometry]:
    outlines = {path: Outline.of(shape, frame) for path, shape in shapes.items()}
    return {path: region_of(each).intersection(_WINDOW) for path, each in outlines.items()}


def _frame(shapes: list[Shape]) -> Frame:
    """The frame that spans the shapes' corners."""
    corners = np.vstack([each.outline(-np.inf, np.inf) for each in shapes])
    # In single precision, so that edges which differ only by rounding span nothing.
    return Frame.spanning(corners.T[: shapes[0].dimensions].astype(np.float32).astype(float))


def _shapes_on(gates: Mapping[str, Gate], axes: tuple[Axis, ...]) -> Shapes:
    """The gates that show the same values as these axes, whatever their order and scales."""

    def values(own: tuple[Axis, ...]) -> set[Axis]:
        return {replace(each, marker="", transform=UNCHANGED, limits=UNLIMITED) for each in own}

    alike = (path for path, gate in gates.items() if values(gate.axes) == values(axes))
    return {path: shape_on(gates[path], axes) for path in alike if len(axes) in (1, 2)}


def _as_gates(shapes: Shapes, like: Mapping[str, Gate], axes: tuple[Axis, ...]) -> dict[str, Gate]:
    return {path: replace(like[path], shape=shape, axes=axes) for path, shape in shapes.items()}
