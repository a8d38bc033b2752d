"""Which channels a search may gate on."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel, is_time, without_metal
from gatewright.data.errors import InputError, suggestion
from gatewright.data.panel import UNLABELLED, channels_without_stain
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import default_axis
from gatewright.data.scales import is_marker_channel
from gatewright.gates.labels import label_key

# The search looks at pairs of markers, so its cost grows quickly with their number.
MAX_MARKERS = 500
_NUMBERING = re.compile(
    r"(event|cell|row|orig(inal)?)?[ _.]?(id|index|num(ber)?|no|#|count)|event", re.I
)
_LABELLING = re.compile(
    r"label|cluster|population|cell[ _.]?type|flowsom|leiden|louvain|phenograph|umap|t-?sne"
    r"|^(class|sample|file|batch)([ _.]?(id|no|number|name))?$",
    re.IGNORECASE,
)
# A column with more distinct whole numbers than this is not taken for cluster labels.
_MAX_CLUSTERS = 100
# Events that are looked at to tell whether a column holds labels, or may be constant or a copy.
_SCREENED_EVENTS = 2000


def candidate_axes(
    sample: Sample,
    drawn: Iterable[Axis],
    allowed: Sequence[str],
    forbidden: Sequence[str],
    label_columns: Collection[str],
    dropped: Collection[str] = (),
) -> tuple[list[Axis], list[Axis], dict[str, str]]:
    """The axes to search, those of them that were named, and why others are left out.

    Axes are on the scales of any `drawn` gates. A channel that is left out by default comes back
    if it is `allowed` by its name, but not by a pattern. `dropped` are those that an export lacks.
    """
    by_channel = {axis.channel: axis for axis in drawn if not axis.ratio}
    matrix = next((axis.compensation for axis in by_channel.values() if axis.compensation), None)
    named, matching = _indices(sample, allowed)
    excluded = set.union(*_indices(sample, forbidden))
    unstained = channels_without_stain(sample)
    names = {*(channel.name for channel in sample.channels), *sample.annotations}
    misspelled = {label_key(column) for column in label_columns if column not in names}
    axes, left_out = {}, {}
    for index, channel in enumerate(sample.channels):
        reasons = {
            "forbidden": index in excluded,
            "a label": channel.name in label_columns
            or label_key(channel.name) in misspelled
            or bool(_LABELLING.search(channel.name)),
            "time": is_time(channel.name),
            "an event number": bool(_NUMBERING.fullmatch(channel.name)),
        }
        reason = next((why for why, holds in reasons.items() if holds), unstained.get(index))
        if reason == UNLABELLED and channel.name in by_channel:  # An analyst found a stain there.
            reason = None
        if not reason and channel.name in dropped:
            reason = "not in the export"
        if index not in named and (named or matching) and index not in matching:
            continue
        if reason and index not in named - excluded:
            left_out[channel.name if reason == UNLABELLED else channel.label] = reason
        else:
            usual = default_axis(sample, index)
            usual = replace(usual, compensation=matrix) if matrix else usual
            axis = by_channel.get(channel.name, usual)
            axes[index] = replace(axis, marker=axis.marker or channel.marker)
    if len(axes) > MAX_MARKERS:
        raise InputError(
            f"{sample.title} has over {MAX_MARKERS} markers. Choose some with `markers=...`."
        )
    return list(axes.values()), [axes[index] for index in named - excluded], left_out


def _indices(sample: Sample, names: Sequence[str]) -> tuple[set[int], set[int]]:
    """The channels that are named, and those that fit a pattern such as `CD*`."""
    named, matching = set(), set()
    spellings = [
        {each.casefold() for each in (channel.name, channel.label, without_metal(channel.label))}
        for channel in sample.channels
    ]
    for name in [names] if isinstance(names, str) else names:
        pattern = name.casefold()
        if {"*", "?"} & set(name) and not any(pattern in own for own in spellings):
            found = {i for i, own in enumerate(spellings) for s in own if fnmatchcase(s, pattern)}
            if not found:
                raise InputError(f"{sample.title} has no marker that fits '{name}'.")
            matching |= found
            continue
        try:
            named.add(find_channel(sample, Axis(name)))
        except InputError:
            hint = suggestion(name, (channel.label for channel in sample.channels))
            raise InputError(f"{sample.title} has no marker '{name}', or several.{hint}") from None
    return named, matching


def uninformative(
    values: Floats, names: Sequence[str], *, named: Collection[str]
) -> dict[int, str]:
    """The markers to leave out, by index, with the reason: constant, a copy, or a label.

    A marker that the user `named` is not taken for a label.
    """
    reasons: dict[int, str] = {}
    seen: dict[bytes, int] = {}
    screened = values[:, :_SCREENED_EVENTS]
    whole = (screened % 1 == 0).all(axis=1)
    # A column of a few distinct whole numbers holds labels. If most columns are whole, as raw ion
    # counts are, a dim marker looks the same, so only a column of two values is taken for labels.
    max_labels = 2 if whole.mean() > 0.5 else min(_MAX_CLUSTERS, screened.shape[1] // 5)
    for index, (row, start) in enumerate(zip(values, screened, strict=True)):
        twin = seen.setdefault(start.tobytes(), index)
        distinct = np.unique(start)
        if len(distinct) == 1 and row.min() == row.max():
            reasons[index] = "constant"
        elif twin != index and np.array_equal(row, values[twin]):
            reasons[index] = f"a copy of {names[twin]}"
        elif (
            names[index] not in named
            and whole[index]
            and len(distinct) <= max_labels
            and is_marker_channel(names[index])
        ):
            reasons[index] = "a label"
    return reasons
