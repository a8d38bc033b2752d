"""Reading a study from its database, and starting each change to it."""

import gc
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from gatewright.data.compensation import Spillover
from gatewright.data.names import natural_sort
from gatewright.formats.documents import (
    StoredAxis,
    Unpacker,
    damaged,
    from_later_release,
    refusing_damage,
)
from gatewright.gates.provenance import PackedModel
from gatewright.gates.strategy import Strategy
from gatewright.quality.judging import remember
from gatewright.runs.database import (
    FINDINGS,
    FORMAT_VERSION,
    JUDGED,
    REVISION,
    SCHEMA,
    SHARED,
    Snapshot,
    Staged,
    StoredFindings,
    StoredStaged,
    StoredUndo,
    connect,
    findings_key,
    read_rows,
    read_state,
)
from gatewright.runs.encoding import StoredSample, StoredStep, adapter, check_parents
from gatewright.runs.locating import relocate
from gatewright.runs.sample_rows import SampleRow, has_moved
from gatewright.runs.spool import Spool
from gatewright.runs.study import Study
from gatewright.runs.transaction import Transaction


class Store:
    """The database in `file`, of the run in `folder`."""

    def __init__(self, file: Path, folder: Path) -> None:
        self.file, self._folder = file, folder.resolve()

    def create(self) -> None:
        with connect(self.file) as database:
            database.executescript(f"BEGIN; {SCHEMA} COMMIT;")

    def state(self, name: str) -> str:
        """A value from the table `state`, or an empty string if it is not set."""
        with self._reading() as database:
            return read_state(database, name)

    def undoable_times(self) -> set[str]:
        with self._reading() as database:
            return {time for (time,) in database.execute("SELECT time FROM undo")}

    def read(self) -> Snapshot:
        with self._reading() as database:
            spool, rows = Spool(), database.execute("SELECT name, CAST(json AS BLOB) FROM samples")
            samples = {name: spool.add(row) for name, row in rows}
            shared, steps = read_rows(database, "shared"), read_rows(database, "history")
            unpacker, revision = self._unpacker(database), read_state(database, REVISION)
            study = replace(Study(), **self._unpack_shared(shared, unpacker, database))
            is_judged = read_state(database, JUDGED) == findings_key(revision)
            findings = read_state(database, FINDINGS) if is_judged else ""
        # Decode after closing the connection: decoding is slow, and a reader blocks writers.
        records, stale, axes = {}, {}, unpacker.axes
        with refusing_damage(self.file), _without_collecting():
            for name in natural_sort(samples):
                row = SampleRow(spool, samples[name], axes, self.file)
                records[name], path = row.record(unpacker)
                if gated := records[name].current:
                    check_parents(gated, study.strategy)
                if path and has_moved(path, self._folder):
                    stale[name] = path
            history = (StoredStep.model_validate_json(steps[number]) for number in sorted(steps))
            study = replace(study, history=tuple(step.unpack(unpacker) for step in history))
        study = replace(study, records=records | relocate(records, stale, self._folder))
        if findings:
            with refusing_damage(self.file):
                remember(study.gating.peers, adapter(StoredFindings).validate_json(findings))
        return Snapshot(study, revision, frozenset(stale))

    def read_before(self, time: str, study: Study) -> Study:
        """The study as it was before the step at `time`, but with its present file paths."""
        with self._reading() as database, refusing_damage(self.file):
            (text,) = database.execute("SELECT json FROM undo WHERE time = ?", [time]).fetchone()
            undo, unpacker = StoredUndo.model_validate_json(text), self._unpacker(database)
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
            if not database.execute("SELECT 1 FROM staged").fetchone():
                return {}
            unpacker, spool, trees, staged = self._unpacker(database), Spool(), cache(Strategy), {}
            for name, text in database.execute("SELECT name, json FROM staged"):
                stored = StoredStaged.model_validate_json(text)
                row = SampleRow(spool, spool.add(to_json(stored.record)), unpacker.axes, self.file)
                tree = trees(tuple(unpacker.strategy(stored.tree)))
                staged[name] = Staged(row.record(unpacker)[0], tree)
            return staged

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """All that is written within it is stored, or nothing is."""
        with connect(self.file) as database:
            database.execute("BEGIN IMMEDIATE")
            transaction = Transaction(database, self._folder)
            yield transaction
            transaction.write_axes()
            database.execute("COMMIT")

    def _unpacker(self, database: sqlite3.Connection) -> Unpacker:
        matrices, axes = read_rows(database, "matrices"), read_rows(database, "axes")
        with refusing_damage(self.file):
            return Unpacker(
                {number: adapter(Spillover).validate_json(row) for number, row in matrices.items()},
                {number: StoredAxis.model_validate_json(row) for number, row in axes.items()},
            )

    def _unpack_shared(
        self, rows: Mapping[str, str], unpacker: Unpacker, database: sqlite3.Connection
    ) -> dict[str, Any]:
        with refusing_damage(self.file):
            parts = {name: adapter(SHARED[name]).validate_json(row) for name, row in rows.items()}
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
        with connect(self.file) as database:
            database.execute("BEGIN")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise from_later_release(self.file)
            yield database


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
