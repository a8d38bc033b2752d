"""Work that takes longer than a request: one job at a time, which pages follow and can cancel."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from gatewright.core.errors import BusyError, InputError
from gatewright.core.progress import Progress

Work = Callable[[Progress], dict[str, Any]]


@dataclass
class Job:
    """A job is over once it has a `result` or an `error`."""

    number: int
    title: str
    task: str = ""
    done: int = 0
    total: int = 0
    result: dict[str, Any] | None = None
    error: str | None = None
    cancelled: bool = False

    @property
    def running(self) -> bool:
        return self.result is None and self.error is None


class Jobs:
    def __init__(self) -> None:
        self.latest: Job | None = None
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()

    def start(self, title: str, work: Work) -> Job:
        with self._starting:
            if self.latest and self.latest.running:
                raise BusyError(f"Wait for this to finish first: {self.latest.title}.")
            job = self.latest = Job(self.latest.number + 1 if self.latest else 1, title)
            self._thread = threading.Thread(target=_run, args=(job, work), daemon=True)
            self._thread.start()
        return job

    def cancel(self) -> None:
        if self.latest:
            self.latest.cancelled = True

    def stop(self) -> None:
        self.cancel()
        if self._thread:
            self._thread.join()


def _run(job: Job, work: Work) -> None:
    def progress(task: str, done: int, total: int) -> None:
        if job.cancelled:
            raise CancelledError
        job.task, job.done, job.total = task or job.task, done, total

    try:
        job.result = work(progress)
    except CancelledError:
        job.error = "Cancelled. Nothing was changed."
    except (InputError, OSError) as error:
        job.error = str(error)
    except Exception as error:  # The page must not wait for ever.
        logging.getLogger(__name__).exception("%s failed", job.title)
        job.error = f"Gatewright failed ({error!r}). The terminal has the details."
