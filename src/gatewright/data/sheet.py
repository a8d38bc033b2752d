"""The sample sheet: each sample's donor, batch, treatment and so on, all as text."""

from collections.abc import Iterable, Mapping

from gatewright.data.channels import name_key
from gatewright.data.errors import InputError, suggestion
from gatewright.data.names import text_key

Row = Mapping[str, str]
Sheet = Mapping[str, Row]
"""Rows by sample name. A row that matches no sample is kept under the name written in it."""

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?"}


def sheet_column(sheet: Sheet, samples: Iterable[str], heading: str) -> dict[str, str]:
    """A column, for the samples that have a value in it. `Donor 1` and `donor 1` become one."""
    headings = {name_key(each): each for row in sheet.values() for each in row}
    if not headings:
        raise InputError(f"'{heading}' needs a sample sheet. Give one with --metadata.")
    if name_key(heading) not in headings:
        hint = suggestion(heading, headings.values())
        raise InputError(f"The sample sheet has no column '{heading}'.{hint}")
    spellings: dict[str, str] = {}
    column = {}
    for name in samples:
        for each, cell in sheet.get(name, {}).items():
            if name_key(each) == name_key(heading) and cell.casefold() not in _MISSING:
                column[name] = spellings.setdefault(text_key(cell), cell)
    return column


def merge_sheets(old: Sheet, new: Sheet) -> Sheet:
    """The new sheet's cells replace the old one's. Other rows and columns stay."""
    merged = dict(old)
    for name, row in new.items():
        columns = set(map(name_key, row))
        others = {h: cell for h, cell in old.get(name, {}).items() if name_key(h) not in columns}
        merged[name] = {**others, **row}
    return merged
