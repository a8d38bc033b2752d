"""What the figures of tables and comparisons share: a grid of small plots, and saving it."""

import math
import textwrap
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import AutoMinorLocator

from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError
from gatewright.formats.atomic import atomic_path
from gatewright.formats.output import Output
from gatewright.present.canvas import PrintFigure

# Plots in one figure. More would be too small to read on a page.
MAX_PLOTS = 60
FONT_POINTS = 8
# Okabe and Ito's colours, which stay apart for colour-blind readers and in grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#999933")
_SUFFIXES = (".pdf", ".svg", ".png")
_PLOT_INCHES = 2.2
_ROW_INCHES = 1.15 * _PLOT_INCHES
# Four plain plots. Wider ones make for fewer columns.
_MAX_ROW_INCHES = 9
_LETTERS_AN_INCH = 13
# The room that a slanted name takes along the axis.
_SLANTED_LETTERS = 2
# A longer name is wrapped. Each slanted letter beyond a short name's makes its row taller.
_MAX_PLACE_LETTERS = 18
_SHORT_LETTERS = 6
_SLANTED_INCHES = 0.055


class ChartFigure(PrintFigure):
    """It holds no events, and can be several pages long, so its PNG needs fewer pixels."""

    saved_dpi = 300


def plots_across(inches: float) -> int:
    """The most plots of this width in a row."""
    return max(int(_MAX_ROW_INCHES / max(inches, _PLOT_INCHES)), 1)


def panel_grid(count: int, inches: float = _PLOT_INCHES) -> tuple[Figure, list[Axes]]:
    """A figure with this many plots, each at least `inches` wide. `MAX_PLOTS` is the limit."""
    shown, inches = max(min(count, MAX_PLOTS), 1), max(inches, _PLOT_INCHES)
    rows = math.ceil(shown / plots_across(inches))
    columns = math.ceil(shown / rows)
    size = inches * columns, _ROW_INCHES * rows
    figure = ChartFigure(figsize=size, layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    plots = [figure.add_subplot(grid[index]) for index in range(shown)]
    for plot in plots:
        plot.spines[["top", "right"]].set_visible(False)
        plot.tick_params(labelsize=FONT_POINTS)
        plot.yaxis.get_offset_text().set_fontsize(FONT_POINTS)
        plot.ticklabel_format(axis="y", useOffset=False)
        plot.yaxis.set_minor_locator(AutoMinorLocator(2))
    if count > shown:
        figure.suptitle(f"The first {shown} of {count} plots", fontsize=FONT_POINTS)
    return figure, plots


def label_plot(plot: Axes, title: str, x: str, y: str) -> None:
    letters = int(_LETTERS_AN_INCH * _inches(plot))
    plot.set_title(textwrap.fill(title, letters), fontsize=FONT_POINTS + 1, parse_math=False)
    plot.set_xlabel(x, fontsize=FONT_POINTS, parse_math=False)
    lines = (textwrap.fill(line, 30) for line in y.splitlines())
    plot.set_ylabel("\n".join(lines), fontsize=FONT_POINTS, parse_math=False)


def label_places(plot: Axes, places: Sequence[float], labels: Sequence[str]) -> None:
    """Name places on the x axis, whose limits are set. Crowded names are slanted, or left out."""
    low, high = plot.get_xlim()
    labels = [textwrap.fill(label, _MAX_PLACE_LETTERS) for label in labels]
    letters = np.array([max(map(len, label.split("\n"))) + 1 for label in labels])
    room = np.diff(places) / (high - low) * _inches(plot) * _LETTERS_AN_INCH
    plot.set_xticks(places, labels, parse_math=False)
    if (room < (letters[1:] + letters[:-1]) / 2).any():
        free, lines = math.inf, max(label.count("\n") + 1 for label in labels)
        rows = plot.get_gridspec().nrows  # type: ignore[union-attr]
        below = _SLANTED_INCHES * max(letters.max() - _SHORT_LETTERS, 0)
        figure = plot.get_figure(root=True)
        if figure and figure.get_figheight() < (height := rows * (_ROW_INCHES + below)):
            figure.set_figheight(height)
        for label, step in zip(plot.get_xticklabels(), [*room, 0], strict=True):
            is_shown = free >= _SLANTED_LETTERS + 1.5 * (lines - 1)
            label.set(rotation=45, ha="right", rotation_mode="anchor", visible=is_shown)
            free = step if is_shown else free + step


def _inches(plot: Axes) -> float:
    """Roughly the plot's width, once its labels have their room."""
    return plot.figure.bbox.width / plot.figure.dpi / plot.get_gridspec().ncols - 0.5  # type: ignore[union-attr]


def spread(values: Floats, width: float) -> Floats:
    """Sideways offsets, within `width` either way, so that points of like value stay apart."""
    offsets = np.empty(len(values))
    # Steps of the golden ratio never bring two neighbours close together.
    offsets[np.argsort(values)] = (0.5 + 0.618 * np.arange(len(values))) % 1
    return 2 * width * (offsets - offsets.mean()) if len(values) else offsets


def short_titles(paths: Iterable[str]) -> dict[str, str]:
    """Each population's name, with as many of its ancestors as tell it from the others."""
    parts = {path: path.replace("\\/", "\0").split("/") for path in paths}
    endings = Counter(tuple(own[-n:]) for own in parts.values() for n in range(1, len(own) + 1))
    titles = {}
    for path, own in parts.items():
        depth = next((n for n in range(1, len(own)) if endings[tuple(own[-n:])] == 1), len(own))
        titles[path] = " / ".join(own[-depth:]).replace("\0", "/")
    return titles


def check_figure_name(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"End the name of {path} in .pdf, .svg or .png.")


def save_figure(figure: Figure, output: Output) -> None:
    """Write PDF, SVG or PNG, whole or not at all."""
    check_figure_name(output.path)
    with warnings.catch_warnings(), atomic_path(output.file()) as draft:
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(draft)
