"""The sample sheet: a row per sample, with its donor, batch, treatment and so on."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from gatewright.data.cohort import Sheet
from gatewright.data.errors import InputError
from gatewright.formats.sample_names import sample_name
from gatewright.formats.tables.pages import Rows, sheet_pages


def read_sample_sheet(path: Path, samples: Iterable[str]) -> Sheet:
    """Each sample's cells by column. The names may be in any column, with or without `.fcs`.

    Rows that name no sample of the cohort are kept, under the name that they give.
    """
    names = {_key(name): name for name in samples}

    def named(cell: str) -> str | None:
        location = PureWindowsPath(cell)
        own = _key(sample_name(location.name))
        return names.get(f"{_key(location.parent.name)}_{own}") or names.get(own)

    for rows in sheet_pages(path):
        hits = [i for row in rows.values() for i, cell in enumerate(row) if cell and named(cell)]
        if hits:
            column = max(sorted(set(hits)), key=hits.count)
            keys = {
                line: named(row[column]) or row[column]
                for line, row in rows.items()
                if len(row) > column and row[column]
            }
            first = min(line for line, key in keys.items() if _key(key) in names)
            return _by_sample(rows, keys, first, path)
    raise InputError(
        f"{path.name} names none of the samples, such as '{next(iter(names.values()))}'. Add a "
        "column of sample or file names."
    )


def _key(name: str) -> str:
    """A Mac spells the accents in a file's name differently from a spreadsheet."""
    return unicodedata.normalize("NFKC", name).casefold()


def _by_sample(rows: Rows, keys: dict[int, str], first_sample: int, path: Path) -> Sheet:
    above = [line for line in rows if line < first_sample]
    if not above:
        raise InputError(f"{path.name} has no header row. Add one that names each column.")
    # A title fills fewer cells than the header, which comes before any other row as full.
    header_line = max(above, key=lambda line: sum(map(bool, rows[line])))
    header = rows[header_line]
    sheet: dict[str, dict[str, str]] = {}
    for line, key in keys.items():
        if line > header_line and rows[line] != header:
            cells = rows[line] + [""] * len(header)
            row = {heading: cell for heading, cell in zip(header, cells, strict=False) if heading}
            if sheet.setdefault(key, row) != row:
                raise InputError(f"{path.name}, line {line}: '{key}' has another row. Keep one.")
    return sheet
