"""The contents of one plot of one sample, shared by figures, the report and the review app."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats, subsample
from gatewright.data.axis import Axis
from gatewright.gates.frame import Frame
from gatewright.gates.gate import Gate
from gatewright.gates.gating import Gating
from gatewright.gates.histograms import blur
from gatewright.gates.membership import Membership
from gatewright.gates.reprojection import shape_on
from gatewright.gates.shapes import Shape

# Plots for one sample. It bounds the size of a figure.
MAX_PANELS = 400
GATE_COLOURS = ("#111111", "#c2185b", "#e65100", "#6a1b9a", "#00695c", "#5d4037")
HIGHLIGHT = "#d81b60"
# Events in one plot. A larger parent is subsampled, to bound the time that drawing takes.
_SHOWN_EVENTS = 100_000
# Cells along each axis of the grid on which free space for a label is sought.
_LABEL_GRID = 50


@dataclass(frozen=True, eq=False)
class Density:
    """Events in a frame, counted in square bins."""

    counts: Floats

    @classmethod
    def of(
        cls, frame: Frame, points: Floats, bins: int, weights: Floats | None = None
    ) -> "Density":
        columns, rows = np.minimum(
            (np.nan_to_num(frame.to_unit(points)) * bins).astype(int), bins - 1
        )
        counts = np.bincount(rows * bins + columns, weights, bins**2)
        square = counts.reshape(bins, bins).astype(np.float32)
        return cls(square) if len(points) == 2 else cls.of_columns(square)

    @classmethod
    def of_columns(cls, counts: Floats) -> "Density":
        """One axis makes a histogram: a column's bins are filled up to its height."""
        bins = len(counts)
        heights = blur(counts, 1.5).sum(axis=0)
        filled = np.arange(bins)[:, None] < 0.8 * bins * heights / max(heights.max(), 1e-9)
        return cls((filled * heights).astype(np.float32))

    @cached_property
    def shades(self) -> Floats:
        """The smoothed square root of the counts, scaled to run from 0 to 1."""
        smooth = np.sqrt(blur(self.counts, len(self.counts) / 100))
        return smooth / max(float(smooth.max()), 1e-9)


@dataclass(frozen=True, eq=False)
class DrawnGate:
    """A gate's vertices and the corner of its label, in the frame's unit square."""

    path: str
    vertices: Floats
    lines: tuple[str, str]
    place: Floats
    colour: str


@dataclass(frozen=True, eq=False)
class Panel:
    """One plot of one sample. `manual` holds the outlines of any gates drawn by hand."""

    title: str
    axes: tuple[Axis, ...]
    frame: Frame
    density: Density
    gates: list[DrawnGate]
    manual: list[Floats]


def panels(
    gating: Gating, membership: Membership, bins: int, manual: Mapping[str, Gate] | None = None
) -> list[Panel]:
    """A panel for each plot of the sample that has a gate to draw."""
    strategy, placed = gating.strategy, gating.samples[membership.sample.name].gates
    result = []
    for plot in strategy.plots[:MAX_PANELS]:
        gates = {p: placed[p].gate for p in plot.populations if p in placed and placed[p].gate.axes}
        if not gates:
            continue
        axes = next(iter(gates.values())).axes[:2]
        points = membership.some_points(plot.parent, axes, _SHOWN_EVENTS)
        shapes = {path: shape_on(gate, axes) for path, gate in gates.items()}
        frame = choose_frame(axes, points, shapes.values())
        density, events = Density.of(frame, points, bins), membership.count(plot.parent)
        occupancy = density.shades[:: bins // _LABEL_GRID, :: bins // _LABEL_GRID].copy()
        drawn = []
        for number, (path, shape) in enumerate(shapes.items()):
            share = f"{100 * membership.count(path) / events:.3g}%" if events else "no events"
            name = strategy[path].name
            lines = (f"not {name}" if gates[path].inverted else name, share)
            vertices = _outline(shape, frame)
            colour = GATE_COLOURS[number % len(GATE_COLOURS)]
            drawn.append(
                DrawnGate(path, vertices, lines, _place_label(vertices, occupancy, lines), colour)
            )
        theirs = (gate for path, gate in (manual or {}).items() if path in gates)
        same = [g for g in theirs if {a.channel for a in g.axes} == {a.channel for a in axes}]
        title = f"{strategy[plot.parent].name if plot.parent else 'All events'}: {events:,}"
        result.append(
            Panel(
                title,
                axes,
                frame,
                density,
                drawn,
                [_outline(shape_on(g, axes), frame) for g in same],
            )
        )
    return result


def backgate(panel: Panel, membership: Membership, population: str, most: int = 1500) -> Floats:
    """Return a subsample of a population's events in the unit square of an ancestor's panel."""
    return panel.frame.to_unit(membership.some_points(population, panel.axes, most))


def leading_to(all_panels: Iterable[Panel], gating: Gating, population: str) -> list[Panel]:
    """The panels of the gates that a population's events have passed."""
    above = gating.strategy.leading_to([population])
    return [
        panel for panel in all_panels if any(gate.path in above.by_path for gate in panel.gates)
    ]


def _outline(shape: Shape, frame: Frame) -> Floats:
    ends = frame.origin - frame.size, frame.origin + 2 * frame.size
    return np.clip((shape.outline(*ends) - frame.origin) / frame.size, -1e3, 1e3)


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


def _place_label(vertices: Floats, occupancy: Floats, lines: tuple[str, str]) -> Floats:
    """Choose the corner of a gate where its label hides least, and mark that area occupied."""
    size = np.array([0.026 * max(map(len, lines)), 0.12])
    low, high = np.clip([vertices.min(axis=0), vertices.max(axis=0)], 0, 1)
    lefts = low[0] + 0.01, high[0] - size[0] - 0.01
    bottoms = high[1] - size[1] - 0.01, low[1] + 0.01, high[1] + 0.01, low[1] - size[1] - 0.01
    places = np.clip([(x, y) for y in bottoms for x in lefts], 0.01, 0.99 - np.minimum(size, 0.9))

    def covered(place: Floats) -> Floats:
        (left, bottom), (right, top) = (np.array([place, place + size]) * len(occupancy)).astype(
            int
        )
        return occupancy[bottom : top + 1, left : right + 1]

    # Places come inside first, and a later one must be clearly emptier.
    place = places[np.argmin([covered(p).mean() + 0.02 * (n // 4) for n, p in enumerate(places)])]
    covered(place)[:] += 1
    return place
