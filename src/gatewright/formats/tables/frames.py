"""Writing a DataFrame as CSV or as a workbook, by the file's suffix."""

import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gatewright.data.errors import InputError
from gatewright.formats.tables.csv_writer import write_csv

_OTHER_FORMATS = (".xls", ".xlsm", ".ods", ".tsv", ".parquet", ".html", ".pdf", ".svg", ".png")


def check_table_name(path: Path) -> None:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"A table is no {path.suffix} file. End its name in .csv or .xlsx.")


def page_of(frame: pd.DataFrame) -> list[list[object]]:
    """The header and the rows, with None for what is missing, and no decimals on whole numbers."""
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return [list(frame.columns), *([_plain(cell) for cell in row] for row in rows)]


def _plain(cell: object) -> object:
    if isinstance(cell, float):
        return None if math.isinf(cell) else int(cell) if cell.is_integer() else cell
    return cell


def write_frame(path: Path, frame: pd.DataFrame, notes: Sequence[str] = ()) -> None:
    """Write the columns without the index. A workbook has the notes on a page of their own."""
    check_table_name(path)
    page = page_of(frame)
    if path.suffix.lower() == ".xlsx":
        from gatewright.formats.tables.excel import write_workbook

        write_workbook(path, {"Table": page, "Notes": [["note"], *([note] for note in notes)]})
    else:
        write_csv(path, list(frame.columns), page[1:])
