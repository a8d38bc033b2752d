"""Reading a spillover matrix from a table."""

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.channels import detector_key, name_key, split_pulse
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.formats.tables.pages import TableLike, sheet_pages, table_name

# FlowJo heads a row or column "detector :: marker".
_MARKER_SEPARATOR = " :: "


def read_spillover(table: TableLike) -> Spillover:
    """A table with a column per detector and a row per source, in fractions or percent."""
    if as_frame := getattr(table, "as_dataframe", None):  # A FlowKit matrix.
        table = as_frame()
    page = next(sheet_pages(table), {})
    try:
        headings, labels, values = _cells({line: _trimmed(row) for line, row in page.items()})
        detectors = tuple(heading.partition(_MARKER_SEPARATOR)[0] for heading in headings)
        if len(set(map(name_key, detectors)) - {""}) < len(detectors):
            raise InputError("Each column needs the name of another detector.")
        if len(values) > len(detectors):
            raise InputError("It has more rows than detectors. Remove any that is no dye's.")
        if len(values) == len(detectors):
            return Spillover.square(detectors, values[_row_order(labels, headings, values)])
        return _spectral(labels, detectors, values)
    except InputError as error:
        raise InputError(f"{table_name(table)} is not a usable spillover matrix. {error}") from None


def _cells(rows: dict[int, list[str]]) -> tuple[list[str], list[str], Floats]:
    """The columns' headings, the rows' names if they have any, and the numbers."""
    body = {n: row for n, row in rows.items() if len(row) > 1 and any(map(_is_number, row))}
    above = [row for line, row in rows.items() if body and line < min(body)]
    if not above:
        raise InputError("It needs a header of detector names, then rows of numbers.")
    header, first = max(above, key=lambda row: len(set(row) - {""})), body[min(body)]
    labelled = not _is_number(first[0]) or not header[0] or len(header) < len(first)
    headings = header[labelled and len(header) >= len(first) :]
    for line, row in rows.items():
        # Other text among or below the rows is a note.
        if line in body or (line > min(body) and row != header and _columns_of(row[0], headings)):
            cells = row[labelled:]
            if len(cells) != len(headings) or not all(map(_is_number, cells)):
                stray = next((f", not '{cell}'" for cell in cells if not _is_number(cell)), "")
                raise InputError(f"On line {line}, each detector needs one number{stray}.")
    cells = [cell for row in body.values() for cell in row[labelled:]]
    if len({cell.endswith("%") for cell in cells if _number(cell)}) > 1:
        raise InputError("Some numbers have a percent sign and some none. Write all alike.")
    values = np.reshape(list(map(_number, cells)), (len(body), -1))
    return headings, [row[0] for row in body.values() if labelled], values


def _columns_of(label: str, headings: list[str]) -> list[int]:
    """The columns that a row is named after: by detector, or by marker or detector without `-A`."""
    key = detector_key(label.partition(_MARKER_SEPARATOR)[0])
    names = [heading.partition(_MARKER_SEPARATOR)[::2] for heading in headings]
    return [index for index, (name, _) in enumerate(names) if detector_key(name) == key] or [
        index
        for index, (name, marker) in enumerate(names)
        if key and (key in (name_key(marker), split_pulse(name)[0]))
    ]


def _row_order(labels: list[str], headings: list[str], values: Floats) -> list[int]:
    """The row of each detector. A row named after a dye goes to the column where it has its 1."""
    if not labels:
        return list(range(len(values)))
    columns = []
    for number, (label, row) in enumerate(zip(labels, values, strict=True)):
        ones = np.flatnonzero(row == 100).tolist() or np.flatnonzero(row == 1).tolist()
        named = _columns_of(label, headings)
        found = [each for each in named if each in ones] or named or ones or [number]
        columns.append(found[0] if len(found) == 1 else number if number in found else -1)
    if sorted(columns) != list(range(len(values))):
        raise InputError(
            f"Its rows, {', '.join(labels)}, are not one for each detector. Name each row as its "
            "detector's column is named."
        )
    return np.argsort(columns).tolist()


def _spectral(labels: list[str], detectors: tuple[str, ...], values: Floats) -> Spillover:
    by_key = {name_key(name): name for name in detectors}
    names = (label.partition(_MARKER_SEPARATOR)[0] for label in labels)
    sources = tuple(by_key.get(name_key(name), name) for name in names)
    if len(set(sources) - {""}) < len(values) or any(map(_is_number, sources)):
        raise InputError("It is not square, so each row must start with a name of its own.")
    in_percent = values.max(axis=1) >= 50
    if in_percent.any() != in_percent.all():
        raise InputError("Some rows are in percent and some in fractions. Write all alike.")
    rows = values / (100 if in_percent.all() else 1)
    matrix = Spillover(sources, detectors, tuple(map(tuple, rows.tolist())))
    matrix.check_diagonal()
    return matrix


def _trimmed(row: list[str]) -> list[str]:
    return row[: max(index for index, cell in enumerate(row) if cell) + 1]


def _number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("%"))


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return True
