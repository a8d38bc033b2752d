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

# Events times channels. As 64-bit floats, this many take 96 MB.
_MAX_VALUES_AT_ONCE = 12_000_000


def marker_axes(
    sample: Sample, gated: GatedSample, only: Sequence[Channel] = ()
) -> dict[str, Axis]:
    """An untransformed axis for each channel, or for those in `only`.

    The key is the marker, or the channel's name if the marker is missing or repeated.
    """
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
    """For each sample, map the keys of its `marker_axes` to names that the cohort shares.

    Each marker gets one spelling. A detector without a marker gets the one that the other samples
    have on it, if they agree.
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
    """The median on each axis, by population and then by axis. NaN for an empty population."""
    positions, events = Positions(membership.sample, finite=False), membership.events
    found: dict[str, dict[str, float]] = {path: {} for path in events if path != ROOT}
    names, at_once = list(axes), max(_MAX_VALUES_AT_ONCE // (len(events[ROOT]) + 1), 1)
    for start in range(0, len(names), at_once):
        some = names[start : start + at_once]
        rows = positions.read([axes[name] for name in some], events[ROOT])
        for path, own in found.items():
            members = events[path].astype(np.intp)
            own |= {name: _median(row.take(members)) for name, row in zip(some, rows, strict=True)}
    return found


def _median(values: Floats) -> float:
    """The median, reordering `values`. `np.median` selects several ranks, five times slower."""
    if not len(values):
        return math.nan
    middle = len(values) // 2
    values.partition(middle)
    if np.isnan(values[middle:].max()):
        return math.nan
    return float(
        values[middle] if len(values) % 2 else (values[:middle].max() + values[middle]) / 2
    )
