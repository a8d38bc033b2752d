"""Doing each action once, however often it is sent. Slow ones run one at a time, in a thread."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from gatewright.data.errors import BusyError, InputError
from gatewright.data.progress import Progress

Work = Callable[[Progress], Any]
# Actions. A page asks again only for its latest, so this is plenty for any number of tabs.
_MAX_REMEMBERED = 1000


class CancelledError(Exception):
    """It is no `InputError`, which would be taken for the failure of one sample."""

    def __init__(self) -> None:
        super().__init__("Cancelled. Nothing was changed.")


@dataclass
class Task:
    """An action that was asked for. Only slow ones have a `title`, and show their progress."""

    id: str
    title: str = ""
    stage: str = ""
    done: int = 0
    total: int = 0
    cancelled: bool = False
    outcome: Future[Any] = field(default_factory=Future)

    def run(self, work: Work) -> None:
        try:
            self.outcome.set_result(work(self._progress))
        except (CancelledError, InputError, OSError) as error:
            self.outcome.set_exception(error)
        except Exception as error:  # The page must not wait for ever.
            logging.getLogger(__name__).exception("%s failed", self.title or "An action")
            self.outcome.set_exception(
                OSError(f"Gatewright failed ({error!r}). The terminal has the details.")
            )

    def _progress(self, stage: str, done: int, total: int) -> None:
        if self.cancelled:
            raise CancelledError
        self.stage, self.done, self.total = stage or self.stage, done, total


class Tasks:
    def __init__(self) -> None:
        self._known: dict[str, Task] = {}
        self._slow: Task | None = None
        self._lock = threading.Lock()

    @property
    def running(self) -> Task | None:
        """The slow task that is under way."""
        task = self._slow
        return task if task and not task.outcome.done() else None

    def submit(self, task: Task, work: Work) -> Task:
        """Do the work, or start it if the task is slow. A known id gives its earlier task."""
        with self._lock:
            if known := self._known.get(task.id):
                return known
            if task.title and (running := self.running):
                raise BusyError(f"Wait for this to finish first: {running.title}.")
            self._remember(task)
            if task.title:
                self._slow = task
                threading.Thread(target=task.run, args=(work,), daemon=True).start()
                return task
        task.run(work)
        return task

    def cancel(self, task_id: str) -> None:
        """Stop a task. If its request has not arrived yet, it will never start."""
        with self._lock:
            if task_id not in self._known:
                self._remember(never := Task(task_id))
                never.outcome.set_exception(CancelledError())
            self._known[task_id].cancelled = True

    def stop(self) -> None:
        if task := self.running:
            task.cancelled = True
            task.outcome.exception()

    def _remember(self, task: Task) -> None:
        self._known[task.id] = task
        if len(self._known) > _MAX_REMEMBERED:
            del self._known[next(each for each in self._known if self._known[each].outcome.done())]
