"""A prediction as a job: where it runs, and what it keeps in the run's folder."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from gatewright.data.axis import Axis
from gatewright.data.cohort import Cohort, Failure, Outcomes
from gatewright.data.progress import Progress
from gatewright.formats.samples import FilePath
from gatewright.gates.gating import GatedSample, Gating
from gatewright.gates.share import Share
from gatewright.gates.strategy import Strategy
from gatewright.learn.predictor import Predictor
from gatewright.runs.cluster import Scheduler, on_cluster
from gatewright.runs.job import Gated, Job, file_states
from gatewright.runs.kept_gates import KeptGates
from gatewright.runs.processes import on_all_cores
from gatewright.runs.resuming import gate_into
from gatewright.runs.run_document import Recipe
from gatewright.runs.run_folder import RunFolder
from gatewright.runs.saving import Prediction

if TYPE_CHECKING:
    from gatewright.learn.model import Model


def prediction(
    model: "Model",
    cohort: Cohort,
    strategy: Strategy,
    lock: Sequence[str],
    share: Sequence[Share],
    progress: Progress,
    scheduler: "Scheduler | None" = None,
) -> Job:
    """The job of gating the cohort, or any part of it, with this part of the model's tree."""
    locked = {*model.locked, *model.strategy.paths(lock)}

    def start(todo: Cohort, kept: KeptGates) -> Outcomes[Gated]:
        predictor = Predictor(model, strategy, locked, kept)
        predictor.share(cohort, share, progress)
        work, axes = predictor.gate, cache(lambda axis: axis)
        outcomes = on_cluster(todo, work, scheduler) if scheduler else on_all_cores(todo, work)
        with closing(outcomes):
            for name, gated in outcomes:
                yield name, gated if isinstance(gated, Failure) else (strategy, _lean(gated, axes))

    def identity() -> object:
        from gatewright.learn.storage import model_digest

        # A shared gate depends on the other samples of its group.
        groups = (tuple(share), cohort.sheet, file_states(cohort)) if share else None
        return model_digest(model), [each.path for each in strategy], sorted(locked), groups

    return Job(start, {"method": model.method, **model.provenance}, identity, strategy)


def _lean(gated: GatedSample, shared: Callable[[Axis], Axis]) -> GatedSample:
    """With the axes that other samples have too. A worker's copy of each holds a whole matrix."""
    gates = {
        path: replace(each, gate=replace(each.gate, axes=tuple(map(shared, each.gate.axes))))
        for path, each in gated.gates.items()
    }
    return replace(gated, gates=gates)


def predict(
    model: "Model",
    cohort: Cohort,
    populations: Sequence[str],
    lock: Sequence[str],
    share: Sequence[Share],
    run: FilePath | None,
    scheduler: "Scheduler | None",
    progress: Progress,
) -> Gating:
    """`Model.predict`."""
    from gatewright.learn.storage import load_model

    wanted, locked = model.strategy.paths(populations), model.strategy.paths(lock)
    recipe_in = partial(_recipe, model, tuple(locked), tuple(share))

    def job(used: "Model") -> Job:
        added = [each.path for each in used.strategy if each.path not in model.strategy.by_path]
        strategy = used.strategy.leading_to([*wanted, *added]) if wanted else used.strategy
        return prediction(used, cohort, strategy, locked, share, progress, scheduler)

    if run is None:
        return Prediction(**vars(job(model).run(cohort, progress)), recipe_in=recipe_in)
    folder = RunFolder(run)
    with folder.locked():
        earlier, recipe = folder.earlier(cohort), recipe_in(folder)
        before = earlier.recipe if earlier else recipe
        # The same command must not throw away what the run has since learned from corrections.
        if before.learned and recipe.model in (before.model, before.learned):
            recipe = replace(recipe, model=before.model, learned=before.learned)
        used = load_model(folder.models / recipe.learned) if recipe.learned else model
        return gate_into(folder, earlier, cohort, job(used), recipe, progress)


def _recipe(
    model: "Model", lock: tuple[str, ...], share: tuple[Share, ...], folder: RunFolder
) -> Recipe:
    from gatewright.learn.storage import keep_model

    return Recipe(model=keep_model(model, folder), lock=lock, share=share)
