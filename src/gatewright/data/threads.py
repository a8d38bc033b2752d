"""Working on all cores."""

import ctypes
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, lru_cache

from threadpoolctl import ThreadpoolController

# Each thread holds a sample, and beyond this many they only wait for the disk or the GIL.
MAX_THREADS = 8
# The numbers of two settings in malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def available_cores() -> int:
    """The cores that this process may use, which a cluster's scheduler often limits."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def keep_freed_memory() -> None:
    """Have glibc reuse the memory of freed arrays. Otherwise every new one costs page faults.

    These are the limits that it reaches by itself after freeing a large block, but Dask's workers
    are started with that turned off.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


@lru_cache(1)
def _loaded_libraries(imported_modules: int) -> ThreadpoolController:
    """The search is slow, and only an import can change what it finds."""
    return ThreadpoolController()


@contextmanager
def worker_pool(threads: int = 0) -> Iterator[ThreadPoolExecutor]:
    """By default a thread per core, with BLAS on one each. Exiting cancels work not yet begun."""
    keep_freed_memory()
    pool = ThreadPoolExecutor(threads or min(available_cores(), MAX_THREADS))
    with _loaded_libraries(len(sys.modules)).limit(limits=1, user_api="blas"):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
