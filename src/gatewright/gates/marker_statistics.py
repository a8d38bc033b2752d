"""Exact percentiles and means of many markers in many populations, in one pass over a sample.

Sorting every population on every marker would take many times as long as reading the file. So a
subsample brackets each percentile, the pass counts the values below the bracket and keeps the few
within it, and only those are sorted. Where a bracket misses, that marker is read again in full.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, kernel
from gatewright.data.axis import Axis
from gatewright.data.positions import Positions
from gatewright.data.sample import Sample

# Events times axes. A population with fewer values is simply read and sorted.
_MAX_VALUES_SORTED = 1 << 20
# The most values that brackets keep at once: 128 MB. More axes than fit take another pass.
_MAX_VALUES_KEPT = 16_000_000
# Few enough that a block of 40 channels stays in the processor's cache.
_BLOCK_EVENTS = 2048
# A bracket's half-width, in standard errors of the percentile. It misses once in 2,000 times.
_BRACKET_ERRORS = 3.5
# A matrix product converts every channel, which does not pay for fewer axes.
_MIN_AXES_FOR_PRODUCT = 5


@dataclass(frozen=True)
class Wanted:
    """What to compute. Results are the quantiles (0 to 1), then the mean and geometric mean."""

    quantiles: tuple[float, ...] = ()
    means: bool = False


def marker_statistics(
    sample: Sample, populations: Sequence[Indices], axes: Sequence[Axis], wanted: Wanted
) -> Floats:
    """An array of populations by axes by results. Populations are ascending indices of events.

    Quantiles are interpolated as in NumPy. A result is NaN for an empty population or one with a
    NaN, and so is the geometric mean unless every value is above zero.
    """
    reader = _Reader(sample, axes)
    found = np.full((len(populations), len(axes), len(wanted.quantiles) + 2), np.nan)
    large = [n for n, own in enumerate(populations) if len(own) * len(axes) > _MAX_VALUES_SORTED]
    with np.errstate(all="ignore"):
        for number, events in enumerate(populations):
            if len(events) and len(axes) and number not in large:
                found[number] = _by_sorting(reader.read(events), wanted)
        if large:
            kept = sum(_capacity(len(populations[n])) for n in large) * len(wanted.quantiles)
            at_once = max(_MAX_VALUES_KEPT // max(kept, 1), 1)
            for start in range(0, len(axes), at_once):
                part = slice(start, start + at_once)
                tallies = _tally(sample, [populations[n] for n in large], axes[part], wanted)
                found[large, part] = list(tallies)
    return found


class _Reader:
    """Reads untransformed axes. For many axes, one matrix product is quicker than `Positions`."""

    def __init__(self, sample: Sample, axes: Sequence[Axis]) -> None:
        self.axes, self.positions = axes, Positions(sample, finite=False)
        self.has_met_nan = np.zeros(len(axes), bool)
        self._weights = np.array([self.positions.weights_of(axis) for axis in axes])
        is_plain = len(axes) >= _MIN_AXES_FOR_PRODUCT and not sample.has_curved_channels
        self._rows = sample.store.float_rows if is_plain else None

    def read(self, events: Indices) -> Floats:
        """A row for each axis."""
        values = np.empty((len(self.axes), len(events)))
        for start in range(0, len(events), _BLOCK_EVENTS):
            part = slice(start, start + _BLOCK_EVENTS)
            values[:, part] = self.read_block(events[part])
        return values

    def read_block(self, events: Indices) -> Floats:
        if self._rows is not None:
            values = self._weights @ self._rows[events].astype(float).T
            if np.isfinite(values[0].sum()):  # A NaN in any channel would reach every axis.
                return values
        values = self.positions.read(self.axes, events)
        self.has_met_nan |= np.isnan(values).any(axis=1)
        return values


def _by_sorting(values: Floats, wanted: Wanted) -> Floats:
    """The results for each row of `values`, which it sorts."""
    found = np.full((len(values), len(wanted.quantiles) + 2), np.nan)
    if wanted.means:
        found[:, -2:] = _means(_sums(values), values.shape[1])
    if wanted.quantiles:
        values.sort()
        for column, quantile in enumerate(wanted.quantiles):
            found[:, column] = _interpolate(values.T, quantile * (values.shape[1] - 1))
        found[np.isnan(values[:, -1])] = np.nan
    return found


def _interpolate(ascending: Floats, rank: float) -> Floats:
    low, high = ascending[math.floor(rank)], ascending[math.ceil(rank)]
    return low + (high - low) * (rank % 1)


def _sums(values: Floats) -> Floats:
    """For each row, the sum of its values and of their logarithms, if they all have one."""
    sums = np.stack([values.sum(axis=1), np.full(len(values), np.nan)], axis=1)
    positive = values.min(axis=1, initial=np.inf) > 0
    sums[positive, 1] = np.log(values[positive]).sum(axis=1)
    return sums


def _means(sums: Floats, events: int) -> Floats:
    return np.stack([sums[:, 0] / events, np.exp(sums[:, 1] / events)], axis=1)


def _subsample_size(events: int) -> int:
    """This size balances the work on the subsample with that on the values in a bracket."""
    return math.ceil(events ** (2 / 3))


def _capacity(events: int) -> int:
    """Room for half as many again as a median's bracket is expected to hold."""
    return math.ceil(1.5 * events * _BRACKET_ERRORS / math.sqrt(_subsample_size(events)))


class _Tally:
    """One population's sums, and for each axis and quantile a bracket with the values in it."""

    def __init__(self, reader: _Reader, events: Indices, wanted: Wanted) -> None:
        self._reader, self._events, self._wanted = reader, events, wanted
        some = reader.read(events[:: len(events) // _subsample_size(len(events))])
        some.sort()
        quantiles, size = np.array(wanted.quantiles), some.shape[1]
        margins = _BRACKET_ERRORS * np.sqrt(size * quantiles * (1 - quantiles)) + 2
        ranks = (quantiles * size + [-margins, margins]).T.astype(int).clip(-1, size) + 1
        open_ended = np.pad(some, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        self._brackets = np.ascontiguousarray(open_ended[:, ranks].transpose(1, 2, 0))
        self._counts = np.zeros(self._brackets.shape, np.int64)
        self._kept = np.empty((len(quantiles), len(some), _capacity(len(events)) + _BLOCK_EVENTS))
        self._sums = np.zeros((len(some), 2))

    def add(self, values: Floats, members: Indices) -> None:
        for brackets, counts, kept in zip(self._brackets, self._counts, self._kept, strict=True):
            _count_and_keep(values, members, brackets, counts, kept)
        if self._wanted.means:
            self._sums += _sums(values.take(members, axis=1))

    def results(self) -> Floats:
        found = np.full((len(self._sums), len(self._wanted.quantiles) + 2), np.nan)
        if self._wanted.means:
            found[:, -2:] = _means(self._sums, len(self._events))
        for row, axis in enumerate(self._reader.axes):
            found[row, :-2] = [self._quantile(row, n) for n in range(found.shape[1] - 2)]
            if self._reader.has_met_nan[row] or np.isnan(found[row, :-2]).any():
                values = self._reader.positions.read([axis], self._events)
                found[row] = _by_sorting(values, self._wanted)
        return found

    def _quantile(self, row: int, column: int) -> float:
        """NaN if the bracket missed it, or held too many values to keep."""
        (low, high), (below, within) = self._brackets[column, :, row], self._counts[column, :, row]
        rank = self._wanted.quantiles[column] * (len(self._events) - 1) - below
        if not 0 <= rank <= within - 1:
            return math.nan
        if low == high:  # A pile of equal values, such as mass cytometry's zeros.
            return float(low)
        if within > self._kept.shape[2] - _BLOCK_EVENTS:
            return math.nan
        return float(_interpolate(np.sort(self._kept[column, row, :within]), rank))


def _tally(
    sample: Sample, populations: Sequence[Indices], axes: Sequence[Axis], wanted: Wanted
) -> Iterator[Floats]:
    """Each population's results, from one pass over the sample."""
    reader = _Reader(sample, axes)
    tallies = [_Tally(reader, events, wanted) for events in populations]
    is_needed = np.zeros(len(sample), bool)
    for events in populations:
        is_needed[events] = True
    needed = np.flatnonzero(is_needed).astype(np.uint32)
    places = np.cumsum(is_needed, dtype=np.uint32) - 1
    firsts = needed[::_BLOCK_EVENTS]
    edges = [[*np.searchsorted(events, firsts).tolist(), len(events)] for events in populations]
    for block, start in enumerate(range(0, len(needed), _BLOCK_EVENTS)):
        values = reader.read_block(needed[start : start + _BLOCK_EVENTS])
        for tally, events, own in zip(tallies, populations, edges, strict=True):
            tally.add(values, places.take(events[own[block] : own[block + 1]]) - start)
    return (tally.results() for tally in tallies)


@kernel
def _count_and_keep(
    values: Floats, members: Indices, brackets: Floats, counts: Indices, kept: Floats
) -> None:
    """On each axis, count the members below and within its bracket, and keep those within."""
    for row in range(len(values)):
        own, low, high = values[row], brackets[0, row], brackets[1, row]
        # The last block's worth of room is spare, so that a full bracket needs no branch.
        target = kept[row, min(counts[1, row], kept.shape[1] - _BLOCK_EVENTS) :]
        below = within = np.uint64(0)
        for member in members:
            value = target[within] = own[member]
            is_below = np.uint64(value < low)
            below += is_below
            within += np.uint64(value <= high) - is_below
        counts[0, row] += np.int64(below)
        counts[1, row] += np.int64(within)
