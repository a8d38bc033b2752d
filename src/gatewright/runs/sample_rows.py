"""A sample's stored row, of which only the counts and flags are kept in memory.

Shapes and marker levels are nine tenths of a row, and most work needs them for a few samples at a
time. They are read from a spool and not from the run, which may have changed or gone by then.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from functools import cached_property, lru_cache
from operator import is_
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, NonNegativeInt, create_model
from pydantic_core import from_json, to_json

from gatewright.data.acquisition import Acquisition
from gatewright.data.axis import Axis
from gatewright.formats.documents import Packer, StoredGate, StoredPath, Unpacker, refusing_damage
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import GatedSample, GatesOnDemand, PlacedGate
from gatewright.gates.strategy import ROOT
from gatewright.quality.measurements import MarkerLevels, Measurements
from gatewright.runs.encoding import (
    StoredGates,
    StoredPlacement,
    StoredSample,
    adapter,
    check_operands,
)
from gatewright.runs.spool import Spool, Spooled
from gatewright.runs.study import SampleRecord

_PARTLY = ConfigDict(extra="ignore", defer_build=True)
# Samples whose decoded rows are kept: those on a page of the app, or in work in threads.
_DECODED_ROWS = 64
# Values that are remembered, so that samples which have equal ones share them.
_SHARED_VALUES = 4096


def _without(field: str, name: str, definitions: dict[str, Any]) -> Any:
    """A model with all of these fields but one, which it skips."""
    del definitions[field]
    return create_model(name, __config__=_PARTLY, **definitions)


def _fields_of(model: type[BaseModel]) -> dict[str, Any]:
    return {name: (each.annotation, each) for name, each in model.model_fields.items()}


_WithoutGate: Any = _without(
    "gate",
    "_WithoutGate",
    _fields_of(StoredPlacement) | {"original": ("_WithoutGate | None", None)},
)
_ABOUT = tuple(_WithoutGate.model_fields)
_CountedWithoutShape: Any = create_model(
    "_CountedWithoutShape",
    __base__=_WithoutGate,
    gate=_without("shape", "_WithoutShape", _fields_of(StoredGate)),
    count=NonNegativeInt,
)
_WithoutLevels: Any = _without(
    "markers", "_WithoutLevels", {each.name: (each.type, None) for each in fields(Measurements)}
)


class _GatesInBrief(StoredGates):
    gates: dict[str, _CountedWithoutShape]
    measurements: _WithoutLevels | None = None


class _SampleInBrief(StoredSample):
    gated: _GatesInBrief | None


class SampleRow(NamedTuple):
    """The JSON of a `StoredSample`. Damage is reported, with `file`, when that part is read."""

    spool: Spool
    spooled: Spooled
    axes: Callable[[Iterable[int]], tuple[Axis, ...]]
    file: Path

    def record(self, unpacker: Unpacker) -> tuple[SampleRecord, StoredPath | None]:
        """The record, and where its file was when it was stored."""
        brief = _SampleInBrief.model_validate_json(self.spool.read(self.spooled))
        gated = self._gated(brief.gated) if brief.gated else None
        return brief.holding(gated, unpacker), brief.file.path if brief.file else None

    def stored_gates(self) -> dict[str, Any]:
        """The `StoredGates`, as plain JSON values."""
        return dict(from_json(self.spool.read(self.spooled))["gated"])

    def _gated(self, brief: _GatesInBrief) -> GatedSample:
        places = _places(tuple(brief.gates))
        counts = {ROOT: brief.events} | {path: brief.gates[path].count for path in places}
        measured = None
        if brief.measurements:
            known = {n: value for n, value in vars(brief.measurements).items() if value is not None}
            known["voltages"] = _shared_dict(tuple(known.get("voltages", {}).items()))
            measured = Measurements.with_deferred(
                vars(Measurements(**known)), "markers", _levels, self
            )
        own = brief.acquisition or Acquisition(brief.events)
        keywords = {sys.intern(key): value for key, value in own.keywords.items()}
        acquisition = Acquisition(own.events, keywords, own.fingerprint)
        skipped = _shared_dict(tuple(brief.skipped.items()))
        rest = counts, skipped, acquisition, brief.by_detector, measured
        abouts = tuple(map(_about, brief.gates.values()))
        axes = _shared(tuple(tuple(each.gate.axes) for each in brief.gates.values()))
        return GatedSample(_RowGates(self, places, abouts, axes, rest), *rest)


class _DecodedRow:
    """A row in use. Each part is decoded when it is first asked for."""

    def __init__(self, row: SampleRow) -> None:
        self._row, self._stored = row, row.stored_gates()
        self._gates: dict[tuple[str, int], Gate] = {}

    def gate(self, path: str, depth: int) -> Gate:
        """A population's gate, or the one that it replaced so many reviews ago."""
        if (gate := self._gates.get((path, depth))) is None:
            with refusing_damage(self._row.file):
                stored = StoredGate.model_validate(_placements(self._stored, path)[depth]["gate"])
                gate = Gate(stored.shape, self._row.axes(stored.axes), stored.inverted)
                if not depth:
                    check_operands(path, gate, self._stored["gates"])
            self._gates[path, depth] = gate
        return gate

    @cached_property
    def levels(self) -> dict[str, MarkerLevels]:
        with refusing_damage(self._row.file):
            stored = self._stored["measurements"].get("markers", {})
            return dict(adapter(dict[str, MarkerLevels]).validate_python(stored))


_decoded = lru_cache(_DECODED_ROWS)(_DecodedRow)


def _levels(row: SampleRow) -> dict[str, MarkerLevels]:
    return _decoded(row).levels


def _gate(key: tuple[SampleRow, str, int]) -> Gate:
    row, path, depth = key
    return _decoded(row).gate(path, depth)


def _placements(stored: dict[str, Any], path: str) -> list[dict[str, Any]]:
    """A population's placement, and then each that it replaced."""
    found = [stored["gates"][path]]
    while original := found[-1].get("original"):
        found.append(original)
    return found


class _RowGates(GatesOnDemand):
    """A row's gates by path. They are pickled as a dictionary.

    `places` gives each path's index into `abouts` and `axis_numbers`. `rest` is the other fields of
    the `GatedSample` that the row holds.
    """

    __slots__ = ("abouts", "axis_numbers", "places", "rest", "row")

    def __init__(
        self, row: SampleRow, places: dict[str, int], abouts: Any, axis_numbers: Any, rest: Any
    ) -> None:
        self.row, self.places, self.rest = row, places, rest
        self.abouts, self.axis_numbers = abouts, axis_numbers

    def axes(self) -> dict[str, tuple[Axis, ...]]:
        with refusing_damage(self.row.file):
            return dict(zip(self.places, map(self.row.axes, self.axis_numbers), strict=True))

    def __getitem__(self, path: str) -> PlacedGate:
        return self._placed(self.abouts[self.places[path]], path, 0)

    def _placed(self, about: Any, path: str, depth: int) -> PlacedGate:
        values = dict(zip(_ABOUT, about, strict=False))
        if original := values["original"]:
            values["original"] = self._placed(original, path, depth + 1)
        return PlacedGate.with_deferred(values, "gate", _gate, (self.row, path, depth))

    def __contains__(self, path: object) -> bool:
        return path in self.places

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)

    def __eq__(self, other: object) -> bool:
        return self is other or super().__eq__(other)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


_shared_dict = lru_cache(_SHARED_VALUES)(dict[str, Any])
_shared = lru_cache(_SHARED_VALUES)(lambda value: value)


@lru_cache(_SHARED_VALUES)
def _places(paths: tuple[str, ...]) -> dict[str, int]:
    return {sys.intern(path): place for place, path in enumerate(paths)}


def _about(stored: _WithoutGate) -> Any:
    """A placement's values for `_ABOUT`."""
    values = vars(stored) | {"original": stored.original and _about(stored.original)}
    return _shared(tuple(map(values.get, _ABOUT)))


def row_json(record: SampleRecord, packer: Packer, folder: Path) -> str:
    """A record as its `StoredSample`. Gates that are still as in their row are not decoded."""
    gates, *rest = vars(record.gated).values() if record.gated else [None]
    if not (isinstance(gates, _RowGates) and all(map(is_, rest, gates.rest))):
        return StoredSample.pack(record, packer, folder).model_dump_json()
    with refusing_damage(gates.row.file):
        stored = gates.row.stored_gates()
        for gate in (each["gate"] for path in gates for each in _placements(stored, path)):
            gate["axes"] = packer.axes(gates.row.axes(gate["axes"]))
    others = StoredSample.pack(replace(record, gated=None), packer, folder).model_dump_json()
    return to_json(from_json(others) | {"gated": stored}).decode()


def has_moved(path: StoredPath, folder: Path) -> bool:
    """Whether the run's folder is no longer where it was, as seen from this file."""
    beside = os.path.normpath(f"{folder}{os.sep}{path.relative}")
    return beside != path.absolute and path.beside(folder) != Path(path.absolute)
