"""The events that a sample's markers are judged on: those that pass the tree's clean-up gates."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gatewright.clean.steps import Skipped, Step
from gatewright.clean.viability import VIABILITY, live_step
from gatewright.data.arrays import Indices
from gatewright.data.axis import Axis
from gatewright.data.sample import Sample
from gatewright.data.scales import is_marker_channel
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT, Population, Strategy

# Events. Fewer do not show a marker's brightest hundredth.
MIN_CELLS = 200
# Events. Fewer do not give the share that is alive to within a tenth.
_MIN_BEFORE_LIVE = 25
_LIVE = re.compile(r"(?<![a-z])(a?live|living|viable|non?t?[- ]?dead)(?![a-z])", re.IGNORECASE)
_ONLY_LIVE = re.compile(
    rf"({_LIVE.pattern}|cells?|events|singlets?|single|gate|dead|neg(ative)?|[\W_])+", re.IGNORECASE
)
# The dye Live/Dead is on the cells that are dead.
_UNWANTED = re.compile(
    r"(dead|debris|doublets?|beads?|non?t?[- ]?(live|viable))\b|live[\W_]?dead ?(\+|pos|hi)",
    re.IGNORECASE,
)
_DNA_OR_BEADS = re.compile(r"Ir19[13]|19[13]Ir|Ce140|140Ce|DNA|bead", re.IGNORECASE)


class Viability(NamedTuple):
    """A viability dye, the events that it was read on, and the share of them that is alive."""

    axis: Axis
    events: Indices
    live_share: float


def clean_share(gated: GatedSample, tree: Strategy) -> float:
    """The share of a sample's events that passes the clean-up gates. It is never zero."""
    counts = [gated.counts[each.path] for each in _clean_up(gated, tree)]
    return max(counts[-1], 1) / gated.counts[ROOT] if counts else 1.0


def find_cells(
    sample: Sample, gated: GatedSample, tree: Strategy, events: Indices
) -> tuple[Indices, Viability | None]:
    """Those of `events` that are clean cells, and what is known of dead ones."""
    membership, parent, with_dead = Membership(sample, events), ROOT, None
    for population in _clean_up(gated, tree):
        gate = gated.gates[population.path].gate
        if with_dead is None and any(map(_is_stain, gate.axes)):
            with_dead = parent
        membership.add(parent, {population.path: gate})
        if membership.count(population.path) < MIN_CELLS:
            break
        parent = population.path
    with_dead = parent if with_dead is None else with_dead
    viability = _gated_viability(gated, tree, membership.events[with_dead])
    return membership.events[parent], viability or _ungated_viability(membership, with_dead)


def _gated_viability(gated: GatedSample, tree: Strategy, events: Indices) -> Viability | None:
    """From the first gate for live cells, unless it also picks a kind, as `Live CD3+` does."""
    for each in tree:
        if each.path in gated.gates and _LIVE.search(each.name) and not _UNWANTED.match(each.name):
            dyes = list(filter(_is_stain, gated.gates[each.path].gate.axes))
            is_plain = len(dyes) == 1 or _ONLY_LIVE.fullmatch(each.name)
            if dyes and is_plain and (before := gated.counts[each.parent]) >= _MIN_BEFORE_LIVE:
                dye = max(dyes, key=lambda axis: bool(VIABILITY.search(axis.label)))
                return Viability(dye, events, gated.counts[each.path] / before)
    return None


def _clean_up(gated: GatedSample, tree: Strategy) -> Iterator[Population]:
    parent = ROOT
    while population := _next_clean_up(gated, tree, parent):
        yield population
        parent = population.path


def _next_clean_up(gated: GatedSample, tree: Strategy, parent: str) -> Population | None:
    """Of several, such as lymphocytes and monocytes, the one with the most below it."""
    if not gated.counts[parent]:
        return None
    found = [
        each
        for each in tree
        if each.parent == parent
        and each.path in gated.gates
        and (axes := gated.gates[each.path].gate.axes)
        and not _UNWANTED.match(each.name)
        and (_LIVE.search(each.name) or not any(map(_is_stain, axes)))
    ]
    return max(found, key=lambda p: sum(k.startswith(p.path) for k in tree.by_path), default=None)


def _is_stain(axis: Axis) -> bool:
    is_clean_up = _DNA_OR_BEADS.search(f"{axis.channel} {axis.marker}")
    return is_marker_channel(axis.channel) and not is_clean_up


def _ungated_viability(membership: Membership, cells: str) -> Viability | None:
    """For a tree that has no gate for live cells, on a panel that has the dye."""
    step = live_step(membership.sample, None)
    if not isinstance(step, Step) or membership.count(cells) < MIN_CELLS:
        return None
    points = membership.points(cells, step.axes)
    placed = step.place(points, None)
    if isinstance(placed, Skipped):
        return None
    share = float(placed[0].contains(points).mean())
    return Viability(step.axes[0], membership.events[cells], share)
