"""The JSON that runs and models share. Each axis and matrix is stored once, then by number."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from gatewright.data.axis import Axis, Ratio
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.transforms import Transform
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.provenance import DIGEST_LENGTH, digest
from gatewright.gates.shapes import Shape
from gatewright.gates.strategy import Population, Strategy

Digest = Annotated[str, Field(pattern=f"^[0-9a-f]{{{DIGEST_LENGTH}}}$")]
StoredShape = Annotated[Shape, Field(discriminator="kind")]
StoredTransform = Annotated[Transform, Field(discriminator="kind")]
StoredCompensation = NonNegativeInt | Literal["file"] | None


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="strings", defer_build=True)


class StoredAxis(Record):
    channel: str
    marker: str
    transform: StoredTransform
    compensation: StoredCompensation
    limits: tuple[float, float]
    gain: float | None
    ratio: Ratio | None
    table_range: tuple[float, float] | None = None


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


class StoredPath(Record):
    """An absolute and a relative path, since a run may be moved with the file or without it."""

    absolute: str
    relative: str

    @classmethod
    def of(cls, path: Path, folder: Path) -> "StoredPath":
        """The file's absolute path and its path from `folder`, which must be resolved."""
        path = path.parent.resolve() / path.name
        relative = os.path.relpath(path, folder) if path.anchor == folder.anchor else path
        return cls(absolute=str(path), relative=Path(relative).as_posix())

    def beside(self, folder: Path) -> Path:
        """Where the file is if it has moved with the folder."""
        return Path(os.path.normpath(folder / self.relative))

    def find(self, folder: Path) -> Path:
        """Locate the file. The relative path wins, so that a copied project uses its own copy."""
        beside = self.beside(folder)
        return (
            beside if beside.exists() or not Path(self.absolute).exists() else Path(self.absolute)
        )


class Packer:
    """Gives each axis and matrix a number, so that it is stored once.

    Numbers count from 0. With `by_content` they are digests, so that separate writers agree.
    """

    def __init__(self, *, by_content: bool = False) -> None:
        self.stored_matrices: dict[int, Spillover] = {}
        self.stored_axes: dict[int, StoredAxis] = {}
        self._by_content = by_content
        self._numbers: dict[Axis | Spillover, int] = {}

    def populations(self, strategy: Iterable[Population]) -> list[StoredPopulation]:
        return [
            StoredPopulation(
                name=p.name, parent=p.parent, axes=self.axes(p.axes), operands=p.operands
            )
            for p in strategy
        ]

    def matrix(self, matrix: Spillover) -> int:
        if matrix not in self._numbers:
            content = matrix.sources, matrix.detectors, matrix.rows
            self._numbers[matrix] = self._number(content, len(self.stored_matrices))
            self.stored_matrices[self._numbers[matrix]] = matrix
        return self._numbers[matrix]

    def axes(self, axes: Iterable[Axis]) -> list[int]:
        return list(map(self._axis, axes))

    def gate(self, gate: Gate) -> StoredGate:
        return StoredGate(shape=gate.shape, axes=self.axes(gate.axes), inverted=gate.inverted)

    def _axis(self, axis: Axis) -> int:
        if (number := self._numbers.get(axis)) is None:
            matrix = axis.compensation
            compensation = self.matrix(matrix) if isinstance(matrix, Spillover) else matrix
            stored = StoredAxis.model_validate(vars(axis) | {"compensation": compensation})
            number = self._numbers[axis] = self._number(stored, len(self.stored_axes))
            self.stored_axes[number] = stored
        return number

    def _number(self, content: object, count: int) -> int:
        # One bit is dropped, since SQLite's integers are signed.
        return int(digest(ascii(content).encode()), 16) >> 1 if self._by_content else count


class Unpacker:
    """Turns the numbers back into axes and gates."""

    def __init__(self, matrices: Mapping[int, Spillover], axes: Mapping[int, StoredAxis]) -> None:
        self.matrices = matrices
        self._axes = {number: self._axis(stored) for number, stored in axes.items()}

    @classmethod
    def of(cls, document: Document) -> "Unpacker":
        return cls(dict(enumerate(document.spillovers)), dict(enumerate(document.axes)))

    def strategy(self, populations: Iterable[StoredPopulation]) -> Strategy:
        return Strategy(
            Population(p.name, p.parent, self.axes(p.axes), p.operands) for p in populations
        )

    def axes(self, numbers: Iterable[int]) -> tuple[Axis, ...]:
        return tuple(self._axes[number] for number in numbers)

    def gate(self, stored: StoredGate) -> Gate:
        return Gate(stored.shape, self.axes(stored.axes), stored.inverted)

    def _axis(self, stored: StoredAxis) -> Axis:
        number = stored.compensation
        compensation = self.matrices[number] if isinstance(number, int) else number
        fields: dict[str, Any] = {**vars(stored), "compensation": compensation}
        return Axis(**fields)


Stored = TypeVar("Stored", bound=Document)


def read_document(kind: type[Stored], content: bytes, path: Path) -> Stored:
    """Validate the content of a file, refusing a document from a later release."""
    with refusing_damage(path):
        parsed = json.loads(content)
        if parsed["format_version"] <= kind.model_fields["format_version"].default:
            return kind.model_validate(parsed)
    raise from_later_release(path)


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in decoding a stored file into one message."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise damaged(path, error) from None


def from_later_release(path: Path) -> InputError:
    return InputError(f"{path} was written by a later Gatewright. Upgrade to open it.")


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}). Restore it from a copy, or make it again.")
