"""A model for a tree that review has changed.

A model keeps no events, so it cannot look at its examples under another parent or on other
channels. It learns those plots anew from the run's samples, and keeps all others.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.data.wording import some_of
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gating import Gating
from gatewright.gates.share import Share
from gatewright.gates.strategy import Strategy
from gatewright.learn.corrections import as_example
from gatewright.learn.examples.collection import generalize_axes
from gatewright.learn.learned_tree import with_paths
from gatewright.learn.model import Model
from gatewright.learn.relearn import relearn
from gatewright.learn.storage import pack_for_run, unpack_model
from gatewright.runs.axis_edits import NEW_CHANNELS
from gatewright.runs.changed_tree import STAND_IN, TreeChanges
from gatewright.runs.study import Study

# Samples that a changed plot is learned from. Few models have more examples than this.
_MAX_EXAMPLES = 5


def model_for_run(model: Model, study: Study, progress: Progress) -> Model:
    """The model as the study needs it. The study has it already, if it was given this one."""
    run = study.provenance
    if run.model and run.given_model == pack_for_run(model).digest:
        own = unpack_model(run.model, model.provenance, Model)
        return replace(own, provenance=replace(own.provenance, given_model=run.given_model))
    return changed_model(model, TreeChanges.of(study), study.gating, progress)


def changed_model(model: Model, changes: TreeChanges, gating: Gating, progress: Progress) -> Model:
    """The model with these changes made. It goes on placing gates on the scales that it knows."""
    given, paths = model.strategy, changes.paths(model.strategy)
    replotted = {
        paths[p.path] for p in given if not changes.is_on_its_channels(paths[p.path], p.axes)
    }
    tree = replace(changes, replotted=frozenset(replotted)).tree(given)
    moved = {paths[p.path] for p in given if tree.by_path[paths[p.path]].parent != paths[p.parent]}
    drawn = replotted | (tree.by_path.keys() - paths.values())
    if not (stale := moved | drawn):
        return model
    taught = _examples(gating, stale)
    for name, own in taught.items():
        own_tree = GateTree.within(gating.strategy, gating.samples[name]).strategy
        general = generalize_axes(own_tree, gating.cohort[name])
        tree = Strategy(
            replace(p, axes=general[p.path].axes) if p.path in own & drawn else p for p in tree
        )
    listed = tuple(as_example(gating, name, own) for name, own in taught.items())
    rest = _without_plots(with_paths(model, paths, tree), stale, replotted)
    new = relearn(rest, gating.cohort.select(taught), GateSet(Path("the run"), listed), progress)
    given_model = model.provenance.given_model or pack_for_run(model).digest
    return replace(new, provenance=replace(new.provenance, given_model=given_model))


def present_names(names: Sequence[str], moved: Mapping[str, str]) -> list[str]:
    """Populations as a user or a setting names them, with former paths replaced."""
    return [moved.get(name, name) for name in ([names] if isinstance(names, str) else names)]


def present_shares(shares: Sequence[Share], moved: Mapping[str, str]) -> tuple[Share, ...]:
    return tuple(replace(s, population=moved.get(s.population, s.population)) for s in shares)


def _examples(gating: Gating, paths: Collection[str]) -> dict[str, set[str]]:
    """By sample, the populations to learn from it.

    A correction can be taken back and unlearned, so one goes into the model only for want of any
    other gate.
    """
    taught: dict[str, set[str]] = {}
    for plot in dict.fromkeys(map(gating.strategy.plot_of, sorted(paths))):
        own = set(plot.populations) & set(paths)
        ranks = {}
        for name, gated in gating.samples.items():
            if not (own <= gated.gates.keys() and name in gating.cohort):
                continue
            gates = [gated.gates[path] for path in own]
            if not any({NEW_CHANNELS, STAND_IN} & set(each.flags) for each in gates):
                is_edited = any(each.origin == "edited" for each in gates)
                confidence = min(1 if each.reviewed else each.confidence or 0 for each in gates)
                is_new = name not in gating.provenance.examples
                ranks[name] = is_edited, name in gating.findings, is_new, -confidence
        if not ranks:
            raise InputError(
                f"No sample has a gate for each of {some_of(sorted(own))}, from which the model "
                "could learn that plot as review has changed it. Copy the gates to one sample."
            )
        best = sorted(ranks, key=ranks.__getitem__)[:_MAX_EXAMPLES]
        for name in (each for each in best if ranks[each][:2] == ranks[best[0]][:2]):
            taught.setdefault(name, set()).update(own)
    return taught


def _without_plots(model: Model, stale: set[str], replotted: set[str]) -> Model:
    """The model without what it knew of these populations. Their former siblings stay."""
    plots = (
        replace(plot, populations=tuple("" if p in stale else p for p in plot.populations))
        for plot in model.plots
        if not stale.issuperset(plot.populations)
    )
    return replace(
        model,
        plots=tuple(plots),
        gates={path: gate for path, gate in model.gates.items() if path not in replotted},
        locked=tuple(path for path in model.locked if path not in replotted),
        time_gates={path: each for path, each in model.time_gates.items() if path not in replotted},
        edge_shares={path: each for path, each in model.edge_shares.items() if path not in stale},
    )
