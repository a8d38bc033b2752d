"""Writing Excel workbooks in which text is never taken for a formula."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell
from openpyxl.styles import Font

from gatewright.data.errors import InputError
from gatewright.formats.atomic import atomic_path

Page = Sequence[Sequence[object]]
"""A header, and the rows under it. `None` leaves a cell empty."""

# Excel's own limits.
_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384


def write_workbook(path: Path, pages: Mapping[str, Page]) -> None:
    for rows in pages.values():
        if len(rows) > _MAX_ROWS or len(rows[0]) > _MAX_COLUMNS:
            raise InputError(
                f"{path.name} would have {len(rows):,} rows and {len(rows[0]):,} columns, which "
                "Excel cannot open. Write a .csv file with `gatewright table`."
            )
    book = openpyxl.Workbook(write_only=True)
    for title, (header, *body) in pages.items():
        _add_page(book, title, header, body)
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
