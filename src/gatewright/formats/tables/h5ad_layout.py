"""What an h5ad export holds: which samples, under which columns, in which units."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel
from gatewright.data.event_labels import POSITION, SAMPLE
from gatewright.data.matrices import applied_matrix, is_unmixed
from gatewright.data.panel import UNLABELLED, channels_without_stain
from gatewright.data.sample import Channel, Sample
from gatewright.data.scales import is_marker_channel
from gatewright.data.transforms import UNCHANGED, Transform
from gatewright.formats.tables.h5ad import POPULATION_SUFFIX
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.marker_values import common_names, marker_axes
from gatewright.gates.population_events import axis_weights, display_scales

# Events that are looked at to tell a table's columns of 0 and 1 from its markers.
_SCREENED = 1000


@dataclass(frozen=True, eq=False)
class Panel:
    """How the samples that have the same channels and matrix are read."""

    axes: dict[str, Axis]
    weights: Floats
    channels: list[Channel]
    unstained: set[str]

    @classmethod
    def of(cls, sample: Sample, gated: GatedSample) -> "Panel":
        named = marker_axes(sample, gated)
        axes = list(named.values())
        scales = display_scales(sample, gated, axes)
        channels = [_as_written(sample, *each) for each in zip(axes, scales, strict=True)]
        # A detector with no marker at all may yet be given the one that other samples have on it.
        unstained = {
            sample.channels[index].name
            for index, kind in channels_without_stain(sample).items()
            if kind != UNLABELLED or sample.channels[index].marker
        }
        labels = {
            each.name
            for index, each in enumerate(sample.channels)
            if each.transform is None
            and np.isin(sample.values(index, slice(_SCREENED)), (0, 1)).all()
        }
        return cls(named, axis_weights(sample, axes), channels, unstained | labels)

    @staticmethod
    def key(sample: Sample, gated: GatedSample) -> object:
        """All that a panel depends on."""
        axes = tuple(axis for placed in gated.gates.values() for axis in placed.gate.axes)
        matrices = sample.spillover, sample.adjustments.spillover, sample.spillover_fault
        return sample.channels, matrices, axes


@dataclass(frozen=True, eq=False)
class Layout:
    """`panels` has each sample's, in the order of the rows."""

    gating: Gating
    panels: Mapping[str, Panel]

    @cached_property
    def columns_of(self) -> dict[Panel, list[str]]:
        """The column that each of a panel's axes is written to."""
        distinct = list(dict.fromkeys(self.panels.values()))
        names = common_names({str(number): each.axes for number, each in enumerate(distinct)})
        return {p: list(own.values()) for p, own in zip(distinct, names.values(), strict=True)}

    @cached_property
    def channels(self) -> dict[str, Channel]:
        """Each column's channel. A property in which the samples differ is marked as unknown."""
        by_column: dict[str, list[Channel]] = {}
        for panel, columns in self.columns_of.items():
            for column, channel in zip(columns, panel.channels, strict=True):
                by_column.setdefault(column, []).append(channel)
        channels = {column: _common_channel(column, own) for column, own in by_column.items()}
        if len({each.name for each in channels.values()}) < len(channels):  # A shared detector.
            return {column: replace(each, name=column) for column, each in channels.items()}
        return channels

    def var(self) -> pd.DataFrame:
        channels = self.channels.values()
        unstained = {
            column
            for panel, columns in self.columns_of.items()
            for column, channel in zip(columns, panel.channels, strict=True)
            if channel.name in panel.unstained or not is_marker_channel(channel.name)
        }
        measured = [column not in unstained for column in self.channels]
        stained = [m and bool(each.marker) for m, each in zip(measured, channels, strict=True)]
        var = pd.DataFrame(index=pd.Index(list(self.channels), dtype=object))
        for heading, texts in (
            ("channel", [each.name for each in channels]),
            ("marker", [each.marker for each in channels]),
            ("scale", [repr(each.scale) for each in channels]),
        ):
            var[heading] = pd.Series(texts, var.index, dtype=object)
        return var.assign(
            is_marker=stained if any(stained) else measured,
            compensated=[bool(each.compensated) for each in channels],
        )

    @cached_property
    def headings(self) -> dict[str, str]:
        """Each population's column in `obs`, by its path. scanpy refuses a name that `var` has."""
        headings: dict[str, str] = {}
        for path, name in self.gating.strategy.short_names.items():
            suffix = POPULATION_SUFFIX if name in self.channels else ""
            headings[path] = _heading(name + suffix, [*headings.values(), *self.channels])
        return headings

    def obs_per_sample(self) -> pd.DataFrame:
        """`obs` as it would be if each sample had one event. A population it lacks is missing."""
        gating, names = self.gating, list(self.panels)
        obs = pd.DataFrame(index=pd.Index(names, dtype=object))
        for path, heading in self.headings.items():
            cells = [False if path in gating.samples[name].gates else None for name in names]
            obs[heading] = pd.array(cells, dtype="boolean" if None in cells else bool)
        sheet = pd.DataFrame([gating.cohort.sheet.get(name, {}) for name in names], dtype=object)
        for column, values in sheet.drop(columns=SAMPLE, errors="ignore").items():
            obs[_heading(str(column), [*obs.columns, *self.channels])] = pd.Categorical(
                values.astype(object)
            )
        obs[SAMPLE] = pd.Categorical(obs.index, categories=obs.index)
        obs[POSITION] = np.zeros(len(obs), np.int64)
        return obs


def _as_written(sample: Sample, axis: Axis, scale: Transform) -> Channel:
    """Describe the channel that is written for an axis: its units and compensation."""
    if is_unmixed(axis):
        return Channel(axis.channel, axis.channel, scale=scale, compensated=True)
    channel = sample.channels[find_channel(sample, axis)]
    compensated = channel.compensated
    if matrix := applied_matrix(sample, axis):
        compensated = None if matrix.is_identity else True
    elif compensated is False and sample.spillover:
        compensated = None  # Not in the matrix, so compensated and raw gates both fit.
    transform = channel.transform and UNCHANGED
    return replace(channel, scale=scale, transform=transform, compensated=compensated)


def _common_channel(column: str, own: list[Channel]) -> Channel:
    channel = replace(own[0], marker=next((each.marker for each in own if each.marker), ""))
    if len({each.name for each in own}) > 1:
        channel = replace(channel, name=column)
    if len({each.compensated for each in own}) > 1:
        channel = replace(channel, compensated=None)
    if len({(each.transform, each.gain) for each in own}) > 1:
        channel = replace(channel, transform=None, gain=1)
    return channel


def _heading(name: str, taken: Iterable[str]) -> str:
    """A free name for a column. HDF5 would read a slash or a lone dot as a folder."""
    heading, reserved = name.replace("/", "|"), {*taken, SAMPLE, POSITION, "_index", "."}
    while heading in reserved:
        heading += "_"
    return heading
