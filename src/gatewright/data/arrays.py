"""Array types, and the decorator for compiled loops over them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from gatewright.data.kernel_cache import ensure_kernel_cache

ensure_kernel_cache()

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Indices = NDArray[np.integer[Any]]

Array = TypeVar("Array", bound=NDArray[Any])
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with numba: cached on disk, and free of the GIL so that threads scale."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: Function) -> Function:
    """A `kernel` that may add in any order, so that its sums vectorise."""
    reordered = {"reassoc", "contract"}
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=reordered)
    return cast(Function, compile_(function))


def subsample(values: Array, most: int) -> Array:
    """Evenly spaced events, no more than `most`. Events are the last dimension."""
    return cast(Array, values[..., :: max(-(-values.shape[-1] // most), 1)])


def freeze_fields(value: object, *names: str) -> None:
    """Turn lists and arrays in a frozen dataclass's fields into tuples, so that it is hashable."""
    for name in names:
        given = getattr(value, name)
        if type(given) is not tuple or (given and isinstance(given[0], list | np.ndarray)):
            object.__setattr__(value, name, _as_tuples([given] if np.isscalar(given) else given))


def _as_tuples(given: Any) -> Any:
    if hasattr(given, "__array__"):
        given = np.asarray(given).tolist()
    return tuple(map(_as_tuples, given)) if isinstance(given, list | tuple) else given
