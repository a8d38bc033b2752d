"""The map of a run's confidence: a row for each sample, or group of samples, by populations."""

from collections.abc import Mapping, Sequence

import numpy as np

from gatewright.review.messages import Message
from gatewright.review.tally import STATUSES, Cells, Status, Tally, awaits_review, doubt_order

# Above the `doubt_order` of any gate, so that samples with nothing to review come last.
_FINISHED = 3


class MapCell(Message):
    """`confidence` is the mean of the gates that await review, and `flagged` counts gates."""

    state: Status
    confidence: float | None
    flagged: int


class MapRow(Message):
    name: str
    samples: int
    cells: list[MapCell]


def map_rows(
    tally: Tally, groups: Mapping[str, Sequence[str]], paths: Sequence[str], page: slice
) -> list[MapRow]:
    """A page of the groups of samples, worst first. Groups are ranked by their mean sample."""
    cells = tally.cells[:, [tally.columns[path] for path in paths]]
    scores = np.where(awaits_review(cells), doubt_order(cells), np.nan)
    worst = np.fmin.reduce(scores, axis=1, initial=_FINISHED).tolist()
    rows = {name: [tally.rows[each] for each in samples] for name, samples in groups.items()}
    ranked = sorted(rows, key=lambda name: sum(worst[row] for row in rows[name]) / len(rows[name]))
    return [
        MapRow(name=name, samples=len(rows[name]), cells=_summed_up(cells[rows[name]]))
        for name in ranked[page]
    ]


def _summed_up(cells: Cells) -> list[MapCell]:
    is_scored = awaits_review(cells) & ~np.isnan(cells["confidence"])
    columns = (
        cells["status"].max(axis=0),
        np.where(is_scored, cells["confidence"], 0).sum(axis=0),
        is_scored.sum(axis=0),
        awaits_review(cells, only_flagged=True).sum(axis=0),
    )
    return [
        MapCell(state=STATUSES[status], confidence=total / n if n else None, flagged=flagged)
        for status, total, n, flagged in zip(*(each.tolist() for each in columns), strict=True)
    ]
