"""Finding the examples that inherited a group's gate which does not fit them.

The same gate in several examples may be a threshold that is held on purpose, or a template that
nobody adjusted. It is the second if the cells have drifted under it, until it cuts through them.
"""

from collections.abc import Mapping

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.gates.histograms import hellinger_distance
from gatewright.gates.strategy import Plot
from gatewright.learn.examples.binned_examples import BinnedExamples
from gatewright.learn.gate_fit import sum_on_boundary, sum_weighted
from gatewright.learn.methods.align import OTHER_RUN_DISTANCE, align_examples

# A share of the population. Boundaries with fewer events on them are all equally clear.
_CLEAR_BOUNDARY = 0.01
# Events in a gate. With fewer, how it sits is chance.
_MIN_EVENTS = 100
# One minus the F1 between the inherited gate and the aligned one. Below it the gate serves.
_MIN_DISPUTED = 0.05
# How many times more crowded a boundary that cuts a cluster is than the aligned one.
_MIN_CROWDING = 1.5
# The share of the population on a boundary, above which the gate fits no example well enough to
# judge the others by. A tight gate on a cluster is below it, and one on a steep tail above.
_MAX_FITTING_CROWDING = 0.5


def inherited_plots(plots: Mapping[Plot, BinnedExamples]) -> dict[Plot, list[int]]:
    """The plots whose gates were inherited and must be free to move, each with its misfits.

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
    if len(copied) > len(plots) / 2 and (found or has_drifted):
        return {plot: [] for plot in copied if _has_clear_gate(plots[plot])} | found
    return found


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
        (_crowding(examples.mean_field, each.counts) < _MAX_FITTING_CROWDING).any()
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
    crowding = np.array([_crowding(fields, each) for each in counts])
    events = np.array([sum_weighted(fields > 0, each) for each in counts])
    judged = ((crowding < _MAX_FITTING_CROWDING) & (events >= _MIN_EVENTS)).any(axis=0)
    if not judged.any():
        return set()
    best = int(np.log(crowding[:, judged]).sum(axis=1).argmin())
    judged &= (crowding[best] < _MAX_FITTING_CROWDING) & (events[best] >= _MIN_EVENTS)
    guide, found = examples.select([group[best]]), set()
    for n in np.flatnonzero((crowding > _MIN_CROWDING * crowding[best])[:, judged].any(axis=1)):
        # Alignment follows the instrument and the stain, so cells that responded move nothing.
        moved = align_examples(guide, examples.histograms[group[n]]).proposal.fields[populations]
        members = sum_weighted(moved > 0, counts[n])
        disputed = sum_weighted((moved > 0) != (fields > 0), counts[n]) / (
            members + events[n] + 1e-9
        )
        is_clearer = crowding[n] > _MIN_CROWDING * _crowding(moved, counts[n])
        if (judged & is_clearer & (disputed > _MIN_DISPUTED) & (members >= _MIN_EVENTS)).any():
            found.add(int(group[n]))
    return found


def _crowding(fields: Floats, counts: Floats) -> Floats:
    """The events on each boundary, as a share of those inside it."""
    near = sum_on_boundary(fields, counts)
    return np.asarray((near + 1) / (sum_weighted(fields > 0, counts) + 1) + _CLEAR_BOUNDARY)
