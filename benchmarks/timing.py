"""Timing and memory, for ratios within one run."""

import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs, after one that loads what the work needs."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(work: Callable[[], object]) -> int:
    """The most that Python and NumPy had allocated at once."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def numpy_read(path: Path) -> None:
    """Just a file's bytes, as floats in double precision."""
    with np.errstate(invalid="ignore"):
        np.fromfile(path, "<f4").astype(float)


def allocated(process: psutil.Process) -> int:
    """The memory of a process and its workers, without the files that they have mapped."""
    total = 0
    with suppress(psutil.Error):
        for each in (process, *process.children()):
            memory = each.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


def watched(command: Sequence[str], folder: Path) -> tuple[float, int]:
    """A command's seconds, and the most that it had `allocated`."""
    with tempfile.TemporaryFile() as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        while process.poll() is None:
            peak = max(peak, allocated(process))
            time.sleep(0.03)
        took = time.perf_counter() - start
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} failed: {errors.read().decode()}")
    return took, peak
