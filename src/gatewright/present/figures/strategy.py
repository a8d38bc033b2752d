"""The gating strategy: one sample's plots, joined by arrows."""

import itertools
import math
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import ROOT
from gatewright.present.canvas import PRINT_FONT, PrintFigure, print_figure
from gatewright.present.drawing import Style, draw_panel
from gatewright.present.figures.channels import (
    Display,
    Ranges,
    Scales,
    frame_for,
)
from gatewright.present.figures.events import MAX_PLOTS
from gatewright.present.figures.samples import Names, listed
from gatewright.present.figures.shared_panels import (
    PLOT_SIZE,
    Shown,
    check_look,
    require_population,
    set_titles,
    shared_panels,
)
from gatewright.present.lettering import percentage
from gatewright.present.marker_names import named_axes
from gatewright.present.panels import Panel, combination, gated_plots, population_name

# Inches: room for the axes' labels beside and below a plot, for its title, and for arrows.
_BESIDE, _BELOW, _TITLE, _LANES = 0.57, 0.34, 0.17, 0.3
# Arrows from different gates keep apart, in this many lanes, each with a colour.
_LANE_COLOURS = ("#455a64", "#0072b2", "#d55e00")
_LANE_WIDTH = 0.055
# Events in one plot.
_MAX_EVENTS = 500_000
# Letters on a line of a Boolean population's box, for each inch, and the lines that fit in an inch.
_LETTERS_AN_INCH = 15
_LINES_AN_INCH = 6


@dataclass(frozen=True)
class _Step:
    """A plot, or a box for a Boolean population, which has no `panel`.

    `population` is the one shown. Arrows come from the gates of `sources`, and leave for each
    population in `exits`, at that share of the height from the top.
    """

    population: str
    sources: tuple[str, ...]
    exits: Mapping[str, float]
    panel: Panel | None = None


def plot_strategy(
    gating: Gating,
    sample: str,
    populations: Names | None = None,
    *,
    style: Style = "pseudocolour",
    across: int = 3,
    scales: Scales | None = None,
    ranges: Ranges | None = None,
    labels: Mapping[str, str] | None = None,
    size: float = PLOT_SIZE,
) -> Figure:
    """Draw a sample's gating strategy, with an arrow from each gate to the plots of its events.

    A Boolean population is a box, with an arrow from each population that it combines.

    Parameters
    ----------
    gating
        The gated samples.
    sample
        The name of the sample to draw.
    populations
        Draw only the plots that lead to these populations. By default, the whole tree.
    style
        `"pseudocolour"`, `"contours"` with outliers as dots, or `"dots"`.
    across
        The number of plots in a row. Three of the usual size span a page.
    scales, ranges, labels, size
        As for `plot_events`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=1, events=500)
    >>> [plot.get_title("left") for plot in gw.plot_strategy(gating, "flow01", "CD3").axes]
    ['All events', 'Lymphocytes', 'Single cells']
    """
    check_look(style, size)
    if across < 1:
        raise InputError(f"A row needs at least one plot, not {across}.")
    display = Display(scales or {}, ranges or {}, labels or {})
    shown = _steps(gating, sample, populations, display, size)
    across = min(across, len(shown))
    steps = np.array([_BESIDE + size + _LANES, _TITLE + size + _BELOW + _LANES])
    # An arrow that passes over a plot of the first row needs room above it.
    skips = any({*shown[n].sources} - {ROOT, *shown[n - 1].exits} for n in range(1, across))
    first = np.array([_BESIDE, _TITLE + _LANES * skips])
    corners = [first + steps * (n % across, n // across) for n in range(len(shown))]
    width, height = steps * (across, math.ceil(len(shown) / across))
    figure = print_figure(width - 0.05, height - _LANES * (not skips) + 0.03)
    for step, (left, top) in zip(shown, corners, strict=True):
        plot = figure.plot_at(left, top, size, size)
        if step.panel:
            draw_panel(plot, step.panel, style, PRINT_FONT)
        else:
            _draw_boolean(plot, gating, sample, step.population, size)
        events = gating.samples[sample].counts[step.population]
        set_titles(plot, population_name(gating, step.population), events, PRINT_FONT, "bold")
    _draw_arrows(figure, shown, corners, across, size)
    return figure


def _draw_boolean(plot: Axes, gating: Gating, sample: str, path: str, size: float) -> None:
    counts, parent = gating.samples[sample].counts, gating.strategy[path].parent
    share = percentage(counts[path], counts[parent])
    texts = [
        combination(gating, gating.gate(sample, path)),
        f"{share} of {population_name(gating, parent)}" if counts[parent] else share,
    ]
    letters, lines = int(_LETTERS_AN_INCH * size), int(_LINES_AN_INCH * size) - 2
    text = "\n\n".join(textwrap.fill(each, letters, max_lines=lines) for each in texts)
    plot.text(0.5, 0.5, text, ha="center", va="center", size=PRINT_FONT, parse_math=False)
    plot.set(xticks=[], yticks=[], facecolor="#f3f5f7")


def _draw_arrows(
    figure: PrintFigure,
    shown: list[_Step],
    corners: list[Floats],
    across: int,
    size: float,
) -> None:
    # For each lane, the gaps between rows and beside plots in which an arrow has taken it.
    taken: list[set[object]] = [set() for _ in _LANE_COLOURS]
    for source, step in enumerate(shown):
        row, column = divmod(source, across)
        for path, height in step.exits.items():
            targets = [n for n, other in enumerate(shown) if path in other.sources]
            routed = [n for n in targets if n != source + 1 or n % across == 0]
            rows = {n // across for n in routed}
            gaps = {*rows, *((column, each) for each in range(row, max(rows, default=-1) + 1))}
            lane = int(np.argmin([len(gaps & each) for each in taken]))
            taken[lane] |= gaps
            level = np.clip(height, 0.08, 0.88) + 0.04 * lane
            for target in targets:
                start = corners[source] + size * np.array([1, level])
                beside = _BESIDE if shown[target].panel else 0.05
                gap = None if target in routed else beside
                _draw_arrow(figure, start, corners[target], lane, gap)


def _steps(
    gating: Gating, sample: str, populations: Names | None, display: Display, size: float
) -> list[_Step]:
    """The plots and boxes, with each branch's together, and each after those that lead to it."""
    wanted = None if populations is None else gating.strategy.paths(listed(populations))
    for path in wanted or ():
        require_population(gating, [sample], path)
    needed = gating.strategy.needed_by(wanted or gating.strategy.by_path)
    order = {path: number for number, path in enumerate(gating.strategy.by_path)}
    plots = [each for each in gated_plots(gating, sample) if needed & each[1].keys()]
    plots.sort(
        key=lambda each: (order.get(each[0].parent, -1), min(map(order.__getitem__, each[1])))
    )
    booleans = [
        _Step(path, gate.operands, {path: 0.5})
        for path, gate in gating.samples[sample].plain_gates.items()
        if path in needed and not gate.axes
    ]
    if not 0 < (count := len(plots) + len(booleans)) <= MAX_PLOTS:
        raise InputError(
            f"That takes {count} plots, and a figure holds 1 to {MAX_PLOTS}. Name the "
            "populations to draw."
        )
    drawn = [named_axes(gating, next(iter(gates.values())).axes[:2]) for _, gates in plots]
    display.check(itertools.chain(*drawn))
    membership, shown = gating.membership(gating.cohort[sample], wanted or None), []
    for (plot, gates), own_axes in zip(plots, drawn, strict=True):
        axes = tuple(map(display.scaled, own_axes))
        points = membership.some_points(plot.parent, axes, _MAX_EVENTS)
        own = {
            sample: Shown(axes, points, gates, frame_for(membership, axes, points, gates.values()))
        }
        panel = shared_panels(gating, own, axes, display, size)[sample]
        exits = {gate.path: 1 - gate.vertices.clip(0, 1)[:, 1].mean() for gate in panel.gates}
        shown.append(_Step(plot.parent, (plot.parent,), exits, panel))
    waiting = sorted([*booleans, *shown], key=lambda step: order.get(step.population, -1))
    return list(_after_their_sources(waiting))


def _after_their_sources(waiting: list[_Step]) -> Iterator[_Step]:
    """The steps in their order, except that one waits for those that lead to it."""
    to_come = {path for step in waiting for path in step.exits}
    while waiting:
        ready = next(n for n, step in enumerate(waiting) if to_come.isdisjoint(step.sources))
        to_come -= waiting[ready].exits.keys()
        yield waiting.pop(ready)


def _draw_arrow(
    figure: PrintFigure, start: Floats, corner: Floats, lane: int, gap: float | None
) -> None:
    """Straight to within `gap` of the next plot, or else between plots and down on its title."""
    (x, y), (left, top) = start, corner
    if gap is not None:
        route = [(x + 0.03, y), (left - gap + 0.02, y)]
    else:
        beside, above = x + 0.07 + _LANE_WIDTH * lane, top - _TITLE - 0.13 - _LANE_WIDTH * lane
        end = left + 0.15
        route = [
            (x + 0.03, y),
            (beside, y),
            (beside, above),
            (end, above),
            (end, top - _TITLE + 0.03),
        ]
    arrow = FancyArrowPatch(
        path=Path([figure.share_of(*each) for each in route]),
        arrowstyle="-|>",
        mutation_scale=7,
        color=_LANE_COLOURS[lane],
        linewidth=0.7,
        transform=figure.transFigure,
    )
    figure.add_artist(arrow)
