"""The sample sheet: each sample's donor, batch, treatment and so on, all as text."""

import re
from collections.abc import Collection, Iterable, Mapping

from gatewright.data.channels import name_key
from gatewright.data.errors import InputError, suggestion
from gatewright.data.names import text_key

Row = Mapping[str, str]
Sheet = Mapping[str, Row]
"""Rows by sample name. A row that matches no sample is kept under the name written in it."""

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
# A minus after a letter is a hyphen: `Day -7` is negative, and `Stim-7` is not.
_NUMBER = re.compile(r"(?:(?<![^ ])-)?\d+(?:[.,]\d+)?(?:e[-+]?\d\d?\b)?")
# A comma that could part thousands as well as decimals.
_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def sheet_headings(sheet: Sheet) -> list[str]:
    """The columns, each under its first spelling."""
    spellings: dict[str, str] = {}
    for heading in dict.fromkeys(each for row in sheet.values() for each in row):
        spellings.setdefault(name_key(heading), heading)
    return list(spellings.values())


def find_heading(name: str, headings: Collection[str]) -> str:
    """The heading that `name` means, whatever its letter case and punctuation."""
    if not headings:
        raise InputError(f"'{name}' needs a sample sheet. Give one with `sheet=...`.")
    for heading in headings:
        if name_key(heading) == name_key(name):
            return heading
    raise InputError(f"The sample sheet has no column '{name}'.{suggestion(name, headings)}")


def sheet_column(sheet: Sheet, samples: Iterable[str], heading: str) -> dict[str, str]:
    """A column, for the samples that have a value in it. `Donor 1` and `donor 1` become one."""
    find_heading(heading, sheet_headings(sheet))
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


def cell_number(cell: str) -> float | None:
    """A cell's value, if it is one number with either decimal mark. `1,000` could be two."""
    if not _NUMBER.fullmatch(text_key(cell)) or _AMBIGUOUS_NUMBER.fullmatch(cell):
        return None
    return float(text_key(cell).replace(",", "."))


def split_numbers(cell: str) -> tuple[str, list[float]]:
    """A cell's words and its numbers: `Day -7` is `day#` and -7, and `2 weeks` is `#week` and 2."""
    text = text_key(cell).replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+\D*", text):
        text = text.replace(",", "")
    numbers = [float(each.replace(",", ".")) for each in _NUMBER.findall(text)]
    return re.sub(r"[ _]|(?<=\w\w\w)s$", "", _NUMBER.sub("#", text)), numbers
