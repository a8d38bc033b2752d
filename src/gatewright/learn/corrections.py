"""Learning from a run's corrections, and unlearning those that are taken back."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from gatewright.clean.stable_gate import is_stable
from gatewright.data.axis import Axis
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.data.wording import counted
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gating import Gating
from gatewright.gates.provenance import PackedModel, Provenance
from gatewright.learn.examples.collection import evenly_spaced
from gatewright.learn.matrices import Matrices
from gatewright.learn.model import Model
from gatewright.learn.regating import (
    BY_HAND,
    given_gate,
    is_clean_up,
    learned_paths,
    on_own_channels,
    regate,
    settled_gates,
)
from gatewright.learn.relearn import relearn
from gatewright.learn.storage import pack_for_run, unpack_model
from gatewright.runs.changes import outdate_removed
from gatewright.runs.edits import Gates, recounted
from gatewright.runs.study import Study

# Samples of a batch that are read as examples. They all have the same gate, so more would only
# take time, and outweigh the gates that were corrected one by one.
MAX_COPIES = 5


def corrected_samples(gating: Gating) -> list[str]:
    own = _not_learnable(gating)
    return [
        name
        for name, gated in gating.samples.items()
        if any(each.origin == "edited" and path not in own for path, each in gated.gates.items())
    ]


def _worth_reading(gating: Gating) -> set[str]:
    """The samples with a correction of their own, and a few of those that each copy went to."""
    unlearnable, chosen = _not_learnable(gating), set[str]()
    batches: dict[tuple[str, str], list[str]] = {}
    for name, gated in gating.samples.items():
        for path, each in gated.gates.items():
            if each.origin != "edited" or path in unlearnable:
                continue
            if each.copied_from:
                batches.setdefault((path, each.copied_from), []).append(name)
            else:
                chosen.add(name)
    return chosen.union(*(evenly_spaced(names, MAX_COPIES) for names in batches.values()))


def _not_learnable(gating: Gating) -> set[str]:
    """One sample's steady stretches say nothing about another's."""
    return {each.path for each in gating.strategy if is_stable(each)}


def learn_from_corrections(study: Study, progress: Progress) -> tuple[Study, str, list[str]]:
    """The study with its unreviewed gates placed again, what was done, and notices."""
    _refuse_nothing_to_learn(study.gating)
    model = _relearn(study.gating, progress)
    study, placed, failures = _gate_with(study, model, progress)
    action = f"Learned from {counted(model.provenance.corrections, 'corrected sample')}"
    notices = [f"{action}, and placed {counted(placed, 'unreviewed gate')}."]
    notices += [f"Left as it was: {reason}" for reason in failures.values()]
    lacking = (own.skipped for name, own in study.gating.samples.items() if name not in failures)
    if reasons := [next(iter(own.values())) for own in lacking if own]:
        notices.append(
            f"Populations are missing in {counted(len(reasons), 'sample')}. {reasons[0]}"
        )
    return study, action, notices


def learn_again(study: Study, progress: Progress) -> Study:
    """Learn from the corrections that are left, if any, and place the unreviewed gates again."""
    model = _relearn(study.gating, progress) if corrected_samples(study.gating) else None
    return _gate_with(study, model, progress)[0]


def has_learned_from(provenance: Provenance, sample: str, paths: Collection[str]) -> bool:
    """Whether review has made a sample an example of these populations, or of any below them."""
    if not (learned := run_model(provenance.learned_model)):
        return False
    below = learned.strategy.with_dependents(dict.fromkeys(paths, ""))

    def shapes(model: Model | None) -> dict[str, object]:
        return {
            path: outline.source_shape
            for plot in (model.plots if model else ())
            for name, row in zip(plot.examples.names, plot.examples.outlines, strict=True)
            if name == sample
            for path, outline in zip(plot.populations, row, strict=True)
            if outline and path in below
        }

    return not shapes(learned).items() <= shapes(run_model(provenance.model)).items()


# A run's two models, which each edit needs.
@lru_cache(maxsize=2)
def _unpack(packed: PackedModel) -> Model:
    return unpack_model(packed, Provenance(), Model)


def run_model(packed: PackedModel | None) -> Model | None:
    """One of a run's models, without the paths of the files that it came from."""
    return _unpack(packed) if packed else None


def _gate_with(
    study: Study, learned: Model | None, progress: Progress
) -> tuple[Study, int, dict[str, str]]:
    """Make this the learned model, and return as `regate` does."""
    base = run_model(study.provenance.model)
    model = learned or base
    study = _restore_given_gates(study, learned_paths(model, has_base=bool(base)), progress)
    study = replace(study, provenance=_with_learned(study.provenance, learned))
    if model is None:
        return outdate_removed(study), 0, {}
    study, placed, failures = regate(study, model, progress)
    if failures.keys() == study.gating.samples.keys():
        raise InputError(next(iter(failures.values())))
    return outdate_removed(study), placed, failures


def _restore_given_gates(study: Study, known: set[str], progress: Progress) -> Study:
    """Where the model no longer knows a population, go back to the gates that it had replaced."""
    provenance, gates = study.provenance, dict[str, Gates]()
    former = learned_paths(run_model(provenance.learned_model), has_base=bool(provenance.model))
    for name, gated in study.gating.samples.items():
        for path in (former - known) & gated.gates.keys():
            if gated.gates[path].origin != "predicted":
                continue
            if not (given := given_gate(gated.gates[path])):
                raise InputError(
                    f"That would leave no example of '{study.strategy[path].name}', from which "
                    "the other samples have it. Correct it in another sample first."
                )
            gates.setdefault(name, dict(gated.gates))[path] = given
    return study.with_gates_of(recounted(study.gating, gates, progress)) if gates else study


def with_current_tree(study: Study, progress: Progress) -> Study:
    """After a rename or a deletion, a learned model must not bring back the former tree."""
    gating, provenance = study.gating, study.provenance
    is_learned = provenance.learned_model and corrected_samples(gating)
    model = _relearn(gating, progress) if is_learned else None
    return outdate_removed(replace(study, provenance=_with_learned(provenance, model)))


def _with_learned(provenance: Provenance, learned: Model | None) -> Provenance:
    if not (learned or provenance.learned_model):
        return provenance
    model = learned or run_model(provenance.model)
    return replace(
        provenance,
        learned_model=pack_for_run(learned) if learned else None,
        examples=model.examples if model else (),
        corrections=learned.provenance.corrections if learned else 0,
        method=provenance.method if model else "",
    )


def _refuse_nothing_to_learn(gating: Gating) -> None:
    origins = {each.origin for own in gating.samples.values() for each in own.gates.values()}
    if "edited" not in origins:
        raise InputError("No gate has been corrected or drawn yet, so there is nothing to learn.")
    if not corrected_samples(gating):
        raise InputError("Only Stable has been corrected, and that is each sample's own.")
    if "predicted" in origins and not gating.provenance.current_model:
        raise InputError(
            "This run does not hold its model. Give `gatewright predict` this run as its -o "
            "again, which keeps your edits, and then learn."
        )


def _relearn(gating: Gating, progress: Progress) -> Model:
    base, settled = run_model(gating.provenance.model), settled_gates(gating)
    corrected = _worth_reading(gating)
    gates = [entry for each in gating.samples.values() for entry in each.gates.items()]
    # Gates from another program move only on the plots that were corrected here.
    edited = {gating.strategy.plot_of(path) for path, each in gates if each.origin == "edited"}
    learnable = {path for plot in edited for path in plot.populations}
    learnable |= {each.path for each in base.strategy} if base else set()
    learnable -= _not_learnable(gating)
    taught = {
        name: own
        for name, gated in gating.samples.items()
        if (own := settled[name] & learnable)
        and (name in corrected or any(gated.gates[p].origin in BY_HAND for p in own))
    }
    taught = _on_one_panel(gating, taught)
    listed = tuple(as_example(gating, name, own) for name, own in taught.items())
    model = relearn(base, gating.cohort.select(taught), GateSet(Path("the run"), listed), progress)
    model = replace(
        model, provenance=replace(model.provenance, corrections=len(corrected & taught.keys()))
    )
    # A population that has just been moved or replotted is only in the first.
    for former in filter(None, [base, run_model(gating.provenance.learned_model)]):
        model = _with_locks_held(model, former, gating.provenance.lock)
    if base:
        return model
    # Each sample keeps the matrix that its gates have.
    everyone = (as_example(gating, name, set()) for name in gating.samples)
    return replace(model, matrices=Matrices.listed(everyone, mixed=model.matrices.mixed))


def _on_one_panel(gating: Gating, taught: Mapping[str, set[str]]) -> dict[str, set[str]]:
    """The examples, without clean-up gates on other channels than the first corrected ones.

    One dye's gate says nothing about another's. The first example gives the model its axes.
    """

    def teaches_clean_up(name: str) -> bool:
        gates = (gating.samples[name].gates[path] for path in taught[name])
        return any(each.origin == "edited" and is_clean_up(each) for each in gates)

    usual: dict[str, tuple[Axis, ...]] = {}
    left = {}
    for name in sorted(taught, key=teaches_clean_up, reverse=True):
        gated = gating.samples[name]
        if paths := taught[name] - on_own_channels(gated, usual):
            left[name] = paths
            usual = {path: each.gate.axes for path, each in gated.gates.items()} | usual
    return left


def _with_locks_held(model: Model, former: Model, lock: Collection[str]) -> Model:
    """The model with the static gates that the run's locked populations have in `former`."""
    both = {*former.locked, *lock} & model.gates.keys() & former.gates.keys()
    locked = {path for path in both if model.gates[path].axes == former.gates[path].axes}
    shapes = {
        path: shape
        for plot in former.plots
        for path, shape in zip(plot.populations, plot.shapes, strict=True)
        if path in locked
    }
    plots = (
        replace(plot, shapes=tuple(map(shapes.get, plot.populations, plot.shapes)))
        for plot in model.plots
    )
    gates = {**model.gates, **{path: former.gates[path] for path in locked}}
    return replace(model, plots=tuple(plots), gates=gates)


def as_example(gating: Gating, name: str, settled: set[str]) -> ListedSample:
    """A sample of the run as an example, of which only the `settled` gates are to be learned."""
    gated, file = gating.samples[name], gating.cohort.file(name)

    def read_tree() -> GateTree:
        # A plot is read whole, so an unchecked sibling would be learned with the others.
        beside = {p for path in settled for p in gating.strategy.plot_of(path).populations}
        tree = GateTree.within(gating.strategy, gated)
        unseen = (beside & tree.gates.keys()) - tree.strategy.needed_by(settled)
        lost = tree.strategy.with_dependents(dict.fromkeys(unseen, ""))
        tree = GateTree.within(gating.strategy.without(lost), gated)
        return replace(tree, skipped={}, unchecked=frozenset(tree.gates.keys() - settled))

    matrix = gated.compensation if isinstance(gated.compensation, Spillover) else None
    return ListedSample(
        str(file.path) if file else "", read_tree, (name,), gated.acquisition, matrix
    )
