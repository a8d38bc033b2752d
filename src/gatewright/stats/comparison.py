"""Comparing populations between the groups of a sample sheet."""

import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import stats

from gatewright.data.channels import name_key
from gatewright.data.errors import InputError
from gatewright.data.names import natural_sort
from gatewright.data.sheet import sheet_column
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath
from gatewright.formats.tables.csv_writer import write_csv
from gatewright.formats.tables.sample_sheet import read_sample_sheet
from gatewright.gates.gating import Gating
from gatewright.gates.results import Basis, Table
from gatewright.learn.apply import apply
from gatewright.runs.gate_sources import Gates
from gatewright.stats.group_tests import PAIRED_TESTS, RANK_TESTS, GroupTestResult, Test, run_test
from gatewright.stats.measures import measure_populations

# A column with more values than this is probably an identifier, not a grouping.
MAX_GROUPS = 100
# Column headings that are taken to name donors.
_DONOR = re.compile(r"(donor|subject|patient|participant|animal|mouse)(id|no|number)?")
_MANUAL_COLUMNS = ("difference", "p_value", "q_value")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Tests between groups of samples, as `compare` returns them.

    Attributes
    ----------
    gating, by, measure
        As given to `compare`.
    table
        A row for each population: the test, effects, Benjamini-Hochberg q-value, and each group's
        mean and size. Its `note` names what the row leaves out.
    values
        The values that were tested: a row for each gating, population, group and sample or donor.
    notes
        What was left out of every row, and how donors were treated.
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
    table: pd.DataFrame
    values: pd.DataFrame
    notes: tuple[str, ...]
    inputs: tuple[Path, ...]
    basis: Basis

    @property
    def results(self) -> dict[str, Table]:
        """The tables by title, in the form that `Gating.results` and a report take."""
        title = f"{self.measure} by {self.by}"
        shown = ["population", "test", "difference", "hedges_g", "p_value", "q_value"]
        shown += [column for column in self.table.columns if column.startswith("manual_")]
        tables = {
            f"Comparison of {title}": Table.from_frame(
                self.table[[*shown, "note"]], " ".join(self.notes)
            ),
            f"Values of {title}": Table.from_frame(self.values, kind="group values"),
        }
        return {title: replace(table, basis=self.basis) for title, table in tables.items()}

    def save(self, path: FilePath) -> None:
        """Write `table` as CSV.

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
            write_csv(output.file(), list(self.table.columns), self.table.itertuples(index=False))

    def __repr__(self) -> str:
        return "\n".join([self.table.to_string(index=False), *self.notes])

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False, float_format="{:.3g}".format)


def compare(
    gating: Gating,
    *,
    by: str,
    sheet: FilePath | None = None,
    test: Test = "welch",
    measure: str = "percent_of_parent",
    donor: str | None = None,
    manual: Gates | None = None,
) -> Comparison:
    """Test whether each population differs between groups of samples.

    Parameters
    ----------
    gating
        The gated samples.
    by
        The column of the sample sheet that forms the groups.
    sheet
        A CSV or xlsx sample sheet. By default, the gating's own.
    test
        `"welch"`, `"student"`, `"mann-whitney"`, `"paired"` or `"wilcoxon"`. With more than two
        groups, the corresponding ANOVA, Kruskal-Wallis or Friedman test is used.
    measure
        `"percent_of_parent"`, `"percent_of_total"`, `"count"`, `"percent_of:ANCESTOR"` or
        `"median:MARKER"`.
    donor
        The column that names donors, or `"none"`. By default, a column called donor, subject,
        patient or the like. A donor's samples in one group are averaged. If at least half of the
        donors are in several groups, the test becomes paired.
    manual
        Gates drawn by hand, whose results are given beside the gating's.

    Returns
    -------
    Comparison
        Its `table` has each population's effect sizes, p-value and q-value.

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
    if test not in get_args(Test):
        raise InputError(f"There is no test '{test}'. Choose {', '.join(get_args(Test))}.")
    paths = dict.fromkeys([*gating.samples, *gating.failures]) | gating.cohort.paths
    rows = read_sample_sheet(Path(sheet), paths) if sheet else gating.cohort.sheet
    design, test, notes = _design(gating, rows, by, donor, test)
    gatings = {"automatic": gating}
    if manual is not None:
        gatings["manual"] = apply(manual, gating.cohort.select(design.index), own_only=True)
        notes += gatings["manual"].failures.values()
        if not gatings["manual"].samples:
            raise InputError(f"The manual gates fit no sample. {notes[-1]}")
    tables, values = {}, []
    for name, each in gatings.items():
        wide, failures = measure_populations(each, measure)
        notes += failures.values()
        own = (
            wide.reindex(design.index)
            .groupby([design["group"], design["unit"]], observed=True)
            .mean()
        )
        tables[name] = _test_populations(own, test)
        long = own.reset_index().melt(["group", "unit"], var_name="population").dropna()
        values.append(long.assign(gates=name, group=long["group"].astype(str)))
    table = tables["automatic"]
    for column in _MANUAL_COLUMNS if manual is not None else ():
        table[f"manual_{column}"] = tables["manual"][column]
    inputs = tuple(Path(each) for each in (sheet, manual) if isinstance(each, str | Path))
    table = table.rename_axis("population").reset_index()
    return Comparison(
        gating, by, measure, table, pd.concat(values), tuple(notes), inputs, gating.basis(rows)
    )


def _design(
    gating: Gating, rows: Mapping[str, Mapping[str, str]], by: str, donor: str | None, test: Test
) -> tuple[pd.DataFrame, Test, list[str]]:
    """Return each usable sample's group and independent unit, the test that suits, and notes."""
    sheet = partial(sheet_column, rows, gating.samples)
    groups = sheet(by)
    headings = dict.fromkeys(heading for row in rows.values() for heading in row)
    donor = donor or next((h for h in headings if _DONOR.fullmatch(name_key(h))), "none")
    donors = {} if name_key(donor) in ("none", name_key(by)) else sheet(donor)
    notes = _note_naming(
        "These rows of the sheet have no gated sample", rows.keys() - gating.samples.keys()
    )
    notes += _note_naming(
        f"These samples have no {by} and are left out", gating.samples.keys() - groups.keys()
    )
    order = natural_sort(set(groups.values()))
    if not 2 <= len(order) <= MAX_GROUPS:
        raise InputError(
            f"'{by}' forms {len(order)} groups, and a comparison needs 2 to {MAX_GROUPS}."
        )
    design = pd.DataFrame(
        {"group": pd.Categorical(list(groups.values()), order)}, index=list(groups)
    )
    design["unit"] = [donors.get(name, f"sample {name}") if donors else name for name in groups]
    if donors:
        notes += _note_naming(
            f"These samples have no {donor}, and count as one each", groups.keys() - donors.keys()
        )
    if design.duplicated().any():
        notes.append(f"Samples of one {donor} in one group are averaged.")
    groups_per_unit = design.groupby("unit")["group"].nunique()
    in_several_groups = groups_per_unit.index[groups_per_unit > 1]
    if test not in PAIRED_TESTS and 2 * len(in_several_groups) >= len(groups_per_unit):
        test = "wilcoxon" if test in RANK_TESTS else "paired"
        notes.append(
            f"Each {donor} is in several groups, so the test is paired. --donor none undoes that."
        )
    elif test not in PAIRED_TESTS:
        notes += _note_naming(
            f"These are in several groups, unlike most by {donor}, and are left out",
            in_several_groups,
        )
        design = design[~design["unit"].isin(in_several_groups)]
    elif not len(in_several_groups):
        raise InputError(
            "A paired test needs donors that are in several groups. Name their column with --donor."
        )
    return design, test, notes


def _note_naming(what: str, names: Collection[str]) -> list[str]:
    return [f"{what}: {', '.join(natural_sort(names))}."] if len(names) else []


def _test_populations(values: pd.DataFrame, test: Test) -> pd.DataFrame:
    """`values` has a row per group and unit, and a column per population."""
    table = pd.DataFrame.from_dict(
        {p: _test_population(values[p], test) for p in values}, orient="index"
    )
    tested = table["p_value"].notna()
    table.insert(3, "q_value", np.nan)
    table.loc[tested, "q_value"] = stats.false_discovery_control(table.loc[tested, "p_value"])
    return table[[*table.columns.drop("note"), "note"]]


def _test_population(values: "pd.Series[float]", test: Test) -> dict[str, Any]:
    notes = _note_naming("No value", set(values.index[values.isna()].get_level_values("unit")))
    wide = values.dropna().unstack("group")
    too_small = [str(group) for group in wide if wide[group].count() < 2]
    notes += _note_naming("Fewer than two values in", too_small)
    wide = wide.drop(columns=too_small)
    if test in PAIRED_TESTS:
        notes += _note_naming("Not in every group", wide.index[wide.isna().any(axis=1)])
        wide = wide.dropna()
    groups = {str(group): wide[group].dropna().to_numpy() for group in wide}
    outcome = GroupTestResult()
    if len(groups) < 2 or min(map(len, groups.values())) < 2:
        notes.append("Too few values to test.")
    elif np.ptp(np.concatenate(list(groups.values()))) == 0:
        notes.append("All values are the same.")
    else:
        with warnings.catch_warnings():  # A group without spread gives no p-value, which is noted.
            warnings.simplefilter("ignore")
            outcome = run_test(test, list(groups.values()))
        if np.isnan(outcome.p_value):
            notes.append("A group has no spread; try mann-whitney.")
    row: dict[str, Any] = outcome._asdict()
    row["contrast"] = " - ".join([list(groups)[-1], next(iter(groups))]) if outcome.test else ""
    for group, own in groups.items():
        row |= {f"mean_{group}": own.mean() if len(own) else np.nan, f"n_{group}": len(own)}
    return row | {"note": " ".join(notes)}
