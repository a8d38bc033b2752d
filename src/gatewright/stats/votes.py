"""A vote on each event, among several people's gates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError
from gatewright.data.memo import Memo
from gatewright.data.sample import Sample
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.labels import LabelTree
from gatewright.gates.membership import Membership
from gatewright.gates.packed_masks import Bits, PackedMasks, count_bits
from gatewright.gates.strategy import ROOT, Strategy

# Votes that are kept, at a bit an event, so that each person's gates are applied only once.
_MAX_BALLOT_BYTES = 100 << 20

Ballots = dict[str, PackedMasks]
"""The populations of each person who gated a sample."""


@dataclass(frozen=True, eq=False, repr=False)
class Votes(LabelTree):
    """Labels by majority. A tie leaves the event out, which keeps disjoint siblings disjoint."""

    voters: Mapping[str, GateSet | LabelTree] = field(default_factory=dict)
    cast: Memo[Ballots] = field(default_factory=lambda: Memo(_MAX_BALLOT_BYTES))

    def tree_for(self, sample: Sample) -> "Votes":
        """The populations that can be voted on, on the axes of the sample's first voter."""
        trees = own_trees(self.voters, sample)
        kept = self.strategy.without(self.lacking(trees, sample)).by_path
        own = next(iter(trees.values())).strategy
        return replace(self, strategy=Strategy(each for each in own if each.path in kept))

    def lacking(self, trees: Mapping[str, GateTree | LabelTree], sample: Sample) -> dict[str, str]:
        """The populations that one of a sample's voters does not have for it, with the reason."""
        lacking = {
            path: f"{name} has no '{path}' for {sample.title}. Draw it there."
            for name, tree in trees.items()
            for path in self.strategy.by_path
            if path not in tree.strategy.by_path
        }
        if len(lacking := self.strategy.with_dependents(lacking)) == len(self.strategy):
            raise InputError(next(iter(lacking.values())))
        return lacking

    def ballots(self, sample: Sample) -> Ballots:
        """Apply each voter's gates, unless that has been done."""
        events = len(sample), sample.acquisition.fingerprint, sample.channels, sample.spillover
        if known := self.cast.get(key := (sample.name, sample.path, events)):
            return known
        trees = own_trees(self.voters, sample)
        part, ballots = self.strategy.without(self.lacking(trees, sample)), {}
        for name, tree in trees.items():
            ballots[name] = PackedMasks.under(tree, sample, part)
            if (labelled := ballots[name].count(ROOT)) < len(sample):
                raise InputError(
                    f"{name} labels only {labelled:,} of the {len(sample):,} events of "
                    f"{sample.title}, and a vote needs all. Make gates of the labels with `apply`, "
                    "and give that run."
                )
        self.cast.offer(key, ballots, sum(each.nbytes for each in ballots.values()))
        return ballots

    def masks(self, sample: Sample) -> PackedMasks:
        """Each person's population lies within their parent, so the vote's does too."""
        ballots = list(self.ballots(sample).values())
        won = {
            path: _at_least([each.bits[path] for each in ballots])[len(ballots) // 2 + 1]
            for path in ballots[0].bits
        }
        return PackedMasks(len(sample), won)

    def membership(self, sample: Sample, part: Strategy | None = None) -> Membership:
        return self.masks(sample).membership(sample)


def own_trees(
    voters: Mapping[str, GateSet | LabelTree], sample: Sample
) -> dict[str, GateTree | LabelTree]:
    """The trees of those who gated the sample. Raises unless they are at least two."""
    trees, reasons = {}, []
    for name, voter in voters.items():
        try:
            trees[name] = voter.tree_for(sample)
        except InputError as error:
            if not _has_left_out(voter, sample):
                raise
            reasons.append(str(error))
    if len(trees) < 2:
        who = f"Only {next(iter(trees))}" if trees else "Nobody"
        raise InputError(f"{who} gated {sample.title}, and a vote needs two. {reasons[0]}")
    return trees


def _has_left_out(voter: GateSet | LabelTree, sample: Sample) -> bool:
    """Gates that are there and cannot be used are a fault, which must not change the vote."""
    if isinstance(voter, LabelTree) or not voter.listed:
        return False
    if listed := voter.listing(sample):
        return not (listed.tree.gates or listed.tree.skipped)
    return not (voter.template and voter.template_is_own)


def _at_least(votes: Sequence[Bits]) -> list[Bits]:
    """For each number from 0 to one above all, the events that have at least so many votes."""
    reached = [
        np.full_like(votes[0], 255),
        *(np.zeros_like(votes[0]) for _ in range(len(votes) + 1)),
    ]
    for cast, vote in enumerate(votes, 1):
        for number in range(cast, 0, -1):
            reached[number] |= reached[number - 1] & vote
    return reached


def f1_against_others(votes: Sequence[Bits], predicted: Bits | None) -> Floats:
    """Each voter's F1, and below it the model's, against the consensus of the other voters.

    A tie counts half, so that an even number of other voters is not stricter.
    """
    shared, total = np.zeros((2, 2, len(votes)))
    reached = _at_least(votes)
    for voter, own in enumerate(votes):
        for needed in ((len(votes) + 1) // 2, len(votes) // 2):  # To win, and to tie.
            truth = reached[needed + 1] | (reached[needed] & ~own)
            for row, mask in enumerate([own] if predicted is None else [own, predicted]):
                shared[row, voter] += count_bits(mask & truth)
                total[row, voter] += (count_bits(mask) + count_bits(truth)) / 2
    return shared / np.where(total > 0, total, np.nan)
