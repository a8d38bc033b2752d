"""The tables that are derived from a run: its counts, and the log of its review."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gatewright.formats.output import csv_text, is_untouched_output, unused_path, write_lines
from gatewright.gates.gate import Boolean
from gatewright.gates.gating import Frequency, GatedSample, Gating, PlacedGate, Step
from gatewright.gates.shapes import Quadrant, Rectangle

TABLE_FILE = "populations.csv"
LOG_FILE = "edits.csv"
_LOG_HEADER = ("time", "action", "sample", "population", "former_shape", "new_shape", "origin")


class TableWriter:
    """Writes a run's tables again and again, formatting only the rows that are new."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._samples: dict[str, tuple[GatedSample, str]] = {}
        self._steps: dict[str, str] = {}

    def write(self, gating: Gating, earlier: Gating | None) -> None:
        """A table that is no longer the `earlier` gating's was edited, and is moved aside."""
        tables = {LOG_FILE: self.log} if gating.history else {}
        if not gating.unfinished:  # A part of the table would pass for the whole.
            tables[TABLE_FILE] = self.counts
        for name, lines in tables.items():
            path = self._folder / name
            foreign = earlier and path.is_file() and not is_untouched_output(path)
            if earlier and foreign and path.read_bytes() != "".join(lines(earlier)).encode():
                path.rename(unused_path(path.with_stem(f"{path.stem}-edited")))
            write_lines(path, lines(gating))

    def counts(self, gating: Gating) -> Iterator[str]:
        yield csv_text([Frequency._fields])
        for name, gated in gating.samples.items():
            if name not in self._samples or self._samples[name][0] is not gated:
                self._samples[name] = gated, csv_text(gating.rows([name]))
            yield self._samples[name][1]

    def log(self, gating: Gating) -> Iterator[str]:
        yield csv_text([_LOG_HEADER])
        for step in gating.history:
            if step.time not in self._steps:
                self._steps[step.time] = csv_text(_log_rows(step))
            yield self._steps[step.time]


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
