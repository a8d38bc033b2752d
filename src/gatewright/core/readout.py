"""A gated sample's values for other analyses: compensated as its gates were, and untransformed."""

from collections import Counter
from collections.abc import Sequence

from gatewright.core.arrays import Floats
from gatewright.core.axis import Axis, Compensation
from gatewright.core.compensation import Spillover
from gatewright.core.gating import GatedSample
from gatewright.core.positions import read_positions
from gatewright.core.sample import Channel, Sample


def marker_values(
    sample: Sample, gated: GatedSample, only: Sequence[Channel] = ()
) -> dict[str, Floats]:
    """All channels' values, or `only` some, in instrument units, by marker where that is unique."""
    used = (axis.compensation for each in gated.gates.values() for axis in each.gate.axes)
    compensation: Compensation = next(filter(None, used), None) or "file"
    uses = Counter(channel.label for channel in sample.channels)
    axes = {
        channel.label if uses[channel.label] == 1 else channel.name: Axis(
            channel.name, channel.marker, compensation=compensation
        )
        for channel in only or sample.channels
    }
    if isinstance(compensation, Spillover) and not only:
        unmixed = [name for name in compensation.sources if name not in compensation.detectors]
        axes |= {name: Axis(name, compensation=compensation) for name in unmixed}
    positions = read_positions(sample, axes.values(), finite=False)
    return {name: positions[axis] for name, axis in axes.items()}
