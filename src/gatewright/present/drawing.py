"""Drawing events, axes and gates on a Matplotlib plot."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Side
from matplotlib.collections import LineCollection
from matplotlib.markers import TICKDOWN, TICKLEFT
from matplotlib.patches import Polygon as PolygonPatch
from matplotlib.transforms import Bbox, TransformedBbox

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.transforms import Transform
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import blur, centres
from gatewright.present.canvas import POINTS_PER_INCH
from gatewright.present.density import (
    HISTOGRAM_FILL,
    PEAK_HEIGHT,
    Colouring,
    Density,
    dot_size,
    palette,
)
from gatewright.present.lettering import LINE_HEIGHT, fit_name
from gatewright.present.panels import DrawnGate, Panel
from gatewright.present.ticks import minor_ticks, ticks

Style = Literal["pseudocolour", "contours", "dots"]

# Points: the size of tick labels in figures for the screen. Axis names are a point larger.
SCREEN_FONT = 8.0
# The share of events outside each contour. Those outside the first are drawn as dots.
_CONTOUR_SHARES = np.arange(0.05, 1, 0.1)
# With fewer events, contours would show only noise, so all are dots.
_MIN_CONTOUR_EVENTS = 200
# Contours need more smoothing than colours do, up to this share of the axis.
_CONTOUR_WIDENING = 1.5
_MAX_BANDWIDTH = 0.02
# As a share of the axis. A smaller outlier would be lost in print.
_MIN_OUTLIER_SIZE = 0.006
# Pixels. It bounds the memory that a plot takes when someone zooms far into it.
_MAX_SIDE = 4000
_INK = "#111111"
_BACKING = {"facecolor": "white", "alpha": 0.55, "edgecolor": "none", "pad": 0.3}
_COLOURINGS: dict[str, Colouring] = {"pseudocolour": "pseudocolour", "muted": "muted"}


class Dots(Artist):
    """Events, painted at the resolution at which the figure is shown or saved, and so sharp."""

    zorder = 0

    def __init__(
        self, plot: Axes, density: Density, frame: Frame, colouring: Colouring, dot: float | None
    ) -> None:
        super().__init__()
        self.density, self.colouring, self.dot = density, colouring, dot
        self.box = TransformedBbox(Bbox.from_bounds(*frame.origin, *frame.size), plot.transData)
        plot.add_artist(self)

    def draw(self, renderer: Any) -> None:
        size = np.abs(self.box.size) * renderer.get_image_magnification()
        width, height = np.rint(size).astype(int).tolist()
        if not self.get_visible() or min(width, height) < 1 or max(width, height) > _MAX_SIDE:
            return
        pixels = self.density.pixels(width, height, self.dot)
        across, up = np.sign(self.box.size).astype(int)  # An axis may have been inverted.
        context = renderer.new_gc()
        context.set_clip_rectangle(self.get_clip_box())
        image = palette(self.colouring)[pixels[::-up, ::across]]
        renderer.draw_image(context, *np.rint(self.box.min), image)
        context.restore()


def draw_density(
    plot: Axes, density: Density, frame: Frame, axes: Sequence[Axis], *, muted: bool
) -> None:
    """Events coloured by density, or in grey, with each axis's name and ticks."""
    draw_events(plot, density, frame, "muted" if muted else "pseudocolour")
    mark_axes(plot, frame, axes)


def draw_panel(
    plot: Axes,
    panel: Panel,
    style: Style | Literal["muted"],
    font: float = SCREEN_FONT,
    dot: float | None = None,
) -> None:
    """A panel's events, axes and gates. `font` is in points, and `dot` a share of the side."""
    draw_events(plot, panel.density, panel.frame, style, dot)
    mark_axes(plot, panel.frame, panel.axes, font)
    for gate in panel.gates:
        _draw_gate(plot, gate, panel.frame, font / 8)
    if panel.remark:
        size = panel.gates[0].font * side_length(plot.xaxis)
        look: Any = {"size": size, "ha": "right", "va": "top", "bbox": _BACKING}
        plot.text(0.985, 0.985, panel.remark, transform=plot.transAxes, **look)


def draw_events(
    plot: Axes,
    density: Density,
    frame: Frame,
    style: Style | Literal["muted"],
    dot: float | None = None,
) -> None:
    x, y = frame.origin[:, None] + frame.size[:, None] * centres(len(density.counts))
    if density.heights is not None:
        tops = frame.origin[1] + density.heights
        plot.fill_between(x, frame.origin[1], tops, fc=HISTOGRAM_FILL, ec=_INK, lw=0.6, zorder=0)
    elif style == "contours" and density.events >= _MIN_CONTOUR_EVENTS:
        smooth, levels = contour_levels(density)
        plot.contour(x, y, smooth, levels, colors=_INK, linewidths=0.35, zorder=0.5)
        outliers = smooth < levels[0]
        outliers[[0, -1]] = outliers[:, [0, -1]] = True  # Contours would lose a pile on the edge.
        dot = max(dot or dot_size(density.events), _MIN_OUTLIER_SIZE)
        Dots(plot, Density(density.counts * outliers), frame, "black", dot)
    else:
        Dots(plot, density, frame, _COLOURINGS.get(style, "black"), dot)
    (left, bottom), (right, top) = frame.origin, frame.origin + frame.size
    plot.set(xlim=(left, right), ylim=(bottom, top))


def contour_levels(density: Density) -> tuple[Floats, Floats]:
    """The smoothed counts, and the levels that have equal shares of the events between them."""
    bandwidth = min(_CONTOUR_WIDENING * density.bandwidth, _MAX_BANDWIDTH * len(density.counts))
    smooth, filled = blur(density.counts, bandwidth), density.counts > 0
    weights = density.counts[filled].astype(float)
    levels = np.quantile(smooth[filled], _CONTOUR_SHARES, weights=weights, method="inverted_cdf")
    return smooth, np.unique(levels)


def mark_axes(plot: Axes, frame: Frame, axes: Sequence[Axis], font: float = SCREEN_FONT) -> None:
    sides = plot.xaxis, plot.yaxis
    for side, axis, low, high in zip(sides, axes, frame.low, frame.high, strict=False):
        name = fit_name(axis_name(axis), 1.15 * side_length(side) / (font + 1))
        mark_side(side, name, axis.transform, low, high, font)
    if len(axes) == 1:
        plot.set_yticks(frame.origin[1] + PEAK_HEIGHT * np.array([0, 0.5, 1]), ["0", "50", "100"])
        style_side(plot.yaxis, "% of peak", font)


def axis_name(axis: Axis) -> str:
    return f"{axis.label} / {axis.ratio.denominator}" if axis.ratio else axis.label


def mark_side(
    side: Side, label: str, scale: Transform, low: float, high: float, font: float = SCREEN_FONT
) -> None:
    """Name one side of a plot, and give it as many tick labels as fit, and minor ticks."""
    plot, upright = side.axes, side is side.axes.yaxis
    labels = ticks(scale, low, high, font / side_length(side), upright=upright)
    side.set_ticks(list(labels), list(labels.values()))
    style_side(side, label, font)
    # One collection, since Matplotlib's own minor ticks would triple the time that a plot takes.
    places = minor_ticks(scale, low, high, labels)
    marks = plot.scatter(
        0 * places if upright else places,
        places if upright else 0 * places,
        s=(0.25 * font) ** 2,
        marker=TICKLEFT if upright else TICKDOWN,  # type: ignore[arg-type]
        color="black",
        linewidths=0.4,
        transform=plot.get_yaxis_transform() if upright else plot.get_xaxis_transform(),
    )
    beside = Bbox.from_extents(-1, 0, 1, 1) if upright else Bbox.from_extents(0, -1, 1, 1)
    marks.set_clip_box(TransformedBbox(beside, plot.transAxes))
    marks.set_in_layout(False)


def style_side(side: Side, label: str, font: float) -> None:
    side.set_tick_params(labelsize=font, length=0.45 * font, width=0.6, pad=0.25 * font)
    side.set_label_text(label, fontsize=font + 1, parse_math=False)
    side.labelpad = 0.3 * font
    side.grid(False)


def side_length(side: Side) -> float:
    """In points."""
    box = side.axes.bbox
    pixels = box.height if side is side.axes.yaxis else box.width
    return float(pixels / side.axes.figure.dpi * POINTS_PER_INCH)


def _draw_gate(plot: Axes, gate: DrawnGate, frame: Frame, width: float) -> None:
    def on_axes(unit: Floats) -> Floats:
        return frame.origin + frame.size * unit

    plot.add_artist(PolygonPatch(on_axes(gate.vertices), fill=False, ec=gate.colour, lw=width))
    if gate.leader is not None:
        ends = on_axes(gate.leader)
        plot.add_collection(LineCollection([ends], colors=gate.colour, linewidths=width / 2))
        plot.scatter(ends[1, 0], ends[1, 1], s=(2 * width) ** 2, color=gate.colour, linewidths=0)
    x, y = on_axes(gate.place)
    plot.text(
        x,
        y,
        "\n".join(gate.lines),
        va="bottom",
        color=gate.colour,
        fontsize=gate.font * side_length(plot.xaxis),
        linespacing=LINE_HEIGHT - 0.1,
        parse_math=False,
        zorder=0.9,  # Below outlines, so that its backing never dims one.
        bbox=_BACKING,
    )
