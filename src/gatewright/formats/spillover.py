"""Spillover matrices as FCS keywords hold them."""

import contextlib
from collections.abc import Mapping, Sequence

import numpy as np

from gatewright.core.compensation import Spillover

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
