"""Exporting a cohort's events as one h5ad file, a block at a time."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gatewright.data.arrays import Indices
from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel
from gatewright.data.errors import InputError
from gatewright.data.matrices import applied_matrix, is_unmixed
from gatewright.data.positions import Positions
from gatewright.data.progress import Progress
from gatewright.data.sample import Channel, Sample
from gatewright.data.transforms import UNCHANGED, Logicle
from gatewright.formats.atomic import atomic_path
from gatewright.formats.output import Output
from gatewright.formats.recorded_units import units_record
from gatewright.formats.tables.h5ad import UNITS_KEY, anndata_module
from gatewright.gates.gating import Gating
from gatewright.gates.marker_values import common_names, marker_axes
from gatewright.gates.strategy import ROOT

# Events written at a time, so that memory does not grow with a sample's size.
_BLOCK_EVENTS = 10_000


def export_h5ad(
    gating: Gating, output: Output, progress: Progress, population: str | None = None
) -> dict[str, str]:
    """Write all samples' compensated events, or one population's. `obs` has the populations."""
    anndata = anndata_module()
    import h5py

    path, chosen = output.file(), gating.strategy[population].path if population else ROOT

    written: dict[str, dict[str, Channel]] = {}

    def check(sample: Sample) -> dict[str, Axis]:
        if chosen:
            gating.gate(sample.name, chosen)
        axes = marker_axes(sample, gating.samples[sample.name])
        Positions(sample).read(list(axes.values()), gating.membership(sample).events[ROOT][:0])
        written[sample.name] = {name: _as_written(sample, axis) for name, axis in axes.items()}
        return axes

    # The file's size is fixed before it is filled, so bad samples are found first.
    checked, failures = gating.process(check, "Checking", progress)
    markers = common_names(checked)
    if not markers:
        return failures
    columns = list(dict.fromkeys(name for own in markers.values() for name in own.values()))
    headings: dict[str, str] = {}
    for each, name in gating.strategy.short_names.items():
        headings[each] = _heading(name, headings.values())
    obs = _obs_per_sample(gating, list(markers), headings)
    sizes = [gating.samples[name].counts[chosen] for name in markers]
    starts = np.cumsum([0, *sizes]).tolist()
    by_column: dict[str, list[Channel]] = {column: [] for column in columns}
    for name, own in markers.items():
        for label, column in own.items():
            by_column[column].append(written[name][label])
    channels = _common_channels(by_column)
    var = pd.DataFrame({"channel": [each.name for each in channels]}, columns, dtype=object)
    var.index = var.index.astype(object)
    uns = {UNITS_KEY: units_record(channels)}
    with atomic_path(path) as draft:
        empty = np.zeros((len(obs), len(var)), np.float32)
        anndata.AnnData(empty, obs, var, uns).write_h5ad(draft)
        with h5py.File(draft, "r+") as file:
            by_sample = _resize_to_events(file, starts[-1])
            numbers = {name: number for number, name in enumerate(markers)}

            def write(sample: Sample) -> None:
                number, membership = numbers[sample.name], gating.membership(sample)
                events = membership.events[chosen]
                cells = {
                    key: np.broadcast_to(v[number], len(events)) for key, v in by_sample.items()
                }
                for each in membership.events.keys() - {ROOT}:
                    key = f"obs/{headings[each]}"
                    cells[key if key in cells else f"{key}/values"] = membership.mask(each)[events]
                for key, values in cells.items():
                    file[key][starts[number] : starts[number + 1]] = np.ascontiguousarray(values)
                own = checked[sample.name]
                axes = {columns.index(markers[sample.name][name]): own[name] for name in own}
                _write_events(file, sample, events, axes, starts[number])

            if unwritten := gating.cohort.select(markers).process(write, "Exporting", progress)[1]:
                raise InputError(f"{path.name} was not written. {next(iter(unwritten.values()))}")
    return failures


def _as_written(sample: Sample, axis: Axis) -> Channel:
    """Describe the channel that is written for an axis: its units and compensation."""
    if is_unmixed(axis):
        return Channel(axis.channel, scale=Logicle(width=1), compensated=True)
    channel = sample.channels[find_channel(sample, axis)]
    compensated = channel.compensated
    if matrix := applied_matrix(sample, axis):
        compensated = None if matrix.is_identity else True
    elif compensated is False and sample.spillover:
        compensated = None  # Not in the matrix, so compensated and raw gates both fit.
    return replace(channel, transform=channel.transform and UNCHANGED, compensated=compensated)


def _common_channels(by_column: Mapping[str, list[Channel]]) -> list[Channel]:
    """Each column's channel. A property in which the samples differ is marked as unknown."""
    channels = []
    for column, own in by_column.items():
        channel = own[0]
        if len({each.name for each in own}) > 1:
            channel = replace(channel, name=column)
        if len({each.compensated for each in own}) > 1:
            channel = replace(channel, compensated=None)
        if len({(each.transform, each.gain) for each in own}) > 1:
            channel = replace(channel, transform=None, gain=1)
        channels.append(channel)
    if len({each.name for each in channels}) < len(channels):  # Panels share a detector.
        return [replace(each, name=name) for each, name in zip(channels, by_column, strict=True)]
    return channels


def _write_events(
    file: Any, sample: Sample, chosen: Indices, axes: Mapping[int, Axis], start: int
) -> None:
    """A sample's rows of `X`, given its axes by column, and their names."""
    values, names, positions = file["X"], file["obs/_index"], Positions(sample, finite=False)
    for first in range(0, len(chosen), _BLOCK_EVENTS):
        events = chosen[first : first + _BLOCK_EVENTS]
        rows = slice(start + first, start + first + len(events))
        block = np.full((values.shape[1], len(events)), np.nan, np.float32)
        block[list(axes)] = positions.read(list(axes.values()), events, np.float32)
        values[rows] = np.ascontiguousarray(block.T)
        names[rows] = np.arange(rows.start, rows.stop).astype(names.dtype)


def _heading(name: str, taken: Iterable[str]) -> str:
    """A free name for a column. HDF5 would read a slash or a lone dot as a folder."""
    heading, reserved = name.replace("/", "|"), {*taken, "_index", "."}
    while heading in reserved:
        heading += "_"
    return heading


def _obs_per_sample(gating: Gating, names: list[str], headings: Mapping[str, str]) -> pd.DataFrame:
    """`obs` as it would be if each sample had one event. A population that it lacks is missing."""
    obs = pd.DataFrame(index=pd.Index(names, dtype=object))
    for path, heading in headings.items():
        cells = [False if path in gating.samples[name].gates else None for name in names]
        obs[heading] = pd.array(cells, dtype="boolean" if None in cells else bool)
    sheet = pd.DataFrame([gating.cohort.sheet.get(name, {}) for name in names], dtype=object)
    for column, values in sheet.assign(sample=names).items():
        obs[_heading(str(column), obs.columns)] = pd.Categorical(values.astype(object))
    return obs


def _resize_to_events(file: Any, events: int) -> dict[str, NDArray[Any]]:
    """Give each array of `X` and `obs` a row per event. Returns `obs`'s former rows, by array."""
    keys = []
    for name, column in file["obs"].items():
        parts = [part for part in column if part != "categories"] if hasattr(column, "keys") else []
        keys += [f"obs/{name}/{part}" for part in parts] or [f"obs/{name}"]
    former = {key: file[key][:] for key in keys if key != "obs/_index"}
    for key in ("X", *keys):
        old = file[key]
        shape, attributes = (events, *old.shape[1:]), dict(old.attrs)
        # Text of a fixed width needs no Python object for each event.
        kind = f"S{len(str(events))}" if key == "obs/_index" else old.dtype
        del file[key]
        file.create_dataset(key, shape, kind).attrs.update(attributes)
    return former
