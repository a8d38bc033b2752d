"""A sample's populations at a bit an event: small enough to keep, and quick to combine."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Indices, Mask
from gatewright.data.positions import BLOCK_EVENTS
from gatewright.data.sample import Sample
from gatewright.gates.membership import Membership

Bits = NDArray[np.uint8]

# Roughly what an array takes beside its data.
_ARRAY_BYTES = 200


@dataclass(frozen=True, eq=False)
class PackedMasks:
    """`bits` has each population's mask by path, and the root's, for so many `events`."""

    events: int
    bits: Mapping[str, Bits]

    @classmethod
    def of(cls, membership: Membership) -> "PackedMasks":
        bits = {path: np.packbits(membership.mask(path)) for path in membership.events}
        return cls(len(membership.sample), bits)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes + _ARRAY_BYTES for each in self.bits.values())

    def count(self, population: str) -> int:
        return count_bits(self.bits[population])

    def mask(self, population: str) -> Mask:
        return np.unpackbits(self.bits[population], count=self.events).view(bool)

    def indices(self, population: str) -> Indices:
        """The population's events. NumPy finds them in twice the bytes, so it gets blocks."""
        mask = self.mask(population)
        starts = range(0, self.events + 1, BLOCK_EVENTS)
        return np.concatenate(
            [np.flatnonzero(mask[s : s + BLOCK_EVENTS]).astype(np.uint32) + s for s in starts]
        )

    def membership(self, sample: Sample) -> Membership:
        membership = Membership(sample, np.empty(0, np.uint32))
        membership.events = {path: self.indices(path) for path in self.bits}
        return membership


def count_bits(bits: Bits) -> int:
    whole = len(bits) // 8 * 8
    words = bits[:whole].view(np.uint64)
    return int(np.bitwise_count(words).sum()) + int(np.bitwise_count(bits[whole:]).sum())
