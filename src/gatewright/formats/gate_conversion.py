"""Converting a gate to another program's scales and rules, so that it selects the same events."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from gatewright.data.arrays import Floats
from gatewright.data.axis import UNLIMITED, Axis
from gatewright.data.channels import find_channel
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.matrices import applied_matrix, is_unmixed
from gatewright.data.sample import Sample
from gatewright.data.transforms import Linear
from gatewright.gates.gate import Gate
from gatewright.gates.reprojection import convert_positions
from gatewright.gates.shapes import Ellipse, Polygon, Quadrant, Rectangle

# An edge may stray from the curve that it stands for by this share of the gate's size.
_TOLERANCE = 1e-4
# One every two degrees, for an ellipse that is written as a polygon.
_ELLIPSE_VERTICES = 180
# Bent edges are halved at most this many times, and not once the polygon has this many vertices.
_MAX_SPLITS = 12
_MAX_VERTICES = 2000


def gain_of(axis: Axis, sample: Sample) -> float:
    """What the axis multiplies the file's stored values by."""
    if axis.gain is not None or is_unmixed(axis):
        return axis.gain or 1
    return sample.channels[find_channel(sample, axis)].gain


def matrix_for(axis: Axis, sample: Sample, *, scaled: bool) -> Spillover | None:
    """The axis's matrix, for values that are `scaled` by the file's gains, or are as stored."""
    matrix = applied_matrix(sample, axis)
    if matrix is None or scaled == (axis.gain is None):
        return matrix
    by_name = {channel.name: channel.gain for channel in sample.channels}
    sources, detectors = (
        [by_name.get(n, 1) for n in each] for each in (matrix.sources, matrix.detectors)
    )
    if len({*sources, *detectors}) == 1:
        return matrix
    rows = np.array(matrix.rows) * np.divide.outer(sources, detectors) ** (-1 if scaled else 1)
    return replace(matrix, rows=tuple(map(tuple, rows.tolist())))


def convert_gate(
    gate: Gate, axes: Sequence[Axis], sample: Sample, *, keep_ellipse: bool = False
) -> Rectangle | Polygon | Ellipse:
    """The gate's shape on `axes`, in exact geometry.

    Edges gain vertices where the new scales bend them, a polygon on FlowJo's grid becomes the
    outline of its channels, and a gate that took off-scale events is extended over them.
    """
    shape, pairs = gate.geometry, list(zip(gate.axes, axes, strict=True))
    factors = [gain_of(new, sample) / gain_of(old, sample) for old, new in pairs]

    def convert(vertices: Floats) -> Floats:
        columns = zip(vertices.T, pairs, factors, strict=True)
        return np.column_stack([convert_positions(column, *pair, f) for column, pair, f in columns])

    if isinstance(shape, Rectangle | Quadrant):
        box = shape.rectangle if isinstance(shape, Quadrant) else shape
        starts, ends = np.transpose([axis.limits for axis in gate.axes])
        low = np.where(np.less_equal(box.low, starts), -math.inf, box.low)
        high = np.where(np.greater(box.high, ends), math.inf, box.high)
        return Rectangle.between(convert(np.array([low, high])))
    if isinstance(shape, Ellipse):
        same = all(a.transform == b.transform and a.limits == b.limits for a, b in pairs)
        if keep_ellipse and same and set(factors) == {1}:
            return shape
        if shape.dimensions > 2:
            raise InputError("An ellipsoid on more than two axes cannot be written there.")
        vertices = shape.boundary(_ELLIPSE_VERTICES)
    else:
        vertices = _channel_outline(shape) if shape.grid else np.array(shape.vertices)
    if any(old.limits != UNLIMITED and old != new for old, new in pairs):
        vertices = _extend_past_limits(vertices, gate.axes)
    bent = convert(vertices)
    for _ in range(_MAX_SPLITS):
        following = np.roll(vertices, -1, axis=0)
        middles = convert((vertices + following) / 2)
        size = np.ptp(np.quantile(bent, [0.1, 0.9], axis=0), axis=0) + 1e-12
        edges, offsets = (np.roll(bent, -1, axis=0) - bent) / size, (middles - bent) / size
        deviations = np.abs(edges[:, 0] * offsets[:, 1] - edges[:, 1] * offsets[:, 0])
        split = np.flatnonzero(deviations > _TOLERANCE * np.hypot(*edges.T))
        if not len(split) or len(vertices) > _MAX_VERTICES:
            break
        vertices = np.insert(vertices, split + 1, ((vertices + following) / 2)[split], axis=0)
        bent = np.insert(bent, split + 1, middles[split], axis=0)
    return Polygon.through(bent)


def outer_ring(region: BaseGeometry, fallback: Floats) -> Floats:
    """The vertices of a region's largest part."""
    parts = [part for part in shapely.get_parts(region) if isinstance(part, shapely.Polygon)]
    largest = max(parts, key=lambda part: part.area, default=shapely.Polygon())
    return (
        shapely.get_coordinates(shapely.get_exterior_ring(largest.simplify(0)))[:-1]
        if largest.area
        else fallback
    )


def _channel_outline(polygon: Polygon) -> Floats:
    vertices = np.array(polygon.vertices)
    if polygon.grid > 1024:
        return vertices
    # One channel more than the grid has, for events that round up to the very top of an axis.
    channels, shift = polygon.grid + 1, polygon.channel_shift
    middles = [(np.arange(channels) + 0.5 - each) / polygon.grid for each in shift]
    inside = polygon.contains(np.array(np.meshgrid(*middles)).reshape(2, -1))
    steps = np.diff(inside.reshape(channels, -1).astype(int), prepend=0, append=0)
    (rows, starts), (_, ends) = np.nonzero(steps > 0), np.nonzero(steps < 0)
    # The slight overlap joins channels that touch only at a corner. Every edge lies just below its
    # channel's, since whole-numbered events often fall exactly between two and belong to the upper.
    runs = shapely.box(starts - 3e-6, rows - 3e-6, ends - 1e-6, rows + 1 - 1e-6)
    ring = outer_ring(shapely.union_all(runs), vertices * polygon.grid + shift)
    return (ring - shift) / polygon.grid


def _extend_past_limits(vertices: Floats, axes: Sequence[Axis]) -> Floats:
    """Extend the outline outward where it crosses an axis's limit, to take off-scale events."""
    for axis in axes:
        # Display units may be shares of the axis, arcsinh values or the instrument's own.
        length = max([1, *(abs(limit) for limit in axis.limits if math.isfinite(limit))])
        reach = length * (100 if isinstance(axis.transform, Linear) else 1)
        for limit, outward in zip(axis.limits, (-reach, reach), strict=True):
            if vertices[:, 0].min() < limit < vertices[:, 0].max():
                region = shapely.make_valid(shapely.Polygon(vertices))
                far = 2 * np.abs(vertices).max() + 1
                line = shapely.LineString([(limit, -far), (limit, far)])
                cuts = [part.bounds for part in shapely.get_parts(region.intersection(line))]
                within = region.difference(
                    shapely.box(limit, -far, math.copysign(far, outward), far)
                )
                beyond = [
                    shapely.box(limit, low, limit + outward, high) for _, low, _, high in cuts
                ]
                vertices = outer_ring(shapely.union_all([within, *beyond]), vertices)
        vertices = vertices[:, ::-1]  # Swap x and y. The second swap restores them.
    return vertices
