"""A model on disk: `model.json`, and the safetensors file that it names. Nothing is pickled."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt

from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError
from gatewright.formats.documents import (
    DIGEST_LENGTH,
    Digest,
    Document,
    Packer,
    Record,
    StoredGate,
    StoredShape,
    Unpacker,
    damaged,
    read_document,
    write_document,
)
from gatewright.formats.output import atomic_path, claim_folder
from gatewright.formats.samples import FilePath
from gatewright.gates.frame import Frame
from gatewright.gates.gate import Gate
from gatewright.learn.examples.binned_examples import BinnedExamples
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.matrices import Matrices
from gatewright.learn.methods.protocol import with_prefix
from gatewright.learn.methods.registry import Method
from gatewright.learn.model import Model
from gatewright.learn.plot_model import PlotModel
from gatewright.learn.scale_check import Spread
from gatewright.runs.run_folder import RunFolder

MODEL_FILE = "model.json"
_PICTURES = "example_histograms"


class _StoredPlot(Record):
    populations: tuple[str, ...]
    method: Method
    borrowed: tuple[NonNegativeInt, ...]
    frame: Frame
    disjoint: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]
    examples: dict[str, list[StoredShape | None]]


class _StoredModel(Document):
    format_version: int = 1
    method: Method
    weights_digest: Digest
    plots: list[_StoredPlot]
    locked: tuple[str, ...]
    mixed_matrices: bool
    examples: tuple[str, ...]
    failures: dict[str, str]
    notes: tuple[str, ...]
    provenance: dict[str, str]
    gates: dict[str, StoredGate] = Field(default_factory=dict)
    spreads: dict[NonNegativeInt, Spread] = Field(default_factory=dict)
    assigned_matrices: dict[str, NonNegativeInt] = Field(default_factory=dict)


def check_model_folder(folder: FilePath) -> None:
    """Refuse a place that a model cannot be saved in. Call this before training, not after."""
    claim_folder(Path(folder), MODEL_FILE, ())


def model_digest(model: Model) -> str:
    return _digest(_serialised(model)[0].model_dump_json().encode())


def keep_model(model: Model, run: RunFolder) -> str:
    """Give a run its own copy of a model, to show and to add corrections to. Returns its name."""
    if model.method == "unito":  # Its networks take gigabytes, and hours to train again.
        plots = (
            replace(plot, method="align", arrays={}) if plot.method == "unito" else plot
            for plot in model.plots
        )
        model = replace(model, method="align", plots=tuple(plots))
    name = model_digest(model)
    if not (run.models / name / MODEL_FILE).exists():
        save_model(model, run.models / name)
    return name


def _serialised(model: Model) -> tuple[_StoredModel, bytes]:
    weights = safetensors.numpy.save(
        {
            f"{number}/{name}": np.array(values, order="C")
            for number, plot in enumerate(model.plots)
            for name, values in (plot.arrays | {_PICTURES: _histograms(plot.examples)}).items()
        }
    )
    stored = _StoredModel(
        method=model.method,
        weights_digest=_digest(weights),
        plots=list(map(_stored_plot, model.plots)),
        locked=model.locked,
        mixed_matrices=model.matrices.mixed,
        examples=model.examples,
        failures=dict(model.failures),
        notes=model.notes,
        provenance=dict(model.provenance),
    )
    packer = Packer(stored)
    packer.populations(model.strategy)
    stored.gates = {each.path: packer.gate(model.gates[each.path]) for each in model.strategy}
    stored.spreads = dict(zip(packer.axes(model.spreads), model.spreads.values(), strict=True))
    stored.assigned_matrices = {k: packer.matrix(m) for k, m in model.matrices.assigned.items()}
    return stored, weights


def save_model(model: Model, folder: FilePath) -> None:
    folder = Path(folder)
    check_model_folder(folder)
    stored, weights = _serialised(model)
    # The weights are named by their content, so an old model stays whole until the JSON changes.
    weights_file = _weights_file(folder, stored.weights_digest)
    with atomic_path(weights_file) as draft:
        draft.write_bytes(weights)
    write_document(stored, folder / MODEL_FILE)
    for earlier in set(folder.glob(_weights_file(folder, "?" * DIGEST_LENGTH).name)):
        if earlier != weights_file:
            earlier.unlink()


def load_model(folder: FilePath) -> Model:
    """Open a model that `Model.save` or `gatewright train` wrote, or the one that gated a run."""
    folder, run = Path(folder), RunFolder(folder)
    if run.file.exists() and not (folder / MODEL_FILE).exists():
        recipe = run.read().recipe
        folder = run.models / name if (name := recipe.learned or recipe.model) else folder
    stored = read_document(_StoredModel, folder / MODEL_FILE)
    weights_file = _weights_file(folder, stored.weights_digest)
    weights = weights_file.read_bytes() if weights_file.is_file() else b""
    if _digest(weights) != stored.weights_digest:
        raise damaged(weights_file, "it is missing, or not what was saved")
    arrays = safetensors.numpy.load(weights)
    try:
        unpacker = Unpacker(stored)
        gates = {each.path: unpacker.gate(stored.gates[each.path]) for each in unpacker.strategy}
        plots = tuple(
            _plot_model(plot, gates, with_prefix(arrays, f"{number}/"))
            for number, plot in enumerate(stored.plots)
        )
        spreads = dict(zip(unpacker.axes(stored.spreads), stored.spreads.values(), strict=True))
        assigned = {key: stored.spillovers[n] for key, n in stored.assigned_matrices.items()}
    except (InputError, LookupError) as error:
        raise damaged(folder / MODEL_FILE, error) from None
    return Model(
        unpacker.strategy,
        stored.method,
        gates,
        plots,
        stored.locked,
        spreads,
        Matrices(assigned, stored.mixed_matrices),
        stored.examples,
        stored.failures,
        stored.notes,
        stored.provenance,
    )


def _histograms(gallery: BinnedExamples) -> Floats:
    return np.array([(each.counts, each.ungated_counts) for each in gallery.histograms])


def _stored_plot(plot: PlotModel) -> _StoredPlot:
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
    )


def _plot_model(
    stored: _StoredPlot, gates: Mapping[str, Gate], arrays: dict[str, NDArray[Any]]
) -> PlotModel:
    pictures = [PlotHistograms(*pair) for pair in arrays.pop(_PICTURES)]
    gallery = BinnedExamples.of(stored.examples, pictures, stored.frame)
    shapes = tuple(gates[path].geometry for path in stored.populations)
    return PlotModel(
        stored.populations,
        stored.method,
        stored.frame,
        shapes,
        stored.disjoint,
        gallery,
        stored.borrowed,
        arrays,
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]


def _weights_file(folder: Path, digest: str) -> Path:
    return folder / f"weights-{digest}.safetensors"
