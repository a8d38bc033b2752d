"""The result of a search: its gates on every sample, under any parent gates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.progress import silent
from gatewright.data.sample import Sample
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree, label_key
from gatewright.gates.provenance import Provenance
from gatewright.gates.strategy import ROOT, Strategy
from gatewright.learn.apply import gate_set_job, tracing_job
from gatewright.search.evidence import Evidence
from gatewright.search.targets import Targets
from gatewright.search.tree import Layout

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

    def gate(sample: Sample) -> GatedSample:
        if base and sample.name in base.failures:
            raise InputError(base.failures[sample.name])
        if base and (skipped := base.samples[sample.name].skipped.get(top)):
            raise InputError(skipped)
        upper = [(each, base.samples[sample.name].gates[each.path]) for each in above if base]
        own = layout.below(top, taken, sample.name)[0]
        tree = GateTree.of([*upper, *own]).resolved_for(sample)
        return GatedSample.from_membership(tree.gates, tree.membership(sample))

    gated, ungated = usable.process(gate, "")
    strategy = Strategy([*above, *(population for population, _ in entries)])
    provenance = replace(
        targets.source.provenance if targets.source else Provenance(), method="search"
    )
    found = {each.name: each for each in layout.targets}
    for each in found.values():
        if each.split_markers:
            notes.append(
                f"'{each.name}' has several modes on {', '.join(each.split_markers)}. If it is "
                "several populations, search for each."
            )
    unmet = {name: message for name, each in found.items() if (message := _shortfall(each))}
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
