"""Reading AnnData objects and h5ad files. Our own export reads back as its samples."""

import threading
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gatewright.data.arrays import Indices
from gatewright.data.errors import InputError
from gatewright.data.event_labels import SAMPLE, rows_by_value
from gatewright.data.extras import import_extra
from gatewright.data.sample import ArrayStore, Extract, Sample
from gatewright.formats.tables.events import table_channel
from gatewright.formats.tables.export_record import read_record
from gatewright.formats.tables.h5ad_units import CELLS_KEY, UNITS_KEY, dense, in_recorded_units

# Follows the name of a population in `obs`, where a marker has the same one.
POPULATION_SUFFIX = " population"
_reading = threading.Lock()


def read_h5ad(path: Path, name: str, dataset: int = 0, *, as_is: bool = False) -> Sample:
    """All of a file's events, or from 1 on, those of one of an export's samples.

    `as_is` takes `X` even if it was transformed after the export.
    """
    if not dataset:
        return sample_from_anndata(_read_table(path), name, as_is=as_is)
    whole, samples = open_export(path, as_is=as_is)
    if not (rows := [rows for number, rows in samples.values() if number == dataset]):
        raise InputError(f"{path.name} no longer has events of {name}. Give the earlier file.")
    return some_rows(whole, name, rows[0])


def is_export(path: Path) -> bool:
    """Whether our export wrote a file, which other programs may have saved again since."""
    try:
        import h5py

        with h5py.File(path) as file:
            return f"uns/{CELLS_KEY}" in file
    except (ImportError, OSError):  # Reported when the file is read.
        return False


def open_export(
    path: Path, *, as_is: bool = False
) -> tuple[Sample, dict[str, tuple[int, Indices]]]:
    """A file's events and its `exported_samples`. The last file is kept, for its other samples."""
    state = path.stat()
    with _reading:
        return _open_export(
            path.absolute(), as_is, (state.st_ino, state.st_size, state.st_mtime_ns)
        )


@lru_cache(maxsize=1)
def _open_export(
    path: Path, as_is: bool, state: object
) -> tuple[Sample, dict[str, tuple[int, Indices]]]:
    whole = sample_from_anndata(_read_table(path), path.name, as_is=as_is)
    return whole, exported_samples(whole)


def exported_samples(table: Sample) -> dict[str, tuple[int, Indices]]:
    """Each sample's number from 1, and its rows. Empty unless every row says which it is from."""
    if not table.extract or SAMPLE not in table.annotations:
        return {}
    rows, listed = (
        rows_by_value(table.annotations[SAMPLE]),
        read_record(table.extract.record).samples,
    )
    if not rows.keys() <= listed.keys():
        return {}
    return {name: (number, rows[name]) for number, name in enumerate(listed, 1) if name in rows}


def some_rows(table: Sample, name: str, rows: Indices) -> Sample:
    """One sample of an export. It shares the table's memory if its rows are together."""
    first, last = int(rows[0]), int(rows[-1])
    chosen = slice(first, last + 1) if last - first < len(rows) else rows
    return replace(
        table,
        name=name,
        store=ArrayStore([table.store.column(i, chosen) for i in range(len(table.channels))]),
        annotations={heading: values[chosen] for heading, values in table.annotations.items()},
        extract=table.extract and replace(table.extract, rows=chosen),
    )


def _read_table(path: Path) -> Any:
    anndata = import_extra("anndata")
    try:
        return anndata.read_h5ad(path)
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path.name} is truncated or not h5ad ({error}). Save it again."
        ) from None


def sample_from_anndata(table: Any, name: str, *, as_is: bool = False) -> Sample:
    """`X` as the events, and `obs` as annotations. `var` may name each `channel` and `marker`."""
    if table.X is None or not table.n_vars:
        raise InputError(f"{name} has no values in X. Put the events there.")
    names, markers = (
        table.var.get(column, table.var_names).astype(object).fillna("").astype(str)
        for column in ("channel", "marker")
    )
    pairs = zip(names, markers, strict=True)
    channels = tuple(table_channel(n, "" if m == n else m.strip()) for n, m in pairs)
    annotations = {str(heading): column.to_numpy() for heading, column in table.obs.items()}
    store = ArrayStore(list(np.transpose(dense(table.X))))
    sample = Sample(name, channels, store, annotations=annotations)
    if CELLS_KEY in table.uns:
        record = str(table.uns[CELLS_KEY].get("record", ""))
        # A tree file looks for each population under its own name.
        plain = {name.removesuffix(POPULATION_SUFFIX): each for name, each in annotations.items()}
        extract = Extract(record, len(sample), slice(None))
        sample = replace(sample, annotations=plain | annotations, extract=extract)
    return in_recorded_units(sample, table, as_is=as_is) if UNITS_KEY in table.uns else sample
