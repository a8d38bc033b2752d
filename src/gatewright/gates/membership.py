"""Applying gates: which of a sample's events are in which population."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask, kernel, subsample
from gatewright.data.axis import Axis
from gatewright.data.positions import BLOCK_EVENTS, Positions
from gatewright.data.sample import Sample
from gatewright.data.threads import MAX_THREADS, available_cores
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.strategy import ROOT, Strategy

# Events: enough to show what a plot looks like.
SOME_EVENTS = 30_000


class Membership:
    """One sample's events by population, filled in from the top of the tree.

    A gate reads only its parent's events, a block at a time, so no channel is ever held whole.

    Parameters
    ----------
    sample
        The sample to gate.
    events
        The indices of the events to gate. By default, all.
    """

    def __init__(self, sample: Sample, events: Indices | None = None) -> None:
        self.sample = sample
        top = np.arange(len(sample), dtype=np.uint32) if events is None else events
        self.events: dict[str, Indices] = {ROOT: top}
        self._positions = Positions(sample)
        self._last_read: tuple[object, Floats] = (None, np.empty(0))

    @classmethod
    def under(
        cls,
        gates: Mapping[str, Gate],
        strategy: Strategy,
        sample: Sample,
        events: Indices | None = None,
    ) -> "Membership":
        """Apply gates, given by path."""
        membership = cls(sample, events)
        for plots in strategy.families:
            if own := {p: gates[p] for plot in plots for p in plot.populations if p in gates}:
                membership.add(plots[0].parent, own)
        return membership

    def points(self, population: str, axes: Sequence[Axis]) -> Floats:
        """A population's events on these axes, as axes by events."""
        return self._positions.read(axes, self.events[population])

    def some_points(self, population: str, axes: Sequence[Axis], most: int = SOME_EVENTS) -> Floats:
        """`points`, subsampled to at most `most` events."""
        points = self._positions.read(axes, subsample(self.events[population], most))
        if self.count(population) <= most:  # Its children need not read them again.
            self._last_read = ((population, list(axes)), points)
        return points

    def add(self, parent: str, gates: Mapping[str, Gate]) -> None:
        """Gate populations, given by path, whose parent and operands are already here."""
        events = self.events[parent]
        axes = list(dict.fromkeys(axis for gate in gates.values() for axis in gate.axes))
        rows = {path: [axes.index(axis) for axis in gate.axes] for path, gate in gates.items()}
        known = self._last_read[1] if self._last_read[0] == (parent, axes) else None
        found: dict[str, list[Indices]] = {path: [] for path in gates}
        size = BLOCK_EVENTS if axes and known is None else len(events) + 1
        for start in range(0, len(events) + 1, size):
            block = events[start : start + size]
            points = self._positions.read(axes, block) if known is None else known
            for path, gate in gates.items():
                if isinstance(gate.shape, Boolean):
                    inside = self._combine(gate.shape)[block]
                else:
                    inside = gate.shape.contains(_rows(points, rows[path]))
                found[path].append(_select(block, ~inside if gate.inverted else inside))
        self.events |= {path: np.concatenate(parts) for path, parts in found.items()}

    def count(self, population: str) -> int:
        return len(self.events[population])

    def mask(self, population: str) -> Mask:
        """For each event in file order, whether it is in the population."""
        mask = np.zeros(len(self.sample), dtype=bool)
        mask[self.events[population]] = True
        return mask

    def _combine(self, boolean: Boolean) -> Mask:
        masks = [*map(self.mask, boolean.operands), *(~self.mask(p) for p in boolean.complements)]
        operator = np.logical_and if boolean.operator == "and" else np.logical_or
        return np.asarray(operator.reduce(masks))


def counts_under(
    gates: Mapping[str, Gate], strategy: Strategy, sample: Sample, *, in_parts: bool
) -> dict[str, int]:
    """Count each population's events. `in_parts` splits a large sample among the cores."""
    most = min(available_cores(), MAX_THREADS) if in_parts else 1
    events = np.arange(len(sample), dtype=np.uint32)
    parts = np.array_split(events, min(most, len(sample) // (4 * BLOCK_EVENTS) + 1))
    with ThreadPoolExecutor(len(parts)) as pool:
        found = list(pool.map(partial(Membership.under, gates, strategy, sample), parts))
    return {path: sum(each.count(path) for each in found) for path in found[0].events}


def _rows(points: Floats, rows: list[int]) -> Floats:
    """`points[rows]`, without a copy if the rows are consecutive."""
    run = range(rows[0], rows[0] + len(rows))
    return points[run.start : run.stop] if rows == list(run) else points[rows]


def _select(events: Indices, keep: Mask) -> Indices:
    """`events[keep]` without a branch, which gates would mispredict half the time."""
    kept = np.empty(np.count_nonzero(keep) + 1, dtype=events.dtype)
    _fill_kept(np.ascontiguousarray(events), keep, kept)
    return kept[:-1]


@kernel
def _fill_kept(events: Indices, keep: Mask, kept: Indices) -> None:
    count = 0
    for slot in range(len(events)):
        kept[np.uint64(count)] = events[slot]
        count += keep[slot]
