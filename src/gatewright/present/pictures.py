"""A sample's gates on its density plots."""

import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon as PolygonPatch

from gatewright.core.arrays import Floats, thinned
from gatewright.core.axis import Axis
from gatewright.core.gate import Boolean, Gate
from gatewright.core.gating import Gating
from gatewright.core.membership import Membership
from gatewright.core.progress import Progress
from gatewright.core.reprojection import reprojected
from gatewright.core.sample import Sample
from gatewright.core.shapes import Shape
from gatewright.core.strategy import Plot, Strategy
from gatewright.formats.output import atomic_path, sample_files
from gatewright.learn.frame import Frame
from gatewright.learn.images import blur, centres
from gatewright.present.ticks import set_ticks

_BINS = 200
_COLUMNS = 4
_PANEL_INCHES = 3.3
_MOST_PANELS = 400
_GATE_COLOURS = ("#111111", "#c2185b", "#e65100", "#6a1b9a", "#00695c", "#5d4037")
_DRAWING = threading.Lock()  # Matplotlib's font cache is not safe to share between threads.


def plot_sample(gating: Gating, sample: str) -> Figure:
    """A figure of a sample's plots, with each gate and its percentage of the parent."""
    return _figure(gating, gating.membership(gating.cohort[sample]))


def export_pictures(gating: Gating, folder: Path, progress: Progress) -> dict[str, str]:
    """Write `folder/<sample>.png`. Returns the failures."""
    files = sample_files(gating, folder, ".png")

    def write(sample: Sample) -> None:
        membership = gating.membership(sample)
        with _DRAWING, atomic_path(files[sample.name]) as draft:
            _figure(gating, membership).savefig(draft, dpi=100, pil_kwargs={"compress_level": 3})

    return gating.process(write, "Drawing", progress)[1]


def _figure(gating: Gating, membership: Membership) -> Figure:
    placed = gating.samples[membership.sample.name].gates
    gates = {p: each.gate for p, each in placed.items() if not isinstance(each.gate.shape, Boolean)}
    plots = [plot for plot in gating.strategy.plots if gates.keys() & set(plot.populations)]
    plots = plots[:_MOST_PANELS]
    columns = max(min(len(plots), _COLUMNS if len(plots) > 6 else 3), 1)
    rows = max(math.ceil(len(plots) / columns), 1)
    width, height = _PANEL_INCHES * columns, _PANEL_INCHES * rows + 0.4
    figure = Figure(figsize=(width, height))
    margins = {"left": 0.7 / width, "right": 1 - 0.15 / width, "bottom": 0.55 / height}
    grid = figure.add_gridspec(
        rows, columns, top=1 - 0.75 / height, hspace=0.34, wspace=0.3, **margins
    )
    figure.suptitle(membership.sample.name, y=1 - 0.12 / height, weight="bold", parse_math=False)
    for index, plot in enumerate(plots):
        _draw_plot(figure.add_subplot(grid[index]), plot, gates, gating.strategy, membership)
    return figure


def _draw_plot(
    panel: Axes, plot: Plot, gates: Mapping[str, Gate], strategy: Strategy, membership: Membership
) -> None:
    paths = [path for path in plot.populations if path in gates]
    all_axes = gates[paths[0]].axes
    axes, points = all_axes[:2], membership.points(plot.parent, all_axes)[:2]
    shapes = {path: _shape_on(gates[path], axes) for path in paths}
    frame = _frame(axes, points, shapes.values())
    crowd = draw_events(panel, frame, points)
    low, high = frame.origin, frame.origin + frame.size
    events = membership.count(plot.parent)
    for number, (path, shape) in enumerate(shapes.items()):
        gate, colour = gates[path], _GATE_COLOURS[number % len(_GATE_COLOURS)]
        vertices = shape.outline(low - frame.size, high + frame.size)
        panel.add_patch(PolygonPatch(vertices, fill=False, edgecolor=colour, linewidth=1.2))
        share = f"{100 * membership.count(path) / events:.3g}%" if events else "no events"
        text = f"{'not ' * gate.inverted}{strategy[path].name}\n{share}"
        _label(panel, (vertices - low) / frame.size, crowd, text, colour)
    parent = strategy[plot.parent].name if plot.parent else "All events"
    panel.set_title(f"{parent}: {events:,}", fontsize=9, parse_math=False)
    label_axes(panel, frame, axes)


def label_axes(panel: Axes, frame: Frame, axes: Sequence[Axis]) -> None:
    """Show the frame, with each axis's name and ticks in instrument units."""
    low, high = frame.origin, frame.origin + frame.size
    panel.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), yticks=[])
    for side, axis, start, end in zip((panel.xaxis, panel.yaxis), axes, low, high, strict=False):
        set_ticks(side, axis.transform, start, end)
        side.set_label_text(axis.label, fontsize=9, parse_math=False)
    panel.tick_params(labelsize=8)


def _shape_on(gate: Gate, axes: tuple[Axis, ...]) -> Shape:
    if len(gate.axes) > 2:
        return gate.geometry
    swap = gate.axes[0].channel != axes[0].channel
    return reprojected(gate.geometry, gate.axes[::-1] if swap else gate.axes, axes, swap=swap)


def _frame(axes: tuple[Axis, ...], points: Floats, shapes: Iterable[Shape]) -> Frame:
    """A workspace's whole axes, as FlowJo shows them, or else the events and nearby vertices."""
    if np.isfinite([axis.limits for axis in axes]).all():
        return Frame(*zip(*(axis.limits for axis in axes), strict=True))
    finite = points[:, np.isfinite(points).all(axis=0)]
    shown = thinned(finite, 50_000) if finite.size else np.zeros((len(axes), 1))
    events = Frame.around([shown], margin=0)
    corners = np.vstack([events.origin, *(s.outline(events.origin, events.origin) for s in shapes)])
    near = np.abs((corners - events.origin) / events.size - 0.5) < (1.2 if finite.size else np.inf)
    corners = np.where(near, corners, events.origin)[:, : len(axes)]
    return Frame.around([np.vstack([corners, events.high]).T], margin=0.06)


def draw_events(
    panel: Axes, frame: Frame, points: Floats, weights: Floats | None = None, *, muted: bool = False
) -> Floats:
    """Draw events coloured by density, or in grey. Returns how crowded each bin is, from 0 to 1."""
    columns, rows = np.minimum((frame.to_unit(points) * _BINS).astype(int), _BINS - 1)
    counts = np.bincount(rows * _BINS + columns, weights, minlength=_BINS**2).reshape(_BINS, _BINS)
    (left, bottom), (right, top) = frame.origin, frame.origin + frame.size
    if len(points) == 1:
        heights = blur(counts.astype(np.float32), 1.5).sum(axis=0)
        heights = bottom + 0.8 * heights / max(heights.max(), 1e-9)
        panel.fill_between(left + centres(_BINS) * (right - left), bottom, heights, color="#7fa6d6")
        return (centres(_BINS)[:, None] < heights - bottom).astype(float)
    density = np.sqrt(blur(counts.astype(np.float32), 2))
    panel.imshow(
        np.ma.masked_where(counts == 0, density),
        cmap="Greys" if muted else "turbo",
        vmin=(-0.8 if muted else -0.06) * density.max(),
        vmax=(1.3 if muted else 1) * density.max() + 1e-9,
        origin="lower",
        extent=(left, right, bottom, top),
        aspect="auto",
        interpolation="nearest",
    )
    return density / max(float(density.max()), 1e-9)


def _label(panel: Axes, vertices: Floats, crowd: Floats, text: str, colour: str) -> None:
    """Inside or just outside the corner of the gate where the text hides least."""
    size = np.array([0.026 * max(map(len, text.splitlines())), 0.12])
    low, high = np.clip([vertices.min(axis=0), vertices.max(axis=0)], 0, 1)
    lefts = low[0] + 0.01, high[0] - size[0] - 0.01
    bottoms = high[1] - size[1] - 0.01, low[1] + 0.01, high[1] + 0.01, low[1] - size[1] - 0.01
    places = np.clip([(x, y) for y in bottoms for x in lefts], 0.01, 0.99 - np.minimum(size, 0.9))

    def covered(place: Floats) -> Floats:
        (left, bottom), (right, top) = (np.array([place, place + size]) * _BINS).astype(int)
        return crowd[bottom:top, left:right]

    # Places come inside first, and a later one must be clearly emptier.
    place = places[np.argmin([covered(p).mean() + 0.01 * (n // 4) for n, p in enumerate(places)])]
    covered(place)[:] += 1
    panel.text(
        place[0],
        place[1],
        text,
        transform=panel.transAxes,
        va="bottom",
        color=colour,
        fontsize=7.5,
        parse_math=False,
        bbox={"facecolor": "white", "alpha": 0.7, "edgecolor": "none", "pad": 0.8},
    )
