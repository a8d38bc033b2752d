"""Each event's rank on each detector, by table look-up. Ranks need no scale and no matrix."""

import re

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats, Indices, Mask, kernel, subsample
from gatewright.data.channels import is_time
from gatewright.data.positions import BLOCK_EVENTS
from gatewright.data.sample import Sample

# Events. So many give a rank to 0.8%, and its error is the same throughout the sample.
_TABLE_EVENTS = 4000
# Ranks are bytes, from 0 to this. It is even, so that the middle rank is a whole number.
_TOP = 254
# Share of a channel's steps. A detector falls as often as it rises; a counter or volume does not.
_MIN_FALLS = 0.25
# A mass cytometer's baseline, and elements of its gas and water, wander without harm to cells.
_BACKGROUND = re.compile(r"offset$|bckg|\(?(Ar|Xe|I|Cs|Ba|Sn|Pb)\d+\)?D[id]$", re.IGNORECASE)
# A pulse's width is so uniform that a harmless 1% moves its rank. Area and height show real harm.
_PULSE_WIDTH = re.compile(r"(^|[-_ ])(w|width)$|^[fs]scw$", re.IGNORECASE)
# A float's upper 16 bits are its key: steps of under 1%.
_KEYS = 1 << 16

Words = NDArray[np.uint32]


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
        self.channels = [
            index
            for index, channel in enumerate(sample.channels)
            if not (is_time(name := channel.name) or _BACKGROUND.match(name))
            and not _PULSE_WIDTH.search(name)
        ]
        self._tables = np.empty((0, _KEYS), np.uint8)
        if self.channels:
            tables, is_detector = _rank_tables(*self._words(subsample(order, _TABLE_EVENTS)))
            self.channels = np.array(self.channels)[is_detector].tolist()
            self._tables = tables[: len(self.channels)]

    def means(self, events: Indices, size: int) -> Floats:
        """Bins of `size` events by features: every detector's level, then every one's spread."""
        step = size * max(BLOCK_EVENTS // size, 1)
        blocks = (self._words(events[at : at + step]) for at in range(0, len(events), step))
        return np.concatenate([_bin_means(*block, self._tables, size) for block in blocks])

    def _words(self, events: Indices) -> tuple[Words, bool, Indices, Indices]:
        """Values as the bits of floats, whether their bytes are reversed, and rows and columns."""
        rows, columns = self._sample.store.float_rows, np.array(self.channels, np.uint32)
        if rows is None:
            stored = [self._sample.store.column(index, events) for index in self.channels]
            rows = np.array(stored, np.float32).T.copy()
            events, columns = (np.arange(count, dtype=np.uint32) for count in rows.shape)
        swapped = not rows.dtype.isnative
        return rows.view(np.uint32), swapped, np.ascontiguousarray(events), columns


@kernel
def _key(word: int, swapped: bool) -> np.uint16:
    """The upper bits of a float, made to rise with its value."""
    wide = np.int64(word)
    bits = ((wide & 0xFF) << 8) | ((wide >> 8) & 0xFF) if swapped else wide >> 16
    return np.uint16(bits ^ (0x8000 + 0x7FFF * (bits >> 15)))


@kernel
def _rank_tables(
    words: Words, swapped: bool, events: Indices, columns: Indices
) -> tuple[NDArray[np.uint8], Mask]:
    """Each detector's rank by key, and which columns are detectors. Ties share a middle rank."""
    tables, is_detector = (
        np.empty((len(columns), _KEYS), np.uint8),
        np.zeros(len(columns), np.bool_),
    )
    counts, step = np.empty(_KEYS, np.uint16), _TOP / len(events)
    fours = counts.view(np.uint64)
    for slot in range(len(columns)):
        counts[:] = 0
        rises, falls, last = 0, 0, _key(words[events[0], columns[slot]], swapped)
        for event in events:
            own = _key(words[event, columns[slot]], swapped)
            counts[own] += 1
            rises, falls, last = rises + int(own > last), falls + int(own < last), own
        if min(rises, falls) <= _MIN_FALLS * (rises + falls):
            continue
        table, below, filled = tables[is_detector.sum()], 0, 0
        is_detector[slot] = True
        # Most keys have no event, so they are skipped four at a time and filled in runs.
        for four in range(len(fours)):
            for key in range(4 * four, 4 * four + 4 if fours[four] else 0):
                if counts[key]:
                    table[filled:key] = int(below * step + 0.5)
                    table[key] = int((below + counts[key] / 2) * step + 0.5)
                    below, filled = below + counts[key], key + 1
        table[filled:] = _TOP
    return tables, is_detector


@kernel
def _bin_means(
    words: Words,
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
            column, table, level, spread = columns[slot], tables[slot], 0, 0
            for event in own:
                rank = int(np.int64(table[_key(words[event, column], swapped)]))
                level += rank
                spread += abs(rank - _TOP // 2)
            means[row, slot] = level / (_TOP * len(own))
            means[row, len(columns) + slot] = 2 * spread / (_TOP * len(own))
    return means
