"""The tables that are derived from a run: its counts, its sample checks, and its review log."""

import hashlib
import json
from collections.abc import Iterable, Iterator

import numpy as np

from gatewright.formats.tables.csv_writer import csv_text
from gatewright.gates.frequency import Frequency
from gatewright.gates.gate import Boolean
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.shapes import Quadrant, Rectangle
from gatewright.gates.steps import Step
from gatewright.gates.strategy import Strategy
from gatewright.quality.findings import Findings
from gatewright.quality.table import QualityRow

TABLE_FILE = "populations.csv"
QUALITY_FILE = "quality.csv"
LOG_FILE = "edits.csv"
TABLE_FILES = (TABLE_FILE, QUALITY_FILE, LOG_FILE)
_LOG_HEADER = ("time", "action", "sample", "population", "former_shape", "new_shape", "origin")


class Tables:
    """Formats a run's tables. Rows that it has formatted before are reused."""

    def __init__(self) -> None:
        self._samples: dict[str, tuple[GatedSample, str]] = {}
        self._steps: dict[str, tuple[Step, str]] = {}
        self._strategy: Strategy | None = None
        self._findings: Findings = {}

    def contents(self, gating: Gating) -> dict[str, list[str] | None]:
        """Each table by its file name, in parts, or None where the run should not have it."""
        # A part of the counts would pass for the whole.
        counts = None if gating.unfinished else list(self.counts(gating))
        log = list(self.log(gating)) if gating.history else None
        is_checked = any(each.measurements for each in gating.samples.values())
        quality = None
        if counts and (is_checked or gating.removed):
            quality = [csv_text([QualityRow._fields]), csv_text(gating.quality_rows())]
        return {TABLE_FILE: counts, QUALITY_FILE: quality, LOG_FILE: log}

    def counts(self, gating: Gating) -> Iterator[str]:
        if gating.strategy is not self._strategy or gating.findings != self._findings:
            self._strategy, self._findings, self._samples = gating.strategy, gating.findings, {}
        yield csv_text([Frequency._fields])
        for name, gated in gating.samples.items():
            if name not in self._samples or self._samples[name][0] is not gated:
                self._samples[name] = gated, csv_text(gating.rows([name]))
            yield self._samples[name][1]

    def log(self, gating: Gating) -> Iterator[str]:
        yield csv_text([_LOG_HEADER])
        for step in gating.history:
            if step.time not in self._steps or self._steps[step.time][0] is not step:
                self._steps[step.time] = step, csv_text(_log_rows(step))
            yield self._steps[step.time][1]


def table_digest(parts: Iterable[str]) -> str:
    """The SHA-256 of the file that a table becomes."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.encode())
    return digest.hexdigest()


def _log_rows(step: Step) -> Iterator[tuple[str, ...]]:
    for each in step.changes:
        shapes = describe_gate(each.before), describe_gate(each.after)
        origin = each.after.origin if each.after else ""
        yield step.time, step.action, each.sample, each.path, *shapes, origin
    if not step.changes:
        yield step.time, step.action, *[""] * (len(_LOG_HEADER) - 2)


def describe_gate(placed: PlacedGate | None) -> str:
    """A gate's kind, and its corners on each axis in instrument units. An open end is `null`."""
    if placed is None:
        return ""
    shape, axes = placed.gate.shape, placed.gate.axes
    if isinstance(shape, Boolean):
        return shape.kind
    box = shape.rectangle if isinstance(shape, Quadrant) else shape
    corners = np.array([box.low, box.high]) if isinstance(box, Rectangle) else box.outline(0, 0)
    with np.errstate(all="ignore"):
        values = {
            axis.label: [
                float(f"{value:.6g}") if np.isfinite([value, place]).all() else None
                for place, value in zip(places, axis.transform.inverse(places), strict=True)
            ]
            for axis, places in zip(axes, corners.T, strict=False)
        }
    return f"{shape.kind} {json.dumps(values, ensure_ascii=False)}"
