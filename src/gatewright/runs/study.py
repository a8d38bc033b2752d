"""All that a run holds, as a value. A change makes a new one, which `Run` then stores."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from operator import is_not
from pathlib import Path
from typing import NamedTuple

from gatewright.data.acquisition import Acquisition
from gatewright.data.cohort import Cohort
from gatewright.data.matching import Identity
from gatewright.data.sample import Adjustments, SampleFile
from gatewright.data.sheet import Sheet
from gatewright.formats.samples import open_sample
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.provenance import Provenance
from gatewright.gates.results import Table
from gatewright.gates.steps import Step
from gatewright.gates.strategy import Strategy


class FileState(NamedTuple):
    """What the file system says of a file, to notice a change without reading it."""

    size: int
    modified: int
    changed: int
    inode: int

    @classmethod
    def of(cls, path: Path) -> "FileState | None":
        try:
            status = path.stat()
        except OSError:
            return None
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@dataclass(frozen=True)
class SampleRecord:
    """One sample of a study.

    Attributes
    ----------
    file
        Where it is and how to read it. A sample that was in memory has none.
    gated
        Its latest gates and counts. They are kept, but not shown, while it is removed or failed.
    failure
        Why it has no current gates.
    job
        A digest of the model or gate file and the settings that gated it.
    gate_file
        The file that its gates were taken from, relative to the run.
    file_state
        Its file's, when it was gated.
    old_checksum
        For a sample that a run of format 2 knew only from its edits: the checksum of its file.
    excluded
        For a removed sample that no job is to bring back: the reason.
    mapped
        The marker names that review gave it. They hold whenever its file is given again.
    """

    file: SampleFile | None = None
    gated: GatedSample | None = None
    failure: str = ""
    removed: bool = False
    job: str = ""
    gate_file: str = ""
    file_state: FileState | None = None
    old_checksum: str = ""
    excluded: str = ""
    mapped: Mapping[str, str] = field(default_factory=dict)

    @property
    def current(self) -> GatedSample | None:
        """Its gates, if they are part of the study's results."""
        return None if self.removed or self.failure else self.gated

    @property
    def given_adjustments(self) -> Adjustments:
        """Those that its file came with, without the marker names that review gave it."""
        own = self.file.adjustments if self.file else Adjustments()
        return replace(own, rename={a: b for a, b in own.rename.items() if a not in self.mapped})

    @property
    def acquisition(self) -> Acquisition:
        return self.gated.acquisition if self.gated else Acquisition()


@dataclass(frozen=True, eq=False)
class Study:
    """The samples by name, and what they share. `Gating` describes the other attributes."""

    records: Mapping[str, SampleRecord] = field(default_factory=dict)
    strategy: Strategy = field(default_factory=lambda: Strategy(()))
    provenance: Provenance = field(default_factory=Provenance)
    sheet: Sheet = field(default_factory=dict)
    results: Mapping[str, Table] = field(default_factory=dict)
    history: tuple[Step, ...] = ()

    @cached_property
    def gating(self) -> Gating:
        """The study as the rest of the program sees it."""
        samples = {name: gated for name, each in self.records.items() if (gated := each.current)}
        failures = {n: r.failure for n, r in self.records.items() if r.failure and not r.removed}
        about = failures, self.provenance, self.results
        removed = {name: each.excluded for name, each in self.records.items() if each.removed}
        gating = Gating(self.strategy, self.cohort(samples), samples, *about, history=self.history)
        identities = {name: identity_of(name, self.records[name]) for name in removed}
        return replace(gating, removed=removed, removed_identities=identities)

    @property
    def members(self) -> list[str]:
        """The samples that have not been removed."""
        return [name for name, record in self.records.items() if not record.removed]

    def cohort(self, names: Iterable[str]) -> Cohort:
        """Those of these samples that have a file."""
        files = {name: file for name in names if (file := self.records[name].file)}
        return Cohort(files, open_sample, self.sheet)

    def with_records(self, records: Mapping[str, SampleRecord]) -> "Study":
        """The study with these records added or replaced. An equal one stays the same object."""
        changed = {n: new for n, new in records.items() if not _same(self.records.get(n), new)}
        return replace(self, records={**self.records, **changed}) if changed else self

    def with_gates_of(self, gating: Gating) -> "Study":
        """The study with the tree and the gates of an edited copy of its `gating`."""
        records = {
            name: replace(self.records[name], gated=gating.samples[name])
            for name in differing(gating.samples, self.gating.samples)
            if name in gating.samples
        }
        new = replace(self.with_records(records), strategy=gating.strategy)
        new._derive_gating(self, list(records))
        return new

    def reusing(self, old: "Study") -> "Study":
        """An equal study that shares each unchanged part with `old`, or `old` itself if all are."""
        touched = self.changed_since(old)
        same = {
            name: old.records[name]
            for name in touched
            if name in self.records and _same(old.records.get(name), self.records[name])
        }
        same_tree = self.strategy is old.strategy or list(self.strategy) == list(old.strategy)
        parts = {"strategy": old.strategy if same_tree else self.strategy}
        for name in ("provenance", "sheet", "results", "history"):
            ours, theirs = getattr(self, name), getattr(old, name)
            parts[name] = theirs if ours is theirs or ours == theirs else ours
        if len(same) == len(touched) and all(p is getattr(old, n) for n, p in parts.items()):
            return old
        new = Study({**self.records, **same}, **parts)  # type: ignore[arg-type]
        new._derive_gating(old, touched)
        return new

    def _derive_gating(self, old: "Study", touched: list[str]) -> None:
        """If only gates differ, set `gating` from the old one's, and visit no other sample."""
        if "gating" not in vars(old) or self.sheet is not old.sheet:
            return
        samples, same_checks = dict(old.gating.samples), self.provenance is old.provenance
        for name in touched:
            before, after = old.records.get(name), self.records.get(name)
            if not (before and before.current and after and after.current):
                return
            if before.file is not after.file:
                return
            samples[name] = after.current
            same_checks &= after.current.measurements is before.current.measurements
        shared = {n: getattr(self, n) for n in ("strategy", "provenance", "results", "history")}
        vars(self)["gating"] = replace(old.gating, samples=samples, **shared)
        if same_checks:
            share_findings(old.gating, self.gating)

    def changed_since(self, old: "Study") -> list[str]:
        """The samples whose records are new, changed or gone."""
        # One edit asks this a dozen times, so the latest answer is kept.
        records, names = vars(self).get("_changed", (None, []))
        if records is not old.records:
            names = differing(self.records, old.records)
            vars(self)["_changed"] = old.records, names
        return list(names)

    def moved_since(self, old: "Study") -> list[str]:
        """The samples that came, went, or have other shapes or counts. Accepting moves nothing."""

        def has_moved(name: str) -> bool:
            ours, theirs = (
                s.records[name].current if name in s.records else None for s in (self, old)
            )
            if ours is theirs or not (ours and theirs):
                return ours is not theirs
            return ours.counts != theirs.counts or ours.plain_gates != theirs.plain_gates

        return list(filter(has_moved, self.changed_since(old)))


def identity_of(name: str, record: SampleRecord) -> Identity:
    return Identity(str(record.file.path) if record.file else "", (name,), record.acquisition)


def share_findings(source: Gating, target: Gating) -> None:
    """Spare a gating with the same measurements from collecting them to look its findings up."""
    if "findings" in vars(source):
        vars(target)["findings"] = source.findings


def differing(new: Mapping[str, object], old: Mapping[str, object]) -> list[str]:
    """The names whose values are new, other objects, or gone."""
    if new is old:
        return []
    if list(new) == list(old):  # As after any edit. This is ten times quicker than a loop.
        return list(compress(new, map(is_not, new.values(), old.values())))
    changed = [name for name, value in new.items() if old.get(name) is not value]
    return changed + sorted(old.keys() - new.keys())


def _same(old: SampleRecord | None, new: SampleRecord) -> bool:
    if old is new:
        return True
    if old is None or old != new:
        return False
    if not (old.gated and new.gated):
        return True
    ours, theirs = old.gated.measurements, new.gated.measurements
    same_measurements = ours is theirs or (
        (ours and ours.field_values()) == (theirs and theirs.field_values())
    )
    return same_measurements and old.gated.acquisition == new.gated.acquisition
