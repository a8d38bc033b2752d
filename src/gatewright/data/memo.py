"""Keeping results that will be asked for again, in bounded memory."""

import ctypes
import sys
import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """Keeps the first values that fit in so many bytes.

    Nothing is evicted: work that goes round more samples than fit would then never find one.
    """

    def __init__(self, max_bytes: int) -> None:
        self._values: dict[Hashable, Value] = {}
        self._room, self._lock = max_bytes, threading.Lock()

    def get(self, key: Hashable) -> Value | None:
        return self._values.get(key)

    def offer(self, key: Hashable, value: Value, size: int) -> None:
        with self._lock:
            if size <= self._room and key not in self._values:
                self._values[key], self._room = value, self._room - size


def return_freed_memory() -> None:
    """Call between two phases of large work. Glibc keeps what one thread freed from the others."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
