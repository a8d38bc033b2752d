"""A table of populations, long or wide, and writing it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gatewright.data.wording import counted, some_of
from gatewright.formats.output import Output, writing
from gatewright.formats.samples import FilePath
from gatewright.formats.tables.frames import write_frame
from gatewright.gates.gating import Gating
from gatewright.stats.tables.conditions import (
    as_list,
)
from gatewright.stats.tables.wide import widen

_ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class PopulationTable:
    """Measures of each sample's populations, as `table` returns them.

    Attributes
    ----------
    long
        A row for each sample and population: `run` if there are several, `sample`, `population`,
        the sheet's columns, the measures, the sample's `flags` from `quality.csv`, and
        `population_flags`, which say why a gate is doubtful or a value is blank.
    measures
        The names of the columns that hold measures.
    control
        The control that was subtracted, such as `"stim=none"`, or `""`.
    orders
        For each column of the sheet, its values in order: by number, or else as in the sheet.
    notes
        What was subtracted, and what is missing.
    failures
        For each sample whose events could not be read, the reason.
    gatings, inputs
        The runs by name, and the other files that were read. `save` never replaces their files.
    """

    long: pd.DataFrame
    measures: tuple[str, ...]
    control: str
    orders: Mapping[str, Sequence[object]]
    notes: tuple[str, ...]
    failures: Mapping[str, str]
    gatings: Mapping[str, Gating]
    inputs: tuple[Path, ...]

    def wide(self, join: str | Sequence[str] = ()) -> pd.DataFrame:
        """Tabulate with a row for each sample, and a column for each population and measure.

        Parameters
        ----------
        join
            Columns of the sheet that identify a specimen, or `"sample"`. The runs are then side by
            side, with a row for each specimen and the run's name before each population.

        Returns
        -------
        pandas.DataFrame
            With several measures, the columns are called `POPULATION | MEASURE`.

        Examples
        --------
        >>> gating = gw.simulate_cohort(samples=2, events=500)
        >>> list(gw.table(gating, populations="Lymphocytes").wide())
        ['sample', 'Lymphocytes', 'flags']
        """
        return widen(self.long, self.measures, list(self.orders), as_list(join))

    def save(self, path: FilePath, *, wide: bool = False, join: str | Sequence[str] = ()) -> None:
        """Write the table as CSV, or as a workbook with the notes if the name ends in `.xlsx`.

        Parameters
        ----------
        path
            The file to write.
        wide, join
            Whether to write `wide(join)` instead of `long`. `join` implies it.

        Examples
        --------
        >>> gw.table(gw.simulate_cohort(samples=2, events=500)).save("table.xlsx", wide=True)
        """
        frame = self.wide(join) if wide or join else self.long
        with self.writing(Path(path), "a table") as output:
            write_frame(output.file(), frame, [*self.notes, *self.failures.values()])

    def writing(self, path: Path, kind: str) -> AbstractContextManager[Output]:
        """An output that replaces no input of any of the runs."""
        first, *others = self.gatings.values()
        files = (p for g in others for p in (*g.cohort.paths.values(), *g.provenance.sources) if p)
        return writing(first, path, kind, [*self.inputs, *files])

    def __repr__(self) -> str:
        rows = counted(len(self.long), "row")
        return f"<PopulationTable: {rows} of {some_of(self.measures)}; see .long and .wide()>"

    def _repr_html_(self) -> str:
        return self.long.to_html(
            index=False, max_rows=_ROWS_SHOWN, float_format="{:.4g}".format, na_rep=""
        )
