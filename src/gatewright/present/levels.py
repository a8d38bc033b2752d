"""Each marker's levels across a study, in which a bad batch stands out."""

import math
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gatewright.data.channels import name_key
from gatewright.gates.gating import Gating
from gatewright.present.canvas import AnyScriptFigure
from gatewright.present.check_events import scale_of
from gatewright.present.check_plots import USUAL
from gatewright.present.density import HIGHLIGHT
from gatewright.present.drawing import mark_side
from gatewright.present.lettering import short_name
from gatewright.quality.findings import Findings
from gatewright.quality.measurements import QUANTILES
from gatewright.quality.staining import Levels, marker_levels

# Plots in one figure, labels under a plot, and samples named in one. More could not be read.
_MAX_MARKERS = 60
_MAX_TICKS = 14
_MAX_NAMED = 3
# Inches: a plot with its side labels, the heading, and the labels below the last row.
_WIDTH, _HEIGHT = 2.4, 1.5
_ABOVE, _BELOW = 0.95, 1.25
_ENDS = (
    (-1, "^", f"positives ({100 * QUANTILES[-1]:.0f}th percentile)"),
    (0, "v", f"negatives ({100 * QUANTILES[0]:.0f}rd percentile)"),
)


def plot_levels(gating: Gating) -> Figure:
    """Plot each marker's negatives and positives in every sample, by date of acquisition.

    Samples are evenly spaced, with a band for each day. Without dates they keep their order.
    Flagged samples are in colour. No file is read.

    Parameters
    ----------
    gating
        Samples that `clean`, `apply` or `predict` has gated, and so checked.

    Returns
    -------
    matplotlib.figure.Figure
        A plot for each marker, up to 60. If there are more, those that fail a check come first.

    Examples
    --------
    >>> cohort = gw.simulate_cohort(samples=3, events=2000).cohort
    >>> [plot.get_title() for plot in gw.plot_levels(gw.clean(cohort)).axes]
    ['CD3', 'CD4', 'CD8', 'CD45RA', 'CCR7']
    """
    peers = gating.peers
    markers = every = marker_levels(peers)
    if len(every) > _MAX_MARKERS:
        at_fault = sorted(every, key=lambda each: not _rows_at_fault(each, gating.findings))
        markers = at_fault[:_MAX_MARKERS]
    if not markers:
        figure = AnyScriptFigure(figsize=(2 * _WIDTH, 0.5))
        figure.suptitle("No marker levels have been measured.", y=0.7)
        return figure
    dates = {name: each.date for name, each in peers.samples.items()}
    dates = dict(sorted(dates.items(), key=lambda pair: (not pair[1], pair[1])))
    by_date = len(set(dates.values())) > 1
    columns = max(min(len(markers), 4 if len(markers) > 6 else 3), 2)
    rows = math.ceil(len(markers) / columns)
    width, height = _WIDTH * columns, _HEIGHT * rows + _ABOVE + _BELOW - 0.4
    figure = AnyScriptFigure(figsize=(width, height))
    margins = {"left": 0.55 / width, "right": 1 - 0.15 / width, "bottom": _BELOW / height}
    grid = figure.add_gridspec(
        rows, columns, top=1 - _ABOVE / height, hspace=0.33, wspace=0.27, **margins
    )
    title = f"Marker levels by {'date of acquisition' if by_date else 'sample'}"
    if len(markers) < len(every):
        title += f" ({len(markers)} of {len(every)} markers)"
    figure.suptitle(title, y=1 - 0.1 / height, weight="bold")
    keys = [Line2D([], [], ls="", marker=m, color=USUAL, label=label) for _, m, label in _ENDS]
    if gating.findings:
        keys.append(Line2D([], [], ls="", marker="s", color=HIGHLIGHT, label="flagged sample"))
    corner = (0.5, 1 - 0.3 / height)
    figure.legend(
        handles=keys, loc="upper center", bbox_to_anchor=corner, ncols=3, fontsize=8, frameon=False
    )
    places = {name: place for place, name in enumerate(dates)}
    groups = _days(dates) if by_date else [(short_name(n, 16), p, p) for n, p in places.items()]
    labelled = groups[:: math.ceil(len(groups) / _MAX_TICKS)]
    for number, levels in enumerate(markers):
        plot = figure.add_subplot(grid[number])
        _draw_marker(plot, levels, places, gating.findings)
        plot.set(xlim=(-0.5, len(places) - 0.5), xticks=[])
        if by_date:
            bands = [(first - 0.5, last - first + 1) for _, first, last in groups[1::2]]
            full_height = plot.get_xaxis_transform()
            plot.broken_barh(bands, (0, 1), transform=full_height, color="#eceff1", zorder=0)
        if number >= len(markers) - columns:
            middles = [(first + last) / 2 for _, first, last in labelled]
            plot.set_xticks(middles, [each[0] for each in labelled], rotation=90, parse_math=False)
        plot.tick_params(labelsize=7.5)
    return figure


def _days(dates: dict[str, str]) -> list[tuple[str, int, int]]:
    """Each day, with the places of its first and last sample."""
    days, first = [], 0
    for day, samples in groupby(dates.values()):
        count = len(list(samples))
        days.append((day or "no date", first, first + count - 1))
        first += count
    return days


def _draw_marker(plot: Axes, levels: Levels, places: dict[str, int], findings: Findings) -> None:
    column, scale = levels.column, scale_of(levels)
    values, usual = scale.forward(levels.values), scale.forward(column.usual(levels.values))
    own, x = values[column.examples :], np.array([places[name] for name in column.names])
    flagged = np.array([name in findings for name in column.names])
    size = 5 if len(places) < 60 else 2.5
    for end, marker, _ in _ENDS:
        plot.axhline(usual[end], color=USUAL, linewidth=0.6, linestyle="--")
        for chosen, colour in ((~flagged, USUAL), (flagged, HIGHLIGHT)):
            plot.plot(x[chosen], own[chosen, end], marker, color=colour, markersize=size, mew=0)
    low, high = min(own.min(), usual[0]), max(own.max(), usual[-1])
    margin = 0.16 * (high - low) or 1
    plot.set_ylim(low - margin, high + margin)
    mark_side(plot.yaxis, "", scale, *plot.get_ylim())
    plot.set_title(column.label, fontsize=9, pad=3, y=1, parse_math=False)
    plot.spines[["top", "right"]].set_visible(False)
    at_fault = _rows_at_fault(levels, findings)
    for row in at_fault if len(at_fault) <= _MAX_NAMED else ():
        end = -1 if abs(own[row, -1] - usual[-1]) > abs(own[row, 0] - usual[0]) else 0
        is_left = x[row] < len(places) / 2
        plot.annotate(
            short_name(column.names[row], 16),
            (x[row], own[row, end]),
            xytext=(5 if is_left else -5, 0),
            textcoords="offset points",
            ha="left" if is_left else "right",
            va="center",
            color=HIGHLIGHT,
            fontsize=7,
            parse_math=False,
        )


def _rows_at_fault(levels: Levels, findings: Findings) -> list[int]:
    """The places, among a marker's samples, of those that are flagged for its levels."""
    return [
        row
        for row, name in enumerate(levels.column.names)
        for each in findings.get(name, ())
        if each.check in ("missing stain", "unusual marker levels")
        and name_key(levels.column.label) in map(name_key, each.channels)
    ]
