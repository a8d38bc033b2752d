"""Placing a run's unreviewed gates again, with a model that review has changed."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from gatewright.data.axis import Axis
from gatewright.data.channels import same_channel
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import whole_plots
from gatewright.learn.model import Model
from gatewright.learn.predict import job_for
from gatewright.learn.sharing import shared_plots
from gatewright.runs.changed_tree import with_tree_changes
from gatewright.runs.history import reviewed_gates
from gatewright.runs.kept_gates import KeptGate, restore_kept_gates
from gatewright.runs.plan import job_digest
from gatewright.runs.study import Study

BY_HAND = ("drawn", "traced")


def regate(
    study: Study, model: Model, progress: Progress, names: Collection[str] | None = None
) -> tuple[Study, int, dict[str, str]]:
    """Place the gates that nobody has settled, in these samples or in all.

    Returns the study, the number of gates placed, and why any sample was left as it was.
    """
    gating, has_base = study.gating, bool(study.provenance.model)
    names = gating.samples.keys() if names is None else names
    known = learned_paths(model, has_base=has_base)
    wanted = [path for path in gating.strategy.by_path if path in known]
    settled, held = settled_gates(gating), _accepted_for_group(gating, model)
    learned_axes = {each.path: each.axes for each in model.strategy}
    logged, kept = reviewed_gates(study.history), {}
    for name in names:
        gated = gating.samples[name]
        free = known - settled[name] - held.get(name, set())
        free -= on_own_channels(gated, learned_axes)
        # A sample that is being gated anew has its reviewed gates only in the history.
        away = {p: each for p, each in logged.get(name, {}).items() if p not in gated.gates}
        kept[name] = {p: each for p, each in away.items() if p in gating.strategy.by_path} | {
            path: KeptGate(gating.strategy[path], gated.gates[path])
            for path in gated.gates.keys() - free
        }
    job = job_for(model, model.strategy.leading_to(wanted), study.provenance, progress)
    job = with_tree_changes(job, study)
    new = restore_kept_gates(job.run_on(gating, progress, kept, names), kept, progress)
    digest, records, failures = job_digest(job, gating.cohort), {}, {}
    for name in names:
        record, gated = study.records[name], gating.samples[name]
        # Without a model, the command that made the run was `apply`, which must still find it done.
        if own := new.samples.get(name):
            gates = {p: in_front_of(each, gated.gates.get(p)) for p, each in own.gates.items()}
            gates |= {p: gated.gates[p] for p in held.get(name, ()) if gated.gates[p].reviewed}
            untouched = {p: why for p, why in gated.skipped.items() if p not in {*wanted, *gates}}
            own = replace(own, gates=gates, skipped={**untouched, **own.skipped})
            records[name] = replace(record, gated=own, job=digest if has_base else record.job)
        else:
            failures[name] = new.failures.get(name, f"{name} has no file.")
            lacking = dict.fromkeys(set(wanted) - gated.gates.keys(), failures[name])
            own = replace(gated, skipped={**gated.skipped, **lacking})
            records[name] = replace(record, gated=own, job="" if has_base else record.job)
    placed = sum(len(gated.gates.keys() - kept[name].keys()) for name, gated in new.samples.items())
    return replace(study.with_records(records), provenance=job.provenance), placed, failures


def learned_paths(model: Model | None, *, has_base: bool) -> set[str]:
    """The populations that a run's model places. One made of corrections places only those."""
    if model is None:
        return set()
    on_plots = {path for plot in model.plots for path in plot.populations}
    return on_plots | model.strategy.by_path.keys() if has_base else on_plots


def given_gate(placed: PlacedGate | None) -> PlacedGate | None:
    """The gate that a gate file or the clean-up gave, before review or learning replaced it."""
    if placed and placed.original and placed.origin != "found":
        return given_gate(placed.original)
    return None if not placed or placed.reviewed or placed.origin == "predicted" else placed


def in_front_of(placed: PlacedGate, former: PlacedGate | None) -> PlacedGate:
    """A prediction keeps the given gate that it replaces, to go back to if it is unlearned."""
    if not (given := given_gate(former)):
        return placed
    if placed.original:
        return replace(placed, original=in_front_of(placed.original, given))
    return replace(placed, original=given) if placed.origin == "predicted" else placed


def settled_gates(gating: Gating) -> dict[str, set[str]]:
    """Each sample's gates that a person reviewed, or tailored in another program.

    A shape that over half of the samples were given is a template, and any other was tailored.
    Whoever tailored one gate of a plot has seen its others.
    """
    gates = [entry for gated in gating.samples.values() for entry in gated.gates.items()]
    totals = Counter(path for path, _ in gates)
    uses = Counter((path, own.gate.shape) for path, each in gates if (own := given_gate(each)))

    def is_tailored(path: str, placed: PlacedGate) -> bool:
        is_rare = uses[path, placed.gate.shape] <= max(totals[path] // 2, 1)
        return placed.origin in BY_HAND and is_rare

    settled: dict[str, set[str]] = {}
    for name, gated in gating.samples.items():
        tailored = {path for path, each in gated.gates.items() if is_tailored(path, each)}
        seen = whole_plots(gating.strategy, tailored)
        settled[name] = {
            path
            for path, each in gated.gates.items()
            if each.reviewed or (path in seen and each.origin != "predicted")
        }
    return settled


def _accepted_for_group(gating: Gating, model: Model) -> Mapping[str, set[str]]:
    """By sample, the shared gates that are accepted in its group. Moving them would split it."""
    held: dict[str, set[str]] = {}
    for plot, rule, _ in shared_plots(model.strategy, gating.provenance.share):
        try:
            groups = rule.groups(gating.cohort)[0]
        except InputError:  # The job says which control is missing.
            continue
        own = {
            name: {p: gated.gates[p].origin for p in plot.populations if p in gated.gates}
            for name, gated in gating.samples.items()
            if name in groups
        }
        accepted = {groups[name] for name in own if set(own[name].values()) == {"accepted"}}
        for name in (each for each in own if groups[each] in accepted):
            held.setdefault(name, set()).update(own[name])
    return held


def is_clean_up(placed: PlacedGate) -> bool:
    """Whether the clean-up placed this gate, whatever review has done to it since."""
    return (placed.unreviewed or placed).origin == "found"


def on_own_channels(gated: GatedSample, usual: Mapping[str, tuple[Axis, ...]]) -> set[str]:
    """Clean-up gates on other channels than the `usual` ones, such as on another viability dye."""

    def is_usual(path: str, axes: tuple[Axis, ...]) -> bool:
        return len(axes) == len(usual[path]) and all(map(same_channel, axes, usual[path]))

    return {
        path
        for path, each in gated.gates.items()
        if is_clean_up(each) and path in usual and not is_usual(path, each.gate.axes)
    }
