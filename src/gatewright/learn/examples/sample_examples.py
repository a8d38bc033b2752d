"""Reading one gated sample's example of each plot."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import Axis
from gatewright.data.channels import counterpart, is_time, same_channel
from gatewright.data.errors import InputError
from gatewright.data.matrices import refuse_other_compensation
from gatewright.data.positions import Positions
from gatewright.data.sample import Sample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.labels import LabelTree
from gatewright.gates.masks import marks_of
from gatewright.gates.membership import Membership
from gatewright.gates.packed_masks import PackedMasks
from gatewright.gates.reprojection import reproject
from gatewright.gates.scale_check import SCALE_CHECK_EVENTS, Spread, refuse_constant
from gatewright.gates.shapes import Shape
from gatewright.gates.strategy import ROOT, Plot, Strategy
from gatewright.learn.examples.example import Example
from gatewright.learn.examples.mixtures import with_mixture
from gatewright.learn.other_markers import OtherMarkers, markers_beside

_OwnAxes = dict[Plot, tuple[Axis, ...]]


def read_examples(
    sample: Sample,
    tree: GateTree | LabelTree,
    masks: PackedMasks,
    strategy: Strategy,
    max_events: int,
    seed: int,
    *,
    mixtures: bool = False,
) -> tuple[dict[Plot, Example], dict[Axis, Spread]]:
    """A sample's example of each plot that it has, and its spread on their axes.

    `masks` has the populations that `tree` gives the sample.
    """
    own_axes = {
        plot: _own_axes(plot, tree, sample)
        for plot in strategy.plots
        if len(plot.axes) in (1, 2) and usable_populations(tree, plot)
    }
    as_read = {a: b for p, axes in own_axes.items() for a, b in zip(p.axes, axes, strict=True)}
    if isinstance(tree, LabelTree):  # Its axes are those of the first example.
        refuse_other_compensation(sample, list(as_read.values()))
    whole = Membership(sample, masks.indices(ROOT))
    spreads = _spreads(whole, as_read)
    ungated = _ungated(whole, own_axes, max_events)
    markers = OtherMarkers(sample, as_read.__getitem__, spreads)
    rng = np.random.default_rng([seed, zlib.crc32(sample.name.encode(errors="replace"))])
    examples, path, parent = {}, ROOT, whole.events[ROOT]
    for plot, axes in own_axes.items():
        if plot.parent != path:
            path, parent = plot.parent, masks.indices(plot.parent)
        example = _draw_example(sample, tree, masks, plot, parent, axes, max_events, rng)
        if mixtures:
            others = {axis: spreads[axis] for axis in markers_beside(plot.axes, spreads)}
            example = with_mixture(example, others, markers.reader(parent))
        examples[plot] = replace(example, ungated=ungated.get(plot), places=None)
    return examples, spreads


def usable_populations(tree: GateTree | LabelTree, plot: Plot) -> list[str]:
    unchecked = tree.unchecked if isinstance(tree, GateTree) else ()
    return [
        path for path in plot.populations if path in tree.strategy.by_path and path not in unchecked
    ]


def _spreads(whole: Membership, as_read: dict[Axis, Axis]) -> dict[Axis, Spread]:
    if not as_read:
        return {}
    spreads, sampled = {}, whole.some_points(ROOT, list(as_read.values()), SCALE_CHECK_EVENTS)
    for (axis, own), positions in zip(as_read.items(), sampled, strict=True):
        if not is_time(axis.channel):  # A late clock lies wholly beyond another run's axis.
            refuse_constant(whole, own, positions)
        if spread := Spread.of(positions):
            spreads[axis] = spread
    return spreads


def _ungated(whole: Membership, own_axes: _OwnAxes, most: int) -> dict[Plot, Floats]:
    """Some of all events for each plot that has a parent, from one pass over the file."""
    pairs = list(dict.fromkeys(axes for plot, axes in own_axes.items() if plot.parent))
    if not pairs:
        return {}
    points = whole.some_points(ROOT, [axis for axes in pairs for axis in axes], most)
    parts = np.split(points, np.cumsum([len(axes) for axes in pairs[:-1]], dtype=int))
    return {plot: parts[pairs.index(axes)] for plot, axes in own_axes.items() if plot.parent}


def _draw_example(
    sample: Sample,
    tree: GateTree | LabelTree,
    masks: PackedMasks,
    plot: Plot,
    parent: Indices,
    axes: tuple[Axis, ...],
    max_events: int,
    rng: np.random.Generator,
) -> Example:
    labels = np.zeros((len(plot.populations), len(parent)), dtype=bool)
    known = [path in masks.bits for path in plot.populations]
    drawn: list[Shape | None] = [None] * len(known)
    for k, path in enumerate(plot.populations):
        if known[k]:
            labels[k] = marks_of(parent, masks.mask(path))
        if known[k] and isinstance(tree, GateTree):
            gate = tree.gates[path].gate
            labels[k] ^= gate.inverted  # The shape is learned; the model inverts it again.
            own = _match_axis_order(axes, gate.axes, sample, path)
            drawn[k] = reproject(gate.geometry, own, axes, swap=tuple(own) != gate.axes)

    def read(places: Indices) -> Floats:
        return Positions(sample).read(axes, parent[places])

    return Example.draw(sample.name, read, labels, drawn, known, max_events, rng)


def _match_axis_order(
    wanted: Sequence[Axis], own: Sequence[Axis], sample: Sample, path: str
) -> list[Axis]:
    """A sample's own axes for a population, in the order of the plot's."""
    is_exchanged = counterpart(wanted[0], own) is not own[0] if wanted and own else False
    for order in (list(own), list(own)[::-1])[:: -1 if is_exchanged else 1]:
        if len(order) == len(wanted) and all(map(same_channel, wanted, order)):
            return order
    here, elsewhere = (" x ".join(axis.label for axis in axes) for axes in (own, wanted))
    raise InputError(
        f"{sample.title} has '{path}' on {here}, and other examples have it on {elsewhere}. Draw "
        "it on the same markers, or pass `read_cohort(rename={'OLD': 'NEW'})` if they are "
        "the same."
    )


def _own_axes(plot: Plot, tree: GateTree | LabelTree, sample: Sample) -> tuple[Axis, ...]:
    """The sample's channels and compensation, on the plot's scales."""
    path = usable_populations(tree, plot)[0]
    own = _match_axis_order(plot.axes, tree.strategy[path].axes, sample, path)
    pairs = zip(plot.axes, own, strict=True)
    return tuple(replace(b, transform=a.transform, limits=a.limits) for a, b in pairs)
