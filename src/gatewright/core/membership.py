"""Applying gates: which of a sample's events are in which population."""

from collections.abc import Iterable, Mapping

import numpy as np

from gatewright.core.arrays import Floats, Indices, Mask, kernel, thinned
from gatewright.core.axis import Axis
from gatewright.core.gate import Boolean, Gate
from gatewright.core.positions import read_positions
from gatewright.core.sample import Sample
from gatewright.core.strategy import ROOT, Population, Strategy


class Membership:
    """One sample's events by population, filled in from the top of the tree.

    `axes` are read and transformed once, at the start; each gate then tests only its parent's
    events.
    """

    def __init__(self, sample: Sample, axes: Iterable[Axis] = ()) -> None:
        self.sample = sample
        self.positions = read_positions(sample, axes)
        self.events: dict[str, Indices] = {ROOT: np.arange(len(sample), dtype=np.uint32)}
        self._last_plot: tuple[object, Floats] = (None, np.empty(0))

    @classmethod
    def under(
        cls,
        gates: Mapping[str, Gate],
        strategy: Strategy,
        sample: Sample,
        other_axes: Iterable[Axis] = (),
    ) -> "Membership":
        """Apply gates, given by path. `other_axes` are read in the same pass, for `points`."""
        paths = [path for plot in strategy.plots for path in plot.populations if path in gates]
        membership = cls(sample, [*(a for path in paths for a in gates[path].axes), *other_axes])
        for path in paths:
            membership.add(strategy[path], gates[path])
        return membership

    def points(self, population: str, axes: tuple[Axis, ...]) -> Floats:
        """A population's events on these axes, as axes by events."""
        if self._last_plot[0] != (population, axes):
            events = self.events[population]
            points = np.empty((len(axes), len(events)))
            for row, axis in zip(points, axes, strict=True):
                _gather(self.positions[axis], events, row)
            self._last_plot = ((population, axes), points)
        return self._last_plot[1]

    def some_points(self, population: str, axes: tuple[Axis, ...], most: int = 30_000) -> Floats:
        """`points`, thinned to enough for a picture."""
        events = thinned(self.events[population], most)
        return np.array([self.positions[axis][events] for axis in axes])

    def add(self, population: Population, gate: Gate) -> None:
        """Gate a population whose parent and operands are already here."""
        parent = self.events[population.parent]
        if isinstance(gate.shape, Boolean):
            inside = self._combine(gate.shape)[parent]
        else:
            inside = gate.shape.contains(self.points(population.parent, gate.axes))
        self.events[population.path] = _select(parent, ~inside if gate.inverted else inside)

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


@kernel
def _gather(values: Floats, events: Indices, gathered: Floats) -> None:
    for slot in range(len(events)):
        gathered[slot] = values[events[slot]]


@kernel
def _select(events: Indices, keep: Mask) -> Indices:
    """`events[keep]` without a branch, which gates would mispredict half the time."""
    kept = np.empty(np.count_nonzero(keep) + 1, dtype=events.dtype)
    count = 0
    for slot in range(len(events)):
        kept[count] = events[slot]
        count += keep[slot]
    return kept[:count]
