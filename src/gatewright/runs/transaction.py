"""Writing one change of a study to its database."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from gatewright.data.compensation import Spillover
from gatewright.formats.documents import (
    Packer,
    StoredAxis,
)
from gatewright.runs.database import (
    FINDINGS,
    JUDGED,
    REVISION,
    SHARED,
    Snapshot,
    Staged,
    StoredFindings,
    StoredStaged,
    StoredUndo,
    findings_key,
    read_state,
)
from gatewright.runs.encoding import StoredProvenance, StoredStep, adapter
from gatewright.runs.sample_rows import row_json
from gatewright.runs.study import Study

# Each step keeps a copy of the rows that it replaced, so the number is limited.
MAX_UNDO_STEPS = 200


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
        self._put("shared", shared.items())
        kept = len(old.study.history)
        if new.history[:kept] != old.study.history:
            # A run of nudges changes only the last step.
            kept = kept - 1 if new.history[: kept - 1] == old.study.history[:-1] else 0
            self._database.execute("DELETE FROM history WHERE number >= ?", [kept])
        steps = (
            StoredStep.pack(step, self._packer).model_dump_json() for step in new.history[kept:]
        )
        self._put("history", enumerate(steps, kept))
        if "provenance" in shared:
            self._database.execute(
                "DELETE FROM models WHERE NOT instr(?, digest)"
                " AND NOT EXISTS (SELECT 1 FROM undo WHERE instr(undo.models, digest))",
                [_model_digests(new)],
            )
        self.set_state(REVISION, revision := secrets.token_hex(8))
        if not new.gating.unfinished:  # A job in progress would judge its samples again and again.
            self._keep_findings(old, new, revision)
        return revision

    def _keep_findings(self, old: Snapshot, new: Study, revision: str) -> None:
        findings = new.gating.findings
        is_judged = read_state(self._database, JUDGED) == findings_key(old.revision)
        if not is_judged or findings is not vars(old.study.gating).get("findings"):
            self.set_state(FINDINGS, adapter(StoredFindings).dump_json(findings).decode())
        self.set_state(JUDGED, findings_key(revision))

    def keep_undo(self, time: str, before: Study, after: Study) -> None:
        """Keep what a step replaces. Call this before `write`, which drops unused models.

        If the step is being extended, what it replaced earlier stays.
        """
        # Undo only hides a sample that the step added.
        added = after.records.keys() - before.records.keys()
        before = before.with_records({n: replace(after.records[n], removed=True) for n in added})
        samples = dict(self._sample_rows(before, before.changed_since(after)))
        shared, models = self._shared_rows(before, after), _model_digests(before)
        query = "SELECT models, json FROM undo WHERE time = ?"
        if found := self._database.execute(query, [time]).fetchone():
            models, text = found
            earlier = StoredUndo.model_validate_json(text)
            samples, shared = samples | earlier.samples, shared | earlier.shared
        row = time, models, StoredUndo(samples=samples, shared=shared).model_dump_json()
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
        for name, (record, tree) in finished.items():
            row = from_json(row_json(record, self._packer, self._folder))
            staged = StoredStaged(record=row, tree=self._packer.populations(tree))
            self._put("staged", [(name, staged.model_dump_json())])

    def clear_staged(self) -> None:
        self._database.execute("DELETE FROM staged")

    def set_state(self, name: str, value: str) -> None:
        self._put("state", [(name, value)])

    def write_axes(self) -> None:
        """Store the axes and matrices that the rows refer to, and that are not there yet."""
        packed = (
            ("axes", StoredAxis, self._packer.stored_axes),
            ("matrices", Spillover, self._packer.stored_matrices),
        )
        for table, kind, entries in packed:
            rows = ((n, adapter(kind).dump_json(each).decode()) for n, each in entries.items())
            self._database.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)

    def _sample_rows(self, study: Study, names: Iterable[str]) -> Iterator[tuple[str, str]]:
        return ((n, row_json(study.records[n], self._packer, self._folder)) for n in names)

    def _shared_rows(self, study: Study, other: Study) -> dict[str, str]:
        """The study's shared parts that differ from the other's. Its models are stored too."""
        parts = {n: getattr(study, n) for n in SHARED if getattr(study, n) is not getattr(other, n)}
        if "strategy" in parts:
            parts["strategy"] = self._packer.populations(study.strategy)
        if "provenance" in parts:
            parts["provenance"] = StoredProvenance.pack(study.provenance, self._folder)
            for model in filter(None, [study.provenance.model, study.provenance.learned_model]):
                row = model.digest, model.document, model.weights
                self._database.execute("INSERT OR IGNORE INTO models VALUES (?, ?, ?)", row)
        adapters = {name: adapter(SHARED[name]) for name in parts}
        return {n: a.dump_json(a.validate_python(parts[n])).decode() for n, a in adapters.items()}

    def _put(self, table: str, rows: Iterable[tuple[Any, str]]) -> None:
        self._database.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows)


def _model_digests(study: Study) -> str:
    models = study.provenance.model, study.provenance.learned_model
    return " ".join(model.digest for model in models if model)
