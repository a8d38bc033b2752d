"""Labels for some of a sample's events, attached by position.

Such a column is a masked array with a place for every event. An event without a row is masked: its
label is unknown, which is not the same as being in no population.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Indices, Mask
from gatewright.data.errors import InputError

# The columns that say which sample a row is from, and which of its events, counted from 0.
SAMPLE = "sample"
POSITION = "event_index"

Columns = Mapping[str, NDArray[Any]]


class PlacedLabels(Columns):
    """Rows of a table, put at their events' positions. A column is laid out when it is asked for.

    `table` and `sample` are what messages call the two.
    """

    def __init__(self, columns: Columns, events: int, table: str, sample: str) -> None:
        self._columns = {h: v for h, v in columns.items() if h not in (SAMPLE, POSITION)}
        self._events, self._positions = events, _positions(columns[POSITION], events, table, sample)

    def __getitem__(self, heading: str) -> NDArray[Any]:
        return self.place(self._columns[heading])

    def place(self, values: NDArray[Any]) -> NDArray[Any]:
        """Put a value for each row at the position of that row's event."""
        placed, unknown = np.zeros(self._events, values.dtype), np.ones(self._events, bool)
        placed[self._positions], unknown[self._positions] = values, False
        return np.ma.MaskedArray(placed, unknown) if unknown.any() else placed

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def known_events(columns: Iterable[NDArray[Any]], events: int) -> Mask:
    """For each event, whether all of these columns have a label for it."""
    known = np.ones(events, bool)
    for column in filter(np.ma.is_masked, columns):
        known &= ~np.ma.getmaskarray(column)
    return known


def rows_by_value(values: NDArray[Any]) -> dict[str, Indices]:
    """The rows that have each value, as text."""
    import pandas as pd

    groups = pd.Series(values).groupby(values, sort=False, dropna=False).indices
    return {str(value): np.asarray(rows) for value, rows in groups.items()}


def _positions(values: NDArray[Any], events: int, table: str, sample: str) -> Indices:
    with np.errstate(invalid="ignore"):
        is_numeric = values.dtype.kind in "iuf"
        valid = (
            (values >= 0) & (values < events) & (values % 1 == 0)
            if is_numeric
            else values != values
        )
    if not valid.all():
        raise InputError(
            f"{table} has '{values[np.argmin(valid)]}' in '{POSITION}', and the events of {sample} "
            f"are numbered from 0 to {events - 1:,}. Check that the labels are for this file."
        )
    positions = values.astype(np.intp)
    if len(repeated := np.flatnonzero(np.bincount(positions) > 1)):
        raise InputError(
            f"{table} has several rows for event {repeated[0]:,} of {sample}. Keep one of them."
        )
    return positions
