"""Adding, excluding and removing the samples of a run under review, and renaming their markers.

Each function gives the changed study, what was done in words, and notices for the user.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

from gatewright.clean.checks.measuring import measure_ungated, with_checks
from gatewright.clean.cleaning import cleaning_job
from gatewright.clean.stable_gate import STABLE
from gatewright.clean.under_stable import has_stable, job_under_stable
from gatewright.data.channels import name_key
from gatewright.data.errors import InputError, NotFoundError, suggestion
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Adjustments, Sample
from gatewright.data.wording import counted, some_of
from gatewright.formats.samples import Samples, read_cohort
from gatewright.gates.labels import LabelTree
from gatewright.gates.strategy import Strategy
from gatewright.learn.apply import gate_set_job, tracing_job
from gatewright.learn.corrections import run_model
from gatewright.learn.follow_up import follow_up
from gatewright.learn.regating import given_gate, regate
from gatewright.runs import changes
from gatewright.runs.gate_sources import read_gates
from gatewright.runs.history import reviewed_gates
from gatewright.runs.intake import take_in
from gatewright.runs.job import Job, JobResult
from gatewright.runs.notes import same_events_notes
from gatewright.runs.plan import job_digest, with_kept_gates
from gatewright.runs.sheets import with_rows_for
from gatewright.runs.study import FileState, SampleRecord, Study
from gatewright.runs.tree_edits import checked_name

Changed = tuple[Study, str, list[str]]


def add_samples(
    study: Study, samples: Samples, progress: Progress = silent, *, like: str | None = None
) -> Changed:
    """Add files, folders or patterns, and gate them as the run's samples were gated.

    `like` is the sample whose marker names, scales and matrix they get. It is needed only where
    the run's batches differ in those. Samples that the run has already keep their own.
    """
    given, adjustments = read_cohort(samples), _adjustments(study, like)
    files = {n: replace(f, adjustments=adjustments) for n in given if (f := given.file(n))}
    if len(files) < len(given):
        raise InputError("Only samples in files can be added to a run under review.")
    known = take_in(study, given.with_sources(files))
    for name, own in known.names.items():
        if own in study.records and (file := study.records[own].file):
            files[name] = replace(files[name], adjustments=file.adjustments)
    is_same = all(file.adjustments == adjustments for file in files.values())
    intake = known if is_same else take_in(study, given.with_sources(files))
    new = with_rows_for(intake, {})
    todo = [
        name
        for name in intake.cohort
        if not new.records[name].excluded
        and (name not in intake.unchanged or new.records[name].failure)
    ]
    new, notices = _gate_anew(new, todo, progress, moved=intake.cohort)
    added = [
        n
        for n in intake.cohort
        if n in new.gating.samples and (n in todo or n not in study.gating.samples)
    ]
    if todo and not added:
        raise InputError("\n".join(notices))
    if not added and not new.changed_since(study):
        raise InputError(" ".join(["The run has these samples already.", *intake.notes]))
    action = f"Added {some_of(added)}" if added else f"Found {some_of(list(intake.cohort))} again"
    notices = [*intake.notes, *notices, *same_events_notes(new, added)]
    return changes.without_missing_failures(new), action, notices


def exclude_samples(
    study: Study, names: Iterable[str], reason: str, progress: Progress = silent
) -> Changed:
    """Leave samples out of all results and of learning. They stay in the run, with the reason."""
    new, found = changes.exclude(study, names, reason)
    action = f"Excluded {some_of(found)} ({new.records[found[0]].excluded})"
    return _without(study, new, progress), action, []


def remove_samples(study: Study, names: Iterable[str], progress: Progress = silent) -> Changed:
    """Take samples out of the run, until their files are added again."""
    new, found = changes.set_removed(study, names, removed=True)
    return _without(study, new, progress), f"Removed {some_of(found)}", []


def bring_back_samples(study: Study, names: Iterable[str], progress: Progress = silent) -> Changed:
    """Bring back excluded or removed samples. Any whose gates are out of date are gated again."""
    new, found = changes.set_removed(study, names, removed=False)
    new, notices = _gate_anew(new, [n for n in found if new.records[n].failure], progress)
    return new, f"Brought back {some_of(found)}", notices


def rename_marker(
    study: Study,
    old: str,
    new: str,
    names: Iterable[str] | None = None,
    progress: Progress = silent,
) -> Changed:
    """Call the marker or channel `old` by the name `new`, and gate its samples again.

    `names` are the samples to do this in. By default they are all that have `old`.
    """
    new, chosen = checked_name(new, "marker"), list(study.members if names is None else names)
    if unknown := set(chosen) - set(study.members):
        raise NotFoundError(f"The run has no sample '{min(unknown)}'.")
    panels, _ = study.cohort(chosen).process(lambda s: s.channel_names, "Reading", progress)
    kept, records = reviewed_gates(study.history), {}
    for name, panel in panels.items():
        fits = [c for c, marker in panel if name_key(old) in map(name_key, (c, marker or c))]
        if len(fits) > 1:
            raise InputError(f"In {name}, '{old}' could be {' or '.join(fits)}. Give one of those.")
        if not fits or (fits[0], new) in panel or not (file := study.records[name].file):
            continue
        if taken := [
            c for c, marker in panel if c != fits[0] and name_key(marker) == name_key(new)
        ]:
            raise InputError(f"{name} has '{new}' already, on {taken[0]}. Rename that one first.")
        axes = (a for each in kept.get(name, {}).values() for a in each.placed.gate.axes)
        if any(
            a.channel == fits[0] and a.marker and name_key(a.marker) != name_key(new) for a in axes
        ):
            raise InputError(
                f"{name} has reviewed gates on '{old}', which would no longer find it. Reset "
                "them, or leave that sample out."
            )
        adjustments = file.adjustments.then(Adjustments(rename={fits[0]: new}))
        records[name] = replace(study.records[name], file=replace(file, adjustments=adjustments))
    if not records:
        labels = {marker or channel for panel in panels.values() for channel, marker in panel}
        raise NotFoundError(f"No sample has '{old}' to rename.{suggestion(old, labels - {old})}")
    changed, notices = _gate_anew(study.with_records(records), records, progress)
    return changed, f"Renamed {old} to {new} in {some_of(records)}", notices


def _without(study: Study, new: Study, progress: Progress) -> Study:
    if not new.gating.samples:
        raise InputError("That would leave the run without samples.")
    return follow_up(study, new, progress)


def _adjustments(study: Study, like: str | None) -> Adjustments:
    """Those that the run's samples have in common. A marker may be renamed in only some."""
    if like is not None:
        study.gating.gated(like)
    files = study.cohort(study.members if like is None else [like]).sources
    first, *others = (each.adjustments for each in files.values()) if files else [Adjustments()]
    for name, each in zip(list(files)[1:], others, strict=True):
        if replace(each, rename=first.rename) != first:
            raise InputError(
                f"{next(iter(files))} and {name} were read with different scales or matrices. "
                "Choose the sample that the new ones are like."
            )
    common = {k: v for k, v in first.rename.items() if all(o.rename.get(k) == v for o in others)}
    return replace(first, rename=common)


def _gate_anew(
    study: Study, names: Collection[str], progress: Progress, moved: Collection[str] = ()
) -> tuple[Study, list[str]]:
    """Gate samples from their files: by the job that made the run, and then by its model.

    `moved` are samples whose files are known to be theirs, even if their events have changed.
    """
    if not names:
        return study, []
    job, model = _first_job(study), run_model(study.provenance.current_model)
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
        name: SampleRecord(
            cohort.file(name), gated, job=digest, gate_file=gate_file, file_state=states[name]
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
