"""A study in SQLite: a row for each sample and step, and a transaction for each change.

The rollback journal is used, and no write-ahead log, which does not work on network drives. No
connection stays open between calls.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.data.errors import BusyError
from gatewright.formats.atomic import disk_full_message, read_only_message
from gatewright.formats.documents import (
    Record,
    StoredPopulation,
    damaged,
)
from gatewright.gates.results import Table
from gatewright.gates.strategy import Strategy
from gatewright.quality.findings import Finding
from gatewright.runs.encoding import StoredProvenance
from gatewright.runs.study import SampleRecord, Study

FORMAT_VERSION = 3
TABLE_DIGESTS = "digests of the CSV files"
REVISION = "revision"
# Judging needs every sample's marker levels, so its findings are kept. They hold only for the
# revision and the release that `JUDGED` names.
FINDINGS, JUDGED = "findings", "revision and release of the findings"
StoredFindings = dict[str, tuple[Finding, ...]]
# How long to wait for another process to release the database.
_WAIT_SECONDS = 30
SCHEMA = f"""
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
SHARED: dict[str, Any] = {
    "strategy": list[StoredPopulation],
    "provenance": StoredProvenance,
    "sheet": dict[str, dict[str, str]],
    "results": dict[str, Table],
}


class StoredUndo(Record):
    """The rows that a step replaced."""

    samples: dict[str, str]
    shared: dict[str, str]


class StoredStaged(Record):
    """`record` is a `StoredSample`."""

    record: dict[str, Any]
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


@contextmanager
def connect(file: Path) -> Iterator[sqlite3.Connection]:
    """Closing the connection rolls back whatever has not been committed."""
    try:
        with closing(sqlite3.connect(file, _WAIT_SECONDS, isolation_level=None)) as opened:
            yield opened
    except sqlite3.Error as error:
        kind = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if kind in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise OSError(disk_full_message(file, error)) from None
        if kind in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            raise OSError(read_only_message(file)) from None
        if kind in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise BusyError(f"Another program has {file} open. Close it there.") from None
        raise damaged(file, error) from None
    except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes.
        raise damaged(file, error) from None


def findings_key(revision: str) -> str:
    return f"{revision} {_release()}"


@cache
def _release() -> str:
    return version("gatewright")


def read_rows(database: sqlite3.Connection, table: str) -> dict[Any, str]:
    return dict(database.execute(f"SELECT * FROM {table}"))


def read_state(database: sqlite3.Connection, name: str) -> str:
    row = database.execute("SELECT value FROM state WHERE name = ?", [name]).fetchone()
    return str(row[0]) if row else ""
