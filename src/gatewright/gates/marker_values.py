"""A gated sample's values for other analyses: compensated as its gates were, and untransformed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel, is_time, name_key
from gatewright.data.cohort import Cohort
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError, MissingChannelError, suggestion
from gatewright.data.matrices import has_no_row
from gatewright.data.sample import ALL_EVENTS, Channel, Sample
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.labels import label_key
from gatewright.gates.strategy import Strategy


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


def measured_axes(sample: Sample, gated: GatedSample, strategy: Strategy) -> dict[str, Axis]:
    """The `marker_axes` without time, a table's 0/1 label columns, or detectors left raw."""
    names = {label_key(name) for each in strategy for name in (each.name, each.path)}
    labels = {
        channel.name
        for index, channel in enumerate(sample.channels)
        if label_key(channel.name) in names
        and np.isin(sample.store.column(index, ALL_EVENTS), (0, 1)).all()
    }
    return {
        name: axis
        for name, axis in marker_axes(sample, gated).items()
        if not (is_time(name) or axis.channel in labels or has_no_row(sample, axis))
    }


def marker_axis(sample: Sample, gated: GatedSample, marker: str) -> Axis:
    """The one of `marker_axes` that a person means by a marker's or a detector's name."""
    # Where the file names no markers, the sample's gates know which detector has this one.
    drawn = (axis for placed in gated.gates.values() for axis in placed.gate.axes)
    known = (axis for axis in drawn if axis.marker and name_key(axis.marker) == name_key(marker))
    for axis in (Axis(marker), *known):
        with suppress(MissingChannelError):
            channel = sample.channels[find_channel(sample, axis)]
            return next(iter(marker_axes(sample, gated, [channel]).values()))
    axes = marker_axes(sample, gated)
    if unmixed := [axis for name, axis in axes.items() if name_key(name) == name_key(marker)]:
        return unmixed[0]
    raise InputError(f"{sample.title} has no marker '{marker}'.{suggestion(marker, axes)}")


def agreed_detectors(cohort: Cohort) -> dict[str, str]:
    """By a marker's `name_key`, its detector, where all files that name either of them agree."""
    panels, _ = cohort.process(lambda sample: sample.channel_names, "Reading markers")
    named = (pair for panel in set(panels.values()) for pair in panel if pair[1])
    pairs = {(name_key(detector), name_key(marker)): detector for detector, marker in named}
    detectors, markers = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    return {
        marker: detector
        for (key, marker), detector in pairs.items()
        if detectors[key] == markers[marker] == 1
    }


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
