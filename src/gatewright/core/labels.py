"""Populations known only event by event, without shapes: the one exception to `Gating`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gatewright.core.arrays import Mask
from gatewright.core.axis import Axis
from gatewright.core.errors import InputError, suggestion
from gatewright.core.membership import Membership
from gatewright.core.sample import ALL_EVENTS, Sample
from gatewright.core.strategy import Population, Strategy


@dataclass(frozen=True, eq=False, repr=False)
class LabelTree:
    """A tree whose populations are 0/1 columns of the samples themselves."""

    source: Path
    strategy: Strategy

    def __repr__(self) -> str:
        return f"<LabelTree from {self.source.name}: {len(self.strategy)} populations>"

    def tree_for(self, sample: Sample) -> "LabelTree":
        return self

    def within(self, strategy: Strategy) -> "LabelTree":
        """Only the populations that `strategy` has too."""
        return replace(self, strategy=Strategy(p for p in self.strategy if p.path in strategy))

    def membership(self, sample: Sample, other_axes: Iterable[Axis] = ()) -> Membership:
        """The sample's labels, each population kept within its parent."""
        membership = Membership(sample, other_axes)
        for population in self.strategy:
            parent = membership.events[population.parent]
            membership.events[population.path] = parent[self._labels(sample, population)[parent]]
        return membership

    def _labels(self, sample: Sample, population: Population) -> Mask:
        heading = self.strategy.short_names[population.path]
        names = [channel.name for channel in sample.channels]
        found = [index for index, name in enumerate(names) if name in (heading, population.path)]
        found = found or [
            i for i, name in enumerate(names) if label_key(name) == label_key(heading)
        ]
        if len(found) != 1:
            raise InputError(
                f"{sample.title} has {len(found) or 'no'} columns called '{heading}'. It needs "
                f"one, of 0 and 1, for each gate in {self.source.name}.{suggestion(heading, names)}"
            )
        values = sample.store.column(found[0], ALL_EVENTS)
        if len(other := np.flatnonzero((values != 0) & (values != 1))):
            raise InputError(
                f"{sample.title} has {values[other[0]]:g} in the label column '{heading}' at event "
                f"{other[0] + 1:,}. Labels must be 0 or 1, in a column not named like a marker."
            )
        return np.not_equal(values, 0)


def label_key(name: str) -> str:
    """A population's name without letter case or spacing. CD69+ and CD69- stay different."""
    return " ".join(name.removeprefix("'").replace("_", " ").split()).casefold()
