"""Pictures of a gate search: its steps, purity against yield, and the clusters' markers."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon as PolygonPatch

from gatewright.data.arrays import Floats, subsample
from gatewright.gates.frame import Frame
from gatewright.present.density import HIGHLIGHT, Density
from gatewright.present.drawing import draw_density
from gatewright.present.heat_map import MAX_CELLS_ACROSS, plot_heat_map
from gatewright.present.lettering import short_name
from gatewright.present.pictures import BINS, grid_figure
from gatewright.search.evidence import Evidence
from gatewright.search.found import FoundGates

# Target events drawn in one plot. More would merge into a blot.
_MAX_DOTS = 1000
# Rows of the figure. The sort sheet has every target.
_MAX_TARGETS = 30


def plot_search(found: FoundGates) -> Figure:
    """Draw each step with the target's events in colour, and then purity against yield.

    Parameters
    ----------
    found
        The result of `find_gates`.

    Returns
    -------
    matplotlib.figure.Figure
        A row of plots for each of the first 30 targets.

    Examples
    --------
    >>> truth = gw.simulate_cohort(samples=1, events=1000)
    >>> found = gw.find_gates(truth.cohort, target="CD3", gates=truth, max_steps=1, restarts=2)
    >>> len(gw.plot_search(found).axes)
    2
    """
    targets = list(found.targets.values())[:_MAX_TARGETS]
    columns = max(len(target.steps) for target in targets) + 1
    figure, plots = grid_figure(len(targets) * columns, columns=columns)
    for row, target in enumerate(targets):
        *steps, last = plots[row * columns : (row + 1) * columns]
        for index, plot in enumerate(steps):
            if index < len(target.steps):
                draw_step(plot, target, index)
            else:
                plot.remove()
        _draw_curve(last, target)
    return figure


def plot_clusters(found: FoundGates) -> Figure:
    """Draw each cluster's median on each marker that was searched, as a heat map.

    Parameters
    ----------
    found
        The result of `find_gates`. Its first 300 clusters and markers are drawn.

    Returns
    -------
    matplotlib.figure.Figure
        Its rows are those of `found.cluster_medians()`. Each marker's colours span its range in
        the parent. Targets, and the markers of their gates, are named in colour.

    Examples
    --------
    >>> truth = gw.simulate_cohort(samples=1, events=1000)
    >>> found = gw.find_gates(truth.cohort, target="CD3", gates=truth, max_steps=1)
    >>> figure = gw.plot_clusters(found)
    """
    medians, first = found.cluster_medians(), next(iter(found.targets.values()))
    bulk = np.quantile(subsample(first.pool.values, 5000), [0.01, 0.99], axis=1)
    low, high = np.minimum(bulk[0], medians.min()), np.maximum(bulk[1], medians.max())
    scaled = ((medians - low) / (high - low + 1e-12)).iloc[:MAX_CELLS_ACROSS, :MAX_CELLS_ACROSS]
    figure = plot_heat_map(scaled, "median, within the\nmarker's range", limits=(0, 1))
    used = {m for target in found.targets.values() for step in target.steps for m in step.pair}
    plot = figure.axes[0]
    rows, columns = plot.yaxis.get_major_ticks(), plot.xaxis.get_major_ticks()
    marked = [*rows[: len(found.targets)], *(t for m, t in enumerate(columns) if m in used)]
    for tick in marked:
        tick.label1.set_color(HIGHLIGHT)
    return figure


def draw_step(plot: Axes, target: Evidence, index: int) -> None:
    """A step's gate on the events that reach it, with the purity and yield that it leaves."""
    pool, pair = target.pool, list(target.steps[index].pair)
    points, is_target = pool.values[pair].astype(float), pool.labels == 0
    frame = Frame.around([subsample(points, 20_000), points[:, is_target]], margin=0.08)
    left = pool.passing(target.steps[:index])
    others = left & ~is_target
    density = Density.of(frame, points[:, others], BINS, pool.weights[others])
    draw_density(plot, density, frame, [target.axes[marker] for marker in pair], muted=True)
    x, y = points[:, left & is_target][:, :_MAX_DOTS]
    plot.plot(x, y, ".", color=HIGHLIGHT, markersize=3, alpha=0.8, markeredgewidth=0)
    vertices = target.polygons[index].vertices
    # A tint shows which side is kept, where only one edge of the gate is in view.
    tint = HIGHLIGHT, 0.07
    plot.add_artist(PolygonPatch(vertices, fc=tint, ec="black", linewidth=1.2, zorder=3))
    purity, yield_, _ = target.by_step[index]
    title = f"{short_name(target.name)}, step {index + 1}\npurity {purity:.1%}, yield {yield_:.1%}"
    plot.set_title(title, fontsize=9, parse_math=False, y=1)


def _draw_curve(plot: Axes, target: Evidence) -> None:
    purities, yields = 100 * np.array([quality[:2] for quality in target.curve.values()]).T
    plot.plot(yields, purities, "o-", color="#555555", markersize=3, linewidth=1)
    spans = np.ptp([yields, purities], axis=1) + 2
    labelled: list[Floats] = []
    for beta, point in zip(target.curve, np.column_stack([yields, purities]), strict=True):
        if all(np.abs((point - other) / spans).max() > 0.1 for other in labelled):
            plot.annotate(f" {beta:g}", tuple(point), fontsize=7, va="bottom")
            labelled.append(point)
    chosen = target.held_out[-1]
    plot.plot(100 * chosen.yield_, 100 * chosen.purity, "o", color=HIGHLIGHT)
    plot.set_xlim(yields.min() - 0.15 * spans[0], min(yields.max() + 0.15 * spans[0], 100.5))
    plot.set_ylim(purities.min() - 0.15 * spans[1], min(purities.max() + 0.15 * spans[1], 100.5))
    plot.set_title("Held-out trade-off, by beta\n(these gates in colour)", fontsize=9, y=1)
    plot.set_xlabel("yield, %", fontsize=9)
    plot.set_ylabel("purity, %", fontsize=9)
    plot.tick_params(labelsize=8)
