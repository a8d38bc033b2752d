"""The axes on which a new gate is drawn."""

from dataclasses import replace

from gatewright.data.axis import UNLIMITED, Axis
from gatewright.data.errors import InputError
from gatewright.data.sample import Sample
from gatewright.data.scales import named_scale
from gatewright.data.transforms import UNCHANGED, Linear, Logicle, Transform
from gatewright.gates.gating import Gating
from gatewright.present.figures.channels import own_axis


def choose_axis(
    gating: Gating, sample: Sample, parent: str, channel: str, scale: str, gate: str = ""
) -> Axis:
    """Return a channel's axis as figures show it, which is that of `gate` if it has the channel.

    A `scale` that is not empty replaces the axis's scale.
    """
    axis = own_axis(gating, sample, Axis(channel), parent, gate)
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
