"""A run's folder, which one program at a time writes, and only by replacing whole files.

`run.json` is the one source of truth. Whenever a writer is stopped, it is the old run or the new.
"""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from gatewright.data.cohort import Cohort
from gatewright.data.errors import BusyError, InputError
from gatewright.formats.documents import LaterFormatError
from gatewright.formats.output import (
    claim_folder,
    file_name_for,
    is_untouched_output,
    protect_inputs,
    remove_drafts,
    unused_path,
)
from gatewright.formats.samples import FilePath
from gatewright.gates.gating import Gating
from gatewright.runs.history import continued, reviewed_gates, under_present_names
from gatewright.runs.kept_gates import with_kept
from gatewright.runs.run_document import Run, RunWriter, read_run
from gatewright.runs.tables import LOG_FILE, TABLE_FILE, TableWriter

RUN_FILE = "run.json"
SEARCH_FILES = (
    "gates.xml",
    "steps.csv",
    "curve.csv",
    "vertices.csv",
    "steps.png",
    "sort_sheet.pdf",
)
_PATIENCE_SECONDS = 3


class RunFolder:
    """The files of a run. `unfinished` holds a job's samples until they can replace `file`."""

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)
        self.file = self.path / RUN_FILE
        self._is_unreadable = False
        self._private = self.path / ".gatewright"
        self.unfinished = self._private / "unfinished.json"
        self.models, self.undo = self._private / "models", self._private / "undo"

    def claim(self) -> None:
        """Refuse a folder in which writing would replace files that are no run's."""
        claim_folder(self.path, RUN_FILE, [TABLE_FILE, LOG_FILE])

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. The lock ends with its process, however that ends."""
        self.claim()
        existed = self.path.exists()
        self._private.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._private / "lock").acquire(_PATIENCE_SECONDS)
        except Timeout:
            raise BusyError(
                f"Another Gatewright is writing to {self.path}. Try again when it has finished."
            ) from None
        try:
            with lock:
                remove_drafts(self.path, self._private)
                yield
        finally:
            if not existed and not self.file.exists():
                shutil.rmtree(self._private, ignore_errors=True)
                with suppress(OSError):
                    self.path.rmdir()

    def read(self) -> Run:
        return read_run(self.file, self.path)

    def earlier(self, cohort: Cohort | None = None) -> Run | None:
        """The run that this cohort's replaces. A damaged one may be, unless it was reviewed."""
        try:
            run = self.read() if self.file.exists() else None
        except InputError as error:
            if isinstance(error, LaterFormatError) or (self.path / LOG_FILE).exists():
                raise InputError(f"{error} It is not replaced: write to another folder.") from None
            self._is_unreadable = True
            return None
        if run is None or cohort is None:
            return run
        return replace(
            run, gating=replace(run.gating, history=under_present_names(run.gating, cohort))
        )

    def protect(self, gating: Gating) -> None:
        protect_inputs(gating, [self.path, self.file, self.path / TABLE_FILE, self.path / LOG_FILE])

    def replace(self, run: Run, earlier: Run | None) -> Gating:
        """Store a run in place of the earlier one, whose reviewed gates it takes over."""
        self.protect(run.gating)
        before = earlier.gating if earlier else None
        gating = replace(run.gating, history=continued(before, run.gating))
        gating = with_kept(gating, reviewed_gates(gating.history, gating.cohort))
        if before and before.samples != gating.samples:
            shutil.rmtree(self.undo, ignore_errors=True)  # It would bring back another job's gates.
            self.remove_outdated(gating)
        if self._is_unreadable:
            shutil.copy2(self.file, unused_path(self.file.with_stem("run-unreadable")))
        RunWriter(self.path).write(replace(run, gating=gating), self.file)
        TableWriter(self.path).write(gating, before)
        self.unfinished.unlink(missing_ok=True)
        if not self.undo.exists():
            for model in self.models.glob("*"):
                if model.name not in (run.recipe.model, run.recipe.learned):
                    shutil.rmtree(model, ignore_errors=True)
        return gating

    def remove_outdated(self, gating: Gating, samples: Iterable[str] | None = None) -> None:
        """Remove the pictures and search files of former gates, unless someone has edited them."""
        names = None if samples is None else {file_name_for(name, ".png") for name in samples}
        pictures = [p for p in self.path.glob("pictures/*.png") if names is None or p.name in names]
        for stale in (*(self.path / name for name in SEARCH_FILES), *pictures):
            is_input = str(stale.resolve()) in gating.provenance.values()
            if is_untouched_output(stale) and not is_input:
                stale.unlink()


def checksum(path: Path | None) -> str:
    """The SHA-256 of a file, or of a run. Empty if there is none."""
    if path is None or not (file := path / RUN_FILE if path.is_dir() else path).is_file():
        return ""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
