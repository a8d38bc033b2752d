"""A model for a tree that review has changed.

A model keeps no events, so it cannot look at its examples under another parent or on other
channels. It learns those plots anew from the run's samples, and keeps all others.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.data.names import one_or_many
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
from gatewright.learn.plot_model import PlotModel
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
    return changed_model(model, _changes_for(model, study), study.gating, progress)


def present_paths(model: Model, study: Study) -> dict[str, str | None]:
    """By a population's name or path in the model, its path in the study. None if it is deleted."""
    paths, names = _changes_for(model, study).paths(model.strategy), model.strategy.short_names
    return {key: paths.get(path) for path in names for key in (path, names[path])}


def _changes_for(model: Model, study: Study) -> TreeChanges:
    """A model that was taken from the run has the present paths already."""
    changes, run = TreeChanges.of(study), study.provenance
    is_own = pack_for_run(model) in (run.model, run.learned_model)
    return replace(changes, moved={}, deleted=frozenset()) if is_own else changes


def changed_model(model: Model, changes: TreeChanges, gating: Gating, progress: Progress) -> Model:
    """The model with these changes made. It goes on placing gates on the scales that it knows."""
    paths = changes.paths(model.strategy)
    given = [each for each in model.strategy if each.path in paths]
    replotted = {
        paths[p.path] for p in given if not changes.is_on_its_channels(paths[p.path], p.axes)
    }
    tree = replace(changes, replotted=frozenset(replotted)).tree(model.strategy)
    parents = {paths[p.path]: paths.get(p.parent) for p in given}
    moved = {path for path, parent in parents.items() if tree.by_path[path].parent != parent}
    drawn = replotted | (tree.by_path.keys() - paths.values())
    deleted = model.strategy.by_path.keys() - paths.keys()
    # A network gives all of its plot's gates, so it is trained anew without a deleted one.
    networks = (p for p in model.plots if p.arrays and deleted & set(p.populations))
    stale = moved | drawn | {paths[p] for each in networks for p in each.populations if p in paths}
    if not (stale or deleted) and all(former == present for former, present in paths.items()):
        return model
    taught = _examples(gating, stale)
    for name, own in taught.items():
        own_tree = GateTree.within(gating.strategy, gating.samples[name]).strategy
        general = generalize_axes(own_tree, gating.cohort[name])
        tree = Strategy(
            replace(p, axes=general[p.path].axes) if p.path in own & drawn else p for p in tree
        )
    listed = tuple(as_example(gating, name, own) for name, own in taught.items())
    plots = tuple(_without_gates(plot, deleted) for plot in model.plots)
    new = with_paths(_without_plots(replace(model, plots=plots), deleted, deleted), paths, tree)
    if stale:
        rest, gates = _without_plots(new, stale, replotted), GateSet(Path("the run"), listed)
        new = relearn(rest, gating.cohort.select(taught), gates, progress)
    given_model = model.provenance.given_model or pack_for_run(model).digest
    return replace(new, provenance=replace(new.provenance, given_model=given_model))


def present_names(names: Sequence[str], moved: Mapping[str, str | None]) -> list[str]:
    """Populations as a user or a setting names them, at their present paths, less deleted ones."""
    return [path for name in one_or_many(names) if (path := moved.get(name, name)) is not None]


def present_shares(shares: Sequence[Share], moved: Mapping[str, str | None]) -> tuple[Share, ...]:
    return tuple(
        replace(each, population=path)
        for each in shares
        for path in present_names([each.population], moved)
    )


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


def _without_gates(plot: PlotModel, deleted: set[str]) -> PlotModel:
    """A plot that keeps only some of its populations, with all that it knew of those."""
    kept = [k for k, path in enumerate(plot.populations) if path not in deleted]
    if len(kept) in (0, len(plot.populations)):
        return plot
    place = {k: new for new, k in enumerate(kept)}
    outlines = [[row[k] for k in kept] for row in plot.examples.outlines]
    return replace(
        plot,
        populations=tuple(plot.populations[k] for k in kept),
        shapes=tuple(plot.shapes[k] for k in kept),
        disjoint=tuple((place[a], place[b]) for a, b in plot.disjoint if {a, b} <= place.keys()),
        examples=replace(plot.examples, outlines=outlines),
        borrowed=tuple(place[k] for k in plot.borrowed if k in place),
        mixtures={
            name: replace(each, members=each.members[kept], losses=each.losses[kept])
            for name, each in plot.mixtures.items()
        },
    )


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
