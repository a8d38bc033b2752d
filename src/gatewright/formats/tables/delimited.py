"""Reading a text table whose encoding and separator are unknown."""

import csv
import gzip
import io
import zlib
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from gatewright.data.errors import InputError

MAX_SHEET_BYTES = 32 << 20
_SEPARATORS = "\t;,|"
# Lines from the middle of the table from which its separator is guessed.
_SNIFFED_LINES = 12


@dataclass(frozen=True)
class TextTable:
    """Rows of trimmed cells, by the number of the line on which each ends. Blank rows are gone."""

    rows: dict[int, list[str]]
    separator: str
    encoding: str
    complete: bool


def read_text_table(path: Path, limit: int = MAX_SHEET_BYTES) -> TextTable:
    """The rows within the first `limit` bytes of a text table, which may be gzipped."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(limit)
        complete = len(content) < limit
        found = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
        # Text is rarely valid UTF-8 by chance, so that wins over a better-scoring encoding.
        as_utf8 = (each for each in found if each.encoding == "utf_8" and b"\0" not in content)
        text = next(as_utf8, found.best())
        if text is None:
            raise InputError(f"{path.name} is not a text table. Save it as CSV UTF-8.")
        lines = io.StringIO(str(text), newline="").readlines()[: None if complete else -1]
        separator = _separator(lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except (EOFError, zlib.error, gzip.BadGzipFile, csv.Error) as error:
        raise InputError(f"{path.name} is damaged ({error}). Copy or save it again.") from None
    filled = {line: row for line, row in rows if any(row)}
    return TextTable(filled, separator, text.encoding, complete)


def _separator(lines: list[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)  # Tabs and semicolons win a tie with decimal commas.
    filled = [line.rstrip("\r\n") for line in lines if line.strip()]
    # A title above or a note below has no separators, so the sniffer is shown rows that do.
    body = [line for line in filled if any(mark in line for mark in _SEPARATORS)]
    middle = body[len(body) // 2 :][:_SNIFFED_LINES]
    try:
        return sniffer.sniff("\n".join(line[:2000] for line in middle), _SEPARATORS).delimiter
    except csv.Error:
        return max(",;\t|", key="".join(middle).count)
