"""What a gating is scored against: other gates, or a column of labels."""

from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from gatewright.data.arrays import Mask
from gatewright.data.errors import InputError
from gatewright.data.sample import Sample
from gatewright.data.wording import some_of
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.labels import LabelTree, columns_called, label_key
from gatewright.gates.packed_masks import PackedMasks
from gatewright.gates.strategy import ROOT, Strategy
from gatewright.search.targets import column_and_value, masks_by_value


class TrueEvents(NamedTuple):
    """A true population, its parent if it has one, and the events that are labelled at all."""

    members: Mask
    parent: Mask | None
    known: Mask


# Given a sample and the paths of its populations, the truth for each that has one.
Truth = Callable[[Sample, Collection[str]], dict[str, TrueEvents]]


def gates_truth(
    ours: Strategy,
    source: GateSet | LabelTree,
    apply: Callable[[GateTree | LabelTree, Sample, Strategy], PackedMasks] = PackedMasks.under,
) -> Truth:
    """The truth in a file of gates. `apply` may know a sample's populations already."""

    def true_events(sample: Sample, paths: Collection[str]) -> dict[str, TrueEvents]:
        tree = source.tree_for(sample)
        pairs = {p: other for p, other in _match_populations(ours, tree.strategy) if p in paths}
        theirs = apply(tree, sample, tree.strategy.leading_to(pairs.values()))
        mask = cache(theirs.mask)
        return {
            path: TrueEvents(mask(other), mask(tree.strategy[other].parent), mask(ROOT))
            for path, other in pairs.items()
        }

    return true_events


def column_truth(ours: Strategy, text: str, wanted: str | None) -> tuple[Truth, list[str]]:
    """The truth that `COLUMN=VALUE` stands for, and the populations that are meant to be scored."""
    heading, value = column_and_value(text)
    # A search names a population after its value, with the column or a suffix if that is taken.
    named: dict[str, list[str]] = {}
    for each in ours:
        key = label_key(each.name).removesuffix(" (found)").removeprefix(f"{label_key(heading)}=")
        named.setdefault(key, []).append(each.path)
    leaves = sorted(ours.by_path.keys() - {each.parent for each in ours})
    meant = leaves if value == "*" else [wanted] if wanted else named.get(label_key(value), leaves)
    if value != "*" and len(meant) != 1:
        raise InputError(
            f"{text} could be the truth for {some_of([ours.short_names[p] for p in meant])}. Say "
            "which with `population=...`."
        )

    def true_events(sample: Sample, paths: Collection[str]) -> dict[str, TrueEvents]:
        if not sample.annotations and not columns_called(sample, heading):
            raise InputError(
                f"{sample.title} has no labels. Give `labels=...`: a clustered h5ad export or a "
                "table that has rows for it."
            )
        return {
            path: TrueEvents(np.asarray(mask), None, ~np.ma.getmaskarray(mask))
            for name, mask in masks_by_value(sample, heading, value).items()
            for path in (named.get(label_key(name), ()) if value == "*" else meant)
            if path in paths
        }

    return true_events, meant


def _match_populations(ours: Strategy, theirs: Strategy) -> list[tuple[str, str]]:
    by_name = {name: path for path, name in theirs.short_names.items()}
    pairs = {
        p: p if p in theirs.by_path else by_name.get(name) for p, name in ours.short_names.items()
    }
    return [
        (path, other)
        for path, other in pairs.items()
        if other and (other == path or other not in ours.by_path)
    ]
