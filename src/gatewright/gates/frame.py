"""The window through which a plot is seen: display units to the unit square, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, subsample

_TAIL_SHARE = 0.001
_MAX_WIDENING = 0.3


@dataclass(frozen=True)
class Frame:
    """A plot's window. A plot on one axis is given a second, with every event at its middle."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def around(cls, clouds: Sequence[Floats], margin: float = 0.18) -> "Frame":
        """Room for nearly all of each cloud, and for drift. One outlier cannot move it."""
        bounds = [_quantiles(c, [_TAIL_SHARE, 1 - _TAIL_SHARE]) for c in clouds]
        low, high = np.min(bounds, axis=(0, 1)), np.max(bounds, axis=(0, 1))
        return cls._between(low - margin * (high - low), high + margin * (high - low))

    def widen_towards(self, clouds: Sequence[Floats]) -> "Frame":
        """Widened, by a bounded share, to where most of these other events are."""
        bounds = [_quantiles(cloud, [0.02, 0.98]) for cloud in clouds]
        reach = _MAX_WIDENING * self.size[: len(self.low)]
        low = np.clip(np.min(bounds, axis=(0, 1)), self.low - reach, self.low)
        return self._between(
            low, np.clip(np.max(bounds, axis=(0, 1)), self.high, self.high + reach)
        )

    def widen_to_hold(self, points: Floats) -> "Frame":
        """Widened, to at most double on each side, where a tenth of these events lie beyond it."""
        ends = _quantiles(subsample(points, 2000), [0.01, 0.1, 0.9, 0.99])
        low, high, size = np.array(self.low), np.array(self.high), self.size[: len(self.low)]
        return self._between(
            np.where(ends[1] < low, np.maximum(ends[0] - 0.1 * size, low - size), low),
            np.where(ends[2] > high, np.minimum(ends[3] + 0.1 * size, high + size), high),
        )

    @classmethod
    def spanning(cls, points: Floats) -> "Frame":
        """From the least to the greatest value, as in UNITO."""
        return cls._between(*_quantiles(points, [0, 1]))

    @classmethod
    def _between(cls, low: Floats, high: Floats) -> "Frame":
        padding = np.where(high > low, 0, 0.5)
        return cls(tuple((low - padding).tolist()), tuple((high + padding).tolist()))

    @property
    def origin(self) -> Floats:
        return np.array((*self.low, -0.5)[:2])

    @property
    def size(self) -> Floats:
        return np.array((*self.high, 0.5)[:2]) - self.origin

    def to_unit(self, points: Floats) -> Floats:
        """Events, as two axes by events. Those beyond the window lie on its edge."""
        unit = np.full((2, points.shape[1]), 0.5, dtype=np.float32)
        for row, values, origin, size in zip(unit, points, self.origin, self.size, strict=False):
            np.clip((values - origin) / size, 0, 1, out=row, casting="same_kind")
        return unit


def _quantiles(points: Floats, levels: Sequence[float]) -> Floats:
    """By share and axis, of the finite values. A log scale puts zero at minus infinity."""
    rows = (row[np.isfinite(row)] for row in points)
    ranks = np.array(levels)
    return np.transpose(
        [
            np.sort(r)[np.rint(ranks * (len(r) - 1)).astype(int)] if len(r) else 0 * ranks
            for r in rows
        ]
    )
