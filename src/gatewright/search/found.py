"""The result of a search: its gates on every sample, under any parent gates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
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

        def place(name: str) -> tuple[bool, str]:
            return label_key(name) not in wanted, name.zfill(4) if name.isdigit() else name

        names = sorted(medians, key=place)
        return pd.DataFrame([medians[n] for n in names], names, [a.label for a in first.axes])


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

    def gate(sample: Sample) -> tuple[GatedSample, dict[str, Floats]]:
        if base and sample.name in base.failures:
            raise InputError(base.failures[sample.name])
        if base and (skipped := base.samples[sample.name].skipped.get(top)):
            raise InputError(skipped)
        upper = [(each, base.samples[sample.name].gates[each.path]) for each in above if base]
        own = layout.below(top, taken, sample.name)[0]
        tree = GateTree.of([*upper, *own]).resolved_for(sample)
        membership = tree.membership(sample)
        tallies = _count_targets(targets.mark(sample), membership, stages)
        return GatedSample.from_membership(tree.gates, membership), tallies

    results, ungated = usable.process(gate, "")
    if not results:
        raise InputError("\n".join(ungated.values()))
    gated = {name: each for name, (each, _) in results.items()}
    strategy = Strategy([*above, *(population for population, _ in entries)])
    provenance = replace(
        targets.source.provenance if targets.source else Provenance(), method="search"
    )
    found = {
        each.name: replace(each, counted={n: own[each.name] for n, (_, own) in results.items()})
        for each in layout.targets
    }
    for each in found.values():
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
        "Allow more steps or markers." if found.limits.method == "joint" else "Raise --outliers."
    )
    best = min(found.held_out[-1], found.fitted)
    return (
        f"'{found.name}' cannot be had at {floor:.1%} purity. These gates are the purest found: "
        f"{best.purity:.1%}, at {best.yield_:.1%} yield. {remedy}"
    )
