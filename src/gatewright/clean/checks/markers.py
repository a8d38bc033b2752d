"""Each marker's levels on a sample's cells, and signs of spillover between markers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gatewright.data.arrays import Floats, Indices, Mask
from gatewright.data.axis import Axis, Compensation
from gatewright.data.channels import find_channel, is_mass, name_key, split_pulse
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.matrices import (
    is_unmixed,
    takes_compensation,
    usual_compensation,
)
from gatewright.data.memo import Memo
from gatewright.data.positions import Positions
from gatewright.data.sample import Sample
from gatewright.data.scales import MASS_COFACTOR, USUAL_TOP, is_marker_channel
from gatewright.data.sorting import ascending_order
from gatewright.data.transforms import Linear
from gatewright.gates.gated_sample import GatedSample
from gatewright.quality.measurements import QUANTILES, Leak, MarkerLevels

# Share of a fluorescence channel's range. Its noise is at least this.
_NOISE = 2e-4
# Distinct values. A column with no more holds labels.
_MAX_LABELS = 12
# Share of the cells that count as bright for a marker, and the fewest that show a trend.
_BRIGHT_SHARE = 0.08
_MIN_BRIGHT = 100
# With few cells the bright ones would be a larger share, and no longer like other samples'.
_MAX_BRIGHT_SHARE = 0.15
# Times a marker's noise. Dimmer cells spill nothing that could be seen.
_MIN_BRIGHTNESS = 20
# A leak that is weaker in both respects is not stored.
_MIN_CORRELATION = 0.6
_MIN_DEPTH = 0.5
# The distance between the quartiles of a normal distribution, in standard deviations.
_QUARTILE_RANGE = 1.35
# Panels whose markers are remembered. A study has one for each matrix.
_KEPT_PANELS = 100


def plain_axis(axis: Axis) -> Axis:
    """The axis in instrument units."""
    return Axis(axis.channel, axis.marker, compensation=axis.compensation)


def gated_axes(gated: GatedSample) -> list[Axis]:
    """One axis for each marker that a gate is on."""
    axes = {a.label: a for placed in gated.gates.values() for a in placed.gate.axes if not a.ratio}
    return [plain_axis(axis) for axis in axes.values() if is_marker_channel(axis.channel)]


def other_axes(sample: Sample, matrix: Compensation, taken: Sequence[Axis]) -> list[Axis]:
    """The markers that no gate is on. Where the panel is labelled, a bare detector is empty."""
    if sample.spillover_fault or any(map(is_unmixed, taken)):
        return []
    channels = [(i, each) for i, each in enumerate(sample.channels) if is_marker_channel(each.name)]
    labelled = [(i, c) for i, c in channels if c.marker and name_key(c.marker) != name_key(c.name)]
    detectors = {split_pulse(axis.channel)[0] for axis in taken}
    labels, axes = {axis.label for axis in taken}, []
    # Of a detector's area and height, the area comes first.
    for index, channel in sorted(labelled or channels, key=lambda c: split_pulse(c[1].name)[1]):
        detector = split_pulse(channel.name)[0]
        if detector not in detectors and channel.label not in labels:
            detectors.add(detector)
            labels.add(channel.label)
            own = matrix if isinstance(matrix, Spillover) else usual_compensation(sample, index)
            axes.append(Axis(channel.name, channel.marker, compensation=own))
    return axes


@dataclass(frozen=True)
class _Panel:
    """The markers that can be read in any sample of one panel and matrix.

    `facts` are the fields of each one's `MarkerLevels` that do not depend on the events.
    `is_stain` says which are surely no column of labels, however few values they have.
    """

    axes: list[Axis]
    weights: Floats
    is_gated: Mask
    is_stain: Mask
    facts: list[tuple[float | None, float | None, str]]

    @classmethod
    def of(cls, sample: Sample, gated: Sequence[Axis], others: Compensation) -> "_Panel":
        matrix = sample.spillover, sample.spillover_fault, bool(sample.adjustments.spillover)
        key = sample.channels, matrix, tuple(gated), others
        if known := _panels.get(key):
            return known
        positions, axes, rows, facts = Positions(sample), [], [], []
        for axis in (*gated, *(other_axes(sample, others, gated) if others else ())):
            # A channel that no gate needs may be ambiguous, or lack its matrix.
            with suppress(InputError):
                rows.append(weights := positions.weights_of(axis))
                axes.append(axis)
                index = None if is_unmixed(axis) else find_channel(sample, axis)
                detector = axis.channel if axis.marker else ""
                facts.append((_floor(sample, index), _spillover(sample, index, weights), detector))
        weights = np.array(rows, np.float32).reshape(len(axes), len(sample.channels))
        is_gated = np.array([axis in gated for axis in axes], bool)
        has_antibody = np.array([bool(a.marker) and is_mass(a.channel) for a in axes], bool)
        panel = cls(axes, weights, is_gated, is_gated | has_antibody, facts)
        _panels.offer(key, panel, 1)
        return panel

    def read(self, sample: Sample, cells: Indices) -> Floats:
        """Markers by cells: one matrix product, if the stored values are linear and finite."""
        if (rows := sample.store.float_rows) is not None and not sample.has_curved_channels:
            with np.errstate(all="ignore"):
                if np.isfinite(stored := rows[cells].astype(np.float32, copy=False)).all():
                    return self.weights @ stored.T
        return Positions(sample, finite=False).read(self.axes, cells, np.float32)


_panels: Memo[_Panel] = Memo(_KEPT_PANELS)


class Markers:
    """Some cells' values on the `gated` markers, and on the `others` if their matrix is given.

    Attributes
    ----------
    levels
        By the marker's name.
    """

    def __init__(
        self, sample: Sample, cells: Indices, gated: Sequence[Axis], others: Compensation = None
    ) -> None:
        panel = _Panel.of(sample, gated, others)
        ordered = np.sort(values := panel.read(sample, cells))
        distinct = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1, dtype=np.uint16) + 1
        keep = np.isfinite(ordered[:, [0, -1]]).all(axis=1)
        keep &= panel.is_stain | (distinct > _MAX_LABELS)
        self._has_matrix, self._is_gated = bool(sample.spillover), panel.is_gated[keep].tolist()
        self._axes = list(compress(panel.axes, keep))
        self._values = values if keep.all() else values[keep]
        quantiles = rounded(ordered[:, (np.array(QUANTILES) * len(cells)).astype(int)][keep])
        self.levels = {
            axis.label: MarkerLevels(tuple(own), *facts)
            for axis, own, facts in zip(
                self._axes, quantiles, compress(panel.facts, keep), strict=True
            )
        }

    def leaks(self) -> tuple[Leak, ...]:
        """From each bright fluorescent marker into each gated one."""
        own = [self.levels[axis.label] for axis in self._axes]
        dyes = [i for i, a in enumerate(self._axes) if own[i].floor and not is_mass(a.channel)]
        # A gate that passes over the file's matrix was meant for values with their spillover.
        gated = (i for i in dyes if self._is_gated[i])
        targets = [i for i in gated if self._axes[i].compensation or not self._has_matrix]
        sources = [i for i in dyes if own[i].quantiles[-2] > _MIN_BRIGHTNESS * (own[i].floor or 0)]
        cells = self._values.shape[1]
        count = max(int(_BRIGHT_SHARE * cells), _MIN_BRIGHT) // 2 * 2
        if not (sources and targets) or count > _MAX_BRIGHT_SHARE * cells:
            return ()
        values = self._values[targets].take(ascending_order(self._values[sources], count), axis=1)
        low, median, high = np.sort(values)[..., np.arange(1, 4) * count // 4].transpose(2, 0, 1)
        halves = np.repeat(np.array([-1, 1], np.float32), count // 2)
        agreement = np.sign(values - median[..., None]) @ halves / (count // 2)
        # For normal data this turns agreement about the medians into Pearson's coefficient.
        correlation = np.sin(np.pi / 4 * agreement)
        floors = np.array([own[i].floor for i in targets])[:, None]
        depth = -median / np.maximum((high - low) / _QUARTILE_RANGE, floors)
        found = np.argwhere((correlation > _MIN_CORRELATION) | (depth > _MIN_DEPTH)).tolist()
        return tuple(
            Leak(source.label, target.label, *rounded([correlation[t, s], depth[t, s]]))
            for t, s in found
            if split_pulse((source := self._axes[sources[s]]).channel)[0]
            != split_pulse((target := self._axes[targets[t]]).channel)[0]
        )


def _floor(sample: Sample, index: int | None) -> float | None:
    """The noise of a channel, or with no `index` that of an unmixed dye."""
    if index is None:
        return round(_NOISE * USUAL_TOP, 2)
    channel = sample.channels[index]
    if channel.transform is None or isinstance(channel.scale, Linear):
        return None
    if is_mass(channel.name):
        return MASS_COFACTOR
    return round(_NOISE * getattr(channel.scale, "top", USUAL_TOP), 2)


def _spillover(sample: Sample, index: int | None, weights: Floats) -> float | None:
    if index is None or not weights[index]:
        return None
    channel = sample.channels[index]
    if channel.compensated is not False or not takes_compensation(channel):
        return None
    return round(float(np.abs(weights).sum() / abs(weights[index])) - 1, 4)


def rounded(values: ArrayLike) -> Any:
    """A number or a nested list of them, with few decimals, so that a run stays small."""
    exact = np.asarray(values, float)
    scale = 10 ** (3 - np.floor(np.log10(np.abs(exact).clip(1e-9, 1000))))
    return (np.round(exact * scale) / scale).tolist()
