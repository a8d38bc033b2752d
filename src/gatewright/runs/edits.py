"""What a reviewer does to gates. A plot of one sample is reviewed as a whole."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample_axes import resolve_axis
from gatewright.gates.gate import Gate
from gatewright.gates.gating import GatedSample, Gating, PlacedGate
from gatewright.gates.neighbours import followers
from gatewright.gates.reprojection import shape_on
from gatewright.gates.shapes import Shape
from gatewright.runs.kept_gates import KeptGate, recount

Gates = dict[str, PlacedGate]
Done = tuple[Gating, str]
"""The changed gating, and what was done in words."""
ShapeMaker = Callable[[int, Shape | None], Shape]
"""Gives the new shape, from the number of axes and the shape that it replaces."""


def reshape(
    gating: Gating, sample: str, path: str, draw: ShapeMaker, axes: tuple[Axis, ...]
) -> Done:
    """Give a gate a new shape on the axes shown. Gates that share its edges move with it."""
    old, gates = gating.gate(sample, path), on_plot(gating, sample, path)
    if not lies_on(old, axes):
        raise InputError(f"'{gating.strategy[path].name}' is a gate on other axes or scales.")
    path = gating.strategy[path].path
    shapes = {p: shape_on(g.gate, axes) for p, g in gates.items() if lies_on(g.gate, axes)}
    before = shapes.pop(path)
    after = draw(len(axes), before)
    moved = {path: after, **followers(before, after, shapes)}
    for each, shape in moved.items():
        gates[each] = edited(gates[each], replace(gates[each].gate, shape=shape, axes=axes))
    action = f"Edited {gating.strategy[path].name} on {sample}"
    return with_plots(gating, {sample: gates}), action


def lies_on(gate: Gate, axes: tuple[Axis, ...]) -> bool:
    """Whether the gate has exactly these axes, in either order. Other scales would bend it."""
    return gate.axes in (axes, axes[::-1])


def accept(gating: Gating, samples: Sequence[str], path: str) -> Done:
    """Lock a plot's gates as they are."""
    plots = {name: on_plot(gating, name, path) for name in samples}
    action = f"Accepted {plot_title(gating, path)} on {_name_or_count(samples)}"
    return with_plots(gating, plots), action


def reset(gating: Gating, sample: str, path: str) -> Done:
    """Undo the review of a plot's gates. Raises if they were first drawn in review."""
    gates = on_plot(gating, sample, path)
    former = {each: placed.unreviewed or placed for each, placed in gates.items()}
    if former == gates and any(placed.reviewed for placed in gates.values()):
        raise InputError("These gates were drawn here, so there is no prediction to go back to.")
    restored = recounted(gating, {sample: {**gating.samples[sample].gates, **former}})
    return restored, f"Reset {plot_title(gating, path)} on {sample}"


def copy(
    gating: Gating, source: str, samples: Sequence[str], path: str, progress: Progress = silent
) -> Done:
    """Give one sample's gates on a plot to others, on their own channels and compensation."""
    gates, plots = on_plot(gating, source, path), {}
    parent = gating.strategy[path].parent
    if not gates:
        raise InputError(f"{source} has no gates on this plot.")
    for name in (each for each in samples if each != source):
        own, gated = on_plot(gating, name, path), gating.samples[name]
        if parent not in gated.counts:
            raise InputError(f"{name} has no gate for '{parent}'. Copy that one to it first.")
        for each, placed in gates.items():
            if each in own:
                gate = (
                    KeptGate(gating.strategy[each], edited(None, placed.gate))
                    .in_place_of(own[each])
                    .gate
                )
            else:
                sample = gating.cohort[name]
                axes = (resolve_axis(sample, as_compensated(a, gated)) for a in placed.gate.axes)
                gate = replace(placed.gate, axes=tuple(axes))
            own[each] = edited(own.get(each), gate)
        plots[name] = own
    action = f"Copied {plot_title(gating, path)} from {source} to {_name_or_count(list(plots))}"
    return with_plots(gating, {source: gates, **plots}, progress), action


def on_plot(gating: Gating, sample: str, path: str) -> Gates:
    """The sample's gates on a population's plot."""
    gates = gating.gated(sample).gates
    return {
        each: gates[each] for each in gating.strategy.plot_of(path).populations if each in gates
    }


def edited(placed: PlacedGate | None, gate: Gate) -> PlacedGate:
    return PlacedGate(gate, "edited", original=placed.unreviewed if placed else None)


def with_plots(gating: Gating, plots: Mapping[str, Gates], progress: Progress = silent) -> Gating:
    """The gating with these gates in place, marked as reviewed, and counted again."""

    def as_reviewed(placed: PlacedGate) -> PlacedGate:
        origin = placed.origin if placed.reviewed else "accepted"
        return replace(placed, origin=origin, flags=(), original=placed.unreviewed)

    gates = {
        name: {**gating.samples[name].gates, **{p: as_reviewed(g) for p, g in own.items()}}
        for name, own in plots.items()
    }
    return recounted(gating, gates, progress)


def recounted(gating: Gating, gates: Mapping[str, Gates], progress: Progress = silent) -> Gating:
    """Like `recount`, but raises if any sample cannot be counted."""
    changed, failures = recount(gating, gates, progress)
    if failures:
        raise InputError(next(iter(failures.values())))
    return changed


def as_compensated(axis: Axis, gated: GatedSample) -> Axis:
    """The axis with the matrix that the sample's other gates use, if it takes one."""
    return replace(axis, compensation=axis.compensation and gated.compensation)


def plot_title(gating: Gating, path: str) -> str:
    names = [gating.strategy[each].name for each in gating.strategy.plot_of(path).populations]
    return ", ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} more"


def _name_or_count(samples: Sequence[str]) -> str:
    return samples[0] if len(samples) == 1 else f"{len(samples):,} samples"
