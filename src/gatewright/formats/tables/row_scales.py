"""Putting rows of single-precision values on a scale for each column, in one pass.

The top bits of a value index a table of its scale, and the rest interpolate. That errs by 2e-6 of
an arcsinh unit at most, and is several times quicker than a scale's own `forward` on each column.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats, kernel
from gatewright.data.transforms import Transform
from gatewright.gates.population_events import on_scale

# This leaves the sign, the exponent and 8 bits of the mantissa: 256 knots an octave.
_DROPPED_BITS = 15
_KNOTS = 1 << (32 - _DROPPED_BITS)


class RowScales:
    def __init__(self, scales: Sequence[Transform]) -> None:
        distinct = list(dict.fromkeys(scales))
        self._starts = np.array([distinct.index(each) * _KNOTS for each in scales], np.uint32)
        knots = (np.arange(_KNOTS, dtype=np.uint32) << _DROPPED_BITS).view(np.float32)
        with np.errstate(all="ignore"):
            self._table = np.concatenate([on_scale(each, knots) for each in distinct], dtype="f4")
        self._table = np.append(self._table, np.float32(np.nan))

    def forward(self, rows: NDArray[np.float32]) -> Floats:
        return _interpolate(rows.view(np.uint32), self._starts, self._table)


@kernel
def _interpolate(bits: NDArray[np.uint32], starts: NDArray[np.uint32], table: Floats) -> Floats:
    shown = np.empty(bits.shape, np.float32)
    for row in range(len(bits)):
        for column in range(len(starts)):
            knot = np.uint64(starts[column] + (bits[row, column] >> _DROPPED_BITS))
            rest = np.float32(np.int32(bits[row, column] & ((1 << _DROPPED_BITS) - 1)))
            low, high = table[knot], table[knot + np.uint64(1)]
            shown[row, column] = low + rest * np.float32(2.0**-_DROPPED_BITS) * (high - low)
    return shown
