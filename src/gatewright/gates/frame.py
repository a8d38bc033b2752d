"""The visible range of a plot, which maps display units to the unit square and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats, kernel, subsample

# The share of events ignored at each end of an axis, so that outliers do not set the range.
_TAIL_SHARE = 0.001
# On each side, as a share of the frame's size. Widening further would leave the plot's own events
# too few bins.
_MAX_WIDENING = 0.3


@dataclass(frozen=True)
class Frame:
    """A plot's range. A plot on one axis is given a second, with every event at its middle."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def around(cls, point_sets: Sequence[Floats], margin: float = 0.18) -> "Frame":
        """The frame that holds nearly all of each set of events, plus a margin for drift."""
        bounds = [_quantiles(c, [_TAIL_SHARE, 1 - _TAIL_SHARE]) for c in point_sets]
        low, high = np.min(bounds, axis=(0, 1)), np.max(bounds, axis=(0, 1))
        return cls._between(low - margin * (high - low), high + margin * (high - low))

    def widen_towards(self, point_sets: Sequence[Floats]) -> "Frame":
        """Widen, by a limited amount, towards where most of these other events lie."""
        bounds = [_quantiles(points, [0.02, 0.98]) for points in point_sets]
        max_widening = _MAX_WIDENING * self.size[: len(self.low)]
        low = np.clip(np.min(bounds, axis=(0, 1)), self.low - max_widening, self.low)
        return self._between(
            low, np.clip(np.max(bounds, axis=(0, 1)), self.high, self.high + max_widening)
        )

    def widen_to_hold(self, points: Floats) -> "Frame":
        """Widen each side that has over a tenth of the events beyond it, by at most one frame."""
        points, low, high = subsample(points, 2000), np.array(self.low), np.array(self.high)
        if (
            np.count_nonzero((points < low[:, None]) | (points > high[:, None]))
            < points.shape[1] // 20
        ):
            return self
        ends, size = _quantiles(points, [0.01, 0.1, 0.9, 0.99]), self.size[: len(self.low)]
        return self._between(
            np.where(ends[1] < low, np.maximum(ends[0] - 0.1 * size, low - size), low),
            np.where(ends[2] > high, np.minimum(ends[3] + 0.1 * size, high + size), high),
        )

    @classmethod
    def spanning(cls, points: Floats) -> "Frame":
        """The frame from the lowest to the highest value, as in UNITO."""
        return cls._between(*_quantiles(points, [0, 1]))

    @classmethod
    def _between(cls, low: Floats, high: Floats) -> "Frame":
        padding = np.where(high > low, 0, 0.5)
        return cls(tuple((low - padding).tolist()), tuple((high + padding).tolist()))

    @cached_property
    def origin(self) -> Floats:
        return np.array((*self.low, -0.5)[:2])

    @cached_property
    def size(self) -> Floats:
        return np.array((*self.high, 0.5)[:2]) - self.origin

    def to_unit(self, points: Floats) -> Floats:
        """Map events to the unit square, as two axes by events. Those outside lie on its edge."""
        unit = np.full((2, points.shape[1]), 0.5, dtype=np.float32)
        for row, values, origin, size in zip(unit, points, self.origin, self.size, strict=False):
            _fill_unit(row, np.ascontiguousarray(values), origin, size)
        return unit


def _quantiles(points: Floats, levels: Sequence[float]) -> Floats:
    """Quantiles by level and axis. They skip infinities, which a log scale makes of zero."""
    rows = (row[np.isfinite(row)] for row in points)
    ranks = np.array(levels)
    return np.transpose(
        [
            np.sort(r)[np.rint(ranks * (len(r) - 1)).astype(int)] if len(r) else 0 * ranks
            for r in rows
        ]
    )


@kernel
def _fill_unit(unit: Floats, values: Floats, origin: float, size: float) -> None:
    for event in range(len(values)):
        place = (values[event] - origin) / size
        unit[event] = 0.0 if place < 0 else 1.0 if place > 1 else place
