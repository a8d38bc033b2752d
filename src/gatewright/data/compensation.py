"""Spillover between detectors, and undoing it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gatewright.data.arrays import Floats, freeze_fields
from gatewright.data.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# How far a diagonal entry may be from 1. Enough for rounding, and too little for an inverted
# matrix or one with shuffled rows.
_DIAGONAL_TOLERANCE = 0.01


@dataclass(frozen=True, repr=False)
class Spillover:
    """How much of each source's light (a row) reaches each detector (a column).

    An ordinary matrix names each source after its own detector. A spectral one has more
    detectors than sources, and is undone by least squares.

    Attributes
    ----------
    sources
        The name of each row: a dye, or the detector that measures it.
    detectors
        The name of each column.
    rows
        For each source, its signal in each detector, as a fraction and not in percent.

    Examples
    --------
    >>> detectors = ("FITC-A", "PE-A")
    >>> gw.Spillover(detectors, detectors, ((1, 0.15), (0.02, 1)))
    <Spillover: 2 sources, 2 detectors>
    """

    sources: tuple[str, ...]
    detectors: tuple[str, ...]
    rows: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        freeze_fields(self, "sources", "detectors", "rows")
        widths = {len(row) if isinstance(row, tuple) else 0 for row in self.rows}
        if len(self.rows) != len(self.sources) or widths != {len(self.detectors)}:
            raise InputError("A spillover matrix needs a row per source and a column per detector.")
        if not np.isfinite(self.rows).all():
            raise InputError("A spillover matrix holds a value that is not a finite number.")

    @classmethod
    def square(cls, detectors: tuple[str, ...], values: Floats) -> "Spillover":
        """Build a matrix with a row per detector. A diagonal of 100 means that it is in percent."""
        diagonal = values.diagonal()
        unit = 100 if abs(diagonal[0] - 100) < 50 else 1
        for name, value in zip(detectors, diagonal.tolist(), strict=True):
            if not abs(value / unit - 1) <= _DIAGONAL_TOLERANCE:
                raise InputError(
                    f"Its diagonal has {value:g} for '{name}', where spillover has {unit}."
                )
        return cls(detectors, detectors, tuple(map(tuple, (values / unit).tolist())))

    def check_diagonal(self) -> None:
        """Refuse a diagonal entry of 0 or less, as in a table of amounts to subtract."""
        for name, row in zip(self.sources, self.rows, strict=True):
            if name in self.detectors and row[self.detectors.index(name)] <= 0:
                raise InputError(f"The matrix's diagonal needs a 1 for '{name}'.")

    @cached_property
    def is_identity(self) -> bool:
        """Whether the matrix changes nothing. Spectral instruments store such a matrix."""
        return self.sources == self.detectors and np.array_equal(self.rows, np.eye(len(self.rows)))

    @cached_property
    def unmixing(self) -> Floats:
        """For each source, the weights on the detectors that recover it."""
        matrix = np.array(self.rows)
        if np.linalg.matrix_rank(matrix) < len(self.sources):
            raise InputError(
                "The spillover matrix cannot be inverted. Look for a repeated or empty row."
            )
        return np.linalg.pinv(matrix).T

    def is_close_to(self, other: "Spillover") -> bool:
        """Whether the two matrices are equal, apart from rounding."""
        same_names = (self.sources, self.detectors) == (other.sources, other.detectors)
        return same_names and np.allclose(self.rows, other.rows, rtol=0, atol=1e-5)

    def to_pandas(self) -> "pd.DataFrame":
        """A row per source and a column per detector. `compensation=` takes such a table."""
        import pandas as pd

        return pd.DataFrame(list(self.rows), list(self.sources), list(self.detectors))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Cached, since axes are hashed very often and a matrix can have a thousand numbers."""
        return hash(self.rows)

    def __repr__(self) -> str:
        return f"<Spillover: {len(self.sources)} sources, {len(self.detectors)} detectors>"
