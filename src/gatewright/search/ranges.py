"""Keeping gates within what the instrument can measure, so that an operator can enter them."""

from collections.abc import Sequence

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel, is_mass
from gatewright.data.matrices import is_unmixed
from gatewright.data.sample import Sample
from gatewright.data.scales import USUAL_TOP
from gatewright.data.transforms import UNCHANGED, Linear
from gatewright.gates.shapes import Polygon, Rectangle, Shape
from gatewright.search.cuts import clip_polygon

# The share of an axis that is added below its lowest event. Compensated values have no floor.
_LOW_MARGIN = 0.1


def instrument_ranges(
    sample: Sample, axes: Sequence[Axis], values: Floats, is_target: Mask
) -> Floats:
    """The least and greatest position on each axis, given some events on them.

    They are infinite for a table in unknown units, and never cut off an event of a target.
    """
    ranges = np.tile([[-np.inf], [np.inf]], len(axes))
    for column, (axis, row) in enumerate(zip(axes, values, strict=True)):
        if top := _top(sample, axis):
            floor, zero, high = axis.transform.forward([-top, 0, top])
            least = float(row.min(initial=high))
            low = max(least - _LOW_MARGIN * (high - least), floor)
            if isinstance(axis.transform, Linear) and least >= zero:
                low = zero
            own = row[is_target]
            ranges[:, column] = own.min(initial=low), own.max(initial=high)
        ranges[:, column] = ranges[:, column].clip(*axis.limits)
    return ranges


def enterable(shape: Shape, sample: Sample, axes: Sequence[Axis], values: Floats) -> Shape:
    """A drawn gate without what lies beyond the instrument's range. It keeps the same `values`."""
    if shape.dimensions > 2 or any(axis.ratio or is_unmixed(axis) for axis in axes):
        return shape
    ranges = instrument_ranges(sample, axes, values, shape.contains(values))
    # Compensated values have no floor, so there the analyst's edge stays.
    ranges[0, [not isinstance(axis.transform, Linear) for axis in axes]] = -np.inf
    if isinstance(shape, Rectangle):
        bounds = np.array([shape.low, shape.high])
        cut = np.where(np.isinf(bounds), bounds, bounds.clip(*ranges))
        return Rectangle.between(cut) if (cut[0] < cut[1]).all() else shape
    return within(np.array(shape.vertices), ranges) if isinstance(shape, Polygon) else shape


def _top(sample: Sample, axis: Axis) -> float | None:
    """The greatest value in instrument units. A mass cytometer's `$PnR` is only the file's own."""
    index = find_channel(sample, axis)
    channel, stated = sample.channels[index], sample.keywords.get(f"$P{index + 1}R", "")
    if channel.transform == UNCHANGED and not is_mass(channel.name):
        try:
            return float(channel.undo_amplifier(np.array(float(stated)))) * channel.gain
        except ValueError:
            pass
    return None if axis.transform == UNCHANGED or channel.transform is None else USUAL_TOP


def within(vertices: Floats, ranges: Floats) -> Polygon:
    """The part of a polygon that lies in the ranges of its two axes."""
    for side in (0, 1):
        vertices = _clipped(vertices, side, ranges[0, side], -1)
        vertices = _clipped(vertices, side, ranges[1, side], 1)
    return Polygon.through(vertices)


def _clipped(vertices: Floats, side: int, limit: float, outwards: int) -> Floats:
    if np.isinf(limit):
        return vertices
    kept = clip_polygon(vertices, outwards * (vertices[:, side] - limit))
    # Events pile up on a limit, so the edge must be on it to the last bit.
    kept[np.isclose(kept[:, side], limit, 1e-9, 1e-12), side] = limit
    return kept
