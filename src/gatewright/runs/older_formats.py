"""Reading runs of formats 1 and 2, which were one JSON file. They are never written."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field, NonNegativeInt

from gatewright.data.errors import InputError
from gatewright.data.sample import Adjustments, SampleFile
from gatewright.formats.documents import (
    Digest,
    Document,
    Record,
    StoredPath,
    Unpacker,
    read_document,
    refusing_damage,
)
from gatewright.formats.output import HIDDEN_FOLDER
from gatewright.gates.provenance import PackedModel, Provenance
from gatewright.gates.results import Table
from gatewright.gates.share import Share
from gatewright.gates.steps import Step
from gatewright.runs.encoding import StoredGates, StoredStep, check_trees
from gatewright.runs.history import FILE_CHANGED
from gatewright.runs.locating import relocate
from gatewright.runs.study import SampleRecord, Study


class _Recipe(Record):
    stamps: dict[str, str] = Field(default_factory=dict)
    model: Digest | None = None
    learned: Digest | None = None
    lock: tuple[str, ...] = ()
    share: tuple[Share, ...] = ()


class _File(Record):
    path: str
    path_from_run: str
    dataset: int
    rename: dict[str, str]
    spillover: NonNegativeInt | None


class _Sample(StoredGates):
    file: _File | None


class _Run(Document):
    """Format 1 lacks the fields that have defaults."""

    format_version: int = 2
    provenance: dict[str, str]
    failures: dict[str, str]
    sheet: dict[str, dict[str, str]]
    results: dict[str, Table]
    recipe: _Recipe = Field(default_factory=_Recipe)
    history: list[StoredStep] = Field(default_factory=list)
    samples: dict[str, _Sample] = Field(default_factory=dict)


def read_older_run(path: Path, folder: Path) -> Study:
    """The study in a run's JSON file. Its sample files are found from the run's `folder`."""
    run, folder = read_document(_Run, path.read_bytes(), path), folder.resolve()
    with refusing_damage(path):
        unpacker = Unpacker.of(run)
        strategy = unpacker.strategy(run.populations)
        records = {name: _record(stored, unpacker) for name, stored in run.samples.items()}
        check_trees(records.values(), strategy)
        history = tuple(_with_flags(step.unpack(unpacker), records) for step in run.history)
    paths = {
        name: StoredPath(absolute=each.file.path, relative=each.file.path_from_run)
        for name, each in run.samples.items()
        if each.file
    }
    provenance = _provenance(run, folder, list(paths.values())[:1])
    records |= relocate(records, paths, folder)
    records |= {n: SampleRecord(failure=why) for n, why in run.failures.items() if n not in records}
    checksums = {each.sample: each.acquisition for step in run.history for each in step.changes}
    for name in checksums.keys() - run.samples.keys():
        left_out = records.get(name, SampleRecord(removed=True))
        records[name] = replace(left_out, old_checksum=checksums[name])
    return Study(records, strategy, provenance, run.sheet, run.results, history)


def older_undo_files(folder: Path, study: Study) -> dict[str, Path]:
    """The undo file of each step of review that has one, by the step's time."""
    undo = folder / HIDDEN_FOLDER / "undo"
    files = {s.time: undo / f"{re.sub('[^0-9]', '', s.time)}.json" for s in study.history}
    return {time: file for time, file in files.items() if file.is_file()}


def older_undo_steps(folder: Path, study: Study) -> Iterator[tuple[str, Study, Study]]:
    """Each step's time, and the samples that it changed as they were before it and are now."""
    for time, file in older_undo_files(folder, study).items():
        with suppress(InputError):  # A step with a damaged undo file cannot be undone.
            former = read_older_run(file, folder)
            names = former.gating.samples.keys() & study.records.keys()
            before = replace(
                former, records={n: former.records[n] for n in names}, sheet=study.sheet
            )
            yield time, before, replace(study, records={n: study.records[n] for n in names})


def older_checksum(path: Path) -> str:
    """The checksum by which format 2 recognised the file that an edit was made on."""
    probes, probed_bytes, checksum = 16, 1 << 14, 0
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        for start in np.linspace(0, max(size - probed_bytes, 0), probes, dtype=np.int64):
            file.seek(start)
            checksum = zlib.crc32(file.read(probed_bytes), checksum)
    return f"{checksum:08x}-{size}"


def is_older_output(path: Path) -> bool:
    """Whether an older release wrote this file, and it has not been changed since.

    Those releases hid a checksum in the modification time.
    """
    status = path.stat()
    seconds, nanoseconds = divmod(status.st_mtime_ns, 10**9)
    return nanoseconds == 1000 * (zlib.crc32(b"%d %d" % (seconds, status.st_size)) % 999_999 + 1)


def _record(stored: _Sample, unpacker: Unpacker) -> SampleRecord:
    file = None
    if each := stored.file:
        matrix = None if each.spillover is None else unpacker.matrices[each.spillover]
        file = SampleFile(Path(each.path), each.dataset, Adjustments(each.rename, spillover=matrix))
    return SampleRecord(file, stored.unpack(unpacker))


def _with_flags(step: Step, records: dict[str, SampleRecord]) -> Step:
    """Copy the `FILE_CHANGED` flag from the gates into the step, where format 3 keeps it."""
    changes = []
    for change in step.changes:
        gated = records[change.sample].gated if change.sample in records else None
        placed = gated.gates.get(change.path) if gated else None
        if change.after and change.after.reviewed and placed and FILE_CHANGED in placed.flags:
            change = replace(change, after=replace(change.after, flags=placed.flags))
        changes.append(change)
    return replace(step, changes=tuple(changes))


def _provenance(run: _Run, folder: Path, samples: list[StoredPath]) -> Provenance:
    """The provenance, with the paths of the gates and workspace updated if the run has moved.

    Only samples had relative paths, so the move is worked out from theirs.
    """
    provenance = Provenance.from_older_format(run.provenance)
    for sample in samples:
        relative = Path(sample.relative)
        up = relative.parts.count("..")
        former = Path(*Path(sample.absolute).parts[: up - len(relative.parts)])
        present = Path(os.path.normpath(folder.joinpath(*[".."] * up)))
        gates, workspace = (
            StoredPath.of(path, former).find(present) if path and path.is_absolute() else path
            for path in (provenance.gates, provenance.workspace)
        )
        provenance = replace(provenance, gates=gates, workspace=workspace)
    model, learned = (_model(folder, name) for name in (run.recipe.model, run.recipe.learned))
    settings = run.recipe
    return replace(
        provenance, lock=settings.lock, share=settings.share, model=model, learned_model=learned
    )


def _model(folder: Path, name: str | None) -> PackedModel | None:
    """Read a stored model. None if the hidden folder was not copied with the run."""
    own = folder / HIDDEN_FOLDER / "models" / (name or "none")
    weights = next(own.glob("weights-*.safetensors"), None)
    if weights is None or not (own / "model.json").is_file():
        return None
    return PackedModel((own / "model.json").read_bytes(), weights.read_bytes())
