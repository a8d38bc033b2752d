"""What a sorter's operator gets from a gate search: a figure, a printable sheet and tables."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Polygon as PolygonPatch

from gatewright.core.arrays import Floats
from gatewright.formats.gatingml.writer import write_gatingml
from gatewright.formats.output import atomic_path, protect, write_csv
from gatewright.formats.runs import save_run
from gatewright.formats.samples import FilePath
from gatewright.learn.frame import Frame
from gatewright.present.pictures import draw_events, label_axes
from gatewright.search.evidence import Evidence
from gatewright.search.finding import FoundGates

FILES = ("gates.xml", "steps.csv", "curve.csv", "vertices.csv", "steps.png", "sort_sheet.pdf")
_TARGET_COLOUR = "#d81b60"
_DOTS = 1500
_A4 = (8.27, 11.69)
_STEPS_A_PAGE = 3
_MOST_ROWS = 30


def save_search(found: FoundGates, folder: FilePath) -> None:
    """Save the gates as a run, with Gating-ML, tables, a figure and a sort sheet beside it."""
    paths = [Path(folder) / name for name in FILES]
    protect(found, paths)
    xml, steps, curve, vertices, figure, sheet = paths
    save_run(found, folder)
    write_gatingml(found, found.cohort[next(iter(found.samples))], xml)
    targets = found.targets.values()
    rows = [(t.name, n, *_names(t, n), *t.held_out[n - 1]) for t in targets for n in _numbers(t)]
    write_csv(steps, ["target", "step", "x", "y", "purity", "yield", "f"], rows)
    points = [(t.name, beta, q.purity, q.yield_) for t in targets for beta, q in t.curve.items()]
    write_csv(curve, ["target", "beta", "purity", "yield"], points)
    corners = [
        (t.name, n, *_names(t, n), x, y)
        for t in targets
        for n in _numbers(t)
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
    """A row a target: each step with the target's events in colour, then purity against yield."""
    targets = list(found.targets.values())[:_MOST_ROWS]
    columns = max(len(target.steps) for target in targets) + 1
    width, height = 3.4 * columns, 3.6 * len(targets)
    figure = Figure(figsize=(width, height))
    margins = {"left": 0.7 / width, "right": 1 - 0.2 / width, "bottom": 0.55 / height}
    grid = figure.add_gridspec(
        len(targets), columns, top=1 - 0.55 / height, hspace=0.45, wspace=0.3, **margins
    )
    for row, target in enumerate(targets):
        for number in _numbers(target):
            _draw_step(figure.add_subplot(grid[row, number - 1]), target, number)
        _draw_curve(figure.add_subplot(grid[row, -1]), target)
    return figure


def _numbers(target: Evidence) -> range:
    return range(1, len(target.steps) + 1)


def _names(target: Evidence, number: int) -> list[str]:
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
    left = pool.inside(target.steps[: number - 1])[-1] if number > 1 else np.ones_like(is_target)
    others = left & ~is_target
    draw_events(panel, frame, points[:, others], pool.weights[others], muted=True)
    x, y = points[:, left & is_target][:, :_DOTS]
    panel.plot(
        x, y, ".", color=_TARGET_COLOUR, markersize=2, alpha=0.6, markeredgewidth=0, rasterized=True
    )
    panel.add_patch(PolygonPatch(polygon.vertices, fill=False, edgecolor="black", linewidth=1.2))
    label_axes(panel, frame, [target.axes[marker] for marker in pair])
    quality = target.held_out[number - 1]
    title = f"{target.name}, step {number}\npurity {quality.purity:.1%}, yield {quality.yield_:.1%}"
    panel.set_title(title, fontsize=9, parse_math=False)


def _draw_curve(panel: Axes, target: Evidence) -> None:
    purities, yields = 100 * np.array([quality[:2] for quality in target.curve.values()]).T
    panel.plot(yields, purities, "o-", color="#555555", markersize=3, linewidth=1)
    for place in {0, len(yields) - 1}:
        beta = list(target.curve)[place]
        panel.annotate(f" beta {beta:g}", (yields[place], purities[place]), fontsize=7, va="bottom")
    chosen = target.held_out[-1]
    panel.plot(100 * chosen.yield_, 100 * chosen.purity, "o", color=_TARGET_COLOUR)
    panel.margins(0.2)
    panel.set_title("Held-out trade-off\n(these gates in colour)", fontsize=9)
    panel.set_xlabel("yield, %", fontsize=9)
    panel.set_ylabel("purity, %", fontsize=9)
    panel.tick_params(labelsize=8)


def _pages(target: Evidence, found: FoundGates) -> Iterator[Figure]:
    numbers = _numbers(target)
    for start in range(0, len(numbers), _STEPS_A_PAGE):
        page = Figure(figsize=_A4)
        page.text(
            0.07, 0.96, f"Sort sheet: {target.name}", size=15, weight="bold", parse_math=False
        )
        page.text(
            0.07,
            0.945,
            "\n".join(_summary(target, found)),
            size=8.5,
            va="top",
            parse_math=False,
            wrap=True,
        )
        for row, number in enumerate(numbers[start : start + _STEPS_A_PAGE]):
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
        f"Expect {quality.purity:.1%} purity and {quality.yield_:.1%} yield (held-out events).",
        "Vertices are in instrument units, compensated where marked. Edges are straight on the "
        "scale that is named. Check each gate on the day's sample.",
    ]
    owners = {own[-1]: name for name, own in found.step_paths.items()}
    rivals = [
        owners[o] for p in strategy if p.parent == paths[-1] for o in p.operands if o in owners
    ]
    return lines + [f"Then exclude the last gate of: {', '.join(rivals)}."] * bool(rivals)


def _vertex_lines(target: Evidence, number: int) -> Sequence[Sequence[str]]:
    axes = [target.axes[marker] for marker in target.steps[number - 1].pair]
    heading = [
        f"{side}: {axis.label}{f' ({axis.channel})' * bool(axis.marker)}, "
        f"{axis.transform.kind}{', compensated' * bool(axis.compensation)}"
        for side, axis in zip("xy", axes, strict=True)
    ]
    lines = [
        f"{n:>2} {x:>11.5g} {y:>11.5g}"
        for n, (x, y) in enumerate(_vertices(target, number).tolist(), 1)
    ]
    if len(lines) > 36:
        lines = [*lines[:35], "   more in vertices.csv"]
    return [*heading, "", f"{'x':>14} {'y':>11}", *lines[:18]], [*[""] * 4, *lines[18:]]
