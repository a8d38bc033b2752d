"""Putting a plot on other scales or channels, with all that is gated below it."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

from gatewright.data.axis import Axis
from gatewright.data.channels import counterpart
from gatewright.data.errors import InputError, MissingChannelError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import resolve_axis
from gatewright.gates.frame import Frame
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.outlines import Outline
from gatewright.gates.reprojection import convert_positions, rescale, shape_on
from gatewright.gates.shapes import Rectangle, Shape
from gatewright.gates.strategy import Plot, Strategy
from gatewright.runs.edits import Done, Gates, as_compensated, edited, plot_title, recounted
from gatewright.runs.tree_edits import refuse_hidden_edits, without_gates

NEW_CHANNELS = "its plot has other channels now"


def change_axes(
    gating: Gating, sample: str, path: str, axes: tuple[Axis, ...], progress: Progress = silent
) -> Done:
    """Put a population's plot on these axes of `sample`, in every sample.

    On other scales, each gate holds the same events and stays as reviewed as it was. On other
    channels, the gates of `sample` keep their places in the plot, to be adjusted. The other
    samples get them as unreviewed gates, since what was reviewed there no longer applies.
    """
    plot, own = gating.strategy.plot_of(path), gating.gate(sample, path).axes
    if len(own) not in (1, 2):
        raise InputError(f"'{gating.strategy[path].name}' is not a gate on one or two channels.")
    if len({each.channel for each in axes}) not in {1, 2} & {len(axes)}:
        raise InputError("Choose two different channels, or none for y.")
    if axes == own:
        raise InputError("The plot is on these axes already.")
    refuse_hidden_edits(gating, plot.populations)
    title, labels = plot_title(gating, path), " and ".join(each.label for each in axes)
    strategy = Strategy(
        replace(each, axes=axes) if each.path in plot.populations else each
        for each in gating.strategy
    )
    if show_same_values(axes, own):
        gates = {
            name: {
                each: rescaled(placed, axes) if each in plot.populations else placed
                for each, placed in gated.gates.items()
            }
            for name, gated in gating.samples.items()
        }
        changed = recounted(replace(gating, strategy=strategy), gates, progress)
        return changed, f"Changed the scales of {title}"
    changed = _on_other_channels(
        gating, strategy, sample, plot, _mover(gating, sample, path, axes), progress
    )
    return changed, f"Moved {title} to {labels}"


def show_same_values(first: tuple[Axis, ...], second: tuple[Axis, ...]) -> bool:
    """Whether two plots differ at most in their scales, and in which axis is x."""
    return set(map(_values, first)) == set(map(_values, second))


def _values(axis: Axis) -> object:
    return axis.channel, axis.compensation, axis.ratio, axis.gain


def rescaled(placed: PlacedGate, scales: tuple[Axis, ...]) -> PlacedGate:
    """The gate on the scales of these axes and in their order, with its own channels."""
    gate = placed.gate
    old = tuple(counterpart(each, gate.axes) or gate.axes[k] for k, each in enumerate(scales))
    new = tuple(
        replace(own, transform=each.transform, limits=each.limits)
        for own, each in zip(old, scales, strict=True)
    )
    if new != gate.axes:
        gate = replace(gate, shape=rescale(shape_on(gate, old), old, new), axes=new)
    return replace(
        placed, gate=gate, original=placed.original and rescaled(placed.original, scales)
    )


def _mover(
    gating: Gating, sample: str, path: str, axes: tuple[Axis, ...]
) -> Callable[[Gate], Gate]:
    """Gives a gate the place among the parent's events that it had on the former channels."""
    own, parent = gating.gate(sample, path).axes, gating.strategy[path].parent
    events = gating.membership(gating.cohort[sample], [path])
    old, new = (Frame.around([events.some_points(parent, each)]) for each in (own, axes))

    def move(gate: Gate) -> Gate:
        shape = shape_on(gate, own)
        if len(axes) != len(own):
            return replace(gate, shape=_range_on(shape, own, axes, old, new), axes=axes)
        return replace(gate, shape=Outline.of(shape, old).shape(new), axes=axes)

    return move


def _range_on(
    shape: Shape, own: tuple[Axis, ...], axes: tuple[Axis, ...], old: Frame, new: Frame
) -> Rectangle:
    """Between a histogram and a plot of two channels, a gate keeps its range on one axis.

    That is the channel that stays, or else x.
    """
    pairs = itertools.product(range(len(own)), range(len(axes)))
    kept = next(((a, b) for a, b in pairs if _values(own[a]) == _values(axes[b])), None)
    source, target = kept or (0, 0)
    places = shape.outline([-math.inf] * 2, [math.inf] * 2)[:, source]
    if kept:
        places = convert_positions(places, own[source], axes[target])
    else:
        places = (places - old.origin[0]) / old.size[0] * new.size[0] + new.origin[0]
    low, high = [-math.inf] * len(axes), [math.inf] * len(axes)
    low[target], high[target] = float(places.min()), float(places.max())
    return Rectangle(tuple(low), tuple(high))


def _on_other_channels(
    gating: Gating,
    strategy: Strategy,
    sample: str,
    plot: Plot,
    move: Callable[[Gate], Gate],
    progress: Progress,
) -> Gating:
    shown = gating.samples[sample].gates

    def gates_of(opened: Sample) -> Gates | str:
        gated = gating.samples[opened.name]
        gates = dict(gated.gates)
        for path in gates.keys() & set(plot.populations):
            gate = move(shown.get(path, gates[path]).gate)
            try:
                axes = tuple(resolve_axis(opened, as_compensated(a, gated)) for a in gate.axes)
            except MissingChannelError as error:
                return str(error)
            guess = PlacedGate(replace(gate, axes=axes), "predicted", 0.0, (NEW_CHANNELS,))
            gates[path] = edited(None, gate) if opened.name == sample else guess
        return gates

    names = (n for n, each in gating.samples.items() if each.gates.keys() & set(plot.populations))
    found, failures = gating.cohort.select(names).process(gates_of, "Reading channels", progress)
    if failures:
        raise InputError(next(iter(failures.values())))
    samples = dict(gating.samples)
    for name, reason in found.items():
        if isinstance(reason, str):
            lost = strategy.with_dependents(dict.fromkeys(plot.populations, reason))
            below = (lost.keys() - set(plot.populations)) & samples[name].gates.keys()
            if name == sample or any(samples[name].gates[each].reviewed for each in below):
                raise InputError(f"{name} would lose reviewed gates. {reason}")
            skipped = {**samples[name].skipped, **lost}
            samples[name] = replace(without_gates(samples[name], set(lost)), skipped=skipped)
    gates = {name: own for name, own in found.items() if not isinstance(own, str)}
    return recounted(replace(gating, strategy=strategy, samples=samples), gates, progress)
