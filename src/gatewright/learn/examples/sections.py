"""Where a shape begins and ends along one axis."""

import math

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.gates.shapes import Quadrant, Rectangle, Shape


def extent(shape: Shape, axis: int) -> tuple[float, float]:
    """The shape's lowest and highest value on an axis. An open end is infinite."""
    box = shape.rectangle if isinstance(shape, Quadrant) else shape
    if isinstance(box, Rectangle):
        return box.low[axis], box.high[axis]
    values = box.outline(-math.inf, math.inf)[:, axis]
    return float(values.min()), float(values.max())


def section(shape: Shape, axis: int, levels: Floats) -> tuple[Floats, Floats]:
    """Where lines along `axis` first enter the shape and last leave it, or NaN if they miss it.

    The lines lie at `levels` on the other axis, if the shape has one.
    """
    low, high = np.full((2, len(levels)), np.nan)
    if isinstance(shape, Rectangle | Quadrant):
        hits = np.ones(len(levels), dtype=bool)
        if shape.dimensions == 2:
            start, end = extent(shape, 1 - axis)
            hits = (levels >= start) & (levels < end)
        low[hits], high[hits] = extent(shape, axis)
        return low, high
    vertices = shape.outline(-math.inf, math.inf)[:, [axis, 1 - axis]]
    for (x0, y0), (x1, y1) in zip(vertices, np.roll(vertices, 1, axis=0), strict=True):
        hits = np.flatnonzero((levels >= min(y0, y1)) & (levels < max(y0, y1)))
        if len(hits):
            crossings = x0 + (levels.take(hits) - y0) * (x1 - x0) / (y1 - y0)
            low[hits] = np.fmin(low.take(hits), crossings)
            high[hits] = np.fmax(high.take(hits), crossings)
    return low, high
