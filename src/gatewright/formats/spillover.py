"""Spillover matrices, as FCS keywords and as tables hold them."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gatewright.data.channels import name_key
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.formats.tables.pages import sheet_pages

_KEYWORDS = ("$SPILLOVER", "SPILL", "SPILLOVER", "$SPILL", "$COMP")


def spillover_from_keywords(keywords: Mapping[str, str], names: Sequence[str]) -> Spillover | None:
    """The file's own matrix, or `None` where it has none that is complete."""
    for key in _KEYWORDS:
        if key in keywords:
            with contextlib.suppress(ValueError, IndexError):
                return _parse([field.strip() for field in keywords[key].split(",")], names)
    return None


def spillover_keyword(matrix: Spillover) -> str:
    """The value of `$SPILLOVER` for a square matrix."""
    values = (repr(value) for row in matrix.rows for value in row)
    return ",".join([str(len(matrix.detectors)), *matrix.detectors, *values])


def read_spillover(path: Path) -> Spillover:
    """A table with a column per detector and a row per source, in fractions or percent."""
    rows = [(line, _trimmed(row)) for line, row in next(sheet_pages(path)).items()]
    rows = [(line, row) for line, row in rows if sum(map(bool, row)) > 1]
    body = [(line, row) for line, row in rows if any(_is_numbers([cell]) for cell in row)]
    above = [row for line, row in rows if body and line < body[0][0]]
    if not above:
        raise InputError(f"{path.name} needs a header of detector names, then rows of numbers.")
    header = [_detector(cell) for cell in max(above, key=lambda row: len(set(row) - {""}))]
    width = len(body[0][1])
    labelled = not _is_numbers(body[0][1][:1]) or not header[0] or len(header) < width
    detectors = tuple(header[labelled - width :])
    for line, row in body:
        if len(row) != len(detectors) + labelled or not _is_numbers(row[labelled:]):
            raise InputError(f"{path.name}, line {line}: each detector needs a number.")
    values = np.array([[_number(cell) for cell in row[labelled:]] for _, row in body])
    if len(body) > len(detectors) or not np.isfinite(values).all():
        raise InputError(f"{path.name} needs finite numbers, and no more rows than detectors.")
    values /= 100 if np.allclose(values.max(axis=1), 100, rtol=0.5) else 1
    by_key = {name_key(name): name for name in detectors}
    sources = tuple(by_key.get(name_key(_detector(row[0])), row[0]) for _, row in body)
    if len(body) == len(detectors) and set(sources) != set(detectors):
        sources = detectors
    elif not labelled:
        raise InputError(f"{path.name} is not square, so each row must start with its name.")
    return Spillover(sources, detectors, tuple(map(tuple, values.tolist())))


def _trimmed(row: list[str]) -> list[str]:
    return row[: max(index for index, cell in enumerate(row) if cell) + 1]


def _detector(heading: str) -> str:
    return heading.partition(" :: ")[0]


def _number(cell: str) -> float:
    return float(cell.replace(",", ".").removesuffix("%"))


def _is_numbers(cells: list[str]) -> bool:
    try:
        return bool([_number(cell) for cell in cells])
    except ValueError:
        return False


def _parse(fields: list[str], names: Sequence[str]) -> Spillover:
    size = int(fields[0])
    if len(fields) == 1 + size * size and size == len(names):  # $COMP names no channels.
        fields = [fields[0], *names, *fields[1:]]
    detectors = tuple(
        names[int(label) - 1] if label.isdigit() and label not in names else label
        for label in fields[1 : 1 + size]
    )
    values = fields[1 + size :]
    if len(values) == 2 * size * size:  # Decimal commas split every number in two.
        values = [f"{a}.{b}" for a, b in zip(values[::2], values[1::2], strict=True)]
    rows = np.array(values, dtype=float).reshape(size, size)
    return Spillover(detectors, detectors, tuple(map(tuple, rows.tolist())))
