"""A run under review: each change is checked against other tabs, saved, logged and undoable."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from gatewright.data.cohort import Cohort
from gatewright.data.errors import BusyError, InputError
from gatewright.data.sample import Sample, SampleFile
from gatewright.gates.gating import Gating, Step
from gatewright.runs.history import changes_between, next_step, undoable
from gatewright.runs.run_document import Run, RunWriter, read_run
from gatewright.runs.run_folder import RunFolder
from gatewright.runs.tables import TableWriter

MOST_UNDOABLE = 200
_OPEN_SAMPLES = 3
_PATIENCE_SECONDS = 5
_ELSEWHERE = "another program"


@dataclass(frozen=True)
class Viewer:
    """A tab, and the revision that it showed when the user acted."""

    tab: str
    revision: int


@dataclass(frozen=True, eq=False)
class State:
    run: Run
    revision: int

    @property
    def gating(self) -> Gating:
        return self.run.gating


Edit = Callable[[Run], tuple[Run, str]]
"""Gives the changed run, and what was done in words."""


class Session:
    """The one way in which the app changes a run."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self._writing = threading.Lock()
        self._open = lru_cache(_OPEN_SAMPLES)(self._opened)
        # For each sample, the revision at which each tab last changed it.
        self._changed: dict[str, dict[str, int]] = {}
        self._state = State(self._load(), 0)
        if self._state.gating.history:  # A killed server may have left the tables behind.
            with suppress(OSError, InputError), folder.locked():
                self._tables.write(self.state.gating, self.state.gating)

    @property
    def state(self) -> State:
        """The run as it is on disk now, whoever has written it."""
        if self._writing.acquire(blocking=False):
            try:
                self._refresh()
            finally:
                self._writing.release()
        return self._state

    def prepare(self) -> None:
        """Do the part of saving that does not depend on the edit."""
        self._writer.pack(self._state.run)
        list(self._tables.counts(self._state.gating))

    def change(self, edit: Edit, viewer: Viewer, undoes: str | None = None) -> list[str]:
        """Make an edit, unless it is to a sample that the viewer saw in an older state.

        Returns notices of any side effects.
        """
        with self._alone():
            old = self._state.run
            new, action = edit(old)
            before, after = old.gating.samples, new.gating.samples
            touched = [name for name in after if after[name] is not before[name]]
            self._refuse_stale(viewer, touched)
            if not touched and not undoes:
                return []
            return self._save(old, new, touched, action, undoes, viewer.tab)

    def next_to_revert(self, gating: Gating) -> tuple[Step | None, Step | None]:
        """The steps that undo and redo would revert."""
        undo, redo = (
            steps[-1] if steps and self._former(steps[-1]).exists() else None
            for steps in undoable(gating.history)
        )
        return undo, redo

    def revert(self, time: str, viewer: Viewer) -> list[str]:
        """Undo or redo the step of this time, if it is still the next."""

        def restore(run: Run) -> tuple[Run, str]:
            undo, redo = self.next_to_revert(run.gating)
            if not (step := next((s for s in (undo, redo) if s and s.time == time), None)):
                raise BusyError("The run has changed in another tab. Look again, and then undo.")
            former = read_run(self._former(step), self.folder.path)
            samples = {**run.gating.samples, **former.gating.samples}
            cohort, history = run.gating.cohort, run.gating.history
            gating = replace(former.gating, cohort=cohort, samples=samples, history=history)
            # Results stay if no gate moves, and else are those that the former gates had.
            if not any(_differ(gating, run.gating, n) for n in former.gating.samples):
                gating = replace(gating, results=run.gating.results)
            verb = "Undid" if step is undo else "Redid"
            return replace(former, gating=gating), f"{verb}: {plain_action(step)}"

        return self.change(restore, viewer, undoes=time)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._writing.acquire(timeout=_PATIENCE_SECONDS):
            raise BusyError("Another change is under way. Try again when it has finished.")
        try:
            with self.folder.locked():
                self._refresh()
                yield
        finally:
            self._writing.release()

    def _refuse_stale(self, viewer: Viewer, samples: list[str]) -> None:
        for name in samples:
            others = self._changed.get(name, {}).items()
            if any(tab != viewer.tab and revision > viewer.revision for tab, revision in others):
                raise BusyError(
                    f"{name} was changed in another tab or program, so this change was not made. "
                    "The page now shows its gates as they are."
                )

    def _save(
        self, old: Run, new: Run, touched: list[str], action: str, undoes: str | None, tab: str
    ) -> list[str]:
        before, after, notices = old.gating, new.gating, []
        moved = [name for name in touched if _differ(before, after, name)]
        if moved and not undoes:
            after = replace(after, results={})
        if lost := [title for title in before.results if title not in after.results]:
            notices.append(f"Results on the former gates were dropped: {', '.join(lost)}.")
        step = next_step(before.history, action, changes_between(before, after, touched), undoes)
        after = replace(after, history=(*before.history, step))
        former = replace(before, samples={n: before.samples[n] for n in touched}, history=())
        former = replace(former, cohort=before.cohort.with_sheet({}))
        RunWriter(self.folder.path).write(replace(old, gating=former), self._former(step))
        if moved:
            self.folder.remove_outdated(after, moved)
        self._writer.write(replace(new, gating=after), self.folder.file)
        self._signature = _signature(self.folder.file)
        self._advance(replace(new, gating=after), touched, tab)
        try:
            self._tables.write(after, before)
            for stale in sorted(self.folder.undo.glob("*.json"))[:-MOST_UNDOABLE]:
                stale.unlink()
        except OSError as error:
            notices.append(f"The edit is saved, but the run's tables are out of date. {error}")
        return notices

    def _advance(self, run: Run, touched: list[str], tab: str) -> None:
        revision = self._state.revision + 1
        for name in touched:
            self._changed.setdefault(name, {})[tab] = revision
        self._state = State(run, revision)

    def _refresh(self) -> None:
        if _signature(self.folder.file) != self._signature:
            before, run = self._state.gating.samples, self._load()
            touched = [n for n, gated in run.gating.samples.items() if gated != before.get(n)]
            self._advance(run, touched, _ELSEWHERE)

    def _load(self) -> Run:
        signature, run = _signature(self.folder.file), self.folder.read()
        self._signature = signature
        self._writer: RunWriter = RunWriter(self.folder.path)
        self._tables: TableWriter = TableWriter(self.folder.path)
        self._open.cache_clear()
        self._files = run.gating.cohort
        cohort = Cohort(self._files.sources, self._open_again, self._files.sheet)
        return replace(run, gating=replace(run.gating, cohort=cohort))

    def _open_again(self, name: str, file: SampleFile) -> Sample:
        """The sample being edited stays open, since a table takes seconds to read."""
        if not file.path.exists():
            raise InputError(
                f"There is no file {file.path}. If the samples have moved, start again with: "
                f"gatewright review NEW_FOLDER -o {self.folder.path}"
            )
        return self._open(name, _signature(file.path))

    def _opened(self, name: str, signature: object) -> Sample:
        return self._files[name]

    def _former(self, step: Step) -> Path:
        return self.folder.undo / f"{re.sub('[^0-9]', '', step.time)}.json"


def plain_action(step: Step) -> str:
    """What a step did, or undid."""
    return step.action.partition(": ")[2] if step.undoes else step.action


def _differ(a: Gating, b: Gating, sample: str) -> bool:
    return a.samples[sample].plain_gates != b.samples[sample].plain_gates


def _signature(path: Path) -> tuple[int, ...]:
    status = path.stat() if path.exists() else None
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if status else ()
