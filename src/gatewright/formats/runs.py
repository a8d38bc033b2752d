"""A gating on disk: `run.json`, and `populations.csv` derived from it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import Field, NonNegativeInt

from gatewright.core.cohort import Cohort
from gatewright.core.errors import InputError
from gatewright.core.gate_set import GateSet, ListedSample
from gatewright.core.gate_tree import GateTree
from gatewright.core.gating import Frequency, GatedSample, Gating, Origin, PlacedGate
from gatewright.core.results import Table
from gatewright.core.sample import Adjustments, SampleFile
from gatewright.core.strategy import ROOT
from gatewright.formats.output import claim_folder, is_untouched_output, protect_inputs, write_csv
from gatewright.formats.samples import FilePath, open_sample
from gatewright.formats.stored import (
    Document,
    Packer,
    Record,
    StoredGate,
    Unpacker,
    damaged,
    read_document,
    write_document,
)

RUN_FILE = "run.json"
TABLE_FILE = "populations.csv"
SEARCH_FILES = (
    "gates.xml",
    "steps.csv",
    "curve.csv",
    "vertices.csv",
    "steps.png",
    "sort_sheet.pdf",
)


class _StoredPlacement(Record):
    gate: StoredGate
    count: NonNegativeInt
    origin: Origin
    confidence: float | None
    flags: tuple[str, ...]
    stored_count: int | None


class _StoredFile(Record):
    path: str
    path_from_run: str
    dataset: int
    rename: dict[str, str]
    spillover: NonNegativeInt | None


class _StoredSample(Record):
    file: _StoredFile | None
    events: NonNegativeInt
    gates: dict[str, _StoredPlacement]
    skipped: dict[str, str]


class _StoredRun(Document):
    format_version: int = 1
    provenance: dict[str, str]
    failures: dict[str, str]
    sheet: dict[str, dict[str, str]]
    results: dict[str, Table]
    samples: dict[str, _StoredSample] = Field(default_factory=dict)


def check_run_folder(folder: FilePath) -> None:
    """Refuse a folder that a run cannot be saved in. Call this before the work, not after."""
    claim_folder(Path(folder), RUN_FILE, [TABLE_FILE])


def save_run(gating: Gating, folder: FilePath) -> None:
    """Write a gating's gates and counts to a folder, in place of any run that is there."""
    folder = Path(folder)
    check_run_folder(folder)
    protect_inputs(gating, [folder, folder / RUN_FILE, folder / TABLE_FILE])
    run = _StoredRun(
        provenance=dict(gating.provenance),
        failures=dict(gating.failures),
        results=dict(gating.results),
        sheet={name: dict(row) for name, row in gating.cohort.sheet.items()},
    )
    packer = Packer(run, gating.strategy)
    for name, gated in gating.samples.items():
        gates = {
            path: _StoredPlacement.model_validate(
                vars(placed) | {"gate": packer.gate(placed.gate), "count": gated.counts[path]}
            )
            for path, placed in gated.gates.items()
        }
        file = gating.cohort.file(name)
        run.samples[name] = _StoredSample(
            file=_stored_file(file, folder, packer) if file else None,
            events=gated.counts[ROOT],
            gates=gates,
            skipped=dict(gated.skipped),
        )
    earlier = (folder / RUN_FILE).read_bytes() if (folder / RUN_FILE).is_file() else None
    write_document(run, folder / RUN_FILE)
    if earlier and earlier != (folder / RUN_FILE).read_bytes():  # These would show the old gates.
        for stale in (*(folder / name for name in SEARCH_FILES), *folder.glob("pictures/*.png")):
            if (
                is_untouched_output(stale)
                and str(stale.resolve()) not in gating.provenance.values()
            ):
                stale.unlink()
    write_csv(folder / TABLE_FILE, Frequency._fields, gating.rows())


def load_run(folder: FilePath) -> Gating:
    """Open a saved run. Its sample files are read only when events are asked for."""
    folder = Path(folder)
    run = read_document(_StoredRun, folder / RUN_FILE)
    try:
        unpacker = Unpacker(run)
        samples = {name: _gated_sample(stored, unpacker) for name, stored in run.samples.items()}
        files = {n: _sample_file(s.file, folder, run) for n, s in run.samples.items() if s.file}
    except (InputError, LookupError) as error:
        raise damaged(folder / RUN_FILE, error) from None
    cohort = Cohort(files, open_sample, run.sheet)
    return Gating(unpacker.strategy, cohort, samples, run.failures, run.provenance, run.results)


def keep_results(folder: FilePath, results: Mapping[str, Table]) -> None:
    """Add results to a saved run, for its report, in place of any with the same titles."""
    run = read_document(_StoredRun, Path(folder) / RUN_FILE)
    run.results |= results
    write_document(run, Path(folder) / RUN_FILE)


def as_gate_set(gating: Gating, source: Path) -> GateSet:
    """A gating's gates, to be matched to samples again."""

    def tree(gated: GatedSample) -> GateTree:
        gates = gated.gates
        whole = GateTree.of(
            (each, gates[each.path]) for each in gating.strategy if each.path in gates
        )
        return replace(whole, skipped=gated.skipped)

    listed = []
    for name, gated in gating.samples.items():
        file = gating.cohort.file(name)
        location = str(file.path) if file else ""
        listed.append(ListedSample(location, partial(tree, gated), (name,), gated.counts[ROOT]))
    workspace = gating.provenance.get("workspace")
    return GateSet(
        source,
        tuple(listed),
        GateSet.shared_tree(listed),
        workspace=Path(workspace) if workspace else None,
    )


def _stored_file(file: SampleFile, folder: Path, packer: Packer) -> _StoredFile:
    matrix = file.adjustments.spillover
    path = file.path.absolute()
    same_drive = path.anchor == folder.resolve().anchor
    return _StoredFile(
        path=str(path),
        path_from_run=Path(
            os.path.relpath(path, folder.resolve()) if same_drive else path
        ).as_posix(),
        dataset=file.dataset,
        rename=dict(file.adjustments.rename),
        spillover=packer.matrix(matrix) if matrix else None,
    )


def _sample_file(stored: _StoredFile, folder: Path, run: Document) -> SampleFile:
    """A run that was moved together with its samples finds them beside it."""
    beside = Path(os.path.normpath(folder.resolve() / stored.path_from_run))
    path = Path(stored.path) if Path(stored.path).exists() or not beside.exists() else beside
    matrix = None if stored.spillover is None else run.spillovers[stored.spillover]
    return SampleFile(path, stored.dataset, Adjustments(stored.rename, spillover=matrix))


def _gated_sample(stored: _StoredSample, unpacker: Unpacker) -> GatedSample:
    counts = {ROOT: stored.events} | {path: each.count for path, each in stored.gates.items()}
    gates = {
        path: PlacedGate(unpacker.gate(p.gate), p.origin, p.confidence, p.flags, p.stored_count)
        for path, p in stored.gates.items()
    }
    for path, placed in gates.items():
        if not counts.keys() >= {unpacker.strategy[path].parent, *placed.gate.operands}:
            raise InputError(f"'{path}' depends on a gate that is missing")
    return GatedSample(gates, counts, stored.skipped)
