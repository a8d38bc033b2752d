"""Histograms of several samples or populations on one axis."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.frame import Frame
from gatewright.gates.gating import Gating
from gatewright.gates.histograms import centres
from gatewright.gates.strategy import ROOT
from gatewright.present.canvas import POINTS_PER_INCH, PRINT_FONT, PrintFigure, print_figure
from gatewright.present.density import PEAK_HEIGHT, Density
from gatewright.present.drawing import mark_axes
from gatewright.present.figures.channels import Display, Ranges, Scales, named_axis
from gatewright.present.figures.samples import (
    Names,
    Where,
    choose_samples,
    group_samples,
    group_title,
    listed,
    path_of,
)
from gatewright.present.figures.shared_panels import (
    PLOT_SIZE,
    Shown,
    check_look,
    read_shown,
    require_population,
)
from gatewright.present.lettering import fit_name, percentage, text_width
from gatewright.present.panels import outline_on, population_name
from gatewright.stats.tables.conditions import with_given_sheet

# Curves in one plot, and plots in one figure. More could not be read on a page.
_MAX_CURVES = 96
_MAX_MARKERS = 24
# More curves than this hide each other, and are stacked.
_MAX_OVERLAID = 4
# Grey, for the control that usually comes first, and then Okabe and Ito's colour-blind safe set.
_COLOURS = ("#6b6b6b", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_BINS = 256
_PLOTS_ACROSS = 3
# Inches: a stacked curve's row, a line of the key, and the room around a plot.
_ROW, _KEY_LINE = 0.24, 0.14
_BESIDE, _BELOW, _ABOVE = 0.5, 0.4, 0.22
# A stacked curve's peak, in rows.
_STACKED_PEAK = 1.25
# Font sizes. Longer names are shortened.
_MAX_NAME_WIDTH = 24


@dataclass(frozen=True)
class _Curve:
    sample: str
    path: str
    label: str
    colour: str


def plot_histograms(
    gating: Gating,
    populations: Names | None,
    markers: Names,
    *,
    samples: Names | None = None,
    where: Where | None = None,
    sheet: TableLike | None = None,
    by: str | None = None,
    stacked: bool | None = None,
    scales: Scales | None = None,
    ranges: Ranges | None = None,
    labels: Mapping[str, str] | None = None,
    size: float = PLOT_SIZE,
) -> Figure:
    """Overlay histograms, with a curve for each sample and population, each scaled to its peak.

    A gate on the marker alone is drawn as dashed lines, with its percentage in the key.

    Parameters
    ----------
    gating
        The gated samples.
    populations
        One name or path, or several. None is all events.
    markers
        One marker or channel, or several. Each gets a plot.
    samples, where
        The samples to draw, as for `plot_events`. There may be up to 96 curves.
    sheet
        A sample sheet for this figure, as a file or a DataFrame, in place of the gating's own.
    by
        A column of the sheet that names, orders and colours the samples.
    stacked
        Whether each curve has its own baseline. By default, if there are more than four.
    scales, ranges, labels, size
        As for `plot_events`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=1, events=500)
    >>> figure = gw.plot_histograms(gating, ["CD4", "CD8"], "CD45RA")
    >>> len(figure.axes[0].lines)
    2
    """
    gating = with_given_sheet(gating, sheet)
    check_look("dots", size)
    names, channels = choose_samples(gating, samples, where), listed(markers)
    paths = [path_of(gating, each) for each in listed(populations or ROOT)]
    if len(names) * len(paths) > _MAX_CURVES or not 0 < len(channels) <= _MAX_MARKERS:
        raise InputError(
            f"A figure holds up to {_MAX_CURVES} curves on 1 to {_MAX_MARKERS} markers, not "
            f"{len(names) * len(paths):,} on {len(channels)}. Choose fewer."
        )
    for path in paths:
        require_population(gating, names, path)
    display, curves = (
        Display(scales or {}, ranges or {}, labels or {}),
        _curves(gating, names, paths, by, where),
    )
    axes = [named_axis(gating, names, each, paths[0]) for each in channels]
    display.check(axes)
    axes = [display.scaled(axis) for axis in axes]
    shown: dict[tuple[str, str, Axis], Shown] = {}
    for name in names:
        membership = gating.membership(gating.cohort[name], filter(None, paths))
        for path, axis in itertools.product(paths, axes):
            shown[name, path, axis] = read_shown(
                gating, membership, path, [axis], len(curves) * len(axes)
            )
    is_stacked = len(curves) > _MAX_OVERLAID if stacked is None else stacked
    subject = population_name(gating, paths[0]) if len(paths) == 1 else ""
    title = ", ".join(filter(None, [subject, names[0] if len(names) == 1 else ""]))
    notes = [
        _note(
            gating, curve, [p for axis in axes for p in shown[curve.sample, curve.path, axis].gates]
        )
        for curve in curves
    ]
    figure, plots = _lay_out(curves, notes, len(axes), title, size, is_stacked=is_stacked)
    for plot, axis in zip(plots, axes, strict=True):
        own = [shown[curve.sample, curve.path, axis] for curve in curves]
        frame = display.shared_frame([axis], [each.frame for each in own])
        _draw_curves(plot, curves, own, frame, is_stacked=is_stacked)
        mark_axes(plot, frame, [display.labelled(axis)], PRINT_FONT)
        if is_stacked:
            plot.set(yticks=[], ylabel="")
    return figure


def _curves(
    gating: Gating, names: list[str], paths: list[str], by: str | None, where: Where | None
) -> list[_Curve]:
    groups, found = group_samples(gating, names, by, where), []
    for path, (value, members) in itertools.product(paths, groups.items()):
        for name in members:
            population = gating.strategy.short_names.get(path, "All events")
            parts = [population] if len(paths) > 1 or len(names) == 1 else []
            parts += [group_title(by, value), name if len(members) > 1 else ""]
            kind = path, value if by else name
            found.append((name, path, ", ".join(filter(None, parts)), kind))
    kinds = list(dict.fromkeys(kind for *_, kind in found))
    ramp = matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(kinds)))
    colours = _COLOURS if len(kinds) <= len(_COLOURS) else list(map(to_hex, ramp))
    return [
        _Curve(name, path, text, colours[kinds.index(kind)]) for name, path, text, kind in found
    ]


def _note(gating: Gating, curve: _Curve, gated: Sequence[str]) -> str:
    """A curve's number of events, and the percentage in each gate that is drawn on it."""
    counts = gating.samples[curve.sample].counts
    parts = [f"n = {counts[curve.path]:,}"]
    for path in gated:
        name = fit_name(gating.strategy[path].name, _MAX_NAME_WIDTH)
        parts.append(f"{name} {percentage(counts[path], counts[curve.path])}")
    return "; ".join(parts)


def _lay_out(
    curves: Sequence[_Curve],
    notes: Sequence[str],
    count: int,
    title: str,
    size: float,
    *,
    is_stacked: bool,
) -> tuple[PrintFigure, list[Axes]]:
    """Plots, with each curve's name and events to their right: on its row, or in a key."""
    across = min(count, _PLOTS_ACROSS)
    rows = math.ceil(count / across)
    height = _ROW * (len(curves) + 0.4) if is_stacked else max(0.8 * size, _KEY_LINE * len(curves))
    labels = [fit_name(curve.label, _MAX_NAME_WIDTH) for curve in curves]
    widths = [max(map(text_width, each)) * PRINT_FONT / POINTS_PER_INCH for each in (labels, notes)]
    step = size + (0.18 if is_stacked else _BESIDE)
    left = 0.12 if is_stacked else _BESIDE
    key = left + (across - 1) * step + size + 0.1
    figure = print_figure(key + sum(widths) + 0.25, _ABOVE + rows * (height + _BELOW))
    title = fit_name(title, 8 * figure.get_figwidth() - 4)
    figure.write(left, 0.15, title, PRINT_FONT + 1, weight="bold")
    tops = _ABOVE + (height + _BELOW) * np.arange(rows)
    for top in tops if is_stacked else tops[:1]:
        for number, curve in enumerate(curves):
            y = top + (_ROW * (number + 1.2) if is_stacked else _KEY_LINE * (number + 0.5))
            swatch = Rectangle((key, figure.get_figheight() - y - 0.04), 0.08, 0.08, lw=0)
            figure.add_artist(swatch).set(color=curve.colour, transform=figure.dpi_scale_trans)
            figure.write(key + 0.12, y + 0.035, labels[number])
            figure.write(
                key + 0.2 + widths[0], y + 0.035, notes[number], PRINT_FONT - 1, c="#555555"
            )
    plots = [
        figure.plot_at(left + n % across * step, tops[n // across], size, height)
        for n in range(count)
    ]
    for plot in plots:
        plot.spines[["top", "right", *["left"] * is_stacked]].set_visible(False)
    return figure, plots


def _draw_curves(
    plot: Axes,
    curves: Sequence[_Curve],
    shown: Sequence[Shown],
    frame: Frame,
    *,
    is_stacked: bool,
) -> None:
    (low, bottom), (width, _) = frame.origin, frame.size
    x = low + width * centres(_BINS)
    # In the units of the frame's second axis, which is one high.
    row = 1 / (len(curves) + 0.4)
    peak = _STACKED_PEAK * row if is_stacked else PEAK_HEIGHT
    for number, (curve, own) in enumerate(zip(curves, shown, strict=True)):
        base = bottom + (row * (len(curves) - 1 - number) if is_stacked else 0)
        heights = np.asarray(Density.of(frame, own.points, _BINS).heights)
        y = base + heights * peak / PEAK_HEIGHT
        fill = to_rgba(curve.colour, 0.45 if is_stacked else 0.18)
        plot.fill_between(x, base, y, facecolor=fill, linewidth=0)
        plot.plot(x, y, color=curve.colour, linewidth=0.8)
        for gate in own.gates.values():
            ends = low + width * np.unique(outline_on(gate, own.axes, frame)[:, 0])
            top = base + (row if is_stacked else peak)
            plot.vlines(ends, base, top, colors="#333333", linestyles="dashed", linewidths=0.5)
    plot.set(xlim=(low, low + width), ylim=(bottom, bottom + (1 if is_stacked else 0.88)))
