"""Figures of a whole study: frequencies, groups and the learning curve."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gatewright.gates.gating import Gating
from gatewright.present.panels import HIGHLIGHT
from gatewright.present.pictures import grid_figure
from gatewright.stats.measures import measure_populations

HEAT_COLOURS = "RdBu_r"
# Plots in one figure. More would be too small to read on a page.
_MAX_POPULATIONS = 60
_COLOURS = {"automatic": HIGHLIGHT, "manual": "#37474f"}


def standardise(values: pd.DataFrame) -> pd.DataFrame:
    """Convert each population to z-scores, clip them at 3, and scale them to -1 to 1."""
    return ((values - values.mean()) / (3 * values.std() + 1e-12)).clip(-1, 1)


def plot_frequencies(gating: Gating, measure: str = "percent_of_parent") -> Figure:
    """Draw a heat map of samples by populations, in standard deviations from each one's mean.

    Parameters
    ----------
    gating
        The gated samples.
    measure
        `"percent_of_parent"`, `"percent_of_total"`, `"count"`, `"percent_of:ANCESTOR"` or
        `"median:MARKER"`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> figure = gw.plot_frequencies(gating, measure="percent_of_total")
    """
    values = measure_populations(gating, measure)[0]
    figure = Figure(
        figsize=(4 + 0.35 * values.shape[1], 2.5 + min(0.2 * len(values), 60)), layout="constrained"
    )
    plot = figure.subplots()
    image = plot.imshow(3 * standardise(values), cmap=HEAT_COLOURS, vmin=-3, vmax=3, aspect="auto")
    names = [gating.strategy.short_names[path] for path in values.columns]
    plot.set_xticks(range(len(names)), names, rotation=60, ha="right", fontsize=8, parse_math=False)
    plot.set_yticks(range(len(values)), list(values.index), fontsize=8, parse_math=False)
    figure.colorbar(image, shrink=0.5, label="standard deviations from the mean")
    return figure


def plot_comparison(values: pd.DataFrame) -> Figure:
    """Plot each population's values by group, with any manual gates beside the automatic ones.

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
    >>> figure = gw.plot_comparison(gw.compare(gating, by="arm", sheet="sheet.csv").values)
    """
    populations = list(values.groupby("population", sort=False))[:_MAX_POPULATIONS]
    groups, sources = (list(values[column].unique()) for column in ("group", "gates"))
    figure, plots = grid_figure(len(populations))
    for plot, (population, rows) in zip(plots, populations, strict=True):
        for number, source in enumerate(sources):
            own = rows[rows["gates"] == source]
            places = own["group"].map(groups.index) + 0.3 * (number - (len(sources) - 1) / 2)
            scatter = np.random.default_rng(0).uniform(-0.07, 0.07, len(own))
            plot.plot(
                places + scatter,
                own["value"],
                "o",
                markersize=3,
                alpha=0.7,
                color=_COLOURS[source],
                label=source,
            )
            means = own["value"].groupby(places).mean()
            plot.hlines(means, means.index - 0.13, means.index + 0.13, color=_COLOURS[source])
        plot.set_xticks(
            range(len(groups)), groups, parse_math=False, rotation=30 * (len(groups) > 4)
        )
        plot.set_xlim(-0.6, len(groups) - 0.4)
        plot.set_title("/".join(str(population).split("/")[-2:]), fontsize=9, parse_math=False)
        plot.tick_params(labelsize=8)
    if len(sources) > 1:
        plots[0].legend(fontsize=8, frameon=False)
    return figure


def plot_learning_curve(curve: pd.DataFrame) -> Figure:
    """Plot the mean held-out F1 against the number of examples.

    Parameters
    ----------
    curve
        The `curve` of a `Validation`, with the columns `examples` and `f1`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> curve = pd.DataFrame({"examples": [1, 2, 3], "f1": [0.90, 0.94, 0.95]})
    >>> figure = gw.plot_learning_curve(curve)
    """
    figure = Figure(figsize=(5, 3), layout="constrained")
    plot = figure.subplots()
    plot.plot(curve["examples"], curve["f1"], "o-", color=HIGHLIGHT)
    plot.set(xlabel="examples", ylabel="mean F1, held out", xticks=curve["examples"])
    plot.set_ylim(bottom=min(plot.get_ylim()[0], curve["f1"].max() - 0.03))  # Or noise looks large.
    plot.spines[["top", "right"]].set_visible(False)
    return figure
