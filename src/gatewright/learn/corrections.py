"""Learning from a run's corrections, and gating again whatever nobody has settled."""

from collections import Counter
from dataclasses import replace
from functools import partial

from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.formats.samples import read_cohort
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gating import Gating, PlacedGate
from gatewright.gates.strategy import ROOT
from gatewright.learn.matrices import Matrices
from gatewright.learn.model import Model
from gatewright.learn.predict import prediction
from gatewright.learn.relearn import relearn
from gatewright.learn.storage import keep_model, load_model
from gatewright.runs.kept_gates import KeptGate, with_kept
from gatewright.runs.run_document import Run
from gatewright.runs.run_folder import RunFolder

_BY_HAND = ("drawn", "traced")


def corrected_samples(gating: Gating) -> list[str]:
    return [
        name
        for name, gated in gating.samples.items()
        if any(placed.origin == "edited" for placed in gated.gates.values())
    ]


def learn(run: Run, folder: RunFolder, progress: Progress) -> tuple[Run, str, list[str]]:
    """The new run, what was done, and what to tell the user."""
    gating, recipe = run.gating, run.recipe
    base = load_model(folder.models / recipe.model) if recipe.model else None
    settled = _settled(gating)
    model = _model(run, base, settled, folder, progress)
    known = {path for plot in model.plots for path in plot.populations}
    wanted = [
        p.path
        for p in gating.strategy
        if p.path in known or (base and p.path in base.strategy.by_path)
    ]
    kept = {
        name: {
            path: KeptGate(gating.strategy[path], gated.gates[path])
            for path in gated.gates.keys() - (set(wanted) - settled[name])
        }
        for name, gated in gating.samples.items()
    }
    # Without the session's open samples, which cannot go to another process.
    cohort = read_cohort(gating.cohort.select(gating.samples))
    strategy = model.strategy.leading_to(wanted)
    job = prediction(model, cohort, strategy, recipe.lock, recipe.share, progress)
    # Without a model, the command that made the run was `apply`, and that must still find it done.
    stamps = job.stamps(cohort) if base else recipe.stamps
    new = with_kept(job.run(cohort, progress, kept), kept, progress)
    if not new.samples:
        raise InputError(next(iter(new.failures.values())))
    samples = {**gating.samples, **new.samples}
    for name, reason in new.failures.items():
        lacking = dict.fromkeys(set(wanted) - samples[name].gates.keys(), reason)
        samples[name] = replace(samples[name], skipped={**samples[name].skipped, **lacking})
    if base:
        stamps = {name: stamp for name, stamp in stamps.items() if name in new.samples}
    recipe = replace(recipe, stamps=stamps, learned=keep_model(model, folder))
    action = f"Learned from {model.provenance['corrections']}"
    placed = sum(len(gated.gates.keys() - kept[name].keys()) for name, gated in new.samples.items())
    notices = [f"{action}, and placed {placed:,} unreviewed gate{'s' * (placed != 1)}."]
    notices += [f"Left as it was: {reason}" for reason in new.failures.values()]
    return Run(replace(gating, samples=samples, provenance=job.provenance), recipe), action, notices


def with_current_tree(run: Run, folder: RunFolder, progress: Progress) -> Run:
    """After a rename or a deletion, a learned model must not bring back the former tree."""
    recipe = run.recipe
    if not recipe.learned or not corrected_samples(run.gating):
        return replace(run, recipe=replace(recipe, learned=None))
    base = load_model(folder.models / recipe.model) if recipe.model else None
    model = _model(run, base, _settled(run.gating), folder, progress)
    return replace(run, recipe=replace(recipe, learned=keep_model(model, folder)))


def _model(
    run: Run,
    base: Model | None,
    settled: dict[str, set[str]],
    folder: RunFolder,
    progress: Progress,
) -> Model:
    gating, corrected = run.gating, set(corrected_samples(run.gating))
    if not corrected:
        raise InputError("No gate has been corrected or drawn yet, so there is nothing to learn.")
    gates = [entry for each in gating.samples.values() for entry in each.gates.items()]
    if any(each.origin == "predicted" for _, each in gates) and not (base or run.recipe.learned):
        raise InputError(
            "This run does not hold its model. Give `gatewright predict` this run as its -o "
            "again, which keeps your edits, and then learn."
        )
    # Gates from another program move only on the plots that were corrected here.
    edited = {gating.strategy.plot_of(path) for path, each in gates if each.origin == "edited"}
    learnable = {path for plot in edited for path in plot.populations}
    learnable |= {each.path for each in base.strategy} if base else set()
    taught = {
        name: own
        for name, gated in gating.samples.items()
        if (own := settled[name] & learnable)
        and (name in corrected or any(gated.gates[p].origin in _BY_HAND for p in own))
    }
    listed = (ListedSample("", partial(_tree, gating, n, own), (n,)) for n, own in taught.items())
    model = relearn(
        base, gating.cohort.select(taught), GateSet(folder.path, tuple(listed)), progress
    )
    count = f"{len(corrected):,} corrected sample{'s' * (len(corrected) > 1)}"
    sources = {k: v for k, v in gating.provenance.items() if k in ("gates", "workspace")}
    model = replace(model, provenance={**sources, **model.provenance, "corrections": count})
    return model if base else replace(model, matrices=_matrices(gating, model))


def _settled(gating: Gating) -> dict[str, set[str]]:
    """Each sample's gates on the plots that a person reviewed, or tailored in another program.

    A shape that over half of the samples were given is a template, and any other was tailored.
    """
    gates = [entry for gated in gating.samples.values() for entry in gated.gates.items()]
    totals = Counter(path for path, _ in gates)
    uses = Counter((path, own.gate.shape) for path, each in gates if (own := each.unreviewed))

    def is_settled(path: str, placed: PlacedGate) -> bool:
        is_tailored = uses[path, placed.gate.shape] <= max(totals[path] // 2, 1)
        return placed.reviewed or (placed.origin in _BY_HAND and is_tailored)

    settled: dict[str, set[str]] = {}
    for name, gated in gating.samples.items():
        plots = {
            gating.strategy.plot_of(p).populations
            for p, g in gated.gates.items()
            if is_settled(p, g)
        }
        settled[name] = {path for plot in plots for path in plot if path in gated.gates}
    return settled


def _tree(gating: Gating, sample: str, settled: set[str]) -> GateTree:
    tree = GateTree.within(gating.strategy, gating.samples[sample])
    return replace(tree, skipped={}, unchecked=frozenset(tree.gates.keys() - settled))


def _matrices(gating: Gating, model: Model) -> Matrices:
    """Each sample keeps the matrix that its gates have."""
    listed = []
    for name, gated in gating.samples.items():
        matrix = next((each for each in gated.compensations if isinstance(each, Spillover)), None)
        if file := gating.cohort.file(name):
            tree = partial(_tree, gating, name, set())
            listed.append(
                ListedSample(str(file.path), tree, events=gated.counts[ROOT], spillover=matrix)
            )
    return Matrices.listed(listed, mixed=model.matrices.mixed)
