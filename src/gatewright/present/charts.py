"""Figures of a whole study: frequencies and the learning curve."""

import pandas as pd
from matplotlib.figure import Figure

from gatewright.gates.gating import Gating
from gatewright.present.canvas import AnyScriptFigure
from gatewright.present.panels import HIGHLIGHT
from gatewright.stats.tables.measures import measure_grid

HEAT_COLOURS = "RdBu_r"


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
        One of the measures of `table`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> figure = gw.plot_frequencies(gating, measure="percent_of_total")
    """
    values = measure_grid(gating, measure)
    figure = AnyScriptFigure(
        figsize=(4 + 0.35 * values.shape[1], 2.5 + min(0.2 * len(values), 60)), layout="constrained"
    )
    plot = figure.subplots()
    image = plot.imshow(3 * standardise(values), cmap=HEAT_COLOURS, vmin=-3, vmax=3, aspect="auto")
    names = [gating.strategy.short_names[path] for path in values.columns]
    plot.set_xticks(range(len(names)), names, rotation=60, ha="right", fontsize=8, parse_math=False)
    plot.set_yticks(range(len(values)), list(values.index), fontsize=8, parse_math=False)
    figure.colorbar(image, shrink=0.5, label="standard deviations from the mean")
    return figure


def plot_learning_curve(curve: pd.DataFrame, examples: int | None = None) -> Figure:
    """Plot the mean held-out F1 against the number of examples.

    Parameters
    ----------
    curve
        The `curve` of a `Validation`, with the columns `examples` and `f1`.
    examples
        The number that a run's model learned from, to mark on the curve.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> curve = pd.DataFrame({"examples": [1, 2, 3], "f1": [0.90, 0.94, 0.95]})
    >>> figure = gw.plot_learning_curve(curve)
    """
    figure = AnyScriptFigure(figsize=(5, 3), layout="constrained")
    plot = figure.subplots()
    plot.plot(curve["examples"], curve["f1"], "o-", color=HIGHLIGHT)
    if examples is not None:
        plot.axvline(examples, color="0.3", linestyle="--", linewidth=0.8, label="this run")
        plot.legend(loc="lower right", frameon=False)
    plot.set(xlabel="examples learned from", ylabel="mean F1, held out", xticks=curve["examples"])
    (low, high), best = plot.get_ylim(), curve["f1"].max()
    plot.set_ylim(min(low, best - 0.03), max(high, best + 0.002))  # Or noise looks large.
    plot.spines[["top", "right"]].set_visible(False)
    return figure
