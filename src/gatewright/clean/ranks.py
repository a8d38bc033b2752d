"""Each event's rank on each detector, by table look-up. Ranks need no scale and no matrix."""

import re

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats, Indices, kernel, subsample
from gatewright.data.channels import is_time
from gatewright.data.positions import BLOCK_EVENTS
from gatewright.data.sample import Sample

# Events. So many give a rank to 0.5%, and its error is the same throughout the sample.
_TABLE_EVENTS = 10_000
# Ranks are bytes, from 0 to this. It is even, so that the middle rank is a whole number.
_TOP = 254
# Share of a channel's steps. A detector falls as often as it rises; a counter or volume does not.
_FEWEST_FALLS = 0.25
# A mass cytometer's baseline, and elements of its gas and water, wander without harm to cells.
_BACKGROUND = re.compile(r"offset$|bckg|\(?(Ar|Xe|I|Cs|Ba|Sn|Pb)\d+\)?D[id]$", re.IGNORECASE)
# A pulse's width is so uniform that a harmless 1% moves its rank. Area and height show real harm.
_PULSE_WIDTH = re.compile(r"(^|[-_ ])(w|width)$|^[fs]scw$", re.IGNORECASE)
# A float's upper 16 bits are its key: steps of under 1%. These are the keys by rising value.
_KEYS = np.concatenate([np.arange(0xFFFF, 0x7FFF, -1), np.arange(0x8000)])


class Ranks:
    """Gives events two features a detector, each from 0 to 1: rank, and distance from the middle.

    The first follows a detector's level, and the second its spread.

    Attributes
    ----------
    channels
        The indices of the channels that are detectors.
    """

    def __init__(self, sample: Sample, order: Indices) -> None:
        self._sample = sample
        some = subsample(order, _TABLE_EVENTS)
        columns = {
            index: sample.store.column(index, some).astype(np.float32)
            for index, channel in enumerate(sample.channels)
            if not (is_time(name := channel.name) or _BACKGROUND.match(name))
            and not _PULSE_WIDTH.search(name)
        }
        self.channels = [index for index, values in columns.items() if _is_detector(values)]
        self._tables = np.empty((len(self.channels), len(_KEYS)), np.uint8)
        for table, index in zip(self._tables, self.channels, strict=True):
            _fill_table(table, columns[index].view(np.uint32) >> 16, _KEYS)

    def means(self, events: Indices, size: int) -> Floats:
        """Bins of `size` events by features: every detector's level, then every one's spread."""
        step = size * max(BLOCK_EVENTS // size, 1)
        parts = [self._means(events[at : at + step], size) for at in range(0, len(events), step)]
        return np.concatenate(parts)

    def _means(self, events: Indices, size: int) -> Floats:
        rows, columns = self._sample.store.float_rows, np.array(self.channels, np.uint32)
        if rows is None:
            stored = [self._sample.store.column(index, events) for index in self.channels]
            rows = np.array(stored, np.float32).T.copy()
            events, columns = (np.arange(count, dtype=np.uint32) for count in rows.shape)
        swapped = not rows.dtype.isnative
        return _bin_means(rows.view(np.uint32), swapped, events, columns, self._tables, size)


def _is_detector(values: Floats) -> bool:
    rises, falls = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    return bool(min(rises, falls) > _FEWEST_FALLS * (rises + falls))


@kernel
def _fill_table(table: NDArray[np.uint8], keys: Indices, rising: Indices) -> None:
    """Equal values share their middle rank."""
    counts = np.zeros(len(table), np.int32)
    for key in keys:
        counts[key] += 1
    below, step = 0, _TOP / len(keys)
    for key in rising:
        table[key] = int((below + counts[key] / 2) * step + 0.5)
        below += counts[key]


@kernel
def _bin_means(
    words: NDArray[np.uint32],
    swapped: bool,
    events: Indices,
    columns: Indices,
    tables: NDArray[np.uint8],
    size: int,
) -> Floats:
    means = np.empty((-(-len(events) // size), 2 * len(columns)), np.float32)
    for row in range(len(means)):
        own = events[row * size : (row + 1) * size]
        for slot in range(len(columns)):
            column, table = columns[slot], tables[slot]
            level = spread = np.int64(0)
            for event in own:
                word = words[event, column]
                key = ((word & 0xFF) << 8) | ((word >> 8) & 0xFF) if swapped else word >> 16
                rank = np.int64(table[np.uint16(key)])
                level += rank
                spread += abs(rank - _TOP // 2)
            means[row, slot] = level / (_TOP * len(own))
            means[row, len(columns) + slot] = 2 * spread / (_TOP * len(own))
    return means
