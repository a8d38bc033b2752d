"""One offline HTML page of a run. Plots are small PNGs under SVG, since Matplotlib is too slow."""

import base64
import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.colors import to_hex

from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.formats.atomic import atomic_path
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath
from gatewright.gates.gate import Gate
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gating import Gating
from gatewright.gates.results import Cell, Table
from gatewright.learn.apply import apply
from gatewright.present.charts import (
    HEAT_COLOURS,
    plot_learning_curve,
    standardise,
)
from gatewright.present.checks import plot_checks
from gatewright.present.density_png import density_png
from gatewright.present.group_plots import plot_comparison
from gatewright.present.levels import plot_levels
from gatewright.present.panels import Panel, backgate, leading_to, panels
from gatewright.present.pictures import png_of
from gatewright.present.ticks import minor_ticks, ticks
from gatewright.runs.folder import checksum
from gatewright.runs.gate_sources import Gates, read_gates_for
from gatewright.stats.tables.measures import measure_grid

# Bins along each axis. It is fewer than in a figure, since the page holds every sample's plots.
_BINS = 150
# Populations that are back-gated. It bounds the size of the page.
_MAX_BACKGATED = 40
# Flagged samples that have a picture, for the same reason. All have their reasons.
_MAX_PICTURED = 12
_LIBRARIES = ("gatewright", "numpy", "numba", "scipy", "torch")
_FIGURES = {"learning curve": plot_learning_curve, "group values": plot_comparison}


@dataclass(frozen=True)
class _Drawing:
    """A panel as the page needs it, in units of a hundredth of the frame, with y downwards."""

    title: str
    image: str
    axes: list[tuple[str, list[tuple[float, str]], list[float]]]
    gates: list[dict[str, Any]]
    manual: list[str]


def report(
    gating: Gating,
    path: FilePath,
    *,
    manual: Gates | None = None,
    title: str = "Gating report",
    progress: Progress = silent,
) -> dict[str, str]:
    """Write one offline HTML page with a gating's sample checks, gates, frequencies and results.

    Parameters
    ----------
    gating
        The gated samples. The tables in its `results` are included.
    path
        The HTML file to write.
    manual
        Gates drawn by hand, to overlay. By default, those that the model learned from.
    title
        The page's heading.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    dict
        For each sample whose plots could not be drawn, the reason.

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> gw.report(gating, "report.html", title="Pilot study")
    {}
    """
    inputs = [Path(manual)] if isinstance(manual, str | Path) else []
    with writing(gating, Path(path), "a report", inputs) as output:
        return _write_report(gating, output.file(), manual, title, progress)


def _write_report(
    gating: Gating, path: Path, manual: Gates | None, title: str, progress: Progress
) -> dict[str, str]:
    drawn_by_hand = _manual_gates(gating, manual)

    def draw(sample: Sample) -> tuple[list[_Drawing], str]:
        shown = panels(gating, gating.membership(sample), _BINS, drawn_by_hand(sample))
        return [_drawing(panel) for panel in shown], checksum(sample.path)

    drawn, failures = gating.process(draw, "Drawing", progress)
    percentages = measure_grid(gating)
    heat = standardise(percentages)
    sound = [name for name in drawn if name not in gating.findings] or list(drawn)
    typical = str(heat.loc[sound].abs().mean(axis=1).fillna(0).idxmin()) if drawn else ""
    colours = [
        to_hex(matplotlib.colormaps[HEAT_COLOURS](shade)) for shade in np.linspace(0.2, 0.8, 21)
    ]
    has_levels = any(s.measurements and s.measurements.markers for s in gating.samples.values())
    page = _template().generate(
        title=title,
        written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        gating=gating,
        check_pictures=_check_pictures(gating, progress),
        checked=sum(each.measurements is not None for each in gating.samples.values()),
        levels=_data_uri("png", png_of(partial(plot_levels, gating))) if has_levels else "",
        confidence=gating.confidence(),
        percentages=percentages,
        heat=(10 * heat.fillna(0) + 10).round().astype(int),
        colours=colours,
        drawn=drawn,
        failures={**gating.failures, **failures},
        typical=typical,
        back_gating=list(_back_gating(gating, typical)) if typical else [],
        figures={
            name: _figure(table) for name, table in gating.results.items() if table.kind != "table"
        },
        settings=gating.provenance.describe(),
        sources={source.name: checksum(source) for source in gating.provenance.sources},
        edits=[row for row in gating.rows() if row.origin == "edited"],
        edited_at={(c.sample, c.path): s.time for s in gating.history for c in s.changes},
        accepted=sum(row.origin == "accepted" for row in gating.rows()),
        versions={name: version(name) for name in _LIBRARIES},
    )
    with (
        atomic_path(path) as draft,
        draft.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(page)
    return failures


def _check_pictures(gating: Gating, progress: Progress) -> dict[str, str]:
    """The samples with the most findings have the pictures."""
    worst = sorted(gating.findings, key=lambda name: -len(gating.findings[name]))[:_MAX_PICTURED]
    pictures = {}
    for name in worst:
        pictures[name] = _data_uri("png", png_of(partial(plot_checks, gating, name)))
        progress("Drawing checks", len(pictures), len(worst))
    return pictures


def _manual_gates(gating: Gating, manual: Gates | None) -> Callable[[Sample], Mapping[str, Gate]]:
    learned_from = gating.provenance.gates if gating.provenance.examples else None
    source = read_gates_for(manual, gating.cohort) if manual is not None else None
    if source is None and learned_from and learned_from.exists():
        found = read_gates_for(learned_from, gating.cohort)
        source = found if isinstance(found, GateSet) else None

    def gates_of(sample: Sample) -> Mapping[str, Gate]:
        if source is None:
            return {}
        try:
            own = (
                source.tree_for(sample)
                if isinstance(source, GateSet)
                else apply(source, sample).samples[sample.name]
            )
        except (InputError, KeyError):  # Most samples were not gated by hand.
            return {}
        return {path: placed.gate for path, placed in own.gates.items()}

    return gates_of


def _back_gating(gating: Gating, sample: str) -> Iterator[tuple[str, list[_Drawing]]]:
    """For each leaf of the tree, draw its events on the plots that lead to it."""
    membership = gating.membership(gating.cohort[sample])
    shown, parents = panels(gating, membership, _BINS), {each.parent for each in gating.strategy}
    leaves = [
        p.path for p in gating.strategy if p.path not in parents and p.path in membership.events
    ]
    for path in leaves[:_MAX_BACKGATED]:
        yield (
            path,
            [_drawing(p, backgate(p, membership, path)) for p in leading_to(shown, gating, path)],
        )


def _drawing(panel: Panel, highlighted: Floats | None = None) -> _Drawing:
    def points(vertices: Floats) -> str:
        return " ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in vertices.tolist())

    frame = panel.frame
    axes: list[tuple[str, list[tuple[float, str]], list[float]]] = []
    for axis, low, size in zip(
        panel.axes, frame.origin.tolist(), frame.size.tolist(), strict=False
    ):
        labels = ticks(axis.transform, low, low + size, upright=bool(axes))
        minor = 100 * (minor_ticks(axis.transform, low, low + size, labels) - low) / size
        major = [(round(100 * (place - low) / size, 1), text) for place, text in labels.items()]
        axes.append((axis.label, major, minor.round(1).tolist()))
    gates = [
        {
            **vars(gate),
            "points": points(gate.vertices),
            "leader": "" if gate.leader is None else points(gate.leader),
            "x": round(100 * gate.place[0], 1),
            "y": round(100 - 100 * gate.place[1], 1),
        }
        for gate in panel.gates
    ]
    return _Drawing(
        panel.title,
        _data_uri("png", density_png(panel.density, highlighted, side=2 * _BINS)),
        axes,
        gates,
        list(map(points, panel.manual)),
    )


def _figure(table: Table) -> str:
    content = io.BytesIO()
    _FIGURES[table.kind](table.to_frame()).savefig(content, format="svg")
    return _data_uri("svg+xml", content.getvalue())


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _cell(value: Cell) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else value or ""


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("gatewright.present", "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["cell"] = _cell
    return environment.get_template("report.html")
