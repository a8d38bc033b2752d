"""Gating samples into a run. A job that is stopped or repeated never gates a sample twice."""

import time
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import replace

from gatewright.data.cohort import Cohort, Failure, Outcomes
from gatewright.data.progress import Progress
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gating import Gating
from gatewright.runs.changed_tree import with_tree_changes
from gatewright.runs.changes import start_again, without_missing_failures
from gatewright.runs.database import Staged
from gatewright.runs.intake import Intake, take_in
from gatewright.runs.job import Job, JobResult
from gatewright.runs.notes import job_notes
from gatewright.runs.plan import Plan
from gatewright.runs.run import Run
from gatewright.runs.sheets import read_sheet_for, with_rows_for, with_sheet

# Finished samples are saved this often, so that a killed job loses little.
_MIN_SECONDS_BETWEEN_SAVES = 0.5
# If saving is slow, it is done less often, so that it takes at most this share of the time.
_MAX_SAVING_SHARE = 0.05


def gate_into(
    run: Run, cohort: Cohort, job: Job, sheet: TableLike | None, fresh: bool, progress: Progress
) -> Gating:
    """Add samples to a run, and gate whichever of its samples the job has not gated.

    Returns the whole run. If none of the given samples can be gated, the run is left as it was,
    and only their failures are returned.
    """
    with run.locked() as before:
        run.refuse_inputs(job.provenance.sources, cohort)
        study, job = without_missing_failures(before), with_tree_changes(job, before)
        intake = take_in(start_again(study, cohort) if fresh else study, cohort)
        given = intake.cohort.select(
            name for name in intake.cohort if not intake.study.records[name].excluded
        )
        study = with_rows_for(intake, cohort.sheet)
        if sheet is not None:
            study = with_sheet(study, read_sheet_for(study, sheet, batch=intake.cohort))
        plan = Plan(study, given, () if fresh else intake.unchanged, job, run.path.resolve())
        resumed = plan.resumable(run.read_staged())
        # A first job saves straight into the run. A run that is complete or has been reviewed
        # is left as it is until the job has finished.
        is_first = not before.records or (bool(before.gating.unfinished) and not before.history)
        saver = _Saver(run, plan, resumed, is_first=is_first)
        failures = _gate(plan, job, given, saver, progress)
        if given and all(name in failures for name in given):
            own = {name: failures[name] for name in given}
            return Gating(job.strategy, given, {}, own, job.provenance)
        final = plan.final_study(saver.done, failures)
        after = run.finish_job(without_missing_failures(final))
    return replace(
        after.gating,
        cohort=_with_open_samples(after.gating.cohort, intake, after.gating.samples),
        failures=final.gating.failures,
        notes=tuple(job_notes(run.path, before, after, intake, saver.done.keys() - resumed.keys())),
    )


class _Saver:
    """Stores a job's finished samples every so often."""

    def __init__(self, run: Run, plan: Plan, resumed: dict[str, Staged], *, is_first: bool) -> None:
        self.done = dict(resumed)
        self._run, self._plan, self._is_first = run, plan, is_first
        self._unsaved: dict[str, Staged] = {}
        self._due = 0.0

    def watch(self, outcomes: Outcomes[JobResult]) -> Outcomes[JobResult]:
        for name, outcome in outcomes:
            if not isinstance(outcome, Failure):
                self.done[name] = self._unsaved[name] = self._plan.stage(name, outcome)
                if time.monotonic() > self._due and len(self.done) < len(self._plan.todo):
                    self.save()
            yield name, outcome

    def save(self) -> None:
        start = time.monotonic()
        if self._unsaved and self._is_first:
            self._run.finish_job(self._plan.study_so_far(self.done))
        elif self._unsaved:
            self._run.stage(self._unsaved)
        self._unsaved, now = {}, time.monotonic()
        self._due = now + max(_MIN_SECONDS_BETWEEN_SAVES, (now - start) / _MAX_SAVING_SHARE)


def _gate(plan: Plan, job: Job, given: Cohort, saver: _Saver, progress: Progress) -> dict[str, str]:
    """Gate what is left to do. Returns why any sample could not be gated."""
    left = (name for name in plan.todo if name in plan.cohort and name not in saver.done)
    todo = plan.cohort.select(sorted(left, key=lambda name: name not in given))
    if not todo:
        return {}
    try:
        with closing(job.outcomes(todo, plan.gate_function())) as outcomes:
            return todo.gather(saver.watch(_until_all_fail(outcomes, given)), "Gating", progress)[1]
    except BaseException:
        with suppress(OSError):  # Do not hide the original error, which may be a full disk.
            saver.save()
        raise


def _until_all_fail(outcomes: Outcomes[JobResult], given: Cohort) -> Outcomes[JobResult]:
    """Stop once every given sample has failed. They come first, so the others are untouched."""
    not_failed = set(given)
    for name, outcome in outcomes:
        yield name, outcome
        if isinstance(outcome, Failure):
            not_failed.discard(name)
        if given and not not_failed:
            return


def _with_open_samples(cohort: Cohort, intake: Intake, gated: Collection[str]) -> Cohort:
    """Put the samples that were given in memory back into the cohort. A run cannot store them."""
    return cohort.with_sources({n: each for n, each in intake.cohort.sources.items() if n in gated})
