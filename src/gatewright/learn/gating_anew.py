"""Gating some samples of a run from their files, in the way that its others were gated."""

from collections.abc import Collection
from dataclasses import replace

from gatewright.clean.checks.measuring import measure_ungated, with_checks
from gatewright.clean.cleaning import cleaning_job
from gatewright.clean.stable_gate import STABLE
from gatewright.clean.under_stable import has_stable, job_under_stable
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.data.wording import counted
from gatewright.gates.labels import LabelTree
from gatewright.gates.strategy import Strategy
from gatewright.learn.apply import gate_set_job, tracing_job
from gatewright.learn.corrections import run_model
from gatewright.learn.regating import given_gate, regate
from gatewright.runs.changed_tree import with_tree_changes
from gatewright.runs.gate_sources import read_gates
from gatewright.runs.history import reviewed_gates
from gatewright.runs.job import Job, JobResult
from gatewright.runs.plan import job_digest, with_kept_gates
from gatewright.runs.study import FileState, Study


def gate_anew(
    study: Study, names: Collection[str], progress: Progress, moved: Collection[str] = ()
) -> tuple[Study, list[str]]:
    """Gate samples from their files: by the job that made the run, and then by its model.

    `moved` are samples whose files are known to be theirs, even if their events have changed.
    """
    if not names:
        return study, []
    job, model = (
        with_tree_changes(_first_job(study), study),
        run_model(study.provenance.current_model),
    )
    expected = {n: g for n in names if n not in moved and (g := study.records[n].gated)}
    cohort, kept = study.cohort(study.members), reviewed_gates(study.history)
    states = {n: FileState.of(file.path) for n in names if (file := cohort.file(n))}
    found = job.run_on(
        replace(study.gating, cohort=cohort, samples=expected), progress, kept, names
    )
    digest = job_digest(job, cohort)
    gate_file = next(
        (r.gate_file for r in study.records.values() if digest and r.job == digest), ""
    )
    records = {
        name: replace(
            study.records[name],
            gated=gated,
            failure="",
            job=digest,
            gate_file=gate_file,
            file_state=states[name],
        )
        for name, gated in found.samples.items()
    }
    strategy = Strategy.union([study.strategy, found.strategy])
    new = replace(study.with_records(records), strategy=strategy)
    new = with_kept_gates(new, {n: own for n, own in kept.items() if n in records}, cohort)
    failures = {n: found.failures.get(n, f"{n} has no file.") for n in names if n not in records}
    if model and (gated := [name for name in records if name in new.gating.samples]):
        # A shared gate depends on all of its group.
        new, _, unplaced = regate(new, model, progress, None if study.provenance.share else gated)
        failures |= {n: why for n, why in unplaced.items() if n in names and study.provenance.model}
    new = new.with_records(
        {n: replace(study.records[n], failure=why) for n, why in failures.items()}
    )
    notices = [new.gating.failures[name] for name in names if name in new.gating.failures]
    for name in filter(new.gating.samples.__contains__, names):
        if skipped := new.gating.samples[name].skipped:
            reason = next(iter(skipped.values()))
            notices.append(f"{name} lacks {counted(len(skipped), 'population')}. {reason}")
    return new, notices


def _first_job(study: Study) -> Job:
    """What gave the run's samples the gates that are not a model's."""
    provenance, gating = study.provenance, study.gating
    gates = ((p, given_gate(g)) for each in gating.samples.values() for p, g in each.gates.items())
    origins = {path: given.origin for path, given in gates if given}
    if provenance.model or not (origins or provenance.gates):
        return Job(lambda *_: _without_gates, provenance)
    is_found = any(origin == "found" for path, origin in origins.items() if path != STABLE)
    if is_found and has_stable(study.strategy) and not provenance.gates:
        return cleaning_job(provenance.viability, silent)
    # A search's file holds its target, and not the gates that it found.
    in_file = provenance.gates if not is_found else None
    if in_file and not in_file.exists():
        raise InputError(f"The run's gates came from {in_file}, which is missing. Put it back.")
    source = read_gates(in_file or gating)
    if isinstance(source, LabelTree):
        jobs = [tracing_job(source)]
    else:
        jobs = [gate_set_job(source, own_only, is_file=bool(in_file)) for own_only in (False, True)]
    if has_stable(study.strategy):
        jobs += map(job_under_stable, jobs.copy())
    # The options of `apply` are not stored, but each sample has their digest.
    used = {record.job for record in study.records.values()} - {""}
    usual = jobs[len(jobs) // 2 if has_stable(study.strategy) else 0]
    return with_checks(next((job for job in jobs if job_digest(job, gating.cohort) in used), usual))


def _without_gates(sample: Sample) -> JobResult:
    return JobResult(measure_ungated(sample))
