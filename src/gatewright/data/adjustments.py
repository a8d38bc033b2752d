"""Applying the user's marker names, scales, transforms and spillover matrix to a sample."""

import itertools
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from gatewright.data.channels import name_key
from gatewright.data.errors import InputError
from gatewright.data.matrices import with_given_matrix
from gatewright.data.sample import Adjustments, Channel, Sample
from gatewright.data.scales import is_marker_channel
from gatewright.data.transforms import UNCHANGED
from gatewright.data.units import declare, holds_measurements

ALL_MARKERS = "*"
_MATRIX_MAY_BE_APPLIED = (
    "It is transformed and still has a spillover matrix, which may have been applied already. If "
    "it has not, give it with `read_cohort(compensation=...)`; if it has, an identity matrix."
)


def unmatched(names: Iterable[str], samples: Mapping[str, Sample], new: Iterable[str]) -> list[str]:
    """The names that match no channel or marker of any sample, and none of the `new` names."""
    left, known = list(names), {ALL_MARKERS, *map(name_key, new)}
    for sample in samples:
        with suppress(InputError, OSError):  # Reported when the sample is used.
            known |= {name_key(n) for c in samples[sample].channels for n in (c.name, c.label)}
        if not (left := [name for name in left if name_key(name) not in known]):
            break
    return left


def adjust_sample(sample: Sample, adjustments: Adjustments) -> Sample:
    """Apply these adjustments to a sample, on top of any that it already has."""
    if adjustments == Adjustments():
        return sample
    names = {name_key(old): new for old, new in adjustments.rename.items()}
    scales, transformed = (
        {name_key(name): each for name, each in given.items()}
        for given in (adjustments.scales, adjustments.transformed)
    )

    def adjust(index: int, channel: Channel) -> Channel:
        marker = names.get(name_key(channel.name)) or names.get(name_key(channel.label))
        keys = [name_key(name) for name in (channel.name, channel.label, marker or channel.label)]
        transform = next((transformed[key] for key in keys if key in transformed), None)
        if not transform and (of_all := transformed.get(ALL_MARKERS)):
            transform = of_all if holds_measurements(sample, index, of_all) else None
        if transform:
            channel = declare(sample, index, transform)
        if is_marker_channel(channel.name):
            keys.append(ALL_MARKERS)
        scale = next((scales[key] for key in keys if key in scales), channel.scale)
        return replace(channel, marker=marker or channel.marker, scale=scale)

    channels = tuple(itertools.starmap(adjust, enumerate(sample.channels)))
    adjusted = replace(sample, channels=channels, adjustments=sample.adjustments.then(adjustments))
    if matrix := adjusted.adjustments.spillover:
        return with_given_matrix(adjusted, matrix)
    is_declared = any(each != UNCHANGED for each in transformed.values())
    if is_declared and sample.spillover and not sample.spillover.is_identity:
        return replace(adjusted, spillover=None, spillover_fault=_MATRIX_MAY_BE_APPLIED)
    return adjusted
