"""Reviewed gates, and keeping them when their samples are gated again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gatewright.data.axis import Axis
from gatewright.data.channels import counterpart
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.gates.gate import Gate
from gatewright.gates.gating import Gating, PlacedGate
from gatewright.gates.membership import counts_under
from gatewright.gates.strategy import ROOT, Population, Strategy
from gatewright.gates.unit_check import refuse_redeclared


@dataclass(frozen=True)
class KeptGate:
    """A gate that is to stay, whatever is predicted."""

    population: Population
    placed: PlacedGate

    @property
    def needs(self) -> set[str]:
        return {self.population.parent, *self.population.operands} - {ROOT}

    def in_place_of(self, fresh: PlacedGate | None) -> PlacedGate:
        """This gate, with the channels and compensation of the new gate that it overrides."""
        placed = self.placed
        if fresh is None or not placed.reviewed:
            return placed

        def current(axis: Axis) -> Axis:
            same = counterpart(axis, fresh.gate.axes) or axis
            if bool(same.compensation) != bool(axis.compensation):
                return axis
            return replace(axis, channel=same.channel, compensation=same.compensation)

        gate = replace(placed.gate, axes=tuple(map(current, placed.gate.axes)))
        # `original` is what a reset restores. A gate that a person drew wins over a prediction.
        was_drawn = placed.original and placed.original.origin != "predicted"
        original = (
            placed.original if was_drawn and fresh.origin == "predicted" else fresh.unreviewed
        )
        return replace(placed, gate=gate, original=original)


KeptGates = Mapping[str, Mapping[str, KeptGate]]
"""By sample and then by path."""


def restore_kept_gates(gating: Gating, kept: KeptGates, progress: Progress = silent) -> Gating:
    """Put the kept gates into a gating, except those whose sample or parent it lacks."""
    gates, added = {}, {}
    for name in filter(kept.__contains__, gating.samples):
        own, waiting = dict(gating.samples[name].gates), list(kept[name].values())
        while ready := [each for each in waiting if each.needs <= own.keys()]:
            for each in ready:
                path = each.population.path
                own[path], added[path] = each.in_place_of(own.get(path)), each.population
            waiting = [each for each in waiting if each.population.path not in own]
        gates[name] = own
    new = [each for path, each in added.items() if path not in gating.strategy.by_path]
    strategy = Strategy([*gating.strategy, *new]) if new else gating.strategy
    changed, failures = recount(replace(gating, strategy=strategy), gates, progress)
    samples = {name: gated for name, gated in changed.samples.items() if name not in failures}
    return replace(changed, samples=samples, failures={**gating.failures, **failures})


def recount(
    gating: Gating, gates: Mapping[str, Mapping[str, PlacedGate]], progress: Progress = silent
) -> tuple[Gating, dict[str, str]]:
    """The gating with these samples' gates replaced, and why any of them could not be counted.

    Only the branches that changed are counted again.
    """

    def shapes(name: str) -> dict[str, Gate]:
        return {path: placed.gate for path, placed in gates[name].items()}

    def tree(name: str) -> Strategy:
        return gating.strategy.as_gated_by(shapes(name))

    def moved(name: str) -> set[str]:
        old = gating.samples[name].gates
        own = {p: "" for p, new in gates[name].items() if p not in old or old[p].gate != new.gate}
        return tree(name).with_dependents(own).keys() & gates[name].keys()

    def count(sample: Sample) -> dict[str, int]:
        gating.check_counts(sample, {})
        refuse_redeclared(sample, shapes(sample.name).values())
        branches = tree(sample.name).leading_to(stale[sample.name])
        # A single sample is an interactive edit, so its events are split over all cores.
        counts = counts_under(shapes(sample.name), branches, sample, in_parts=len(stale) == 1)
        gating.check_counts(
            sample, {p: n for p, n in counts.items() if p not in stale[sample.name]}
        )
        return counts

    stale = {name: paths for name in gates if (paths := moved(name))}
    counted, failures = gating.cohort.select(stale).process(count, "Counting", progress)
    samples = dict(gating.samples)
    for name in gates.keys() - failures.keys():
        counts = {**samples[name].counts, **counted.get(name, {})}
        skipped = {p: why for p, why in samples[name].skipped.items() if p not in gates[name]}
        counts = {path: counts[path] for path in (ROOT, *gates[name])}
        gated = replace(samples[name], gates=gates[name], counts=counts, skipped=skipped)
        samples[name] = samples[name] if gated == samples[name] else gated
    return replace(gating, samples=samples), failures
