"""Tables that label a sample's events: one beside its FCS file, or one for a whole cohort."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Indices
from gatewright.data.channels import name_key
from gatewright.data.errors import InputError
from gatewright.data.event_labels import POSITION, SAMPLE, Columns, PlacedLabels, rows_by_value
from gatewright.data.matching import Identity, Matcher
from gatewright.data.names import sample_name, text_key
from gatewright.data.sample import Sample, SampleFile

_ENDINGS = [
    f"{infix}.{suffix}"
    for infix in ("", "_labels", ".labels")
    for suffix in ("csv", "csv.gz", "parquet")
]


class LabelsBeside(Columns):
    """The columns of a table beside an FCS file, read only if labels are asked for."""

    def __init__(self, fcs: Path, events: int) -> None:
        self._fcs, self._events = fcs, events

    @cached_property
    def _columns(self) -> dict[str, NDArray[Any]]:
        stems = (sample_name(self._fcs.name), self._fcs.name)
        paths = (self._fcs.with_name(s + end) for s in stems for end in _ENDINGS)
        columns: dict[str, NDArray[Any]] = {}
        for path in filter(Path.is_file, paths):
            for heading, values in self._read(path).items():
                if heading and _differ(columns.setdefault(heading, values), values):
                    raise InputError(
                        f"{path.name} and another table beside {self._fcs.name} differ in the "
                        f"column '{heading}'. Remove the one that is not meant."
                    )
        return columns

    def _read(self, path: Path) -> Columns:
        from gatewright.formats.tables.events import read_label_columns

        columns = _by_heading(read_label_columns(path), path.name)
        rows = {len(values) for values in columns.values()} - {self._events}
        # A row for every event, numbered from 1 as R would, is simply in the file's order.
        is_in_order = np.array_equal(columns.get(POSITION, ()), np.arange(1, self._events + 1))
        if POSITION in columns and not is_in_order:
            return PlacedLabels(columns, self._events, path.name, self._fcs.name)
        if rows:
            raise InputError(
                f"{path.name} has {rows.pop():,} rows, and {self._fcs.name} {self._events:,} "
                "events. Labels need a row for every event, in the file's order, or a column "
                f"'{POSITION}' with each row's position in the file, counted from 0."
            )
        return columns

    def __getitem__(self, heading: str) -> NDArray[Any]:
        return self._columns[heading]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


@dataclass(frozen=True, eq=False)
class LabelTable:
    """Rows that each name a sample and one of its events. `record` is an export's, if it is one."""

    title: str
    columns: Columns
    record: str = ""

    def __post_init__(self) -> None:
        if missing := [each for each in (SAMPLE, POSITION) if each not in self.columns]:
            raise InputError(
                f"{self.title} has no column '{missing[0]}'. Labels need '{SAMPLE}', and "
                f"'{POSITION}' for the event's position in its file, counted from 0."
            )

    @classmethod
    def read(cls, source: Any) -> "LabelTable":
        """From an h5ad file or a table of text, an AnnData, or a DataFrame and its index."""
        from gatewright.formats.tables import events, h5ad

        if hasattr(source, "obs"):
            return cls.of(h5ad.sample_from_anndata(source, "The AnnData", as_is=True))
        if hasattr(source, "reset_index"):
            frame = source.to_frame() if source.ndim == 1 else source
            levels = [each for each in frame.index.names if each and each not in frame.columns]
            frame = frame.reset_index(levels) if levels else frame
            columns = ((str(heading), each.to_numpy()) for heading, each in frame.items())
            return cls("The DataFrame", _by_heading(columns, "The DataFrame"))
        if not isinstance(source, str | os.PathLike) or not (path := Path(source)).is_file():
            raise InputError(
                "Labels are an h5ad or CSV file that exists, an AnnData or a DataFrame."
            )
        if path.suffix.lower() == ".h5ad":
            return cls.of(h5ad.open_export(path)[0])
        return cls(path.name, _by_heading(events.read_label_columns(path, [SAMPLE]), path.name))

    @classmethod
    def of(cls, table: Sample) -> "LabelTable":
        return cls(table.title, table.annotations, table.extract.record if table.extract else "")

    def attach(self, sample: Sample) -> Sample:
        """The sample with its rows as its annotations, or with none if it has no rows."""
        if (rows := self._rows_of(sample)) is None:
            return replace(sample, annotations={})
        own = {heading: values[rows] for heading, values in self.columns.items()}
        return replace(sample, annotations=PlacedLabels(own, len(sample), self.title, sample.title))

    def open_with(
        self, open_file: Callable[[str, SampleFile], Sample], name: str, file: SampleFile
    ) -> Sample:
        return self.attach(open_file(name, file))

    def _rows_of(self, sample: Sample) -> Indices | None:
        """By content if the table is our export, and otherwise by name."""
        found = self._matcher.find(Identity.of(sample)) if self.record else []
        names = {text_key(sample.name), text_key(sample_name(sample.title))}
        namesakes = [rows for key in names for rows in self._by_name.get(key, ())]
        if namesakes and self.record and not found:
            raise InputError(
                f"{sample.title} is not the acquisition that {self.title} has labels for under "
                "that name. Give the file that was exported."
            )
        if len(found := found or namesakes) > 1:
            raise InputError(f"{self.title} names {sample.title} in several ways. Keep one.")
        return found[0] if found else None

    @cached_property
    def _rows(self) -> dict[str, Indices]:
        return rows_by_value(self.columns[SAMPLE])

    @cached_property
    def _by_name(self) -> dict[str, list[Indices]]:
        found: dict[str, list[Indices]] = {}
        for name, rows in self._rows.items():
            found.setdefault(text_key(sample_name(name)), []).append(rows)
        return found

    @cached_property
    def _matcher(self) -> Matcher[Indices]:
        from gatewright.formats.tables.export_record import read_record

        record = read_record(self.record)
        listed = (name for name in self._rows if name in record.samples)
        return Matcher(((self._rows[name], record.identity(name)) for name in listed), self.title)


def _by_heading(columns: Iterable[tuple[str, NDArray[Any]]], table: str) -> Columns:
    """The columns by heading, with `Sample` or `Event Index` spelled as we spell them."""
    usual = {name_key(each): each for each in (SAMPLE, POSITION)}
    found: dict[str, NDArray[Any]] = {}
    for heading, values in columns:
        earlier = found.setdefault(usual.get(name_key(heading), heading), values)
        if heading and _differ(earlier, values):
            raise InputError(f"{table} has two different columns '{heading}'. Rename one.")
    return found


def _differ(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return first is not second and not np.array_equal(first.astype(str), second.astype(str))
