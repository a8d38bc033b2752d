"""Where a sample's events lie on axes: read, compensated and transformed in one pass."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import UNLIMITED, Axis
from gatewright.data.channels import find_channel
from gatewright.data.errors import InputError, MissingChannelError
from gatewright.data.matrices import unmixing_weights
from gatewright.data.sample import Sample
from gatewright.data.transforms import UNCHANGED
from gatewright.data.weighted_sums import weighted_sums

# Events per block: few enough that their positions stay in the processor's cache between steps.
BLOCK_EVENTS = 1 << 15


class Positions:
    """Reads chosen events of a sample on chosen axes, and nothing else.

    If `finite` is true, a NaN or infinite value raises `InputError`.
    """

    def __init__(self, sample: Sample, *, finite: bool = True) -> None:
        self._sample, self._finite = sample, finite
        self._weights: dict[Axis, Floats] = {}
        self._rows = None if sample.has_curved_channels else sample.store.float_rows

    def read(self, axes: Sequence[Axis], events: Indices, dtype: DTypeLike = float) -> Floats:
        """The events' positions in display units, with a row per axis."""
        divisors = [
            Axis(axis.ratio.denominator, compensation=axis.compensation, gain=axis.gain)
            for axis in axes
            if axis.ratio
        ]
        weights = np.array([self.weights_of(axis) for axis in (*axes, *divisors)])
        events = np.ascontiguousarray(events, np.uint32)
        positions: Floats = np.empty((len(axes), len(events)), dtype)
        for start in range(0, len(events) if axes else 0, BLOCK_EVENTS):
            part = slice(start, start + BLOCK_EVENTS)
            with np.errstate(all="ignore"):
                sums = self._sum_channels(weights, events[part])
                denominators = iter(sums[len(axes) :])
                for axis, target, values in zip(axes, positions[:, part], sums, strict=False):
                    if ratio := axis.ratio:
                        divisor = next(denominators) - ratio.denominator_offset
                        values = ratio.scale * (values - ratio.numerator_offset) / divisor
                    if axis.transform != UNCHANGED:
                        values = axis.transform.forward(values)
                    if axis.limits == UNLIMITED:
                        target[:] = values
                    else:
                        values.clip(*axis.limits, out=target)
        return positions

    def weights_of(self, axis: Axis) -> Floats:
        """The axis's value as a weighted sum of the sample's channels."""
        if (weights := self._weights.get(axis)) is None:
            channels = self._sample.channels
            weights = np.zeros(len(channels))
            for column, weight in unmixing_weights(self._sample, axis).items():
                weights[column] = weight * (
                    channels[column].gain if axis.gain is None else axis.gain
                )
            self._weights[axis] = weights
        return weights

    def _sum_channels(self, weights: Floats, events: Indices) -> Floats:
        if (rows := self._rows) is not None:
            sums = weighted_sums(
                rows if rows.dtype.isnative else rows.view(np.uint32), events, weights
            )
            if np.isfinite(sums.sum()):  # Otherwise retry: the NaN may be in an unused channel.
                return sums
        columns = np.flatnonzero(weights.any(axis=0))
        block = self._block(columns.tolist(), events)
        if len(weights) > 1 and not self._finite and not np.isfinite(block).all():
            return np.vstack([self._sum_channels(own[None], events) for own in weights])
        return weighted_sums(
            block.T, np.arange(len(events), dtype=np.uint32), weights[:, columns].copy()
        )

    def _block(self, columns: list[int], events: Indices) -> Floats:
        sample, block = self._sample, np.empty((len(columns), len(events)))
        is_contiguous = (
            len(events) == int(events[-1]) - int(events[0]) + 1 and (np.diff(events) == 1).all()
        )
        chosen = (
            slice(int(events[0]), int(events[-1]) + 1) if is_contiguous else events.astype(np.intp)
        )
        for row, column in enumerate(columns):
            block[row] = sample.store.column(column, chosen)
            if sample.channels[column].is_curved:
                block[row] = sample.channels[column].linearise(block[row])
        if self._finite and not np.isfinite(block).all():
            row, event = np.argwhere(~np.isfinite(block))[0]
            raise InputError(
                f"{sample.title} has a missing or non-finite value in "
                f"'{sample.channels[columns[row]].label}' at event {events[event] + 1:,}. "
                "Remove such events, or save the file again with plain numbers."
            )
        return block


def read_positions(
    sample: Sample, axes: Iterable[Axis], *, finite: bool = True
) -> dict[Axis, Floats]:
    """Every event's position on each axis."""
    distinct, events = list(dict.fromkeys(axes)), np.arange(len(sample), dtype=np.uint32)
    return dict(zip(distinct, Positions(sample, finite=finite).read(distinct, events), strict=True))


def missing_channel(sample: Sample, axes: Iterable[Axis]) -> str:
    """A message if the sample lacks a channel that these axes need. Otherwise empty."""
    try:
        for axis in axes:
            unmixing_weights(sample, axis)
            if axis.ratio:
                find_channel(sample, Axis(axis.ratio.denominator))
    except MissingChannelError as error:
        return str(error)
    return ""
