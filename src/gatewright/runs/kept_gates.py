"""Reviewed gates, and keeping them when their samples are gated again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gatewright.data.axis import Axis
from gatewright.data.channels import counterpart
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.gates.frequency_rows import MAX_FLAGGED_CONFIDENCE
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.membership import counts_under
from gatewright.gates.strategy import ROOT, Population, Strategy
from gatewright.gates.unit_check import refuse_redeclared

EMPTIED = "too few events are left under an edited gate"
# Events in a parent. Fewer show no cluster that a gate could be judged by.
_MIN_PLOT_EVENTS = 20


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
    for name, own in gates.items():
        unreviewed = {path: each.unreviewed or each for path, each in own.items()}
        gates[name] = clear_of_reviewed(strategy, own, unreviewed)
    changed, failures = recount(replace(gating, strategy=strategy), gates, progress)
    samples = {name: gated for name, gated in changed.samples.items() if name not in failures}
    return replace(changed, samples=samples, failures={**gating.failures, **failures})


def clear_of_reviewed(
    strategy: Strategy, gates: Mapping[str, PlacedGate], former: Mapping[str, PlacedGate]
) -> dict[str, PlacedGate]:
    """Cut predicted gates back from reviewed siblings that they were disjoint from in `former`."""
    cleared = dict(gates)
    for plot in strategy.plots:
        own = {path: gates[path] for path in plot.populations if path in gates}
        fixed = {path for path, each in own.items() if each.reviewed}
        free = {path for path, each in own.items() if each.origin == "predicted"}
        if fixed and free:
            # Imported here so that a job without such plots does not load Shapely.
            from gatewright.gates.neighbours import keep_apart

            cut = keep_apart(
                plain(former), plain({p: own[p] for p in own if p in fixed | free}), fixed
            )
            cleared |= {path: replace(own[path], gate=gate) for path, gate in cut.items()}
    return cleared


def plain(gates: Mapping[str, PlacedGate]) -> dict[str, Gate]:
    return {path: placed.gate for path, placed in gates.items()}


def recount(
    gating: Gating, gates: Mapping[str, Mapping[str, PlacedGate]], progress: Progress = silent
) -> tuple[Gating, dict[str, str]]:
    """The gating with these samples' gates replaced, and why any of them could not be counted.

    Only the branches that changed are counted again.
    """

    def shapes(name: str) -> dict[str, Gate]:
        return plain(gates[name])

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
        own = _doubt_emptied(gating.strategy, gates[name], counts)
        gated = replace(samples[name], gates=own, counts=counts, skipped=skipped)
        samples[name] = samples[name] if gated == samples[name] else gated
    return replace(gating, samples=samples), failures


def below_edits(strategy: Strategy, gates: Mapping[str, PlacedGate]) -> set[str]:
    """Those of a sample's gates that are edited, or depend on one that is."""
    edited = {path: "" for path, placed in gates.items() if placed.origin == "edited"}
    return strategy.with_dependents(edited).keys() & gates.keys()


def _doubt_emptied(
    strategy: Strategy, gates: Mapping[str, PlacedGate], counts: Mapping[str, int]
) -> dict[str, PlacedGate]:
    """Flag the unreviewed gates that an edit has left with hardly any events to gate.

    Each keeps its former self as `original`, which comes back with the events.
    """
    judged = {p: g.original if EMPTIED in g.flags and g.original else g for p, g in gates.items()}
    for path in below_edits(strategy, gates):
        placed, events = judged[path], counts[strategy.by_path[path].parent]
        if events < _MIN_PLOT_EVENTS and not placed.reviewed:
            most = MAX_FLAGGED_CONFIDENCE * events / _MIN_PLOT_EVENTS
            confidence = placed.confidence and min(placed.confidence, most)
            flags = (EMPTIED, *placed.flags)
            judged[path] = replace(placed, confidence=confidence, flags=flags, original=placed)
    return judged
