"""Setting a shared gate's threshold by the upper tail of a control, such as an FMO."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.gates.shapes import Polygon, Quadrant, Rectangle, Shape
from gatewright.learn.examples.sections import extent, section

EdgeShares = tuple[float | None, ...]
"""For each axis, the share of events above a gate's threshold, or `None` if it has none there."""

# Events. Fewer do not show where a control's negatives end.
_MIN_EVENTS = 50
# A share of the events. An edge with more above it runs through their bulk, and is no threshold.
_MAX_TAIL_SHARE = 0.35
# Events above an edge. Fewer cannot be told from strays.
_MIN_CLUSTER_EVENTS = 20
# A share of the events. Fewer are strays too, such as the carry-over from the tube before.
_MIN_CLUSTER_SHARE = 0.001
# Bins above an edge in which a valley is looked for. A tail only falls from each to the next.
_STEPS = 6
# A valley's height over that of the peak beyond it.
_MAX_VALLEY_RATIO = 0.7


@dataclass(frozen=True, eq=False)
class Threshold:
    """The edge of a gate that parts negative from positive events on one axis.

    Attributes
    ----------
    edges
        Where the edge is, for each event that is level with the gate on the other axis.
    heights
        How far those events lie above it.
    share
        The share of them that do.
    """

    axis: int
    edges: Floats
    heights: Floats
    share: float

    @classmethod
    def of(
        cls, shape: Shape, points: Floats, axis: int, weights: Floats | None = None
    ) -> "Threshold | None":
        """A gate's threshold, if the bulk of these events lies below one."""
        if isinstance(shape, Quadrant):  # A divider serves all four quadrants, so all events count.
            edges = np.full(points.shape[1], shape.crossing[axis])
        elif isinstance(shape, Rectangle | Polygon):
            edges, upper = section(shape, axis, points[-1 - axis])
            if np.isneginf(edges).any() and shape.contains(points).mean() > 1 - _MAX_TAIL_SHARE:
                edges = upper  # A gate on the negatives ends where the positives begin.
        else:
            return None
        level = np.isfinite(edges)
        if level.sum() < _MIN_EVENTS:
            return None
        heights = points[axis, level] - edges[level]
        share = float(np.average(heights >= 0, weights=None if weights is None else weights[level]))
        return cls(axis, edges[level], heights, share) if share < _MAX_TAIL_SHARE else None

    @property
    def has_cluster(self) -> bool:
        """Whether the events above the edge are a population of their own, beyond a valley."""
        above = self.heights[self.heights >= 0]
        if len(above) < _MIN_CLUSTER_EVENTS or self.share <= _MIN_CLUSTER_SHARE:
            return False
        step = float(np.percentile(above, 95)) / _STEPS
        counts = np.histogram(self.heights, step * np.arange(-1, _STEPS + 1))[0]
        valleys = np.minimum.accumulate(counts)
        is_beyond_chance = counts - valleys > 3 * np.sqrt(counts + valleys)
        return bool((is_beyond_chance & (valleys < _MAX_VALLEY_RATIO * counts)).any())

    def shift_to(self, percentile: float) -> float:
        """How far the edge must move to lie at this percentile of the events."""
        finite = self.heights.clip(self.heights[np.isfinite(self.heights)].min(initial=0), None)
        # Just above, since events that share one value must not all turn positive.
        return float(np.percentile(finite, percentile)) + 1e-6 * float(np.ptp(finite))


def edge_shares(shape: Shape, points: Floats, weights: Floats) -> EdgeShares:
    """Measure an example's gate, for the case that the example turns out to be a control."""
    found = (Threshold.of(shape, points, axis, weights) for axis in range(len(points)))
    return tuple(round(each.share, 6) if each else None for each in found)


def move_threshold(
    shapes: Sequence[Shape], gate: int, threshold: Threshold, shift: float, fixed: Collection[int]
) -> list[Shape]:
    """Move one gate's threshold, and with it the siblings that it would otherwise part or meet."""
    axis, start, end = threshold.axis, float(threshold.edges.min()), float(threshold.edges.max())

    def is_affected(shape: Shape) -> bool:
        if shape.dimensions == 1 or start in extent(shape, axis):
            return True
        (low, high), (own_low, own_high) = (extent(s, 1 - axis) for s in (shape, shapes[gate]))
        return low < own_high and own_low < high

    moving = [k for k, each in enumerate(shapes) if k not in fixed and is_affected(each)]
    ends = [x for k in moving for x in extent(shapes[k], axis) if np.isfinite(x)]
    # The outermost edges stay, so that the brightest and the dimmest events remain in their gates.
    reach = 2 * abs(shift) + 1e-9
    knots = [min(*ends, start - reach), start, end, max(*ends, end + reach)]

    def move(values: Sequence[float] | Floats) -> Floats:
        return np.asarray(values + np.interp(values, knots, [0, shift, shift, 0]))

    def moved(shape: Shape) -> Shape:
        if isinstance(shape, Quadrant):
            x, y = (float(move([c])[0]) if a == axis else c for a, c in enumerate(shape.crossing))
            return Quadrant((x, y), shape.above)
        if isinstance(shape, Rectangle | Polygon):
            is_box = isinstance(shape, Rectangle)
            corners = np.array(
                [shape.low, shape.high] if isinstance(shape, Rectangle) else shape.vertices, float
            )
            corners[:, axis] = move(corners[:, axis])
            return Rectangle.between(corners) if is_box else Polygon.through(corners)
        return shape

    return [moved(each) if k in moving else each for k, each in enumerate(shapes)]
