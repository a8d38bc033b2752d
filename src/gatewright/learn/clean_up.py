"""Cleaning up the samples of a run under review, above any tree that was drawn there."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from gatewright.clean.checks.measuring import measure
from gatewright.clean.cleaning import cleaning_job
from gatewright.clean.under_stable import has_stable
from gatewright.clean.viability import LIVE, check_named_dye
from gatewright.data.channels import name_key
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.data.wording import counted, some_of
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT, Strategy
from gatewright.learn.corrections import learn_again
from gatewright.learn.sample_changes import Changed
from gatewright.runs import tree_edits
from gatewright.runs.changes import outdate_removed
from gatewright.runs.kept_gates import KeptGate, KeptGates, plain
from gatewright.runs.plan import job_digest
from gatewright.runs.study import Study


def why_not_cleanable(gating: Gating) -> str:
    """Why the run cannot be cleaned up in review. Empty if it can."""
    provenance = gating.provenance
    if has_given_tree(gating):
        return (
            "This run's populations come from a model or a gate file. Clean-up gates can go only "
            "above populations that were drawn here."
        )
    if provenance.has_tree_changes:
        return (
            "A clean-up gate has been moved, renamed, deleted or put on other axes, which cleaning "
            "up again would undo. Take that change back first."
        )
    return ""


def has_given_tree(gating: Gating) -> bool:
    """Whether any population is from elsewhere than review and the clean-up."""
    if gating.provenance.model or gating.provenance.gates:
        return True
    return not has_stable(gating.strategy) and bool(_not_drawn(gating))


def clean_up_steps(gating: Gating) -> list[str]:
    """The populations that the clean-up made, from the top down."""
    return [] if why_not_cleanable(gating) else _not_drawn(gating)


def clean_up(study: Study, viability: str, progress: Progress = silent) -> Changed:
    """Place the clean-up gates, or place them again. A drawn tree moves under the last of them.

    With an empty `viability`, the dye is the one that was named before, or else is recognised.
    """
    new, notices = with_clean_up(study, viability, progress)
    if new.provenance.learned_model:
        new = learn_again(new, progress)
    return new, f"Cleaned up {counted(len(new.gating.samples), 'sample')}", notices


def with_clean_up(study: Study, viability: str, progress: Progress) -> tuple[Study, list[str]]:
    """The study with new clean-up gates, and notices. What it has learned is not yet updated."""
    gating, steps = study.gating, clean_up_steps(study.gating)
    if reason := why_not_cleanable(gating):
        raise InputError(reason)
    if viability := viability or study.provenance.viability:
        check_named_dye(gating.cohort, viability)
    job = cleaning_job(viability, progress)
    found = job.run_on(gating, progress, _reviewed_steps(gating, steps, viability), gating.samples)
    for name, reason in found.failures.items():
        if gating.samples[name].reviewed or not found.samples:
            raise InputError(reason)
    drawn = [each for each in gating.strategy if each.path not in steps]
    for each in drawn:
        if each.path in found.strategy.by_path:
            raise InputError(f"The clean-up makes a '{each.name}' too. Rename yours first.")
        if each.parent in steps and each.parent not in found.strategy.by_path:
            raise InputError(f"'{each.name}' would lose its parent. Move it up first.")
    strategy = Strategy([*found.strategy, *drawn])
    new = _with_drawn_gates(gating, replace(found, strategy=strategy), steps, progress)
    former, last = last_shared(gating, steps), last_shared(found, found.strategy.by_path)
    tops = [each for each in drawn if each.parent == former and former != last]
    for each in tops:
        new = tree_edits.move(new, each.path, last, progress)[0]
    notices = list(found.failures.values())
    if tops:
        names, parent = some_of([each.name for each in tops]), strategy[last].name
        notices.append(f"Moved {names} under {parent}, and counted again.")
    digest = job_digest(job, gating.cohort)
    records = {n: replace(study.records[n], gated=g, job=digest) for n, g in new.samples.items()}
    records |= {n: replace(study.records[n], failure=why) for n, why in found.failures.items()}
    provenance = replace(
        study.provenance, method=study.provenance.method or "clean", viability=viability
    )
    changed = replace(study.with_records(records), strategy=new.strategy, provenance=provenance)
    return outdate_removed(changed), notices


def count_and_measure(
    sample: Sample, gates: Mapping[str, PlacedGate], tree: Strategy, skipped: Mapping[str, str]
) -> GatedSample:
    """A sample under these gates, with what the sample checks need."""
    own = tree.as_gated_by(plain(gates))
    gated = GatedSample.from_membership(gates, Membership.under(plain(gates), own, sample), skipped)
    return replace(gated, measurements=measure(sample, gated, own))


def _not_drawn(gating: Gating) -> list[str]:
    drawn = tree_edits.drawn_here(gating, None)
    return [path for path in gating.strategy.by_path if path not in drawn]


def _reviewed_steps(gating: Gating, steps: Collection[str], viability: str) -> KeptGates:
    """The clean-up gates that stay. A Live gate that was accepted on another dye does not."""
    kept: dict[str, dict[str, KeptGate]] = {}
    for name, gated in gating.samples.items():
        for path in (each for each in steps if each in gated.gates and gated.gates[each].reviewed):
            population, placed = gating.strategy[path], gated.gates[path]
            dye = placed.gate.axes[0]
            is_same = name_key(viability) in map(name_key, (dye.channel, dye.label))
            if population.name != LIVE or not viability or is_same:
                kept.setdefault(name, {})[path] = KeptGate(population, placed)
            elif placed.origin == "edited":
                raise InputError(f"You edited Live in {name}, on '{dye.label}'. Reset it first.")
    return kept


def _with_drawn_gates(
    old: Gating, cleaned: Gating, steps: Collection[str], progress: Progress
) -> Gating:
    """Add the old gating's own populations to the cleaned one, where a sample has their parent."""

    def combine(sample: Sample) -> GatedSample:
        before, after = old.samples[sample.name], cleaned.samples[sample.name]
        gates = dict(after.gates)
        for population in old.strategy:
            if population.path in steps or not (placed := before.gates.get(population.path)):
                continue
            if population.parent in (ROOT, *gates):
                gates[population.path] = placed
            elif placed.reviewed:
                raise InputError(
                    f"{sample.name} would lose the parent of its reviewed '{population.name}'. "
                    + " ".join(after.skipped.values())
                )
        return count_and_measure(sample, gates, cleaned.strategy, after.skipped)

    have_own = [n for n in cleaned.samples if old.samples[n].gates.keys() - set(steps)]
    combined, failures = old.cohort.select(have_own).process(combine, "Counting", progress)
    if failures:
        raise InputError(next(iter(failures.values())))
    return replace(cleaned, samples={**cleaned.samples, **combined}, history=old.history)


def last_shared(gating: Gating, steps: Iterable[str]) -> str:
    """The lowest of these populations that every cleaned sample has, or else all events."""
    cleaned = [each.gates for each in gating.samples.values() if each.gates]
    shared = (path for path in steps if all(path in gates for gates in cleaned))
    return max(shared, key=gating.strategy.depth, default=ROOT)
