"""A sample that holds on to what was read from it, for work that goes over its events often.

A file has a row for each event, so reading one channel takes nearly as long as reading them all.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats, Indices
from gatewright.data.parts import in_parts
from gatewright.data.sample import EventStore, Sample

# Positions that one sample may hold: 16 axes of a million events. Others are read as usual.
_MAX_POSITION_BYTES = 128 << 20
_MIN_AXES = 4
# Events that are copied at a time, so that their rows stay in the processor's cache.
_COPIED_EVENTS = 1 << 14


@dataclass(frozen=True, eq=False)
class HeldStore:
    """Another store, with some of its `columns` in memory.

    `Positions` fills `positions` with every event's place on an axis, or with None if some event
    has no place there.
    """

    store: EventStore
    columns: Mapping[int, NDArray[Any]]
    positions: dict[Hashable, Floats | None] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.store)

    def column(self, index: int, events: slice | Indices) -> NDArray[Any]:
        if index in self.columns:
            return self.columns[index][events]
        return self.store.column(index, events)

    @property
    def float_rows(self) -> NDArray[np.float32] | None:
        return self.store.float_rows

    def has_room_for(self, axes: int) -> bool:
        """Room for less than a plot or two would save nothing."""
        return 8 * len(self) * max(len(self.positions) + axes, _MIN_AXES) <= _MAX_POSITION_BYTES


def holding(sample: Sample, channels: Iterable[int] = ()) -> Sample:
    """The sample for one thread's work. These channels are read now, in one pass."""
    store, columns = sample.store, {}
    for index in channels if sample.is_mapped else ():
        columns[index] = np.empty(len(store), store.column(index, slice(0)).dtype.newbyteorder("="))

    def copy(start: int) -> None:
        part = slice(start, start + _COPIED_EVENTS)
        for index, column in columns.items():
            column[part] = store.column(index, part)

    in_parts(copy, range(0, len(store) if columns else 0, _COPIED_EVENTS))
    return replace(sample, store=HeldStore(store, columns))


def stored_rows(sample: Sample, channels: list[int], events: Indices) -> NDArray[Any]:
    """Some events' values as stored, by these channels."""
    if (rows := sample.store.float_rows) is not None:
        return rows[events].astype(np.float32, copy=False).T[channels].T
    places = events.astype(np.intp)
    return np.array([sample.store.column(index, places) for index in channels]).T
