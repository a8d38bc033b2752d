"""Quantiles and order by a plain sort, which NumPy does several times as fast as either."""

import numpy as np
from numpy.typing import ArrayLike

from gatewright.data.arrays import Floats, Indices


def quantiles(values: Floats, shares: ArrayLike) -> Floats:
    """`np.quantile` of finite values, along their last axis."""
    ordered, last = np.sort(values), values.shape[-1] - 1
    places = np.multiply(shares, last)
    below = places.astype(int)
    low, high = ordered[..., below], ordered[..., np.minimum(below + 1, last)]
    return np.asarray(low + (high - low) * (places - below))


def median(values: Floats) -> Floats:
    """`np.median` of finite values, along their last axis."""
    ordered, count = np.sort(values), values.shape[-1]
    return np.asarray((ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2)


def ascending_order(values: Floats, last: int) -> Indices:
    """The places of the `last` largest finite values along the last axis, the smallest first.

    A place rides in the last bits of its value. Values that differ only there count as tied, and
    ties come in the same order on every processor.
    """
    count, whole = values.shape[-1], np.dtype(f"i{values.itemsize}")
    bits = (1 << (count - 1).bit_length()) - 1
    tagged = (values.view(whole) & ~bits | np.arange(count, dtype=whole)).view(values.dtype)
    if last < count:
        tagged.partition(-last)
    return np.asarray(np.sort(tagged[..., -last:]).view(whole) & bits)
