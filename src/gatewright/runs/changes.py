"""Changes to which samples a study has, each from one study to the next."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError, NotFoundError, suggestion
from gatewright.data.sample import Adjustments, Sample
from gatewright.data.sheet_matching import SampleNames
from gatewright.gates.gating import GatedSample, Gating, Step
from gatewright.gates.strategy import ROOT
from gatewright.runs.history import join_histories, reviewed_gates
from gatewright.runs.intake import take_in
from gatewright.runs.plan import outdated, with_kept_gates
from gatewright.runs.sheets import with_rows_for, without_samples
from gatewright.runs.study import FileState, SampleRecord, Study


def set_removed(study: Study, names: Iterable[str], *, removed: bool) -> tuple[Study, list[str]]:
    """The study with samples removed or brought back, and their names. Nothing of them is lost."""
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
        if record.removed == removed:
            raise InputError(f"{best[0]} {'is already removed' if removed else 'is in the run'}.")
        if not removed and not (record.gated or record.failure):
            raise InputError(
                f"The run has only the edits of {best[0]}. Gate its file to get it back."
            )
        found.append(best[0])
    records = {name: replace(study.records[name], removed=removed) for name in found}
    return study.with_records(records), list(records)


def outdate_removed(study: Study) -> Study:
    """After the others have been gated again, a removed sample must be too if it comes back."""
    removed = (n for n, r in study.records.items() if r.removed and r.gated and not r.failure)
    return study.with_records({n: replace(study.records[n], failure=outdated(n)) for n in removed})


def keep_only(study: Study, names: Collection[str]) -> Study:
    """The study of these samples alone. Another that has reviewed gates is kept as removed."""
    reviewed = reviewed_gates(study.history)
    others = [name for name in study.records if name not in names]
    hidden = {n: replace(study.records[n], removed=True) for n in others if n in reviewed}
    return without_samples(study.with_records(hidden), set(others) - hidden.keys())


def start_again(study: Study, given: Cohort) -> Study:
    """The study without the samples that are not given, which frees their names."""
    intake = take_in(study, given)
    return keep_only(study, set(intake.names.values()) - set(intake.new))


def without_missing_failures(study: Study, spared: Collection[str] = ()) -> Study:
    """A file that was never gated and is not there, such as a mistyped path, is no sample."""
    missing = {
        name
        for name, record in study.records.items()
        if not (record.gated or record.old_checksum or name in spared)
        and not (record.file and record.file.path.exists())
    }
    return without_samples(study, missing) if missing else study


def add_ungated(study: Study, given: Cohort) -> Study:
    """The study with these files found again, or added without gates. Removed ones stay out."""
    adjustments = next((r.file.adjustments for r in study.records.values() if r.file), None)
    files = {name: file for name in given if (file := given.file(name))}
    if adjustments is not None:
        if any(file.adjustments not in (adjustments, Adjustments()) for file in files.values()):
            raise InputError(
                "The run was started with another --rename, --compensation or --transformed. "
                "Leave them out, or name another folder with -o."
            )
        given = given.with_sources(
            {n: replace(f, adjustments=adjustments) for n, f in files.items()}
        )
    intake = take_in(study, given)
    new, records = with_rows_for(intake, {}), {}
    for name in intake.cohort.keys() & study.records.keys():
        old, file = study.records[name], new.records[name].file
        if old.file and file:  # Each sample keeps its own way of being read.
            file = replace(old.file, path=file.path)
        records[name] = replace(new.records[name], file=file, removed=old.removed)
    new = new.with_records(records)
    todo = new.cohort(n for n in intake.cohort if n in intake.changed or not new.records[n].gated)

    def count(sample: Sample) -> GatedSample:
        return GatedSample({}, {ROOT: len(sample)}, acquisition=sample.acquisition)

    counted, failures = todo.process(count, "")
    records = {name: replace(new.records[name], failure=why) for name, why in failures.items()}
    for name, gated in counted.items():
        file = new.records[name].file
        state = FileState.of(file.path) if file else None
        records[name] = SampleRecord(
            file, gated, removed=new.records[name].removed, file_state=state
        )
    new = without_missing_failures(new.with_records(records))
    if not new.gating.samples:
        raise InputError("\n".join(failures.values()) or "The run has no samples left.")
    kept = {name: own for name, own in reviewed_gates(new.history).items() if name in counted}
    return with_kept_gates(new, kept, new.gating.cohort)


def replace_with(study: Study, gating: Gating) -> Study:
    """The study of a gating's samples. The old study's sheet and reviewed gates stay."""
    given = gating.cohort.select(
        n for n in gating.cohort if n in gating.samples or n in gating.failures
    )
    intake = take_in(start_again(study, given), given)
    new = with_rows_for(intake, gating.cohort.sheet)
    names = {name: intake.names.get(name, name) for name in (*gating.samples, *gating.failures)}
    records = {}
    for given_name, name in names.items():
        old, gated = new.records.get(name, SampleRecord()), gating.samples.get(given_name)
        if gated is None:
            records[name] = replace(old, failure=gating.failures[given_name], removed=False)
        else:
            same = old.current == gated and name in intake.unchanged
            records[name] = old if same else SampleRecord(old.file, gated)
    steps = (
        tuple(_renamed(step, names) for step in gating.history) if study.records else gating.history
    )
    renamed = replace(
        gating, samples={names[n]: s for n, s in gating.samples.items()}, history=steps
    )
    new = replace(
        outdate_removed(new.with_records(records)),
        strategy=gating.strategy,
        provenance=gating.provenance,
        history=join_histories(new.history, renamed),
    )
    counted = with_kept_gates(
        new, reviewed_gates(new.history), new.gating.cohort.with_sources(intake.cohort.sources)
    )
    return replace(counted, results={} if counted.moved_since(new) else dict(gating.results))


def _renamed(step: Step, names: dict[str, str]) -> Step:
    """Without the changes to other samples, whose names may be other files' in this study."""
    changes = (replace(c, sample=names[c.sample]) for c in step.changes if c.sample in names)
    return replace(step, changes=tuple(changes))
