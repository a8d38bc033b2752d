"""The events that a picture of a sample check shows, and the sample to show them beside."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from gatewright.clean.checks.cells import find_cells
from gatewright.clean.checks.markers import gated_axes, other_axes, plain_axis
from gatewright.clean.checks.measuring import thinned, timed_stability
from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import Axis
from gatewright.data.channels import name_key
from gatewright.data.errors import InputError
from gatewright.data.positions import Positions
from gatewright.data.sample import Channel
from gatewright.data.scales import is_marker_channel
from gatewright.data.transforms import UNCHANGED, Arcsinh, Transform
from gatewright.gates.gating import Gating
from gatewright.quality.staining import Levels, dye_levels, marker_levels

# Sound samples that are tried, in case a file has moved or lacks the marker.
_MAX_TRIED = 3


def scale_of(levels: Levels) -> Transform:
    """The scale on which the checks compare a marker."""
    return Arcsinh.with_cofactor(levels.unit) if levels.is_raw else UNCHANGED


class CheckedEvents:
    """One sample's events, chosen as its checks choose them."""

    def __init__(self, gating: Gating, name: str) -> None:
        whole, gated = gating.cohort[name], gating.gated(name)
        gating.check_file(whole)
        self.name, self.sample = name, thinned(whole)
        self.stability = timed_stability(self.sample)
        self._steady = np.flatnonzero(self.stability.mask()).astype(np.uint32)
        self._cells, self._viability = find_cells(self.sample, gated, gating.strategy, self._steady)
        axes = gated_axes(gated)
        self._axes = [*axes, *other_axes(self.sample, gated.compensation, axes)]

    def channel(self, label: str) -> tuple[int, Channel]:
        """A detector and its index, by its name or its marker."""
        for index, channel in enumerate(self.sample.channels):
            if name_key(label) in (name_key(channel.name), name_key(channel.label)):
                return index, channel
        raise InputError(f"{self.sample.title} has no channel '{label}'.")

    def detector(self, label: str) -> Floats:
        """Uncompensated values: the cells' on a marker, and all steady events' on scatter."""
        index, channel = self.channel(label)
        events = self._cells if is_marker_channel(channel.name) else self._steady
        return self.sample.values(index, events)

    def marker(self, levels: Levels) -> Floats:
        """The cells' compensated values. A file that names no markers goes by the detector."""
        column = levels.column
        names = [column.label]
        if self.name in column.names:
            names += [each.detector for each in column.values if each.detector]
        for key in map(name_key, names):
            for axis in self._axes:
                if name_key(axis.label) == key:
                    return self._read(axis, self._cells)
        raise InputError(f"{self.sample.title} has no marker '{column.label}'.")

    def dye(self) -> Floats:
        """The viability dye, before the dead cells are left out."""
        if self._viability is None:
            raise InputError(f"{self.sample.title} has no viability dye on its present gates.")
        return self._read(plain_axis(self._viability.axis), self._viability.events)

    def _read(self, axis: Axis, events: Indices) -> Floats:
        return np.asarray(Positions(self.sample, finite=False).read([axis], events)[0])


class CheckedCohort:
    """What the pictures of one gating share. Each sample is read once, and only if it is shown."""

    def __init__(self, gating: Gating) -> None:
        self.gating, self.peers = gating, gating.peers
        self._read: dict[str, CheckedEvents] = {}

    def events(self, name: str) -> CheckedEvents:
        if name not in self._read:
            self._read[name] = CheckedEvents(self.gating, name)
        return self._read[name]

    def levels(self, sample: str, label: str) -> Levels:
        """A marker in the samples that are on the same kind of scale as this one."""
        own = [each for each in self._levels if sample in each.column.names]
        for each in own:
            if name_key(each.column.label) == name_key(label):
                return each
        for each in own:
            if any(value.detector == label for value in each.column.values):
                return each
        raise InputError(f"'{label}' was not measured in {sample}.")

    def dye_levels(self, sample: str) -> Levels:
        for levels in dye_levels(self.peers):
            if sample in levels.column.names:
                return levels
        raise InputError(f"The viability dye was not measured in {sample}.")

    def typical(self, markers: Iterable[Levels] = ()) -> Iterator[CheckedEvents]:
        """The sound samples that are nearest the usual in these markers, or else in all."""
        markers = list(markers) or self._levels
        distances: dict[str, list[float]] = {}
        for levels in markers:
            column, scaled = levels.column, levels.scaled(levels.values)
            own = np.abs(scaled - column.usual(scaled)).mean(axis=1)[column.examples :]
            for name, distance in zip(column.names, own.tolist(), strict=True):
                if name not in self.gating.findings:
                    distances.setdefault(name, []).append(distance)
        nearest = sorted(distances, key=lambda name: (-len(distances[name]), sum(distances[name])))
        for name in nearest[:_MAX_TRIED]:
            with suppress(InputError, OSError):
                yield self.events(name)

    @cached_property
    def _levels(self) -> list[Levels]:
        return marker_levels(self.peers)
