"""A stored comparison between groups: its table, its figure, and what it found."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from gatewright.data.errors import InputError
from gatewright.data.wording import counted, some_of
from gatewright.gates.results import Table
from gatewright.present.chart_panels import MAX_PLOTS
from gatewright.present.figures.samples import group_title
from gatewright.present.group_plots import SMALL_Q, plot_comparison, plots_on_a_page
from gatewright.present.lettering import probability, stated_probability
from gatewright.present.sections.doubtful_gates import Doubtful
from gatewright.present.sections.page import (
    BLANK,
    Column,
    Entry,
    PageTable,
    Section,
    cell_text,
    first_rows,
    svg_picture,
)
from gatewright.present.sections.roster import Roster
from gatewright.stats.groups.comparison import FLAGGED_NOTE, TABLE_TITLE, VALUES_TITLE
from gatewright.stats.groups.design import POOLED_NOTE
from gatewright.stats.tables.measure_names import Measure

# Populations whose difference the summary spells out.
_MAX_TOLD = 3
# With fewer in a group, a t test misses most differences of even 1.2 standard deviations.
_FEW_VALUES = 6
_NUMBERS = r"^(reference_)?(n|mean|median)$|difference|hedges_g|[pq]_value$"
_OLDER = (
    "An older release stored this comparison without its groups' sizes and means, and its figure "
    "may hold donors that the test left out. Compare again before you use it."
)


@dataclass(frozen=True, eq=False)
class StoredComparison:
    """The two tables that `compare` keeps. `subject` is their title, without its first words."""

    subject: str
    tests: Table
    values: pd.DataFrame

    @classmethod
    def among(cls, results: Mapping[str, Table]) -> Iterator["StoredComparison"]:
        for title, table in results.items():
            subject = title.removeprefix(TABLE_TITLE)
            values = results.get(VALUES_TITLE + subject)
            is_whole = values is not None and values.kind == "group values"
            if values and is_whole and subject != title and "q_value" in table.header:
                yield cls(subject, table, values.to_frame())

    @property
    def titles(self) -> tuple[str, str]:
        return TABLE_TITLE + self.subject, VALUES_TITLE + self.subject

    @property
    def by(self) -> str:
        if "by" in self.values and len(self.values):
            return str(self.values["by"].iloc[0])
        return self.subject.partition(" by ")[2]

    @property
    def heading(self) -> str:
        """`% of parent by site`, with any choice of samples."""
        measure, word, rest = self.subject.partition(f" by {self.by}")
        with suppress(InputError):
            measure = Measure.parse(measure).label_with("")
        return measure + word + rest

    @property
    def notes(self) -> list[str]:
        return self.tests.note.splitlines()

    @property
    def is_percentage(self) -> bool:
        return self.subject.startswith("percent")

    @property
    def has_contrasts(self) -> bool:
        return "reference" in self.tests.header


def comparison_section(
    stored: StoredComparison, number: int, roster: Roster, doubtful: Doubtful
) -> Section:
    rows = _by_smallest_q(stored.tests)
    rows["title"] = [roster.titles.get(path, path) for path in rows["population"]]
    section = Section(f"Comparison: {stored.heading}", f"comparison-{number}")
    section.notes += filter(None, [" ".join(stored.notes)])
    if tested := int(rows["q_value"].count()):
        section.notes.append(
            f"q is the p value adjusted for the {counted(tested, 'test')} in this table "
            f"(Benjamini-Hochberg), and * marks q < {SMALL_Q}. The interval is not adjusted. "
            "Populations are in order of their smallest q."
        )
    footnotes = {note: n for n, note in enumerate(dict.fromkeys(filter(None, rows["note"])), 1)}
    section.footnotes = [f"[{n}] {note}" for note, n in footnotes.items()]
    columns = list(_columns(stored, rows))
    if footnotes:
        columns.append(Column("Note", [Entry(n and f"[{footnotes[n]}]") for n in rows["note"]]))
    repeated = 2 if stored.has_contrasts else 1
    section.table = PageTable(columns, repeated, first_rows(rows["population"]))
    if not stored.has_contrasts:
        section.warnings.append(_OLDER)
        section.doubts.append(f"The comparison of {stored.heading} is from an older release.")
    elif "overall_q_value" in rows:
        tests = some_of(list(dict.fromkeys(filter(None, rows["overall_test"]))))
        section.notes += [f"The q of all groups tests them at once ({tests})."] if tests else []
    section.found.append(_found(stored, rows))
    section.doubts += _doubts(stored, rows, doubtful)
    _add_figures(section, stored, list(dict.fromkeys(rows["population"])))
    return section


def _by_smallest_q(table: Table) -> pd.DataFrame:
    rows = table.to_frame()
    rows = rows.astype(dict.fromkeys(rows.filter(regex=_NUMBERS), float))
    smallest = rows.groupby("population")[["q_value", "p_value"]].transform("min")
    keys = smallest.assign(first=pd.factorize(rows["population"])[0], row=range(len(rows)))
    rows = rows.loc[keys.sort_values(list(keys.columns)).index].reset_index(drop=True)
    return rows.fillna(dict.fromkeys(rows.columns.intersection(["note", "overall_test"]), ""))


def _centre(rows: pd.DataFrame) -> str:
    return "median" if "median" in rows else "mean"


def _columns(stored: StoredComparison, rows: pd.DataFrame) -> Iterator[Column]:
    unit = "points" if stored.is_percentage else ""
    yield Column.of("Population", rows["title"])
    if stored.has_contrasts:
        reference, centre = rows["reference"].iloc[0], _centre(rows)
        against = group_title(stored.by, reference)
        yield Column.of(stored.by, rows["group"])
        for prefix, below in (("", ""), ("reference_", against)):
            yield Column.of("n", map(int, rows[f"{prefix}n"]), below)
            yield Column.of(centre.capitalize(), rows[prefix + centre].tolist(), below)
        yield Column.of("Difference", rows["difference"].tolist(), unit)
        ends = rows[["difference_low", "difference_high"]].to_numpy().tolist()
        intervals = [Entry(_interval(*each) or BLANK) for each in ends]
        yield Column("95% interval", intervals, unit, True)
    else:
        yield Column.of("Test", rows["test"])
        yield Column.of("Difference", rows["difference"].tolist(), "last group minus first")
    if rows["hedges_g"].count():
        yield Column.of("Effect size", rows["hedges_g"].tolist(), "Hedges' g")
    yield Column("p", _probabilities(rows["p_value"], 0), is_numeric=True)
    yield Column("q", _probabilities(rows["q_value"]), is_numeric=True)
    if "overall_q_value" in rows and rows["overall_q_value"].count():
        entries = zip(
            _probabilities(rows["overall_q_value"]), rows.duplicated("population"), strict=True
        )
        once = [Entry("") if is_repeat else entry for entry, is_repeat in entries]
        yield Column("q", once, "all groups", True)
    if "manual_q_value" in rows:
        yield Column.of("Difference", rows["manual_difference"].tolist(), "manual gates")
        yield Column("q", _probabilities(rows["manual_q_value"]), "manual gates", True)


def _probabilities(values: Iterable[float], marked_below: float = SMALL_Q) -> list[Entry]:
    return [
        Entry(BLANK if math.isnan(p) else probability(p), "small-q" if p < marked_below else "")
        for p in values
    ]


def _interval(low: float, high: float) -> str:
    return "" if math.isnan(low + high) else f"{cell_text(low)} to {cell_text(high)}"


def _found(stored: StoredComparison, rows: pd.DataFrame) -> str:
    opening, tested = f"Comparing {stored.heading}", rows.dropna(subset="q_value")
    if not len(tested):
        return f"{opening}, nothing could be tested."
    small = tested[tested["q_value"] < SMALL_Q].sort_values("q_value", kind="stable")
    best, total = small.drop_duplicates("population"), tested["population"].nunique()
    against = ""
    if stored.has_contrasts:
        against = f" from {group_title(stored.by, rows['reference'].iloc[0])}"
    if len(best):
        text = (
            f"{opening}, {len(best)} of {counted(total, 'population')} "
            f"{'differs' if len(best) == 1 else 'differ'}{against} (q < {SMALL_Q})"
        )
        if not stored.has_contrasts:
            return f"{text}: {some_of(list(best['title']))}."
        told = [_tell(stored, own.sort_index()) for _, own in small.groupby("title", sort=False)]
        others = [f"The others are {some_of(list(best['title'][_MAX_TOLD:]))}."]
        text = "\n".join([f"{text}.", *told[:_MAX_TOLD], *others[: len(told) > _MAX_TOLD]])
    else:
        text = (
            f"{opening}, no population was shown to differ{against}: the "
            f"smallest q is {probability(tested['q_value'].min())}."
        )
    if "overall_q_value" in rows:
        only = rows[(rows["overall_q_value"] < SMALL_Q) & ~rows["title"].isin(best["title"])]
        if titles := list(dict.fromkeys(only["title"])):
            text += (
                f"\nTesting all groups at once, q < {SMALL_Q} for {some_of(titles)}, in which no "
                f"single group differs{against}."
            )
    return text


def _tell(stored: StoredComparison, rows: pd.DataFrame) -> str:
    """A population's largest difference among these rows, and the groups of the others."""
    records, centre = rows.to_dict("records"), _centre(rows)
    row = max(records, key=lambda each: abs(each["difference"]))
    others = [group_title(stored.by, each["group"]) for each in records if each is not row]
    direction = {1: "is higher", -1: "is lower"}.get(
        (row["difference"] > 0) - (row["difference"] < 0), "differs"
    )
    unit = "%" if stored.is_percentage else ""
    return (
        f"{row['title']} {direction} in {group_title(stored.by, row['group'])}: {centre} "
        f"{cell_text(row[centre])}{unit} against {cell_text(row[f'reference_{centre}'])}{unit} "
        f"(n = {row['n']:.0f} and {row['reference_n']:.0f}, {stated_probability(row['q_value'])})."
        + (f" It also differs in {some_of(others)}." if others else "")
    )


def _doubts(stored: StoredComparison, rows: pd.DataFrame, doubtful: Doubtful) -> list[str]:
    """One paragraph on what weakens the comparison, if anything does."""
    tested, reasons = rows.dropna(subset="q_value"), []
    if stored.has_contrasts and len(tested):
        sizes = tested[["n", "reference_n"]].min(axis=1)
        if sizes.median() < _FEW_VALUES:
            span = " to ".join(dict.fromkeys(f"{n:.0f}" for n in (sizes.min(), sizes.max())))
            reasons.append(f"n is only {span}, so a real difference could well be missed.")
    if untested := len(rows) - len(tested):
        reasons.append(f"{untested:,} of its {counted(len(rows), 'row')} could not be tested.")
    lacks_donors = "left_out" in tested and any(tested["left_out"])
    if lacks_donors or any("are left out" in note for note in stored.notes):
        reasons.append("Some samples or donors are left out, and its notes name them.")
    reasons += [note for note in stored.notes if note.startswith(POOLED_NOTE)]
    if any(note.startswith(FLAGGED_NOTE) for note in stored.notes):
        reasons.append("It includes samples that fail a check.")
    shaky = {path for own in doubtful.values() for path in own}
    small = tested[(tested["q_value"] < SMALL_Q) & tested["population"].isin(shaky)]
    if titles := list(dict.fromkeys(small["title"])):
        reasons.append(f"Some samples have a doubtful gate for {some_of(titles)}.")
    return [f"Comparing {stored.heading}: {' '.join(reasons)}"] if reasons else []


def _add_figures(section: Section, stored: StoredComparison, paths: list[str]) -> None:
    """A figure for each printed page, with the populations in the table's order."""
    values = dict(iter(stored.values.groupby("population")))
    drawn = [path for path in paths if path in values]
    if len(drawn) > MAX_PLOTS:
        section.footnotes.append(f"The figures show the first {MAX_PLOTS} populations.")
    drawn = drawn[:MAX_PLOTS]
    pages = max(math.ceil(len(drawn) / plots_on_a_page(stored.values)), 1)
    step = max(math.ceil(len(drawn) / pages), 1)
    for first in range(0, len(drawn), step):
        figure = plot_comparison(pd.concat(values[path] for path in drawn[first : first + step]))
        section.figures.append(svg_picture(figure, f"The values of {stored.heading}"))
