"""Adding samples to a study: recognising those that it has, and naming the new ones."""

import itertools
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gatewright.data.acquisition import Acquisition
from gatewright.data.channels import name_key
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.matching import Identity, Matcher
from gatewright.data.names import natural_sort, sample_name, text_key
from gatewright.data.sample import Adjustments, Sample, SampleFile
from gatewright.data.wording import some_of
from gatewright.gates.gating import Gating
from gatewright.runs.history import flag_changed_files
from gatewright.runs.locating import is_in_its_file
from gatewright.runs.older_formats import older_checksum
from gatewright.runs.study import FileState, SampleRecord, Study, identity_of


@dataclass(frozen=True)
class Intake:
    """A study with samples brought in. None of them has been gated yet.

    Attributes
    ----------
    names
        The study's name for each sample, by the name that it was given under.
    cohort
        The given samples, by the study's names.
    new
        Those that the study did not have.
    unchanged
        Those whose file and adjustments have not changed since they were gated.
    changed
        Those whose file now holds other events.
    """

    study: Study
    names: Mapping[str, str]
    cohort: Cohort
    new: Collection[str]
    unchanged: Collection[str]
    changed: Collection[str]
    notes: tuple[str, ...]


def take_in(study: Study, given: Cohort) -> Intake:
    """Recognise the given samples among the study's, and add the others under free names."""
    files = {name: _resolve(file) for name in given if (file := given.file(name))}
    known, unchanged, changed = _Recognition(study, given, files).run()
    names = _with_free_names(study, given, known)
    files |= {n: _as_mapped(files[n], study.records[own]) for n, own in known.items() if n in files}
    records, notes = {}, []
    paired = set(known.values())
    former = {r.file.path: n for n, r in study.records.items() if r.file and n not in paired}
    for given_name, name in names.items():
        old, file = study.records.get(name, SampleRecord()), files.get(given_name)
        records[name] = replace(old, file=file or old.file, removed=False)
        if old.excluded:
            records[name] = _still_excluded(name, old, file, is_unchanged=name in unchanged)
            notes.append(f"{name} stays excluded: {old.excluded}")
        elif old.removed:
            notes.append(f"Brought back {name}, which had been removed.")
        elif file and old.file and text_key(file.path.name) != text_key(old.file.path.name):
            notes.append(f"{file.path.name} is the sample {name}, which keeps its name.")
        elif given_name not in known and file and file.path in former:
            notes.append(
                f"{file.path} is now another acquisition, and is added as {name}. The sample "
                f"{former[file.path]} keeps its counts until you remove it."
            )
        elif name != given_name and given_name not in known:
            notes.append(f"The run has another {given_name}, so this one is called {name}.")
    if changed:
        notes.append(
            f"The file has other events than before for {some_of(natural_sort(changed))}. The "
            "sample keeps its name and its row of the sheet, and its former counts are replaced."
        )
    study = study.with_records(records)
    study = replace(
        study,
        records={name: study.records[name] for name in natural_sort(study.records)},
        history=flag_changed_files(study.history, natural_sort(changed)),
    )
    sources = {
        names[name]: replace(source, name=names[name])
        if isinstance(source, Sample)
        else files[name]
        for name, source in given.sources.items()
    }
    new = {name for given_name, name in names.items() if given_name not in known}
    cohort = Cohort(sources, given.open_file)
    return Intake(study, names, cohort, new, unchanged, set(changed), tuple(notes))


def _still_excluded(
    name: str, record: SampleRecord, file: SampleFile | None, *, is_unchanged: bool
) -> SampleRecord:
    """No job gates it, so if its file has changed it must be gated when it is brought back."""
    failure = record.failure or ("" if is_unchanged else outdated(name))
    return replace(record, file=file or record.file, failure=failure)


def outdated(name: str) -> str:
    return f"{name} has not been gated with the run's present gates. Give its file again."


def _as_mapped(file: SampleFile, record: SampleRecord) -> SampleFile:
    """The file with the marker names that review gave its sample, unless it is given others."""
    again = set(map(name_key, file.adjustments.rename))
    mapped = {old: new for old, new in record.mapped.items() if name_key(old) not in again}
    return replace(file, adjustments=file.adjustments.then(Adjustments(mapped))) if mapped else file


def _resolve(file: SampleFile) -> SampleFile:
    """Resolve the folder but not the file, since a symbolic link's name is the sample's name."""
    return replace(file, path=file.path.parent.resolve() / file.path.name)


class _Recognition:
    """Pairs given samples with a study's: by unmodified file, then by content, then by path."""

    def __init__(self, study: Study, given: Cohort, files: Mapping[str, SampleFile]) -> None:
        self._study, self._given, self._files = study, given, files
        self._states = {name: FileState.of(file.path) for name, file in files.items()}
        self._at_path: dict[tuple[Path, int], list[str]] = {}
        for name, record in study.records.items():
            if record.file:
                self._at_path.setdefault((record.file.path, record.file.dataset), []).append(name)
        self._known: dict[str, str] = {}
        self._taken: set[str] = set()

    def run(self) -> tuple[dict[str, str], set[str], list[str]]:
        """Returns the study's name for each recognised sample, the unchanged and the changed."""
        records = self._study.records
        for name, state in self._states.items():
            for own in self._free_at_path_of(name):
                if state and records[own].file_state == state:
                    self._pair(name, own)
                    break
        untouched = set(self._known)
        identities = self._identities()
        self._pair_by_content(identities)
        for name in self._files.keys() - self._known.keys():
            found = identities[name].acquisition if name in identities else Acquisition()
            for own in self._free_at_path_of(name):
                if not found.keyword_conflict(records[own].acquisition):
                    self._pair(name, own)
                    break
        unchanged, changed = set(), []
        for name, own in self._known.items():
            record, identity = records[own], identities.get(name)
            same = bool(identity and identity.acquisition.has_same_events(record.acquisition))
            if name in untouched or (same and _is_copy(record.file_state, self._states.get(name))):
                given = _as_mapped(self._files[name], record)
                if record.file and record.file.adjustments == given.adjustments:
                    unchanged.add(own)
            elif identity and not same and self._has_its_counts(name, own) is False:
                changed.append(own)
        return self._known, unchanged, changed

    def _pair(self, given_name: str, own: str) -> None:
        self._known[given_name] = own
        self._taken.add(own)

    def _free_at_path_of(self, name: str) -> list[str]:
        file = self._files[name]
        return [n for n in self._at_path.get((file.path, file.dataset), ()) if n not in self._taken]

    def _identities(self) -> dict[str, Identity]:
        """Read the unpaired samples' identities, unless all of the study's samples are paired."""
        if len(self._taken) == len(self._study.records):
            return {}
        unpaired = self._given.select(name for name in self._given if name not in self._known)
        return unpaired.process(Identity.of, "")[0]

    def _pair_by_content(self, identities: Mapping[str, Identity]) -> None:
        """Pair by fingerprint, keywords or counts.

        If a study's sample still has its file, only a copy with the same file name pairs with it.
        """
        given_paths = {file.path for file in self._files.values()}
        by_file_name = {identity.path[0] for identity in identities.values()}
        sizes = {None, *(identity.acquisition.events for identity in identities.values())}
        lost, present = {}, {}
        for name, record in self._study.records.items() if identities else ():
            if name not in self._taken and record.acquisition.events in sizes:
                identity = identity_of(name, record)
                if not record.file or record.file.path in given_paths or _is_displaced(record):
                    lost[name] = identity
                elif identity.path[0] in by_file_name:
                    present[name] = identity
        for entries in (present, lost):
            waiting = {name: each for name, each in identities.items() if name not in self._known}
            matcher = Matcher(entries.items(), "the run")
            for name, own in matcher.assign(waiting, self._has_its_counts).items():
                ours, theirs = waiting[name], entries[own]
                if entries is present and ours.path[0] != theirs.path[0]:
                    continue
                same = ours.acquisition.has_same_events(theirs.acquisition)
                if same or self._has_its_counts(name, own, or_unknown=entries is lost):
                    self._pair(name, own)

    def _has_its_counts(self, name: str, own: str, *, or_unknown: bool = False) -> bool | None:
        """Whether a record's gates give a given sample the same counts. None if it has no gates."""
        record, file = self._study.records[own], self._files.get(name)
        if record.old_checksum and not record.gated:
            return file is not None and older_checksum(file.path) == record.old_checksum
        if not record.gated:
            return or_unknown or None
        gating = Gating(self._study.strategy, self._given, {own: record.gated})
        with suppress(InputError, OSError):
            if file and record.file:
                sample = self._given.open_file(own, replace(record.file, path=file.path))
            else:
                sample = replace(self._given[name], name=own)
            gating.membership(sample)
            return True
        return False


def _is_displaced(record: SampleRecord) -> bool:
    """Whether the sample's file is gone, or its path now leads to another acquisition."""
    if not (record.file and (state := FileState.of(record.file.path))):
        return True
    touched = record.file_state and record.file_state != state
    return bool(touched and record.gated) and not is_in_its_file(record)


def _is_copy(old: FileState | None, new: FileState | None) -> bool:
    """Whether `new` is a different file with the same size and modification time as `old`."""
    if not (old and new):
        return False
    return (old.size, old.modified) == (new.size, new.modified) and old.inode != new.inode


def _with_free_names(study: Study, given: Cohort, known: Mapping[str, str]) -> dict[str, str]:
    """A new sample whose name is taken gets its folders in front, and failing that a number."""
    reviewed = {change.sample for step in study.history for change in step.changes}
    taken = set(map(text_key, {*study.records, *reviewed}))
    wanted = {text_key(name) for name in given if name not in known}
    names = {}
    for name, path in given.paths.items():
        if name in known or text_key(name) not in taken:
            names[name] = known.get(name, name)
            continue
        folders = reversed(path.absolute().parts[1:-1]) if path else ()
        stem = sample_name(path.name) if path else name
        longer = list(itertools.accumulate(folders, lambda own, up: f"{up}_{own}", initial=stem))
        numbered = map(partial("{}-{}".format, name), itertools.count(2))
        choices = itertools.chain(longer[1:4], numbered)
        names[name] = next(
            n for n in choices if text_key(n) not in taken and text_key(n) not in wanted
        )
        taken.add(text_key(names[name]))
    return names
