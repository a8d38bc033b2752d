"""Adding, excluding and removing the samples of a run under review, and renaming their markers.

Each function gives the changed study, what was done in words, and notices for the user.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gatewright.data.channels import name_key
from gatewright.data.errors import InputError, NotFoundError, suggestion
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Adjustments
from gatewright.data.wording import some_of
from gatewright.formats.samples import Samples, read_cohort
from gatewright.learn.follow_up import follow_up
from gatewright.learn.gating_anew import gate_anew
from gatewright.runs import changes
from gatewright.runs.history import reviewed_gates
from gatewright.runs.intake import take_in
from gatewright.runs.missing_markers import missing_markers
from gatewright.runs.notes import same_events_notes
from gatewright.runs.sheets import with_rows_for
from gatewright.runs.study import Study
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
    new, notices = gate_anew(new, todo, progress, moved=intake.cohort)
    added = [
        n
        for n in intake.cohort
        if n in new.gating.samples and (n in todo or n not in study.gating.samples)
    ]
    # One that only lacks a marker stays, so that the marker can be mapped.
    waiting = [n for n in todo if n in new.gating.failures and missing_markers(new, n)]
    if todo and not (added := added or waiting):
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
    new, notices = gate_anew(new, [n for n in found if new.records[n].failure], progress)
    return new, f"Brought back {some_of(found)}", notices


def gate_again(study: Study, names: Iterable[str], progress: Progress = silent) -> Changed:
    """Gate samples that failed, such as once their files are back."""
    chosen = _members(study, names)
    new, notices = gate_anew(study, chosen, progress)
    if not (gated := [name for name in chosen if name in new.gating.samples]):
        raise InputError("\n".join(notices))
    return new, f"Gated {some_of(gated)} again", notices


def rename_marker(
    study: Study,
    old: str,
    new: str,
    names: Iterable[str] | None = None,
    progress: Progress = silent,
) -> Changed:
    """Call the marker or channel `old` by the name `new`, and gate its samples again.

    `names` are the samples to do this in. By default they are all that have `old` and lack `new`.
    """
    new, chosen = (
        checked_name(new, "marker"),
        _members(study, study.members if names is None else names),
    )
    panels, _ = study.cohort(chosen).process(lambda s: s.channel_names, "Reading", progress)
    kept, records, clashes = reviewed_gates(study.history), {}, []
    for name, panel in panels.items():
        fits = [c for c, marker in panel if name_key(old) in map(name_key, (c, marker or c))]
        if len(fits) > 1:
            raise InputError(f"In {name}, '{old}' could be {' or '.join(fits)}. Give one of those.")
        if not fits or (fits[0], new) in panel or not (file := study.records[name].file):
            continue
        if taken := [
            c for c, marker in panel if c != fits[0] and name_key(marker) == name_key(new)
        ]:
            clashes.append(f"{name} has '{new}' already, on {taken[0]}. Rename that one first.")
            continue
        axes = (a for each in kept.get(name, {}).values() for a in each.placed.gate.axes)
        if any(
            a.channel == fits[0] and a.marker and name_key(a.marker) != name_key(new) for a in axes
        ):
            raise InputError(
                f"{name} has reviewed gates on '{old}', which would no longer find it. Reset "
                "them, or leave that sample out."
            )
        adjustments = file.adjustments.then(Adjustments(rename={fits[0]: new}))
        record = replace(study.records[name], file=replace(file, adjustments=adjustments))
        records[name] = replace(record, mapped={**record.mapped, fits[0]: new})
    if clashes and (names is not None or not records):
        raise InputError(clashes[0])
    if not records:
        labels = {marker or channel for panel in panels.values() for channel, marker in panel}
        raise NotFoundError(f"No sample has '{old}' to rename.{suggestion(old, labels - {old})}")
    changed, notices = gate_anew(study.with_records(records), records, progress)
    return changed, f"Renamed {old} to {new} in {some_of(records)}", notices


def rename_markers(study: Study, new_names: Mapping[str, str]) -> tuple[Study, str]:
    """`rename_marker` for each. One that is done is no error, so a command can be repeated."""
    actions = []
    for old, new in new_names.items():
        try:
            study, action, _ = rename_marker(study, old, new)
            actions.append(action)
        except NotFoundError:
            files = study.cohort(study.members).sources.values()
            if not any(new in file.adjustments.rename.values() for file in files):
                raise
    return study, ". ".join(actions)


def _members(study: Study, names: Iterable[str]) -> list[str]:
    if unknown := set(chosen := list(names)) - set(study.members):
        raise NotFoundError(f"The run has no sample '{min(unknown)}'.")
    return chosen


def _without(study: Study, new: Study, progress: Progress) -> Study:
    if not new.gating.samples:
        raise InputError("That would leave the run without samples.")
    return follow_up(study, new, progress)


def batches(study: Study) -> list[str]:
    """A sample for each set of scales and matrix that the run's files are read with."""
    found: dict[str, Adjustments] = {}
    for name in study.cohort(study.members):
        if (own := replace(study.records[name].given_adjustments, rename={})) not in found.values():
            found[name] = own
    return list(found)


def _adjustments(study: Study, like: str | None) -> Adjustments:
    """Those that the run's samples have in common. A marker may be renamed in only some.

    Names that review gave are not passed on, since a new file's channel may hold another marker.
    """
    if like is None and len(unlike := batches(study)) > 1:
        raise InputError(
            f"{unlike[0]} and {unlike[1]} were read with different scales or matrices. "
            "Choose the sample that the new ones are like."
        )
    names = study.cohort(study.members if like is None else _members(study, [like]))
    first, *others = [study.records[name].given_adjustments for name in names] or [Adjustments()]
    common = {k: v for k, v in first.rename.items() if all(o.rename.get(k) == v for o in others)}
    return replace(first, rename=common)
