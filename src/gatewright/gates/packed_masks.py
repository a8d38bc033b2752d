"""A sample's populations at a bit an event: small enough to keep, and quick to combine."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Indices, Mask
from gatewright.data.positions import BLOCK_EVENTS
from gatewright.data.sample import Sample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.labels import LabelTree
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import Strategy

Bits = NDArray[np.uint8]

# Roughly what an array takes beside its data.
_ARRAY_BYTES = 200
# Events that are gated at a time, since a `Membership` takes 32 times the room. A multiple of 8.
_PIECE_EVENTS = 1 << 21


@dataclass(frozen=True, eq=False)
class PackedMasks:
    """`bits` has each population's mask by path, and the root's, for so many `events`."""

    events: int
    bits: Mapping[str, Bits]

    @classmethod
    def of(cls, membership: Membership) -> "PackedMasks":
        bits = {path: np.packbits(membership.mask(path)) for path in membership.events}
        return cls(len(membership.sample), bits)

    @classmethod
    def under(cls, tree: GateTree | LabelTree, sample: Sample, part: Strategy) -> "PackedMasks":
        """A tree's populations that are in `part`. Gates take a large sample in pieces."""
        if isinstance(tree, LabelTree):
            return cls.of(tree.membership(sample, part))
        wanted = tree.strategy.leading_to(p for p in tree.strategy.by_path if p in part.by_path)
        gates = {path: tree.gates[path].gate for path in wanted.by_path}
        pieces: dict[str, list[Bits]] = {}
        for start in range(0, len(sample) + 1, _PIECE_EVENTS):
            end = min(start + _PIECE_EVENTS, len(sample))
            piece = Membership.under(gates, wanted, sample, np.arange(start, end, dtype=np.uint32))
            for path in piece.events:
                pieces.setdefault(path, []).append(np.packbits(piece.mask(path)[start:end]))
        return cls(len(sample), {path: np.concatenate(each) for path, each in pieces.items()})

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes + _ARRAY_BYTES for each in self.bits.values())

    def count(self, population: str) -> int:
        return count_bits(self.bits[population])

    def mask(self, population: str) -> Mask:
        return np.unpackbits(self.bits[population], count=self.events).view(bool)

    def indices(self, population: str) -> Indices:
        """The population's events. NumPy finds them in twice the bytes, so it gets blocks."""
        mask, found, filled = self.mask(population), np.empty(self.count(population), np.uint32), 0
        for start in range(0, self.events, BLOCK_EVENTS):
            block = np.flatnonzero(mask[start : start + BLOCK_EVENTS])
            found[filled : filled + len(block)] = block + start
            filled += len(block)
        return found

    def membership(self, sample: Sample) -> Membership:
        membership = Membership(sample, np.empty(0, np.uint32))
        membership.events = {path: self.indices(path) for path in self.bits}
        return membership


def count_bits(bits: Bits) -> int:
    whole = len(bits) // 8 * 8
    words = bits[:whole].view(np.uint64)
    return int(np.bitwise_count(words).sum()) + int(np.bitwise_count(bits[whole:]).sum())
