"""A run as JSON: its gates, counts and history, and how they were made."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt

from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.sample import Adjustments, SampleFile
from gatewright.formats.documents import (
    Digest,
    Document,
    Packer,
    Record,
    StoredGate,
    Unpacker,
    damaged,
    read_document,
    write_document,
)
from gatewright.formats.samples import open_sample
from gatewright.gates.gating import Change, GatedSample, Gating, Origin, PlacedGate, Step
from gatewright.gates.results import Table
from gatewright.gates.share import Share
from gatewright.gates.strategy import ROOT


@dataclass(frozen=True)
class Recipe:
    """What it takes to go on with a run.

    Attributes
    ----------
    stamps
        For each sample, a digest of its file and of the job that gated it.
    model, learned
        The digests of the model that was given, and of the one since learned from corrections.
    """

    stamps: dict[str, str] = field(default_factory=dict)
    model: Digest | None = None
    learned: Digest | None = None
    lock: tuple[str, ...] = ()
    share: tuple[Share, ...] = ()


@dataclass(frozen=True, eq=False)
class Run:
    gating: Gating
    recipe: Recipe = field(default_factory=Recipe)


class _StoredPlacement(Record):
    gate: StoredGate
    origin: Origin
    confidence: float | None
    flags: tuple[str, ...]
    stored_count: int | None
    original: "_StoredPlacement | None" = None


class _CountedPlacement(_StoredPlacement):
    count: NonNegativeInt


class _StoredFile(Record):
    path: str
    path_from_run: str
    dataset: int
    rename: dict[str, str]
    spillover: NonNegativeInt | None


class _StoredSample(Record):
    file: _StoredFile | None
    events: NonNegativeInt
    gates: dict[str, _CountedPlacement]
    skipped: dict[str, str]


class _StoredChange(Record):
    sample: str
    name: str
    parent: str
    before: _StoredPlacement | None
    after: _StoredPlacement | None
    acquisition: str


class _StoredStep(Record):
    time: Annotated[str, Field(pattern=r"^[0-9T:.+-]+$")]
    action: str
    changes: list[_StoredChange]
    undoes: str | None


class _StoredRun(Document):
    """Version 1 lacks the fields that have defaults."""

    format_version: int = 2
    provenance: dict[str, str]
    failures: dict[str, str]
    sheet: dict[str, dict[str, str]]
    results: dict[str, Table]
    recipe: Recipe = Field(default_factory=Recipe)
    history: list[_StoredStep] = Field(default_factory=list)
    samples: dict[str, _StoredSample] = Field(default_factory=dict)


class RunWriter:
    """Writes a run again and again, packing only the samples and steps that are new."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._stored = _StoredRun(provenance={}, failures={}, sheet={}, results={})
        self._packer = Packer(self._stored)
        self._samples: dict[str, tuple[GatedSample, _StoredSample]] = {}
        self._steps: dict[str, _StoredStep] = {}

    def write(self, run: Run, path: Path) -> None:
        self.pack(run)
        write_document(self._stored, path)

    def pack(self, run: Run) -> None:
        gating, stored = run.gating, self._stored
        self._packer.populations(gating.strategy)
        stored.provenance, stored.failures = dict(gating.provenance), dict(gating.failures)
        stored.sheet = {name: dict(row) for name, row in gating.cohort.sheet.items()}
        stored.results, stored.recipe = dict(gating.results), run.recipe
        stored.samples = {name: self._sample(gating, name) for name in gating.samples}
        stored.history = list(map(self._step, gating.history))

    def _sample(self, gating: Gating, name: str) -> _StoredSample:
        gated = gating.samples[name]
        if name not in self._samples or self._samples[name][0] is not gated:
            file = gating.cohort.file(name)
            gates = {
                path: _CountedPlacement(**self._fields(placed), count=gated.counts[path])  # type: ignore[arg-type]
                for path, placed in gated.gates.items()
            }
            stored = _StoredSample(
                file=self._file(file) if file else None,
                events=gated.counts[ROOT],
                gates=gates,
                skipped=dict(gated.skipped),
            )
            self._samples[name] = gated, stored
        return self._samples[name][1]

    def _step(self, step: Step) -> _StoredStep:
        if step.time not in self._steps:
            changes = [
                vars(c) | {"before": self._placement(c.before), "after": self._placement(c.after)}
                for c in step.changes
            ]
            self._steps[step.time] = _StoredStep.model_validate(vars(step) | {"changes": changes})
        return self._steps[step.time]

    def _fields(self, placed: PlacedGate) -> dict[str, object]:
        gate, original = self._packer.gate(placed.gate), self._placement(placed.original)
        return vars(placed) | {"gate": gate, "original": original}

    def _placement(self, placed: PlacedGate | None) -> _StoredPlacement | None:
        return _StoredPlacement.model_validate(self._fields(placed)) if placed else None

    def _file(self, file: SampleFile) -> _StoredFile:
        matrix, path = file.adjustments.spillover, file.path.absolute()
        relative = (
            os.path.relpath(path, self._folder) if path.anchor == self._folder.anchor else path
        )
        return _StoredFile(
            path=str(path),
            path_from_run=Path(relative).as_posix(),
            dataset=file.dataset,
            rename=dict(file.adjustments.rename),
            spillover=self._packer.matrix(matrix) if matrix else None,
        )


def read_run(path: Path, folder: Path) -> Run:
    """A run's document. Sample files are found from the run's `folder`."""
    run, home = read_document(_StoredRun, path), folder.resolve()
    try:
        unpacker = Unpacker(run)
        samples = {name: _gated_sample(stored, unpacker) for name, stored in run.samples.items()}
        files = {n: _sample_file(s.file, home, run) for n, s in run.samples.items() if s.file}
        history = tuple(_step(stored, unpacker) for stored in run.history)
    except (InputError, LookupError) as error:
        raise damaged(path, error) from None
    cohort = Cohort(files, open_sample, run.sheet)
    about = run.failures, run.provenance, run.results
    return Run(Gating(unpacker.strategy, cohort, samples, *about, history=history), run.recipe)


def _sample_file(stored: _StoredFile, folder: Path, run: Document) -> SampleFile:
    """A run that was moved together with its samples finds them beside it."""
    beside = Path(os.path.normpath(folder / stored.path_from_run))
    path = Path(stored.path) if Path(stored.path).exists() or not beside.exists() else beside
    matrix = None if stored.spillover is None else run.spillovers[stored.spillover]
    return SampleFile(path, stored.dataset, Adjustments(stored.rename, spillover=matrix))


def _placed(stored: _StoredPlacement, unpacker: Unpacker) -> PlacedGate:
    return PlacedGate(
        unpacker.gate(stored.gate),
        stored.origin,
        stored.confidence,
        stored.flags,
        stored.stored_count,
        _placed(stored.original, unpacker) if stored.original else None,
    )


def _gated_sample(stored: _StoredSample, unpacker: Unpacker) -> GatedSample:
    counts = {ROOT: stored.events} | {path: each.count for path, each in stored.gates.items()}
    gates = {path: _placed(each, unpacker) for path, each in stored.gates.items()}
    for path, placed in gates.items():
        if not counts.keys() >= {unpacker.strategy[path].parent, *placed.gate.operands}:
            raise InputError(f"'{path}' depends on a gate that is missing")
    return GatedSample(gates, counts, stored.skipped)


def _step(stored: _StoredStep, unpacker: Unpacker) -> Step:
    changes = []
    for each in stored.changes:
        before, after = (_placed(p, unpacker) if p else None for p in (each.before, each.after))
        changes.append(Change(each.sample, each.name, each.parent, before, after, each.acquisition))
    return Step(stored.time, stored.action, tuple(changes), stored.undoes)
