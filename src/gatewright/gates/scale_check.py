"""Refusing a sample whose values are plainly not on the examples' scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, subsample
from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.units import MIN_SCALE_EVENTS
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT

# Events read for the check: enough to find an axis's 0.2% tails.
SCALE_CHECK_EVENTS = 5000
# Times the examples' spread. Biology changes a spread a few times over, and a missing transform
# changes it by far more.
_MAX_TIMES_WIDER = 10
# Looser than the limit above, since an unstained control really is much narrower.
_MAX_TIMES_NARROWER = 40
# The gap between the sample's range and the examples', as a multiple of the examples' spread.
# Instrument drift leaves a far smaller one.
_MAX_GAP = 3


@dataclass(frozen=True)
class Spread:
    """Where nearly all events lie on one axis."""

    low: float
    high: float

    @classmethod
    def of(cls, positions: Floats) -> "Spread | None":
        """The spread of these events, or `None` if there are too few."""
        values = np.sort(subsample(positions, SCALE_CHECK_EVENTS))
        values = values[np.isfinite(values)]
        if len(values) < MIN_SCALE_EVENTS:
            return None
        tail = len(values) // 500
        return cls(float(values[tail]), float(values[-1 - tail]))

    @classmethod
    def typical(cls, spreads: Sequence["Spread"]) -> "Spread":
        return cls(*np.median([(each.low, each.high) for each in spreads], axis=0).tolist())


def refuse_constant(membership: Membership, axis: Axis, sampled: Floats) -> None:
    """Refuse a constant channel. All events are read only if the `sampled` ones are all equal."""
    suspect = len(sampled) >= MIN_SCALE_EVENTS and (sampled == sampled[0]).all()
    if suspect and (membership.points(ROOT, [axis]) == sampled[0]).all():
        raise InputError(
            f"{membership.sample.title} has the same value, or one off the axis, for every event "
            f"in '{axis.label}'. Check that the channel was recorded, and on the examples' scale."
        )


def is_other_scale(found: Spread, expected: Spread) -> bool:
    """Whether a spread is far wider or narrower than expected, or far away from it."""
    width, usual = found.high - found.low, expected.high - expected.low
    gap = max(found.low - expected.high, expected.low - found.high)
    return bool(usual) and (
        width > _MAX_TIMES_WIDER * usual
        or 0 < width < usual / _MAX_TIMES_NARROWER
        or gap > _MAX_GAP * usual
    )


def refuse_other_scale(sample: str, axis: Axis, found: Spread, expected: Spread) -> None:
    """Refuse a sample whose spread on an axis is not like the examples'."""
    if is_other_scale(found, expected):
        a, b, c, d = axis.transform.inverse([found.low, found.high, expected.low, expected.high])
        raise InputError(
            f"{sample} is on a different scale from the examples: '{axis.label}' runs from "
            f"{a:.4g} to {b:.4g} here, and from {c:.4g} to {d:.4g} in them. One is probably "
            "transformed and the other raw. Say how a table was transformed with "
            "`read_cohort(transformed=...)`, or export the sample as the examples were."
        )
