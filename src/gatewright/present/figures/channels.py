"""The axes of a figure: a marker's name as each sample's own axis, on one scale and one range."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import UNLIMITED, Axis
from gatewright.data.channels import find_channel, is_mass, name_key
from gatewright.data.errors import InputError, MissingChannelError, suggestion
from gatewright.data.matrices import applied_matrix, is_unmixed
from gatewright.data.names import text_key
from gatewright.data.positions import Positions
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import default_axis
from gatewright.data.scales import named_scale
from gatewright.data.transforms import Transform
from gatewright.data.wording import some_of
from gatewright.gates.frame import Frame
from gatewright.gates.gate import Gate
from gatewright.gates.gating import Gating
from gatewright.gates.marker_values import marker_axes
from gatewright.gates.membership import Membership
from gatewright.gates.reprojection import shape_on
from gatewright.gates.shapes import Shape
from gatewright.gates.strategy import ROOT
from gatewright.present.marker_names import named_axes
from gatewright.present.panels import choose_frame

Scales = Mapping[str, str | Transform]
Ranges = Mapping[str, tuple[float, float]]

# Events that set a frame, of each sample and of the population that is shown.
_FRAMING_EVENTS = 10_000
# As a share of the frame. It reaches this much further for a population's outermost events.
_MAX_WIDENING = 0.15
# So many gates fill a plot, and get this share of it above and below them for their labels.
_MANY_GATES = 3
_LABEL_ROOM = 0.15


@dataclass(frozen=True)
class Display:
    """The user's scales, ranges in instrument units, and labels, by marker or channel."""

    scales: Scales = field(default_factory=dict)
    ranges: Ranges = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)

    def check(self, axes: Iterable[Axis]) -> None:
        """Refuse a setting that applies to none of a figure's axes."""
        shown = list(axes)
        for name in (*self.scales, *self.ranges, *self.labels):
            if not any(_is_called(axis, name) for axis in shown):
                labels = ", ".join(dict.fromkeys(axis.label for axis in shown))
                raise InputError(
                    f"'{name}' has a scale, range or label, but the axes are {labels}."
                )

    def scaled(self, axis: Axis) -> Axis:
        for name, scale in self.scales.items():
            if _is_called(axis, name):
                transform = named_scale(scale) if isinstance(scale, str) else scale
                return replace(axis, transform=transform, limits=UNLIMITED)
        return axis

    def labelled(self, axis: Axis) -> Axis:
        """The axis under the user's label. It is only for drawing, and finds no channel."""
        labels = (label for name, label in self.labels.items() if _is_called(axis, name))
        return replace(axis, marker=next(labels, axis.marker))

    def shared_frame(self, axes: Sequence[Axis], frames: Iterable[Frame]) -> Frame:
        """The frame that holds all of these, except on an axis that has been given a range."""
        ends = np.array([(frame.low, frame.high) for frame in frames])
        bounds = np.transpose([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])
        for own, axis in zip(bounds, axes, strict=True):
            for name, values in self.ranges.items():
                if _is_called(axis, name):
                    own[:] = axis.transform.forward(values)
                    if not (np.isfinite(own).all() and own[0] < own[1]):
                        raise InputError(
                            f"The range of {name} must run from a lower number to a higher one, "
                            "and be above 0 on a log scale."
                        )
        return Frame(tuple(bounds[:, 0].tolist()), tuple(bounds[:, 1].tolist()))


def named_axis(gating: Gating, samples: Sequence[str], name: str, parent: str) -> Axis:
    """A marker's or channel's axis in the first of these samples that has it."""
    known = dict[str, None]()
    for sample in map(gating.cohort.__getitem__, samples):
        axes = named_axes(gating, marker_axes(sample, gating.gated(sample.name)).values())
        found = [axis for axis in axes if axis.channel == name]
        found = found or [axis for axis in axes if _is_called(axis, name)]
        if len(found) > 1:
            channels = some_of([f"'{axis.channel}'" for axis in found])
            raise InputError(f"{sample.title} has '{name}' on {channels}. Name one of those.")
        with suppress(MissingChannelError):
            like = found[0] if found else Axis(name)
            axis = own_axis(gating, sample, like, parent)
            return replace(axis, marker=axis.marker or like.marker)
        known |= dict.fromkeys(axis.label for axis in axes)
    hint = suggestion(name, known) or " List them with `gatewright inspect`."
    raise MissingChannelError(f"No chosen sample has a marker or channel '{name}'.{hint}")


def own_axis(gating: Gating, sample: Sample, like: Axis, parent: str, gate: str = "") -> Axis:
    """The axis on which a sample's gates show this channel, or else its usual one.

    `gate` comes first, then those of `parent`'s children. Values are compensated as the gates are.
    """
    gated = gating.gated(sample.name)
    paths = sorted(gated.gates, key=lambda p: (p != gate, gating.strategy[p].parent != parent))
    drawn = [axis for path in paths for axis in gated.gates[path].gate.axes]
    unmixed = filter(is_unmixed, marker_axes(sample, gated).values())
    for axis in (*filter(is_unmixed, drawn), *unmixed):
        if _is_called(axis, like.channel):
            return axis if axis in drawn else replace(axis, transform=named_scale("logicle"))
    index = find_channel(sample, like)
    for axis in drawn:
        if (
            axis.ratio == like.ratio
            and not is_unmixed(axis)
            and find_channel(sample, axis) == index
        ):
            return axis
    usual = default_axis(sample, index)
    as_gated = replace(usual, compensation=gated.compensation, ratio=like.ratio)
    return as_gated if usual.compensation or applied_matrix(sample, as_gated) else usual


def on_scale_of(axis: Axis, shared: Axis) -> Axis:
    return replace(axis, transform=shared.transform, limits=shared.limits)


def gates_on(gating: Gating, sample: Sample, parent: str, axes: Sequence[Axis]) -> dict[str, Gate]:
    """The gates of `parent`'s children that use these axes, or just one of them.

    A gate on more axes is drawn by its first two.
    """

    positions = Positions(sample)

    def values_of(axis: Axis) -> object:
        return axis.channel, axis.ratio, positions.weights_of(axis).tolist()

    shown = list(map(values_of, axes))
    return {
        path: gate
        for path, gate in gating.gated(sample.name).plain_gates.items()
        if gating.strategy[path].parent == parent
        and gate.axes
        and all(values_of(axis) in shown for axis in gate.axes[:2])
    }


def frame_for(
    membership: Membership, axes: tuple[Axis, ...], points: Floats, gates: Iterable[Gate]
) -> Frame:
    """A frame around a population and its gates that shows where it lies among all events."""
    shapes = [shape_on(gate, axes) for gate in gates if len(gate.axes) == len(axes)]
    everything = membership.some_points(ROOT, axes, _FRAMING_EVENTS)
    frame = choose_frame(axes, everything, shapes)
    if len(axes) == 2 and len(shapes) >= _MANY_GATES:
        frame = _with_label_room(frame, shapes)
    finite = points[:, np.isfinite(points).all(axis=0)]
    if not finite.size or np.isfinite([axis.limits for axis in axes]).all():
        return frame
    own, outermost = Frame.around([finite], margin=0.03), Frame.spanning(finite)
    low, high = np.minimum(frame.low, own.low), np.maximum(frame.high, own.high)
    margin, most = 0.02 * (high - low), _MAX_WIDENING * (high - low)
    low, high = (
        np.clip(outermost.low - margin, low - most, low),
        np.clip(outermost.high + margin, high, high + most),
    )
    return Frame(tuple(low.tolist()), tuple(high.tolist()))


def _with_label_room(frame: Frame, shapes: Iterable[Shape]) -> Frame:
    (left, bottom), (right, top) = frame.low, frame.high
    heights = np.vstack([shape.outline(frame.low, frame.high) for shape in shapes])[:, 1]
    room = _LABEL_ROOM * (top - bottom)
    # A gate that is open, or that runs off the frame, holds its label and needs half the room.
    within = np.where(heights <= bottom, bottom + room / 2, heights)
    within = np.where(heights >= top, top - room / 2, within)
    bottom, top = (within - room).min(initial=bottom), (within + room).max(initial=top)
    return Frame((left, float(bottom)), (right, float(top)))


def _is_called(axis: Axis, name: str) -> bool:
    # A metal tag that is given counts, or `140Ce_Bead` would be every bead channel.
    key = text_key if is_mass(name) else name_key
    return key(name) in (key(axis.label), key(axis.channel))
