"""The figure of a comparison: each population's tested values by group."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gatewright.present.chart_panels import (
    COLOURS,
    FONT_POINTS,
    MAX_PLOTS,
    label_places,
    label_plot,
    panel_grid,
    plots_across,
    short_titles,
    spread,
)
from gatewright.present.lettering import stated_probability
from gatewright.stats.groups.group_tests import PAIRED_TESTS, RANK_TESTS, TEST_NAMES

# The values that runs stored before there were contrasts lack these columns.
_DEFAULTS: dict[str, Any] = {
    "contrast": "",
    "q_value": np.nan,
    "test": "",
    "by": "",
    "measure": "",
    "reference": "",
}
_SOURCES = {"automatic": COLOURS[0], "manual": COLOURS[1]}
_INCHES_A_GROUP = 0.42
# More brackets than this would crowd out the values, so each q-value stands above its group.
_MAX_BRACKETS = 4
# A bracket's share of the plot's height.
_BRACKET_HEIGHT = 0.1
SMALL_Q = 0.05
_PAIR_GAP = 0.5
_ROWS_A_PAGE = 4
# A narrower figure has its legend on more lines.
_NARROW_INCHES = 4.3


def plot_comparison(values: pd.DataFrame) -> Figure:
    """Plot each population's tested values by group, with q-values and lines that join pairs.

    A bar marks each mean, or each median for a rank test. Manual gates are beside the automatic.

    Parameters
    ----------
    values
        The `values` of a `Comparison`.

    Returns
    -------
    matplotlib.figure.Figure
        A plot for each of the first 60 populations.

    Examples
    --------
    >>> from pathlib import Path
    >>> gating = gw.simulate_cohort(samples=4, events=500)
    >>> rows = ["sample,arm", "flow01,A", "flow02,A", "flow03,B", "flow04,B"]
    >>> _ = Path("sheet.csv").write_text("\\n".join(rows))
    >>> comparison = gw.compare(gating, by="arm", sheet="sheet.csv", populations="CD4")
    >>> gw.plot_comparison(comparison.values).axes[0].get_ylabel()
    '% of parent'
    """
    values = values.assign(**{c: cell for c, cell in _DEFAULTS.items() if c not in values})
    values = values.astype({"q_value": float})
    populations = dict(iter(values.groupby("population", sort=False)))
    sources = [source for source in _SOURCES if source in set(values["gates"])]
    figure, plots = panel_grid(len(populations), _plot_inches(values))
    titles = short_titles(map(str, populations))
    for plot, (path, rows) in zip(plots, list(populations.items())[:MAX_PLOTS], strict=False):
        _draw_population(plot, rows, sources)
        label_plot(plot, titles[str(path)], *rows.iloc[0][["by", "measure"]])
    if populations:
        _add_legend(figure, values["test"].iloc[0], values["reference"].iloc[0], sources)
    else:
        label_plot(plots[0], "There are no values", "", "")
    return figure


def plots_on_a_page(values: pd.DataFrame) -> int:
    """The number of populations whose figure fits on a printed page."""
    return _ROWS_A_PAGE * plots_across(_plot_inches(values))


def _plot_inches(values: pd.DataFrame) -> float:
    columns = values.filter(["population", "contrast", "group"]).drop_duplicates()
    most = max(columns["population"].value_counts(), default=0)
    return float(0.7 + _INCHES_A_GROUP * most * values["gates"].nunique() ** 0.5)


def _columns(rows: pd.DataFrame) -> list[tuple[str, str]]:
    """Each column's contrast and group, from left to right."""
    return list(dict.fromkeys(zip(rows["contrast"], rows["group"], strict=True)))


def _draw_population(plot: Axes, rows: pd.DataFrame, sources: Sequence[str]) -> None:
    test, columns = rows["test"].iloc[0], _columns(rows)
    is_shared = any(not contrast for contrast, _ in columns)
    # Where each contrast has its own reference, a gap sets the pairs of columns apart.
    places = {c: n + (0 if is_shared else _PAIR_GAP * (n // 2)) for n, c in enumerate(columns)}
    rows = rows.assign(
        place=[places[each] for each in zip(rows["contrast"], rows["group"], strict=True)]
    )
    width = 0.3 / len(sources)
    for number, source in enumerate(sources):
        own = rows[rows["gates"] == source]
        shift = 2.4 * width * (number - (len(sources) - 1) / 2)
        if test in PAIRED_TESTS:
            _join_pairs(plot, own.assign(place=own["place"] + shift), is_shared)
        for place, column in own.groupby("place")["value"]:
            heights, middle = column.to_numpy(), float(str(place)) + shift
            offsets = spread(heights, 0 if test in PAIRED_TESTS else 0.6 * width)
            plot.plot(middle + offsets, heights, **_dots(source))
            centre = np.median(heights) if test in RANK_TESTS else heights.mean()
            plot.hlines(
                centre, middle - width, middle + width, color="black", linewidth=1.2, zorder=3
            )
    plot.set_xlim(-0.6, max(places.values()) + 0.6)
    label_places(plot, list(places.values()), [group for _, group in columns])
    tested = rows[rows["gates"] == sources[0]].dropna(subset="q_value").drop_duplicates("place")
    spans = []
    for contrast, place, q_value in tested[["contrast", "place", "q_value"]].to_numpy():
        others = (p for (own, _), p in places.items() if own in ("", contrast) and p != place)
        spans.append((min(others, key=lambda p: abs(p - place)), place, q_value))
    _draw_q_values(plot, sorted(spans, key=lambda span: abs(span[1] - span[0])), is_shared)


def _join_pairs(plot: Axes, rows: pd.DataFrame, is_shared: bool) -> None:
    donors = rows.groupby(["unit"] if is_shared else ["unit", "contrast"]).indices
    points = rows[["place", "value"]].to_numpy()
    lines = [points[own] for own in donors.values()]
    plot.add_collection(LineCollection(lines, color="0.7", linewidth=0.6, zorder=1))


def _dots(source: str) -> dict[str, Any]:
    return {"marker": "o", "linestyle": "", "markersize": 3.5, "color": _SOURCES[source], "mew": 0}


def _draw_q_values(
    plot: Axes, spans: Sequence[tuple[float, float, float]], is_shared: bool
) -> None:
    """Brackets above the values. Each span is the reference's place, the group's, and the q."""
    is_stacked = is_shared and len(spans) <= _MAX_BRACKETS
    levels = len(spans) if is_stacked else min(len(spans), 1 + is_shared)
    low, high = plot.get_ylim()
    free = 1 - _BRACKET_HEIGHT * levels
    plot.set_ylim(low, low + (high - low) / free)
    if levels > 1:  # The axis ends with the values, and so does not run past 100%.
        for minor in (False, True):
            plot.set_yticks(
                [t for t in plot.get_yticks(minor=minor) if low <= t <= high], minor=minor
            )
        plot.spines["left"].set_bounds(low, high)
    transform = plot.get_xaxis_transform()
    for number, (start, end, q_value) in enumerate(spans):
        height = free + _BRACKET_HEIGHT * (number if is_stacked else 0) + 0.02
        text = stated_probability(q_value)
        if is_stacked or not is_shared:
            corners = [start, start, end, end], [height - 0.015, height, height, height - 0.015]
            plot.plot(*corners, color="black", linewidth=0.6, transform=transform)
        else:
            start, text = end, text.replace(" ", "\n", 1).replace("= ", "").replace("< ", "<")
        plot.text(
            (start + end) / 2,
            height + 0.005,
            text,
            transform=transform,
            ha="center",
            va="bottom",
            fontsize=FONT_POINTS - 1,
            weight="bold" if q_value < SMALL_Q else "normal",
        )


def _add_legend(figure: Figure, test: str, reference: str, sources: Sequence[str]) -> None:
    keys = {f"{s} gates": Line2D([], [], **_dots(s)) for s in sources if len(sources) > 1}
    keys["median" if test in RANK_TESTS else "mean"] = Line2D([], [], color="black", linewidth=1.2)
    if test in PAIRED_TESTS:
        keys["one donor"] = Line2D([], [], color="0.7", linewidth=0.6)
    whose = " (automatic gates)" if len(sources) > 1 else ""
    space = " " if figure.get_figwidth() > _NARROW_INCHES else "\n"
    about = f"q{whose}: against {reference},{space}{TEST_NAMES[test][0]},{space}" if test else ""
    legend = figure.legend(
        keys.values(),
        keys,
        loc="outside lower center",
        ncols=len(keys) if figure.get_figwidth() > _NARROW_INCHES else 2,
        title=f"{about}Benjamini-Hochberg" if about else None,
        frameon=False,
        fontsize=FONT_POINTS - 1,
        title_fontsize=FONT_POINTS - 1,
    )
    legend.get_title().set_parse_math(False)
    figure.set_figheight(figure.get_figheight() + (0.4 if space == " " else 0.7))
