"""Where every gate of a run stands, as arrays. An edit fills in only its own samples again."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats
from gatewright.gates.frequency_rows import MAX_FLAGGED_CONFIDENCE
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.gating import Gating
from gatewright.learn.corrections import corrected_samples

Status = Literal["ungated", "accepted", "edited", "open", "flagged"]
# A plot has the status of whichever of its gates comes last here.
STATUSES: tuple[Status, ...] = get_args(Status)
_CODES = {status: code for code, status in enumerate(STATUSES)}
_NO_GATE = (0, False, np.nan, np.nan)
_CELL = np.dtype([("status", "i1"), ("reviewed", "?"), ("confidence", "f8"), ("percent", "f8")])


def gate_status(placed: PlacedGate, *, in_flagged_sample: bool) -> Status:
    """A gate is to be checked if it is flagged, or if its sample is and nobody has looked at it."""
    if placed.flags or (in_flagged_sample and not placed.reviewed):
        return "flagged"
    return "edited" if placed.origin == "edited" else "accepted" if placed.reviewed else "open"


@dataclass(frozen=True, eq=False)
class Tally:
    """Samples by populations.

    Attributes
    ----------
    rows, columns
        Each sample's and each population's place in `cells`.
    cells
        With the fields `status` (an index into `STATUSES`), `reviewed`, `confidence` and
        `percent` of the parent. The last two are NaN where there is none.
    medians
        Each population's median percent, or NaN.
    corrected
        The samples that there is something to learn from.
    """

    rows: dict[str, int]
    columns: dict[str, int]
    cells: NDArray[np.void]
    medians: Floats
    corrected: frozenset[str]

    @classmethod
    def of(cls, gating: Gating) -> "Tally":
        rows = {name: row for row, name in enumerate(gating.samples)}
        columns = {path: column for column, path in enumerate(gating.strategy.by_path)}
        cells = np.full((len(rows), len(columns)), np.array(_NO_GATE, _CELL), order="F")
        empty = cls(rows, columns, cells, np.full(len(columns), np.nan), frozenset())
        return empty.updated(gating, rows)

    def updated(self, gating: Gating, samples: Collection[str]) -> "Tally":
        """The tally of a gating that differs only in these samples' gates."""
        if not samples or not self.columns:
            return self
        rows, medians = [self.rows[name] for name in samples], self.medians.copy()
        cells = self.cells.copy(order="F")
        cells[rows] = np.array([_cells(gating, name) for name in samples], _CELL)
        for column, percents in enumerate(cells["percent"].T):
            former = self.cells["percent"][rows, column]
            if not np.array_equal(percents[rows], former, equal_nan=True):
                known = percents[~np.isnan(percents)]
                medians[column] = np.median(known) if len(known) else np.nan
        own = replace(gating, samples={name: gating.samples[name] for name in samples})
        corrected = self.corrected.difference(samples).union(corrected_samples(own))
        return replace(self, cells=cells, medians=medians, corrected=corrected)

    def column(self, path: str) -> NDArray[np.void]:
        return self.cells[:, self.columns[path]]

    def count(self, path: str, status: Status) -> int:
        return int(np.count_nonzero(self.column(path)["status"] == _CODES[status]))


def _cells(gating: Gating, name: str) -> list[tuple[int, bool, float, float]]:
    gated, is_flagged = gating.samples[name], name in gating.findings
    most, cells = MAX_FLAGGED_CONFIDENCE if is_flagged else np.inf, []
    for path, population in gating.strategy.by_path.items():
        if placed := gated.gates.get(path):
            status = _CODES[gate_status(placed, in_flagged_sample=is_flagged)]
            confidence = np.nan if placed.confidence is None else min(placed.confidence, most)
            parent = gated.counts[population.parent]
            percent = 100 * gated.counts[path] / parent if parent else np.nan
            cells.append((status, placed.reviewed, confidence, percent))
        else:
            cells.append(_NO_GATE)
    return cells
