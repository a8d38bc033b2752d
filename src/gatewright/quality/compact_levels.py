"""Marker levels in a seventh of the memory, for work on all of a cohort's samples at once."""

from array import array
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, cast

from gatewright.quality.measurements import QUANTILES, MarkerLevels, Measurements

# Panels, with their matrices, whose descriptions are shared between samples.
_SHARED_PANELS = 256


def compact(measured: Measurements) -> Measurements:
    """A copy to read from. Its markers act as `MarkerLevels`, but cannot be compared or stored."""
    return replace(measured, markers=cast("Any", _Markers(measured.markers)))


class _Markers(Mapping[str, "_Levels"]):
    __slots__ = ("_places", "quantiles", "settings")

    def __init__(self, markers: Mapping[str, MarkerLevels]) -> None:
        self.quantiles = array("d", chain.from_iterable(e.quantiles for e in markers.values()))
        settings = tuple((e.floor, e.spillover, e.detector) for e in markers.values())
        self._places, self.settings = _panel(tuple(markers), settings)

    def __getitem__(self, label: str) -> "_Levels":
        return _Levels(self, self._places[label])

    def values(self) -> Any:  # Three times as quick as the inherited ones.
        return map(_Levels, repeat(self), self._places.values())

    def items(self) -> Any:
        return zip(self._places, self.values(), strict=True)

    def __contains__(self, label: object) -> bool:
        return label in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@lru_cache(_SHARED_PANELS)
def _panel(labels: tuple[str, ...], settings: Any) -> tuple[dict[str, int], Any]:
    return {label: place for place, label in enumerate(labels)}, settings


class _Levels:
    __slots__ = ("_markers", "_place")

    def __init__(self, markers: _Markers, place: int) -> None:
        self._markers, self._place = markers, place

    @property
    def quantiles(self) -> list[float]:
        start = self._place * len(QUANTILES)
        return self._markers.quantiles[start : start + len(QUANTILES)].tolist()

    floor = property(lambda self: self._markers.settings[self._place][0])
    spillover = property(lambda self: self._markers.settings[self._place][1])
    detector = property(lambda self: self._markers.settings[self._place][2])
