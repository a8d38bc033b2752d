"""Where a sample's events lie on axes: read, compensated and transformed in one pass."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gatewright.data.arrays import Array, Floats, Indices, kernel
from gatewright.data.axis import UNLIMITED, Axis
from gatewright.data.channels import find_channel
from gatewright.data.errors import InputError, MissingChannelError
from gatewright.data.held import HeldStore
from gatewright.data.matrices import unmixing_weights
from gatewright.data.sample import Sample
from gatewright.data.transforms import UNCHANGED
from gatewright.data.weighted_sums import weighted_sums

# Events per block: few enough that their positions stay in the processor's cache between steps.
BLOCK_EVENTS = 1 << 15
# Axes whose weights a panel keeps. It has more only if samples' gates have matrices of their own.
_MAX_KEPT_WEIGHTS = 500


class Positions:
    """Reads chosen events of a sample on chosen axes, and nothing else.

    If `finite` is true, a NaN or infinite value raises `InputError`.
    """

    def __init__(self, sample: Sample, *, finite: bool = True) -> None:
        self._sample, self._finite = sample, finite
        readings = tuple([(each.gain, each.compensated) for each in sample.channels])
        matrix = sample.spillover, sample.spillover_fault, bool(sample.adjustments.spillover)
        self._weights = _weights_on_panel((sample.channel_names, readings, matrix))
        rows = None if sample.has_curved_channels else sample.store.float_rows
        self._rows: NDArray[Any] | None = None
        if rows is not None:
            self._rows = read_only(rows if rows.dtype.isnative else rows.view(np.uint32))
        self._held = sample.store if isinstance(sample.store, HeldStore) else None

    def read(self, axes: Sequence[Axis], events: Indices, dtype: DTypeLike = float) -> Floats:
        """The events' positions in display units, with a row per axis."""
        events = np.ascontiguousarray(events, np.uint32)
        known = self._held_positions(self._held, axes) if self._held else []
        if all(each is None for each in known):
            return self._compute(axes, events, dtype)
        positions = np.empty((len(axes), len(events)))
        for axis, target, own in zip(axes, positions, known, strict=True):
            if own is None:
                target[:] = self._compute([axis], events)[0]
            else:
                _gather(own, events, 1.0, target)
        return positions.astype(dtype, copy=False)

    def _held_positions(self, held: HeldStore, axes: Sequence[Axis]) -> list[Floats | None]:
        """Every event's position on each axis, where the sample holds it or has room to."""
        keys: list[Hashable] = [
            (self.weights_of(axis).tobytes(), axis.transform, axis.limits) for axis in axes
        ]
        new = {
            key: axis
            for key, axis in zip(keys, axes, strict=True)
            if not (key in held.positions or axis.ratio)
            and self._held_column(self.weights_of(axis)) is None
        }
        if new and held.has_room_for(len(new)):
            everyone = np.arange(len(held), dtype=np.uint32)
            try:
                found = Positions(self._sample)._compute(list(new.values()), everyone)
                held.positions.update(zip(new, found, strict=True))
            except InputError:  # The missing values may be in events that nobody asks for.
                held.positions.update(dict.fromkeys(new))
        pairs = zip(keys, axes, strict=True)
        return [None if axis.ratio else held.positions.get(key) for key, axis in pairs]

    def _held_column(self, weights: Floats) -> int | None:
        """The channel, if these weights are on a single one whose floats are held."""
        if self._held and self._rows is not None and np.count_nonzero(weights) == 1:
            index = int(weights.nonzero()[0][0])
            return index if index in self._held.columns else None
        return None

    def _compute(self, axes: Sequence[Axis], events: Indices, dtype: DTypeLike = float) -> Floats:
        divisors = [
            Axis(axis.ratio.denominator, compensation=axis.compensation, gain=axis.gain)
            for axis in axes
            if axis.ratio
        ]
        weights = np.array([self.weights_of(axis) for axis in (*axes, *divisors)])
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
        key = axis.channel, axis.marker, axis.compensation, axis.gain, bool(axis.table_range)
        if (weights := self._weights.get(key)) is None:
            channels = self._sample.channels
            weights = np.zeros(len(channels))
            for column, weight in unmixing_weights(self._sample, axis).items():
                gain = channels[column].gain if axis.gain is None else axis.gain
                weights[column] = weight * gain
            if len(self._weights) >= _MAX_KEPT_WEIGHTS:
                self._weights.clear()
            self._weights[key] = weights = read_only(weights)
        return weights

    def _sum_channels(self, weights: Floats, events: Indices) -> Floats:
        if (rows := self._rows) is not None:
            found = map(self._held_column, weights if self._held else ())
            single = [index for index in found if index is not None]
            if self._held and len(single) == len(weights):
                sums: Floats = np.empty((len(weights), len(events)))
                for target, own, index in zip(sums, weights, single, strict=True):
                    _gather(self._held.columns[index], events, own[index], target)
            else:
                sums = weighted_sums(rows, events, weights)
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


@lru_cache(maxsize=16)
def _weights_on_panel(panel: Hashable) -> dict[Hashable, Floats]:
    """Where samples with the same channels and matrix keep their axes' weights."""
    return {}


def read_only(array: Array) -> Array:
    """A view like that of a mapped file, so that one compiled kernel serves files and arrays."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _gather(values: Floats, events: Indices, factor: float, target: Floats) -> None:
    for slot in range(len(events)):
        target[slot] = values[events[slot]] * factor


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
