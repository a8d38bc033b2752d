"""A population's count in a sample, as a row of a table or a grid of samples by populations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from gatewright.gates.strategy import ROOT, Strategy

if TYPE_CHECKING:
    import pandas as pd

Origin = Literal["drawn", "traced", "predicted", "found", "edited", "accepted"]


class Frequency(NamedTuple):
    """One population in one sample: a row of `populations.csv`.

    Attributes
    ----------
    sample, population
        The sample's name, and the population's path.
    count, parent_count
        The number of events in the population, and in its parent.
    percent_of_parent, percent_of_total
        From 0 to 100, or None if the parent or the sample is empty.
    flags
        Reasons to check the gate or its sample, joined by `"; "`.
    origin
        `"drawn"`, `"traced"`, `"predicted"`, `"found"`, `"edited"` or `"accepted"`.
    confidence
        From 0 to 1, or None if the method gives none. At most 0.5 in a sample that fails a check.
    stored_count
        The count that was saved with the gate by the program that drew it, or None.
    """

    sample: str
    population: str
    count: int  # type: ignore[assignment]
    parent_count: int
    percent_of_parent: float | None
    percent_of_total: float | None
    flags: str
    origin: Origin
    confidence: float | None
    stored_count: int | None

    @property
    def matches_stored(self) -> bool:
        """Whether there is a stored count, and ours is within 2 events or 1% of it."""
        return self.stored_count is not None and counts_agree(self.count, self.stored_count)


def counts_agree(count: int, stored: int) -> bool:
    """Whether a count is within 2 events or 1% of another program's."""
    return abs(count - stored) <= max(2, stored / 100)


class CountGrid:
    """Counts with a row per sample and a column per population. NaN where there is no gate."""

    def __init__(self, strategy: Strategy, counts: Mapping[str, Mapping[str, int]]) -> None:
        import pandas as pd

        paths = [population.path for population in strategy]
        rows = [[own.get(path) for path in (ROOT, *paths)] for own in counts.values()]
        self._with_root = pd.DataFrame(rows, list(counts), [ROOT, *paths], dtype=float)
        self.counts = self._with_root[paths]
        self.parents = {population.path: population.parent for population in strategy}

    def counts_of(self, others: Mapping[str, str]) -> "pd.DataFrame":
        """For each population, the counts of the one that `others` gives it, such as its parent."""
        return self._with_root[list(others.values())].set_axis(list(others), axis=1)

    def percent_of(self, wholes: Mapping[str, str]) -> "pd.DataFrame":
        """Each population in `wholes` as a percentage of its whole. NaN where that is empty."""
        counts = self.counts_of(wholes)
        return 100 * self.counts[list(wholes)] / counts.where(counts > 0)
