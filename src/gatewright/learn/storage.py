"""A model on disk: `model.json`, and the safetensors file that it names. Nothing is pickled."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt

from gatewright.data.acquisition import Acquisition
from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError
from gatewright.data.matching import Identity
from gatewright.formats.atomic import atomic_path
from gatewright.formats.documents import (
    Digest,
    Document,
    Packer,
    Record,
    StoredGate,
    StoredPath,
    StoredShape,
    Unpacker,
    damaged,
    read_document,
    refusing_damage,
)
from gatewright.formats.output import refuse_file
from gatewright.formats.samples import FilePath
from gatewright.gates.frame import Frame
from gatewright.gates.gate import Gate
from gatewright.gates.provenance import PackedModel, Provenance, digest
from gatewright.gates.scale_check import Spread
from gatewright.learn.clusters.example_mixture import ExampleMixture
from gatewright.learn.control_tails import EdgeShares
from gatewright.learn.examples.binned_examples import BinnedExamples
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.learned_tree import LearnedTree, Tree
from gatewright.learn.matrices import Matrices
from gatewright.learn.methods.protocol import Arrays, with_prefix
from gatewright.learn.methods.registry import METHODS, Method, check_method
from gatewright.learn.plot_model import PlotModel
from gatewright.learn.time_gates import TimeGate, other_range
from gatewright.quality.measurements import Measurements

MODEL_FILE = "model.json"
_HISTOGRAMS = "example_histograms"
_MIXTURE = "mixture"


class _StoredPlot(Record):
    populations: tuple[str, ...]
    method: Method
    borrowed: tuple[NonNegativeInt, ...]
    frame: Frame
    disjoint: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]
    examples: dict[str, list[StoredShape | None]]
    # For each example that has a mixture, the axes of its other markers.
    mixtures: dict[str, tuple[NonNegativeInt, ...]] = Field(default_factory=dict)
    inherited: bool = False


class _StoredTimeGate(Record):
    marks_fault: bool
    cuts: list[tuple[StoredGate, Identity]]


class _StoredModel(Document):
    """Format 1 has `provenance` and `assigned_matrices` in place of the fields after them."""

    format_version: int = 2
    method: Method
    weights_digest: Digest
    plots: list[_StoredPlot]
    locked: tuple[str, ...]
    mixed_matrices: bool
    examples: tuple[str, ...]
    failures: dict[str, str]
    notes: tuple[str, ...]
    gates: dict[str, StoredGate] = Field(default_factory=dict)
    spreads: dict[NonNegativeInt, Spread] = Field(default_factory=dict)
    provenance: dict[str, str] = Field(default_factory=dict, exclude=True)
    assigned_matrices: dict[str, NonNegativeInt] = Field(default_factory=dict, exclude=True)
    matrices: list[tuple[NonNegativeInt, Identity]] = Field(default_factory=list)
    seed: int | None = None
    corrections: int = 0
    example_measurements: tuple[Measurements, ...] = ()
    gate_file: StoredPath | None = None
    workspace: StoredPath | None = None
    time_gates: dict[str, _StoredTimeGate] = Field(default_factory=dict)
    edge_shares: dict[str, dict[str, EdgeShares]] = Field(default_factory=dict)


_packed_for_runs: WeakKeyDictionary[LearnedTree, PackedModel] = WeakKeyDictionary()


def check_model_folder(folder: FilePath) -> None:
    """Refuse a place that a model cannot be saved in. Call this before training, not after.

    Parameters
    ----------
    folder
        Where the model is to go. A `model.json` there must be a Gatewright model's.

    Examples
    --------
    >>> gw.check_model_folder("model")
    """
    _stored_in(Path(folder))


def save_model(model: LearnedTree, folder: Path) -> None:
    earlier = _stored_in(folder)
    stored, weights = _serialise(model)
    stored.gate_file, stored.workspace = (
        StoredPath.of(path, folder.resolve()) if path else None
        for path in (model.provenance.gates, model.provenance.workspace)
    )
    # The weights are named by their content, so an old model stays whole until the JSON changes.
    with atomic_path(_weights_file(folder, stored.weights_digest)) as draft:
        draft.write_bytes(weights)
    with atomic_path(folder / MODEL_FILE) as draft:
        draft.write_text(stored.model_dump_json(), encoding="utf-8")
    if earlier and earlier.weights_digest != stored.weights_digest:
        _weights_file(folder, earlier.weights_digest).unlink(missing_ok=True)


def read_model(folder: Path, kind: type[Tree]) -> Tree:
    if not (path := folder / MODEL_FILE).is_file():
        raise InputError(f"{folder} is not a model: it has no {MODEL_FILE}.")
    stored = read_document(_StoredModel, path.read_bytes(), path)
    weights_file = _weights_file(folder, stored.weights_digest)
    weights = weights_file.read_bytes() if weights_file.is_file() else b""
    older = Provenance.from_older_format(stored.provenance)
    gates, workspace = (
        path.find(folder.resolve()) if path else former
        for path, former in ((stored.gate_file, older.gates), (stored.workspace, older.workspace))
    )
    return _deserialise(stored, weights, Provenance(gates=gates, workspace=workspace), kind, folder)


def pack_for_run(model: LearnedTree) -> PackedModel:
    """The copy that a run keeps, to show and to add corrections to.

    It has no paths, so a model is the same wherever it is moved.
    """
    if model not in _packed_for_runs:
        smaller = model
        if method := METHODS[model.method].method_in_runs:
            plots = (
                replace(plot, method=check_method(method), arrays={})
                if plot.method == model.method
                else plot
                for plot in model.plots
            )
            smaller = replace(model, method=check_method(method), plots=tuple(plots))
        _packed_for_runs[model] = _pack(smaller)
    return _packed_for_runs[model]


def unpack_model(packed: PackedModel, run: Provenance, kind: type[Tree]) -> Tree:
    """A run's copy of a model. The run knows where its gates came from."""
    place = Path("The run's model")
    stored = read_document(_StoredModel, packed.document, place)
    return _deserialise(stored, packed.weights, run, kind, place)


def model_digest(model: LearnedTree) -> str:
    """Changes with anything that a prediction depends on."""
    return (_pack(model) if METHODS[model.method].method_in_runs else pack_for_run(model)).digest


def _stored_in(folder: Path) -> _StoredModel | None:
    """The model that saving here would replace. Any other `model.json` is refused."""
    refuse_file(folder)
    if not (path := folder / MODEL_FILE).exists():
        return None
    try:
        return read_document(_StoredModel, path.read_bytes(), path)
    except InputError:
        raise InputError(
            f"{path} is not a model that this Gatewright can read, and would be overwritten. "
            "Choose another folder."
        ) from None


def _pack(model: LearnedTree) -> PackedModel:
    stored, weights = _serialise(model)
    return PackedModel(stored.model_dump_json().encode(), weights)


def _serialise(model: LearnedTree) -> tuple[_StoredModel, bytes]:
    weights = safetensors.numpy.save(
        {
            f"{number}/{name}": np.array(values, order="C")
            for number, plot in enumerate(model.plots)
            for name, values in _plot_arrays(plot).items()
        }
    )
    packer = Packer()
    stored = _StoredModel(
        method=model.method,
        weights_digest=digest(weights),
        plots=[_stored_plot(plot, packer) for plot in model.plots],
        locked=model.locked,
        mixed_matrices=model.matrices.mixed,
        examples=model.examples,
        failures=dict(model.failures),
        notes=model.notes,
        seed=model.provenance.seed,
        corrections=model.provenance.corrections,
        example_measurements=model.provenance.example_measurements,
        populations=packer.populations(model.strategy),
        gates={each.path: packer.gate(model.gates[each.path]) for each in model.strategy},
        spreads=dict(zip(packer.axes(model.spreads), model.spreads.values(), strict=True)),
        matrices=[(packer.matrix(matrix), owner) for matrix, owner in model.matrices.assigned],
        time_gates={
            path: _StoredTimeGate(
                marks_fault=each.marks_fault,
                cuts=[(packer.gate(gate), owner) for gate, owner in each.cuts],
            )
            for path, each in model.time_gates.items()
        },
        edge_shares={path: dict(shares) for path, shares in model.edge_shares.items()},
    )
    stored.spillovers, stored.axes = (
        list(packer.stored_matrices.values()),
        list(packer.stored_axes.values()),
    )
    return stored, weights


def _deserialise(
    stored: _StoredModel, weights: bytes, sources: Provenance, kind: type[Tree], place: Path
) -> Tree:
    if digest(weights) != stored.weights_digest:
        raise damaged(
            _weights_file(place, stored.weights_digest), "it is missing, or not what was saved"
        )
    arrays = safetensors.numpy.load(weights)
    with refusing_damage(place / MODEL_FILE):
        unpacker = Unpacker.of(stored)
        strategy = unpacker.strategy(stored.populations)
        gates = {each.path: unpacker.gate(stored.gates[each.path]) for each in strategy}
        plots = tuple(
            _plot_model(plot, gates, unpacker, with_prefix(arrays, f"{number}/"))
            for number, plot in enumerate(stored.plots)
        )
        spreads = dict(zip(unpacker.axes(stored.spreads), stored.spreads.values(), strict=True))
        owners = [
            *stored.matrices,
            *((n, _older_owner(k)) for k, n in stored.assigned_matrices.items()),
        ]
        assigned = tuple((stored.spillovers[number], owner) for number, owner in owners)
        time_gates = {
            path: TimeGate(each.marks_fault, tuple((unpacker.gate(g), who) for g, who in each.cuts))
            for path, each in stored.time_gates.items()
        }
    older = Provenance.from_older_format(stored.provenance)
    provenance = Provenance(
        stored.method,
        sources.gates,
        sources.workspace,
        stored.examples,
        older.seed if stored.seed is None else stored.seed,
        stored.corrections or older.corrections,
        example_measurements=stored.example_measurements,
    )
    matrices = Matrices(assigned, stored.mixed_matrices)
    about = (
        stored.examples,
        stored.failures,
        stored.notes,
        provenance,
        time_gates,
        stored.edge_shares,
    )
    return kind(strategy, stored.method, gates, plots, stored.locked, spreads, matrices, *about)


def _older_owner(key: str) -> Identity:
    """Format 1 knew a matrix's sample by its file name and number of events."""
    name, _, events = key.rpartition(":")
    return Identity(name, acquisition=Acquisition(int(events) if events.isdecimal() else None))


def _histograms(examples: BinnedExamples) -> Floats:
    return np.array([(each.counts, each.ungated_counts) for each in examples.histograms])


def _plot_arrays(plot: PlotModel) -> Arrays:
    arrays = plot.arrays | {_HISTOGRAMS: _histograms(plot.examples)}
    for number, mixture in enumerate(plot.mixtures.values()):
        arrays |= {f"{_MIXTURE}{number}.{name}": v for name, v in mixture.to_arrays().items()}
    return arrays


def _stored_plot(plot: PlotModel, packer: Packer) -> _StoredPlot:
    rows = zip(plot.examples.names, plot.examples.outlines, strict=True)
    return _StoredPlot(
        populations=plot.populations,
        method=plot.method,
        borrowed=plot.borrowed,
        frame=plot.frame,
        disjoint=plot.disjoint,
        examples={
            name: [each.source_shape if each else None for each in row] for name, row in rows
        },
        mixtures={name: tuple(packer.axes(m.markers)) for name, m in plot.mixtures.items()},
        inherited=plot.examples.inherited,
    )


def _plot_model(
    stored: _StoredPlot,
    gates: Mapping[str, Gate],
    unpacker: Unpacker,
    arrays: dict[str, NDArray[Any]],
) -> PlotModel:
    histograms = [PlotHistograms(*pair) for pair in arrays.pop(_HISTOGRAMS)]
    examples = BinnedExamples.of(stored.examples, histograms, stored.frame)
    examples = replace(examples, inherited=stored.inherited)
    # A plot on time is learned on its other axis alone.
    shapes = tuple(
        other_range(gate) if len(gate.axes) > len(stored.frame.low) else gate.geometry
        for gate in (gates[path] for path in stored.populations)
    )
    mixtures = {
        name: ExampleMixture.from_arrays(
            tuple(unpacker.axes(markers)), with_prefix(arrays, f"{_MIXTURE}{number}.")
        )
        for number, (name, markers) in enumerate(stored.mixtures.items())
    }
    return PlotModel(
        stored.populations,
        stored.method,
        stored.frame,
        shapes,
        stored.disjoint,
        examples,
        stored.borrowed,
        {name: values for name, values in arrays.items() if not name.startswith(_MIXTURE)},
        mixtures,
    )


def _weights_file(folder: Path, weights_digest: str) -> Path:
    return folder / f"weights-{weights_digest}.safetensors"
