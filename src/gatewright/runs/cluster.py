"""Work on samples by the workers of a Dask cluster, which read the files themselves."""

import itertools
import logging
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from threadpoolctl import threadpool_limits

import gatewright
from gatewright.data.cohort import Cohort, Failure, Outcomes, Result
from gatewright.data.errors import InputError
from gatewright.data.extras import import_extra
from gatewright.data.sample import Sample
from gatewright.data.threads import keep_freed_memory

if TYPE_CHECKING:
    from distributed import Client

Scheduler: TypeAlias = "str | Client"

_CONNECT_SECONDS = 10
# Enough to keep a large cluster busy, and few enough to keep the scheduler quick.
_MAX_PENDING_TASKS = 4000
# How often the scheduler is asked whether it has a worker.
_WATCH_SECONDS = 2.0


def on_cluster(
    cohort: Cohort, work: Callable[[Sample], Result], scheduler: Scheduler
) -> Outcomes[Result]:
    """`cohort.outcomes(work)`, in any order. The samples of a worker that dies go to the others."""
    distributed = import_extra("dask")
    with ExitStack() as stack:
        client = (
            stack.enter_context(_client(scheduler)) if isinstance(scheduler, str) else scheduler
        )
        stack.enter_context(_telling_of_waits(client))
        # Sent as a task, which Dask reruns if its worker dies. Scattered data would be lost.
        sent = client.submit(_receive, pickle.dumps(work), gatewright.__version__, pure=False)
        waiting = iter(cohort)
        pending: dict[Any, str] = {}
        finished = distributed.as_completed(loop=client.loop, with_results=True, raise_errors=False)
        stack.callback(lambda: client.cancel([sent, *pending]))

        def submit(count: int) -> None:
            for name in itertools.islice(waiting, count):
                one = cohort.select([name]).with_sheet({}).with_absolute_paths()
                future = client.submit(
                    _attempt, pickle.dumps(one), sent, gatewright.__version__, pure=False
                )
                pending[future] = name
                finished.add(future)

        submit(_MAX_PENDING_TASKS)
        for future, answer in finished:
            name = pending.pop(future)
            yield name, answer if future.status == "finished" else _failure(name, future)
            future.release()
            submit(1)


@contextmanager
def _telling_of_waits(client: "Client") -> Iterator[None]:
    """Log a warning whenever the cluster comes to have no worker. Python prints it by default."""
    finished = threading.Event()

    def watch() -> None:
        was_idle = False
        with suppress(Exception):  # The job itself reports a lost scheduler.
            while not finished.wait(_WATCH_SECONDS):
                is_idle = not client.nthreads()
                if is_idle and not was_idle:
                    logging.getLogger("gatewright").warning(
                        "Waiting for a worker: the Dask scheduler has none. Start one with "
                        "`dask worker %s`.",
                        client.scheduler.address,
                    )
                was_idle = is_idle

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def _client(address: str) -> "Client":
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that "
            "`dask scheduler` prints, such as tcp://10.0.0.1:8786."
        ) from None


def _failure(name: str, future: Any) -> Failure:
    from distributed import KilledWorker

    error = future.exception() if future.status == "error" else "the scheduler was lost"
    if isinstance(error, KilledWorker):
        return Failure(f"Every worker that took {name} died. Give the workers more memory.")
    raise InputError(f"The cluster could not gate {name}: {error}. A run keeps what was finished.")


def _receive(work: bytes, sender: str) -> Any:
    _check_version(sender)
    return pickle.loads(work)


def _attempt(sample: bytes, work: Callable[[Sample], Result], sender: str) -> Result | Failure:
    # Workers may join at any time, so every task checks its worker's version.
    _check_version(sender)
    _use_one_blas_thread()
    keep_freed_memory()
    cohort = pickle.loads(sample)
    return cohort.attempt(work, next(iter(cohort)))


def _check_version(sender: str) -> None:
    if sender != gatewright.__version__:
        raise InputError(f"a worker has Gatewright {gatewright.__version__}, and not {sender}.")


@cache
def _use_one_blas_thread() -> None:
    """Dask has a thread for each core already."""
    threadpool_limits(1, user_api="blas")
