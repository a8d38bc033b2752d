"""Learning from a run's corrections, and gating again whatever nobody has settled."""

from collections import Counter
from dataclasses import replace
from functools import partial

from gatewright.core.compensation import Spillover
from gatewright.core.errors import InputError
from gatewright.core.gate_set import GateSet, ListedSample
from gatewright.core.gate_tree import GateTree
from gatewright.core.gating import Gating
from gatewright.core.keeping import Kept, with_kept
from gatewright.core.progress import Progress
from gatewright.core.strategy import ROOT
from gatewright.formats.run_document import Run
from gatewright.formats.run_folder import RunFolder
from gatewright.formats.samples import read_cohort
from gatewright.learn.matrices import Matrices
from gatewright.learn.model import Model
from gatewright.learn.prediction import prediction
from gatewright.learn.relearning import relearn
from gatewright.learn.storage import keep_model, load_model


def corrected_samples(gating: Gating) -> list[str]:
    return [
        name
        for name, gated in gating.samples.items()
        if any(placed.origin == "edited" for placed in gated.gates.values())
    ]


def learn(run: Run, folder: RunFolder, progress: Progress) -> tuple[Run, str, dict[str, str]]:
    """The new run, what was done, and why any sample keeps the gates that it had."""
    gating, recipe = run.gating, run.recipe
    settled = _settled(gating)
    model = _model(run, settled, folder, progress)
    learned = {path for plot in model.plots for path in plot.populations}
    kept = {
        name: {
            path: Kept(gating.strategy[path], placed)
            for path, placed in gated.gates.items()
            if path in settled[name]
            or (path not in learned and placed.origin != "predicted")
            or path not in model.strategy
        }
        for name, gated in gating.samples.items()
    }
    predicted = {
        p for s in gating.samples.values() for p, g in s.gates.items() if g.origin == "predicted"
    }
    wanted = [
        p.path
        for p in model.strategy
        if p.path in gating.strategy and p.path in learned | predicted
    ]
    # Without the session's open samples, which cannot go to another process.
    cohort = read_cohort(gating.cohort.select(gating.samples))
    strategy = model.strategy.leading_to(wanted)
    job = prediction(model, cohort, strategy, recipe.lock, recipe.share, progress)
    stamps = job.stamps(cohort)
    new = with_kept(job.run(cohort, progress, kept), kept, progress)
    if not new.samples:
        raise InputError(next(iter(new.failures.values())))
    samples = {**gating.samples, **new.samples}
    stamps = {name: stamp for name, stamp in stamps.items() if name in new.samples}
    gating = replace(gating, samples=samples, provenance=job.provenance)
    recipe = replace(recipe, stamps=stamps, learned=keep_model(model, folder))
    return (
        Run(gating, recipe),
        f"Learned from {model.provenance['corrections']}",
        dict(new.failures),
    )


def _model(run: Run, settled: dict[str, set[str]], folder: RunFolder, progress: Progress) -> Model:
    gating, recipe = run.gating, run.recipe
    corrected = set(corrected_samples(gating))
    if not corrected:
        raise InputError("No gate has been corrected or drawn yet, so there is nothing to learn.")
    origins = {placed.origin for each in gating.samples.values() for placed in each.gates.values()}
    if "predicted" in origins and not (recipe.model or recipe.learned):
        raise InputError(
            "This run does not hold its model. Give `gatewright predict` this run as its -o "
            "again, which keeps your edits, and then learn."
        )
    base = load_model(folder.models / recipe.model) if recipe.model else None
    teachers = [
        name
        for name, gated in gating.samples.items()
        if name in corrected or any(gated.gates[p].origin in _BY_HAND for p in settled[name])
    ]
    listed = (ListedSample("", partial(_tree, gating, n, settled[n]), (n,)) for n in teachers)
    gates = GateSet(folder.path, tuple(listed))
    model = relearn(base, gating.cohort.select(teachers), gates, progress)
    count = f"{len(corrected):,} corrected sample{'s' * (len(corrected) > 1)}"
    sources = {k: v for k, v in gating.provenance.items() if k in ("gates", "workspace")}
    model = replace(model, provenance={**sources, **model.provenance, "corrections": count})
    return model if base else replace(model, matrices=_matrices(gating, model))


_BY_HAND = ("drawn", "traced")


def _settled(gating: Gating) -> dict[str, set[str]]:
    """Each sample's gates on the plots that a person reviewed, or tailored in another program.

    The shape that most samples were given is a template, and any other was tailored.
    """
    uses = Counter(
        (path, own.gate.shape)
        for gated in gating.samples.values()
        for path, placed in gated.gates.items()
        if (own := placed.unreviewed) and own.origin in _BY_HAND
    )
    templates = {path: shape for (path, shape), count in uses.most_common()[::-1] if count > 1}
    settled: dict[str, set[str]] = {}
    for name, gated in gating.samples.items():
        plots = {
            gating.strategy.plot_of(path).populations
            for path, placed in gated.gates.items()
            if placed.reviewed
            or (
                placed.origin in _BY_HAND
                and placed.gate.axes
                and placed.gate.shape != templates.get(path)
            )
        }
        settled[name] = {path for plot in plots for path in plot if path in gated.gates}
    return settled


def _tree(gating: Gating, sample: str, settled: set[str]) -> GateTree:
    gates = gating.samples[sample].gates
    tree = GateTree.of((each, gates[each.path]) for each in gating.strategy if each.path in gates)
    return replace(tree, unchecked=frozenset(gates.keys() - settled))


def _matrices(gating: Gating, model: Model) -> Matrices:
    """Each sample keeps the matrix that its gates have."""
    listed = []
    for name, gated in gating.samples.items():
        used = (axis.compensation for each in gated.gates.values() for axis in each.gate.axes)
        matrix = next((each for each in used if isinstance(each, Spillover)), None)
        if file := gating.cohort.file(name):
            tree = partial(_tree, gating, name, set())
            listed.append(
                ListedSample(str(file.path), tree, events=gated.counts[ROOT], spillover=matrix)
            )
    return Matrices.listed(listed, mixed=model.matrices.mixed)
