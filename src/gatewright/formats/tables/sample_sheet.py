"""Reading a sample sheet, and finding the column that names the samples."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.data.names import path_keys, sample_name, text_key
from gatewright.data.sheet import Sheet
from gatewright.data.sheet_matching import NamedRow, SampleNames, match_rows
from gatewright.formats.tables.pages import Rows, TableLike, sheet_pages, table_name

_SAMPLE_HEADING = re.compile(r"(fcs|sample)?[ _.]?(file|sample|\$?fil|fcs)?[ _.]?(name|id|path)?")
_ROW_NUMBER_HEADING = re.compile(
    r"|#|(row|line|order|index|no|nr|n|number)\.?( ?(#|no\.?|number))?"
)


def read_sample_sheet(table: TableLike, samples: Mapping[str, Path | None]) -> Sheet:
    """The sheet of these samples, which are given by name with their files."""
    return match_rows(read_named_rows(table, samples), samples)


def read_named_rows(table: TableLike, samples: Mapping[str, Path | None]) -> list[NamedRow]:
    """Each row with the cell that names its sample. That may be in any column."""
    names, title = SampleNames(samples), table_name(table)
    for page in sheet_pages(table):
        lines = (n for n, row in page.items() if any(names.lookup(cell) for cell in row))
        if (first := next(lines, None)) is None:
            continue
        header, body = _split(page, first, title)
        if (column := _name_column(header, body, names, title)) is not None:
            folder = _folder_column(body, column, names)
            return [
                NamedRow(
                    f"{row[folder]}/{row[column]}" if folder is not None else row[column],
                    {heading: cell for heading, cell in zip(header, row, strict=False) if heading},
                    f"{title}, line {line}",
                )
                for line, row in body.items()
                if row[column]
            ]
    name, file = next(iter(samples.items()))
    example = f"'{name}' or '{file.absolute().parent.name}/{file.name}'" if file else f"'{name}'"
    raise InputError(
        f"{title} names none of the samples, such as {example}. Add a column of sample or "
        "file names."
    )


def _split(page: Rows, first_sample: int, title: str) -> tuple[list[str], Rows]:
    """The header, and the rows under it, padded to its width."""
    above = [line for line in page if line < first_sample]
    if not above:
        raise InputError(f"{title} has no header row. Add one that names each column.")
    # The header is the first of the fullest rows. A title above it fills fewer cells.
    start = max(above, key=lambda line: sum(map(bool, page[line])))
    header = page[start]
    body = {n: row for n, row in page.items() if n > start and row != header}
    width = max(map(len, [header, *body.values()]))
    padded = {line: row + [""] * (width - len(row)) for line, row in body.items()}
    return header + [""] * (width - len(header)), padded


def _name_column(header: list[str], body: Rows, names: SampleNames, title: str) -> int | None:
    """The column that names samples. With files such as `1.fcs`, row numbers match by chance."""
    named: dict[int, dict[int, set[str]]] = {}
    strength: dict[int, tuple[bool, bool]] = {}
    has_files = any(sample_name(cell) != cell for row in body.values() for cell in row)
    for column, heading in enumerate(map(text_key, header)):
        hits = {n: set(found) for n, row in body.items() if (found := names.lookup(row[column]))}
        are_numbers = all(body[line][column].isdecimal() for line in hits)
        is_titled = bool(heading and _SAMPLE_HEADING.fullmatch(heading))
        by_chance = (
            are_numbers and not is_titled and (has_files or _ROW_NUMBER_HEADING.fullmatch(heading))
        )
        if hits and not by_chance:
            named[column], strength[column] = hits, (not are_numbers, is_titled)
    if not named:
        return None
    sizes = {column: len(set().union(*hits.values())) for column, hits in named.items()}
    wide = [column for column in named if 2 * sizes[column] > max(sizes.values())]
    best = max(wide, key=lambda column: (strength[column], sizes[column]))
    for rival in (column for column in wide if strength[column] == strength[best]):
        if any(not named[best].get(line, own) & own for line, own in named[rival].items()):
            raise InputError(
                f"{title} names the samples both in '{header[best]}' and, differently, in "
                f"'{header[rival]}'. Head only the right one 'file', and add .fcs to its cells."
            )
    return best


def _folder_column(body: Rows, column: int, names: SampleNames) -> int | None:
    """Where file names repeat, a column such as `plate` that holds each file's folder."""
    rows = [row for row in body.values() if row[column]]
    found = [names.lookup(row[column]) for row in rows]
    uses = Counter(text_key(row[column]) for row in rows)
    repeats = max(uses.values()) > 1 or any(len(each) > 1 for each in found)
    if not repeats or any(len(path_keys(row[column])) > 1 for row in rows):
        return None
    hits = Counter(
        other
        for row, samples in zip(rows, found, strict=True)
        for other, cell in enumerate(row)
        if other != column and any(names.folders(name)[:1] == (text_key(cell),) for name in samples)
    )
    return hits.most_common(1)[0][0] if hits else None
