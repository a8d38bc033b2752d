"""Converting a shape to other scales of the same channels."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.gates.gate import Gate
from gatewright.gates.shapes import Ellipse, Polygon, Quadrant, Rectangle, Shape

# Values are clipped to this size, which float32 can hold, so that they stay finite.
_MAX_VALUE = 1e30
# A straight edge is a curve on other scales, which is followed at so many points.
_POINTS_ON_AN_EDGE = 257
# A share of the gate's size, by which the simplified curve may stray.
_MAX_CURVE_ERROR = 0.0005


def convert_positions(positions: Floats, old: Axis, new: Axis, factor: float = 1) -> Floats:
    """Positions on `old` as positions on `new`, whose values are `factor` times as large."""
    if old.transform == new.transform and factor == 1:
        return positions
    values = np.clip(
        old.transform.inverse(np.clip(positions, -_MAX_VALUE, _MAX_VALUE)) * factor,
        -_MAX_VALUE,
        _MAX_VALUE,
    )
    # A log scale has no place for zero or less, so that goes far below the axis.
    places = np.nan_to_num(new.transform.forward(values), neginf=-100, posinf=100)
    return np.where(np.isinf(positions), positions, places)


def reproject(shape: Shape, old: Sequence[Axis], new: Sequence[Axis], *, swap: bool) -> Shape:
    """Convert a shape's vertices from `old` to `new` axes. `swap` exchanges x and y first.

    This is exact for rectangles. A slanted edge stays straight, and so moves a little.
    """
    vertices = shape.outline([-math.inf] * 2, [math.inf] * 2)[:, :: -1 if swap else 1]
    if swap and isinstance(shape, Quadrant):
        shape = replace(shape, above=(shape.above[1], shape.above[0]))
    for column, before, after in zip(vertices.T, old, new, strict=False):
        column[:] = convert_positions(column, before, after)
    return shape_from_vertices(shape, vertices)


def rescale(shape: Shape, old: Sequence[Axis], new: Sequence[Axis]) -> Shape:
    """`reproject`, but a slanted edge gains the vertices that it needs to hold the same events."""
    if isinstance(shape, Rectangle | Quadrant) or all(
        a.transform == b.transform for a, b in zip(old, new, strict=True)
    ):
        return reproject(shape, old, new, swap=False)
    import shapely  # Few commands need it, and all load this file.

    corners = shape.outline(0, 0)
    steps = np.linspace(0, 1, _POINTS_ON_AN_EDGE)[:, None]
    edges = corners[:, None] + steps * (np.roll(corners, -1, axis=0) - corners)[:, None]
    for k, (before, after) in enumerate(zip(old, new, strict=True)):
        edges[..., k] = convert_positions(edges[..., k].ravel(), before, after).reshape(
            len(edges), -1
        )
    size = np.ptp(edges, axis=(0, 1)).clip(1e-30)
    # Edge by edge, so that a neighbour's edge bends at the same points.
    curves = shapely.simplify(shapely.linestrings(edges / size), _MAX_CURVE_ERROR)
    return Polygon.through(np.vstack([shapely.get_coordinates(c)[:-1] for c in curves]) * size)


def shape_from_vertices(like: Shape, vertices: Floats) -> Shape:
    """A shape of the same kind as `like`, from the vertices of its outline."""
    low, high = vertices.min(axis=0).tolist(), vertices.max(axis=0).tolist()
    match like:
        case Rectangle():
            return Rectangle(tuple(low[: like.dimensions]), tuple(high[: like.dimensions]))
        case Quadrant():
            x, y = (low[axis] if like.above[axis] else high[axis] for axis in (0, 1))
            return Quadrant((x, y), like.above)
        case Ellipse():
            covariance = 2 * np.cov(vertices.T, bias=True)
            centre = tuple(vertices.mean(axis=0).tolist())
            return Ellipse(centre, tuple(map(tuple, covariance.tolist())))
        case Polygon():
            return Polygon.through(vertices)


def shape_on(gate: Gate, axes: tuple[Axis, ...]) -> Shape:
    """A gate's shape as it looks on these axes, which show the same channels."""
    if len(gate.axes) > 2:
        return gate.geometry
    swap, shape = gate.axes[0].channel != axes[0].channel, gate.geometry
    if isinstance(shape, Polygon) and gate.axes == axes[:: -1 if swap else 1]:
        # It keeps its grid, so that an edit changes only the events near what was moved.
        corners, (x, y) = np.array(shape.vertices), shape.nearest
        return Polygon.through(corners[:, ::-1], shape.grid, (y, x)) if swap else shape
    return reproject(gate.geometry, gate.axes[::-1] if swap else gate.axes, axes, swap=swap)
