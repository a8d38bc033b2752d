"""A run under review, and which tab changed what in it."""

import threading
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress

from gatewright.data.errors import BusyError, InputError
from gatewright.data.progress import Progress, silent
from gatewright.gates.gating import Gating
from gatewright.gates.steps import Step
from gatewright.learn.follow_up import follow_up
from gatewright.review.idle import WhenIdle
from gatewright.review.messages import Action, Answer
from gatewright.review.open_samples import OpenSamples
from gatewright.review.state import State
from gatewright.runs.edits import Done
from gatewright.runs.history import plain_action
from gatewright.runs.run import Edit, Run
from gatewright.runs.study import Study

# Used in place of a tab's name, for changes that were not made through this server.
OTHER_PROGRAM = "another program"


class Session:
    """The app's access to its run. It refuses a change that is based on what has since changed."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._refresh_lock = threading.Lock()
        self._samples = OpenSamples(run.path)
        # For each sample, the revision at which each tab last changed it.
        self._changed: dict[str, dict[str, int]] = {}
        # The tab of each step that was made since the app started, by the step's time.
        self._authors: dict[str, str] = {}
        self._news: dict[str, list[tuple[int, str]]] = {}
        self._open_series: tuple[Hashable, int] | None = None
        self._state = State.of(run.require(), self._samples.open)
        self._table_writer = WhenIdle(self._write_tables)
        self._table_writer.postpone()  # A killed server may have left the tables out of date.

    @property
    def state(self) -> State:
        """The run as it is on disk now, whoever has written it."""
        if self._refresh_lock.acquire(blocking=False):
            try:
                self._refresh(OTHER_PROGRAM)
            finally:
                self._refresh_lock.release()
        return self._state

    def change(
        self,
        request: Action,
        edit: Edit,
        *,
        progress: Progress = silent,
        reads: Iterable[str] = (),
        series: Hashable = None,
        undoes: str | None = None,
        is_blind: bool = False,
    ) -> Answer:
        """Make one step of review, unless another tab has changed its samples since it was asked.

        Parameters
        ----------
        progress
            A task's. It is given a last chance to cancel before anything is stored.
        reads
            Samples that the edit rests on, besides those that it changes.
        series
            A tab's edits that follow each other with the same value here are one step.
        undoes
            The time of the step that the edit reverts.
        is_blind
            Whether the edit is right whatever the tab showed, so that it is never refused.
        """

        def checked(study: Study) -> tuple[Study, str]:
            self._refuse_stale(request, reads)
            new, action = edit(study)
            if not is_blind:
                self._refuse_stale(request, new.changed_since(study))
            progress("Saving", 0, 0)
            return new, action

        with self.run.locked() as before, self._refresh_lock:
            self._refresh(OTHER_PROGRAM)
            key = series and (request.tab, series)
            goes_on = self._open_series == (key, self._state.revision)
            self.run.edit(checked, undoes, extends=before.history[-1].time if goes_on else None)
            self._refresh(request.tab)
            if self._state.study is not before:
                self._open_series = (key, self._state.revision) if key else None
        self._table_writer.postpone()
        lost = ", ".join(
            title for title in before.results if title not in self._state.study.results
        )
        basis = "gates" if self._state.study.sheet is before.sheet else "sheet"
        notices = [f"Results on the former {basis} were dropped: {lost}."] if lost else []
        return Answer(notices=notices)

    def change_gates(
        self,
        request: Action,
        edit: Callable[[Gating], Done],
        *,
        progress: Progress = silent,
        reads: Iterable[str] = (),
        series: Hashable = None,
    ) -> Answer:
        """`change`, for an edit of the tree or of gates. What depends on it is placed again."""

        def on_study(study: Study) -> tuple[Study, str]:
            gating, action = edit(self._state.gating)
            return follow_up(study, study.with_gates_of(gating), progress, gating.cohort), action

        return self.change(request, on_study, progress=progress, reads=reads, series=series)

    def other_author(self, time: str, tab: str) -> str | None:
        """Who made a step, in words, if that was someone else since the app started."""
        author = self._authors.get(time, tab)
        return None if author == tab else author if author == OTHER_PROGRAM else "another tab"

    def news(self, tab: str, since: int, until: int) -> list[str]:
        """What others did to a tab's steps between two revisions."""
        return [text for revision, text in self._news.get(tab, ()) if since < revision <= until]

    def close(self) -> None:
        self._table_writer.finish()
        self._samples.close()

    def _refresh(self, tab: str) -> None:
        old, new = self._state.study, self.run.study
        if new is old:
            return
        state = self._state.followed_by(new)
        for name in new.changed_since(old):
            if old.gating.samples.get(name) != new.gating.samples.get(name):
                self._changed.setdefault(name, {})[tab] = state.revision
        for step in new.history[len(old.history) :]:
            self._authors[step.time] = tab
            self._tell_author(step, state.revision)
        self._state = state

    def _tell_author(self, step: Step, revision: int) -> None:
        """Tell a tab that its step was reverted by someone else."""
        author = self._authors.get(step.undoes or "")
        if author and (other := self.other_author(step.time, author)):
            text = f"Your last step was taken back in {other}: {plain_action(step)}."
            self._news.setdefault(author, []).append((revision, text))

    def _refuse_stale(self, request: Action, samples: Iterable[str]) -> None:
        for name in samples:
            others = self._changed.get(name, {}).items()
            if any(tab != request.tab and revision > request.revision for tab, revision in others):
                raise BusyError(
                    f"{name} was changed in another tab or program, so this change was not made. "
                    "The page now shows its gates as they are."
                )

    def _write_tables(self) -> None:
        with suppress(OSError, InputError):  # Read-only, or busy: its next writer writes them.
            self.run.write_tables()
