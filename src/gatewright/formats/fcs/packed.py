"""Integers that follow each other bit by bit, as FCS 2.0 and 3.0 allow."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# A value must lie within one 64-bit word, wherever in a byte it starts.
MAX_PACKED_BITS = 57


def unpack(data: bytes, widths: Sequence[int], events: int) -> list[NDArray[np.uint64]]:
    """Each channel's values. The low bit comes first, whatever `$BYTEORD` says."""
    padded = data + bytes(8)
    word_at = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))
    places = np.arange(events, dtype=np.uint64) * np.uint64(sum(widths))
    columns = []
    for width in widths:
        columns.append((word_at[places >> 3] >> (places & 7)) & np.uint64((1 << width) - 1))
        places += np.uint64(width)
    return columns
