"""The whole run at a glance: what is left to review, what comes next, and the map."""

from typing import Annotated

from fastapi import Query

from gatewright.review.confidence_map import MapRow, map_rows
from gatewright.review.messages import Message
from gatewright.review.panel_messages import Panel
from gatewright.review.queue import Entry, Scope, queue_of
from gatewright.review.routing import App, Routes

# Samples whose worst plot is shown on the overview.
_PICTURED_SAMPLES = 4
# Rows of the map in one reply.
_MAX_ROWS = 100

routes = Routes()


class Stop(Message):
    """A plot to review, by its sample and its least confident population."""

    sample: str
    population: str


class QueueData(Message):
    """`left` counts all plots that await review. `stops` are the first that can be done now."""

    left: int
    stops: list[Stop]


class PicturedStop(Stop):
    """`worse_below` is the confidence of a plot below it, if that is why it comes so early."""

    worse_below: float | None
    panel: Panel


class Workload(Message):
    """Numbers of plots. The doubtful ones are among the unreviewed."""

    doubtful: int
    doubtful_samples: int
    unreviewed: int
    worst: list[PicturedStop]


class MapData(Message):
    """`total` counts the rows of all pages. Cells are in the order of `populations`."""

    populations: list[str]
    total: int
    rows: list[MapRow]


@routes.get("/queue")
def queue(app: App, scope: Scope, most: Annotated[int, Query(ge=0)] = 0) -> QueueData:
    state = app.session.state
    found = queue_of(state.gating.strategy, state.tally, scope, most)
    stops = [Stop(sample=each.sample, population=each.population) for each in found.first]
    return QueueData(left=found.plots, stops=stops)


@routes.get("/workload")
def workload(app: App) -> Workload:
    state = app.session.state
    gating, tally = state.gating, state.tally
    doubtful = queue_of(gating.strategy, tally, "doubtful", _PICTURED_SAMPLES * len(tally.columns))
    worst: dict[str, Entry] = {}
    for entry in doubtful.first:
        worst.setdefault(entry.sample, entry)

    def pictured(entry: Entry) -> PicturedStop:
        panel = app.views.panel(gating, entry.sample, entry.population)
        return PicturedStop(**entry._asdict(), panel=Panel(**panel))

    return Workload(
        doubtful=doubtful.plots,
        doubtful_samples=doubtful.samples,
        unreviewed=queue_of(gating.strategy, tally, "unreviewed", 0).plots,
        worst=[pictured(each) for each in list(worst.values())[:_PICTURED_SAMPLES]],
    )


@routes.get("/map")
def confidence_map(
    app: App,
    most: Annotated[int, Query(ge=1, le=_MAX_ROWS)],
    skip: Annotated[int, Query(ge=0)] = 0,
    by: str = "",
    find: str = "",
) -> MapData:
    """A row for each sample, or for each value of the sheet's column `by`, that has `find`."""
    state, groups = app.session.state, dict[str, list[str]]()
    sheet = app.views.sheet(state.gating.cohort)
    for sample in state.gating.samples:
        name = sheet.get(sample, {}).get(by, "") if by else sample
        if find.casefold() in name.casefold():
            groups.setdefault(name, []).append(sample)
    paths = [each.path for each in state.gating.strategy if each.axes]
    rows = map_rows(state.tally, groups, paths, slice(skip, skip + most))
    return MapData(populations=paths, total=len(groups), rows=rows)
