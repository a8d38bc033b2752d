"""A model on disk: `model.json`, and the safetensors file that it names. Nothing is pickled."""

import hashlib
from pathlib import Path
from typing import Annotated

import numpy as np
import safetensors.numpy
from pydantic import Field, NonNegativeInt

from gatewright.core.errors import InputError
from gatewright.formats.output import atomic_path, claim_folder
from gatewright.formats.samples import FilePath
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
from gatewright.learn.frame import Frame
from gatewright.learn.matrices import Matrices
from gatewright.learn.model import Model
from gatewright.learn.plot_model import Method, PlotModel
from gatewright.learn.scale_check import Spread

MODEL_FILE = "model.json"
_DIGEST_LENGTH = 16


class _StoredPlot(Record):
    populations: tuple[str, ...]
    method: Method
    frame: Frame
    disjoint: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]
    unseen: tuple[NonNegativeInt, ...]


class _StoredModel(Document):
    format_version: int = 1
    method: Method
    weights_digest: Annotated[str, Field(pattern=f"^[0-9a-f]{{{_DIGEST_LENGTH}}}$")]
    plots: list[_StoredPlot]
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


def save_model(model: Model, folder: FilePath) -> None:
    folder = Path(folder)
    check_model_folder(folder)
    weights = safetensors.numpy.save(
        {
            f"{number}/{name}": np.array(values, order="C")
            for number, plot in enumerate(model.plots)
            for name, values in plot.arrays.items()
        }
    )
    plots = [
        _StoredPlot(**{name: getattr(p, name) for name in _StoredPlot.model_fields})
        for p in model.plots
    ]
    stored = _StoredModel(
        method=model.method,
        weights_digest=_digest(weights),
        plots=plots,
        mixed_matrices=model.matrices.mixed,
        examples=model.examples,
        failures=dict(model.failures),
        notes=model.notes,
        provenance=dict(model.provenance),
    )
    packer = Packer(stored, model.strategy)
    stored.gates = {path: packer.gate(gate) for path, gate in model.gates.items()}
    stored.spreads = dict(zip(packer.axes(model.spreads), model.spreads.values(), strict=True))
    stored.assigned_matrices = {k: packer.matrix(m) for k, m in model.matrices.assigned.items()}
    # The weights are named by their content, so an old model stays whole until the JSON changes.
    weights_file = _weights_file(folder, stored.weights_digest)
    with atomic_path(weights_file) as draft:
        draft.write_bytes(weights)
    write_document(stored, folder / MODEL_FILE)
    for earlier in set(folder.glob(_weights_file(folder, "?" * _DIGEST_LENGTH).name)):
        if earlier != weights_file:
            earlier.unlink()


def load_model(folder: FilePath) -> Model:
    """Open a model that `Model.save` or `gatewright train` wrote."""
    folder = Path(folder)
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
            PlotModel(
                plot.populations,
                plot.method,
                plot.frame,
                tuple(gates[path].geometry for path in plot.populations),
                plot.disjoint,
                plot.unseen,
                {n.partition("/")[2]: v for n, v in arrays.items() if n.startswith(f"{number}/")},
            )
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
        spreads,
        Matrices(assigned, stored.mixed_matrices),
        stored.examples,
        stored.failures,
        stored.notes,
        stored.provenance,
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def _weights_file(folder: Path, digest: str) -> Path:
    return folder / f"weights-{digest}.safetensors"
