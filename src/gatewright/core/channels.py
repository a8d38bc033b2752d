"""Finding an axis's channel in a sample whose names may be spelled or ordered differently."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from gatewright.core.axis import Axis
from gatewright.core.compensation import Spillover
from gatewright.core.errors import InputError, closest
from gatewright.core.sample import Sample

_METAL_TAG = re.compile(r"^(\d{2,3}[A-Z][a-z]?|[A-Z][a-z]\d{2,3}(Di|Dd)?)_(?=.)")
_TIME_NAMES = {"time", "hdrt"}


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A name without its letter case, punctuation or metal tag: `174Yb_HLA-DR` is `hladr`."""
    return re.sub(r"[\W_]", "", _METAL_TAG.sub("", name)).casefold() or name


def is_time(name: str) -> bool:
    return name_key(name) in _TIME_NAMES


def find_channel(sample: Sample, axis: Axis) -> int:
    """The index of the axis's channel: by marker, or by detector where a marker name is absent."""
    channels = sample.channels
    wanted = name_key(axis.label)
    found = [
        index
        for index, channel in enumerate(channels)
        if wanted in (name_key(channel.name), name_key(channel.label))
    ]
    on_detector = [
        index
        for index, channel in enumerate(channels)
        if name_key(channel.name) == name_key(axis.channel)
    ]
    found = found or [index for index in on_detector if not channels[index].marker]
    found = [index for index in found if index in on_detector] or found
    found = [index for index in found if channels[index].name == axis.channel] or found
    if len(found) == 1:
        return found[0]
    if found:
        names = " and ".join(f"'{channels[index].name}'" for index in found)
        raise InputError(
            f"{sample.title} has '{axis.label}' on more than one channel: {names}. "
            "Pass --rename CHANNEL=unused for each that is not meant."
        )
    if wanted in map(name_key, sample.annotations):
        raise InputError(
            f"{sample.title} has text, not numbers, in the column '{axis.label}'. Save plain "
            "numbers, with one kind of decimal mark and no thousands separators."
        )
    labels = [channels[index].label for index in on_detector]
    guess = labels[0] if labels else closest(axis.label, (channel.label for channel in channels))
    remedy = (
        f"Closest: '{guess}'. Pass --rename {guess}={axis.label} if they are the same."
        if guess
        else "List its channels with `gatewright inspect`, and pass --rename OLD=NEW."
    )
    raise InputError(f"{sample.title} has no marker '{axis.label}'. {remedy}")


def as_named_in(sample: Sample, axis: Axis) -> Axis:
    """The axis with the marker name that this sample gives it, if it had none."""
    found = (channel.marker for channel in sample.channels if channel.name == axis.channel)
    return axis if axis.marker else replace(axis, marker=next(found, ""))


def as_found_in(sample: Sample, axis: Axis) -> Axis:
    """The axis on the detector that has its marker in this sample."""
    matrix = axis.compensation
    if isinstance(matrix, Spillover) and axis.channel in {*matrix.sources} - {*matrix.detectors}:
        return axis
    channel = sample.channels[find_channel(sample, axis)]
    return replace(axis, channel=channel.name, marker=channel.marker or axis.marker)


def renamed(sample: Sample, names: Mapping[str, str]) -> Sample:
    """The sample with new marker names, given by old marker name or by channel name."""
    by_key = {name_key(old): new for old, new in names.items()}
    channels = []
    for channel in sample.channels:
        new = by_key.get(name_key(channel.name)) or by_key.get(name_key(channel.label))
        channels.append(replace(channel, marker=new) if new else channel)
    file = sample.file and replace(sample.file, rename={**sample.file.rename, **names})
    return replace(sample, channels=tuple(channels), file=file)
