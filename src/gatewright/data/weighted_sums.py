"""Weighted sums of channels for chosen events: the loop in which samples are read."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats, Indices, summing_kernel
from gatewright.data.prefetch import prefetch

# Memory is requested this many events ahead of the one being summed.
_PREFETCH_EVENTS = 64


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _as_float(stored: Any) -> float:
    """Convert a stored value. Numba has no byte-swapped floats, so those arrive as uint32."""
    if isinstance(stored, np.uint32):
        word = np.uint32(stored)
        word = np.uint32(((word & 0x00FF00FF) << 8) | ((word >> 8) & 0x00FF00FF))
        return np.float64(np.uint32((word << 16) | (word >> 16)).view(np.float32))
    return np.float64(stored)


# The order of adding is the same for every event.
@summing_kernel
def weighted_sums(rows: NDArray[Any], events: Indices, weights: Floats) -> Floats:
    """`weights @ rows[events].T`, skipping columns at either end that have no weight."""
    sums, final = np.empty((len(weights), len(events))), len(weights) - 1
    # Two sums of four events at a time share their loads, and most plots have two axes.
    starts, ends = np.empty(final // 2 + 1, np.uint64), np.empty(final // 2 + 1, np.uint64)
    first, last = weights.shape[1], 0
    for pair in range(len(starts)):
        start = end = 0
        for used in range(weights.shape[1]):
            if weights[2 * pair, used] or weights[min(2 * pair + 1, final), used]:
                start, end = start if end else used, used + 1
        starts[pair], ends[pair] = start, end
        first, last = min(first, start), max(last, end)
    begin = np.int64(rows.ctypes.data) + first * rows.itemsize
    length = (last - first) * rows.itemsize if rows.flags.c_contiguous else 0
    top = len(events) - 1
    for slot in range(0, len(events), 4):
        for later in range(slot + _PREFETCH_EVENTS, min(slot + _PREFETCH_EVENTS + 4, len(events))):
            prefetch(begin + np.int64(events[np.uint64(later)]) * rows.strides[0], length)
        s0, s1 = np.uint64(slot), np.uint64(min(slot + 1, top))
        s2, s3 = np.uint64(min(slot + 2, top)), np.uint64(min(slot + 3, top))
        e0, e1, e2, e3 = events[s0], events[s1], events[s2], events[s3]
        for pair in range(len(starts)):
            a, b = np.uint64(2 * pair), np.uint64(min(2 * pair + 1, final))
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
            for column in range(starts[pair], ends[pair]):
                v0, v1 = _as_float(rows[e0, column]), _as_float(rows[e1, column])
                v2, v3 = _as_float(rows[e2, column]), _as_float(rows[e3, column])
                on_a, on_b = weights[a, column], weights[b, column]
                a0, a1, a2, a3 = a0 + on_a * v0, a1 + on_a * v1, a2 + on_a * v2, a3 + on_a * v3
                b0, b1, b2, b3 = b0 + on_b * v0, b1 + on_b * v1, b2 + on_b * v2, b3 + on_b * v3
            sums[a, s0], sums[a, s1], sums[a, s2], sums[a, s3] = a0, a1, a2, a3
            sums[b, s0], sums[b, s1], sums[b, s2], sums[b, s3] = b0, b1, b2, b3
    return sums
