"""Which of a file's channels are scatter, DNA, beads, barcodes, pulse shapes or empty."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import METAL, name_key, without_prefix
from gatewright.data.positions import read_positions
from gatewright.data.sample import ALL_EVENTS, Sample
from gatewright.data.sample_axes import default_axis
from gatewright.data.scales import MASS_COFACTOR, USUAL_TOP, default_scale, is_marker_channel
from gatewright.data.transforms import Arcsinh, Linear
from gatewright.data.units import looks_transformed, value_range

# Fewer channels with a metal's name may be a coincidence.
_MIN_METALS = 3
_SCATTER = {
    "forward": r"fsc?|forsc|fals|forward ?scatter",
    "side": r"ssc?|orthsc|bsc|side ?scatter",
}
_PULSES = {
    "area": r"a|area|int|lina|loga",
    "height": r"h|height|peak|linh|logh",
    "width": r"w|width|tof",
    "any": r"",
}
UNLABELLED = "no marker"
GAUSSIAN = ("Center", "Offset", "Width", "Residual")
_EVENT_LENGTH = r"(event|cell)[ _]?length"
# These two are matched with a name's key. `CD14_EQ` is a stain that shares the beads' metal.
_BEADS = re.compile(r"(eq\d?|norm)?beads?(\d*|dist)|eq\d?")
_NO_STAIN = re.compile(r"[\W_]*|na|nan|none|null|empty\d*|blank\d*|unused\d*|open|background")
_BARCODE = re.compile(r"(?<![a-z])(bc(?![a-z])|barcod)|^mahalanobis", re.IGNORECASE)
_BARE_METAL = re.compile(rf"\(?{METAL}")
_ANY_SCATTER = re.compile(rf"({'|'.join(_SCATTER.values())})(?![a-z])", re.IGNORECASE)
# Channels that name a stain, in a small panel and a large one. With fewer, the names of the others
# may just not have been typed.
_MIN_LABELLED = 2, 3
Pulse = Literal["area", "height", "width", "any"]


def is_mass(sample: Sample) -> bool:
    return sum(bool(re.search(METAL, c.name)) for c in sample.channels) >= _MIN_METALS


def channel_named(sample: Sample, pattern: str) -> int | None:
    """The first channel whose whole name fits, ignoring case."""
    return _first_named(sample.channel_names, pattern)


@lru_cache(maxsize=1024)
def _first_named(channels: tuple[tuple[str, str], ...], pattern: str) -> int | None:
    names = (name.removeprefix("FJComp-").strip() for name, _ in channels)
    return next((i for i, n in enumerate(names) if re.fullmatch(pattern, n, re.IGNORECASE)), None)


def scatter(sample: Sample, direction: str, *pulses: Pulse) -> int | None:
    """The `forward` or `side` scatter channel, as the first of these measures that the file has."""

    def first(detectors: list[str], measures: list[str]) -> int | None:
        names = (rf"{d}[-_ ]?({m})([-_ ]?(lin|log))?" for d in detectors for m in measures)
        return next((i for n in names if (i := channel_named(sample, n)) is not None), None)

    # Of several detectors, the unnumbered or else the first.
    detectors = [f"({_SCATTER[direction]})", rf"({_SCATTER[direction]}) ?\d+"]
    if first(detectors, ["|".join(_PULSES.values())]) is None:
        # Only detectors that are named after their laser or filter: `VSSC-A`, `FSC 488/10-A`.
        detectors = [rf"[a-z]?(?=.sc)({_SCATTER[direction]})([_ (][^-]{{2,}}|-[bv])?"]
    return first(detectors, [_PULSES[pulse] for pulse in pulses])


def metal(sample: Sample, *isotopes: str) -> int | None:
    """The channel of the first of these isotopes, such as `Ir191`, that the file has."""
    for isotope in isotopes:
        element, mass = isotope[:2], isotope[2:]
        name = rf"(.*[^a-z\d])?({element}{mass}|{mass}{element})(\)?D[id])?([^a-z\d].*)?"
        if (found := channel_named(sample, name)) is not None:
            return found
    return None


def event_length(sample: Sample) -> int | None:
    return channel_named(sample, _EVENT_LENGTH)


def channels_without_stain(sample: Sample) -> dict[int, str]:
    """The channels that say nothing of a cell's kind, by index, with what each is."""
    gaussian = {channel_named(sample, name) for name in GAUSSIAN} - {None}
    # On a flow cytometer, a lone `Width` is the scatter pulse's, and can be sorted on.
    gaussian = gaussian if is_mass(sample) or len(gaussian) > 1 else set()
    found = {index: "a Gaussian parameter" for index in gaussian if index is not None}
    if (length := event_length(sample)) is not None:
        found[length] = "a pulse's length"
    stains = {
        index: channel
        for index, channel in enumerate(sample.channels)
        if is_marker_channel(channel.name) and not _ANY_SCATTER.match(channel.name)
    }
    found |= {i: "beads" for i, c in stains.items() if _BEADS.fullmatch(name_key(c.label))}
    found |= {i: "a barcode" for i, c in stains.items() if _BARCODE.search(c.label)}
    labelled = {i for i, c in stains.items() if _names_a_stain(c.marker, c.name)}
    enough = np.clip(len(stains) / 2, *_MIN_LABELLED)
    if len(labelled) < enough:  # A table has its markers as the columns' names.
        labelled = {i for i, c in stains.items() if not _BARE_METAL.fullmatch(c.name)}
    if len(labelled) >= enough:
        found = dict.fromkeys(stains.keys() - labelled, UNLABELLED) | found
    return found


def _names_a_stain(marker: str, detector: str) -> bool:
    """False for a placeholder, and for `120Sn` on `Sn120Di` or `FITC` on `FITC-A`."""

    def words(name: str) -> set[str]:
        return set(re.findall(r"[a-z]+|\d+", without_prefix(name).casefold())) - {"di", "dd", "a"}

    is_repeat = words(marker) == words(detector) and "cd" not in words(marker)
    return not (is_repeat or _NO_STAIN.fullmatch(name_key(marker)))


def axes_and_ends(sample: Sample, *channels: int) -> tuple[tuple[Axis, ...], Floats]:
    """The channels' usual axes, and the least and the greatest position on each."""
    axes = tuple(_axis(sample, index) for index in channels)
    pairs = zip(channels, axes, strict=True)
    return axes, np.transpose([_ends(sample, index, axis) for index, axis in pairs])


def _axis(sample: Sample, index: int) -> Axis:
    axis = default_axis(sample, index)
    if not isinstance(axis.transform, Linear) or sample.adjustments.scales:
        return axis
    if is_marker_channel(axis.channel):  # A table's columns have no scale of their own.
        is_raw = not is_transformed(sample, index)
        return replace(axis, transform=default_scale(axis.channel, USUAL_TOP)) if is_raw else axis
    # A mass cytometer's pulses may fill a ten-thousandth of their stated range.
    return (
        replace(axis, transform=Arcsinh.with_cofactor(MASS_COFACTOR)) if is_mass(sample) else axis
    )


def is_transformed(sample: Sample, index: int) -> bool:
    """Whether a marker's values seem to be on a display scale that is not known."""
    if not isinstance(sample.channels[index].scale, Linear):
        return False
    ends = value_range(sample, index)
    return ends is not None and looks_transformed(ends)


def _ends(sample: Sample, index: int, axis: Axis) -> Floats:
    if len(sample) and not axis.compensation:
        stored = sample.store.column(index, ALL_EVENTS)
        values = sample.values(index, np.array([stored.argmin(), stored.argmax()]))
        if np.isfinite(ends := axis.transform.forward(values)).all():
            return ends
    places = read_positions(sample, [axis], finite=False)[axis]
    places = places[np.isfinite(places)]
    return np.array([places.min(), places.max()] if len(places) else [0.0, 1.0])
