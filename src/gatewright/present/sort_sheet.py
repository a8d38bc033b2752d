"""What a sorter's operator gets from a gate search: a figure, a printable sheet and tables."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Polygon as PolygonPatch

from gatewright.data.arrays import Floats
from gatewright.data.transforms import Arcsinh, Linear, Transform
from gatewright.formats.atomic import atomic_path
from gatewright.formats.gatingml.writer import write_gatingml
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath
from gatewright.formats.tables.csv_writer import write_csv
from gatewright.gates.frame import Frame
from gatewright.gates.results import Cell, Table
from gatewright.present.panels import HIGHLIGHT, Density
from gatewright.present.pictures import BINS, draw_density, grid_figure
from gatewright.runs.folder import SEARCH_FILES, SEARCH_RESULT
from gatewright.runs.saving import check_run_folder, save_run
from gatewright.search.evidence import Evidence
from gatewright.search.finding import FoundGates

# Target events drawn in one plot. More would merge into a blot.
_MAX_DOTS = 1500
# Inches.
_A4 = (8.27, 11.69)
_STEPS_PER_PAGE = 3
# Rows of the figure. The sort sheet has every target.
_MAX_TARGETS = 30


def save_search(found: FoundGates, folder: FilePath) -> None:
    """Save found gates as a run, with Gating-ML, tables, a figure and a sort sheet in its folder.

    Parameters
    ----------
    found
        The result of `find_gates`.
    folder
        The run's folder, which is made if need be. A run with reviewed gates is refused.

    Examples
    --------
    >>> truth = gw.simulate_cohort(samples=1, events=1000)
    >>> found = gw.find_gates(truth.cohort, target="CD3", gates=truth, max_steps=1, restarts=2)
    >>> gw.save_search(found, "search")
    """
    check_run_folder(folder, keeps_edits=False)
    with ExitStack() as stack:
        outputs = (writing(found, Path(folder) / name, SEARCH_RESULT) for name in SEARCH_FILES)
        _write_search(found, folder, [stack.enter_context(each).file() for each in outputs])


def _write_search(found: FoundGates, folder: FilePath, paths: Sequence[Path]) -> None:
    xml, steps, curve, vertices, figure, sheet = paths
    targets = found.targets.values()
    rows: list[tuple[Cell, ...]] = [
        (t.name, n, *_marker_names(t, n), *t.held_out[n - 1])
        for t in targets
        for n in _step_numbers(t)
    ]
    table = Table.of(
        ["target", "step", "x", "y", "purity", "yield", "f"], rows, "On held-out data."
    )
    save_run(replace(found, results={"Gate search": replace(table, basis=found.basis())}), folder)
    write_gatingml(found, found.cohort[next(iter(found.samples))], xml)
    write_csv(steps, table.header, table.rows)
    points = [(t.name, beta, q.purity, q.yield_) for t in targets for beta, q in t.curve.items()]
    write_csv(curve, ["target", "beta", "purity", "yield"], points)
    corners = [
        (t.name, n, *_marker_names(t, n), x, y)
        for t in targets
        for n in _step_numbers(t)
        for x, y in _vertices(t, n).tolist()
    ]
    write_csv(vertices, ["target", "step", "x", "y", "x_value", "y_value"], corners)
    with atomic_path(figure) as draft:
        plot_search(found).savefig(draft, dpi=110)
    with atomic_path(sheet) as draft, PdfPages(draft) as pages:
        for target in targets:
            for page in _pages(target, found):
                pages.savefig(page)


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
        for number, plot in enumerate(steps, 1):
            if number in _step_numbers(target):
                _draw_step(plot, target, number)
            else:
                plot.remove()
        _draw_curve(last, target)
    return figure


def _step_numbers(target: Evidence) -> range:
    return range(1, len(target.steps) + 1)


def _marker_names(target: Evidence, number: int) -> list[str]:
    return [target.axes[marker].label for marker in target.steps[number - 1].pair]


def _vertices(target: Evidence, number: int) -> Floats:
    """A step's vertices in instrument units."""
    pair, polygon = target.steps[number - 1]
    columns = zip(pair, np.transpose(polygon.vertices), strict=True)
    return np.column_stack(
        [target.axes[marker].transform.inverse(each) for marker, each in columns]
    )


def _draw_step(panel: Axes, target: Evidence, number: int) -> None:
    pool, (pair, polygon) = target.pool, target.steps[number - 1]
    points = pool.values[list(pair)].astype(float)
    is_target = pool.labels == 0
    frame = Frame.around([points, points[:, is_target]], margin=0.08)
    left = pool.passing(target.steps[: number - 1])
    others = left & ~is_target
    density = Density.of(frame, points[:, others], BINS, pool.weights[others])
    draw_density(panel, density, frame, [target.axes[marker] for marker in pair], muted=True)
    x, y = points[:, left & is_target][:, :_MAX_DOTS]
    panel.plot(
        x, y, ".", color=HIGHLIGHT, markersize=3, alpha=0.8, markeredgewidth=0, rasterized=True
    )
    panel.add_patch(PolygonPatch(polygon.vertices, fill=False, edgecolor="black", linewidth=1.2))
    quality = target.held_out[number - 1]
    title = f"{target.name}, step {number}\npurity {quality.purity:.1%}, yield {quality.yield_:.1%}"
    panel.set_title(title, fontsize=9, parse_math=False)


def _draw_curve(panel: Axes, target: Evidence) -> None:
    purities, yields = 100 * np.array([quality[:2] for quality in target.curve.values()]).T
    panel.plot(yields, purities, "o-", color="#555555", markersize=3, linewidth=1)
    spans = np.ptp([yields, purities], axis=1) + 2
    labelled: list[Floats] = []
    for beta, point in zip(target.curve, np.column_stack([yields, purities]), strict=True):
        if all(np.abs((point - other) / spans).max() > 0.1 for other in labelled):
            panel.annotate(f" {beta:g}", tuple(point), fontsize=7, va="bottom")
            labelled.append(point)
    chosen = target.held_out[-1]
    panel.plot(100 * chosen.yield_, 100 * chosen.purity, "o", color=HIGHLIGHT)
    panel.set_xlim(yields.min() - 0.15 * spans[0], min(yields.max() + 0.15 * spans[0], 100.5))
    panel.set_ylim(purities.min() - 0.15 * spans[1], min(purities.max() + 0.15 * spans[1], 100.5))
    panel.set_title("Held-out trade-off, by beta\n(these gates in colour)", fontsize=9)
    panel.set_xlabel("yield, %", fontsize=9)
    panel.set_ylabel("purity, %", fontsize=9)
    panel.tick_params(labelsize=8)


def _pages(target: Evidence, found: FoundGates) -> Iterator[Figure]:
    numbers = _step_numbers(target)
    for start in range(0, len(numbers), _STEPS_PER_PAGE):
        page = Figure(figsize=_A4)
        page.text(
            0.07, 0.96, f"Sort sheet: {target.name}", size=15, weight="bold", parse_math=False
        )
        page.text(
            0.07,
            0.945,
            "\n".join(textwrap.fill(line, 115) for line in _summary(target, found)),
            size=8.5,
            va="top",
            parse_math=False,
        )
        for row, number in enumerate(numbers[start : start + _STEPS_PER_PAGE]):
            top = 0.8 - 0.265 * row
            _draw_step(page.add_axes((0.11, top - 0.195, 0.3, 0.195)), target, number)
            for column, lines in enumerate(_vertex_lines(target, number)):
                text = "\n".join(lines)
                page.text(
                    0.48 + 0.25 * column,
                    top + 0.02,
                    text,
                    family="monospace",
                    size=8,
                    va="top",
                    parse_math=False,
                )
        yield page


def _summary(target: Evidence, found: FoundGates) -> list[str]:
    strategy, paths = found.strategy, found.step_paths[target.name]
    start = " > ".join(strategy.lineage(strategy[paths[0]].parent)) or "all events"
    quality = target.held_out[-1]
    lines = [
        f"{target.phenotype}: {target.abundance:.3%} of {start}.",
        f"Expect {quality.purity:.1%} purity and {quality.yield_:.1%} yield "
        f"(held-out {target.held_out_unit}).",
        "Vertices are in the file's own units, compensated where marked. Edges are straight on the "
        "scale that is named. Check each gate on the day's sample.",
    ]
    owners = {own[-1]: name for name, own in found.step_paths.items()}
    rivals = [
        owners[o] for p in strategy if p.parent == paths[-1] for o in p.operands if o in owners
    ]
    if rivals:
        lines.append(f"Then exclude events that pass all gates of: {', '.join(rivals)}.")
    return lines


def _scale_name(scale: Transform) -> str:
    if isinstance(scale, Arcsinh):
        return f"arcsinh, cofactor {scale.cofactor:.4g}"
    terms = (
        f"{name} {value:.6g}" for name, value in vars(scale).items() if name != "kind" and value
    )
    return scale.kind if isinstance(scale, Linear) else f"{scale.kind}: {', '.join(terms)}"


def _vertex_lines(target: Evidence, number: int) -> Sequence[Sequence[str]]:
    axes = [target.axes[marker] for marker in target.steps[number - 1].pair]
    heading = []
    for side, axis in zip("xy", axes, strict=True):
        channel = f" ({axis.channel})" if axis.marker else ""
        compensated = ", compensated" if axis.compensation else ""
        heading.append(f"{side}: {axis.label}{channel}")
        heading.append(f"   {_scale_name(axis.transform)}{compensated}")
    lines = [
        f"{n:>2} {x:>11.5g} {y:>11.5g}"
        for n, (x, y) in enumerate(_vertices(target, number).tolist(), 1)
    ]
    if len(lines) > 32:
        lines = [*lines[:31], "   more in vertices.csv"]
    return [*heading, "", f"{'x':>14} {'y':>11}", *lines[:16]], [*[""] * 6, *lines[16:]]
