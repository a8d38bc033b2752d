"""Applying what a user says about samples: other marker names, scales or spillover."""

from dataclasses import replace

from gatewright.core.channels import name_key
from gatewright.core.sample import Adjustments, Channel, Sample
from gatewright.core.scales import is_marker_channel

ALL_MARKERS = "*"


def adjusted(sample: Sample, adjustments: Adjustments) -> Sample:
    """The sample with these adjustments, after any that it has."""
    if adjustments == Adjustments():
        return sample
    names = {name_key(old): new for old, new in adjustments.rename.items()}
    scales = {name_key(name): scale for name, scale in adjustments.scales.items()}

    def adjust(channel: Channel) -> Channel:
        marker = names.get(name_key(channel.name)) or names.get(name_key(channel.label))
        keys = [name_key(name) for name in (channel.name, channel.label, marker or channel.label)]
        keys += [ALL_MARKERS] * is_marker_channel(channel.name)
        scale = next((scales[key] for key in keys if key in scales), channel.scale)
        return replace(channel, marker=marker or channel.marker, scale=scale)

    return replace(
        sample,
        channels=tuple(map(adjust, sample.channels)),
        spillover=adjustments.spillover or sample.spillover,
        adjustments=sample.adjustments.then(adjustments),
    )
