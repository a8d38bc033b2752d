"""The sample sheet as a table of conditions: choosing samples, and seeing how they differ."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from gatewright.data.channels import name_key
from gatewright.data.errors import InputError
from gatewright.data.group_order import group_order
from gatewright.data.names import path_keys, sample_name, text_key
from gatewright.data.sheet import (
    Sheet,
    cell_number,
    find_heading,
    sheet_column,
    sheet_headings,
)
from gatewright.data.wording import some_of
from gatewright.formats.tables.pages import TableLike
from gatewright.formats.tables.sample_sheet import read_sample_sheet
from gatewright.gates.gating import Gating

Values = Mapping[str, object]
"""For each column of the sheet, a value or a list of values."""

BLANK = "a blank cell"
# Samples that differ only in such a column are repeats of one condition.
_REPLICATE = re.compile(
    r"(tech(nical)?)?(rep|replicate|repeat|duplicate|aliquot|well)(id|no|nr|number)?"
)


def with_given_sheet(gating: Gating, sheet: TableLike | None) -> Gating:
    """The gating with this sheet in place of its own, if one is given."""
    if sheet is None:
        return gating
    paths = (
        dict.fromkeys([*gating.samples, *gating.failures, *gating.removed]) | gating.cohort.paths
    )
    return replace(gating, cohort=gating.cohort.with_sheet(read_sample_sheet(sheet, paths)))


def only_samples(gating: Gating, names: Iterable[str]) -> Gating:
    return replace(gating, samples={name: gating.samples[name] for name in names})


def as_list(given: object) -> list[str]:
    """One name or value, or several, as a list of text."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(each) for each in (given if is_several else [given])]  # type: ignore[attr-defined]


class Conditions:
    """Each sample's cells, in the sheet's order. A missing cell is `""`.

    Parameters
    ----------
    names
        Each sample's own name, by its key in `sheet`. The column `sample` has these, unless the
        sheet uses that heading for something else.
    """

    def __init__(self, sheet: Sheet, names: Mapping[str, str]) -> None:
        keys = list(dict.fromkeys([*(key for key in sheet if key in names), *names]))
        columns = {heading: sheet_column(sheet, keys, heading) for heading in sheet_headings(sheet)}
        columns = {
            heading: cells
            for heading, cells in columns.items()
            if name_key(heading) != "sample"
            or not all(_names_sample(cell, names[key]) for key, cell in cells.items())
        }
        self.headings = list(columns)
        if "sample" not in map(name_key, columns):
            columns["sample"] = dict(names)
        self.cells = pd.DataFrame(columns, keys, dtype=object).fillna("")

    def heading(self, name: str) -> str:
        return find_heading(
            name, list(self.cells.columns) if name_key(name) == "sample" else self.headings
        )

    def headings_of(self, names: str | Sequence[str]) -> list[str]:
        return [self.heading(name) for name in as_list(names)]

    def value(self, heading: str, typed: str) -> str:
        """The column's spelling of a value. `0` finds `0.0`, if nothing else is that number."""
        values = group_order(filter(None, self.cells[heading]))
        spellings = {text_key(typed), text_key(sample_name(typed))}
        found = [each for each in values if text_key(each) in spellings]
        if not found and (number := cell_number(typed)) is not None:
            found = [each for each in values if cell_number(each) == number]
        if len(found) != 1:
            blanks = (
                " Blank and NA cells count as missing." if "" in set(self.cells[heading]) else ""
            )
            raise InputError(
                f"No gated sample has '{typed}' as its {heading}.{blanks} Choose from "
                f"{some_of(values)}."
                if values
                else f"No gated sample has a value for '{heading}'. Fill in that column."
            )
        return found[0]

    def having(self, column: str, values: object) -> "pd.Series[bool]":
        heading = self.heading(column)
        return self.cells[heading].isin([self.value(heading, each) for each in as_list(values)])

    def select(self, where: Values, exclude: Values, ignoring: str = "") -> list[str]:
        """The samples that meet all of `where` and none of `exclude`, in all columns but one."""
        kept = pd.Series(True, self.cells.index)
        for given, is_wanted in ((where, True), (exclude, False)):
            for column, values in given.items():
                if self.heading(column) != ignoring:
                    kept &= self.having(column, values) == is_wanted
        if not kept.any():
            raise InputError("No gated sample is left. Check `where=...` and `exclude=...`.")
        return list(kept.index[kept])

    def factors(self, samples: Sequence[str], besides: Collection[str]) -> list[str]:
        """The columns that sort these samples into kinds, unlike file names and measurements."""
        cells = self.cells.loc[list(samples)]
        filled = {h: cells[h][cells[h] != ""] for h in self.headings if h not in besides}
        return [
            heading
            for heading, own in filled.items()
            if own.nunique() > 1
            and 2 * own.duplicated(keep=False).sum() > len(own)
            and not _REPLICATE.fullmatch(name_key(heading))
        ]

    def grouped(
        self, samples: Iterable[str], by: Sequence[str]
    ) -> dict[tuple[str, ...], list[str]]:
        """The samples for each combination of these columns' cells."""
        groups: dict[tuple[str, ...], list[str]] = {}
        cells = self.cells.loc[list(samples), list(by)]
        for name, *key in cells.itertuples(name=None):
            groups.setdefault(tuple(key), []).append(name)
        return groups

    def first_difference(
        self, groups: Mapping[tuple[str, ...], Sequence[str]], besides: Collection[str]
    ) -> tuple[tuple[str, ...], str, list[str]] | None:
        """A group whose samples are no replicates, with a column they differ in and its values.

        If it is the blank cells that differ, the last value is `BLANK`.
        """
        for heading in self.factors(list(self.cells.index), besides):
            column = self.cells[heading].to_dict()
            for key, own in groups.items():
                if len({column[name] for name in own} - {""}) > 1:
                    return key, heading, self.distinct(own, heading)
        # Sheets often name the stimulus, and leave the control's cell blank. A remark is rarer.
        several = {key: own for key, own in groups.items() if len(own) > 1}
        for heading in self.headings:
            if heading in besides or _REPLICATE.fullmatch(name_key(heading)):
                continue
            is_blank = (self.cells[heading] == "").to_dict()
            mixed = [key for key, own in several.items() if len({is_blank[n] for n in own}) > 1]
            if 2 * len(mixed) > len(several) > 1:
                return mixed[0], heading, [*self.distinct(several[mixed[0]], heading), BLANK]
        return None

    def distinct(self, samples: Iterable[str], heading: str) -> list[str]:
        return group_order(filter(None, self.cells[heading][list(samples)]))


def describe_group(by: Sequence[str], key: Sequence[str]) -> str:
    """`donor=D1 visit=Day 0`."""
    return " ".join(f"{h}={cell}" for h, cell in zip(by, key, strict=True)) or "the study"


def _names_sample(cell: str, name: str) -> bool:
    return text_key(name).endswith(sample_name((*path_keys(cell), "")[0]))
