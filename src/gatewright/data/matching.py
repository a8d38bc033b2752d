"""Matching a sample to its entry in a workspace, model or run.

Names only suggest a match. A conflict in the event count, the acquisition keywords or the
fingerprint rejects it, and a match on weak evidence must be confirmed by population counts.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Generic, NamedTuple, TypeVar

from gatewright.data.acquisition import Acquisition
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.names import are_other_batches, path_keys, shared_folders, text_key
from gatewright.data.sample import Sample, SampleFile

Entry = TypeVar("Entry")

# A key that more entries share, such as the digest of a column of event numbers, is ignored.
_MAX_ENTRIES_PER_KEY = 50


@dataclass(frozen=True)
class Identity:
    """What identifies a sample: its file's last known path, its names, and its acquisition."""

    location: str = ""
    names: tuple[str, ...] = ()
    acquisition: Acquisition = field(default_factory=Acquisition)

    @classmethod
    def of(cls, sample: Sample) -> "Identity":
        location = str(sample.path.absolute()) if sample.path else ""
        return cls(location, (sample.name, sample.keywords.get("$FIL", "")), sample.acquisition)

    @property
    def title(self) -> str:
        """The file's name, or the sample's where there is no file."""
        return PureWindowsPath(self.location).name or next(iter(self.names), "")

    @cached_property
    def path(self) -> tuple[str, ...]:
        return path_keys(self.location) or (text_key(self.title),)

    @property
    def local_file(self) -> Path | None:
        """The file, if it is there on this machine. Network paths are never contacted."""
        path = Path(re.sub(r"^/(?=[A-Za-z]:)", "", self.location))
        is_local = path.is_absolute() and not self.location.startswith(("//", "\\\\"))
        return path if is_local and os.path.isfile(path) else None  # noqa: PTH113

    def search_keys(self) -> set[object]:
        """Two identities can match only if they share one of these."""
        acquisition = self.acquisition
        keys: set[object] = {self.path[0], *map(text_key, filter(None, self.names))}
        keys |= {(acquisition.events, digest) for digest in acquisition.channel_digests}
        return keys | {(k, v) for k, v in acquisition.keywords.items() if k in ("GUID", "$BTIM")}


class _Evidence(NamedTuple):
    """The evidence that a sample is an entry. The strongest field is first, for sorting."""

    same_events: bool
    same_keywords: bool
    same_file_name: bool
    keywords_in_common: int
    folders_in_common: int
    same_name: bool

    @classmethod
    def between(cls, sample: Identity, entry: Identity) -> "_Evidence":
        ours, theirs = sample.acquisition, entry.acquisition
        same_name = bool(sample.names) and text_key(sample.names[0]) in map(text_key, entry.names)
        return cls(
            ours.has_same_events(theirs),
            ours.has_same_keywords(theirs),
            sample.path[0] == entry.path[0]
            or (same_name and not (entry.location and sample.location)),
            len(ours.keywords.items() & theirs.keywords.items()),
            shared_folders(sample.path, entry.path),
            same_name,
        )


class Matcher(Generic[Entry]):
    """Finds samples among entries.

    Parameters
    ----------
    entries
        Each entry, with the identity that it states.
    source
        What messages call the file that lists them.
    cohort
        The samples that are being matched. If two fit one entry, the better fit gets it.
    """

    def __init__(
        self, entries: Iterable[tuple[Entry, Identity]], source: str, cohort: Cohort | None = None
    ) -> None:
        self._entries, self._source = list(entries), source
        self._by_file_name = self._index(lambda identity: identity.path[:1])
        self._cohort = cohort
        self._open_file = cohort.open_file if cohort else None
        self._opened: dict[Path, Identity | None] = {}

    def find(
        self, sample: Identity, confirm: Callable[[Entry], bool | None] = lambda entry: None
    ) -> list[Entry]:
        """The entries that fit the sample best: none, one, or several that nothing tells apart.

        `confirm` says whether an entry's stored counts are the sample's, or None if it has none.
        """
        return [self._entries[number][0] for number in self._best(sample, confirm)[1]]

    def assign(
        self, samples: Mapping[str, Identity], confirm: Callable[[str, Entry], bool | None]
    ) -> dict[str, Entry]:
        """Pair samples with entries, one to one. If two fit an entry, the better fit gets it."""
        claims = []
        for name, sample in samples.items():
            with suppress(InputError):  # An ambiguous sample is left without an entry.
                evidence, numbers = self._best(sample, lambda e, name=name: confirm(name, e))  # type: ignore[misc]
                claims += [(evidence, name, number) for number in numbers]
        assigned: dict[str, Entry] = {}
        taken = set()
        for _, name, number in sorted(claims, key=lambda claim: claim[0] or (), reverse=True):
            if name not in assigned and number not in taken:
                assigned[name] = self._entries[number][0]
                taken.add(number)
        return assigned

    def namesakes(self, sample: Identity) -> list[Identity]:
        """The entries with the sample's file name, for explaining why it was not matched."""
        return [self._entries[n][1] for n in self._by_file_name.get(sample.path[0], ())]

    def _index(self, keys_of: Callable[[Identity], Iterable[object]]) -> dict[object, list[int]]:
        index: dict[object, list[int]] = {}
        for number, (_, identity) in enumerate(self._entries):
            for key in keys_of(identity):
                index.setdefault(key, []).append(number)
        return index

    @cached_property
    def _files(self) -> dict[str, list[SampleFile]]:
        """The cohort's files by name. Gating one sample of a large run seldom needs them."""
        files: dict[str, list[SampleFile]] = {}
        for file in filter(None, map(self._cohort.file, self._cohort)) if self._cohort else ():
            files.setdefault(text_key(file.path.name), []).append(file)
        return files

    @cached_property
    def _by_any_key(self) -> dict[object, list[int]]:
        return self._index(Identity.search_keys)

    def _best(
        self, sample: Identity, confirm: Callable[[Entry], bool | None]
    ) -> tuple[_Evidence | None, list[int]]:
        evidence, matches = self._best_of(
            self._by_file_name.get(sample.path[0], ()), sample, confirm
        )
        if evidence and (evidence.same_events or evidence.same_keywords):
            return evidence, matches
        shared = (self._by_any_key.get(key, ()) for key in sample.search_keys())
        related = {n for numbers in shared if len(numbers) <= _MAX_ENTRIES_PER_KEY for n in numbers}
        related.update(self._by_file_name.get(sample.path[0], ()))
        return self._best_of(sorted(related), sample, confirm)

    def _best_of(
        self, numbers: Iterable[int], sample: Identity, confirm: Callable[[Entry], bool | None]
    ) -> tuple[_Evidence | None, list[int]]:
        levels: dict[_Evidence, list[int]] = {}
        for number in numbers:
            entry = self._entries[number][1]
            if not sample.acquisition.conflict(entry.acquisition):
                levels.setdefault(_Evidence.between(sample, entry), []).append(number)
        for evidence in sorted(levels, reverse=True):
            if matches := [
                n for n in levels[evidence] if self._is_match(sample, n, evidence, confirm)
            ]:
                return evidence, matches
        return None, []

    def _is_match(
        self,
        sample: Identity,
        number: int,
        evidence: _Evidence,
        confirm: Callable[[Entry], bool | None],
    ) -> bool:
        entry, listed = self._entries[number]
        if evidence.same_events:
            return True
        if listed.acquisition.fingerprint and sample.acquisition.fingerprint:
            # Only some channels agree. This may be the same file with an edited label column, or
            # another tube with the same event numbers, so the counts must decide.
            return evidence.same_file_name and bool(confirm(entry))
        if evidence.same_keywords and evidence.same_file_name:
            return True
        for rival in self._rivals(sample, listed):
            theirs = _Evidence.between(rival, listed)
            if rival.acquisition.has_same_events(sample.acquisition):
                if rival.path == listed.path:
                    return True
            elif theirs[:-1] > evidence[:-1]:
                return False
            elif theirs[:-1] == evidence[:-1]:
                if (confirmed := confirm(entry)) is not None:
                    return confirmed
                raise InputError(
                    f"Nothing says whether {listed.title} in {self._source} is {sample.location} "
                    f"or {rival.location}. Rename the one that it is not."
                )
        if evidence.same_file_name and not are_other_batches(sample.path, listed.path):
            return True
        confirmed = confirm(entry)
        return evidence.same_keywords if confirmed is None else confirmed

    def _rivals(self, sample: Identity, listed: Identity) -> Iterator[Identity]:
        """Other files that could be the entry: the one at its path, and those with its name."""
        files = self._files.get(listed.path[0], [])
        if self._open_file and (path := listed.local_file):
            files = [SampleFile(path), *files]
        for file in files:
            if (path := file.path.absolute()) != Path(sample.location) and self._open_file:
                if path not in self._opened:
                    try:
                        self._opened[path] = Identity.of(self._open_file(path.name, file))
                    except (InputError, OSError):  # An unreadable file is not a rival.
                        self._opened[path] = None
                rival = self._opened[path]
                if rival and not rival.acquisition.conflict(listed.acquisition):
                    yield rival
