"""Small tables that people type, as text, Excel files or DataFrames, found by their headings."""

import datetime
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from gatewright.data.errors import InputError
from gatewright.formats.tables.delimited import MAX_SHEET_BYTES, read_text_table

if TYPE_CHECKING:
    import pandas as pd

TableLike: TypeAlias = Union[str, os.PathLike[str], "pd.DataFrame"]
Rows = dict[int, list[str]]
EXCEL_SUFFIXES = (".xlsx", ".xlsm")
# A page with more cells is taken for a wrong file, such as a table of events.
_MAX_CELLS = 5_000_000


def read_sheet(
    table: TableLike, is_header: Callable[[list[str]], bool], expected: str
) -> tuple[list[str], Rows]:
    """The first header row that `is_header` accepts, and the rows under it by line number.

    Rows are padded to the header's width. `expected` describes the header for the error message.
    """
    for rows in sheet_pages(table):
        for line, header in rows.items():
            if is_header(header):
                return header, {
                    number: row + [""] * (len(header) - len(row))
                    for number, row in rows.items()
                    if number > line and row != header
                }
    raise InputError(f"{table_name(table)} has no header row with {expected}. Add one.")


def table_name(table: TableLike) -> str:
    """What messages call a table."""
    return Path(table).name if isinstance(table, str | os.PathLike) else "The DataFrame"


def sheet_pages(table: TableLike) -> Iterator[Rows]:
    """Each page's rows of trimmed text, by line number. Only an Excel file has several pages."""
    if isinstance(table, str | os.PathLike):
        return _file_pages(Path(table).expanduser())
    return iter([_frame_page(table)])


def _frame_page(table: Any) -> Rows:
    """The rows as `to_csv` would number them. An index of plain row numbers is left out."""
    import pandas as pd

    if isinstance(table, Mapping):  # Rows by name, as in a cohort's sheet, or else columns.
        has_rows = all(isinstance(each, Mapping) for each in table.values())
        with suppress(ValueError):
            table = pd.DataFrame.from_dict(dict(table), "index" if has_rows else "columns")
    elif isinstance(table, pd.Series):
        table = table.to_frame()
    elif hasattr(table, "to_pandas"):  # Polars and Arrow.
        table = table.to_pandas()
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"A sheet, matrix or tree is a file or a DataFrame with headings, not this "
            f"{type(table).__name__}."
        )
    if table.size > _MAX_CELLS:
        raise InputError("The DataFrame is too large for a sheet. Check that it is the right one.")
    index = table.index
    is_numbering = index.names == [None] and index.dtype.kind in "iu"
    levels = [] if is_numbering else [index.get_level_values(n) for n in range(index.nlevels)]
    columns: list[Any] = [(each.name, each) for each in levels if each.name not in table.columns]
    cells = [[heading, *values.astype(object)] for heading, values in (*columns, *table.items())]
    rows = (list(map(_cell_text, row)) for row in zip(*cells, strict=True))
    return {line: row for line, row in enumerate(rows, 1) if any(row)}


def _cell_text(cell: Any) -> str:
    import pandas as pd

    if isinstance(cell, tuple):
        return " :: ".join(filter(None, map(_cell_text, cell)))
    return _typed_text(None if pd.isna(cell) is True else cell)


def _typed_text(cell: object) -> str:
    """A cell as it was typed, before it became 7.0 for 7 or the midnight of a date."""
    if cell is None:
        return ""
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _file_pages(path: Path) -> Iterator[Rows]:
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
        rows = [list(map(_typed_text, row)) for row in page.values]
        # A cell that is merged downward, as a group's often is, stands for each of its rows.
        for merged in page.merged_cells.ranges:
            column, (first, *others) = merged.min_col - 1, rows[merged.min_row - 1 : merged.max_row]
            for row in filter(any, others):
                row[column] = first[column]
        yield {line: row for line, row in enumerate(rows, 1) if any(row)}
