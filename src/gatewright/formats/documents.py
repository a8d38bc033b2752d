"""The JSON that runs and models share. Each axis and matrix is stored once, then by number."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from gatewright.data.axis import Axis, Compensation, Ratio
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.transforms import Transform
from gatewright.formats.output import atomic_path
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.shapes import Shape
from gatewright.gates.strategy import Population, Strategy

DIGEST_LENGTH = 16
Digest = Annotated[str, Field(pattern=f"^[0-9a-f]{{{DIGEST_LENGTH}}}$")]
StoredShape = Annotated[Shape, Field(discriminator="kind")]
StoredCompensation = NonNegativeInt | Literal["file"] | None


class LaterFormatError(InputError):
    """A document that is sound, but that only a later release can read."""


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="strings", defer_build=True)


class StoredAxis(Record):
    channel: str
    marker: str
    transform: Annotated[Transform, Field(discriminator="kind")]
    compensation: StoredCompensation
    limits: tuple[float, float]
    gain: float | None
    ratio: Ratio | None


class StoredGate(Record):
    shape: Annotated[Shape | Boolean, Field(discriminator="kind")]
    axes: list[NonNegativeInt]
    inverted: bool


class StoredPopulation(Record):
    name: str
    parent: str
    axes: list[NonNegativeInt]
    operands: tuple[str, ...]


class Document(Record):
    """What a run and a model both hold. A subclass sets the version that it reads and writes."""

    format_version: int
    spillovers: list[Spillover] = Field(default_factory=list)
    axes: list[StoredAxis] = Field(default_factory=list)
    populations: list[StoredPopulation] = Field(default_factory=list)


class Packer:
    """Fills a document's tables of matrices, axes and populations."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._matrices: dict[Spillover, int] = {}
        self._axes: dict[Axis, int] = {}

    def populations(self, strategy: Strategy) -> None:
        self._document.populations = [
            StoredPopulation(
                name=p.name, parent=p.parent, axes=self.axes(p.axes), operands=p.operands
            )
            for p in strategy
        ]

    def compensation(self, compensation: Compensation) -> StoredCompensation:
        return self.matrix(compensation) if isinstance(compensation, Spillover) else compensation

    def matrix(self, matrix: Spillover) -> int:
        if matrix not in self._matrices:
            self._matrices[matrix] = len(self._matrices)
            self._document.spillovers.append(matrix)
        return self._matrices[matrix]

    def axes(self, axes: Iterable[Axis]) -> list[int]:
        numbers = []
        for axis in axes:
            numbers.append(self._axes.setdefault(axis, len(self._axes)))
            if len(self._axes) > len(self._document.axes):
                fields = vars(axis) | {"compensation": self.compensation(axis.compensation)}
                self._document.axes.append(StoredAxis.model_validate(fields))
        return numbers

    def gate(self, gate: Gate) -> StoredGate:
        return StoredGate(shape=gate.shape, axes=self.axes(gate.axes), inverted=gate.inverted)


class Unpacker:
    """Turns a document's numbers back into axes and gates."""

    def __init__(self, document: Document) -> None:
        self._matrices = document.spillovers
        self._axes = [
            Axis(
                a.channel,
                a.marker,
                a.transform,
                self.compensation(a.compensation),
                a.limits,
                a.gain,
                a.ratio,
            )
            for a in document.axes
        ]
        self.strategy = Strategy(
            Population(each.name, each.parent, self.axes(each.axes), each.operands)
            for each in document.populations
        )

    def compensation(self, stored: StoredCompensation) -> Compensation:
        return self._matrices[stored] if isinstance(stored, int) else stored

    def axes(self, numbers: Iterable[int]) -> tuple[Axis, ...]:
        return tuple(self._axes[number] for number in numbers)

    def gate(self, stored: StoredGate) -> Gate:
        return Gate(stored.shape, self.axes(stored.axes), stored.inverted)


Stored = TypeVar("Stored", bound=Document)


def write_document(document: Document, path: Path) -> None:
    with atomic_path(path) as draft:
        draft.write_text(document.model_dump_json(), encoding="utf-8")


def read_document(kind: type[Stored], path: Path) -> Stored:
    """Read and validate a document, refusing one from a later release."""
    if not path.is_file():
        raise InputError(f"{path.parent} is not a {path.stem}: it has no {path.name}.")
    try:
        content = json.loads(path.read_bytes())
        newer = content["format_version"] > kind.model_fields["format_version"].default
        if not newer:
            return kind.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise damaged(path, error) from None
    raise LaterFormatError(f"{path} was written by a later Gatewright. Upgrade to open it.")


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}). Restore it from a copy, or make it again.")
