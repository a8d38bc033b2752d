"""The spillover matrix in an FCS file's keywords."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError

SPILLOVER_KEYWORDS = ("$SPILLOVER", "SPILL", "SPILLOVER", "$SPILL")
_REMEDY = "Give the matrix with `read_cohort(compensation=...)`, or export the file again."
_WHOLE_PART = re.compile(r"-?\d{1,2}")
# Diva writes no trailing zeros, except before an exponent.
_DECIMALS = re.compile(r"\d*[1-9]|\d+[eE][-+]?\d+")

# One way to split the fields into numbers, as a linked list with the last number first.
_Reading: TypeAlias = "tuple[str, _Reading] | None"


def spillover_from_keywords(
    keywords: Mapping[str, str], names: tuple[str, ...]
) -> tuple[Spillover | None, str]:
    """The file's own matrix if it has one, and why it cannot be used if it cannot."""
    found, fault = {}, ""
    for key in SPILLOVER_KEYWORDS:
        if keywords.get(key, "") not in ("", "0", "0,"):
            try:
                found[key] = _parse(keywords[key], names)
            except InputError as error:
                fault = fault or f"Its keyword {key} is damaged. {error} {_REMEDY}"
    if not found:
        return None, fault or _comp_fault(keywords.get("$COMP", ""), names)
    first, *others = found.values()
    if all(map(first.is_close_to, others)):
        return first, ""
    return None, f"Its keywords {' and '.join(found)} hold different matrices. {_REMEDY}"


@lru_cache(maxsize=8)
def spillover_keyword(matrix: Spillover) -> str:
    """The value of `$SPILLOVER` for a square matrix."""
    rows = dict(zip(matrix.sources, matrix.rows, strict=True))
    values = (repr(value) for name in matrix.detectors for value in rows[name])
    # A comma would split the name, and names are matched without their punctuation.
    names = (name.replace(",", " ") for name in matrix.detectors)
    return ",".join([str(len(matrix.detectors)), *names, *values])


def _comp_fault(text: str, names: tuple[str, ...]) -> str:
    """A message if `$COMP` looks like a spillover matrix. Otherwise empty.

    By the standard it holds what the instrument has already subtracted, and has a zero diagonal.
    """
    size = math.isqrt(text.count(","))
    try:
        # $COMP names no channels, and may cover only the first few.
        if _parse(text, names[:size] if size**2 == text.count(",") else names).is_identity:
            return ""
    except InputError:
        return ""
    return (
        "Its keyword $COMP looks like spillover, but by the standard it has been subtracted "
        "already. If it has not, give it with `read_cohort(compensation=...)`; if it has, an "
        "identity matrix."
    )


# The files of one experiment have the same matrix, and so share it and its inverse.
@lru_cache(maxsize=8)
def _parse(text: str, names: tuple[str, ...]) -> Spillover:
    count, *fields = (field.strip() for field in text.rstrip(", ").split(","))
    if not re.fullmatch(r"0*[1-9][0-9]{0,3}", count):
        raise InputError("It does not start with the number of detectors.")
    size = int(count)
    if size == len(names) and len(fields) == size * size and _is_number(fields[0]):
        fields = [*names, *fields]  # A matrix of all channels need not name them.
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    detectors = tuple(
        label if label in names else by_number.get(label, label) for label in fields[:size]
    )
    if len(set(detectors) - {""}) < size:
        raise InputError(f"It does not name {size} different detectors.")
    try:
        rows = np.array(_numbers(fields[size:], size), dtype=float).reshape(size, size)
    except ValueError:
        raise InputError(f"It does not hold {size} by {size} numbers.") from None
    return Spillover.square(detectors, rows)


def _is_number(field: str) -> bool:
    return bool(re.fullmatch(r"[-+.\deE]+", field))


def _numbers(fields: list[str], size: int) -> list[str]:
    """The matrix's numbers. With decimal commas, a number may be split over two fields."""
    if any("." in field for field in fields) or (len(fields) == size**2 and fields[0] == "100"):
        return fields
    readings = _diva_readings(fields, size)
    if not readings and len(fields) == 2 * size**2:
        return [f"{a}.{b}" for a, b in zip(fields[::2], fields[1::2], strict=True)]
    numbers, reading = [], readings[0] if len(readings) == 1 else None
    while reading:
        number, reading = reading
        numbers.append(number)
    return numbers[::-1]


def _diva_readings(fields: list[str], size: int) -> list[_Reading]:
    """Up to two ways to read the fields as a matrix, if 0 and 1 are written without decimals."""

    def numbers_at(place: int, on_diagonal: bool) -> Iterator[tuple[str, int]]:
        whole, decimals = [*fields[place : place + 2], "", ""][:2]
        if whole == "1" or (whole in ("0", "-0") and not on_diagonal):
            yield whole, place + 1
        if not on_diagonal and re.fullmatch(r"-?\d[eE]-\d+", whole):
            yield whole, place + 1
        if not on_diagonal and _WHOLE_PART.fullmatch(whole) and _DECIMALS.fullmatch(decimals):
            yield f"{whole}.{decimals}", place + 2

    by_place: dict[int, list[_Reading]] = {0: [None]}
    for cell in range(size**2 if size**2 <= len(fields) else 0):
        earlier, by_place = by_place, {}
        for place, readings in earlier.items():
            for number, end in numbers_at(place, cell % (size + 1) == 0):
                longer: list[_Reading] = [(number, each) for each in readings]
                by_place[end] = (by_place.get(end, []) + longer)[:2]
    return by_place.get(len(fields), []) if fields else []
