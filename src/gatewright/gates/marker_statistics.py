"""Exact percentiles and means of many markers in many populations, in one pass over a sample.

Sorting every population on every marker would take many times as long as reading the file. So a
subsample brackets each percentile, the pass counts the values below the bracket and keeps the few
within it, and only those are sorted. Where a bracket misses, that marker is read again in full.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, kernel, summing_kernel
from gatewright.data.axis import Axis
from gatewright.data.positions import Positions
from gatewright.data.sample import Sample

# The most values that brackets keep at once: 128 MB. More axes than fit take another pass.
_MAX_VALUES_KEPT = 16_000_000
# Few enough that a block of 40 channels stays in the processor's cache.
_BLOCK_EVENTS = 1024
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
    found = np.full((len(populations), len(axes), len(wanted.quantiles) + 2), np.nan)
    filled = [number for number, events in enumerate(populations) if len(events)]
    members = [populations[number] for number in filled]
    kept = _room(np.array([len(each) for each in members])).sum() * len(wanted.quantiles)
    at_once = max(_MAX_VALUES_KEPT // max(kept, 1), 1)
    with np.errstate(all="ignore"):
        for start in range(0, len(axes) if filled else 0, at_once):
            part = slice(start, start + at_once)
            found[filled, part] = _one_pass(_Reader(sample, axes[part]), members, wanted)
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
        if (rows := self._rows) is not None:
            # As bytes, since `take` would first copy a whole file whose floats are not aligned.
            is_whole = rows.flags.c_contiguous
            stored = rows.view("u1").take(events, 0).view(rows.dtype) if is_whole else rows[events]
            values = self._weights @ stored.astype(float).T
            if np.isfinite(values[0].sum()):  # A NaN in any channel would reach every axis.
                return values
        values = self.positions.read(self.axes, events)
        self.has_met_nan |= np.isnan(values).any(axis=1)
        return values


def _one_pass(reader: _Reader, populations: Sequence[Indices], wanted: Wanted) -> Floats:
    brackets = _Brackets(reader, populations, np.array(wanted.quantiles))
    sums = np.zeros((len(populations), len(reader.axes), 2))
    for events, members, spans in _blocks(populations):
        values = reader.read(events)
        if wanted.quantiles:
            brackets.add(values, members, spans)
        if wanted.means:
            _add_members(values, np.log(np.abs(values)), members, spans, sums)
    means = sums / brackets.sizes[:, None, None] if wanted.means else sums * np.nan
    means[..., 1] = np.exp(means[..., 1])
    quantiles = np.array([brackets.results(number) for number in range(len(populations))])
    for number, row in np.argwhere(np.isnan(quantiles).any(axis=2) | reader.has_met_nan).tolist():
        (values,) = reader.positions.read([reader.axes[row]], populations[number])
        quantiles[number, row] = np.quantile(values, wanted.quantiles)
    return np.concatenate([quantiles, means], axis=2)


def _blocks(populations: Sequence[Indices]) -> Iterator[tuple[Indices, Indices, Indices]]:
    """The events that are in any population, a block at a time.

    With each block come all members' places in their blocks, and each population's span of those.
    """
    is_needed = np.zeros(max(int(events[-1]) for events in populations) + 1, bool)
    for events in populations:
        is_needed[events] = True
    needed = np.flatnonzero(is_needed)
    places = (np.cumsum(is_needed, dtype=np.uint16) - 1) % _BLOCK_EVENTS
    members = np.concatenate([places.take(events) for events in populations])
    firsts = np.append(needed[::_BLOCK_EVENTS], len(is_needed)).astype(populations[0].dtype)
    edges = np.column_stack([np.searchsorted(events, firsts) for events in populations])
    edges += np.cumsum(edges[-1]) - edges[-1]
    for block, start in enumerate(range(0, len(needed), _BLOCK_EVENTS)):
        yield needed[start : start + _BLOCK_EVENTS], members, edges[block : block + 2]


def _subsample_size(events: Indices) -> Indices:
    """This size balances the work on the subsample with that on the values in a bracket."""
    return np.ceil(events ** (2 / 3)).astype(int)


def _room(events: Indices) -> Indices:
    """Half as much again as a median's bracket is expected to hold, and a block to spare."""
    expected = events * _BRACKET_ERRORS / np.sqrt(_subsample_size(events))
    return np.ceil(1.5 * expected).astype(int) + _BLOCK_EVENTS


class _Brackets:
    """For each population, axis and quantile, a bracket with the values below and within it."""

    def __init__(self, reader: _Reader, populations: Sequence[Indices], quantiles: Floats) -> None:
        self.sizes = np.array([len(events) for events in populations])
        self._quantiles = quantiles
        shape = len(populations), len(reader.axes), len(quantiles), 2
        self._ends, self._counts = np.empty(shape), np.zeros(shape, np.int64)
        self._starts = np.append(0, np.cumsum(_room(self.sizes)))
        self._kept = np.empty((*shape[1:3], self._starts[-1]))
        steps = self.sizes // _subsample_size(self.sizes)
        for ends, events, step in zip(self._ends, populations, steps, strict=True):
            some = np.sort(reader.read(events[::step]))
            size = some.shape[1]
            margins = _BRACKET_ERRORS * np.sqrt(size * quantiles * (1 - quantiles)) + 2
            ranks = (quantiles * size + [-margins, margins]).T.astype(int)
            ends[:] = some.take(ranks, axis=1, mode="clip")
            ends[:, ranks < 0], ends[:, ranks >= size] = -np.inf, np.inf
        # The kernel relies on each bracket's ends being in order.
        self._ends[np.isnan(self._ends)] = np.inf

    def add(self, values: Floats, members: Indices, spans: Indices) -> None:
        _count_and_keep(values, members, spans, self._ends, self._counts, self._kept, self._starts)

    def results(self, population: int) -> Floats:
        """Axes by quantiles. NaN where a bracket missed, or held too many values to keep."""
        low, high = self._ends[population].transpose(2, 0, 1)
        below, within = self._counts[population].transpose(2, 0, 1)
        start, end = self._starts[population : population + 2]
        is_kept = within <= end - start - _BLOCK_EVENTS
        held = np.where(is_kept, within, 0)[..., None]
        places = np.arange(held.max(initial=1))
        kept = np.where(places < held, self._kept[..., start : start + len(places)], np.inf)
        kept.sort()
        ranks = self._quantiles * (self.sizes[population] - 1) - below
        sides = np.stack([np.floor(ranks), np.ceil(ranks)], axis=2).astype(int)
        lower, upper = np.take_along_axis(kept, sides.clip(0, places[-1]), 2).transpose(2, 0, 1)
        found = np.where(is_kept, lower + (upper - lower) * (ranks % 1), np.nan)
        # Equal ends are in a pile of equal values, such as mass cytometry's zeros.
        found = np.where(low == high, low, found)
        return np.where((ranks >= 0) & (ranks <= within - 1), found, np.nan)


@kernel
def _count_and_keep(
    values: Floats,
    members: Indices,
    spans: Indices,
    ends: Floats,
    counts: Indices,
    kept: Floats,
    starts: Indices,
) -> None:
    """Count the members below and within each bracket, and keep those within."""
    for row in range(len(values)):
        own = values[row]
        for population in range(len(ends)):
            for quantile in range(ends.shape[2]):
                low, high = ends[population, row, quantile, 0], ends[population, row, quantile, 1]
                tally, target = counts[population, row, quantile], kept[row, quantile]
                # A full bracket writes into its spare block, and so needs no branch.
                spare = starts[population + 1] - _BLOCK_EVENTS
                first = place = np.uint64(min(starts[population] + tally[1], spare))
                below = np.uint64(0)
                for slot in range(np.uint64(spans[0, population]), np.uint64(spans[1, population])):
                    value = target[place] = own[members[slot]]
                    is_below = np.uint64(value < low)
                    below += is_below
                    place += np.uint64(value <= high) - is_below
                tally[0] += np.int64(below)
                tally[1] += np.int64(place - first)


@summing_kernel
def _add_members(
    values: Floats, logs: Floats, members: Indices, spans: Indices, sums: Floats
) -> None:
    """Add up each population's values, and their logarithms while they all have one."""
    for row in range(len(values)):
        for population in range(len(sums)):
            total = log_total = 0.0
            is_positive = True
            for member in members[spans[0, population] : spans[1, population]]:
                total += values[row, member]
                log_total += logs[row, member]
                is_positive &= values[row, member] > 0
            sums[population, row, 0] += total
            sums[population, row, 1] += log_total if is_positive else np.nan
