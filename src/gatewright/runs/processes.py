"""Long work on samples, in a process per core. The GIL limits threads to about four cores."""

import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from threadpoolctl import threadpool_limits

from gatewright.data.cohort import Cohort, Failure, Outcomes, Result
from gatewright.data.sample import Sample
from gatewright.data.threads import keep_freed_memory, worker_pool

# For each worker: one in work and one waiting, so that it never idles between them.
_QUEUED_SAMPLES = 2

_job: tuple[Cohort, Callable[[Sample], Any]]


def in_processes(cohort: Cohort, work: Callable[[Sample], Result], count: int) -> Outcomes[Result]:
    """`cohort.outcomes(work)` in any order, by this process and `count - 1` others.

    This process starts at once, and the others join in when they have loaded the libraries.
    """
    from loky.process_executor import ShutdownExecutorError

    # Each entry can take one sample. None stands for this process.
    free: SimpleQueue[Executor | None] = SimpleQueue()
    free.put(None)
    places, stopped = _QUEUED_SAMPLES * (count - 1), threading.Event()

    def attempt(name: str) -> tuple[str, Result | Failure]:
        while processes := free.get():
            # If a worker is killed, as when memory runs out, this process does the rest.
            with suppress(BrokenExecutor, ShutdownExecutorError):
                outcome = processes.submit(_attempt, name).result()
                free.put(processes)
                return name, outcome
        try:
            return name, Failure("") if stopped.is_set() else cohort.attempt(work, name)
        finally:
            free.put(None)

    with worker_pool(places + 1) as threads, _pool(count - 1, (cohort, work)) as others:
        with _ignoring_ctrl_c():
            for _ in range(places):
                others.submit(int).add_done_callback(lambda _: free.put(others))
        try:
            for future in as_completed(threads.submit(attempt, name) for name in cohort):
                yield future.result()
        finally:
            stopped.set()


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Block Ctrl-C. Workers inherit the block, so it prints no traceback while they start up."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it later would unblock the signal.
    former = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, former)


@contextmanager
def _pool(count: int, job: object) -> Iterator[Executor]:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    from loky import ProcessPoolExecutor

    # The job goes in a file. Sent through a pipe, it would make the workers start one at a time.
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "job").write_bytes(pickle.dumps(job))
        pool = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(file, os.getpid()))
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def _start_worker(job: Path, parent: int) -> None:
    global _job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    threading.Thread(target=_exit_with_parent, args=(parent, job.parent), daemon=True).start()
    _job = pickle.loads(job.read_bytes())
    threadpool_limits(1)
    keep_freed_memory()


def _exit_with_parent(parent: int, folder: Path) -> None:
    """Exit if the parent is killed, since it cannot then stop us. Has no effect on Windows."""
    while sys.platform == "win32" or os.getppid() == parent:
        time.sleep(0.2)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _attempt(name: str) -> Any:
    cohort, work = _job
    return cohort.attempt(work, name)
