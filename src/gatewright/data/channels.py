"""Finding an axis's channel in a sample whose names may be spelled or ordered differently."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable
from functools import lru_cache

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError, MissingChannelError, closest
from gatewright.data.sample import Sample

_ELEMENTS = "Rh|Pd|Cd|In|Sn|Te|I|Xe|Cs|Ba|La|Ce|Pr|Nd|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb|Lu|Os|Ir|Pt|Pb|Bi"
# Early instruments summed a range of masses, as in `CD3(110:114)Dd`.
METAL = (
    rf"(?:[12]\d\d(?:{_ELEMENTS})|(?:{_ELEMENTS})[12]\d\d|89Y|Y89|1\d\d:1\d\d(?=\)D))"
    r"\)?(?:Di|Dd)?"
)
_MASS_CHANNEL = re.compile(rf"{METAL}|\d\)?D[di]$")
_COMPENSATED_PREFIX = re.compile(r"(FJ)?Comp[-_.](?=.)", re.IGNORECASE)
_PULSE = re.compile(r"(.+)[-_. ](A|H|W|Area|Height|Width)", re.IGNORECASE)
_METAL_TAG = re.compile(rf"^{METAL}[ _:-]+(?=\w)|(?<=\w)[ _:(-]+{METAL}\)?$")
_DYES = (
    r"FITC|PE|APC|PerCP|ECD|H7|PC[57](\.5)?|Cy\d(\.?5)?|Pac(ific)? ?(Blue|Orange)|Texas ?Red"
    r"|(BV|BUV|BB|AF|CF|RB|R|V|Alexa( ?Fluor)?|eFluor|eF|Qdot|Dazzle|Fire|Super ?Bright) ?\d{3}"
)
_DYE_TAG = re.compile(rf"(?<![a-z\d])({_DYES})(?![a-z\d])", re.IGNORECASE)
_TIME_NAMES = {"time", "hdrt"}
_UNDECODED_LETTER = "\N{REPLACEMENT CHARACTER}"


def without_metal(name: str) -> str:
    """`174Yb_HLA-DR` is `HLA-DR`."""
    return _METAL_TAG.sub("", name.strip())


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A name without its letter case, punctuation or metal tag: `174Yb_HLA-DR` is `hladr`.

    A sign stays, so that the label column `CD4+` is never taken for the marker.
    """
    name = unicodedata.normalize("NFKC", name)
    return re.sub(r"[^\w+-]|_|-(?!$)", "", without_metal(name)).casefold() or name


@lru_cache(maxsize=4096)
def _key_without_dye(name: str) -> str:
    """`name_key` without the dye: `CD4 PE-Cy7` is `cd4`. A detector, `PE-Area`, stays whole."""
    name = without_prefix(name)
    is_detector = _DYE_TAG.match(name) and _PULSE.fullmatch(name)
    key = "" if is_detector else name_key(_DYE_TAG.sub(" ", name).strip(" -_"))
    return key if len(key) > 1 else name_key(name)


def _ascii_key(name: str) -> str:
    """`name_key` of the ASCII letters, for names in which version 0.2.0 lost Latin-1 ones."""
    return name_key(name.encode("ascii", errors="ignore").decode())


@lru_cache(maxsize=4096)
def is_mass(name: str) -> bool:
    """Whether a channel is a mass cytometry channel, judging by its name."""
    return bool(_MASS_CHANNEL.search(name))


@lru_cache(maxsize=4096)
def has_compensated_name(name: str) -> bool:
    """Whether a name has the prefix, such as `Comp-`, that FlowJo gives a compensated channel."""
    return bool(_COMPENSATED_PREFIX.match(name))


def without_prefix(name: str) -> str:
    """`FJComp-PE-A` is `PE-A`."""
    prefix = _COMPENSATED_PREFIX.match(name)
    return name[prefix.end() :] if prefix else name


@lru_cache(maxsize=4096)
def detector_key(name: str) -> str:
    """`name_key` of the detector, whether or not its channel is compensated."""
    return name_key(without_prefix(name))


def pulse_parts(name: str) -> tuple[str, str]:
    """`PE-A` is `PE` and `A`. The letter is empty where the name gives no pulse measure."""
    parts = _PULSE.fullmatch(name)
    return (parts[1], parts[2][0].upper()) if parts else (name, "")


@lru_cache(maxsize=4096)
def split_pulse(name: str) -> tuple[str, str]:
    """A detector's key, and `a`, `h` or `w` for area, height or width: `PE-Area` is `pe`, `a`."""
    detector, pulse = pulse_parts(name)
    return detector_key(detector), pulse.lower()


def is_named_as(name: str, marker: str) -> bool:
    """Whether a channel's own name is the marker's, as in most tables."""
    return _key_without_dye(name) == _key_without_dye(marker)


def is_time(name: str) -> bool:
    return name_key(name) in _TIME_NAMES


@lru_cache(maxsize=4096)
def _channels_for(
    names: tuple[tuple[str, str], ...], channel: str, label: str
) -> tuple[list[int], list[int]]:
    """The indices of the channels that match an axis, and of those on the axis's detector.

    `names` holds each channel's name and marker. Cached, since a study's samples share a panel.
    """

    def matching(key: Callable[[str], str]) -> list[int]:
        wanted = key(label)
        return [i for i, (name, own) in enumerate(names) if wanted in (key(name), key(own or name))]

    on_detector = [i for i, (name, _) in enumerate(names) if name_key(name) == name_key(channel)]
    on_detector = on_detector or [
        i for i, (name, _) in enumerate(names) if detector_key(name) == detector_key(channel)
    ]
    found = matching(name_key) or matching(_key_without_dye)
    if not found and _UNDECODED_LETTER in label:
        found = matching(_ascii_key)
    found = found or [i for i in on_detector if not names[i][1] or label == channel]
    found = [index for index in found if index in on_detector] or found
    detector, pulse = split_pulse(channel)
    if pulse:  # A detector's area and height often share a marker, and are not the same values.
        parts = {index: split_pulse(names[index][0]) for index in found}
        found = [i for i in found if parts[i][1] == pulse] or [
            i for i in found if parts[i][0] != detector or not parts[i][1]
        ]
    return [index for index in found if names[index][0] == channel] or found, on_detector


def find_channel(sample: Sample, axis: Axis) -> int:
    """The index of the axis's channel: by marker, or by detector where a marker name is absent."""
    channels = sample.channels
    found, on_detector = _channels_for(sample.channel_names, axis.channel, axis.label)
    if len(found) == 1:
        return found[0]
    if found:
        names = " and ".join(f"'{channels[index].name}'" for index in found)
        alike = len({name_key(channels[index].name) for index in found}) == 1
        remedy = (
            "Change the heading in the file"
            if alike
            else "Pass `read_cohort(rename={'CHANNEL': 'unused'})`"
        )
        raise InputError(
            f"{sample.title} has '{axis.label}' on more than one channel: {names}. "
            f"{remedy} for each that is not meant."
        )
    if name_key(axis.label) in map(name_key, sample.annotations):
        raise InputError(
            f"{sample.title} has text, not numbers, in the column '{axis.label}'. Save plain "
            "numbers, with one kind of decimal mark and no thousands separators."
        )
    if not on_detector and any(name_key(each.marker) == name_key(axis.label) for each in channels):
        raise MissingChannelError(
            f"{sample.title} has '{axis.label}', but not its channel '{axis.channel}'. Export the "
            "file with all of its channels."
        )
    guess = likely_name(sample, axis)
    remedy = (
        f"Closest: '{guess}'. Pass `read_cohort(rename={{{guess!r}: {axis.label!r}}})` if they "
        "are the same."
        if guess
        else "List its channels with `gatewright inspect`, and pass "
        "`read_cohort(rename={'OLD': 'NEW'})`."
    )
    raise MissingChannelError(f"{sample.title} has no marker '{axis.label}'. {remedy}")


def likely_name(sample: Sample, axis: Axis, taken: Container[str] = ()) -> str | None:
    """What a sample may call a marker that it lacks: the name on that detector, or the closest."""
    labels = [channel.label for channel in sample.channels]
    on_detector = (
        labels[i] for i in _channels_for(sample.channel_names, axis.channel, axis.label)[1]
    )
    free = [label for label in labels if label not in taken]
    return next((label for label in on_detector if label in free), None) or closest(
        axis.label, free
    )


def same_channel(a: Axis, b: Axis) -> bool:
    """Whether two samples' axes show the same thing."""
    names = [
        (each.marker,) if a.marker and b.marker else (each.channel, each.label) for each in (a, b)
    ]
    return bool(set(map(_key_without_dye, names[0])) & set(map(_key_without_dye, names[1])))


def counterpart(axis: Axis, others: Iterable[Axis]) -> Axis | None:
    """The axis among `others` that shows the same marker, on the same channel if possible."""
    alike = [each for each in others if same_channel(axis, each)]
    pulse = split_pulse(axis.channel)[1]
    return max(
        alike,
        key=lambda each: (each.channel == axis.channel, split_pulse(each.channel)[1] == pulse),
        default=None,
    )
