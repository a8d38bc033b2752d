"""A model and its settings as a job."""

from collections.abc import Sequence
from dataclasses import replace

from gatewright.clean.checks.measuring import with_checks
from gatewright.data.cohort import Cohort
from gatewright.data.progress import Progress
from gatewright.gates.provenance import Provenance
from gatewright.gates.share import Share
from gatewright.gates.strategy import Strategy
from gatewright.learn.learned_tree import LearnedTree
from gatewright.learn.predictor import Predictor
from gatewright.learn.storage import model_digest, pack_for_run, unpack_model
from gatewright.runs.cluster import Scheduler
from gatewright.runs.job import GateSample, Job
from gatewright.runs.kept_gates import KeptGates
from gatewright.runs.study import FileState

# Roughly the processor time of placing one plot's gates, at any number of events.
SECONDS_A_PLOT = 0.005


def prediction_job(
    model: LearnedTree,
    populations: Sequence[str],
    lock: Sequence[str],
    share: Sequence[Share],
    earlier: Provenance | None,
    scheduler: "Scheduler | None",
    progress: Progress,
) -> Job:
    """The job for `Model.predict`. `earlier` is that of the run that it adds to, if any."""
    wanted, locked = model.strategy.paths(populations), model.strategy.paths(lock)
    provenance = replace(
        model.provenance, lock=tuple(locked), share=tuple(share), model=pack_for_run(model)
    )
    # The same command must not throw away what the run has since learned from corrections.
    if earlier and earlier.learned_model and _is_model_of(model, earlier):
        learned = unpack_model(earlier.learned_model, earlier, LearnedTree)
        drawn_since = learned.strategy.by_path.keys() - model.strategy.by_path.keys()
        model, wanted = learned, wanted and [*wanted, *drawn_since]
        provenance = replace(earlier, lock=provenance.lock, share=provenance.share)
    strategy = model.strategy.leading_to(wanted) if wanted else model.strategy
    return job_for(model, strategy, provenance, progress, scheduler)


def job_for(
    model: LearnedTree,
    strategy: Strategy,
    provenance: Provenance,
    progress: Progress,
    scheduler: "Scheduler | None" = None,
) -> Job:
    """Gate this part of the model's tree, with the locks and shares that `provenance` names."""
    locked, share = {*model.locked, *model.strategy.paths(provenance.lock)}, provenance.share

    def prepare(cohort: Cohort, kept: KeptGates) -> GateSample:
        predictor = Predictor(model, cohort, strategy, locked, kept)
        predictor.share(cohort, share, progress)
        return predictor.gate

    def settings(cohort: Cohort) -> object:
        # A shared gate depends on the other samples of its group.
        groups = [rule.groups(cohort) for rule in share]
        files = [_file_facts(cohort, name) for name in cohort] if share else None
        return model_digest(model), list(strategy.by_path), sorted(locked), share, groups, files

    seconds = SECONDS_A_PLOT * len(strategy.plots)
    provenance = replace(provenance, method=model.method)
    return with_checks(Job(prepare, provenance, settings, strategy, None, seconds, scheduler))


def _is_model_of(model: LearnedTree, run: Provenance) -> bool:
    """A model of an older format is packed again, since its bytes are not today's."""
    ours = pack_for_run(model)
    packed = [each for each in (run.model, run.learned_model) if each]
    return ours in packed or any(
        pack_for_run(unpack_model(each, run, LearnedTree)) == ours for each in packed
    )


def _file_facts(cohort: Cohort, name: str) -> object:
    if not (file := cohort.file(name)):
        return cohort[name].acquisition
    matrix = file.adjustments.spillover
    return FileState.of(file.path), file.dataset, file.adjustments, matrix and matrix.rows
