"""A sample's own axes: for a new gate, or for one that was drawn on another sample."""

from collections.abc import Iterable
from dataclasses import replace

from gatewright.data.axis import Axis
from gatewright.data.channels import detector_key, find_channel, is_named_as, name_key
from gatewright.data.matrices import (
    compensation_on,
    is_unmixed,
    unmixing_weights,
    usual_compensation,
)
from gatewright.data.sample import Sample
from gatewright.data.scales import is_marker_channel
from gatewright.data.units import value_range


def default_axis(sample: Sample, index: int) -> Axis:
    """A channel on its own scale, compensated if the sample's matrix covers it."""
    channel = sample.channels[index]
    return Axis(
        channel.name,
        channel.marker,
        channel.scale,
        usual_compensation(sample, index),
        table_range=value_range(sample, index) if channel.transform is None else None,
    )


def resolve_axis(sample: Sample, axis: Axis) -> Axis:
    """The axis with this sample's channel and marker names, and the matrix that applies to it."""
    if (compensation := compensation_on(sample, axis)) is not axis.compensation:
        axis = replace(axis, compensation=compensation)
    if is_unmixed(axis):
        return axis
    channel = sample.channels[find_channel(sample, axis)]
    if compensation == "file" and not (sample.spillover or sample.adjustments.spillover):
        # FlowJo can export a channel both ways, and then may leave out the matrix.
        key = name_key(channel.name)
        twins = (c for c in sample.channels if c.compensated and detector_key(c.name) == key)
        channel = next(twins, channel)
    elif channel.compensated:
        # Raises if the gate was drawn on uncompensated values, which the new name would hide.
        unmixing_weights(sample, axis)
    return replace(axis, channel=channel.name, marker=channel.marker or axis.marker)


def matched_by_detector(sample: Sample, axes: Iterable[Axis]) -> list[Axis]:
    """The axes that were matched by detector only, because the file names no marker there."""
    unnamed = {name for name, marker in sample.channel_names if not marker}
    return [
        axis
        for axis in axes
        if axis.marker
        and axis.channel in unnamed
        and is_marker_channel(axis.channel)
        and not is_named_as(axis.channel, axis.marker)
    ]
