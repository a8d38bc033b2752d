"""Bytes that wait in a temporary file until they are needed."""

import os
import tempfile
import threading
import weakref
from contextlib import suppress
from typing import IO

# A small run needs no file, so that a program can hold many of them.
_MAX_BYTES_IN_MEMORY = 2 << 20

Spooled = bytes | tuple[int, int]
"""The bytes themselves, or their start and length in the file."""


class Spool:
    """What is added never changes. The file has no name, and goes when nothing refers to it."""

    def __init__(self) -> None:
        self._room, self._end, self._lock = _MAX_BYTES_IN_MEMORY, 0, threading.Lock()
        self._file: IO[bytes] | None = None

    def add(self, content: bytes) -> Spooled:
        """Where the disk is full or read-only, the bytes stay in memory."""
        with self._lock, suppress(OSError):
            self._room -= len(content)
            if self._room < 0:
                file, start = self._opened(), self._end
                file.seek(start)
                if file.write(content) == len(content):
                    self._end += len(content)
                    return start, len(content)
        return content

    def read(self, spooled: Spooled) -> bytes:
        if isinstance(spooled, bytes):
            return spooled
        file, (start, length) = self._opened(), spooled
        if hasattr(os, "pread"):  # A forked process shares the file's position, and not the lock.
            return os.pread(file.fileno(), length, start)
        with self._lock:
            file.seek(start)
            return file.read(length)

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        return self._file
