"""Dose-response and time-course figures: a table's values against a column of the sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gatewright.data.errors import InputError
from gatewright.data.group_order import split_series
from gatewright.data.sheet import find_heading, split_numbers
from gatewright.present.chart_panels import (
    COLOURS,
    FONT_POINTS,
    label_places,
    label_plot,
    panel_grid,
    short_titles,
)
from gatewright.quality.table import NOT_CHECKED
from gatewright.stats.tables.measure_names import Measure
from gatewright.stats.tables.result import PopulationTable

_MARKERS = "osD^vP<X"
# Numbers that span this factor, as a dilution series does, go on a log scale.
_LOG_SPAN = 50
# With more values than this, the axis has ordinary ticks and not one for each.
_MAX_NAMED_PLACES = 12
# Kinds of text along the axis. A column with more is probably an identifier.
_MAX_CATEGORIES = 100


def plot_response(table: PopulationTable, *, against: str, split: str | None = None) -> Figure:
    """Plot a table's values against a dose or a time, with a line through the means.

    Each sample is a dot, which is hollow if the sample fails a check.

    Parameters
    ----------
    table
        What `table` returned. Choose its populations and samples there.
    against
        The sheet's column for the x axis. Numbers are placed by value, as are `Day 0` and `Day 7`.
        Those that span a factor of 50 are on a log scale, with zero apart at the left.
    split
        A column of the sheet, such as the treatment or the donor, whose values each get a line.

    Returns
    -------
    matplotlib.figure.Figure
        A plot for each population and measure, up to 60.

    Examples
    --------
    >>> from pathlib import Path
    >>> gating = gw.simulate_cohort(samples=3, events=500)
    >>> _ = Path("sheet.csv").write_text("sample,dose\\nflow01,0\\nflow02,1\\nflow03,100")
    >>> table = gw.table(gating, sheet="sheet.csv", populations="CD4")
    >>> gw.plot_response(table, against="dose").axes[0].get_xlabel()
    'dose (log scale)'
    """
    x = find_heading(against, table.orders)
    by = find_heading(split, table.orders) if split else ""
    if by == x:
        raise InputError(f"'{x}' cannot be both the x axis and what splits the lines.")
    rows = table.long.dropna(subset=[x, by] if by else x)
    axis = _Axis.of(x, _present(table, rows, x))
    rows = rows.assign(**{x: rows[x].map(axis.places)})
    series = _present(table, rows, by) if by else []
    styles = {
        name: {"color": COLOURS[n], "marker": _MARKERS[n]}
        if len(series) <= len(COLOURS)
        else {"color": "0.45", "marker": "o"}
        for n, name in enumerate(series or [""])
    }
    titles = short_titles(rows["population"].unique())
    keys = ["run", "population"] if len(table.gatings) > 1 else ["population"]
    panels = [
        (
            ": ".join([*map(str, key[:-1]), titles[str(key[-1])]]),
            measure,
            own.dropna(subset=measure),
        )
        for key, own in rows.groupby(keys, sort=False)
        for measure in table.measures
        if own[measure].notna().any()
    ]
    if not panels:
        raise InputError(f"No sample has both a value and a {x}, so there is nothing to draw.")
    figure, plots = panel_grid(len(panels), 2.6)
    for plot, (title, measure, own) in zip(plots, panels, strict=False):
        if table.control:
            plot.axhline(0, color="0.8", linewidth=0.6, zorder=0)
        for name, style in styles.items():
            _draw_series(plot, own[own[by] == name] if by else own, x, measure, style, axis)
        axis.draw(plot)
        label = f"{x} (log scale)" if axis.is_log else x
        label_plot(plot, title, label, Measure.parse(measure).label_with(table.control))
    _add_legend(figure, by, styles, any(_is_flagged(own).any() for *_, own in panels))
    return figure


def _present(table: PopulationTable, rows: pd.DataFrame, heading: str) -> list[object]:
    found = set(rows[heading])
    return [value for value in table.orders[heading] if value in found]


def _is_flagged(rows: pd.DataFrame) -> "pd.Series[bool]":
    return ~rows["flags"].isin(["", NOT_CHECKED])


@dataclass(frozen=True)
class _Axis:
    """Where each value of a column lies. `gap` is where a log scale breaks off before zero."""

    places: Mapping[object, float]
    is_log: bool = False
    gap: float | None = None

    @classmethod
    def of(cls, heading: str, values: Sequence[object]) -> "_Axis":
        parts = list(split_series(map(str, values)).values())
        numbers = np.array([own[0] for _, own in parts if len(own) == 1])
        if len({words for words, _ in parts}) != 1 or len(set(numbers)) != len(values):
            if len(values) > _MAX_CATEGORIES:
                raise InputError(
                    f"'{heading}' has {len(values)} kinds of text, too many for an axis."
                )
            return cls({value: float(place) for place, value in enumerate(values)})
        positive = numbers[numbers > 0]
        if numbers.min() < 0 or len(positive) < 2 or positive.max() < _LOG_SPAN * positive.min():
            return cls(dict(zip(values, numbers.tolist(), strict=True)))
        logs = np.log10(positive)
        step = max(np.ptp(logs) / max(len(logs) - 1, 1), np.ptp(logs) / 5)
        places = np.full(len(values), logs.min() - step)
        places[numbers > 0] = logs
        gap = logs.min() - step / 2 if len(logs) < len(values) else None
        return cls(dict(zip(values, places.tolist(), strict=True)), True, gap)

    def draw(self, plot: Axes) -> None:
        places = list(self.places.values())
        margin = 0.08 * (max(places) - min(places)) or 0.5
        plot.set_xlim(min(places) - margin, max(places) + margin)
        # Ordinary ticks would not say which of several units they are in.
        is_mixed = len({split_numbers(str(value))[0] for value in self.places} - {"#"}) > 1
        if len(places) <= _MAX_NAMED_PLACES or is_mixed or places == list(range(len(places))):
            label_places(plot, places, [str(value) for value in self.places])
        elif self.is_log:
            first = min(places) if self.gap is None else self.gap
            decades = {
                float(p): f"{10.0**p:g}"
                for p in range(int(np.ceil(first)), int(np.floor(max(places))) + 1)
            }
            named = decades if self.gap is None else {min(places): "0"} | decades
            label_places(plot, list(named), list(named.values()))
        if self.gap is not None:
            slash: dict[str, Any] = {
                "marker": [(-1, -2), (1, 2)],
                "markersize": 7,
                "color": "black",
                "mew": 0.8,
            }
            ends = [self.gap - margin / 4, self.gap + margin / 4]
            style: dict[str, Any] = {
                "transform": plot.get_xaxis_transform(),
                "clip_on": False,
                "zorder": 3,
            }
            plot.plot(ends, [0, 0], color="white", linewidth=2, solid_capstyle="butt", **style)
            plot.plot(ends, [0, 0], linestyle="", **slash, **style)


def _draw_series(
    plot: Axes, rows: pd.DataFrame, x: str, measure: str, style: Mapping[str, Any], axis: _Axis
) -> None:
    means = rows.groupby(x)[measure].mean()
    line: dict[str, Any] = {"color": style["color"], "linewidth": 1.1}
    if axis.gap is not None and len(means) and means.index[0] < axis.gap:
        plot.plot(means.iloc[:2], linestyle=":", **line)
        means = means.iloc[1:]
    plot.plot(means, **line)
    for is_flagged, own in rows.groupby(_is_flagged(rows)):
        face = "white" if is_flagged else style["color"]
        plot.plot(own[x], own[measure], linestyle="", markersize=3.5, mew=0.8, mfc=face, **style)


def _add_legend(
    figure: Figure, by: str, styles: Mapping[object, Mapping[str, Any]], has_flagged: bool
) -> None:
    keys = [
        (str(name), Line2D([], [], markersize=3.5, **own)) for name, own in styles.items() if by
    ]
    if len(keys) > len(COLOURS):
        keys = [(f"a line for each of {len(keys)}", keys[0][1])]
    if has_flagged:
        hollow = Line2D([], [], linestyle="", marker="o", markersize=3.5, color="0.3", mfc="white")
        keys.append(("fails a check", hollow))
    if not keys:
        return
    legend = figure.legend(
        [handle for _, handle in keys],
        [name for name, _ in keys],
        loc="outside right center",
        title=by or None,
        frameon=False,
        fontsize=FONT_POINTS,
        title_fontsize=FONT_POINTS,
    )
    for text in (*legend.get_texts(), legend.get_title()):
        text.set_parse_math(False)
    letters = max(len(name) for name in (by, *(name for name, _ in keys)))
    figure.set_figwidth(figure.get_figwidth() + 0.5 + 0.06 * letters)
