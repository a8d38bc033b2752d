"""A run under review: its revisions, and which tab changed what."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from gatewright.data.cohort import Cohort
from gatewright.data.errors import BusyError, InputError
from gatewright.data.sample import Sample, SampleFile
from gatewright.gates.gating import Gating
from gatewright.review.idle import WhenIdle
from gatewright.review.open_samples import OpenSamples
from gatewright.runs.run import Edit, Run
from gatewright.runs.study import Study

# Used in place of a tab's name, for changes that were not made through this server.
_OTHER_PROGRAM = "another program"


@dataclass(frozen=True)
class Viewer:
    """A tab, and the revision that it showed when the user acted."""

    tab: str
    revision: int


@dataclass(frozen=True, eq=False)
class State:
    """The study at one revision."""

    study: Study
    revision: int
    open_file: Callable[[str, SampleFile], Sample]

    @cached_property
    def gating(self) -> Gating:
        """The study's gating, with recently viewed samples kept open."""
        gating = self.study.gating
        cohort = Cohort(gating.cohort.sources, self.open_file, gating.cohort.sheet)
        return replace(gating, cohort=cohort)


class Session:
    """The app's access to its run. It refuses a change from a tab that is out of date."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._refresh_lock = threading.Lock()
        self._samples = OpenSamples(run.path)
        # For each sample, the revision at which each tab last changed it.
        self._changed: dict[str, dict[str, int]] = {}
        self._state = State(run.require(), 0, self._samples.open)
        self._table_writer = WhenIdle(self._write_tables)
        self._table_writer.postpone()  # A killed server may have left the tables out of date.

    @property
    def state(self) -> State:
        """The run as it is on disk now, whoever has written it."""
        if self._refresh_lock.acquire(blocking=False):
            try:
                self._refresh(_OTHER_PROGRAM)
            finally:
                self._refresh_lock.release()
        return self._state

    def change(self, edit: Edit, viewer: Viewer, undoes: str | None = None) -> list[str]:
        """Make an edit, and return notices of any side effects."""

        def checked(study: Study) -> tuple[Study, str]:
            new, action = edit(study)
            self._refuse_stale(viewer, new.changed_since(study))
            return new, action

        with self.run.locked() as before, self._refresh_lock:
            self._refresh(_OTHER_PROGRAM)
            self.run.edit(checked, undoes)
            self._refresh(viewer.tab)
        self._table_writer.postpone()
        if lost := [title for title in before.results if title not in self._state.study.results]:
            return [f"Results on the former gates were dropped: {', '.join(lost)}."]
        return []

    def close(self) -> None:
        self._table_writer.finish()
        self._samples.close()

    def _refresh(self, tab: str) -> None:
        old, new = self._state.study, self.run.study
        if new is old:
            return
        revision, before, after = self._state.revision + 1, old.gating.samples, new.gating.samples
        for name in new.changed_since(old):
            if before.get(name) != after.get(name):
                self._changed.setdefault(name, {})[tab] = revision
        self._state = State(new, revision, self._samples.open)

    def _refuse_stale(self, viewer: Viewer, samples: list[str]) -> None:
        for name in samples:
            others = self._changed.get(name, {}).items()
            if any(tab != viewer.tab and revision > viewer.revision for tab, revision in others):
                raise BusyError(
                    f"{name} was changed in another tab or program, so this change was not made. "
                    "The page now shows its gates as they are."
                )

    def _write_tables(self) -> None:
        with suppress(OSError, InputError):  # Read-only, or busy: its next writer writes them.
            self.run.write_tables()
