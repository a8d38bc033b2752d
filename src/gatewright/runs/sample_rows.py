"""Reading a sample's row of the store. Its shapes and marker levels wait until they are needed.

They are nine tenths of a row, and most uses of a large run need them for only a few samples.
"""

import os
import sys
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, NonNegativeInt, create_model

from gatewright.formats.documents import StoredPath, Unpacker, refusing_damage
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import PlacedGate
from gatewright.quality.measurements import MarkerLevels, Measurements
from gatewright.runs.encoding import StoredGates, StoredPlacement, StoredSample, check_operands
from gatewright.runs.study import SampleRecord

_PARTLY = ConfigDict(extra="ignore", defer_build=True)


def _without(field: str, name: str, definitions: dict[str, Any]) -> Any:
    """A model with all of these fields but one, which it skips."""
    del definitions[field]
    return create_model(name, __config__=_PARTLY, **definitions)


_WithoutShape: Any = _without(
    "gate",
    "_WithoutShape",
    {name: (each.annotation, each) for name, each in StoredPlacement.model_fields.items()}
    | {"original": ("_WithoutShape | None", None)},
)
_CountedWithoutShape: Any = create_model(
    "_CountedWithoutShape", __base__=_WithoutShape, count=NonNegativeInt
)
_WithoutLevels: Any = _without(
    "markers", "_WithoutLevels", {each.name: (each.type, None) for each in fields(Measurements)}
)


class _GatesInBrief(StoredGates):
    gates: dict[str, _CountedWithoutShape]
    measurements: _WithoutLevels | None = None


class _SampleInBrief(StoredSample):
    gated: _GatesInBrief | None


class SampleRow:
    """One row's JSON. Damage in a part that waits is reported, with `file`, when that is read."""

    def __init__(self, text: str, unpacker: Unpacker, file: Path) -> None:
        self._text, self._unpacker, self._file = text, unpacker, file

    def read(self) -> tuple[SampleRecord, StoredPath | None]:
        """The record, and where its file was when it was stored."""
        brief = _SampleInBrief.model_validate_json(self._text)
        gated = None
        if stored := brief.gated:
            load = self._gate
            gates = {
                sys.intern(path): _placed(each, load, (path, 0))
                for path, each in stored.gates.items()
            }
            measured = stored.measurements and Measurements(
                **{name: value for name, value in stored.measurements if value is not None}
            ).deferring("markers", SampleRow._levels, self)
            gated = stored.holding(gates, measured)
        return brief.holding(gated, self._unpacker), brief.file.path if brief.file else None

    def _gate(self, key: tuple[str, int]) -> Gate:
        """A population's gate, or the one that it replaced so many reviews ago."""
        path, depth = key
        placed = self._gates[path]
        for _ in range(depth):
            placed = placed.original or placed
        return placed.gate

    @cached_property
    def _gates(self) -> dict[str, PlacedGate]:
        with refusing_damage(self._file):
            gated = self._whole().unpack(self._unpacker)
            check_operands(gated)
        return dict(gated.gates)

    def _levels(self) -> dict[str, MarkerLevels]:
        with refusing_damage(self._file):
            return (self._whole().measurements or Measurements(0)).markers

    def _whole(self) -> StoredGates:
        return StoredGates.model_validate(StoredSample.model_validate_json(self._text).gated)


def has_moved(path: StoredPath, folder: Path) -> bool:
    """Whether the run's folder is no longer where it was, as seen from this file."""
    beside = os.path.normpath(f"{folder}{os.sep}{path.relative}")
    return beside != path.absolute and path.beside(folder) != Path(path.absolute)


def _placed(stored: _WithoutShape, load: Any, key: tuple[str, int]) -> PlacedGate:
    original = stored.original and _placed(stored.original, load, (key[0], key[1] + 1))
    about = vars(stored) | {"gate": None, "original": original}
    about.pop("count", None)
    return PlacedGate(**about).deferring("gate", load, key)
