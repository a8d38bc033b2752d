"""Remembering which events are in which population, so that a loop reads each sample once."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Mask
from gatewright.data.cohort import Cohort
from gatewright.gates.membership import Membership

# At a bit an event, this holds 20 populations of 50 million events.
MAX_CACHE_BYTES = 128 << 20

_Bits = dict[str, NDArray[np.uint8]]


class MaskCache:
    """The masks of the samples that were used last. A file that has changed is read again."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort
        self._samples: OrderedDict[Hashable, tuple[int, _Bits]] = OrderedDict()
        self._bytes = 0

    def mask(self, sample: str, path: str, gate: Callable[[], Membership]) -> Mask:
        """A population's mask. `gate` is called if the sample's masks are not here."""
        key = sample, self._file_state(sample)
        if (entry := self._samples.pop(key, None)) is None:
            membership = gate()
            bits = {each: np.packbits(membership.mask(each)) for each in membership.events}
            entry = len(membership.sample), bits
            self._bytes += _size(bits)
        while self._samples and self._bytes > MAX_CACHE_BYTES:
            self._bytes -= _size(self._samples.popitem(last=False)[1][1])
        self._samples[key] = events, bits = entry
        return np.unpackbits(bits[path], count=events).view(bool)

    def _file_state(self, sample: str) -> Hashable:
        with suppress(OSError):
            if file := self._cohort.file(sample):
                state = file.path.stat()
                return state.st_ino, state.st_size, state.st_mtime_ns
        return None


def _size(bits: _Bits) -> int:
    return sum(each.nbytes for each in bits.values())
