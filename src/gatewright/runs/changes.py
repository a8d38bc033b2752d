"""Adding, removing and replacing a study's samples. Each function returns a new study."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError, NotFoundError, suggestion
from gatewright.data.sample import Sample
from gatewright.data.sheet_matching import SampleNames
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.share import EVERY_POPULATION, Share
from gatewright.gates.steps import Step
from gatewright.runs.history import join_histories, reviewed_gates
from gatewright.runs.intake import outdated, take_in
from gatewright.runs.plan import with_kept_gates
from gatewright.runs.sheets import read_sheet_for, with_rows_for, with_sheet, without_samples
from gatewright.runs.study import FileState, SampleRecord, Study

GROUP_CHANGED = "its group has changed since this gate was shared, so predict again"
MAX_REASON = 500


def set_removed(study: Study, names: Iterable[str], *, removed: bool) -> tuple[Study, list[str]]:
    """Mark samples as removed, or bring them back. Returns the study and the samples' names."""
    lookup = SampleNames({n: r.file.path if r.file else None for n, r in study.records.items()})
    found = []
    for typed in names:
        fits = {typed: 1} if typed in study.records else lookup.lookup(typed)
        best = [name for name, fit in fits.items() if fit == max(fits.values())]
        if not best:
            raise NotFoundError(
                f"The run has no sample '{typed}'.{suggestion(typed, study.records)}"
            )
        if len(best) > 1:
            raise InputError(
                f"'{typed}' could be {' or '.join(best[:5])}. Give one of those names."
            )
        record = study.records[best[0]]
        if record.removed == removed and not record.excluded:
            raise InputError(f"{best[0]} {'is already removed' if removed else 'is in the run'}.")
        if not removed and not (record.gated or record.failure):
            raise InputError(
                f"The run has only the edits of {best[0]}. Gate its file to get it back."
            )
        found.append(best[0])
    records = {name: replace(study.records[name], removed=removed, excluded="") for name in found}
    return flag_regrouped(study, study.with_records(records)), list(records)


def exclude(study: Study, names: Iterable[str], reason: str) -> tuple[Study, list[str]]:
    """Remove samples for a stated reason, so that giving their files again does not undo it."""
    if not (reason := " ".join(reason.split())) or len(reason) > MAX_REASON:
        raise InputError(f"Give a reason for the exclusion, of at most {MAX_REASON} characters.")
    if not reason.isprintable():
        raise InputError("A reason cannot hold control characters.")
    new, found = set_removed(study, names, removed=True)
    return new.with_records({n: replace(new.records[n], excluded=reason) for n in found}), found


def outdate_removed(study: Study) -> Study:
    """Mark removed samples as outdated, so that they are gated again if they come back."""
    removed = (n for n, r in study.records.items() if r.removed and r.gated and not r.failure)
    return study.with_records({n: replace(study.records[n], failure=outdated(n)) for n in removed})


def start_again(study: Study, given: Cohort, *, keep_removed: bool = False) -> Study:
    """The study without the samples that are not given, which frees their names.

    A sample that has reviewed gates or was excluded is only hidden, so that this survives.
    """
    intake = take_in(study, given)
    known, reviewed = set(intake.names.values()) - set(intake.new), reviewed_gates(study.history)
    others = {name: record for name, record in study.records.items() if name not in known}
    hidden = {
        name: replace(record, removed=True)
        for name, record in others.items()
        if name in reviewed or record.excluded or (keep_removed and record.removed)
    }
    return without_samples(study.with_records(hidden), others.keys() - hidden.keys())


def without_missing_failures(study: Study) -> Study:
    """Drop samples that were never gated and whose file is missing, such as a mistyped path."""
    unread = {n: r for n, r in study.records.items() if not (r.gated or r.old_checksum)}
    missing = {n for n, r in unread.items() if r.file and not r.file.path.exists()}
    study = without_samples(study, missing) if missing else study
    # Older runs stored only the name of a failed file. Keep its sheet row in case it is added.
    if unplaced := {name for name, record in unread.items() if not record.file}:
        return replace(study, records={n: r for n, r in study.records.items() if n not in unplaced})
    return study


def flag_regrouped(old: Study, new: Study) -> Study:
    """Flag the shared gates of samples whose group now has other members or controls."""
    stale: dict[str, set[str]] = {}
    for rule in new.provenance.share:
        before, after = (_reference_samples(rule, study) for study in (old, new))
        every = rule.population == EVERY_POPULATION
        paths = new.strategy.by_path if every else new.strategy.plot_of(rule.population).populations
        for name in new.gating.samples:
            if before.get(name) != after.get(name):
                stale.setdefault(name, set()).update(paths)
    records = {}
    for name, own in stale.items():
        gated = new.gating.samples[name]
        flagged = {
            path: replace(placed, flags=(*placed.flags, GROUP_CHANGED))
            for path, placed in gated.gates.items()
            if path in own and not placed.reviewed and GROUP_CHANGED not in placed.flags
        }
        gated = replace(gated, gates={**gated.gates, **flagged})
        records[name] = replace(new.records[name], gated=gated, job="")
    return new.with_records(records)


def _reference_samples(rule: Share, study: Study) -> dict[str, list[str]]:
    """For each sample, the samples whose events decide where its shared gate is placed."""
    try:
        groups, looked_at = rule.groups(study.cohort(study.members))
    except InputError:  # The sheet no longer has such a control.
        return {}
    return {name: looked_at[group] for name, group in groups.items()}


def add_ungated(
    study: Study, given: Cohort, sheet: TableLike | None, count: Callable[[Sample], GatedSample]
) -> Study:
    """Add files without gating them, and update known ones. Removed samples stay removed."""
    adjustments = next((r.given_adjustments for r in study.records.values() if r.file), None)
    files = {name: file for name in given if (file := given.file(name))}
    if adjustments is not None:
        if any(adjustments.then(file.adjustments) != adjustments for file in files.values()):
            raise InputError(
                "The run was started with another `read_cohort(rename=...)`, "
                "`read_cohort(compensation=...)` or `read_cohort(transformed=...)`. Leave them "
                "out, or name another folder with `run=...`."
            )
        given = given.with_sources(
            {n: replace(f, adjustments=adjustments) for n, f in files.items()}
        )
    study = without_missing_failures(study)
    intake = take_in(study, given)
    new, records = with_rows_for(intake, {}), {}
    for name in intake.cohort.keys() & study.records.keys():
        old, file = study.records[name], new.records[name].file
        if old.file and file:  # Only the path changes; the sample keeps its adjustments.
            file = replace(old.file, path=file.path)
        records[name] = replace(new.records[name], file=file, removed=old.removed)
    new = new.with_records(records)
    if sheet is not None:
        new = with_sheet(new, read_sheet_for(new, sheet, batch=intake.cohort))
    todo = new.cohort(n for n in intake.cohort if n in intake.changed or not new.records[n].gated)

    counted, failures = todo.process(count, "")
    records = {name: replace(new.records[name], failure=why) for name, why in failures.items()}
    for name, gated in counted.items():
        file = new.records[name].file
        state = FileState.of(file.path) if file else None
        old = new.records[name]
        record = SampleRecord(file, gated, removed=old.removed, file_state=state)
        records[name] = replace(record, excluded=old.excluded, mapped=old.mapped)
    new = without_missing_failures(new.with_records(records))
    if not new.gating.samples:
        raise InputError("\n".join(failures.values()) or "The run has no samples left.")
    kept = {name: own for name, own in reviewed_gates(new.history).items() if name in counted}
    return with_kept_gates(new, kept, new.gating.cohort)


def replace_with(study: Study, gating: Gating) -> Study:
    """Replace the study's samples with a gating's. Its sheet and reviewed gates are kept."""
    given = gating.cohort.select(
        n for n in gating.cohort if n in gating.samples or n in gating.failures
    )
    intake = take_in(start_again(study, given, keep_removed=True), given)
    new = with_rows_for(intake, gating.cohort.sheet)
    names = {name: intake.names.get(name, name) for name in (*gating.samples, *gating.failures)}
    records = {}
    for given_name, name in names.items():
        old, gated = new.records.get(name, SampleRecord()), gating.samples.get(given_name)
        if gated is None:
            records[name] = replace(old, failure=gating.failures[given_name], removed=False)
        else:
            same = old.current == gated and name in intake.unchanged
            records[name] = old if same else SampleRecord(old.file, gated, mapped=old.mapped)
        if old.excluded:
            records[name] = replace(records[name], removed=True, excluded=old.excluded)
    steps = tuple(_renamed(step, names) for step in gating.history)
    renamed = replace(
        gating, samples={names[n]: s for n, s in gating.samples.items()}, history=steps
    )
    new = replace(
        new.with_records(records),
        strategy=gating.strategy,
        provenance=gating.provenance,
        history=join_histories(new.history, renamed),
    )
    if new.provenance != study.provenance or list(new.strategy) != list(study.strategy):
        new = outdate_removed(new)
    counted = with_kept_gates(
        new, reviewed_gates(new.history), new.gating.cohort.with_sources(intake.cohort.sources)
    )
    return replace(counted, results={} if counted.moved_since(new) else dict(gating.results))


def _renamed(step: Step, names: dict[str, str]) -> Step:
    """The step with the study's sample names. Samples that are not in `names` are dropped.

    Their names may be given to other samples later.
    """
    changes = (replace(c, sample=names[c.sample]) for c in step.changes if c.sample in names)
    return replace(step, changes=tuple(changes))
