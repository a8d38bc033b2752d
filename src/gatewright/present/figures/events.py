"""A population on one or two channels, in one sample or in a grid of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gating import Gating
from gatewright.present.canvas import POINTS_PER_INCH, PRINT_FONT, print_figure
from gatewright.present.density import dot_size
from gatewright.present.drawing import Style, draw_panel
from gatewright.present.figures.channels import (
    Display,
    Ranges,
    Scales,
    named_axis,
)
from gatewright.present.figures.samples import (
    Names,
    Where,
    choose_samples,
    group_samples,
    group_title,
    path_of,
)
from gatewright.present.figures.shared_panels import (
    PLOT_SIZE,
    check_look,
    read_shown,
    require_population,
    set_titles,
    shared_panels,
)
from gatewright.present.lettering import fit_name
from gatewright.present.marker_names import named_axes
from gatewright.present.panels import Panel, population_name
from gatewright.stats.tables.conditions import with_given_sheet

# A plate's worth. More could not be read on a page.
MAX_PLOTS = 96
# Plots across a page, where the sheet does not set the columns.
_USUAL_COLUMNS = 4
# Inches: room for the axes' labels, between plots, for a plot's title, and for a heading.
_AXIS, _GAP, _TITLE, _HEADING = 0.57, 0.14, 0.16, 0.19


@dataclass(frozen=True)
class _Grid:
    """Each sample's row and column, and the headings with the first and last place of each."""

    places: dict[str, tuple[int, int]]
    row_titles: list[tuple[str, int, int]]
    column_titles: list[tuple[str, int, int]]


def plot_events(
    gating: Gating,
    population: str | None = None,
    x: str | None = None,
    y: str | None = None,
    *,
    gate: str | None = None,
    samples: Names | None = None,
    where: Where | None = None,
    sheet: TableLike | None = None,
    rows: str | None = None,
    columns: str | None = None,
    style: Style = "pseudocolour",
    scales: Scales | None = None,
    ranges: Ranges | None = None,
    labels: Mapping[str, str] | None = None,
    size: float = PLOT_SIZE,
) -> Figure:
    """Draw a population on any two channels, with a plot for each sample and shared axes.

    The gates of its children that lie on those channels are drawn with their percentages.

    Parameters
    ----------
    gating
        The gated samples.
    population
        The name or path of the population whose events are drawn. By default, all events.
    x, y
        Markers or channels. Without `y`, each plot is a histogram.
    gate
        Instead of the three above: draw the plot on which this population is gated.
    samples
        The names of the samples to draw. By default, all. There may be up to 96.
    where
        For columns of the sheet, the value or values that samples must have, in the order to show.
    sheet
        A sample sheet for this figure, as a file or a DataFrame, in place of the gating's own.
    rows, columns
        Columns of the sheet that arrange the plots. Replicates each get a plot.
    style
        `"pseudocolour"`, `"contours"` with outliers as dots, or `"dots"`.
    scales
        By marker, a scale in place of the gates' own, such as `"arcsinh:150"`.
    ranges
        By marker, the ends of its axis in instrument units. Events beyond them pile on the edge.
    labels
        By marker or channel, the text for its axis, such as `"CD69 PE"`.
    size
        The side of each plot, in inches.

    Returns
    -------
    matplotlib.figure.Figure
        Its text stays editable when it is saved as PDF or SVG.

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> figure = gw.plot_events(gating, "CD3", "CD4", "CD8", style="contours")
    >>> [plot.get_title("left") for plot in figure.axes]
    ['flow01', 'flow02']
    """
    gating = with_given_sheet(gating, sheet)
    check_look(style, size)
    names = choose_samples(gating, samples, where)
    if len(names) > MAX_PLOTS:
        raise InputError(
            f"A figure holds {MAX_PLOTS} plots, not {len(names):,}. Choose some of the samples."
        )
    grid, display = (
        _arrange(gating, names, rows, columns, where),
        Display(scales or {}, ranges or {}, labels or {}),
    )
    parent, axes = _subject(gating, names, population, (x, y), gate)
    display.check(axes)
    axes = [display.scaled(axis) for axis in axes]
    shown = {}
    for name in names:
        membership = gating.membership(gating.cohort[name], filter(None, [parent]))
        shown[name] = read_shown(
            gating, membership, parent, axes, len(names), path_of(gating, gate)
        )
    return _draw(
        gating, parent, shared_panels(gating, shown, axes, display, size), grid, style, size
    )


def _subject(
    gating: Gating,
    names: list[str],
    population: str | None,
    channels: Sequence[str | None],
    gate: str | None,
) -> tuple[str, list[Axis]]:
    """The population whose events are drawn, and the axes."""
    if gate:
        if population or any(channels):
            raise InputError("A gate has its own parent and axes. Give no population, x or y too.")
        chosen = gating.strategy[gate]
        if not chosen.axes:
            raise InputError(f"'{gate}' is Boolean, and has no plot. Draw it as a population.")
        require_population(gating, names, chosen.path)
        return chosen.parent, list(named_axes(gating, gating.gate(names[0], gate).axes[:2]))
    if not channels[0]:
        raise InputError("Name the channels as x and y, or name a gate to draw on its own.")
    parent = path_of(gating, population)
    require_population(gating, names, parent)
    return parent, [named_axis(gating, names, name, parent) for name in channels if name]


def _arrange(
    gating: Gating, names: list[str], rows: str | None, columns: str | None, where: Where | None
) -> _Grid:
    """Replicates go below each other, or side by side if the columns are free."""
    across, down = (group_samples(gating, names, each, where) for each in (columns, rows))
    cells = [[[n for n in row if n in each] for each in across.values()] for row in down.values()]
    most = max(len(cell) for row in cells for cell in row)
    width = 1 if columns else min(most, max(_USUAL_COLUMNS, math.ceil(math.sqrt(len(names)))))
    places: dict[str, tuple[int, int]] = {}
    row_titles, top = [], 0
    for value, row in zip(down, cells, strict=True):
        for column, cell in enumerate(row):
            places |= {name: (top + n // width, column + n % width) for n, name in enumerate(cell)}
        height = math.ceil(max(map(len, row)) / width)
        row_titles.append((group_title(rows, value), top, top + height - 1))
        top += height
    column_titles = [(group_title(columns, value), n, n) for n, value in enumerate(across)]
    return _Grid(places, row_titles if rows else [], column_titles if columns else [])


def _draw(
    gating: Gating, parent: str, panels: dict[str, Panel], grid: _Grid, style: Style, size: float
) -> Figure:
    rows, columns = np.max(list(grid.places.values()), axis=0) + 1
    top = _HEADING * (1 + bool(grid.column_titles)) + _TITLE + 0.04
    across, down, room = size + _GAP, size + _TITLE + _GAP / 2, size * POINTS_PER_INCH / PRINT_FONT
    right = _AXIS + columns * across
    figure = print_figure(right + _HEADING * bool(grid.row_titles), top + rows * down + 0.15)
    head = partial(figure.write, size=PRINT_FONT + 1, weight="bold", ha="center", va="center")
    subject = population_name(gating, parent)
    head((_AXIS + right - _GAP) / 2, 0.12, fit_name(subject, 0.8 * room * columns))
    for title, first, _ in grid.column_titles:
        middle = _AXIS + first * across + size / 2
        head(middle, 0.12 + _HEADING, fit_name(title, 0.8 * room))
    for title, first, last in grid.row_titles:
        middle, text = top + ((first + last) * down + size) / 2, fit_name(title, 0.8 * room)
        head(right + 0.02, middle, text, rotation=-90)
        if last > first:
            ends = [
                figure.share_of(right - 0.08, top + y) for y in (first * down, last * down + size)
            ]
            figure.add_artist(Line2D(*np.transpose(ends), color="black", linewidth=0.6))
    # One size of dot, or a sample with fewer events would look as full as the others.
    dot = dot_size(float(np.median([panel.density.events for panel in panels.values()])))
    taken = set(grid.places.values())
    for name, (row, column) in grid.places.items():
        plot = figure.plot_at(_AXIS + column * across, top + row * down, size, size)
        draw_panel(plot, panels[name], style, PRINT_FONT, dot)
        set_titles(plot, name, gating.samples[name].counts[parent], PRINT_FONT - 1)
        if (row + 1, column) in taken:
            plot.set_xlabel("")
            plot.tick_params(labelbottom=False)
        if (row, column - 1) in taken:
            plot.set_ylabel("")
            plot.tick_params(labelleft=False)
    return figure
