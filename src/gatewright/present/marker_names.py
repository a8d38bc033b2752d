"""Markers' names for the axes of files that do not give them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from weakref import WeakKeyDictionary

from gatewright.data.axis import Axis
from gatewright.data.channels import name_key
from gatewright.gates.gating import Gating

# Finding them takes every sample's gates, and each sample's plots need them.
_FOUND: WeakKeyDictionary[Gating, dict[str, str]] = WeakKeyDictionary()


def named_axes(gating: Gating, axes: Iterable[Axis]) -> tuple[Axis, ...]:
    """The axes, where one without a marker has that on which all gates on its detector agree."""
    if (markers := _FOUND.get(gating)) is None:
        markers = _FOUND[gating] = _gated_markers(gating)
    return tuple(
        replace(a, marker=markers[a.channel]) if a.channel in markers and not a.marker else a
        for a in axes
    )


def _gated_markers(gating: Gating) -> dict[str, str]:
    axes = (own for gated in gating.samples.values() for own in gated.axes.values())
    pairs = sorted({(a.channel, a.marker) for own in axes for a in own if a.marker})
    spellings = Counter(channel for channel, _ in {(c, name_key(m)) for c, m in pairs})
    return {channel: marker for channel, marker in pairs if spellings[channel] == 1}
