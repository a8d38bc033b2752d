"""Comparing populations between the groups of a sample sheet."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import pandas as pd

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath
from gatewright.formats.tables.frames import write_frame
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gating import Gating
from gatewright.gates.results import Basis, Table
from gatewright.learn.apply import apply
from gatewright.runs.cluster import Scheduler
from gatewright.runs.gate_sources import Gates
from gatewright.stats.groups.contrasts import tabulate_contrasts
from gatewright.stats.groups.design import design_of, note_naming
from gatewright.stats.groups.donors import find_donors
from gatewright.stats.groups.group_tests import TEST_NAMES, Test
from gatewright.stats.tables.background import Background, Control, match_controls
from gatewright.stats.tables.conditions import (
    Conditions,
    Values,
    as_list,
    only_samples,
    with_given_sheet,
)
from gatewright.stats.tables.measure_names import Measure
from gatewright.stats.tables.measures import measure_populations

# How the titles of a run's two tables begin, and a note that the report's summary repeats.
TABLE_TITLE = "Comparison of "
VALUES_TITLE = "Values of "
FLAGGED_NOTE = "These samples fail a check, and are included"
_MAIN_COLUMNS = ["difference", "p_value", "q_value"]
_REPORTED = (
    "^(population|contrast|group|reference|test|(reference_)?(n|mean|median)|hedges_g"
    "|difference(_low|_high)?|[pq]_value|overall_(test|q_value)|manual_.*|left_out|note)$"
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Tests between groups of samples, as `compare` returns them.

    Attributes
    ----------
    gating, by, measure
        As given to `compare`.
    groups, reference
        The groups in order, and the one that the others are compared with.
    test
        The test that was used, by the name that `compare` takes.
    donor
        The column that names donors, or `""` if each sample counts as independent.
    scope
        What was chosen and subtracted, such as `"where visit=Day 7; minus stim=none"`, or `""`.
    table
        A row for each population and contrast: both groups' sizes and means, the difference with
        its 95% interval, Hedges' g, the p-value, the Benjamini-Hochberg q-value, and the donors
        that were `left_out`. With three or more groups, the `overall_` columns test them all.
    values
        Exactly the values that were tested, with a row for each gating, population, group and
        donor or sample. Where contrasts pair different donors, each has its own reference rows.
    notes
        What was compared, what was left out of every row, and how donors were treated.
    failures
        For each sample whose events could not be read, the reason.
    inputs
        The files that were read, which `save` refuses to replace.
    basis
        Digests of the counts and the sheet. A run drops the results when they change.
    results
        `table` and `values` by title, to give to `keep_results`.
    """

    gating: Gating
    by: str
    measure: str
    groups: tuple[str, ...]
    reference: str
    test: Test
    donor: str
    scope: str
    table: pd.DataFrame
    values: pd.DataFrame
    notes: tuple[str, ...]
    failures: dict[str, str]
    inputs: tuple[Path, ...]
    basis: Basis

    @property
    def results(self) -> dict[str, Table]:
        """The tables by title, in the form that `Gating.results` and a report take."""
        title = f"{self.measure} by {self.by}" + (f" ({self.scope})" if self.scope else "")
        tables = {
            TABLE_TITLE + title: Table.from_frame(
                self.table.filter(regex=_REPORTED), "\n".join(self.notes)
            ),
            VALUES_TITLE + title: Table.from_frame(self.values, kind="group values"),
        }
        return {title: replace(table, basis=self.basis) for title, table in tables.items()}

    def save(self, path: FilePath) -> None:
        """Write `table` as CSV, or as a workbook with the notes if the name ends in `.xlsx`.

        Parameters
        ----------
        path
            The file to write.

        Examples
        --------
        >>> from pathlib import Path
        >>> gating = gw.simulate_cohort(samples=4, events=500)
        >>> rows = ["sample,arm", "flow01,A", "flow02,A", "flow03,B", "flow04,B"]
        >>> _ = Path("sheet.csv").write_text("\\n".join(rows))
        >>> gw.compare(gating, by="arm", sheet="sheet.csv").save("tests.csv")
        """
        with writing(self.gating, Path(path), "a comparison", self.inputs) as output:
            write_frame(output.file(), self.table, [*self.notes, *self.failures.values()])

    def __repr__(self) -> str:
        return "\n".join([self._summary().to_string(index=False, na_rep=""), *self.notes])

    def _repr_html_(self) -> str:
        shown = self._summary().to_html(index=False, float_format="{:.3g}".format, na_rep="")
        return f"{shown}<p>{html.escape(' '.join(self.notes))}</p>"

    def _summary(self) -> pd.DataFrame:
        shown = self.table[["population", "contrast", "n", "reference_n", *_MAIN_COLUMNS, "note"]]
        return shown.assign(population=shown["population"].map(self.gating.strategy.short_names))


def compare(
    gating: Gating,
    *,
    by: str,
    sheet: TableLike | None = None,
    reference: str | float | None = None,
    test: Test | None = None,
    measure: str = "percent_of_parent",
    populations: str | Sequence[str] = (),
    donor: str | None = None,
    where: Values | None = None,
    exclude: Values | None = None,
    subtract: Values | None = None,
    within: str | Sequence[str] = (),
    average: str | Sequence[str] = (),
    min_events: int = 0,
    manual: Gates | None = None,
    scheduler: "Scheduler | None" = None,
    progress: Progress = silent,
) -> Comparison:
    """Test whether each population differs between a reference group and each other group.

    Parameters
    ----------
    gating
        The gated samples.
    by
        The column of the sample sheet that forms the groups.
    sheet
        A CSV or xlsx sample sheet. By default, the gating's own.
    reference
        The group to compare the others with. By default the first that has two donors or samples:
        numbered groups are in order of their numbers, and others in the sheet's order.
    test
        `"welch"`, `"student"`, `"mann-whitney"`, `"paired"` or `"wilcoxon"`. By default `"paired"`
        if most donors are in several groups, and else `"welch"`. With more than two groups, the
        corresponding ANOVA, Kruskal-Wallis or Friedman test is given too.
    measure
        One of the measures of `table`.
    populations
        The names or paths of the populations to test. By default, all.
    donor
        The column that names donors, or `"none"`. By default, a column called donor, subject,
        PTID or the like. A donor's replicates in one group are averaged.
    where, exclude, subtract, min_events, scheduler, progress
        As for `table`. Controls are not compared, unless their column is `by`.
    within
        For `subtract`: the columns that a sample shares with its control. By default, the donor
        and the group.
    average
        Columns in which a donor's samples, or a group's controls, may differ and still be averaged.
    manual
        Gates drawn by hand, whose results are given beside the gating's.

    Returns
    -------
    Comparison
        Its `table` has a row for each population and contrast.

    Examples
    --------
    >>> from pathlib import Path
    >>> gating = gw.simulate_cohort(samples=4, events=500)
    >>> rows = ["sample,arm", "flow01,A", "flow02,A", "flow03,B", "flow04,B"]
    >>> _ = Path("sheet.csv").write_text("\\n".join(rows))
    >>> table = gw.compare(gating, by="arm", sheet="sheet.csv").table
    >>> table.loc[0, ["population", "test", "contrast"]].tolist()
    ['Lymphocytes', 'Welch t', 'B - A']
    """
    if test is not None and test not in get_args(Test):
        raise InputError(f"There is no test '{test}'. Choose {', '.join(get_args(Test))}.")
    if within and not subtract:
        raise InputError("`within=...` goes only with `subtract=...`, to find a sample's control.")
    wanted, where, exclude = Measure.parse(measure), where or {}, exclude or {}
    paths = gating.strategy.paths(populations) or None
    gating = with_given_sheet(gating, sheet)
    conditions = Conditions(gating.cohort.sheet, {name: name for name in gating.samples})
    by, averaged = conditions.heading(by), conditions.headings_of(average)
    control = Control.of(conditions, subtract) if subtract else None
    samples, notes = _choose_samples(gating, conditions, by, where, exclude, control)
    donor = find_donors(conditions, samples, by, donor)
    design = design_of(conditions, samples, by, donor, reference, test, averaged)
    background: Background | None = None
    if control:
        usual = [heading for heading in (donor, by) if heading not in ("", control.heading)]
        shared = conditions.headings_of(within) or usual
        eligible = conditions.select(where, exclude, control.heading)
        background = match_controls(
            conditions, control, list(design.cells), eligible, shared, averaged, "within"
        )
        notes.append(background.note)
    needed = background.needed if background else list(design.cells)
    notes += design.notes
    notes += note_naming(FLAGGED_NOTE, gating.findings.keys() & needed)
    notes += gating.removal_notes
    gatings = {"automatic": only_samples(gating, needed)}
    if manual is not None:
        gatings["manual"] = apply(manual, gating.cohort.select(needed), own_only=True)
        notes += gatings["manual"].failures.values()
        if not gatings["manual"].samples:
            raise InputError(f"The manual gates fit no sample. {notes[-1]}")
    tables, values = {}, []
    failures: dict[str, str] = {}
    for name, each in gatings.items():
        measured = measure_populations(each, [wanted], paths, min_events, scheduler, progress)
        if background:
            background.subtract_from(measured)
        tables[name], tested = tabulate_contrasts(measured.only_grid(), design)
        values.append(tested.assign(gates=name))
        notes += measured.notes
        failures |= measured.failures
    table = tables["automatic"]
    if manual is not None:
        keys = ["population", "contrast"]
        beside = tables["manual"].set_index(keys)[_MAIN_COLUMNS].add_prefix("manual_")
        table = table.join(beside, on=keys)
    scope = _describe_scope(conditions, where, exclude, control, min_events)
    opening = (
        f"{TEST_NAMES[design.test][0]} test of {wanted.label_with('')}, for each {by} against "
        f"{design.reference}{f' ({scope})' if scope else ''}. n counts "
        f"{f'each {donor} once' if donor else 'samples'}."
    )
    labels = {
        "reference": design.reference,
        "test": design.test,
        "by": by,
        "measure": wanted.label_with(str(control or "")),
    }
    return Comparison(
        gating,
        by,
        wanted.name,
        tuple(design.groups),
        design.reference,
        design.test,
        donor,
        scope,
        table,
        pd.concat(values, ignore_index=True).assign(**labels),
        tuple(dict.fromkeys([opening, *notes])),
        failures,
        tuple(Path(each) for each in (sheet, manual) if isinstance(each, str | Path)),
        gating.basis(gating.cohort.sheet),
    )


def _choose_samples(
    gating: Gating,
    conditions: Conditions,
    by: str,
    where: Values,
    exclude: Values,
    control: Control | None,
) -> tuple[list[str], list[str]]:
    """The samples to compare, and notes on what the sheet and the gating do not share."""
    samples, cells = conditions.select(where, exclude), conditions.cells
    if control and control.heading != by:
        samples = [name for name in samples if cells.at[name, control.heading] != control.value]
    ungrouped = {name for name in samples if not cells.at[name, by]}
    unused = gating.cohort.sheet.keys() - gating.samples.keys()
    notes = note_naming("These rows of the sheet have no gated sample", unused)
    notes += note_naming(f"These samples have no {by} and are left out", ungrouped)
    return [name for name in samples if name not in ungrouped], notes


def _describe_scope(
    conditions: Conditions, where: Values, exclude: Values, control: Control | None, min_events: int
) -> str:
    parts = [
        f"{word} {heading}={' or '.join(conditions.value(heading, v) for v in as_list(values))}"
        for word, given in (("where", where), ("without", exclude))
        for heading, values in zip(conditions.headings_of(list(given)), given.values(), strict=True)
    ]
    if control:
        parts.append(f"minus {control}")
    if min_events:
        parts.append(f"at least {min_events:,} events")
    return "; ".join(parts)
