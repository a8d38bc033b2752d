"""A gated sample's values for other analyses: compensated as its gates were, and untransformed."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import name_key
from gatewright.data.compensation import Spillover
from gatewright.data.positions import Positions
from gatewright.data.sample import Channel, Sample
from gatewright.gates.gating import GatedSample
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT

_MOST_VALUES = 12_000_000


def marker_axes(
    sample: Sample, gated: GatedSample, only: Sequence[Channel] = ()
) -> dict[str, Axis]:
    """All channels, or `only` some, in instrument units, by marker where that is unique."""
    compensation = gated.compensation
    uses = Counter(channel.label for channel in sample.channels)
    axes = {
        channel.label if uses[channel.label] == 1 else channel.name: Axis(
            channel.name, channel.marker, compensation=compensation
        )
        for channel in only or sample.channels
    }
    if isinstance(compensation, Spillover) and not only:
        unmixed = [name for name in compensation.sources if name not in compensation.detectors]
        axes |= {name: Axis(name, compensation=compensation) for name in unmixed}
    return axes


def common_names(by_sample: Mapping[str, Mapping[str, Axis]]) -> dict[str, dict[str, str]]:
    """For each sample's `marker_axes`, the cohort's name for each.

    A marker has one spelling, and a detector without one takes that of the other samples.
    """
    spelled: dict[str, str] = {}
    on_detector: dict[str, set[str]] = {}
    for axes in by_sample.values():
        for name, axis in axes.items():
            if name == axis.marker:
                marker = spelled.setdefault(name_key(name), name)
                on_detector.setdefault(name_key(axis.channel), set()).add(marker)

    def common(name: str, axis: Axis) -> str:
        markers = set() if axis.marker else on_detector.get(name_key(axis.channel), set())
        return min(markers) if len(markers) == 1 else spelled.get(name_key(name), name)

    found = {}
    for sample, axes in by_sample.items():
        names = {name: common(name, axis) for name, axis in axes.items()}
        uses = Counter(names.values())
        found[sample] = {own: shared if uses[shared] == 1 else own for own, shared in names.items()}
    return found


def medians(membership: Membership, axes: Mapping[str, Axis]) -> dict[str, dict[str, float]]:
    """By population and then by axis. That of no events is not a number."""
    positions, events = Positions(membership.sample, finite=False), membership.events
    found: dict[str, dict[str, float]] = {path: {} for path in events if path != ROOT}
    names, at_once = list(axes), max(_MOST_VALUES // (len(events[ROOT]) + 1), 1)
    for start in range(0, len(names), at_once):
        some = names[start : start + at_once]
        rows = positions.read([axes[name] for name in some], events[ROOT])
        for path, own in found.items():
            members = events[path].astype(np.intp)
            own |= {name: _median(row.take(members)) for name, row in zip(some, rows, strict=True)}
    return found


def _median(values: Floats) -> float:
    """`np.median` asks for several ranks at once, which makes it five times slower."""
    if not len(values):
        return math.nan
    middle = len(values) // 2
    values.partition(middle)
    if np.isnan(values[middle:].max()):
        return math.nan
    return float(
        values[middle] if len(values) % 2 else (values[:middle].max() + values[middle]) / 2
    )
