"""Refusing a sample whose values are plainly not on the examples' scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, subsample
from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT

LOOKED_AT = 5000
_TOO_FEW_TO_JUDGE = 50
# An unstained control or a lost population changes a spread a few times over; a transform that
# was left out or applied twice changes it by far more.
_WIDER, _NARROWER, _FURTHER = 10, 40, 3


@dataclass(frozen=True)
class Spread:
    """Where nearly all events lie on one axis."""

    low: float
    high: float

    @classmethod
    def of(cls, positions: Floats) -> "Spread | None":
        """The spread of these events, unless they are too few to judge by."""
        looked_at = np.sort(subsample(positions, LOOKED_AT))
        looked_at = looked_at[np.isfinite(looked_at)]
        if len(looked_at) < _TOO_FEW_TO_JUDGE:
            return None
        tail = len(looked_at) // 500
        return cls(float(looked_at[tail]), float(looked_at[-1 - tail]))

    @classmethod
    def typical(cls, spreads: Sequence["Spread"]) -> "Spread":
        return cls(*np.median([(each.low, each.high) for each in spreads], axis=0).tolist())


def refuse_constant(membership: Membership, axis: Axis, some: Floats) -> None:
    """All events are read only if `some` of them give cause."""
    suspect = len(some) >= _TOO_FEW_TO_JUDGE and (some == some[0]).all()
    if suspect and (membership.points(ROOT, [axis]) == some[0]).all():
        raise InputError(
            f"{membership.sample.title} has the same value, or one off the axis, for every event "
            f"in '{axis.label}'. Check that the channel was recorded, and on the examples' scale."
        )


def refuse_other_scale(sample: str, axis: Axis, found: Spread, expected: Spread) -> None:
    width, usual = found.high - found.low, expected.high - expected.low
    gap = max(found.low - expected.high, expected.low - found.high)
    if not usual:
        return
    if width > _WIDER * usual or 0 < width < usual / _NARROWER or gap > _FURTHER * usual:
        a, b, c, d = axis.transform.inverse([found.low, found.high, expected.low, expected.high])
        raise InputError(
            f"{sample} is on a different scale from the examples: '{axis.label}' runs from "
            f"{a:.4g} to {b:.4g} here, and from {c:.4g} to {d:.4g} in them. One is probably "
            "transformed and the other raw. Export the sample as the examples were."
        )
