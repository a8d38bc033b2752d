"""Where every gate of a run stands, as arrays. An edit fills in only its own samples again."""

from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.frequency_rows import MAX_FLAGGED_CONFIDENCE
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.gating import Gating
from gatewright.learn.corrections import corrected_samples

Status = Literal["ungated", "accepted", "edited", "open", "flagged"]
# A plot has the status of whichever of its gates comes last here.
STATUSES: tuple[Status, ...] = get_args(Status)
_CODES = {status: code for code, status in enumerate(STATUSES)}
_CELL = np.dtype(
    [("status", "i1"), ("reviewed", "?"), ("skipped", "?"), ("confidence", "f8"), ("percent", "f8")]
)

Cells = NDArray[np.void]
"""Gates, samples by populations.

The fields are `status` (an index into `STATUSES`), `reviewed`, `skipped` (the sample cannot have
the gate), `confidence` and `percent` of the parent. The last two are NaN where there is none.
"""


@dataclass(frozen=True, eq=False)
class Tally:
    """Samples by populations.

    Attributes
    ----------
    rows, columns
        Each sample's and each population's place in `cells`.
    medians
        Each population's median percent, or NaN.
    corrected
        The samples that there is something to learn from.
    """

    rows: dict[str, int]
    columns: dict[str, int]
    cells: Cells
    medians: Floats
    corrected: frozenset[str]

    @classmethod
    def of(cls, gating: Gating) -> "Tally":
        rows = {name: row for row, name in enumerate(gating.samples)}
        columns = {path: column for column, path in enumerate(gating.strategy.by_path)}
        cells = np.zeros((len(rows), len(columns)), _CELL, order="F")
        cells["percent"] = np.nan
        empty = cls(rows, columns, cells, np.full(len(columns), np.nan), frozenset())
        return empty.updated(gating, rows)

    def updated(self, gating: Gating, samples: Collection[str]) -> "Tally":
        """The tally of a gating that differs only in these samples' gates."""
        if not samples or not self.columns:
            return self
        rows, medians = [self.rows[name] for name in samples], self.medians.copy()
        cells = self.cells.copy(order="F")
        cells[rows] = cells_of(gating, samples, self.columns)
        for column, percents in enumerate(cells["percent"].T):
            former = self.cells["percent"][rows, column]
            if not np.array_equal(percents[rows], former, equal_nan=True):
                known = percents[~np.isnan(percents)]
                medians[column] = np.median(known) if len(known) else np.nan
        own = replace(gating, samples={name: gating.samples[name] for name in samples})
        corrected = self.corrected.difference(samples).union(corrected_samples(own))
        return replace(self, cells=cells, medians=medians, corrected=corrected)

    def column(self, path: str) -> Cells:
        return self.cells[:, self.columns[path]]

    def count(self, path: str, status: Status) -> int:
        return int(np.count_nonzero(self.column(path)["status"] == _CODES[status]))


def cells_of(gating: Gating, samples: Iterable[str], paths: Collection[str]) -> Cells:
    return np.array([_row(gating, name, paths) for name in samples], _CELL)


def _row(
    gating: Gating, name: str, paths: Iterable[str]
) -> list[tuple[int, bool, bool, float, float]]:
    gated, is_flagged = gating.samples[name], name in gating.findings
    most, cells = MAX_FLAGGED_CONFIDENCE if is_flagged else np.inf, []
    for path in paths:
        if placed := gated.gates.get(path):
            confidence = np.nan if placed.confidence is None else min(placed.confidence, most)
            parent = gated.counts[gating.strategy.by_path[path].parent]
            percent = 100 * gated.counts[path] / parent if parent else np.nan
            status = _CODES[_gate_status(placed, needs_a_look=is_flagged or percent == 0)]
            cells.append((status, placed.reviewed, False, confidence, percent))
        else:
            cells.append((_CODES["ungated"], False, path in gated.skipped, np.nan, np.nan))
    return cells


def _gate_status(placed: PlacedGate, *, needs_a_look: bool) -> Status:
    """A gate that is empty, or in a flagged sample, counts as flagged until it is reviewed."""
    if placed.flags or (needs_a_look and not placed.reviewed):
        return "flagged"
    return "edited" if placed.origin == "edited" else "accepted" if placed.reviewed else "open"


def awaits_review(cells: Cells, *, only_flagged: bool = False) -> Mask:
    return np.asarray(cells["status"] >= _CODES["flagged" if only_flagged else "open"])


def doubt_order(cells: Cells) -> Floats:
    """Numbers that sort gates worst first: flagged ones from 0 to 1, and the others from 1 to 2."""
    is_flagged, confidence = awaits_review(cells, only_flagged=True), cells["confidence"]
    unscored = np.where(is_flagged, MAX_FLAGGED_CONFIDENCE, 1)
    return np.asarray(np.where(np.isnan(confidence), unscored, confidence) + ~is_flagged)


def plot_standings(
    cells: Cells, paths: Sequence[str], lead: str, drawn: Container[str]
) -> tuple[list[Status], Floats]:
    """Each sample's status and confidence on a plot, whose `paths` are the columns of `cells`.

    A sample without the `lead` gate is ungated. A plot stays open while it lacks a population that
    was `drawn` on another sample. Its confidence is the lowest among the gates that await review.
    """
    statuses, lacks = cells["status"], cells["status"] == _CODES["ungated"]
    is_awaited = lacks & ~cells["skipped"] & [path in drawn for path in paths]
    worst = np.where(is_awaited, _CODES["open"], statuses).max(axis=1)
    codes = np.where(lacks[:, paths.index(lead)], _CODES["ungated"], worst)
    confidences = np.where(awaits_review(cells), cells["confidence"], np.nan)
    return [STATUSES[code] for code in codes.tolist()], np.fmin.reduce(confidences, axis=1)
