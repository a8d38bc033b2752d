"""A sample's gates on its density plots, as Matplotlib figures."""

import io
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon as PolygonPatch

from gatewright.data.axis import Axis
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.formats.atomic import atomic_path
from gatewright.formats.output import Output
from gatewright.gates.frame import Frame
from gatewright.gates.gating import Gating
from gatewright.gates.membership import Membership
from gatewright.present.panels import HIGHLIGHT, Density, Panel, backgate, leading_to, panels
from gatewright.present.ticks import ticks
from gatewright.runs.executor import execute

# Bins along each axis of a plot, which is about one for each pixel of a saved PNG.
BINS = 200
_PANEL_INCHES = 3.3
# Roughly the time that Matplotlib takes to draw and save one panel.
_SECONDS_PER_PANEL = 0.04
# Pages show a figure at 100 pixels an inch, and so at two thirds of this.
_PAGE_DPI = 150
DRAWING_LOCK = threading.Lock()  # Matplotlib's font cache is not safe to share between threads.


def plot_sample(gating: Gating, sample: str) -> Figure:
    """Draw all of a sample's plots, with each gate and its percentage of the parent.

    Parameters
    ----------
    gating
        The gated samples.
    sample
        The name of the sample to draw.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> gw.plot_sample(gating, "flow01").get_suptitle()
    'flow01'
    """
    return _sample_figure(gating, gating.membership(gating.cohort[sample]))


def plot_backgating(gating: Gating, sample: str, population: str) -> Figure:
    """Draw a population's events in colour on each plot that leads to it.

    Parameters
    ----------
    gating
        The gated samples.
    sample
        The name of the sample to draw.
    population
        The population's name, or its path if the name repeats.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> len(gw.plot_backgating(gating, "flow01", "CD3").axes)
    3
    """
    gating.gate(sample, population)
    membership, path = gating.membership(gating.cohort[sample]), gating.strategy[population].path
    shown = leading_to(panels(gating, membership, BINS), gating, path)
    figure, plots = grid_figure(len(shown), f"{sample}: {gating.strategy[path].name}")
    for plot, panel in zip(plots, shown, strict=True):
        _draw_panel(plot, panel, muted=True)
        x, y = backgate(panel, membership, path)
        plot.plot(
            x, y, ".", color=HIGHLIGHT, markersize=2, markeredgewidth=0, transform=plot.transAxes
        )
    return figure


def write_gate_pictures(
    gating: Gating, output: Output, progress: Progress, suffix: str
) -> dict[str, str]:
    """Write `folder/<sample>.png`, or SVG or PDF. Returns the failures."""
    files = output.sample_files(gating.samples, f".{suffix}")

    cohort = gating.cohort.select(gating.samples)
    # Workers get the gates alone, since a model or a search's evidence is large.
    plain = Gating(gating.strategy, cohort, gating.samples)
    seconds = _SECONDS_PER_PANEL * len(gating.strategy.plots)
    with closing(execute(cohort, partial(_write_picture, plain, files), seconds)) as outcomes:
        return cohort.gather(outcomes, "Drawing", progress)[1]


def _write_picture(gating: Gating, files: Mapping[str, Path], sample: Sample) -> None:
    membership = gating.membership(sample)
    with DRAWING_LOCK, atomic_path(files[sample.name]) as draft:
        _sample_figure(gating, membership).savefig(draft, dpi=100)


def png_of(draw: Callable[[], Figure]) -> bytes:
    """Draw a figure for a page, at a size that stays sharp on a dense screen."""
    content = io.BytesIO()
    with DRAWING_LOCK:
        draw().savefig(content, format="png", dpi=_PAGE_DPI)
    return content.getvalue()


def grid_figure(count: int, title: str = "", columns: int = 0) -> tuple[Figure, list[Axes]]:
    """A figure with this many square plots. Margins are fixed, since fitting them is slow."""
    columns = columns or max(min(count, 4 if count > 6 else 3), 1)
    rows = max(math.ceil(count / columns), 1)
    width, height = _PANEL_INCHES * columns, _PANEL_INCHES * rows + 0.4
    figure = Figure(figsize=(width, height))
    margins = {"left": 0.7 / width, "right": 1 - 0.15 / width, "bottom": 0.55 / height}
    grid = figure.add_gridspec(
        rows, columns, top=1 - 0.75 / height, hspace=0.4, wspace=0.3, **margins
    )
    figure.suptitle(title, y=1 - 0.12 / height, weight="bold", parse_math=False)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def draw_density(
    plot: Axes, density: Density, frame: Frame, axes: Sequence[Axis], *, muted: bool
) -> None:
    """Events coloured by density, or in grey, with each axis's name and ticks."""
    low, high = frame.origin, frame.origin + frame.size
    plot.imshow(
        np.ma.masked_where(density.counts == 0, density.shades),
        cmap="Greys" if muted else "turbo",
        vmin=-0.6 if muted else -0.06,
        vmax=1.8 if muted else 1,
        origin="lower",
        extent=(low[0], high[0], low[1], high[1]),
        aspect="auto",
        interpolation="nearest",
    )
    plot.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), yticks=[])
    for side, axis, start, end in zip((plot.xaxis, plot.yaxis), axes, low, high, strict=False):
        labels = ticks(axis.transform, start, end)
        side.set_ticks(list(labels), list(labels.values()))
        side.set_label_text(axis.label, fontsize=9, parse_math=False)
    plot.tick_params(labelsize=8)


def _sample_figure(gating: Gating, membership: Membership) -> Figure:
    shown = panels(gating, membership, BINS)
    figure, plots = grid_figure(len(shown), membership.sample.name)
    for plot, panel in zip(plots, shown, strict=True):
        _draw_panel(plot, panel, muted=False)
    return figure


def _draw_panel(plot: Axes, panel: Panel, *, muted: bool) -> None:
    draw_density(plot, panel.density, panel.frame, panel.axes, muted=muted)
    plot.set_title(panel.title, fontsize=9, parse_math=False)
    for gate in panel.gates:
        outline = PolygonPatch(gate.vertices, fill=False, edgecolor=gate.colour, linewidth=1.2)
        outline.set_transform(plot.transAxes)
        plot.add_artist(outline)
        plot.text(
            gate.place[0],
            gate.place[1],
            "\n".join(gate.lines),
            transform=plot.transAxes,
            va="bottom",
            color=gate.colour,
            fontsize=7.5,
            parse_math=False,
            bbox={"facecolor": "white", "alpha": 0.7, "edgecolor": "none", "pad": 0.8},
        )
