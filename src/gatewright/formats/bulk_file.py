"""Filling a large file while the disk is already storing it."""

import os
import threading
from typing import Any, BinaryIO

from numpy.typing import NDArray

# Enough to keep a disk busy, and little enough that the same memory is used again and again.
_BYTES_PER_FLUSH = 16 << 20


class BulkFile:
    """Writes arrays at any place in an open file, from any thread.

    Left alone, Linux holds gigabytes in newly claimed memory, pushes the samples out of its cache
    for them, and starts on the disk only at the end. Told that they will not be read, it stores
    them at once. Leave `flushing` off for a file that is read back straight away.
    """

    def __init__(self, file: BinaryIO, *, flushing: bool = True) -> None:
        self._file, self._lock, self._waiting = file, threading.Lock(), 0
        self._flushing = flushing and hasattr(os, "posix_fadvise")

    def write(self, offset: int, values: NDArray[Any]) -> None:
        with self._lock:
            self._file.seek(offset)
            self._file.write(values.data)
            flushes, self._waiting = divmod(self._waiting + values.nbytes, _BYTES_PER_FLUSH)
        if flushes and self._flushing:
            os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
