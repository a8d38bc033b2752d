"""Each event's rank on each detector, by table look-up. Ranks need no scale and no matrix."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats, Indices, Mask, kernel, subsample
from gatewright.data.channels import is_time
from gatewright.data.held import stored_rows
from gatewright.data.parts import in_parts
from gatewright.data.positions import BLOCK_EVENTS, read_only
from gatewright.data.prefetch import prefetch
from gatewright.data.sample import Sample

# Events. So many give a rank to 0.8%, and its error is the same throughout the sample.
TABLE_EVENTS = 4000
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
# Keys that are passed over together if no event has any of them, as most have none.
_RUN = 128
# By rank: the rank in the lower 32 bits, and its distance from the middle above. One sum adds both.
_FEATURES = np.arange(_TOP + 1) + (np.abs(np.arange(_TOP + 1) - _TOP // 2) << 32)

Halves = NDArray[np.uint16]
Bytes = NDArray[np.uint8]


class Ranks:
    """Gives events two features a detector, each from 0 to 1: rank, and distance from the middle.

    The first follows a detector's level, and the second its spread.

    Attributes
    ----------
    channels
        The indices of the channels that are detectors.
    """

    def __init__(self, sample: Sample, order: Indices, table_events: int = TABLE_EVENTS) -> None:
        self._sample = sample
        self.channels = list(_possible_detectors(sample.channel_names))
        self._tables = np.empty((len(self.channels), _KEYS), np.uint8)
        if self.channels:
            events = subsample(order, table_events)
            ranks = np.arange(2 * len(events) + 1) / 2 * (_TOP / len(events)) + 0.5
            is_detector = np.zeros(len(self.channels), dtype=bool)
            work = np.zeros(_KEYS, np.uint16), np.zeros(_KEYS // _RUN, np.uint8)
            keys = self._keys(events)
            _fill_tables(*keys, ranks.astype(np.uint8), *work, is_detector, self._tables)
            self.channels = np.array(self.channels)[is_detector].tolist()

    def means(self, events: Indices, size: int) -> Floats:
        """Bins of `size` events by features: every detector's level, then every one's spread."""
        step = size * max(BLOCK_EVENTS // size, 1)
        means = np.empty((-(-len(events) // size), 2 * len(self.channels)), np.float32)

        def fill(at: int) -> None:
            _bin_means(*self._keys(events[at : at + step]), self._tables, size, means[at // size :])

        in_parts(fill, range(0, len(events), step))
        return means

    def _keys(self, events: Indices) -> tuple[Halves, bool, Indices, Indices]:
        """Halves of floats, whether their bytes are reversed, and where rows and keys start."""
        rows, columns = self._sample.store.float_rows, np.array(self.channels)
        if rows is None or not rows.flags.c_contiguous:
            rows = np.ascontiguousarray(
                stored_rows(self._sample, self.channels, events), np.float32
            )
            events, columns = map(np.arange, rows.shape)
        swapped = not rows.dtype.isnative
        starts = events.astype(np.uint64) * np.uint64(2 * rows.shape[1])
        offsets = (2 * columns + (not swapped)).astype(np.uint64)
        return read_only(rows.view(np.uint16).ravel()), swapped, starts, offsets


@lru_cache(maxsize=64)
def _possible_detectors(channels: tuple[tuple[str, str], ...]) -> tuple[int, ...]:
    return tuple(
        index
        for index, (name, _) in enumerate(channels)
        if not (is_time(name) or _BACKGROUND.match(name) or _PULSE_WIDTH.search(name))
    )


@kernel
def _fill_tables(
    halves: Halves,
    swapped: bool,
    starts: Indices,
    offsets: Indices,
    ranks: Bytes,
    counts: Halves,
    is_used: Bytes,
    is_detector: Mask,
    tables: Bytes,
) -> None:
    """Each detector's rank by the upper half of a float. Ties share a middle rank.

    `ranks` is by twice the number of events below. `counts` and `is_used` are zeros to work in.
    A channel that proves to be no detector gets no table.
    """
    detectors = 0
    for slot in range(len(offsets)):
        table, offset = tables[detectors], offsets[slot]
        below, rises, falls, previous = 0, np.int64(0), np.int64(0), np.int64(0)
        for event in range(len(starts)):
            half = halves[starts[event] + offset]
            if swapped:
                half = np.uint16(half << 8 | half >> 8)
            # Flipping these bits makes a key rise with its float's value.
            key = np.int64(half) ^ ((np.int64(half) >> 15) * 0x7FFF | 0x8000)
            rises += (key > previous) & (event > 0)
            falls += key < previous
            previous = key
            counts[np.uint16(key)] += 1
            is_used[np.uint16(key // _RUN)] = 1
        is_detector[slot] = min(rises, falls) > _MIN_FALLS * (rises + falls)
        detectors += is_detector[slot]
        for run in range(_KEYS // _RUN):
            first = run * _RUN
            flip = 0x8000 if first >= 0x8000 else 0xFFFF
            if is_used[run]:
                for each in range(first, first + _RUN):
                    count = counts[np.uint16(each)]
                    table[np.uint16(each ^ flip)] = ranks[np.uint64(2 * below + count)]
                    below += count
                    counts[np.uint16(each)] = 0
                is_used[run] = 0
            else:
                start, rank = np.uint64((first ^ flip) & -_RUN), ranks[2 * below]
                for step in range(_RUN):
                    table[start + np.uint64(step)] = rank


@kernel
def _bin_means(
    halves: Halves,
    swapped: bool,
    starts: Indices,
    offsets: Indices,
    tables: Bytes,
    size: int,
    means: Floats,
) -> None:
    address, row_bytes = halves.ctypes.data, 2 * int(offsets[-1])
    for row in range(-(-len(starts) // size)):
        first = row * size
        count = size if first + size <= len(starts) else len(starts) - first
        for slot in range(len(offsets)):
            offset, sums = offsets[slot], 0
            # Each detector's turn requests a few rows of the bin after next.
            ahead = first + 2 * size
            for event in range(ahead + slot, min(ahead + size, len(starts)), len(offsets)):
                prefetch(int(address) + 2 * int(starts[event]), row_bytes + 2)
            for event in range(np.uint64(first), np.uint64(first + count)):
                half = halves[starts[event] + offset]
                if swapped:
                    half = np.uint16(half << 8 | half >> 8)
                sums += _FEATURES[tables[slot, half]]
            means[row, slot] = (sums & 0xFFFFFFFF) / (_TOP * count)
            means[row, len(offsets) + slot] = 2 * (sums >> 32) / (_TOP * count)
