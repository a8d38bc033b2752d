"""Writing a DataFrame as CSV or as a workbook, by the file's suffix."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gatewright.data.errors import InputError
from gatewright.formats.tables.csv_writer import csv_text, write_lines

_OTHER_FORMATS = (".xls", ".xlsm", ".ods", ".tsv", ".parquet", ".html", ".pdf", ".svg", ".png")
_ROWS_AT_ONCE = 2000


def check_table_name(path: Path) -> None:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"A table is no {path.suffix} file. End its name in .csv or .xlsx.")


@dataclass(frozen=True)
class _FramePage:
    """Rows are made as they are written, since they take many times the frame's memory."""

    frame: pd.DataFrame

    def __len__(self) -> int:
        return len(self.frame) + 1

    def __iter__(self) -> Iterator[list[object]]:
        yield list(self.frame.columns)
        for start in range(0, len(self.frame), _ROWS_AT_ONCE):
            rows = self.frame.iloc[start : start + _ROWS_AT_ONCE].to_numpy(object, copy=True)
            rows[pd.isna(rows)] = None
            yield from ([_plain(cell) for cell in row] for row in rows.tolist())


def page_of(frame: pd.DataFrame) -> _FramePage:
    """The header and the rows, with None for what is missing, and no decimals on whole numbers."""
    return _FramePage(frame)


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
        write_lines(path, (csv_text([row]) for row in page))
