"""All of a sample's gates on its density plots, as Matplotlib figures."""

import io
import math
from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gatewright.gates.gating import Gating
from gatewright.present.canvas import DRAWING_LOCK as DRAWING_LOCK
from gatewright.present.canvas import print_figure
from gatewright.present.drawing import draw_density as draw_density
from gatewright.present.drawing import draw_panel
from gatewright.present.lettering import fit_name
from gatewright.present.overview_png import columns_for
from gatewright.present.panels import HIGHLIGHT, Panel, backgate, leading_to, panels

# Bins along each axis of a plot, which is about one for each pixel on a screen.
BINS = 256
_PANEL_INCHES = 3.3
# Font sizes that fit above a plot.
_TITLE_WIDTH = 21
# Pages show a figure at 100 pixels an inch, and so at two thirds of this.
_PAGE_DPI = 150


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
    return overview_figure(sample, panels(gating, gating.membership(gating.cohort[sample]), BINS))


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
    figure = overview_figure(f"{sample}: {gating.strategy[path].name}", shown, muted=True)
    for plot, panel in zip(figure.axes, shown, strict=True):
        x, y = backgate(panel, membership, path).clip(0.01, 0.99)  # Clear of the border.
        (dots,) = plot.plot(x, y, ".", color=HIGHLIGHT, ms=3, mew=0, transform=plot.transAxes)
        dots.set(zorder=0.5, rasterized=True)
    return figure


def overview_figure(title: str, shown: list[Panel], *, muted: bool = False) -> Figure:
    figure, plots = grid_figure(len(shown), title)
    for plot, panel in zip(plots, shown, strict=True):
        draw_panel(plot, panel, "muted" if muted else "pseudocolour")
        plot.set_title(fit_name(panel.title, _TITLE_WIDTH), fontsize=9, parse_math=False)
    return figure


def png_of(draw: Callable[[], Figure]) -> bytes:
    """Draw a figure for a page, at a size that stays sharp on a dense screen."""
    content = io.BytesIO()
    with DRAWING_LOCK:
        draw().savefig(content, format="png", dpi=_PAGE_DPI)
    return content.getvalue()


def grid_figure(count: int, title: str = "", columns: int = 0) -> tuple[Figure, list[Axes]]:
    """A figure with this many square plots. Margins are fixed, since fitting them is slow."""
    columns = columns or columns_for(count)
    rows = max(math.ceil(count / columns), 1)
    width, height = _PANEL_INCHES * columns, _PANEL_INCHES * rows + 0.4
    figure = print_figure(width, height)
    figure.set_dpi(100)
    margins = {"left": 0.7 / width, "right": 1 - 0.15 / width, "bottom": 0.55 / height}
    grid = figure.add_gridspec(
        rows, columns, top=1 - 0.75 / height, hspace=0.4, wspace=0.3, **margins
    )
    figure.suptitle(title, y=1 - 0.12 / height, weight="bold", parse_math=False)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]
