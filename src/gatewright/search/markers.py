"""Which channels a search may gate on."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from gatewright.core.arrays import Floats, Mask
from gatewright.core.axis import Axis
from gatewright.core.channels import find_channel, is_time, usual_axis
from gatewright.core.errors import InputError
from gatewright.core.labels import label_key
from gatewright.core.sample import Sample

MAX_MARKERS = 500
_NUMBERING = re.compile(
    r"(event|cell|row|orig(inal)?)?[ _.]?(id|index|num(ber)?|no|#|count)|event", re.I
)
_LABELLING = re.compile(
    r"label|cluster|class$|population|cell[ _.]?type|sample|file|batch|flowsom|leiden|louvain"
    r"|phenograph|umap|t-?sne",
    re.IGNORECASE,
)


def candidate_axes(
    sample: Sample,
    drawn: Iterable[Axis],
    allowed: Sequence[str],
    forbidden: Sequence[str],
    label_columns: Collection[str],
) -> tuple[list[Axis], dict[str, str]]:
    """The axes to search, on the scales of any `drawn` gates, and why others are left out."""
    by_channel = {axis.channel: axis for axis in drawn if not axis.ratio}
    matrix = next((axis.compensation for axis in by_channel.values() if axis.compensation), None)
    chosen, barred = (
        {find_channel(sample, Axis(n)) for n in names} for names in (allowed, forbidden)
    )
    labels = set(map(label_key, label_columns))
    axes, left_out = [], {}
    for index, channel in enumerate(sample.channels):
        reasons = {
            "forbidden": index in barred,
            "a label": label_key(channel.name) in labels or bool(_LABELLING.search(channel.name)),
            "time": is_time(channel.name),
            "an event number": bool(_NUMBERING.fullmatch(channel.name)),
        }
        reason = next((why for why, holds in reasons.items() if holds), None)
        if (index in chosen - barred) if chosen else not reason:
            usual = usual_axis(sample, index)
            usual = replace(usual, compensation=matrix) if matrix else usual
            axes.append(by_channel.get(channel.name, usual))
        elif reason and not chosen:
            left_out[channel.label] = reason
    if len(axes) > MAX_MARKERS:
        raise InputError(
            f"{sample.title} has over {MAX_MARKERS} markers. Choose some with --marker."
        )
    return axes, left_out


def uninformative(
    values: Floats, is_target: Mask, names: Sequence[str], *, chosen: bool
) -> dict[int, str]:
    """Markers that their values show to be constant, copies, or, unless `chosen`, labels."""
    reasons: dict[int, str] = {}
    seen: dict[bytes, int] = {}
    glimpses, some_targets = values[:, :2000], np.flatnonzero(is_target)[:500]
    for index, (row, glimpse) in enumerate(zip(values, glimpses, strict=True)):
        twin = seen.setdefault(glimpse.tobytes(), index)
        distinct = np.unique(glimpse)
        if len(distinct) == 1 and row.min() == row.max():
            reasons[index] = "constant"
        elif twin != index and np.array_equal(row, values[twin]):
            reasons[index] = f"a copy of {names[twin]}"
        elif (
            not chosen
            and len(distinct) <= len(glimpse) // 5
            and (len(distinct) <= 2 or np.ptp(row[some_targets]) == 0)
            and (distinct % 1 == 0).all()
        ):
            reasons[index] = "a label"
    return reasons
