"""A number for each sample and population. Tables, comparisons, exports and figures start here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sheet import cell_number, sheet_column
from gatewright.data.wording import counted, some_of
from gatewright.gates.frequency import CountGrid
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import ROOT
from gatewright.runs.cluster import Scheduler
from gatewright.stats.tables.marker_measures import measure_markers
from gatewright.stats.tables.measure_names import EVERY_MARKER, Measure

_UNDEFINED = {
    "geometric_mean": "values at or below zero",
    "robust_cv": "median at or below zero",
}


@dataclass
class Measured:
    """Measures of one gating.

    Attributes
    ----------
    grids
        For each measure, a row per sample and a column per population that it applies to.
    remarks
        Why a value is blank or doubtful, by sample and population.
    unavailable
        For each measure that this gating cannot give at all, the reason.
    failures
        For each sample whose events could not be read, the reason.
    """

    grids: dict[Measure, pd.DataFrame] = field(default_factory=dict)
    remarks: dict[tuple[str, str], dict[str, None]] = field(default_factory=dict)
    unavailable: dict[Measure, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def remark(self, where: pd.DataFrame, text: str) -> None:
        """Attach a remark to each cell that is true in a grid."""
        samples, paths = list(where.index), list(where.columns)
        for row, column in np.argwhere(where.to_numpy(bool)).tolist():
            self.remarks.setdefault((samples[row], paths[column]), {})[text] = None

    def only_grid(self) -> pd.DataFrame:
        """The grid of a job that takes one measure. Raises if there is none."""
        if self.unavailable:
            raise InputError(next(iter(self.unavailable.values())))
        if len(self.grids) != 1:
            raise InputError(f"Name one marker. '{EVERY_MARKER}' goes only with `table`.")
        ((measure, grid),) = self.grids.items()
        if not len(grid.columns):
            raise InputError(f"None of the chosen populations has a {measure.name}.")
        return grid


def measure_populations(
    gating: Gating,
    measures: Sequence[Measure],
    paths: Collection[str] | None = None,
    min_events: int = 0,
    scheduler: "Scheduler | None" = None,
    progress: Progress = silent,
) -> Measured:
    """Measure these populations, or all. A value that rests on under `min_events` is left blank."""
    if min_events < 0:
        raise InputError(f"`min_events=...` is a number of events, and cannot be {min_events}.")
    shown = [each.path for each in gating.strategy if paths is None or each.path in paths]
    counts = CountGrid(gating.strategy, {name: own.counts for name, own in gating.samples.items()})
    measured = Measured()

    def add(measure: Measure, values: pd.DataFrame, events: pd.DataFrame | None) -> None:
        values = values[[path for path in shown if path in values]]
        if events is not None and min_events:
            too_few = (events[values.columns] < min_events) & values.notna()
            measured.remark(too_few, f"no {measure.name}: under {counted(min_events, 'event')}")
            values = values.mask(too_few)
        measured.grids[measure] = values

    of_markers = [measure for measure in measures if measure.needs_events]
    markers = (
        measure_markers(gating, of_markers, shown, scheduler, progress) if of_markers else None
    )
    if markers:
        measured.failures, measured.notes = markers.failures, markers.notes
    for measure in measures:
        if markers is None or not measure.needs_events:
            try:
                add(measure, *_from_counts(gating, counts, measure, measured.notes))
            except InputError as error:
                measured.unavailable[measure] = str(error)
            continue
        lacking = markers.missing[measure.subject]
        reasons = lacking | markers.failures
        if reasons and len(reasons) == len(gating.samples):
            measured.unavailable[measure] = next(iter(reasons.values()))
            continue
        if lacking:
            reason = next(iter(lacking.values()))
            measured.notes.append(f"There is no {measure.subject} in {some_of(lacking)}. {reason}")
        for each, values in markers.grids[measure].items():
            add(each, values, counts.counts)
            if not reasons and measure.kind not in _UNDEFINED:
                continue
            blank = values.isna() & (counts.counts[shown] > 0)
            is_unread = blank.index.isin(reasons)
            measured.remark(blank[blank.index.isin(lacking)], f"no marker {each.subject}")
            measured.remark(blank[blank.index.isin(markers.failures)], "file not read")
            if measure.kind in _UNDEFINED and blank[~is_unread].any(axis=None):
                measured.remark(blank[~is_unread], f"no {each.name}: {_UNDEFINED[each.kind]}")
                measured.notes.append(
                    f"{measure.name} is blank where a population has {_UNDEFINED[each.kind]}."
                )
    return measured


def measure_grid(gating: Gating, measure: str = "percent_of_parent") -> pd.DataFrame:
    """One measure, with a row per sample and a column per population."""
    return measure_populations(gating, [Measure.parse(measure)]).only_grid()


def _from_counts(
    gating: Gating, grid: CountGrid, measure: Measure, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The values, and the counts that they were divided by."""
    wholes = parents = grid.parents
    match measure.kind:
        case "count":
            return grid.counts, None
        case "parent_count":
            return grid.counts_of(parents).where(grid.counts.notna()), None
        case "per_volume":
            return _per_volume(gating, grid, measure.subject, notes)
        case "percent_of_total":
            wholes = dict.fromkeys(parents, ROOT)
        case "percent_of_grandparent":
            wholes = {path: parents[parent] for path, parent in parents.items() if parent != ROOT}
        case "percent_of":
            ancestor, wholes = gating.strategy[measure.subject].path, {}
            for path, parent in parents.items():
                if parent == ancestor or parent in wholes:
                    wholes[path] = ancestor
            if not wholes:
                raise InputError(
                    f"'{measure.subject}' has no populations below it. Name an ancestor."
                )
    return grid.percent_of(wholes), grid.counts_of(wholes)


def _per_volume(
    gating: Gating, grid: CountGrid, subject: str, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Counts over the volume acquired, or relative to a population of known concentration."""
    beads, _, amount = (part.strip() for part in subject.rpartition(":"))
    if not beads and amount in gating.strategy:
        raise InputError(
            f"Give the concentration of '{amount}' in the sample too, as a number or a column of "
            f"the sheet: per_volume:{amount}:CONCENTRATION."
        )
    amounts = _amounts(gating, amount)
    if unknown := list(amounts.index[amounts.isna()]):
        notes.append(f"There is no {amount} for {some_of(unknown)}, and so no cells per volume.")
    if not beads:
        return grid.counts.div(amounts, axis=0), None
    wholes = dict.fromkeys(grid.parents, gating.strategy[beads].path)
    return grid.percent_of(wholes).mul(amounts / 100, axis=0), grid.counts_of(wholes)


def _amounts(gating: Gating, source: str) -> "pd.Series[float]":
    """Each sample's volume or concentration: one number for all, or a column of the sheet."""
    is_number = not source.strip("0123456789.,-") or cell_number(source) is not None
    cells = (
        dict.fromkeys(gating.samples, source)
        if is_number
        else sheet_column(gating.cohort.sheet, gating.samples, source)
    )
    numbers = {name: cell_number(cell) for name, cell in cells.items()}
    for name, number in numbers.items():
        if number is None or number <= 0:
            place = "The measure" if is_number else f"The sheet's '{source}' for {name}"
            raise InputError(
                f"{place} has '{cells[name]}'. Write a number above zero, with no unit and no "
                "thousands separator."
            )
    return pd.Series(numbers, list(gating.samples), dtype=float)
