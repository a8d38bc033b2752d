"""Finding the examples that inherited a group's gate which does not fit them.

The same gate in several examples may be a threshold that is held on purpose, or a template that
nobody adjusted. It is the second if the cells have drifted under it, until it cuts through them.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.gates.histograms import hellinger_distance
from gatewright.gates.strategy import Plot
from gatewright.learn.examples.binned_examples import BinnedExamples
from gatewright.learn.gate_fit import sum_weighted
from gatewright.learn.methods.align import OTHER_RUN_DISTANCE, align_examples
from gatewright.learn.methods.crowding import crowding, disputed

# Events in a gate. With fewer, how it sits is chance.
_MIN_EVENTS = 100
# One minus the F1 between the inherited gate and the aligned one. Below it the gate serves.
_MIN_DISPUTED = 0.05
# How many times more crowded a boundary that cuts a cluster is than the aligned one.
_MIN_CROWDING = 1.5
# The share of the population on a boundary, above which the gate fits no example well enough to
# judge the others by. A tight gate on a cluster is below it, and one on a steep tail above.
_MAX_FITTING_CROWDING = 0.5


class LeftOut(NamedTuple):
    """The examples in which a gate cuts a cluster, and all that the plot should not learn from."""

    misfits: list[int]
    examples: list[int]


def inherited_plots(plots: Mapping[Plot, BinnedExamples]) -> dict[Plot, LeftOut]:
    """The plots whose gates were inherited and must be free to move.

    A tree that was copied as a whole, to samples that differ, shows no wish to hold any one gate.
    Thresholds on tails stay held even then, since the cells do not show where those belong.
    """
    found: dict[Plot, list[int]] = {}
    wrong: dict[str, set[str]] = {}  # For each population, the examples in which it is misplaced.
    for plot, examples in plots.items():
        # Under a misplaced parent, a copied gate can seem to fit whatever events are left.
        above = wrong.get(plot.parent, set())
        copies = {e for group in _copies(examples) for e in group}
        left_out = _if_spared(examples, {e for e in copies if examples.names[e] in above})
        others = [e for e in range(len(examples.names)) if e not in left_out]
        cut = {others[e] for e in _misfits(examples.select(others))}
        if left_out := _if_spared(examples, left_out | cut) or left_out:
            found[plot] = sorted(left_out)
        wrong |= {path: {examples.names[e] for e in left_out} for path in plot.populations}
    copied = [plot for plot, examples in plots.items() if examples.held_still.all()]
    # On one plot alone, a response can pass for drift.
    has_drifted = sum(_are_other_runs(plots[plot]) for plot in copied) > 1
    inherited = {plot: LeftOut(misfits, misfits) for plot, misfits in found.items()}
    if len(copied) > len(plots) / 2 and (found or has_drifted):
        for plot in (each for each in copied if _has_clear_gate(plots[each])):
            misfits = found.get(plot, [])
            inherited[plot] = LeftOut(misfits, _worse_fits(plots[plot], misfits))
    return inherited


def _worse_fits(examples: BinnedExamples, misfits: list[int]) -> list[int]:
    """The misfits, and the examples that the gate fits clearly worse than the best of the rest.

    Once a gate is known to be a copy, a poor fit has nothing to teach.
    """
    rest = np.setdiff1d(np.arange(len(examples.names)), misfits)
    counts = [examples.histograms[e].counts for e in rest]
    crowded, events = _crowding_and_events(examples.mean_field, counts)
    judged = (crowded < _MAX_FITTING_CROWDING).any(axis=0) & (events >= _MIN_EVENTS).any(axis=0)
    if not judged.any():
        return misfits
    fit = np.log(crowded[:, judged]).mean(axis=1)
    worse = rest[fit > fit.min() + np.log(_MIN_CROWDING)].tolist()
    return sorted(_if_spared(examples, {*misfits, *worse})) or misfits


def _if_spared(examples: BinnedExamples, left_out: set[int]) -> set[int]:
    """These examples, or none if a population would lose its last example with them."""
    kept = [e for e in range(len(examples.names)) if e not in left_out]
    is_complete = (examples.has_gate[kept].any(axis=0) == examples.has_gate.any(axis=0)).all()
    return left_out if is_complete else set()


def _are_other_runs(examples: BinnedExamples) -> bool:
    densities = examples.ungated_densities
    return bool(hellinger_distance(densities, densities[0]).max() > OTHER_RUN_DISTANCE)


def _has_clear_gate(examples: BinnedExamples) -> bool:
    return any(
        (crowding(examples.mean_field, each.counts) < _MAX_FITTING_CROWDING).any()
        for each in examples.histograms
    )


def _misfits(examples: BinnedExamples) -> set[int]:
    """The examples in which a gate cuts through a cluster, while the same gate fits another."""
    found: set[int] = set()
    for group, populations in _copies(examples).items():
        found |= _misfits_among(examples, np.array(group), populations)
    return found


def _copies(examples: BinnedExamples) -> dict[tuple[int, ...], list[int]]:
    """Groups of examples, each with the populations whose gate is the same in all of them."""
    groups: dict[tuple[int, ...], list[int]] = {}
    for k, column in enumerate(zip(*examples.outlines, strict=True)):
        owners: dict[bytes, list[int]] = {}
        for e, outline in enumerate(column):
            if outline:
                owners.setdefault((outline.vertices.round(5) + 0.0).tobytes(), []).append(e)
        for group in owners.values():
            if len(group) > 1:
                groups.setdefault(tuple(group), []).append(k)
    return groups


def _misfits_among(examples: BinnedExamples, group: Indices, populations: list[int]) -> set[int]:
    fields, counts = (
        examples.fields[group[0], populations],
        [examples.histograms[e].counts for e in group],
    )
    crowded, events = _crowding_and_events(fields, counts)
    judged = ((crowded < _MAX_FITTING_CROWDING) & (events >= _MIN_EVENTS)).any(axis=0)
    if not judged.any():
        return set()
    best = int(np.log(crowded[:, judged]).sum(axis=1).argmin())
    judged &= (crowded[best] < _MAX_FITTING_CROWDING) & (events[best] >= _MIN_EVENTS)
    guide, found = examples.select([group[best]]), set()
    for n in np.flatnonzero((crowded > _MIN_CROWDING * crowded[best])[:, judged].any(axis=1)):
        # Alignment follows the instrument and the stain, so cells that responded move nothing.
        moved = align_examples(guide, examples.histograms[group[n]]).proposal.fields[populations]
        members = sum_weighted(moved > 0, counts[n])
        differs = disputed(moved, fields, counts[n]) > _MIN_DISPUTED
        is_clearer = crowded[n] > _MIN_CROWDING * crowding(moved, counts[n])
        if (judged & is_clearer & differs & (members >= _MIN_EVENTS)).any():
            found.add(int(group[n]))
    return found


def _crowding_and_events(fields: Floats, counts: list[Floats]) -> tuple[Floats, Floats]:
    """By example and population: how crowded the boundary is, and the events inside it."""
    crowded = np.array([crowding(fields, each) for each in counts])
    return crowded, np.array([sum_weighted(fields > 0, each) for each in counts])
