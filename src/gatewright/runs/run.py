"""`Run`: the one thing that writes a run's folder."""

import os
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from gatewright.data.cohort import Cohort
from gatewright.data.errors import BusyError, InputError
from gatewright.data.sample import Sample
from gatewright.data.sheet import Sheet
from gatewright.formats.output import file_id
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import NOT_YET_GATED, Gating
from gatewright.gates.results import Table
from gatewright.gates.steps import Step
from gatewright.runs import changes
from gatewright.runs.database import FORMAT_VERSION, REVISION, TABLE_DIGESTS, Snapshot, Staged
from gatewright.runs.folder import RUN_FILE, RunFolder
from gatewright.runs.history import extended, next_step, plain_action, reviewed_changes, undo_stacks
from gatewright.runs.migration import create_store
from gatewright.runs.older_formats import older_undo_files, read_older_run
from gatewright.runs.results import add_results, drop_outdated_results, resting_on_sheet
from gatewright.runs.sheets import read_sheet_for, with_sheet
from gatewright.runs.store import Store
from gatewright.runs.study import FileState, Study
from gatewright.runs.tables import TABLE_FILES, Tables

# Up to this many rows, the CSV files are rewritten with each edit, in a few milliseconds.
_ROWS_WRITTEN_WITH_AN_EDIT = 5000
_WAIT_SECONDS = 5

Edit = Callable[[Study], tuple[Study, str]]
"""Gives the changed study, and what was done in words."""


class Run:
    """A study in a folder. Each method is one change, which is stored whole or not at all.

    Nothing is written until the first change. That also migrates a run of an older format.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = RunFolder(Path(folder))
        self.path = self.folder.path
        self._store = Store(self.folder.store_file, self.path)
        self._snapshot = Snapshot(Study())
        self._tables = Tables()
        self._guard, self._depth = threading.RLock(), 0

    @property
    def study(self) -> Study:
        """The study as it is on disk now. It is empty where there is no run yet."""
        # While another thread writes, readers get the study from before that change.
        if self._guard.acquire(blocking=False):
            try:
                self._read_if_changed()
            finally:
                self._guard.release()
        return self._snapshot.study

    def require(self) -> Study:
        """`study`, of a run that must exist."""
        if not self.folder.exists():
            raise InputError(f"{self.path} is not a run: it has no {RUN_FILE}.")
        if not (study := self.study).records:
            raise InputError(f"{self.path} has no samples. {NOT_YET_GATED}")
        return study

    @contextmanager
    def locked(self) -> Iterator[Study]:
        """Keep other writers out, so that a change can rest on the study that this gives."""
        if not self._guard.acquire(timeout=_WAIT_SECONDS):
            raise BusyError("Another change is under way. Try again when it has finished.")
        self._depth += 1
        try:
            with self.folder.locked() if self._depth == 1 else nullcontext():
                yield self.study
        finally:
            self._depth -= 1
            self._guard.release()

    def save(self, gating: Gating) -> None:
        """Make a gating the run's. The run's sheet and reviewed gates stay."""
        with self.locked() as study:
            self.refuse_inputs(gating.provenance.sources, gating.cohort)
            self.finish_job(changes.replace_with(study, gating))

    def add_files(
        self, cohort: Cohort, sheet: TableLike | None, count: Callable[[Sample], GatedSample]
    ) -> None:
        """Add samples without gates, and find again those that the run has. `count` reads one."""
        with self.locked() as study:
            self._commit(changes.add_ungated(study, cohort, sheet, count))

    def set_removed(self, names: Iterable[str], *, removed: bool) -> list[str]:
        """Remove samples, or bring them back. Returns their names in the run."""
        self.require()
        with self.locked() as study:
            new, found = changes.set_removed(study, names, removed=removed)
            action = f"{'Removed' if removed else 'Brought back'} {', '.join(found)}"
            self.edit(lambda _: (new, action))
            self.write_tables()
        return found

    def set_sheet(self, sheet: TableLike) -> None:
        with self.locked() as study:
            self._commit(
                changes.flag_regrouped(study, with_sheet(study, read_sheet_for(study, sheet)))
            )

    def keep_results(self, results: Mapping[str, Table], sheet: Sheet | None = None) -> None:
        """Add results, and the sheet that they were computed with."""
        self.require()
        with self.locked() as study:
            if sheet:
                merged = changes.flag_regrouped(study, with_sheet(study, sheet))
                study = drop_outdated_results(study, merged, gates_moved=False)
                results = resting_on_sheet(results, study)
            self._commit(add_results(study, results))

    def edit(self, edit: Edit, undoes: str | None = None, *, extends: str | None = None) -> None:
        """Make one step of review, which is logged and can be undone.

        If `extends` is the time of the last step, the edit becomes part of that one.
        A large run's CSV files are removed and not rewritten, so that an edit costs the same at
        any size. `write_tables` brings them back.
        """
        with self.locked() as old:
            new, action = edit(old)
            if (new := new.reusing(old)) is old and not undoes:
                return
            both = [
                name
                for name in new.changed_since(old)
                if name in old.gating.samples and name in new.gating.samples
            ]
            reviewed, earlier = reviewed_changes(old.gating, new.gating, both), old.history
            last = self.next_to_revert()[0] if extends else None
            if last and last.time == extends == earlier[-1].time:
                step, earlier = extended(last, reviewed), earlier[:-1]
            else:
                step = next_step(earlier, action, reviewed, undoes)
            rows = len(new.records) * len(new.strategy) + len(new.history)
            new = replace(new, history=(*earlier, step))
            self._commit(new, step=step, defer_tables=rows > _ROWS_WRITTEN_WITH_AN_EDIT)

    def next_to_revert(self) -> tuple[Step | None, Step | None]:
        """The steps that undo and redo would revert."""
        study = self.study
        times: Container[str] = (
            self._store.undoable_times()
            if self._has_store()
            else older_undo_files(self.path, study)
        )
        undo, redo = (
            steps[-1] if steps and steps[-1].time in times else None
            for steps in undo_stacks(study.history)
        )
        return undo, redo

    def reverting(self, time: str) -> Edit:
        """The edit that undoes or redoes the step of this time, if that is still the next."""

        def revert(study: Study) -> tuple[Study, str]:
            undo, redo = self.next_to_revert()
            if not (step := next((s for s in (undo, redo) if s and s.time == time), None)):
                raise BusyError("The run has changed in another tab. Look again, and then undo.")
            self._ensure_store()
            former = self._store.read_before(time, study)
            if not former.moved_since(study):
                former = replace(former, results=study.results)
            return former, f"{'Undid' if step is undo else 'Redid'}: {plain_action(step)}"

        return revert

    def write_tables(self) -> None:
        """Bring the CSV files up to date, if an edit or a kill has left them behind."""
        # The slow part needs no lock.
        if self._has_store() and self.folder.tables_differ(
            self._tables.contents(self.study.gating), self._store.state(TABLE_DIGESTS).split()
        ):
            with self.locked() as study:
                self._commit(study)

    def read_staged(self) -> dict[str, Staged]:
        return self._store.read_staged() if self._has_store() else {}

    def stage(self, finished: Mapping[str, Staged]) -> None:
        """Keep a job's finished samples, while the run stays as it was."""
        with self.locked():
            self._ensure_store()
            with self._store.transaction() as transaction:
                transaction.stage(finished)

    def finish_job(self, study: Study) -> Study:
        """Store what a job made of the study. Undo does not reach past one that changes gates."""
        with self.locked():
            return self._commit(study, ends_job=True)

    def refuse_inputs(self, sources: Iterable[Path], cohort: Cohort) -> None:
        """Refuse to write a run over the gates or samples that it is made from."""
        own = [self.path, *(self.path / name for name in TABLE_FILES)]
        ids = {file_id(path): path for path in own if path.exists()}
        named = (path for path in cohort.paths.values() if path and path.name in TABLE_FILES)
        for path in (*sources, *named):
            if path.exists() and (target := ids.get(file_id(path))):
                raise InputError(f"{target} is an input and would be overwritten. Write elsewhere.")

    def _commit(
        self,
        new: Study,
        *,
        step: Step | None = None,
        ends_job: bool = False,
        defer_tables: bool = False,
    ) -> Study:
        """Every change ends here. Whatever shows the former gates goes before they do."""
        self._ensure_store()
        old = self._snapshot.study
        new = new.reusing(old)
        moved = new.moved_since(old)
        new = drop_outdated_results(old, new, gates_moved=bool(moved))
        tables = dict.fromkeys(TABLE_FILES) if defer_tables else self._tables.contents(new.gating)
        known = self._store.state(TABLE_DIGESTS)
        with self.folder.replacing_tables(tables, known.split()) as digests:
            if moved:
                self.folder.remove_derived_files(moved, new.provenance.sources)
            with self._store.transaction() as transaction:
                if step:
                    transaction.keep_undo(step.time, old, new)
                if ends_job:
                    transaction.clear_staged()
                if ends_job and (
                    new.provenance is not old.provenance or new.gating.samples != old.gating.samples
                ):
                    transaction.clear_undo()
                if not set(digests.split()) <= set(known.split()):
                    transaction.set_state(TABLE_DIGESTS, digests)
                is_changed = new is not old or self._snapshot.relocated
                revision = (
                    transaction.write(self._snapshot, new)
                    if is_changed
                    else self._snapshot.revision
                )
            self._snapshot = Snapshot(new, revision)
        return new

    def _has_store(self) -> bool:
        return self.folder.exists() and self.folder.format_version() == FORMAT_VERSION

    def _ensure_store(self) -> None:
        if not self._has_store():
            self._snapshot = create_store(self.folder, self._snapshot.study)
        elif not self.folder.run_file.exists():
            self.folder.write_run_file()

    def _read_if_changed(self) -> None:
        if not self.folder.exists():
            self._snapshot = Snapshot(Study()) if self._snapshot.revision else self._snapshot
        elif (revision := str(FileState.of(self.folder.run_file))) == self._snapshot.revision:
            return
        elif not self._has_store():
            self._snapshot = Snapshot(read_older_run(self.folder.run_file, self.path), revision)
        elif not self._snapshot.revision or self._store.state(REVISION) != self._snapshot.revision:
            self._snapshot = self._store.read()
