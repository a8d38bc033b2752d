"""Whether a channel's values are raw or transformed: as declared, and as they look."""

from dataclasses import replace

import numpy as np

from gatewright.data.errors import InputError
from gatewright.data.sample import ALL_EVENTS, ArrayStore, Channel, Sample
from gatewright.data.scales import USUAL_TOP, default_scale, is_marker_channel, named_scale
from gatewright.data.transforms import UNCHANGED, Log, Transform

# Arcsinh, log and logicle values stay below this. Nearly every stained raw channel exceeds it.
MAX_TRANSFORMED = 20
# Beyond the range of any instrument, which is at most 32 bits.
_MAX_RAW = 1e10
# The range assumed for a raw table, which states none: 18 bits, as on many flow cytometers.
# Events. Enough to find a channel's 0.2% tails.
_RANGE_EVENTS = 5000
# With fewer events than this, a channel's range is not judged.
MIN_SCALE_EVENTS = 50
# A column of whole numbers up to this is taken for cluster labels, and above it for raw counts.
_MAX_CLUSTER_NUMBER = 100


def named_transform(text: str) -> Transform:
    """Parse a declared transform. Its parameter is required, since a guess would be unsafe."""
    kind, _, argument = text.casefold().replace(" ", "").partition(":")
    if kind in ("none", "log10") and not argument:
        return UNCHANGED if kind == "none" else Log(top=10, decades=1)
    if kind in ("arcsinh", "asinh", "logicle") and argument:
        return named_scale(text)
    raise InputError(
        f"'{text}' is not a transform. Give arcsinh:COFACTOR, logicle:WIDTH, log10, or none for "
        "raw values."
    )


def value_range(sample: Sample, index: int) -> tuple[float, float] | None:
    """A channel's range without its 0.2% tails, or None if there are too few events."""
    values = np.sort(sample.values(index, slice(None, None, len(sample) // _RANGE_EVENTS + 1)))
    values = values[np.isfinite(values)]
    if len(values) < MIN_SCALE_EVENTS:
        return None
    tail = len(values) // 500
    return float(values[tail]), float(values[-1 - tail])


def looks_transformed(ends: tuple[float, float]) -> bool:
    return max(map(abs, ends)) <= MAX_TRANSFORMED


def holds_measurements(sample: Sample, index: int, transform: Transform) -> bool:
    """Whether a transform declared for all markers applies to this channel.

    It does not apply to a column of labels, which is recognised by holding only whole numbers.
    """
    if not is_marker_channel(sample.channels[index].name):
        return transform == UNCHANGED
    if (sample.store.column(index, slice(_RANGE_EVENTS)) % 1).any():
        return True
    values = sample.store.column(index, ALL_EVENTS)
    are_counts = transform == UNCHANGED and values.max(initial=0) > _MAX_CLUSTER_NUMBER
    return bool(are_counts or (values % 1).any())


def declare(sample: Sample, index: int, transform: Transform) -> Channel:
    """The channel with this transform declared. Raises if its values cannot have come from it."""
    channel = sample.channels[index]
    if transform == UNCHANGED:
        if channel.transform == UNCHANGED:
            return channel
        is_marker = is_marker_channel(channel.name)
        scale = default_scale(channel.name, USUAL_TOP) if is_marker else UNCHANGED
        return replace(channel, transform=transform, scale=scale)
    stored = sample.store.column(index, slice(None, None, len(sample) // _RANGE_EVENTS + 1))
    top = float(stored.max(initial=0, where=np.isfinite(stored)))
    with np.errstate(over="ignore"):
        if channel.log_step or not transform.inverse(top) < _MAX_RAW:
            raise InputError(
                f"{sample.title} has values up to {top:.4g} in '{channel.label}', which that "
                f"{transform.kind} transform cannot have given. Correct "
                "`read_cohort(transformed=...)`, or declare the channel as raw: "
                f"`read_cohort(transformed={{{channel.label!r}: 'none'}})`."
            )
    return replace(
        channel, transform=transform, scale=transform, compensated=channel.compensated or None
    )


def in_instrument_units(sample: Sample) -> Sample:
    """The sample with its declared transforms undone, for a program that cannot undo them."""
    columns = [
        sample.values(index) / each.gain
        if each.is_curved
        else sample.store.column(index, ALL_EVENTS)
        for index, each in enumerate(sample.channels)
    ]
    channels = tuple(
        replace(each, log_step=0, transform=each.transform and UNCHANGED, compensated=None)
        for each in sample.channels
    )
    return replace(sample, channels=channels, store=ArrayStore(columns))
