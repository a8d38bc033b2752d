"""The stretches of an acquisition in which every detector's signal is steady.

A fault is a window of events whose ranks differ from the usual ones by more than both chance and
a tolerance. It is then followed outwards to the event at which that same difference ends.
"""

import threading
import weakref
from dataclasses import dataclass
from typing import cast

import numpy as np

from gatewright.clean.clock import Clock, read_clock
from gatewright.clean.ranks import TABLE_EVENTS, Ranks
from gatewright.data.arrays import Floats, Indices, Mask, kernel
from gatewright.data.positions import BLOCK_EVENTS
from gatewright.data.sample import Sample
from gatewright.data.sorting import median

# Mean rank, of 1. It is a quarter of a standard deviation; sound files wander by less.
TOLERANCE = 0.07
# Events. With fewer there is no telling what is usual.
MIN_EVENTS = 500
# Events. A burst of this length can just be told from chance.
BIN = 50
# Bins. The widest window finds a fault that is barely over the tolerance.
_WIDTHS = (1, 2, 4, 8, 16, 32, 64)
# The standard deviation of one event's rank, which is uniform.
_RANK_SD = 12**-0.5
# Standard errors. Chance passes this about once in a million windows and features.
_CHANCE = 5.0
# Standard errors, beside a fault. Only one difference is tested there, so fewer will do.
_CHANCE_BESIDE = 3.5
# Tolerances. A fault ends where it falls to half its size, or to this if that is more.
_WEAKEST = 0.8
# Tolerances. Only a larger fault is followed as it fades: a smaller one merges into mere drift.
_STRONG = 1.5
# Standard deviations of one event. A fault that fades is followed down to half the tolerance.
_FADED = 0.12
# Times a fault's core, which is its stronger part. A straight decline has a third beyond that.
_LONGEST_RAMP = 3
# Events, and a share of all. A shorter calm beside a fault is not to be trusted.
_SHORTEST_STRETCH = 200
_SHORTEST_SHARE = 0.01
# Times the longer fault beside it. So long a calm is trusted, lest bursts cost most of a file.
_TRUSTED_CALM = 4
# Share of the shorter of two faults. A shorter calm between them is the signal passing through.
_SHORTEST_GAP = 0.3
# The longest stretches that are kept. Each takes four of a polygon's 10,000 vertices.
_MAX_STRETCHES = 1000
# The usual signal is the commonest among at most so many parts of the acquisition.
_PARTS = 40
# Events. A part or a point of a trace needs these for its mean rank to be good to 0.02.
_PART_EVENTS = 200
# Points of a trace: about a plot's width in pixels.
_TRACE_POINTS = 400

# A thread's last small sample and its stability, which its gate and then its checks both need.
_last = threading.local()


@dataclass(frozen=True, eq=False)
class Traces:
    """A sample's signal and rate over time, in bins of equally many events.

    Attributes
    ----------
    channels
        The detectors' names.
    edges
        Where each bin starts in the order of acquisition, and where the last one ends.
    elapsed
        The time since the first event at each edge. Zeros without a clock.
    level, spread
        Bins by detectors: how far the mean rank, and twice the mean distance from the middle
        rank, are from their usual values. Ranks run from 0 to 1; compare with `TOLERANCE`.
    rate
        Events per unit of time in each bin, or NaN without a clock.
    """

    channels: tuple[str, ...]
    edges: Indices
    elapsed: Floats
    level: Floats
    spread: Floats
    rate: Floats


@dataclass(frozen=True)
class Fault:
    """Events from `start` up to `stop`, in the order of acquisition, whose signal is unusual.

    `channel` names the detector that differs most, and `change` is by how much, as in `Traces`:
    in its level, or else `in_spread`.
    """

    start: int
    stop: int
    channel: str
    change: float
    in_spread: bool


@dataclass(frozen=True, eq=False)
class Stability:
    """A sample's steady stretches, and the evidence.

    Attributes
    ----------
    stretches
        Each from its first event up to but not including its last, as places in `clock.order`.
    faults
        What lies between them.
    traces
        None if the sample has too few events or no detector, and so was not judged.
    """

    clock: Clock
    stretches: tuple[tuple[int, int], ...]
    faults: tuple[Fault, ...] = ()
    traces: Traces | None = None

    @property
    def unsteady_share(self) -> float:
        """The share of events in faults."""
        return sum(each.stop - each.start for each in self.faults) / max(len(self.clock.order), 1)

    def mask(self) -> Mask:
        """For each event in file order, whether it is in a steady stretch."""
        steady = np.zeros(len(self.clock.order), dtype=bool)
        for start, stop in self.stretches:
            steady[self.clock.order[start:stop]] = True
        return steady


def find_stability(sample: Sample) -> Stability:
    """Find a sample's steady stretches. A change of rate alone is traced, and is no fault."""
    if len(sample) > BLOCK_EVENTS:
        return search_stability(sample)
    if not hasattr(_last, "sample") or _last.sample() is not sample:
        _last.stability, _last.sample = search_stability(sample), weakref.ref(sample)
    return cast(Stability, _last.stability)


def search_stability(sample: Sample, table_events: int = TABLE_EVENTS) -> Stability:
    """`find_stability`, with ranks among so many of the events."""
    clock, count = read_clock(sample), len(sample)
    if count < MIN_EVENTS or not (ranks := Ranks(sample, clock.order, table_events)).channels:
        return Stability(clock, ((0, count),))
    # The few events after the last whole bin are looked at only when a fault reaches them.
    bins = ranks.means(clock.order[: count - count % BIN], BIN)
    usual = _usual_signal(bins)
    bins -= usual
    unsteady = _FaultSearch(ranks, clock.order, bins, usual).run()
    stretches = _without_short_calms(runs_of(~unsteady), count)
    ends = [0, *(end for stretch in stretches for end in stretch), count]
    between = zip(ends[::2], ends[1::2], strict=True)
    names = tuple(sample.channels[index].name for index in ranks.channels)
    faults = tuple(_describe(start, stop, bins, names) for start, stop in between if start < stop)
    return Stability(clock, stretches, faults, _traces(clock, bins, names))


def runs_of(mask: Mask) -> list[tuple[int, int]]:
    """Where each run of True starts and stops."""
    padded = np.concatenate([[False], mask, [False]])
    ends = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return list(zip(ends[::2], ends[1::2], strict=True))


def _without_short_calms(calms: list[tuple[int, int]], count: int) -> tuple[tuple[int, int], ...]:
    """The calms that are long enough to trust. The longest always stays."""
    longest = max((stop - start for start, stop in calms), default=0)
    borders, trusted = [(0, 0), *calms, (count, count)], []
    for (_, earlier), (start, stop), (later, _) in zip(borders, calms, borders[2:], strict=False):
        between = _SHORTEST_GAP * min(start - earlier, later - stop)
        beside = min(_SHORTEST_SHARE * count, _TRUSTED_CALM * max(start - earlier, later - stop))
        if stop - start >= min(max(_SHORTEST_STRETCH, beside, between), longest):
            trusted.append((start, stop))
    trusted.sort(key=lambda calm: calm[0] - calm[1])
    return tuple(sorted(trusted[:_MAX_STRETCHES]))


def _pooled(bins: Floats, most: int) -> tuple[Indices, Floats]:
    """Neighbouring bins joined into at most so many parts: their edges, and their means."""
    parts = min(most, max(len(bins) * BIN // _PART_EVENTS, 1))
    edges = np.arange(parts + 1) * len(bins) // parts
    return edges, np.add.reduceat(bins, edges[:-1]) / (edges[1:] - edges[:-1])[:, None]


def _limit(events: float) -> float:
    """How far the mean feature of so many steady events may be from the usual."""
    return float(np.hypot(TOLERANCE, _CHANCE * _RANK_SD / np.sqrt(events)))


def _usual_signal(bins: Floats) -> Floats:
    """That of the largest group of like parts. A plain median could fall between two states."""
    _, parts = _pooled(bins, _PARTS)
    distances = np.zeros((len(parts), len(parts)))
    _fill_distances(parts, distances)
    limit = _limit(len(bins) * BIN / len(parts))
    centre = np.minimum(distances, limit).sum(axis=1).argmin()
    usual = median(parts[distances[centre] <= limit].T)
    offsets = np.abs(parts - usual).max(axis=1)
    return parts[offsets <= max(limit, offsets.min())].mean(axis=0).astype(np.float32)


@kernel
def _fill_distances(parts: Floats, distances: Floats) -> None:
    """Between each two parts, the largest difference in any feature."""
    for a in range(len(parts)):
        for b in range(a):
            largest = 0.0
            for feature in range(parts.shape[1]):
                difference = abs(parts[a, feature] - parts[b, feature])
                largest = difference if difference > largest else largest
            distances[a, b] = distances[b, a] = largest


class _FaultSearch:
    """Takes out one fault at a time, the briefest first, lest it taint a wide window."""

    def __init__(self, ranks: Ranks, order: Indices, bins: Floats, usual: Floats) -> None:
        self._ranks, self._order, self._usual = ranks, order, usual
        self._bins = bins.copy()  # A fault's bins are set to zero once it is found.
        self._unsteady = np.zeros(len(order), dtype=bool)

    def run(self) -> Mask:
        """For each event in the order of acquisition, whether it is in a fault."""
        for width in (each for each in _WIDTHS if each <= len(self._bins) // 2):
            limit, peaks = _limit(width * BIN), np.zeros(len(self._bins) - width + 1)
            _fill_peaks(self._bins, width, limit, np.zeros(len(self._usual)), peaks)
            over = np.flatnonzero(peaks > limit)
            for first in over[np.argsort(-peaks[over], kind="stable")].tolist():
                if self._unsteady[(2 * first + width) * BIN // 2]:
                    continue
                if np.abs(self._bins[first : first + width].sum(axis=0)).max() > limit * width:
                    self._take_out(first, first + width)
        return self._unsteady

    def _take_out(self, first: int, last: int) -> None:
        start, stop = first, last
        for _ in range(2):  # The whole fault shows its direction better than its first window.
            change = self._bins[start:stop].mean(axis=0)
            noise = _RANK_SD / np.sqrt((stop - start) * BIN)
            clear = (np.abs(change) - min(2 * noise, np.abs(change).max() / 2)).clip(0)
            direction = (np.sign(change) * clear).astype(np.float32)
            scores = self._bins @ direction
            level = float(scores[start:stop].mean())
            size = float(np.abs(change).max())
            bar = level * float(np.clip(_WEAKEST * TOLERANCE / size, 0.5, _WEAKEST))
            peak = first + int(scores[first:last].argmax())
            start = peak - _best_length(scores[:peak][::-1], bar)
            stop = peak + 1 + _best_length(scores[peak + 1 :], bar)
        before = after = 0
        if size > _STRONG * TOLERANCE:
            spread = _event_spread(scores)
            before = _fading(scores[:stop][::-1], stop - start, spread)
            after = _fading(scores[start:], stop - start, spread)
        begin, end = (start - before) * BIN, min((stop + after) * BIN, len(self._order))
        if not before:
            begin = self._exact_edge(begin, -1, direction, level)
        if not after:
            end = self._exact_edge(end, 1, direction, level)
        self._unsteady[begin:end] = True
        self._bins[min(begin // BIN, peak) : max(-(-end // BIN), peak + 1)] = 0

    def _exact_edge(self, near: int, outwards: int, direction: Floats, level: float) -> int:
        """The event, within a bin inside and two outside of `near`, at which a fault ends."""
        ends = sorted((near - outwards * BIN, near + 2 * outwards * BIN))
        low, high = max(ends[0], 0), min(ends[1], len(self._order))
        scores = (self._ranks.means(self._order[low:high], 1) - self._usual) @ direction
        length = _best_length(scores[::outwards], level / 2)
        return low + length if outwards > 0 else high - length


def _best_length(scores: Floats, bar: float) -> int:
    """How many of the first scores to take, so that their excess over `bar` is greatest."""
    sums = np.cumsum(scores - bar, dtype=float)
    return int(sums.argmax()) + 1 if len(sums) and sums.max() > 0 else 0


def _event_spread(scores: Floats) -> float:
    """One event's standard deviation, from steps between bins, which faults hardly touch."""
    steps = np.abs(np.diff(scores))
    steps = steps[steps > 0][:: len(steps) // 1000 + 1]
    return float(median(steps)) / 0.954 * BIN**0.5 if len(steps) else np.inf


def _fading(scores: Floats, core: int, spread: float) -> int:
    """For how many bins after its first `core` a fault goes on ever more weakly."""
    length = max(_ramp_length(scores, core, spread) - core, 0)
    step = 0
    while True:
        # The first bin may hold the last events of a sudden fault.
        ahead = scores[core + length + 1 :]
        levels = [
            level
            for width in _WIDTHS[1:]
            if width <= len(ahead)
            and (level := float(ahead[:width].mean()))
            > spread * max(_FADED, _CHANCE_BESIDE / (width * BIN) ** 0.5)
            and ahead[: width // 2].mean() > level / 2
        ]
        following = 1 + _best_length(ahead, levels[0] / 2) if levels else 0
        # A level that outlasts the core is no fading, and is judged by itself.
        if not 0 < following <= core + 1:
            # Each step halves the level, so as much may be left as the last step took.
            return min(length + step, len(scores) - core)
        step = following
        length += step


def _ramp_length(scores: Floats, core: int, spread: float) -> int:
    """Where a straight decline to zero ends, if that fits the scores better than a sudden end."""
    scores = scores[: _LONGEST_RAMP * core].astype(float)
    lengths, sums = np.arange(1.0, len(scores) + 1), scores.cumsum()
    # The sums of squares that each length explains, with the best height for it.
    sudden = sums.clip(0) ** 2 / lengths
    ramps = sums.cumsum().clip(0) ** 2 / (lengths**2).cumsum()
    noise = spread**2 / BIN
    if ramps.max() <= sudden.max() + noise:
        return 0
    # Its faint end is uncertain, and damage costs more than lost events.
    return int(np.flatnonzero(ramps >= ramps.max() - 2 * noise)[-1]) + 1


@kernel
def _fill_peaks(bins: Floats, width: int, limit: float, sums: Floats, peaks: Floats) -> None:
    """For each window of so many bins that is near `limit` or over it, its largest mean feature.

    Signs are ignored. `sums` and `peaks` start as zeros.
    """
    near = 0.999 * limit * width
    for last in range(len(bins)):
        over = 0  # Counting vectorises, and finding the largest does not.
        for feature in range(len(sums)):
            sums[feature] += bins[last, feature]
            over += abs(sums[feature]) > near
        first = last - width + 1
        if first >= 0:
            for feature in range(len(sums) if over else 0):
                mean = abs(sums[feature]) / width
                peaks[first] = mean if mean > peaks[first] else peaks[first]
            for feature in range(len(sums)):
                sums[feature] -= bins[first, feature]


def _describe(start: int, stop: int, bins: Floats, names: tuple[str, ...]) -> Fault:
    change = bins[min(start // BIN, len(bins) - 1) : -(-stop // BIN)].mean(axis=0)
    feature = int(np.abs(change).argmax())
    name = names[feature % len(names)]
    return Fault(start, stop, name, float(change[feature]), feature >= len(names))


def _traces(clock: Clock, bins: Floats, names: tuple[str, ...]) -> Traces:
    edges, means = _pooled(bins, _TRACE_POINTS)
    edges = np.append(edges[:-1] * BIN, len(clock.order))
    elapsed = clock.elapsed_at(np.minimum(edges, len(clock.order) - 1))
    rate = np.full(len(means), np.nan)
    # A coarse clock may not move within a bin, so each tick's events are spread over the tick.
    if elapsed[-1] > elapsed[0]:
        if (elapsed[1:] == elapsed[:-1]).any():
            every = clock.elapsed
            firsts = np.flatnonzero(np.diff(every, prepend=-1))
            ticks = np.append(every[firsts], every[-1] + np.diff(every[firsts]).min())
            elapsed = np.interp(edges, np.append(firsts, len(every)), ticks)
        rate = np.diff(edges) / np.diff(elapsed)
    return Traces(names, edges, elapsed, means[:, : len(names)], means[:, len(names) :], rate)
