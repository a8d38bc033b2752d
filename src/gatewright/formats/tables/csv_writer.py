"""Writing CSV files in which a spreadsheet does not take text for a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from gatewright.formats.atomic import atomic_path


def _as_text_cell(text: str) -> str:
    """Text for a CSV cell, with an apostrophe where a spreadsheet would see a formula."""
    if text in ("+", "-"):  # A lone sign, as for with and without a stimulus, is no formula.
        return text
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Rows of a table. `None` and NaN leave their cells empty."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_as_text_cell(c) if isinstance(c, str) else c if c == c else "" for c in row]
        for row in rows
    )
    return text.getvalue()


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_path(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        file.writelines(lines)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_lines(path, [csv_text([header]), csv_text(rows)])
