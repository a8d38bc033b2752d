"""Finding an axis's channel in a sample whose names may be spelled or ordered differently."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from gatewright.data.axis import Axis
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError, MissingChannelError, closest
from gatewright.data.sample import Sample

_ELEMENTS = "Rh|Pd|Cd|In|Sn|Te|I|Xe|Cs|Ba|La|Ce|Pr|Nd|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb|Lu|Os|Ir|Pt|Pb|Bi"
METAL = rf"(?:[12]\d\d(?:{_ELEMENTS})|(?:{_ELEMENTS})[12]\d\d|89Y|Y89)\)?(?:Di|Dd)?"
_METAL_TAG = re.compile(rf"^{METAL}[ _:-]+(?=\w)|(?<=\w)[ _:(-]+{METAL}\)?$")
_DYES = (
    r"FITC|PE|APC|PerCP|ECD|H7|PC[57](\.5)?|Cy\d(\.?5)?|Pac(ific)? ?(Blue|Orange)|Texas ?Red"
    r"|(BV|BUV|BB|AF|CF|RB|R|V|Alexa( ?Fluor)?|eFluor|eF|Qdot|Dazzle|Fire|Super ?Bright) ?\d{3}"
)
_DYE_TAG = re.compile(rf"(?<![a-z\d])({_DYES})(?![a-z\d])", re.IGNORECASE)
_TIME_NAMES = {"time", "hdrt"}
_UNREAD_LETTER = "\N{REPLACEMENT CHARACTER}"


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A name without its letter case, punctuation or metal tag: `174Yb_HLA-DR` is `hladr`.

    A sign stays, so that the label column `CD4+` is never taken for the marker.
    """
    name = unicodedata.normalize("NFKC", name)
    return re.sub(r"[^\w+-]|_|-(?!$)", "", _METAL_TAG.sub("", name.strip())).casefold() or name


@lru_cache(maxsize=4096)
def _undyed_key(name: str) -> str:
    """`CD4 PE-Cy7` is `cd4`. What is left of a detector's name, such as `PE-A`, is no marker."""
    key = name_key(_DYE_TAG.sub(" ", name).strip(" -_"))
    return key if len(key) > 1 else name_key(name)


def _ascii_key(name: str) -> str:
    """Version 0.2.0 could not read Latin-1 letters, and its runs and models have such names."""
    return name_key(name.encode("ascii", errors="ignore").decode())


def is_time(name: str) -> bool:
    return name_key(name) in _TIME_NAMES


@lru_cache(maxsize=4096)
def _channels_for(
    names: tuple[tuple[str, str], ...], channel: str, label: str
) -> tuple[list[int], list[int]]:
    """Among channels by name and marker: those that fit an axis, and those on its detector.

    It is cached, since a study's samples share a panel.
    """

    def called(key: Callable[[str], str]) -> list[int]:
        wanted = key(label)
        return [i for i, (name, own) in enumerate(names) if wanted in (key(name), key(own or name))]

    on_detector = [i for i, (name, _) in enumerate(names) if name_key(name) == name_key(channel)]
    found = called(name_key) or called(_undyed_key)
    if not found and _UNREAD_LETTER in label:
        found = called(_ascii_key)
    found = found or [index for index in on_detector if not names[index][1]]
    found = [index for index in found if index in on_detector] or found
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
        remedy = "Change the heading in the file" if alike else "Pass --rename CHANNEL=unused"
        raise InputError(
            f"{sample.title} has '{axis.label}' on more than one channel: {names}. "
            f"{remedy} for each that is not meant."
        )
    if name_key(axis.label) in map(name_key, sample.annotations):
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
    raise MissingChannelError(f"{sample.title} has no marker '{axis.label}'. {remedy}")


def same_channel(a: Axis, b: Axis) -> bool:
    """Whether two samples' axes show the same thing."""
    names = [
        (each.marker,) if a.marker and b.marker else (each.channel, each.label) for each in (a, b)
    ]
    return bool(set(map(_undyed_key, names[0])) & set(map(_undyed_key, names[1])))


def is_unmixed(axis: Axis) -> bool:
    """Whether the axis is a spectral matrix's fluorochrome, and so no channel of the file."""
    matrix = axis.compensation
    return isinstance(matrix, Spillover) and axis.channel in {*matrix.sources} - {*matrix.detectors}


def with_given_matrix(sample: Sample, axis: Axis) -> Axis:
    """The axis with the matrix that the user gave for the sample, if it takes one."""
    given = sample.adjustments.spillover
    return replace(axis, compensation=given) if axis.compensation and given else axis


def resolve_axis(sample: Sample, axis: Axis) -> Axis:
    """The axis by this sample's names, and with the matrix that the user gave for it, if any."""
    axis = with_given_matrix(sample, axis)
    if is_unmixed(axis):
        return axis
    channel = sample.channels[find_channel(sample, axis)]
    return replace(axis, channel=channel.name, marker=channel.marker or axis.marker)


def respell_matrix(sample: Sample, matrix: Spillover) -> Spillover:
    """The matrix by the sample's names. FlowJo writes `670/30-A` as `670_30-A`."""
    spelled = {name_key(channel.name): channel.name for channel in sample.channels}
    sources, detectors = (
        tuple(spelled.get(name_key(name), name) for name in names)
        for names in (matrix.sources, matrix.detectors)
    )
    same = (sources, detectors) == (matrix.sources, matrix.detectors)
    return matrix if same else replace(matrix, sources=sources, detectors=detectors)


def default_axis(sample: Sample, index: int) -> Axis:
    """A channel on its own scale, compensated if the sample's matrix covers it."""
    channel, matrix = sample.channels[index], sample.spillover
    covered = matrix is not None and name_key(channel.name) in map(name_key, matrix.sources)
    return Axis(channel.name, channel.marker, channel.scale, "file" if covered else None)
