"""Writing Excel workbooks in which text is never taken for a formula."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from pathlib import Path
from typing import Protocol

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell
from openpyxl.styles import Font

from gatewright.data.errors import InputError
from gatewright.formats.atomic import atomic_path


class Page(Sized, Iterable[Sequence[object]], Protocol):
    """A header, and the rows under it. `None` leaves a cell empty."""


# Excel's own limits.
_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384


def write_workbook(path: Path, pages: Mapping[str, Page]) -> None:
    for rows in pages.values():
        columns = len(next(iter(rows)))
        if len(rows) > _MAX_ROWS or columns > _MAX_COLUMNS:
            raise InputError(
                f"{path.name} would have {len(rows):,} rows and {columns:,} columns, which "
                "Excel cannot open. Write a .csv file with `gatewright table`."
            )
    book = openpyxl.Workbook(write_only=True)
    for title, page in pages.items():
        body = iter(page)
        _add_page(book, title, next(body), body)
    with atomic_path(path) as draft:
        book.save(draft)


def _add_page(
    book: openpyxl.Workbook, title: str, header: Sequence[object], rows: Iterable[Sequence[object]]
) -> None:
    page = book.create_sheet(title)
    page.freeze_panes = "B2"
    page.column_dimensions["A"].width = 32

    def text(value: str, font: Font | None = None) -> Cell:
        cell = WriteOnlyCell(page, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type = "s"  # Else a name that starts with = would be a formula.
        if font:
            cell.font = font
        return cell

    page.append([text(str(heading), Font(bold=True)) for heading in header])
    for row in rows:
        page.append([text(value) if isinstance(value, str) else value for value in row])
