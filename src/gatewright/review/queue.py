"""One order for all plots of a run that await review: worst first, but parents before children."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gatewright.gates.strategy import ROOT, Strategy
from gatewright.review.tally import Tally, awaits_review, doubt_order

Scope = Literal["doubtful", "unreviewed"]


class Entry(NamedTuple):
    """A plot, by its sample and its least confident population.

    `worse_below` is the `doubt_order` of a plot that waits for this one, if that set its place.
    """

    sample: str
    population: str
    worse_below: float | None


@dataclass(frozen=True)
class Queue:
    """The plots that await review.

    Attributes
    ----------
    plots, samples
        How many there are, and in how many samples.
    first
        The first few that have none of the others above them. The rest follow once those are
        reviewed, which may clear them.
    """

    plots: int
    samples: int
    first: list[Entry]


def queue_of(strategy: Strategy, tally: Tally, scope: Scope, most: int) -> Queue:
    """A plot is as urgent as the worst one that waits for it."""
    plots = [each for each in strategy.plots if each.axes]
    if not plots:
        return Queue(0, 0, [])
    waiting = awaits_review(tally.cells, only_flagged=scope == "doubtful")
    scores = np.where(waiting, doubt_order(tally.cells), np.inf)
    columns = [[tally.columns[path] for path in plot.populations] for plot in plots]
    own = np.array([scores[:, each].min(axis=1) for each in columns])
    is_queued = np.isfinite(own)

    urgency, is_ready = own.copy(), is_queued.copy()
    numbers = {path: number for number, plot in enumerate(plots) for path in plot.populations}
    for number, plot in enumerate(plots):
        above = strategy.needed_by({plot.parent} - {ROOT})
        for other in {numbers[path] for path in above & numbers.keys()}:
            urgency[other] = np.minimum(urgency[other], own[number])
            is_ready[number] &= ~is_queued[other]

    rows, ready = np.nonzero(is_ready.T)
    order = np.argsort(urgency[ready, rows], kind="stable")[:most]
    names, first = list(tally.rows), []
    for row, number in zip(rows[order], ready[order], strict=True):
        population = plots[number].populations[scores[row, columns[number]].argmin()]
        worst = float(urgency[number, row])
        first.append(Entry(names[row], population, worst if worst < own[number, row] else None))
    return Queue(int(is_queued.sum()), int(is_queued.any(axis=0).sum()), first)
