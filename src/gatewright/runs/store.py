"""A study in SQLite: a row for each sample and step, and a transaction for each change.

The rollback journal is used, and no write-ahead log, which does not work on network drives. No
connection stays open between calls.
"""

import gc
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from gatewright.data.compensation import Spillover
from gatewright.data.errors import BusyError
from gatewright.data.names import natural_sort
from gatewright.formats.atomic import disk_full_message, read_only_message
from gatewright.formats.documents import (
    Packer,
    Record,
    StoredAxis,
    StoredPopulation,
    Unpacker,
    damaged,
    from_later_release,
    refusing_damage,
)
from gatewright.gates.provenance import PackedModel
from gatewright.gates.results import Table
from gatewright.gates.strategy import Strategy
from gatewright.quality.findings import Finding
from gatewright.quality.judging import remember
from gatewright.runs.encoding import StoredProvenance, StoredSample, StoredStep, check_parents
from gatewright.runs.locating import relocate
from gatewright.runs.sample_rows import SampleRow, has_moved
from gatewright.runs.study import SampleRecord, Study

FORMAT_VERSION = 3
# Each step keeps a copy of the rows that it replaced, so the number is limited.
MAX_UNDO_STEPS = 200
TABLE_DIGESTS = "digests of the CSV files"
REVISION = "revision"
# Judging needs every sample's marker levels, so its findings are kept. They hold only for the
# revision and the release that `_JUDGED` names.
_FINDINGS, _JUDGED = "findings", "revision and release of the findings"
_StoredFindings = dict[str, tuple[Finding, ...]]
# How long to wait for another process to release the database.
_WAIT_SECONDS = 30
_SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE samples (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE shared (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE history (number INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE undo (time TEXT PRIMARY KEY, models TEXT NOT NULL, json TEXT NOT NULL);
CREATE TABLE staged (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE models (digest TEXT PRIMARY KEY, document BLOB NOT NULL, weights BLOB NOT NULL);
CREATE TABLE axes (number INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE matrices (number INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL);
"""
# The study's attributes that each have a row in the table `shared`, and their stored types.
_SHARED: dict[str, Any] = {
    "strategy": list[StoredPopulation],
    "provenance": StoredProvenance,
    "sheet": dict[str, dict[str, str]],
    "results": dict[str, Table],
}
_adapter = cache(TypeAdapter[Any])


class _StoredUndo(Record):
    """The rows that a step replaced."""

    samples: dict[str, str]
    shared: dict[str, str]


class _StoredStaged(Record):
    record: StoredSample
    tree: list[StoredPopulation]


class Staged(NamedTuple):
    """A sample that a job has finished, with the populations that it adds to the job's tree."""

    record: SampleRecord
    tree: Strategy


class Snapshot(NamedTuple):
    """A study as it was read.

    `revision` changes with every write. `relocated` names the samples whose stored paths are
    stale because the run has moved.
    """

    study: Study
    revision: str = ""
    relocated: frozenset[str] = frozenset()


class Store:
    """The database in `file`, of the run in `folder`."""

    def __init__(self, file: Path, folder: Path) -> None:
        self.file, self._folder = file, folder.resolve()

    def create(self) -> None:
        with self._connect() as database:
            database.executescript(f"BEGIN; {_SCHEMA} COMMIT;")

    def state(self, name: str) -> str:
        """A value from the table `state`, or an empty string if it is not set."""
        with self._reading() as database:
            return _state(database, name)

    def undoable_times(self) -> set[str]:
        with self._reading() as database:
            return {time for (time,) in database.execute("SELECT time FROM undo")}

    def read(self) -> Snapshot:
        with self._reading() as database:
            samples, shared, steps = (_rows(database, t) for t in ("samples", "shared", "history"))
            unpacker, revision = self._unpacker(database), _state(database, REVISION)
            study = replace(Study(), **self._unpack_shared(shared, unpacker, database))
            is_judged = _state(database, _JUDGED) == _judged(revision)
            findings = _state(database, _FINDINGS) if is_judged else ""
        # Decode after closing the connection: decoding is slow, and a reader blocks writers.
        records, stale = {}, {}
        with refusing_damage(self.file), _without_collecting():
            for name in natural_sort(samples):
                records[name], path = SampleRow(samples[name], unpacker, self.file).read()
                if gated := records[name].current:
                    check_parents(gated, study.strategy)
                if path and has_moved(path, self._folder):
                    stale[name] = path
            history = (StoredStep.model_validate_json(steps[number]) for number in sorted(steps))
            study = replace(study, history=tuple(step.unpack(unpacker) for step in history))
        study = replace(study, records=records | relocate(records, stale, self._folder))
        if findings:
            with refusing_damage(self.file):
                remember(study.gating.peers, _adapter(_StoredFindings).validate_json(findings))
        return Snapshot(study, revision, frozenset(stale))

    def read_before(self, time: str, study: Study) -> Study:
        """The study as it was before the step at `time`, but with its present file paths."""
        with self._reading() as database, refusing_damage(self.file):
            (text,) = database.execute("SELECT json FROM undo WHERE time = ?", [time]).fetchone()
            undo, unpacker = _StoredUndo.model_validate_json(text), self._unpacker(database)
            records = {
                name: StoredSample.model_validate_json(row).unpack(unpacker)
                for name, row in undo.samples.items()
            }
            for name, record in records.items():
                if (file := study.records[name].file) and record.file:
                    file = replace(file, adjustments=record.file.adjustments)
                records[name] = replace(record, file=file)
            shared = self._unpack_shared(undo.shared, unpacker, database)
        return replace(study.with_records(records), **shared)

    def read_staged(self) -> dict[str, Staged]:
        """The samples that a stopped job had finished."""
        with self._reading() as database, refusing_damage(self.file):
            if not (rows := _rows(database, "staged")):
                return {}
            unpacker = self._unpacker(database)
            stored = {name: _StoredStaged.model_validate_json(row) for name, row in rows.items()}
            return {
                name: Staged(each.record.unpack(unpacker), unpacker.strategy(each.tree))
                for name, each in stored.items()
            }

    @contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        """All that is written within it is stored, or nothing is."""
        with self._connect() as database:
            database.execute("BEGIN IMMEDIATE")
            transaction = Transaction(database, self._folder)
            yield transaction
            transaction.write_axes()
            database.execute("COMMIT")

    def _unpacker(self, database: sqlite3.Connection) -> Unpacker:
        matrices, axes = _rows(database, "matrices"), _rows(database, "axes")
        with refusing_damage(self.file):
            return Unpacker(
                {
                    number: _adapter(Spillover).validate_json(row)
                    for number, row in matrices.items()
                },
                {number: StoredAxis.model_validate_json(row) for number, row in axes.items()},
            )

    def _unpack_shared(
        self, rows: Mapping[str, str], unpacker: Unpacker, database: sqlite3.Connection
    ) -> dict[str, Any]:
        with refusing_damage(self.file):
            parts = {name: _adapter(_SHARED[name]).validate_json(row) for name, row in rows.items()}
            if "strategy" in parts:
                parts["strategy"] = unpacker.strategy(parts["strategy"])
            if stored := parts.get("provenance"):
                query = "SELECT digest, document, weights FROM models WHERE digest IN (?, ?)"
                found = database.execute(query, [stored.model, stored.learned_model])
                models = {digest: PackedModel(*content) for digest, *content in found}
                parts["provenance"] = stored.unpack(self._folder, models)
        return parts

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        if not self.file.is_file():
            raise damaged(self._folder, f"it has no {self.file.name}")
        with self._connect() as database:
            database.execute("BEGIN")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise from_later_release(self.file)
            yield database

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """Closing the connection rolls back whatever has not been committed."""
        try:
            with closing(sqlite3.connect(self.file, _WAIT_SECONDS, isolation_level=None)) as opened:
                yield opened
        except sqlite3.Error as error:
            kind = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if kind in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise OSError(disk_full_message(self.file, error)) from None
            if kind in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
                raise OSError(read_only_message(self.file)) from None
            if kind in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise BusyError(f"Another program has {self.file} open. Close it there.") from None
            raise damaged(self.file, error) from None
        except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes.
            raise damaged(self.file, error) from None


class Transaction:
    """The writes of one change."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self._folder = database, folder
        self._packer = Packer(by_content=True)

    def write(self, old: Snapshot, new: Study) -> str:
        """Store the rows that differ. Returns the new revision."""
        names = dict.fromkeys([*new.changed_since(old.study), *old.relocated])
        self._put("samples", self._sample_rows(new, (n for n in names if n in new.records)))
        gone = ([name] for name in names if name not in new.records)
        self._database.executemany("DELETE FROM samples WHERE name = ?", gone)
        shared = self._shared_rows(new, Study() if old.relocated else old.study)
        self._put("shared", shared)
        kept = len(old.study.history)
        if new.history[:kept] != old.study.history:
            # A run of nudges changes only the last step.
            kept = kept - 1 if new.history[: kept - 1] == old.study.history[:-1] else 0
            self._database.execute("DELETE FROM history WHERE number >= ?", [kept])
        steps = (
            StoredStep.pack(step, self._packer).model_dump_json() for step in new.history[kept:]
        )
        self._put("history", dict(enumerate(steps, kept)))
        if "provenance" in shared:
            self._database.execute(
                "DELETE FROM models WHERE NOT instr(?, digest)"
                " AND NOT EXISTS (SELECT 1 FROM undo WHERE instr(undo.models, digest))",
                [_model_digests(new)],
            )
        self.set_state(REVISION, revision := secrets.token_hex(8))
        findings = new.gating.findings
        is_judged = _state(self._database, _JUDGED) == _judged(old.revision)
        if not is_judged or findings is not vars(old.study.gating).get("findings"):
            self.set_state(_FINDINGS, _adapter(_StoredFindings).dump_json(findings).decode())
        self.set_state(_JUDGED, _judged(revision))
        return revision

    def keep_undo(self, time: str, before: Study, after: Study) -> None:
        """Keep what a step replaces. Call this before `write`, which drops unused models.

        If the step is being extended, what it replaced earlier stays.
        """
        # Undo only hides a sample that the step added.
        added = after.records.keys() - before.records.keys()
        before = before.with_records({n: replace(after.records[n], removed=True) for n in added})
        samples = self._sample_rows(before, before.changed_since(after))
        shared, models = self._shared_rows(before, after), _model_digests(before)
        query = "SELECT models, json FROM undo WHERE time = ?"
        if found := self._database.execute(query, [time]).fetchone():
            models, text = found
            earlier = _StoredUndo.model_validate_json(text)
            samples, shared = samples | earlier.samples, shared | earlier.shared
        row = time, models, _StoredUndo(samples=samples, shared=shared).model_dump_json()
        self._database.execute("INSERT OR REPLACE INTO undo VALUES (?, ?, ?)", row)
        self._database.execute(
            "DELETE FROM undo"
            " WHERE time <= (SELECT time FROM undo ORDER BY time DESC LIMIT 1 OFFSET ?)",
            [MAX_UNDO_STEPS],
        )

    def clear_undo(self) -> None:
        self._database.execute("DELETE FROM undo")

    def stage(self, finished: Mapping[str, Staged]) -> None:
        """Store finished samples apart from the study, until their job is complete."""
        rows = {
            name: _StoredStaged(
                record=StoredSample.pack(record, self._packer, self._folder),
                tree=self._packer.populations(tree),
            ).model_dump_json()
            for name, (record, tree) in finished.items()
        }
        self._put("staged", rows)

    def clear_staged(self) -> None:
        self._database.execute("DELETE FROM staged")

    def set_state(self, name: str, value: str) -> None:
        self._put("state", {name: value})

    def write_axes(self) -> None:
        """Store the axes and matrices that the rows refer to, and that are not there yet."""
        packed = (
            ("axes", StoredAxis, self._packer.stored_axes),
            ("matrices", Spillover, self._packer.stored_matrices),
        )
        for table, kind, entries in packed:
            rows = ((n, _adapter(kind).dump_json(each).decode()) for n, each in entries.items())
            self._database.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)

    def _sample_rows(self, study: Study, names: Iterable[str]) -> dict[str, str]:
        return {
            name: StoredSample.pack(
                study.records[name], self._packer, self._folder
            ).model_dump_json()
            for name in names
        }

    def _shared_rows(self, study: Study, other: Study) -> dict[str, str]:
        """The study's shared parts that differ from the other's. Its models are stored too."""
        parts = {
            n: getattr(study, n) for n in _SHARED if getattr(study, n) is not getattr(other, n)
        }
        if "strategy" in parts:
            parts["strategy"] = self._packer.populations(study.strategy)
        if "provenance" in parts:
            parts["provenance"] = StoredProvenance.pack(study.provenance, self._folder)
            for model in filter(None, [study.provenance.model, study.provenance.learned_model]):
                row = model.digest, model.document, model.weights
                self._database.execute("INSERT OR IGNORE INTO models VALUES (?, ?, ?)", row)
        adapters = {name: _adapter(_SHARED[name]) for name in parts}
        return {n: a.dump_json(a.validate_python(parts[n])).decode() for n, a in adapters.items()}

    def _put(self, table: str, rows: Mapping[Any, str]) -> None:
        self._database.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows.items())


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Python looks for cycles again and again while many objects are made, and none are here."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _judged(revision: str) -> str:
    return f"{revision} {_release()}"


@cache
def _release() -> str:
    return version("gatewright")


def _rows(database: sqlite3.Connection, table: str) -> dict[Any, str]:
    return dict(database.execute(f"SELECT * FROM {table}"))


def _state(database: sqlite3.Connection, name: str) -> str:
    row = database.execute("SELECT value FROM state WHERE name = ?", [name]).fetchone()
    return str(row[0]) if row else ""


def _model_digests(study: Study) -> str:
    models = study.provenance.model, study.provenance.learned_model
    return " ".join(model.digest for model in models if model)
