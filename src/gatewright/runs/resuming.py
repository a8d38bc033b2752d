"""Gating into a run's folder, so that a job which is stopped or repeated does nothing twice."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache

from gatewright.data.cohort import Cohort, Failure, Outcomes
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.gates.gating import NOT_YET_GATED, Gating
from gatewright.gates.strategy import Strategy
from gatewright.runs.history import reviewed_gates
from gatewright.runs.job import Gated, Job
from gatewright.runs.run_document import Recipe, Run, RunWriter, read_run
from gatewright.runs.run_folder import RunFolder

# Finished samples are saved this often, or as often as a twentieth of the time allows.
_SAVE_SECONDS, _SAVING_SHARE = 0.5, 0.05


@dataclass(frozen=True, eq=False, repr=False)
class SavedGating(Gating):
    """A gating as it was saved. `resumed` are the samples that an earlier attempt had finished."""

    resumed: tuple[str, ...] = ()


def gate_into(
    folder: RunFolder,
    earlier: Run | None,
    cohort: Cohort,
    job: Job,
    recipe: Recipe,
    progress: Progress,
) -> SavedGating:
    """Gate the samples that the locked folder lacks, and save. A total failure changes nothing."""
    folder.protect(job.gating(cohort, {}, {}))
    stamps = job.stamps(cohort)
    recipe = replace(recipe, stamps=stamps)
    # A stopped job's reviewed gates may have been changed since.
    stopped = _finished(_unfinished(folder), stamps)
    done = {name: each for name, each in stopped.items() if not each[1].reviewed}
    done |= _finished(earlier, stamps)
    resumed, todo = tuple(done), cohort.select(name for name in cohort if name not in done)
    # A whole or reviewed run stays as it is until the new one is whole.
    is_new = not folder.file.exists()
    is_draft = is_new or (earlier and earlier.gating.unfinished and not earlier.gating.history)
    draft, writer = folder.file if is_draft else folder.unfinished, RunWriter(folder.path)

    def so_far(failures: dict[str, str]) -> Gating:
        return job.gating(cohort, {name: done[name] for name in cohort if name in done}, failures)

    def save_draft() -> float:
        """Returns when to do so next."""
        start = time.monotonic()
        waiting = {name: NOT_YET_GATED for name in cohort if name not in done}
        writer.write(Run(so_far(waiting), recipe), draft)
        now = time.monotonic()
        return now + max(_SAVE_SECONDS, (now - start) / _SAVING_SHARE)

    def saving(outcomes: Outcomes[Gated]) -> Outcomes[Gated]:
        due = save_draft() if is_new else 0
        for name, outcome in outcomes:
            if not isinstance(outcome, Failure):
                done[name] = outcome
                due = save_draft() if time.monotonic() > due else due
            yield name, outcome

    failures: dict[str, str] = {}
    kept = reviewed_gates(earlier.gating.history if earlier else (), cohort)
    try:
        if todo:
            with closing(job.start(todo, kept)) as outcomes:
                failures = todo.gathered(saving(outcomes), "Gating", progress)[1]
    except BaseException:
        if len(done) > len(resumed):
            with suppress(OSError):  # A full disk is the error that is on its way up.
                save_draft()
        raise
    finally:
        if is_new and not done:
            folder.file.unlink(missing_ok=True)
    gating = so_far(failures)
    if earlier and resumed:
        gating = _with_additions(gating, earlier.gating)
        if not recipe.model:
            recipe = replace(recipe, learned=earlier.recipe.learned)
    if done:
        gating = folder.replace(Run(gating, recipe), earlier)
    return SavedGating(**vars(gating), resumed=resumed)


def _unfinished(folder: RunFolder) -> Run | None:
    with suppress(InputError):  # Its samples are then gated again.
        return read_run(folder.unfinished, folder.path)
    return None


def _finished(run: Run | None, stamps: dict[str, str]) -> dict[str, Gated]:
    """A run's samples that the same job gated from the same files."""
    if run is None:
        return {}

    @cache
    def tree(paths: frozenset[str]) -> Strategy:
        return Strategy(each for each in run.gating.strategy if each.path in paths)

    return {
        name: (tree(frozenset(gated.gates)), gated)
        for name, gated in run.gating.samples.items()
        if name in stamps and run.recipe.stamps.get(name) == stamps[name]
    }


def _with_additions(gating: Gating, earlier: Gating) -> Gating:
    """With the sheet that the run was given later, and its results if they still hold."""
    cohort = (
        gating.cohort if gating.cohort.sheet else gating.cohort.with_sheet(earlier.cohort.sheet)
    )
    results = earlier.results if gating.samples == earlier.samples else {}
    return replace(gating, cohort=cohort, results=results)
