"""Work that takes longer than a request: one task at a time, which pages follow and can cancel."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from gatewright.data.errors import BusyError, InputError
from gatewright.data.progress import Progress

Work = Callable[[Progress], dict[str, Any]]


@dataclass
class Task:
    """A task is over once it has a `result` or an `error`."""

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


class Tasks:
    def __init__(self) -> None:
        self.latest: Task | None = None
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()

    def start(self, title: str, work: Work) -> Task:
        with self._starting:
            if self.latest and self.latest.running:
                raise BusyError(f"Wait for this to finish first: {self.latest.title}.")
            task = self.latest = Task(self.latest.number + 1 if self.latest else 1, title)
            self._thread = threading.Thread(target=_run, args=(task, work), daemon=True)
            self._thread.start()
        return task

    def cancel(self) -> None:
        if self.latest:
            self.latest.cancelled = True

    def stop(self) -> None:
        self.cancel()
        if self._thread:
            self._thread.join()


def _run(task: Task, work: Work) -> None:
    def progress(stage: str, done: int, total: int) -> None:
        if task.cancelled:
            raise CancelledError
        task.task, task.done, task.total = stage or task.task, done, total

    try:
        task.result = work(progress)
    except CancelledError:
        task.error = "Cancelled. Nothing was changed."
    except (InputError, OSError) as error:
        task.error = str(error)
    except Exception as error:  # The page must not wait for ever.
        logging.getLogger(__name__).exception("%s failed", task.title)
        task.error = f"Gatewright failed ({error!r}). The terminal has the details."
