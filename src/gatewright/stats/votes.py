"""A vote on each event, among several people's gates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats, Mask
from gatewright.data.errors import InputError
from gatewright.data.memo import Memo
from gatewright.data.positions import BLOCK_EVENTS
from gatewright.data.sample import Sample
from gatewright.gates.gate_set import GateSet
from gatewright.gates.labels import LabelTree
from gatewright.gates.masks import marked
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import Strategy

# Votes that are kept, at a bit an event, so that each person's gates are applied only once.
_MAX_BALLOT_BYTES = 100 << 20

Bits = NDArray[np.uint8]
Ballots = dict[str, list[Bits]]
"""By population, each voter's mask as packed bits."""


@dataclass(frozen=True, eq=False, repr=False)
class Votes(LabelTree):
    """Labels by majority. A tie leaves the event out, which keeps disjoint siblings disjoint."""

    voters: Mapping[str, GateSet | LabelTree] = field(default_factory=dict)
    cast: Memo[Ballots] = field(default_factory=lambda: Memo(_MAX_BALLOT_BYTES))

    def tree_for(self, sample: Sample) -> "Votes":
        """The tree on the axes that the first voter used for this sample."""
        own = next(iter(self.voters.values())).tree_for(sample).strategy
        return replace(
            self, strategy=Strategy(each for each in own if each.path in self.strategy.by_path)
        )

    def ballots(self, sample: Sample) -> Ballots:
        """Apply each voter's gates, unless that has been done."""
        events = len(sample), sample.acquisition.fingerprint, sample.channels, sample.spillover
        if known := self.cast.get(key := (sample.name, sample.path, events)):
            return known
        trees = {name: voter.tree_for(sample) for name, voter in self.voters.items()}
        for name, tree in trees.items():
            if missing := [
                each.path for each in self.strategy if each.path not in tree.strategy.by_path
            ]:
                raise InputError(f"{name} has no '{missing[0]}' for {sample.title}. Draw it there.")
        ballots: Ballots = {each.path: [] for each in self.strategy}
        for tree in trees.values():
            voted = tree.membership(sample, part=self.strategy)
            for path, masks in ballots.items():
                masks.append(np.packbits(voted.mask(path)))
            del voted  # Before the next is made: it can take hundreds of megabytes.
        self.cast.offer(key, ballots, len(trees) * len(ballots) * (len(sample) // 8 + 200))
        return ballots

    def membership(self, sample: Sample, part: Strategy | None = None) -> Membership:
        membership, ballots = Membership(sample), self.ballots(sample)
        for population in self.strategy:
            parent = membership.events[population.parent]
            tallies = (tally for _, _, tally in _tallies(ballots[population.path]))
            won = np.concatenate([tally > len(self.voters) // 2 for tally in tallies])
            membership.events[population.path] = marked(parent, won)
        return membership


def _tallies(packed: list[Bits]) -> Iterator[tuple[slice, list[Mask], NDArray[np.uint16]]]:
    """For each block of events: its place, each voter's mask, and each event's number of votes."""
    for start in range(0, len(packed[0]) + 1, BLOCK_EVENTS):
        part = slice(start, start + BLOCK_EVENTS)
        masks = [np.unpackbits(each[part]).view(bool) for each in packed]
        tally = np.zeros(len(masks[0]), np.uint16)
        for mask in masks:
            tally += mask
        yield part, masks, tally


def f1_against_others(packed: list[Bits], predicted: Bits | None) -> Floats:
    """Each voter's F1, and below it the model's, against the consensus of the other voters.

    A tie counts half, so that an even number of other voters is not stricter.
    """
    shared, total = np.zeros((2, 2, len(packed)))
    for part, masks, tally in _tallies(packed):
        model = [] if predicted is None else [np.unpackbits(predicted[part]).view(bool)]
        for voter, own in enumerate(masks):
            others = tally - own
            won_and_tied = others > (len(masks) - 1) // 2, others >= len(masks) // 2
            for row, mask in enumerate([own, *model]):
                for truth in won_and_tied:
                    shared[row, voter] += np.count_nonzero(mask & truth)
                    total[row, voter] += (np.count_nonzero(mask) + np.count_nonzero(truth)) / 2
    return shared / np.where(total > 0, total, np.nan)
