"""Why a sample is flagged, as a figure: each finding's reason, over the plot that shows it."""

import math
import textwrap
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import name_key
from gatewright.data.errors import InputError
from gatewright.gates.gating import Gating
from gatewright.present.canvas import AnyScriptFigure
from gatewright.present.check_events import CheckedCohort, CheckedEvents, scale_of
from gatewright.present.check_plots import (
    USUAL,
    draw_among,
    draw_histograms,
    draw_pairs,
    draw_time,
)
from gatewright.present.panels import HIGHLIGHT
from gatewright.quality.compensation import total_spillover
from gatewright.quality.findings import Check, Finding
from gatewright.quality.measurements import Measurements
from gatewright.quality.staining import Levels

# Inches: a panel's width, the height of its plots and their labels, and a line of its reason.
_WIDTH = 5.6
_PLOT_HEIGHT = 3.3
_LINE_HEIGHT = 0.17
_TITLE_HEIGHT = 0.4
# Characters that fit on a line of a reason.
_LINE_LENGTH = 76


@dataclass(frozen=True)
class _Panel:
    """One finding, and the part of the figure that is left for its plots."""

    cohort: CheckedCohort
    sample: str
    finding: Finding
    figure: Figure
    box: dict[str, float]

    @property
    def channel(self) -> str:
        return next(iter(self.finding.channels), "")

    def plots(self, columns: int = 1, heights: tuple[int, ...] = (1,)) -> list[Axes]:
        grid = GridSpec(len(heights), columns, height_ratios=heights, hspace=0.08, wspace=0.06)
        grid.update(**self.box)
        plots = [self.figure.add_subplot(grid[n]) for n in range(len(heights) * columns)]
        for plot in plots:
            plot.tick_params(labelsize=8)
            plot.spines[["top", "right"]].set_visible(False)
        return plots

    def beside_typical(
        self, read: Callable[[CheckedEvents], Floats], markers: Iterable[Levels] = ()
    ) -> list[tuple[str, Floats]]:
        """The sample's values, and then a typical sound sample's if there is one."""
        own = self.sample, read(self.cohort.events(self.sample))
        for other in self.cohort.typical(markers):
            with suppress(InputError):
                return [own, (other.name, read(other))]
        return [own]


def plot_checks(gating: Gating, sample: str) -> Figure:
    """Draw why a sample is flagged: a panel for each finding, with its reason and its evidence.

    Markers are shown beside a typical sound sample, or else beside the usual quantiles. If a file
    cannot be read, the panels that need it say so.

    Parameters
    ----------
    gating
        The gated samples.
    sample
        The name of the sample to draw. The flagged ones are the keys of `gating.findings`.

    Returns
    -------
    matplotlib.figure.Figure
        For a sample that is not flagged it has only a title, which says so.

    Examples
    --------
    >>> truth = gw.simulate_cohort(samples=1, events=300)
    >>> figure = gw.plot_checks(gw.apply(truth, truth.cohort), "flow01")
    >>> [text.get_text() for text in figure.texts]
    ['flow01', 'Too few events', 'It has only 300 events.']
    """
    is_checked = gating.gated(sample).measurements is not None
    findings = gating.findings.get(sample, ())
    reasons = [textwrap.wrap(each.reason, _LINE_LENGTH) for each in findings]
    columns, rows = min(len(findings), 2) or 1, math.ceil(len(findings) / 2)
    row_height = _PLOT_HEIGHT + _LINE_HEIGHT * max(map(len, reasons), default=0)
    width, height = _WIDTH * columns, _TITLE_HEIGHT + row_height * rows
    figure = AnyScriptFigure(figsize=(width, height))
    verdict = "" if findings else " fails no check" if is_checked else " has not been checked"
    figure.suptitle(sample + verdict, y=1 - 0.1 / height, weight="bold", parse_math=False)

    def write(x: float, y: float, text: str, colour: str = "black", weight: str = "normal") -> None:
        x, y = x / width, y / height
        figure.text(x, y, text, va="top", color=colour, weight=weight, size=9, parse_math=False)

    cohort = CheckedCohort(gating)
    for number, (finding, reason) in enumerate(zip(findings, reasons, strict=True)):
        left, top = _WIDTH * (number % 2), row_height * (rows - number // 2)
        bottom = top - row_height
        write(left + 0.2, top - 0.03, finding.check.capitalize(), HIGHLIGHT, "bold")
        write(left + 0.2, top - 0.23, "\n".join(reason))
        box = {
            "left": (left + 0.85) / width,
            "right": (left + _WIDTH - 0.2) / width,
            "bottom": (bottom + 0.6) / height,
            "top": (bottom + _PLOT_HEIGHT - 0.5) / height,
        }
        try:
            _EVIDENCE[finding.check](_Panel(cohort, sample, finding, figure, box))
        except (InputError, OSError) as error:
            write(left + 0.2, bottom + 2, textwrap.fill(f"Not drawn. {error}", _LINE_LENGTH), USUAL)
    return figure


def _over_time(panel: _Panel) -> None:
    events = panel.cohort.events(panel.sample)
    of_rate = panel.finding.check == "unsteady rate"
    signal, rate = panel.plots(heights=(3, 4) if of_rate else (5, 2))
    draw_time(signal, rate, events, panel.channel, of_rate)


def _pile(panel: _Panel) -> None:
    _, channel = panel.cohort.events(panel.sample).channel(panel.channel)
    samples = panel.beside_typical(lambda events: events.detector(panel.channel))
    axis = Axis(f"{channel.label}, as recorded", transform=channel.scale)
    draw_histograms(panel.plots()[0], axis, samples)


def _marker(panel: _Panel) -> None:
    levels = panel.cohort.levels(panel.sample, panel.channel)
    _histograms(panel, levels, lambda events: events.marker(levels))


def _dye(panel: _Panel) -> None:
    _histograms(panel, panel.cohort.dye_levels(panel.sample), CheckedEvents.dye)


def _histograms(panel: _Panel, levels: Levels, read: Callable[[CheckedEvents], Floats]) -> None:
    samples, column = panel.beside_typical(read, [levels]), levels.column
    usual = None
    if len(samples) == 1 and len(levels.values) > 1:
        usual = np.median(levels.values[: column.examples or None], axis=0)
    axis = Axis(column.label, transform=scale_of(levels))
    draw_histograms(panel.plots()[0], axis, samples, usual)


def _two_markers(panel: _Panel) -> None:
    pair = [panel.cohort.levels(panel.sample, label) for label in panel.finding.channels[:2]]
    samples = panel.beside_typical(lambda e: np.array([e.marker(each) for each in pair]), pair)
    axes = [Axis(each.column.label, transform=scale_of(each)) for each in pair]
    draw_pairs(panel.plots(len(samples)), axes, samples)


def _among(
    panel: _Panel, pick: Callable[[Measurements], float | None], label: str, form: str
) -> None:
    for column in panel.cohort.peers.columns(lambda m: [] if (v := pick(m)) is None else [("", v)]):
        if panel.sample in column.names:
            draw_among(panel.plots()[0], column, panel.sample, label, form)


def _events(panel: _Panel) -> None:
    _among(panel, lambda measured: measured.events, "events", "{x:,.0f}")


def _voltage(panel: _Panel) -> None:
    label = f"voltage of {panel.channel}"
    _among(panel, lambda measured: _named(measured.voltages, panel.channel), label, "{x:g}")


def _spillover(panel: _Panel) -> None:
    def pick(measured: Measurements) -> float | None:
        own = {label: each.spillover for label, each in measured.markers.items()}
        return _named(own, panel.channel)

    _among(panel, pick, f"spillover into {panel.channel}", "{x:.0%}")


def _no_matrix(panel: _Panel) -> None:
    if panel.finding.channels:
        _two_markers(panel)
    else:
        _among(panel, total_spillover, "spillover in the matrix", "{x:.0%}")


def _named(values: Mapping[str, float | None], label: str) -> float | None:
    return next((v for name, v in values.items() if name_key(name) == name_key(label)), None)


_EVIDENCE: dict[Check, Callable[[_Panel], None]] = {
    "too few events": _events,
    "unsteady signal": _over_time,
    "unsteady rate": _over_time,
    "events at a detector's limit": _pile,
    "no matrix": _no_matrix,
    "unusual matrix": _spillover,
    "overcompensated": _two_markers,
    "undercompensated": _two_markers,
    "changed voltages": _voltage,
    "missing stain": _marker,
    "unusual marker levels": _marker,
    "mostly dead cells": _dye,
}
