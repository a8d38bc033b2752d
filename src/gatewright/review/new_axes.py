"""The axes on which a new gate is drawn."""

from dataclasses import replace

from gatewright.data.axis import UNLIMITED, Axis
from gatewright.data.channels import find_channel
from gatewright.data.errors import InputError
from gatewright.data.matrices import applied_matrix
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import default_axis
from gatewright.data.scales import named_scale
from gatewright.data.transforms import UNCHANGED, Linear, Logicle, Transform
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating


def choose_axis(sample: Sample, gated: GatedSample, channel: str, scale: str) -> Axis:
    """Return a channel's axis from the sample's gates, or else its default axis.

    A `scale` that is not empty replaces the axis's scale.
    """
    drawn = [axis for placed in gated.gates.values() for axis in placed.gate.axes if not axis.ratio]
    axis = next((each for each in drawn if each.channel == channel), None)
    if axis is None:
        names = [each.name for each in sample.channels]
        index = names.index(channel) if channel in names else find_channel(sample, Axis(channel))
        axis = default_axis(sample, index)
        like_others = replace(axis, compensation=gated.compensation)
        axis = like_others if axis.compensation or applied_matrix(sample, like_others) else axis
    if not scale:
        return axis
    transform = _with_instrument_range(named_scale(scale), axis.transform)
    # Events at or below zero pile up on the edge of a log axis, where a gate can take them in.
    return replace(
        axis, transform=transform, limits=(0, 1) if transform.kind == "log" else UNLIMITED
    )


def match_sibling_axes(
    gating: Gating, sample: str, parent: str, axes: tuple[Axis, ...], *, scale_chosen: bool
) -> tuple[Axis, ...]:
    """Reuse the axes of a sibling on the same channels, since siblings are learned together.

    `scale_chosen` means that the user chose a scale. It is refused if the sibling's differs.
    """
    for each in gating.strategy:
        placed = gating.gated(sample).gates.get(each.path)
        theirs = {axis.channel: axis for axis in (placed.gate if placed else each).axes}
        if each.parent == parent and theirs.keys() == {axis.channel for axis in axes}:
            if scale_chosen and any(
                axis.transform != theirs[axis.channel].transform for axis in axes
            ):
                raise InputError(
                    f"'{each.name}' is on these channels already, so a new gate must share its "
                    "scales. Choose the usual scale for both axes."
                )
            return tuple(theirs[axis.channel] for axis in axes)
    return axes


def _with_instrument_range(named: Transform, usual: Transform) -> Transform:
    """A named scale that ends where the instrument's range does."""
    if usual == UNCHANGED or not isinstance(usual, Linear | Logicle):
        return named
    top = float(usual.inverse(1))
    if isinstance(named, Linear):
        return Linear(0, top)
    return named if named.kind == "arcsinh" else replace(named, top=top)
