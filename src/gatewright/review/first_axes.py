"""The channels that a new plot starts on."""

import re

from gatewright.clean.viability import VIABILITY
from gatewright.data.axis import Axis
from gatewright.data.channels import METAL, is_named_as, split_pulse
from gatewright.data.panel import event_length, is_mass, metal, scatter
from gatewright.data.sample import Sample
from gatewright.data.scales import is_marker_channel
from gatewright.gates.gating import Gating

_NO_ANTIBODY = re.compile(
    r"(?<![a-z])(bc|barcodes?|beads?|eq|dna|intercalator|b[ac]*kg\w*|vol|blank|empty|unused)"
    r"(?![a-z])",
    re.IGNORECASE,
)
# Palladium barcodes and the iridium intercalator, whatever they are called.
_REAGENT_METAL = re.compile(r"(Pd|Ir)\d{3}|\d{3}(Pd|Ir)")
# Most trees start with these, in these pairs.
_LINEAGE = ("CD3e?", "CD19", "CD4", "CD8a?")


def first_channels(gating: Gating, name: str, parent: str) -> list[str]:
    """Two channels: scatter or DNA until the events are cleaned up, and then unused markers."""
    sample, gates = gating.cohort[name], gating.gated(name).plain_gates
    axes = {each.path: gates.get(each.path, each).axes for each in gating.strategy}
    above = gating.strategy.needed_by([parent] if parent else [])
    used = _channels_of(sample, [axis for path in axes for axis in axes[path]])
    used_above = _channels_of(sample, [axis for path in above for axis in axes[path]])
    markers = _antibody_channels(sample)
    markers.sort(key=lambda i: (i in used_above, i in used, _lineage_rank(sample, i)))
    clean_up = _clean_up_channels(sample)
    # Forward scatter alone is a gate for single cells, which leaves debris in.
    is_cleaned = used_above.intersection(markers + clean_up[0 if is_mass(sample) else 1 :])
    ranked = [*([] if is_cleaned else clean_up), *markers, *clean_up, *range(len(sample.channels))]
    return [sample.channels[index].name for index in dict.fromkeys(ranked)][:2]


def _clean_up_channels(sample: Sample) -> list[int]:
    """Forward and side scatter, or the DNA channels, with event length if there is only one."""
    if is_mass(sample):
        found = [metal(sample, "Ir191"), metal(sample, "Ir193")]
        if found.count(None) == 1:
            found.append(event_length(sample))
    else:
        found = [scatter(sample, way, "area", "any", "height") for way in ("forward", "side")]
    return [index for index in found if index is not None]


def _antibody_channels(sample: Sample) -> list[int]:
    """One channel of each stain. Where markers are named, a channel without one is unstained."""
    stains: dict[str, int] = {}
    for index, (name, marker) in enumerate(sample.channel_names):
        words = f"{name} {marker}"
        is_reagent = _NO_ANTIBODY.search(words) or _REAGENT_METAL.search(name)
        if is_marker_channel(name) and not is_reagent and not VIABILITY.search(words):
            detector, pulse = split_pulse(name)
            if detector not in stains or pulse == "a":
                stains[detector] = index
    named = [index for index in stains.values() if _names_a_marker(*sample.channel_names[index])]
    return named or list(stains.values())


def _names_a_marker(name: str, marker: str) -> bool:
    """False where the marker only repeats the channel or its metal, as `120Sn` does."""
    is_metal = re.fullmatch(rf"{METAL}|\d+[A-Z][a-z]?", marker)
    return bool(marker) and not is_metal and not is_named_as(name, marker)


def _lineage_rank(sample: Sample, index: int) -> int:
    label = sample.channels[index].label
    found = (re.search(rf"(?<![a-z\d]){each}(?![a-z\d])", label, re.I) for each in _LINEAGE)
    return next((rank for rank, match in enumerate(found) if match), len(_LINEAGE))


def _channels_of(sample: Sample, axes: list[Axis]) -> set[int]:
    names = {axis.channel for axis in axes}
    return {index for index, channel in enumerate(sample.channels) if channel.name in names}
