"""The contents of one plot of one sample, shared by figures, the report and the review app."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from gatewright.data.arrays import Floats, subsample
from gatewright.data.axis import Axis
from gatewright.gates.frame import Frame
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.gating import Gating
from gatewright.gates.membership import Membership
from gatewright.gates.reprojection import convert_positions, shape_on
from gatewright.gates.shapes import Shape
from gatewright.gates.strategy import Plot
from gatewright.present.density import HIGHLIGHT as HIGHLIGHT
from gatewright.present.density import Density as Density
from gatewright.present.gate_labels import any_overlap, place_labels
from gatewright.present.lettering import fit_name, percentage
from gatewright.present.marker_names import named_axes
from gatewright.present.ticks import PAGE_FONT

# Plots for one sample. It bounds the size of a figure.
MAX_PANELS = 400
GATE_COLOURS = ("#111111", "#c2185b", "#e65100", "#6a1b9a", "#00695c", "#5d4037")
# Events in one plot of an overview. A larger parent is subsampled, to bound the time that it takes.
SHOWN_EVENTS = 100_000
# A gate's name is shortened to this share of the plot's width.
_MAX_LABEL_WIDTH = 0.7
# Points along each edge of a gate that is shown on another scale than its own, where edges curve.
_POINTS_PER_EDGE = 24


@dataclass(frozen=True, eq=False)
class DrawnGate:
    """A gate and its label, in the frame's unit square.

    `place` is the label's lower left corner, and `font` the size of its letters. `leader` holds the
    ends of a line from the label to the gate, if it needs one.
    """

    path: str
    vertices: Floats
    lines: tuple[str, ...]
    place: Floats
    colour: str
    font: float
    leader: Floats | None


@dataclass(frozen=True, eq=False)
class Panel:
    """One plot of one sample. `manual` holds the outlines of any gates drawn by hand."""

    title: str
    axes: tuple[Axis, ...]
    frame: Frame
    density: Density
    gates: list[DrawnGate]
    manual: list[Floats]

    @property
    def remark(self) -> str:
        """For the top right corner, if some gates' labels had no room."""
        without = sum(not gate.lines for gate in self.gates)
        return f"{without} of {len(self.gates)} unlabelled" if without else ""


def panels(
    gating: Gating,
    membership: Membership,
    bins: int,
    manual: Mapping[str, Gate] | None = None,
    font: float = PAGE_FONT,
) -> list[Panel]:
    """A panel for each plot of the sample that has a gate to draw.

    Labels are placed for letters whose size is `font`, as a share of the plot's side.
    """
    sample, result = membership.sample.name, []
    for plot, gates in gated_plots(gating, sample):
        axes = next(iter(gates.values())).axes[:2]
        points = membership.some_points(plot.parent, axes, SHOWN_EVENTS)
        frame = choose_frame(axes, points, [shape_on(gate, axes) for gate in gates.values()])
        density = Density.of(frame, points, bins)
        drawn = label_gates(gating, sample, gates, axes, frame, crowding([density]), font)
        theirs = (gate for path, gate in (manual or {}).items() if path in gates)
        same = [g for g in theirs if {a.channel for a in g.axes} == {a.channel for a in axes}]
        events = gating.samples[sample].counts[plot.parent]
        title = f"{population_name(gating, plot.parent)}: {events:,}"
        outlines = [outline_on(gate, axes, frame) for gate in same]
        result.append(Panel(title, named_axes(gating, axes), frame, density, drawn, outlines))
    return result


def gated_plots(gating: Gating, sample: str) -> list[tuple[Plot, dict[str, Gate]]]:
    """The plots on which a sample has gates with shapes, and those gates by path."""
    gates = {path: gate for path, gate in gating.gated(sample).plain_gates.items() if gate.axes}
    found = (
        (plot, {path: gates[path] for path in plot.populations if path in gates})
        for plot in gating.strategy.plots
    )
    return [(plot, own) for plot, own in found if own][:MAX_PANELS]


def population_name(gating: Gating, path: str) -> str:
    return gating.strategy[path].name if path else "All events"


def combination(gating: Gating, gate: Gate) -> str:
    """A Boolean gate in words, such as `CD4 and not CD25+`. Empty for any other gate."""
    if not isinstance(shape := gate.shape, Boolean):
        return ""
    names = gating.strategy.short_names
    terms = [
        *map(names.__getitem__, shape.operands),
        *(f"not {names[p]}" for p in shape.complements),
    ]
    return f" {shape.operator} ".join(terms)


def label_gates(
    gating: Gating,
    sample: str,
    gates: Mapping[str, Gate],
    axes: tuple[Axis, ...],
    frame: Frame,
    crowded: Floats,
    font: float,
) -> list[DrawnGate]:
    """Outline sibling gates, and label each with its name and its percentage of the parent."""
    counts, texts = gating.samples[sample].counts, []
    for path, gate in gates.items():
        population = gating.strategy[path]
        name = f"{population.name} (outside)" if gate.inverted else population.name
        share = percentage(counts[path], counts[population.parent])
        texts.append((fit_name(name, _MAX_LABEL_WIDTH / font), share))
    outlines = [outline_on(gate, axes, frame) for gate in gates.values()]
    colours = GATE_COLOURS if any_overlap(outlines) else GATE_COLOURS[:1]
    labelled = zip(gates, outlines, place_labels(outlines, texts, crowded, font), strict=True)
    return [
        DrawnGate(path, outline, at.lines, at.place, colours[n % len(colours)], at.font, at.leader)
        for n, (path, outline, at) in enumerate(labelled)
    ]


def crowding(densities: Sequence[Density]) -> Floats:
    """How much a label would hide in each bin, from 0 to 1, in the worst of these plots."""
    hidden = ((each.counts > 0) * np.float32(0.3) + 0.7 * each.shades**2 for each in densities)
    return np.asarray(reduce(np.maximum, hidden))


def outline_on(gate: Gate, axes: Sequence[Axis], frame: Frame) -> Floats:
    """A gate's vertices in the unit square of a plot of its channels, in any order and scale."""
    own = gate.axes[:2]
    vertices = gate.geometry.outline([-np.inf] * 2, [np.inf] * 2).astype(float)
    order = slice(None, None, -1 if own[0].channel == axes[-1].channel != axes[0].channel else 1)
    pairs = list(zip(own, axes[order], strict=False))
    if np.isfinite(vertices).all() and any(a.transform != b.transform for a, b in pairs):
        steps = np.linspace(vertices, np.roll(vertices, -1, axis=0), _POINTS_PER_EDGE, axis=1)
        vertices = steps.reshape(-1, 2)
    for column, (old, new) in zip(vertices.T, pairs, strict=False):
        column[:] = convert_positions(column, old, new)
    unit = (vertices[:, order] - frame.origin) / frame.size
    return np.where(np.isinf(unit), 0.5 + 1.5 * np.sign(unit), unit.clip(-1e3, 1e3))


def backgate(panel: Panel, membership: Membership, population: str, most: int = 1500) -> Floats:
    """Return a subsample of a population's events in the unit square of an ancestor's panel."""
    return panel.frame.to_unit(membership.some_points(population, panel.axes, most))


def leading_to(all_panels: Iterable[Panel], gating: Gating, population: str) -> list[Panel]:
    """The panels of the gates that a population's events have passed."""
    above = gating.strategy.leading_to([population])
    return [
        panel for panel in all_panels if any(gate.path in above.by_path for gate in panel.gates)
    ]


def choose_frame(axes: tuple[Axis, ...], points: Floats, shapes: Iterable[Shape]) -> Frame:
    """Use the axes' limits if a workspace set them, or else frame the events and near vertices."""
    if np.isfinite([axis.limits for axis in axes]).all():
        return Frame(*zip(*(axis.limits for axis in axes), strict=True))
    some = subsample(points, 20_000)
    finite = some[:, np.isfinite(some).all(axis=0)]
    events = Frame.around([finite if finite.size else np.zeros((len(axes), 1))], margin=0)
    corners = np.vstack([events.origin, *(s.outline(events.origin, events.origin) for s in shapes)])
    near = np.abs((corners - events.origin) / events.size - 0.5) < (1.2 if finite.size else np.inf)
    corners = np.where(near, corners, events.origin)[:, : len(axes)]
    return Frame.around([np.vstack([corners, events.high]).T], margin=0.06)
