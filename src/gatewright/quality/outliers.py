"""Which samples stand apart from the rest in one number."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.data.channels import detector_key, is_mass, name_key
from gatewright.data.sorting import median
from gatewright.quality.measurements import Measurements

Value = TypeVar("Value")

# Standard deviations of the cohort.
_FAR = 4.0
# Samples. Of two that differ, there is no telling which is odd.
_MIN_SAMPLES = 3
# Share of the detectors that two samples of one panel have in common. A tube may lack a few.
_SAME_PANEL = 0.7
# The median absolute deviation of a normal distribution, in standard deviations.
_MEDIAN_DEVIATION = 0.674


@dataclass(frozen=True)
class Column(Generic[Value]):
    """One measurement, in each example and then in each sample that has it."""

    label: str
    names: list[str]
    values: list[Value]
    owners: list[Measurements]

    @property
    def examples(self) -> int:
        return len(self.values) - len(self.names)

    def reference(self, numbers: Floats) -> Floats:
        """The rows that say what is usual: all of them, or the examples if there are too few."""
        return numbers if len(numbers) >= _MIN_SAMPLES else numbers[: self.examples]

    def usual(self, numbers: Floats) -> Floats:
        reference = self.reference(numbers)
        return median((reference if len(reference) else numbers).T)

    def spread(self, numbers: Floats) -> float:
        """A standard deviation that odd samples do not inflate."""
        reference = self.reference(numbers)
        if not len(reference):
            return 0.0
        return float(median(np.abs(reference - self.usual(numbers)))) / _MEDIAN_DEVIATION

    def stand_apart(self, numbers: Floats, least: float, group: float) -> Mask:
        """For each row, whether it is far from the usual, from every example, and from any group.

        Far is more than `least`, and more than the samples commonly differ. `group` is the share of
        all samples that makes a group, such as a study's unstimulated tubes or its second site.
        """
        if not len(self.reference(numbers)):
            return np.zeros(len(numbers), dtype=bool)
        usual, limit = self.usual(numbers), max(least, _FAR * self.spread(numbers))
        in_group = _neighbours(numbers, numbers, least) > max(2, group * len(numbers))
        like_example = _neighbours(numbers, numbers[: self.examples], least) > 0
        return np.asarray((np.abs(numbers - usual) > limit) & ~in_group & ~like_example)

    def stand_above(self, numbers: Floats, least: float, group: float) -> Mask:
        """`stand_apart`, on the high side only."""
        return self.stand_apart(numbers, least, group) & (numbers > self.usual(numbers))

    def samples(self, chosen: Mask) -> Iterator[tuple[str, int]]:
        """The name and row of each chosen sample."""
        for number in np.flatnonzero(chosen[self.examples :]).tolist():
            yield self.names[number], self.examples + number


@dataclass(frozen=True)
class Peers:
    """The measurements of a cohort by sample, and those of its model's examples."""

    samples: Mapping[str, Measurements]
    examples: Sequence[Measurements]

    @property
    def everyone(self) -> list[Measurements]:
        return [*self.examples, *self.samples.values()]

    def by_panel(self) -> list["Peers"]:
        """Samples are compared only with those that have mostly the same detectors."""
        detectors = {each: _detectors(each) for each in self.everyone}
        panel_of: dict[frozenset[str], frozenset[str]] = {}
        # The commonest sets found the panels. A sample without markers joins the first.
        for own, _ in Counter(filter(None, detectors.values())).most_common():
            panels = dict.fromkeys(panel_of.values())
            alike = (p for p in panels if len(p & own) >= _SAME_PANEL * max(len(p), len(own)))
            panel_of[own] = next(alike, own)
        panel_of[frozenset()] = next(iter(panel_of.values()), frozenset())
        samples: dict[frozenset[str], dict[str, Measurements]] = {}
        for name, each in self.samples.items():
            samples.setdefault(panel_of[detectors[each]], {})[name] = each
        return [
            Peers(own, [each for each in self.examples if panel_of[detectors[each]] == panel])
            for panel, own in samples.items()
        ]

    def columns(
        self, pick: Callable[[Measurements], Iterable[tuple[str, Value]]]
    ) -> list[Column[Value]]:
        """`pick` gives a sample's values by label. Labels match whatever their spelling."""
        columns: dict[str, Column[Value]] = {}
        for name, measured in [*((None, each) for each in self.examples), *self.samples.items()]:
            for label, value in pick(measured):
                if (column := columns.get(name_key(label))) is None:
                    column = columns[name_key(label)] = Column(label, [], [], [])
                column.values.append(value)
                column.owners.append(measured)
                if name is not None:
                    column.names.append(name)
        return [column for column in columns.values() if column.names]


def _detectors(measured: Measurements) -> frozenset[str]:
    """All mass cytometers have the same detectors, so there the markers tell panels apart."""
    return frozenset(
        detector_key(label if is_mass(each.detector) else each.detector or label)
        for label, each in measured.markers.items()
    )


def _neighbours(numbers: Floats, among: Floats, distance: float) -> Floats:
    """For each number, how many of `among` are within the distance."""
    ordered = np.sort(among)
    return np.asarray(
        np.searchsorted(ordered, numbers + distance, "right")
        - np.searchsorted(ordered, numbers - distance)
    )
