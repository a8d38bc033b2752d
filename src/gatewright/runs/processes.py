"""Long work on samples in a process a core. Threads alone use about four, because of the GIL."""

import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing, contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from gatewright.data.cohort import Cohort, Outcomes, Result
from gatewright.data.sample import Sample
from gatewright.data.threads import MAX_THREADS, available_cores, keep_freed_memory

# Processes take a second to start, and gain a fifth on two cores.
_WORTH_CORE_SECONDS = 12
_SAMPLES_A_PROCESS = 4
_job: tuple[Cohort, Callable[[Sample], Any]]


def on_all_cores(cohort: Cohort, work: Callable[[Sample], Result]) -> Outcomes[Result]:
    """`cohort.outcomes(work)`. It moves to processes once threads have shown the job to be long."""
    waiting, cores = dict.fromkeys(cohort), available_cores()
    can_move = cores > 1 and not any(isinstance(each, Sample) for each in cohort.sources.values())
    can_move &= not multiprocessing.current_process().daemon  # It may have no children.
    threads, times = min(cores, MAX_THREADS), []
    with closing(cohort.outcomes(work)) as outcomes:
        for name, outcome in outcomes:
            del waiting[name]
            yield name, outcome
            times.append(time.monotonic())
            # The first round is slow, since it loads the kernels.
            if can_move and len(times) >= 3 * threads and len(waiting) >= 2 * _SAMPLES_A_PROCESS:
                pace = (times[-1] - times[threads - 1]) / (len(times) - threads)
                if pace * len(waiting) * threads > _WORTH_CORE_SECONDS:
                    break
    if waiting:
        processes = min(cores, len(waiting) // _SAMPLES_A_PROCESS)
        # One that is killed for want of memory leaves the rest to the threads, which are fewer.
        with (
            suppress(BrokenExecutor),
            closing(_in_processes(cohort.select(waiting), work, processes)) as outcomes,
        ):
            for name, outcome in outcomes:
                del waiting[name]
                yield name, outcome
        yield from cohort.select(waiting).outcomes(work)


def _in_processes(cohort: Cohort, work: Callable[[Sample], Result], count: int) -> Outcomes[Result]:
    with _pool(count, (cohort, work)) as pool:
        # Not `map`, whose cancelled futures loky fails on when it stops.
        with _deaf_to_ctrl_c():
            futures = deque(pool.submit(_attempt, name) for name in cohort)
        for name in cohort:
            yield name, futures.popleft().result()


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers that start now inherit this, and so print nothing if they are still loading."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the block.
    former = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, former)


@contextmanager
def _pool(count: int, job: object) -> Iterator[Executor]:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    from loky import ProcessPoolExecutor

    # Through a pipe, the job would make each worker wait until the last one had started.
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "job").write_bytes(pickle.dumps(job))
        pool = ProcessPoolExecutor(count, initializer=_begin, initargs=(file, os.getpid()))
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def _begin(job: Path, parent: int) -> None:
    global _job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    threading.Thread(target=_end_with, args=(parent, job.parent), daemon=True).start()
    _job = pickle.loads(job.read_bytes())
    threadpool_limits(1)
    keep_freed_memory()


def _end_with(parent: int, folder: Path) -> None:
    """A parent that is killed cannot stop its workers. This does not show on Windows."""
    while sys.platform == "win32" or os.getppid() == parent:
        time.sleep(0.2)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _attempt(name: str) -> Any:
    cohort, work = _job
    return cohort.attempt(work, name)
