"""The result of a search: its gates on every sample, under any parent gates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.names import natural_key
from gatewright.data.progress import silent
from gatewright.data.sample import Sample
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree, label_key
from gatewright.gates.membership import Membership
from gatewright.gates.provenance import Provenance
from gatewright.gates.strategy import ROOT, Strategy
from gatewright.learn.apply import gate_set_job, tracing_job
from gatewright.search.evidence import Evidence
from gatewright.search.targets import LabelledEvents, Targets
from gatewright.search.tree import Entries, Layout

if TYPE_CHECKING:
    import pandas as pd

# Share of a target that the parent may leave out without a note.
_MAX_UNMENTIONED_LOSS = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class FoundGates(Gating):
    """A `Gating`, with the evidence for each target's gates.

    Attributes
    ----------
    targets
        The evidence for each target, by its name.
    step_paths
        For each target, the population that each of its steps gives.
    notes
        What was left out, and what to beware of.
    unmet
        Why a target that was asked for has no gates, or misses the purity floor.
    """

    targets: Mapping[str, Evidence] = field(default_factory=dict)
    step_paths: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unmet: Mapping[str, str] = field(default_factory=dict)

    def cluster_medians(self) -> "pd.DataFrame":
        """Each cluster's median on each marker that was searched, within the parent.

        Returns
        -------
        pandas.DataFrame
            In display units, from up to 1,000 events a cluster. The targets come first, and then
            the other values of their column, or else one row for all other events.

        Examples
        --------
        >>> truth = gw.simulate_cohort(samples=1, events=1000)
        >>> found = gw.find_gates(truth.cohort, target="CD3", gates=truth, max_steps=1)
        >>> list(found.cluster_medians().index)
        ['CD3', 'other events']
        """
        import pandas as pd

        first = next(iter(self.targets.values()))
        medians, wanted = first.survey.medians, set(map(label_key, self.targets))
        names = sorted(medians, key=lambda name: (label_key(name) not in wanted, natural_key(name)))
        return pd.DataFrame([medians[n] for n in names], names, [a.label for a in first.axes])


class _Result(NamedTuple):
    """One sample under the found gates."""

    gated: GatedSample
    tallies: dict[str, Floats]
    in_parent: dict[str, tuple[int, int]]


def gate_samples(
    cohort: Cohort, targets: Targets, layout: Layout, notes: list[str], failures: Mapping[str, str]
) -> FoundGates:
    usable = cohort.select(name for name in cohort if name not in failures)
    base = _apply_unchecked(targets.source, usable) if targets.source and targets.parent else None
    top = base.strategy[targets.parent].path if base and targets.parent else ROOT
    above = base.strategy.leading_to([top]) if base else Strategy(())
    drawn = targets.source.tree_for(next(iter(usable.values()))).strategy if targets.source else ()
    taken = {population.path for population in drawn}
    entries, step_paths = layout.below(top, taken)
    stages = {n: [*paths, _final_path(n, paths[-1], entries)] for n, paths in step_paths.items()}

    def gate(sample: Sample) -> _Result:
        if base and sample.name in base.failures:
            raise InputError(base.failures[sample.name])
        if base and (skipped := base.samples[sample.name].skipped.get(top)):
            raise InputError(skipped)
        upper = [(each, base.samples[sample.name].gates[each.path]) for each in above if base]
        own = layout.below(top, taken, sample.name)[0]
        tree = GateTree.of([*upper, *own]).resolved_for(sample)
        membership, labelled = tree.membership(sample), targets.mark(sample)
        gated = GatedSample.from_membership(tree.gates, membership)
        return _Result(gated, _count_targets(labelled, membership, stages), _in_parent(labelled))

    results, ungated = usable.process(gate, "")
    if not results:
        raise InputError("\n".join(dict.fromkeys(ungated.values())))
    gated = {name: each.gated for name, each in results.items()}
    strategy = Strategy([*above, *(population for population, _ in entries)])
    provenance = replace(
        targets.source.provenance if targets.source else Provenance(), method="search"
    )
    found = {
        each.name: replace(each, counted={n: own.tallies[each.name] for n, own in results.items()})
        for each in layout.targets
    }
    for each in found.values():
        counts = (own.in_parent.get(label_key(each.name), (0, 0)) for own in results.values())
        inside, total = map(sum, zip(*counts, strict=True))
        if total - inside > _MAX_UNMENTIONED_LOSS * total:
            notes.append(
                f"{1 - inside / total:.1%} of '{each.name}' lies outside '{targets.parent}'. "
                "Yields count only the rest."
            )
        if each.split_markers:
            notes.append(
                f"'{each.name}' has several modes on {', '.join(each.split_markers)}. If it is "
                "several populations, search for each."
            )
    unmet = {each.name: message for each in layout.targets if (message := _shortfall(each))}
    failures = {**failures, **ungated}
    return FoundGates(
        strategy,
        cohort,
        gated,
        failures,
        provenance,
        {},
        found,
        step_paths,
        unmet,
        notes=tuple(notes),
    )


def _final_path(target: str, last_step: str, entries: Entries) -> str:
    """The target's population: its last step, or the NOT of other targets beneath that."""
    below = (p for p, _ in entries if p.parent == last_step and p.operands)
    return next((p.path for p in below if p.name.removesuffix(" (found)") == target), last_step)


def _count_targets(
    labelled: LabelledEvents, membership: Membership, paths: Mapping[str, Sequence[str]]
) -> dict[str, Floats]:
    """For each target, a row for each of its `paths`: `Pool.tally` of all events, as shares."""
    unlabelled = -2
    labels = np.full(len(membership.sample), unlabelled, np.int16)
    labels[labelled.events] = labelled.labels
    numbers = {label_key(name): number for number, name in enumerate(labelled.names)}
    tallies = {}
    for target, own in paths.items():
        number = numbers.get(label_key(target), len(labelled.names))
        wanted = np.count_nonzero(labelled.labels == number)
        insides = (labels[membership.events[path]] for path in own)
        rows = [(np.sum(each == number), np.sum(each != unlabelled), wanted) for each in insides]
        tallies[target] = np.array(rows) / max(len(labelled.events), 1)
    return tallies


def _in_parent(labelled: LabelledEvents) -> dict[str, tuple[int, int]]:
    """By each target's `label_key`, its events within the parent and in all."""
    inside = np.bincount(labelled.labels + 1, minlength=len(labelled.names) + 1)[1:].tolist()
    counts = zip(inside, labelled.totals, strict=True)
    return dict(zip(map(label_key, labelled.names), counts, strict=True))


def _apply_unchecked(source: GateSet | LabelTree, cohort: Cohort) -> Gating:
    """`apply` without the sample checks, which a search does not show."""
    if isinstance(source, LabelTree):
        return tracing_job(source).run(cohort, silent)
    return gate_set_job(source, False, is_file=False).run(cohort, silent)


def _shortfall(found: Evidence) -> str | None:
    floor = found.limits.purity
    if not floor or min(found.held_out[-1].purity, found.fitted.purity) >= floor:
        return None
    remedy = (
        "Allow more steps or markers."
        if found.limits.method == "joint"
        else "Raise `outliers=...`."
    )
    best = min(found.held_out[-1], found.fitted)
    return (
        f"'{found.name}' cannot be had at {floor:.1%} purity. These gates are the purest found: "
        f"{best.purity:.1%}, at {best.yield_:.1%} yield. {remedy}"
    )
