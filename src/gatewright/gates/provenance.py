"""How a gating was made."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from gatewright.gates.share import Share
from gatewright.quality.measurements import Measurements

# Hexadecimal digits, so 64 bits. Stored runs and models depend on this value.
DIGEST_LENGTH = 16


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]


@dataclass(frozen=True)
class PackedModel:
    """A model's stored bytes. A run keeps them, and `learn.storage` unpacks them."""

    document: bytes = field(repr=False)
    weights: bytes = field(repr=False, compare=False)

    @cached_property
    def digest(self) -> str:
        """Identifies the model. The document holds the digest of the weights."""
        return digest(self.document)


@dataclass(frozen=True)
class Provenance:
    """Where gates came from, and what it takes to gate more samples in the same way.

    Attributes
    ----------
    method
        The placement method, `"search"`, `"clean"`, or empty for gates that were applied as given.
    gates, workspace
        The gate file or run that the gates came from, and the original FlowJo workspace.
    examples, seed
        The samples that the model was trained on, and its seed.
    corrections
        The number of corrected samples that it has learned from since.
    simulated
        The kind of assay, if the samples are simulated.
    lock, share
        The settings of the prediction.
    model, learned_model
        The model that was given, and the one since learned from corrections.
    viability
        The channel that was named for the clean-up's dead cells.
    example_measurements
        What the sample checks measured on the examples, to compare other samples with.
    moved
        For each population of the model or gate file that review moved or renamed: its path there,
        and now.
    replotted
        The present paths of those that review put on other channels or scales.
    given_model
        If `model` has been changed to fit that, the digest that it had when it was given.
    deleted
        The paths, in the model or gate file, of those that review deleted.
    """

    method: str = ""
    gates: Path | None = None
    workspace: Path | None = None
    examples: tuple[str, ...] = ()
    seed: int | None = None
    corrections: int = 0
    simulated: str = ""
    lock: tuple[str, ...] = ()
    share: tuple[Share, ...] = ()
    model: PackedModel | None = None
    learned_model: PackedModel | None = None
    viability: str = ""
    example_measurements: tuple[Measurements, ...] = field(default=(), compare=False, repr=False)
    moved: tuple[tuple[str, str], ...] = ()
    replotted: tuple[str, ...] = ()
    given_model: str = ""
    deleted: tuple[str, ...] = ()

    @classmethod
    def from_older_format(cls, texts: Mapping[str, str]) -> "Provenance":
        """Read the text fields of a run of format 1 or 2, or of a model of format 1."""
        gates, workspace = (Path(texts[k]) if k in texts else None for k in ("gates", "workspace"))
        seed, corrections = (texts.get(k, "").partition(" ")[0] for k in ("seed", "corrections"))
        return cls(
            texts.get("method", ""),
            gates,
            workspace,
            tuple(filter(None, texts.get("examples", "").split(", "))),
            int(seed) if seed.isdecimal() else None,
            int(corrections) if corrections.isdecimal() else 0,
            texts.get("simulated", ""),
        )

    @property
    def sources(self) -> list[Path]:
        """The files that the gates came from."""
        return list(dict.fromkeys(filter(None, [self.gates, self.workspace])))

    @property
    def has_tree_changes(self) -> bool:
        """Whether review has changed a population that was not drawn there."""
        return bool(self.moved or self.replotted or self.deleted)

    @property
    def current_model(self) -> PackedModel | None:
        return self.learned_model or self.model
