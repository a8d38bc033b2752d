"""The sort sheet: each gate that a sorter's operator must draw, with its vertices."""

import re
import shutil
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from gatewright.clean.stable_gate import is_stable
from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import is_time
from gatewright.data.compensation import Spillover
from gatewright.formats.atomic import atomic_path
from gatewright.gates.gating import Gating
from gatewright.gates.shapes import Ellipse, Shape
from gatewright.gates.strategy import Population
from gatewright.present.canvas import DRAWING_LOCK, AnyScriptFigure
from gatewright.present.drawing import axis_name, draw_panel
from gatewright.present.lettering import fit_name, percentage, short_name
from gatewright.present.marker_names import named_axes
from gatewright.present.panels import SHOWN_EVENTS, Panel, combination, panels
from gatewright.present.pictures import BINS
from gatewright.present.search_plots import draw_step
from gatewright.present.ticks import scale_name
from gatewright.runs.folder import SORT_SHEETS
from gatewright.search.evidence import Evidence
from gatewright.search.found import FoundGates
from gatewright.search.ranges import enterable

# Inches.
_A4 = (8.27, 11.69)
# Shares of the page's height: where its text starts, a line of it, a gate's row, and its plot.
_TOP, _LINE, _ROW, _PLOT = 0.94, 0.0128, 0.262, 0.19
# Characters in a line of the summary.
_LINE_LENGTH = 105
# Vertices in each of the two columns beside a plot.
_COLUMN_LINES = 14
# The resolution of the events. All else is drawn as lines.
_DPI = 150
# Characters of a target's name in a file's name.
_MAX_FILE_NAME = 60


class _Row(NamedTuple):
    """One gate on the sheet."""

    draw: Callable[[Axes], None]
    axes: Sequence[Axis]
    shape: Shape
    note: str = ""


def sheet_names(found: FoundGates) -> dict[str, str]:
    """Each target's file name. Names that a file system would confuse are numbered."""
    names: dict[str, str] = {}
    for target in found.targets:
        stem = re.sub(r"[^\w+-]+", "_", target)[:_MAX_FILE_NAME].strip("_")
        while SORT_SHEETS.replace("*", stem).casefold() in map(str.casefold, names.values()):
            stem += f"_{len(names) + 1}"
        names[target] = SORT_SHEETS.replace("*", stem)
    return names


def write_sheets(found: FoundGates, path: Path) -> None:
    """Write all targets' sheets to `path`, and beside it each one's to a file of its own."""
    parents, names = _parent_rows(found), sheet_names(found)
    with DRAWING_LOCK, atomic_path(path) as draft, PdfPages(draft) as book:
        for target in found.targets.values():
            with ExitStack() as stack:
                files = [book]
                if len(names) > 1:
                    own = stack.enter_context(atomic_path(path.with_name(names[target.name])))
                    files.append(stack.enter_context(PdfPages(own)))
                for page in _pages(target, found, parents):
                    for file in files:
                        file.savefig(page, dpi=_DPI)
    if len(names) == 1:
        with atomic_path(path.with_name(*names.values())) as draft:
            shutil.copyfile(path, draft)


def in_instrument_units(shape: Shape, axes: Sequence[Axis]) -> Floats:
    """A shape's vertices by axes. An open side is infinite."""
    if isinstance(shape, Ellipse):
        vertices = shape.boundary(_COLUMN_LINES)
    else:
        vertices = shape.outline([-np.inf] * 2, [np.inf] * 2)[: 2 if len(axes) == 1 else None]
    columns = (
        np.where(
            np.isinf(each), each, axis.transform.inverse(np.nan_to_num(each, posinf=0, neginf=0))
        )
        for axis, each in zip(axes, vertices.T, strict=False)
    )
    return np.column_stack(list(columns))


def plain(number: float, digits: int = 5) -> str:
    """A number as it is typed into an instrument: without an exponent, and whole if it is large."""
    if np.isinf(number):
        return "open"
    decimals = np.clip(digits - 1 - np.floor(np.log10(abs(number) + 1e-30)), 0, 6)
    return np.format_float_positional(round(float(number), int(decimals)) + 0.0, trim="-")


def _parent_of(found: FoundGates) -> str:
    return found.strategy[next(iter(found.step_paths.values()))[0]].parent


def _parent_gates(found: FoundGates) -> Gating:
    """The gates that the search started beneath, as they are on the first sample."""
    name, gated = next(iter(found.samples.items()))
    above = found.strategy.leading_to(filter(None, [_parent_of(found)]))
    gates = {path: placed for path, placed in gated.gates.items() if path in above.by_path}
    return Gating(above, found.cohort, {name: replace(gated, gates=gates)})


def _is_on_time(population: Population) -> bool:
    """Such a gate is true of one acquisition only, and on a sorter would stop the sort."""
    return is_stable(population) or any(is_time(axis.channel) for axis in population.axes)


def _parent_rows(found: FoundGates) -> list[_Row]:
    if not _parent_of(found):
        return []
    upper = _parent_gates(found)
    ((name, gated),) = upper.samples.items()
    membership = upper.membership(found.cohort[name])
    markers = {axis.channel: axis.marker for axis in next(iter(found.targets.values())).axes}

    def named(axes: Sequence[Axis]) -> tuple[Axis, ...]:
        own = named_axes(found, axes)
        return tuple(replace(a, marker=a.marker or markers.get(a.channel, "")) for a in own)

    def row(panel: Panel, population: Population) -> _Row:
        gate = gated.gates[population.path].gate
        share = percentage(gated.counts[population.path], gated.counts[population.parent])
        side = "outside " if gate.inverted else ""
        title = f"Parent gate: {side}{short_name(population.name)}\n{share} in {short_name(name)}"

        def draw(plot: Axes) -> None:
            draw_panel(plot, replace(panel, axes=named(panel.axes)), "pseudocolour")
            plot.set_title(title, fontsize=9, parse_math=False, y=1)

        events = membership.some_points(population.parent, gate.axes, SHOWN_EVENTS)
        shape = enterable(gate.geometry, membership.sample, gate.axes, events)
        return _Row(draw, named(gate.axes[:2]), shape)

    shown = ((p, upper.strategy[g.path]) for p in panels(upper, membership, BINS) for g in p.gates)
    return [row(panel, population) for panel, population in shown if not _is_on_time(population)]


def _parents_in_words(found: FoundGates) -> Iterator[str]:
    """A sentence for each parent gate that has no plot."""
    upper = _parent_gates(found)
    (gated,) = upper.samples.values()
    for population in upper.strategy:
        if words := combination(upper, gated.gates[population.path].gate):
            yield f"The parent gate {population.name} is: {words}."
        elif _is_on_time(population):
            yield f"Do not draw {population.name}: it chose times within the recorded file."


def _pages(target: Evidence, found: FoundGates, parents: Sequence[_Row]) -> Iterator[Figure]:
    rows = list(parents)
    for index, (step, polygon) in enumerate(zip(target.steps, target.polygons, strict=True)):
        axes = [target.axes[marker] for marker in step.pair]
        draw = partial(draw_step, target=target, index=index)
        rows.append(_Row(draw, axes, polygon, _unmoved_note(target, index)))
    lines = [part for line in _summary(target, found) for part in textwrap.wrap(line, _LINE_LENGTH)]
    title = f"Sort sheet: {fit_name(target.name, 20)}"
    while rows:
        page = AnyScriptFigure(figsize=_A4)
        page.set_layout_engine("none")
        heading = title if lines else f"{title}, continued"
        page.text(0.07, _TOP + 0.015, heading, size=15, parse_math=False)
        page.text(0.07, _TOP, "\n".join(lines), size=8.5, va="top", parse_math=False)
        top = _TOP - _LINE * len(lines)
        while rows and top >= _ROW + 0.01:
            _draw_row(page, rows.pop(0), top)
            top -= _ROW
        lines = []
        yield page


def _unmoved_note(target: Evidence, index: int) -> str:
    if not target.shifted_markers:
        return ""
    purity, yield_, _ = target.by_step_unmoved[index]
    return f"Unmoved on every sample: purity {purity:.1%}, yield {yield_:.1%}"


def _draw_row(page: Figure, row: _Row, top: float) -> None:
    row.draw(page.add_axes((0.12, top - 0.04 - _PLOT, _PLOT * _A4[1] / _A4[0], _PLOT)))
    for column, lines in enumerate(_vertex_lines(row)):
        place = 0.45 + 0.25 * column, top - 0.02
        page.text(*place, "\n".join(lines), family="monospace", size=8, va="top", parse_math=False)


def _summary(target: Evidence, found: FoundGates) -> list[str]:
    strategy, paths = found.strategy, found.step_paths[target.name]
    start = " > ".join(strategy.lineage(_parent_of(found))) or "all events"
    lines = [
        f"{target.phenotype}: {target.abundance:.3%} of {start}.",
        *target.summary,
        "Vertices are in the file's own units, compensated where marked. Edges are straight on the "
        "scale that is named. Check each gate on the day's sample.",
        *_matrix_in_words(target.axes),
        *_parents_in_words(found),
    ]
    owners = {own[-1]: name for name, own in found.step_paths.items()}
    rivals = [
        owners[o] for p in strategy if p.parent == paths[-1] for o in p.operands if o in owners
    ]
    if rivals:
        lines.append(f"Then exclude events that pass all gates of: {', '.join(rivals)}.")
    return lines


def _matrix_in_words(axes: Sequence[Axis]) -> Iterator[str]:
    if any(isinstance(axis.compensation, Spillover) for axis in axes):
        yield "Give the sorter the matrix that these gates assume. It is in gates.xml."


def _piles(axis: Axis, values: Floats) -> str:
    """Names the ends of a FlowJo axis that a gate reaches. Events beyond them are in the gate."""
    ends = axis.transform.inverse([each for each in axis.limits if np.isfinite(each)])
    reached = [plain(end) for end in ends if np.isclose(values, end).any()]
    return f"; include events beyond {' and '.join(reached)}" if reached else ""


def _vertex_lines(row: _Row) -> tuple[list[str], list[str]]:
    heading = [row.note] if row.note else []
    vertices = in_instrument_units(row.shape, row.axes)
    for side, axis, values in zip("xy", row.axes, vertices.T, strict=False):
        channel = f" ({axis.channel})" if axis.marker else ""
        compensated = ", compensated" if axis.compensation else ""
        heading.append(short_name(f"{side}: {axis_name(axis)}{channel}", 64))
        scale = f"{scale_name(axis.transform)}{compensated}{_piles(axis, values)}"
        heading += textwrap.wrap(scale, 64, initial_indent="   ", subsequent_indent="   ")
    heading.append("  " + "".join(f"{side:>12}" for side in "xy"[: len(row.axes)]))
    lines = [
        f"{number:>2}" + "".join(f"{plain(each):>12}" for each in vertex)
        for number, vertex in enumerate(vertices, 1)
    ]
    if len(lines) > 2 * _COLUMN_LINES:
        lines = [*lines[: 2 * _COLUMN_LINES - 1], "   more in gates.xml"]
    return [*heading, *lines[:_COLUMN_LINES]], [*[" "] * len(heading), *lines[_COLUMN_LINES:]]
