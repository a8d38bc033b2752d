"""Exporting a cohort's events as one h5ad file, a block at a time.

AnnData writes the file with a row per sample. Its arrays are then given room for a row per event,
and filled as plain bytes, since HDF5 lets only one thread write at a time.
"""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatewright.data.arrays import Indices, Mask, kernel
from gatewright.data.errors import InputError
from gatewright.data.event_labels import POSITION
from gatewright.data.extras import import_extra
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import ALL_EVENTS, Sample
from gatewright.formats.atomic import atomic_path
from gatewright.formats.bulk_file import BulkFile
from gatewright.formats.output import Output
from gatewright.formats.recorded_units import units_record
from gatewright.formats.tables.export_record import ExportRecord
from gatewright.formats.tables.h5ad_layout import Layout, Panel
from gatewright.formats.tables.h5ad_units import CELLS_KEY, TRANSFORMED_LAYER, UNITS_KEY
from gatewright.formats.tables.row_scales import RowScales
from gatewright.gates.gating import Gating
from gatewright.gates.population_events import check_subsample, draw_events, row_blocks
from gatewright.gates.strategy import ROOT

if TYPE_CHECKING:
    from anndata import AnnData

# Cells whose values are kept twice. A subset of 1% of the cells still has about ten of them.
_PROBES = 1024
_NAMES, _LAYER = "obs/_index", f"layers/{TRANSFORMED_LAYER}"


def to_anndata(
    gating: Gating,
    population: str | None = None,
    *,
    events: int | None = None,
    seed: int = 0,
    raw: bool = False,
    progress: Progress = silent,
) -> "AnnData":
    """Gather all samples' events in an AnnData, as the h5ad export holds them.

    Parameters
    ----------
    gating
        The gated samples. One that cannot be read is refused.
    population
        Take only this population's events.
    events, seed
        Take at most this many events of each sample, at random with this seed.
    raw
        Add the uncompensated values, as the layer `"raw"`.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    anndata.AnnData
        `X` is compensated, in instrument units, and the layer `"transformed"` is on each marker's
        scale. `obs` has the populations, the sheet, and each event's `sample` and `event_index`.

    Examples
    --------
    >>> cells = gw.to_anndata(gw.simulate_cohort(samples=2, events=500), "CD3", events=100)
    >>> cells[:, ["CD4", "CD8"]].layers["transformed"].shape
    (200, 2)
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cells.h5ad"
        failures = _write(gating, path, progress, population, events, seed, is_temporary=True)
        if failures or not path.exists():
            reasons = [*failures.values(), *gating.failures.values(), "No sample has been gated."]
            raise InputError(reasons[0])
        table = import_extra("anndata").read_h5ad(path)
    if raw:
        frame = gating.events(None, population, values="raw", events=events, seed=seed)
        table.layers["raw"] = frame.reindex(columns=table.var_names).to_numpy(np.float32)
    return table


def export_h5ad(
    gating: Gating,
    output: Output,
    progress: Progress,
    population: str | None = None,
    events: int | None = None,
    seed: int = 0,
) -> dict[str, str]:
    """Write all samples' compensated events, or one population's. Returns the failures."""
    return _write(gating, output.file(), progress, population, events, seed)


def _write(
    gating: Gating,
    path: Path,
    progress: Progress,
    population: str | None,
    most: int | None,
    seed: int,
    *,
    is_temporary: bool = False,
) -> dict[str, str]:
    check_subsample(most, seed)
    import_extra("anndata")
    chosen = gating.strategy[population].path if population else ROOT
    shared: dict[object, Panel] = {}

    def check(sample: Sample) -> Panel:
        if chosen:
            gating.gate(sample.name, chosen)
        key = Panel.key(sample, gated := gating.samples[sample.name])
        return shared.get(key) or shared.setdefault(key, Panel.of(sample, gated))

    # The file's size is fixed before it is filled, so bad samples are found first.
    panels, failures = gating.process(check, "Checking", progress)
    if not panels:
        return failures
    layout, counts = Layout(gating, panels), {n: gating.samples[n].counts[chosen] for n in panels}
    sizes = {name: min(count, most or count) for name, count in counts.items()}
    # The samples' files are recorded by their paths from here, as well as in full.
    folder = Path.cwd() if is_temporary else path.parent
    record = ExportRecord.of(
        gating, sizes, chosen, (c.name for c in layout.channels.values()), folder
    )
    with atomic_path(path) as draft:
        filler = _Filler(draft, layout, record)

        def write(file: BulkFile, sample: Sample) -> None:
            membership = gating.membership(sample)
            events = draw_events(membership.events[chosen], most, seed, sample.name)
            rows = events if len(events) < len(sample) else ALL_EVENTS
            masks = {each: membership.mask(each)[rows] for each in membership.events if each}
            filler.write(file, sample, events, masks)

        with draft.open("r+b") as opened:
            work = partial(write, BulkFile(opened, flushing=not is_temporary))
            unwritten = gating.cohort.select(panels).process(work, "Exporting", progress)[1]
        if unwritten:
            raise InputError(f"{path.name} was not written. {next(iter(unwritten.values()))}")
        filler.add_probes()
    return failures


@dataclass(frozen=True)
class _Array:
    """Where one of the file's arrays lies."""

    offset: int
    dtype: np.dtype[Any]
    row_bytes: int

    def write(self, file: BulkFile, row: int, values: ArrayLike) -> None:
        file.write(self.offset + row * self.row_bytes, np.ascontiguousarray(values, self.dtype))


class _Filler:
    """Makes a file of the final size, and writes each sample's rows in their place."""

    def __init__(self, path: Path, layout: Layout, record: ExportRecord) -> None:
        import h5py

        self._path, self._layout = path, layout
        self._numbers = {name: number for number, name in enumerate(record.samples)}
        self._starts = np.cumsum([0, *(each.exported for each in record.samples.values())]).tolist()
        self._places = {column: place for place, column in enumerate(layout.channels)}
        self._scales = RowScales([each.scale for each in layout.channels.values()])
        obs, var, probes = layout.obs_per_sample(), layout.var(), min(_PROBES, self._starts[-1])
        self._probe_rows = np.arange(probes) * self._starts[-1] // max(probes, 1)
        self._probes = {
            "probe_cells": np.zeros((probes, 2), np.int64),
            "probe_values": np.zeros((probes, len(var)), np.float32),
        }
        cells = {"record": record.model_dump_json(), **self._probes}
        uns = {UNITS_KEY: units_record(layout.channels.values()), CELLS_KEY: cells}
        empty = np.zeros((len(obs), len(var)), np.float32)
        table = import_extra("anndata").AnnData(
            empty, obs, var, uns, layers={TRANSFORMED_LAYER: empty}
        )
        table.write_h5ad(path)
        with h5py.File(path, "r+") as file:
            self._per_sample = {key: file[key][:] for key in _obs_arrays(file) if key != _NAMES}
            keys = ("X", _LAYER, _NAMES, *self._per_sample)
            self._arrays = {key: _with_rows(file, key, self._starts[-1]) for key in keys}

    def write(
        self, file: BulkFile, sample: Sample, events: Indices, masks: dict[str, Mask]
    ) -> None:
        number, arrays, panel = (
            self._numbers[sample.name],
            self._arrays,
            self._layout.panels[sample.name],
        )
        row, cells = self._starts[number], {f"obs/{POSITION}": events}
        for path, mask in masks.items():
            key = f"obs/{self._layout.headings[path]}"
            cells[key if key in arrays else f"{key}/values"] = mask.view(np.int8)
        places = [self._places[column] for column in self._layout.columns_of[panel]]
        is_in_order = places == list(self._places.values())
        names, (probes, rows) = arrays[_NAMES], self._probes_among(row, len(events))
        self._probes["probe_cells"][probes, 0] = number
        self._probes["probe_cells"][probes, 1] = events[rows]
        for key, values in self._per_sample.items():
            own = cells[key] if key in cells else np.broadcast_to(values[number], len(events))
            arrays[key].write(file, row, own)
        names.write(file, row, _decimal(row, len(events), names.row_bytes).view(names.dtype))
        for own in row_blocks(sample, list(panel.axes.values()), panel.weights, events):
            if is_in_order:
                block = np.ascontiguousarray(own, np.float32)
            else:
                block = np.full((len(own), len(self._places)), np.nan, np.float32)
                block[:, places] = own
            arrays["X"].write(file, row, block)
            arrays[_LAYER].write(file, row, self._scales.forward(block))
            probes, rows = self._probes_among(row, len(block))
            self._probes["probe_values"][probes] = block[rows]
            row += len(block)

    def _probes_among(self, first: int, count: int) -> tuple[slice, Indices]:
        """The probes in a stretch of rows, and their places in it."""
        probes = slice(*self._probe_rows.searchsorted([first, first + count]))
        return probes, self._probe_rows[probes] - first

    def add_probes(self) -> None:
        import h5py

        with h5py.File(self._path, "r+") as file:
            for key, values in self._probes.items():
                file[f"uns/{CELLS_KEY}/{key}"][:] = values


def _obs_arrays(file: Any) -> list[str]:
    """The arrays of `obs` that have a row per cell."""
    keys = []
    for name, column in file["obs"].items():
        parts = [part for part in column if part != "categories"] if hasattr(column, "keys") else []
        keys += [f"obs/{name}/{part}" for part in parts] or [f"obs/{name}"]
    return keys


def _with_rows(file: Any, key: str, rows: int) -> _Array:
    """Replace an array with one of so many rows, in one stretch of the file."""
    old = file[key]
    shape, attributes = (rows, *old.shape[1:]), dict(old.attrs)
    # Text of a fixed width needs no Python object for each event.
    dtype = np.dtype(f"S{len(str(rows))}") if key == _NAMES else old.dtype
    del file[key]
    new = file.create_dataset(key, shape, dtype)
    new.attrs.update(attributes)
    if rows:  # HDF5 sets the space aside when any of it is first written.
        new[rows - 1] = np.zeros(shape[1:], dtype)
    return _Array(new.id.get_offset() or 0, dtype, dtype.itemsize * int(np.prod(shape[1:])))


@kernel
def _decimal(first: int, count: int, width: int) -> NDArray[np.uint8]:
    """Consecutive numbers as rows of ASCII digits. NumPy's `astype` is ten times slower."""
    text = np.zeros((count, width), np.uint8)
    digits, limit = 1, 10
    for row in range(count):
        while first + row >= limit:
            digits, limit = digits + 1, limit * 10
        number, ten = np.uint64(first + row), np.uint64(10)  # Unsigned division is quicker.
        for place in range(digits - 1, -1, -1):
            text[row, place] = np.uint64(ord("0")) + number % ten
            number //= ten
    return text
