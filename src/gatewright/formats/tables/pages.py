"""Small tables that people type, as text or Excel files, found by their column names."""

import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.formats.tables.delimited import MAX_SHEET_BYTES, read_text_table

Rows = dict[int, list[str]]
EXCEL_SUFFIXES = (".xlsx", ".xlsm")
# A page with more cells is taken for a wrong file, such as a table of events.
_MAX_CELLS = 5_000_000


def read_sheet(
    path: Path, is_header: Callable[[list[str]], bool], expected: str
) -> tuple[list[str], Rows]:
    """The first header row that `is_header` accepts, and the rows under it by line number.

    Rows are padded to the header's width. `expected` describes the header for the error message.
    """
    for rows in sheet_pages(path):
        for line, header in rows.items():
            if is_header(header):
                return header, {
                    number: row + [""] * (len(header) - len(row))
                    for number, row in rows.items()
                    if number > line and row != header
                }
    raise InputError(f"{path.name} has no header row with {expected}. Add one.")


def sheet_pages(path: Path) -> Iterator[Rows]:
    """Each page's rows of trimmed text, by line number. A text file has one page."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    too_large = InputError(
        f"{path.name} is too large for a sheet. Check that it is the right file."
    )
    if path.suffix.lower() not in EXCEL_SUFFIXES:
        table = read_text_table(path)
        if not table.complete:
            raise too_large
        yield table.rows
        return
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 8 * MAX_SHEET_BYTES:
                raise too_large
        book = openpyxl.load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{path.name} is not an Excel file ({error}). Save it again.") from None
    for page in book.worksheets:
        if page.max_row * page.max_column > _MAX_CELLS:
            raise too_large
        rows = (["" if cell is None else str(cell).strip() for cell in row] for row in page.values)
        yield {line: row for line, row in enumerate(rows, 1) if any(row)}
