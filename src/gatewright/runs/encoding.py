"""The parts of a study as JSON, one for each row of the store."""

from collections.abc import Container, Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, TypeAdapter

from gatewright.data.acquisition import Acquisition
from gatewright.data.errors import InputError
from gatewright.data.sample import Adjustments, SampleFile
from gatewright.formats.documents import (
    Digest,
    Packer,
    Record,
    StoredGate,
    StoredPath,
    StoredTransform,
    Unpacker,
)
from gatewright.gates.frequency import Origin
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.provenance import PackedModel, Provenance
from gatewright.gates.share import Share
from gatewright.gates.steps import Change, Step
from gatewright.gates.strategy import ROOT, Strategy
from gatewright.quality.measurements import Measurements
from gatewright.runs.study import FileState, SampleRecord

adapter = cache(TypeAdapter[Any])


class StoredPlacement(Record):
    gate: StoredGate
    origin: Origin
    confidence: float | None
    flags: tuple[str, ...]
    stored_count: int | None
    original: "StoredPlacement | None" = None
    copied_from: str = ""

    @classmethod
    def pack(cls, placed: PlacedGate, packer: Packer, **more: int) -> Self:
        original = placed.original and StoredPlacement.pack(placed.original, packer)
        fields = placed.field_values() | {"gate": packer.gate(placed.gate), "original": original}
        return cls.model_validate(fields | more)

    def unpack(self, unpacker: Unpacker) -> PlacedGate:
        about = self.origin, self.confidence, self.flags, self.stored_count
        original = self.original.unpack(unpacker) if self.original else None
        return PlacedGate(unpacker.gate(self.gate), *about, original, self.copied_from)


class _CountedPlacement(StoredPlacement):
    count: NonNegativeInt


class StoredGates(Record):
    events: NonNegativeInt
    gates: dict[str, _CountedPlacement]
    skipped: dict[str, str]
    acquisition: Acquisition | None = None
    by_detector: tuple[str, ...] = ()
    measurements: Measurements | None = None

    @staticmethod
    def pack(gated: GatedSample, packer: Packer) -> "StoredGates":
        gates = {
            path: _CountedPlacement.pack(placed, packer, count=gated.counts[path])
            for path, placed in gated.gates.items()
        }
        return StoredGates(
            events=gated.counts[ROOT],
            gates=gates,
            skipped=dict(gated.skipped),
            acquisition=gated.acquisition,
            by_detector=gated.by_detector,
            measurements=gated.measurements,
        )

    def unpack(self, unpacker: Unpacker) -> GatedSample:
        gates = {path: each.unpack(unpacker) for path, each in self.gates.items()}
        counts = {ROOT: self.events} | {path: self.gates[path].count for path in gates}
        acquisition = self.acquisition or Acquisition(self.events)
        about = self.skipped, acquisition, self.by_detector, self.measurements
        return GatedSample(gates, counts, *about)


class StoredFile(Record):
    path: StoredPath
    dataset: int
    rename: dict[str, str]
    scales: dict[str, StoredTransform]
    spillover: NonNegativeInt | None
    transformed: dict[str, StoredTransform] = Field(default_factory=dict)

    @classmethod
    def pack(cls, file: SampleFile, packer: Packer, folder: Path) -> "StoredFile":
        matrix = file.adjustments.spillover
        return cls(
            path=StoredPath.of(file.path, folder),
            dataset=file.dataset,
            rename=dict(file.adjustments.rename),
            scales=dict(file.adjustments.scales),
            spillover=packer.matrix(matrix) if matrix else None,
            transformed=dict(file.adjustments.transformed),
        )

    def unpack(self, unpacker: Unpacker) -> SampleFile:
        """With the absolute path that the file had."""
        matrix = None if self.spillover is None else unpacker.matrices[self.spillover]
        items = (tuple(each.items()) for each in (self.rename, self.scales, self.transformed))
        return SampleFile(Path(self.path.absolute), self.dataset, _adjustments(matrix, *items))


@lru_cache
def _adjustments(matrix: Any, rename: Any, scales: Any, transformed: Any) -> Adjustments:
    """The samples of a batch share theirs."""
    return Adjustments(dict(rename), dict(scales), matrix, dict(transformed))


class StoredSample(Record):
    file: StoredFile | None
    gated: StoredGates | None
    failure: str = ""
    removed: bool = False
    job: str = ""
    gate_file: str = ""
    file_state: FileState | None = None
    old_checksum: str = ""
    excluded: str = ""
    mapped: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def pack(cls, record: SampleRecord, packer: Packer, folder: Path) -> "StoredSample":
        file = record.file and StoredFile.pack(record.file, packer, folder)
        gated = record.gated and StoredGates.pack(record.gated, packer)
        return cls.model_validate(vars(record) | {"file": file, "gated": gated})

    def unpack(self, unpacker: Unpacker) -> SampleRecord:
        return self.holding(self.gated.unpack(unpacker) if self.gated else None, unpacker)

    def holding(self, gated: GatedSample | None, unpacker: Unpacker) -> SampleRecord:
        file = self.file and self.file.unpack(unpacker)
        fields: dict[str, Any] = {**vars(self), "file": file, "gated": gated}
        return SampleRecord(**fields)


class StoredChange(Record):
    sample: str
    name: str
    parent: str
    before: StoredPlacement | None
    after: StoredPlacement | None
    # Only format 2 has this: the checksum of the sample's file.
    acquisition: str = Field("", exclude=True)


class StoredStep(Record):
    time: Annotated[str, Field(pattern=r"^[0-9T:.+-]+$")]
    action: str
    changes: list[StoredChange]
    undoes: str | None

    @classmethod
    def pack(cls, step: Step, packer: Packer) -> "StoredStep":
        changes = []
        for each in step.changes:
            before, after = (
                p and StoredPlacement.pack(p, packer) for p in (each.before, each.after)
            )
            changes.append(vars(each) | {"before": before, "after": after})
        return cls.model_validate(vars(step) | {"changes": changes})

    def unpack(self, unpacker: Unpacker) -> Step:
        changes = []
        for each in self.changes:
            before, after = (p.unpack(unpacker) if p else None for p in (each.before, each.after))
            changes.append(Change(each.sample, each.name, each.parent, before, after))
        return Step(self.time, self.action, tuple(changes), self.undoes)


class StoredProvenance(Record):
    method: str
    gates: StoredPath | None
    workspace: StoredPath | None
    examples: tuple[str, ...]
    seed: int | None
    corrections: int
    simulated: str
    lock: tuple[str, ...]
    share: tuple[Share, ...]
    model: Digest | None
    learned_model: Digest | None
    viability: str = ""
    example_measurements: tuple[Measurements, ...] = ()
    moved: tuple[tuple[str, str], ...] = ()
    replotted: tuple[str, ...] = ()
    given_model: str = ""
    deleted: tuple[str, ...] = ()

    @classmethod
    def pack(cls, provenance: Provenance, folder: Path) -> "StoredProvenance":
        fields = dict(vars(provenance))
        for key, value in fields.items():
            if isinstance(value, Path):
                fields[key] = StoredPath.of(value, folder)
            elif isinstance(value, PackedModel):
                fields[key] = value.digest
        return cls.model_validate(fields)

    def unpack(self, folder: Path, models: Mapping[str, PackedModel]) -> Provenance:
        paths = {k: v.find(folder) for k, v in vars(self).items() if isinstance(v, StoredPath)}
        packed = {k: models[v] for k in ("model", "learned_model") if (v := getattr(self, k))}
        fields: dict[str, Any] = {**vars(self), **paths, **packed}
        return Provenance(**fields)


def check_trees(records: Iterable[SampleRecord], strategy: Strategy) -> None:
    """Refuse stored gates that could not be applied."""
    for gated in filter(None, (record.current for record in records)):
        check_parents(gated, strategy)
        for path, placed in gated.gates.items():
            check_operands(path, placed.gate, gated.gates)


def check_parents(gated: GatedSample, strategy: Strategy) -> None:
    for path in gated.gates:
        if strategy.by_path[path].parent not in gated.counts:
            raise InputError(f"'{path}' depends on a gate that is missing")


def check_operands(path: str, gate: Gate, paths: Container[str]) -> None:
    if any(each != ROOT and each not in paths for each in gate.operands):
        raise InputError(f"'{path}' combines a gate that is missing")
