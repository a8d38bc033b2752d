"""Reading the controls' events on the detectors that they share."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.data.channels import METAL, name_key, pulse_parts
from gatewright.data.errors import InputError
from gatewright.data.panel import scatter
from gatewright.data.sample import Channel, Sample
from gatewright.data.scales import is_marker_channel
from gatewright.data.transforms import UNCHANGED
from gatewright.data.wording import counted, some_of

# Events read from a tube, evenly spaced. More would not move a median.
_MAX_EVENTS = 100_000
# Events. Fewer cannot hold both a stained and an unstained population.
MIN_EVENTS = 100
# Share of the range from which an event is off scale: the last of 256 log channels starts here.
_OFF_SCALE = 0.96
# Events at exactly the highest value that reveal a limit which the file does not state.
_PILE_EVENTS = 5
# Instrument units. A pile below this is a dark detector's rounding, and no limit.
_LOWEST_LIMIT = 100
# Instrument units. Controls with nothing brighter were transformed before they were saved.
_TRANSFORMED_TOP = 30
# Quantiles that lie among the negatives, even where those are only a third of a tube.
_LOW_QUANTILES = (0.05, 0.3)
# Standard deviations between those quantiles of a normal distribution.
_LOW_QUANTILE_SPAN = 1.12
# Share of the brightest value, as the least noise: negatives may all pile up on one value.
_MIN_NOISE = 5e-5
# Share of its background, as a detector's least noise: a constant offset is no signal.
_MIN_VARIATION = 0.1
_COMPENSATED = re.compile(r"(FJ)?Comp-|<.+>$")


@dataclass(frozen=True, eq=False)
class Tube:
    """One control's events, uncompensated and in instrument units.

    Attributes
    ----------
    values
        Events by detectors, without the events that are off scale.
    scatter
        The same events' forward and side scatter on a log scale. No columns if the file has none.
    off_scale
        The other events, by detectors.
    voltages
        By detector, where the file states them.
    """

    sample: Sample
    values: Floats
    scatter: Floats
    off_scale: Floats
    voltages: Mapping[str, float]


def shared_detectors(samples: Sequence[Sample]) -> tuple[tuple[Channel, ...], list[str]]:
    """The fluorescence detectors that every control has, and notes on any that were left out."""
    own = [{name_key(c.name): c for c in _detectors(sample)} for sample in samples]
    shared = tuple(c for key, c in own[0].items() if all(key in each for each in own))
    every = {key: channel.name for each in own for key, channel in each.items()}
    partial = [name for key, name in every.items() if not all(key in each for each in own)]
    lacking = [s.title for s, each in zip(samples, own, strict=True) if len(each) < len(every)]
    if len(shared) < 2:
        raise InputError(
            f"{some_of(lacking or [s.title for s in samples])}: the controls share fewer than two "
            "fluorescence detectors. Give the controls of one panel, with all of their channels."
        )
    if not partial:
        return shared, []
    return shared, [
        f"The matrix leaves out {some_of(partial)}, which {some_of(lacking)} did not record."
    ]


def _detectors(sample: Sample) -> list[Channel]:
    """One channel a detector: its area, or its height where it has no area. Never its width."""
    channels = [channel for channel in sample.channels if is_marker_channel(channel.name)]
    if done := [channel.name for channel in channels if _COMPENSATED.match(channel.name)]:
        raise InputError(
            f"{sample.title} is compensated already ('{done[0]}'). Give the instrument's own file."
        )
    if any(re.search(METAL, channel.name) for channel in channels):
        raise InputError(f"{sample.title} is from a mass cytometer. Give fluorescence controls.")
    pulses = [pulse_parts(channel.name) for channel in channels]
    with_area = {stem for stem, pulse in pulses if pulse == "A"}
    # Analogue instruments record every height, and one extra area for telling doublets.
    heights_lead = sum(pulse == "H" for _, pulse in pulses) > 2 * len(with_area)
    with_height = {stem for stem, pulse in pulses if pulse == "H"}
    spare, doubled = ("A", with_height) if heights_lead else ("H", with_area)
    kept = [
        channel
        for channel, (stem, pulse) in zip(channels, pulses, strict=True)
        if pulse != "W" and not (pulse == spare and stem in doubled)
    ]
    if twice := [key for key, uses in Counter(c.name for c in kept).items() if uses > 1]:
        raise InputError(
            f"{sample.title} has two channels called '{twice[0]}', which a matrix cannot tell "
            "apart. Export it with distinct names."
        )
    return kept


def check_size(sample: Sample) -> Sample:
    if len(sample) < MIN_EVENTS:
        raise InputError(
            f"{sample.title} has only {counted(len(sample), 'event')} and is left out. "
            "Record a few thousand."
        )
    return sample


def read_tube(sample: Sample, detectors: Sequence[Channel]) -> Tube:
    events = slice(None, None, -(-len(sample) // _MAX_EVENTS))
    places = {name_key(channel.name): index for index, channel in enumerate(sample.channels)}
    columns = [places[name_key(detector.name)] for detector in detectors]
    read = np.column_stack([sample.values(i, events) for i in (*columns, *_scatter(sample))])
    read = read[np.isfinite(read).all(axis=1)]
    if len(read) < MIN_EVENTS:
        raise InputError(f"{sample.title} is mostly missing values. Export it again.")
    values, scatter = read[:, : len(columns)], np.log(np.maximum(read[:, len(columns) :], 1))
    if values.max() < _TRANSFORMED_TOP:
        raise InputError(
            f"{sample.title} has no value above {_TRANSFORMED_TOP}, so it seems to be transformed. "
            "Spillover needs linear values: give the instrument's own file."
        )
    off = np.any(
        [_is_off_scale(values[:, n], sample.channels[i]) for n, i in enumerate(columns)], 0
    )
    voltages = {
        detector.name: float(text)
        for detector, index in zip(detectors, columns, strict=True)
        if re.fullmatch(r"\d+(\.\d*)?", text := sample.keywords.get(f"$P{index + 1}V", "").strip())
    }
    return Tube(sample, values[~off], scatter[~off], values[off], voltages)


def _scatter(sample: Sample) -> list[int]:
    """The first forward and the first side scatter channel, areas before heights."""
    found = (scatter(sample, each, "area", "any", "height") for each in ("forward", "side"))
    return [index for index in found if index is not None]


def _is_off_scale(values: Floats, channel: Channel) -> Mask:
    highest = values.max()
    top = np.inf if channel.scale == UNCHANGED else float(channel.scale.inverse(1))
    if highest > top / _OFF_SCALE:  # Floats may exceed the stated range, which is then no limit.
        top = np.inf
    piled = np.count_nonzero(values == highest) >= _PILE_EVENTS
    if piled and highest > max(values.min(), _LOWEST_LIMIT):
        top = min(top, highest)
    return values >= _OFF_SCALE * top


def detector_noise(tubes: Sequence[Tube]) -> Floats:
    """Each detector's standard deviation on unstained events, from the tube where it is least."""
    ends = np.array([np.quantile(tube.values, _LOW_QUANTILES, axis=0) for tube in tubes])
    top = max(tube.values.max() for tube in tubes)
    least = np.maximum(_MIN_NOISE * top, _MIN_VARIATION * ends[:, 0].min(axis=0))
    return np.maximum((ends[:, 1] - ends[:, 0]).min(axis=0) / _LOW_QUANTILE_SPAN, least)


def changed_voltages(tubes: Mapping[str, Tube]) -> dict[str, list[str]]:
    """For each tube that differs from most, its changes, such as `PE-A 450 V for 500 V`."""
    changes: dict[str, list[str]] = {}
    for detector in dict.fromkeys(name for tube in tubes.values() for name in tube.voltages):
        stated = {
            n: tube.voltages[detector] for n, tube in tubes.items() if detector in tube.voltages
        }
        usual = Counter(stated.values()).most_common(1)[0][0]
        for name, volts in stated.items():
            if volts != usual:
                changes.setdefault(name, []).append(f"{detector} {volts:g} V for {usual:g} V")
    return changes
