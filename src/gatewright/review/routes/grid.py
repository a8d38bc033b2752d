"""One plot in all samples: a line about each, to sort them by, and the plots a page at a time."""

import math
from itertools import islice
from typing import Annotated

import numpy as np
from fastapi import Query

from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError
from gatewright.gates.gating import Gating
from gatewright.review.messages import Message
from gatewright.review.panel_messages import Panel
from gatewright.review.routing import App, Routes
from gatewright.review.tally import Status, awaits_review, plot_standings

# Plots in one reply. It bounds the time that a page waits.
_MAX_PANELS = 60

routes = Routes()


class Standing(Message):
    """Where a sample's plot stands. One that only lacks a gate is open, but has none to accept."""

    sample: str
    state: Status
    confidence: float | None
    percent: float | None
    can_accept: bool


class Standings(Message):
    """Unless `complete`, it has only the samples that have changed."""

    revision: int
    complete: bool
    rows: list[Standing]


class GridData(Message):
    revision: int
    panels: list[Panel]


@routes.get("/standings")
def standings(app: App, population: str, since: int | None = None) -> Standings:
    state = app.session.state
    path, tally = _with_plot(state.gating, population), state.tally
    changed = state.changed_since(since)
    names = list(tally.rows if changed is None else changed)
    paths = state.gating.strategy.plot_of(path).populations
    rows = np.array([tally.rows[name] for name in names], dtype=int)
    cells = tally.cells[:, [tally.columns[each] for each in paths]][rows]
    statuses, confidences = plot_standings(cells, paths, path, app.views.drawn_here(state.gating))
    percents, waiting = tally.column(path)["percent"][rows], awaits_review(cells)
    columns = (
        names,
        statuses,
        _or_none(confidences),
        _or_none(percents),
        list(map(any, waiting.tolist())),
    )
    lines = [
        Standing(sample=name, state=status, confidence=confidence, percent=percent, can_accept=can)
        for name, status, confidence, percent, can in zip(*columns, strict=True)
    ]
    return Standings(revision=state.revision, complete=changed is None, rows=lines)


@routes.get("/grid")
def grid(
    app: App,
    population: str,
    samples: Annotated[list[str] | None, Query(max_length=_MAX_PANELS)] = None,
) -> GridData:
    """The plots of these samples, or else of the first few."""
    state = app.session.state
    path, names = _with_plot(state.gating, population), samples or state.gating.samples
    panels = (app.views.panel(state.gating, name, path) for name in islice(names, _MAX_PANELS))
    return GridData(revision=state.revision, panels=[Panel(**each) for each in panels])


def _with_plot(gating: Gating, population: str) -> str:
    own = gating.strategy[population]
    if not own.axes:
        raise InputError(f"'{own.name}' is Boolean, and has no plot.")
    return own.path


def _or_none(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(each) else each for each in numbers.tolist()]
