"""Every pair of a control and a detector, before and after compensation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gatewright.clean.controls.result import Compensation
from gatewright.data.arrays import Floats, subsample
from gatewright.data.transforms import Arcsinh
from gatewright.formats.atomic import atomic_path
from gatewright.formats.output import Output
from gatewright.gates.frame import Frame
from gatewright.present.canvas import AnyScriptFigure
from gatewright.present.density import HIGHLIGHT, Density
from gatewright.present.ticks import ticks

_BEFORE, _AFTER, _LEVEL = "#e69f00", "#0b4f9e", "#555555"
# Pixels along a plot's side, which is an inch: forty dyes still fit in one picture.
_BINS = 100
# Inches around the grid, for names and ticks.
_LEFT, _RIGHT, _TOP, _BOTTOM = 2.6, 0.5, 1.7, 0.5
# Inches. A narrower figure would cut off the legend.
_LEAST_WIDTH = 8
# Events drawn of each population. More only fill in the same outline.
_SHOWN_EVENTS = 1500
# Decades from the end of the linear stretch to the brightest event: spread stays one cloud.
_DECADES = 2
# Share of the top that is shown below zero, where compensation spreads events.
_BELOW_ZERO = 0.05
# Characters of a name that fit in the margin.
_LONGEST_NAME = 30


def plot_compensation(result: Compensation) -> Figure:
    """Draw every control against every other detector, before and after compensation.

    A row is a control, with its own detector across each plot and the column's detector up it.
    Well compensated positives are level with the negatives. A spectral matrix has a column per dye.

    Parameters
    ----------
    result
        What `compensate` returned.

    Returns
    -------
    Figure
        A Matplotlib figure, an inch for each pair.

    Examples
    --------
    >>> controls, _ = gw.simulate_controls(dyes=2, events=1000)
    >>> gw.plot_compensation(gw.compensate(controls)).savefig("pairs.png")
    """
    matrix, names = result.spillover, list(result.populations)
    columns, rows = len(matrix.sources), len(names)
    width, height = max(_LEFT + columns + _RIGHT, _LEAST_WIDTH), _TOP + rows + _BOTTOM
    figure = AnyScriptFigure(figsize=(width, height), dpi=_BINS)
    plot = figure.add_axes((_LEFT / width, _BOTTOM / height, columns / width, rows / height))
    # One image holds all plots: Matplotlib takes minutes over a thousand axes.
    image = np.vstack([_draw_row(plot, result, name, row) for row, name in enumerate(names)])
    plot.imshow(image, extent=(0, columns, rows, 0), interpolation="nearest", aspect="auto")
    plot.vlines(range(columns), 0, rows, color="#bbbbbb", linewidth=0.6)
    plot.hlines(range(rows), 0, columns, color="#bbbbbb", linewidth=0.6)
    plot.xaxis.tick_top()
    plot.set_xticks(
        np.arange(columns) + 0.5,
        [_shortened(source) for source in matrix.sources],
        rotation=30,
        ha="left",
        rotation_mode="anchor",
        fontsize=9,
        parse_math=False,
    )
    labels = [_row_label(result, name) for name in names]
    plot.set_yticks(np.arange(rows) + 0.5, labels, fontsize=9, parse_math=False)
    plot.tick_params(length=0)
    for label, name in zip(plot.get_yticklabels(), names, strict=True):
        label.set_color(HIGHLIGHT if result.controls[name].flags else "black")
    handles = [
        Line2D([], [], marker="o", linestyle="", color=_BEFORE, label="before"),
        Line2D([], [], marker="o", linestyle="", color=_AFTER, label="after"),
        Line2D([], [], linewidth=0.8, color=_LEVEL, label="level of the negatives"),
    ]
    title = "Across: the control's own detector. Up: the column's. Numbers: spillover."
    figure.legend(handles=handles, loc="upper left", ncols=3, frameon=False, title=title)
    return figure


def write_figure(result: Compensation, output: Output) -> None:
    """Save `plot_compensation`, never over an input or an edited picture."""
    with atomic_path(output.file()) as draft:
        plot_compensation(result).savefig(draft, dpi=_BINS)
    output.record()


def _draw_row(plot: Axes, result: Compensation, name: str, row: int) -> Floats:
    """Label one control's plots, and return their pixels."""
    matrix, fitted = result.spillover, result.populations[name]
    own = matrix.sources.index(str(result.controls[name].detector))
    detectors = [matrix.detectors.index(source) for source in matrix.sources]
    events = np.hstack(
        [subsample(e.T, _SHOWN_EVENTS) for e in (fitted.negatives, fitted.positives)]
    )
    top = 2 * float(np.quantile(fitted.positives, 0.99, axis=0).max())
    scale = Arcsinh.with_cofactor(top / 10**_DECADES)
    low, high = scale.forward(np.array([-_BELOW_ZERO * top, top])).tolist()
    frame = Frame((low, low), (high, high))
    before, after = scale.forward(events[detectors]), scale.forward(matrix.unmixing @ events)
    levels = scale.forward(np.median(matrix.unmixing @ fitted.negatives.T, axis=1))
    pixels = np.ones((len(detectors), _BINS, _BINS, 3))
    for column, cell in enumerate(pixels):
        if column == own:
            counts = Density.of(frame, before[[own, own]], _BINS).counts
            _paint(cell, np.sign(Density.of_columns(counts).counts), "#cccccc")
            for place, label in ticks(scale, low, high, font=6 / 72).items():
                if place >= 0 and (x := (place - low) / (high - low)) < 0.92:
                    plot.text(own + x, row + 0.97, label, fontsize=6, ha="center", va="bottom")
            continue
        for values, colour in ((before, _BEFORE), (after, _AFTER)):
            counts = Density.of(frame, values[[own, column]], _BINS).counts
            _paint(cell, 1 - 0.5**counts, colour)
        cell[int(np.clip((levels[column] - low) / (high - low) * _BINS, 0, _BINS - 1))] = to_rgb(
            _LEVEL
        )
        percent = round(100 * matrix.rows[own][detectors[column]], 1) + 0.0
        plot.text(column + 0.05, row + 0.05, f"{percent:.1f}%", fontsize=8, va="top")
    return np.hstack(list(pixels[:, ::-1]))


def _paint(cell: Floats, opacity: Floats, colour: str) -> None:
    cell += opacity[..., None] * (to_rgb(colour) - cell)


def _row_label(result: Compensation, name: str) -> str:
    control = result.controls[name]
    return "\n".join([_shortened(name), _shortened(str(control.detector)), *control.flags[:3]])


def _shortened(name: str) -> str:
    """Names of one experiment differ at their ends."""
    return name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"
