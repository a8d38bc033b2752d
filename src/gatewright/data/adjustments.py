"""Applying what a user says about samples: other marker names, scales or spillover."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from gatewright.data.channels import name_key
from gatewright.data.errors import InputError
from gatewright.data.sample import Adjustments, Channel, Sample
from gatewright.data.scales import is_marker_channel

ALL_MARKERS = "*"


def unmatched(names: Iterable[str], samples: Mapping[str, Sample], new: Iterable[str]) -> list[str]:
    """The names that are no sample's channel or marker, nor one of the `new` marker names."""
    left, known = list(names), {ALL_MARKERS, *map(name_key, new)}
    for sample in samples:
        with suppress(InputError, OSError):  # Reported when the sample is used.
            known |= {name_key(n) for c in samples[sample].channels for n in (c.name, c.label)}
        if not (left := [name for name in left if name_key(name) not in known]):
            break
    return left


def adjust_sample(sample: Sample, adjustments: Adjustments) -> Sample:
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
