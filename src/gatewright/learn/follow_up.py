"""What an edit entails: gates below it are placed again, and one taken back is unlearned."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.gates.frequency_rows import MAX_FLAGGED_CONFIDENCE
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.gating import Gating
from gatewright.learn.confidence import DOUBTFUL_PARENT
from gatewright.learn.corrections import has_learned_from, learn_again, run_model
from gatewright.learn.model import Model
from gatewright.learn.predictor import Predictor
from gatewright.learn.regating import given_gate, in_front_of, learned_paths
from gatewright.learn.sharing import shared_plots
from gatewright.runs.changed_tree import TreeChanges
from gatewright.runs.edits import NO_PREDICTION, Gates, recounted
from gatewright.runs.kept_gates import EMPTIED, KeptGate, below_edits, clear_of_reviewed
from gatewright.runs.study import Study

NOT_PLACED_AGAIN = "a gate above has changed since this one was placed"

Paths = Mapping[str, set[str]]
"""Population paths by sample."""


def follow_up(
    before: Study, after: Study, progress: Progress = silent, cohort: Cohort | None = None
) -> Study:
    """Complete an edit of gates, so that no prediction rests on what the edit has replaced.

    This takes as long as gating the edited samples, or else as Learn if `must_unlearn`.

    Parameters
    ----------
    before, after
        The study without and with the edit.
    cohort
        The study's samples, if some are open already.
    """
    after = _keep_only_examples(before, after)
    if must_unlearn(before, after):
        return learn_again(after, progress)
    gating = replace(after.gating, cohort=cohort) if cohort else after.gating
    names = _edited_samples(before, after)
    moved = {name: _stale(before, gating, name) for name in names}
    stale = {n: paths for n in names if (paths := moved[n] | _vouched_for(before, gating, n))}
    if not stale:
        return after
    gates, (placed, counted) = {}, _predict(gating, stale, TreeChanges.of(after), progress)
    for name, fresh in placed.items():
        own = dict(gating.samples[name].gates)
        # Accepting a parent changes its children's confidence, but moves nothing.
        own |= {
            path: each
            for path, each in fresh.items()
            if path in moved[name]
            or (each.gate == own[path].gate and NOT_PLACED_AGAIN not in each.flags)
        }
        gates[name] = clear_of_reviewed(gating.strategy, own, before.gating.samples[name].gates)
    # The prediction has counted its gates, so only those that differ from it are counted again.
    known = {
        name: replace(gated, gates=counted[name].gates, counts=counted[name].counts)
        for name in counted
        if counted[name].acquisition == (gated := gating.samples[name]).acquisition
    }
    gating = replace(gating, samples={**gating.samples, **known})
    return after.with_gates_of(recounted(gating, gates, progress))


def must_unlearn(before: Study, after: Study) -> bool:
    """Whether an edit takes back a gate, or takes out a sample, that the model has learned from."""
    if not before.provenance.learned_model:
        return False
    taken = _taken_back(before, after)
    for name in after.changed_since(before):
        if name in before.gating.samples and name not in after.gating.samples:
            taken[name] = set(before.gating.samples[name].gates)
    return any(has_learned_from(before.provenance, name, paths) for name, paths in taken.items())


def _edited_samples(before: Study, after: Study) -> list[str]:
    changed = after.changed_since(before)
    return [n for n in changed if n in before.gating.samples and n in after.gating.samples]


def _taken_back(before: Study, after: Study) -> dict[str, set[str]]:
    taken = {}
    for name in _edited_samples(before, after):
        old, new = (each.gating.samples[name].gates for each in (before, after))
        if own := {p for p in old.keys() & new.keys() if old[p].reviewed and not new[p].reviewed}:
            taken[name] = own
    return taken


def _keep_only_examples(before: Study, after: Study) -> Study:
    """Put back a drawn gate that all others were learned from. Its prediction is only itself."""
    base, samples = run_model(before.provenance.model), after.gating.samples
    gates = {}
    for name, paths in _taken_back(before, after).items():
        old = before.gating.samples[name].gates
        only = {
            path: old[path]
            for path in paths - learned_paths(base, has_base=True)
            if old[path].origin == "edited"
            and before.provenance.learned_model
            and not given_gate(old[path])
            and not any(
                each.gates[path].origin == "edited"
                for each in samples.values()
                if path in each.gates
            )
        }
        if only.keys() == paths:
            raise InputError(NO_PREDICTION)
        if only:
            gates[name] = {**samples[name].gates, **only}
    return after.with_gates_of(recounted(after.gating, gates)) if gates else after


def _stale(before: Study, gating: Gating, name: str) -> set[str]:
    """A sample's predicted gates that were taken back, or lie below one that has moved or was."""
    old, new = before.gating.samples[name].gates, gating.samples[name].gates
    both = old.keys() & new.keys()
    changed = (p for p in both if old[p].gate != new[p].gate or old[p].reviewed > new[p].reviewed)
    return _predicted_below(gating, name, changed)


def _vouched_for(before: Study, gating: Gating, name: str) -> set[str]:
    """A sample's predicted gates that are flagged for a parent which has now been reviewed."""
    old, new = before.gating.samples[name].gates, gating.samples[name].gates
    doubted = {gating.strategy[p].parent for p in new if DOUBTFUL_PARENT in new[p].flags}
    reviewed = (p for p in doubted & old.keys() if new[p].reviewed > old[p].reviewed)
    return _predicted_below(gating, name, reviewed)


def _predicted_below(gating: Gating, name: str, paths: Iterable[str]) -> set[str]:
    gated = gating.samples[name]
    if not (tops := dict.fromkeys(paths, "")):
        return set()
    below = gating.strategy.as_gated_by(gated.plain_gates).with_dependents(tops)
    return {p for p in below.keys() & gated.gates.keys() if gated.gates[p].origin == "predicted"}


def _predict(
    gating: Gating, stale: Paths, changes: TreeChanges, progress: Progress
) -> tuple[dict[str, Gates], dict[str, GatedSample]]:
    """New gates for the stale ones, and the samples as the model gated and counted them.

    Gates that the model cannot place stay, and are flagged.
    """
    model, found = run_model(gating.provenance.current_model), dict[str, GatedSample]()
    if model:
        # A shared gate is placed on its whole group, so one sample's edit does not move it.
        plots = shared_plots(model.strategy, gating.provenance.share)
        shared = {path for plot, _, _ in plots for path in plot.populations}
        stale = {name: paths - shared for name, paths in stale.items()}
        cohort = gating.cohort.select(n for n in stale if stale[n] and n in gating.cohort)
        files = gating.cohort.in_files()

        def place(sample: Sample) -> GatedSample:
            return _place(model, gating, files, sample, stale[sample.name])

        found = cohort.process(place, "Placing the gates below", progress)[0]
    fresh: dict[str, Gates] = {}
    for name, paths in stale.items():
        old = gating.samples[name].gates
        new = changes.on_present_scales(found[name].gates) if name in found else {}
        below = below_edits(gating.strategy, old)
        fresh[name] = {
            path: in_front_of(new[path], old[path])
            if path in new
            else _unplaced(old[path], is_below_edit=path in below)
            for path in paths
        }
    return fresh, found


def _place(
    model: Model, gating: Gating, files: Cohort, sample: Sample, paths: Collection[str]
) -> GatedSample:
    gates = gating.samples[sample.name].gates
    strategy = model.strategy.leading_to(gates.keys() & model.strategy.by_path.keys())
    kept = {p: KeptGate(gating.strategy[p], each) for p, each in gates.items() if p not in paths}
    # Locking the plots that stay saves the time of placing their gates.
    staying = (plot for plot in strategy.plots if kept.keys() >= set(plot.populations))
    locked = {*model.locked, *model.strategy.paths(gating.provenance.lock)}
    locked |= {path for plot in staying for path in plot.populations}
    predictor = Predictor(model, files, strategy, locked, {sample.name: kept})
    return predictor.gate(sample).gated


def _unplaced(placed: PlacedGate, *, is_below_edit: bool) -> PlacedGate:
    """Flag a gate for as long as one above it is edited."""
    while NOT_PLACED_AGAIN in placed.flags and placed.original:
        placed = placed.original
    if not is_below_edit:
        return placed
    confidence = placed.confidence and min(placed.confidence, MAX_FLAGGED_CONFIDENCE)
    flags = (*(each for each in placed.flags if each != EMPTIED), NOT_PLACED_AGAIN)
    return replace(placed, confidence=confidence, flags=flags, original=placed)
