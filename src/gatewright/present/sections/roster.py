"""A report's samples in order, with their groups."""

from collections.abc import Iterable, Sequence

from gatewright.data.names import natural_key
from gatewright.gates.gating import Gating
from gatewright.present.chart_panels import short_titles
from gatewright.present.sections.page import BLANK, Column, Entry
from gatewright.stats.tables.conditions import Conditions

# Columns of the sheet beside a sample's name. More would leave little of a page for its numbers.
_MAX_GROUPINGS = 3
# A column with longer cells holds comments or paths, and no groups.
_MAX_GROUP_LETTERS = 40


class Roster:
    """`names` are the gated samples by group, and `titles` the populations' shortest names.

    Parameters
    ----------
    compared
        Columns of the sheet that the run's results or gates are grouped by. They come first.
    """

    def __init__(self, gating: Gating, compared: Iterable[str]) -> None:
        self.gating = gating
        self.titles = short_titles(gating.strategy.by_path)
        everyone = [*gating.samples, *gating.failures, *gating.removed]
        conditions = Conditions(gating.cohort.sheet, {name: name for name in everyone})
        cells = conditions.cells
        repeating = [
            heading
            for heading in conditions.headings
            if 1 < cells[heading].nunique() < len(cells)
            and cells[heading].str.len().max() <= _MAX_GROUP_LETTERS
        ]
        factors = conditions.factors(list(cells.index), ())
        chosen = [each for each in compared if each in conditions.headings]
        chosen += sorted(repeating, key=lambda heading: heading not in factors)
        self.groupings = list(dict.fromkeys(chosen))[:_MAX_GROUPINGS]
        self._cells = {heading: cells[heading].to_dict() for heading in self.groupings}
        ranks = {
            heading: {cell: n for n, cell in enumerate(conditions.distinct(cells.index, heading))}
            for heading in self.groupings
        }

        def order(name: str) -> tuple[list[int], tuple[list[str | float], str]]:
            own = [rank.get(self._cells[h][name], len(rank)) for h, rank in ranks.items()]
            return own, natural_key(name)

        self.names = sorted(gating.samples, key=order)

    def main_group(self, name: str) -> str:
        return next((cells[name] for cells in self._cells.values()), "")

    def describe(self, name: str) -> str:
        """`site: Yale, donor: D1`."""
        return ", ".join(f"{h}: {cells[name]}" for h, cells in self._cells.items() if cells[name])

    def columns(self, names: Sequence[str]) -> list[Column]:
        """The samples' names, which lead to their plots, and their groups."""
        gating = self.gating
        entries = [
            Entry(
                name,
                "flagged" if name in gating.findings else "",
                f"sample-{name}" if name in gating.samples else "",
            )
            for name in names
        ]
        groups = [
            Column(heading, [Entry(cells[name] or BLANK) for name in names])
            for heading, cells in self._cells.items()
        ]
        return [Column("Sample", entries), *groups]
