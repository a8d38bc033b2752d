"""The routes for looking closely at one plot. They change nothing."""

from typing import Annotated

import numpy as np
from fastapi import Query, Response

from gatewright.present.density_png import density_png
from gatewright.present.panels import Density
from gatewright.review.first_axes import first_channels
from gatewright.review.messages import Message
from gatewright.review.panel_messages import PlotWindow
from gatewright.review.piles import Pile, find_piles
from gatewright.review.routing import App, Routes
from gatewright.review.windows import gate_subsample, read_subsample, widen_window

# Events read to find piles and hidden clusters. A share of 1% is then known to a tenth of itself.
_EDGE_EVENTS = 10_000
# Events of the parent in a back-gated picture.
_BACKGROUND_EVENTS = 50_000
# Highlighted events. They are all of one colour, so more would hide where most of them lie.
_HIGHLIGHTED_EVENTS = 3000
# Bins along each axis of a back-gated picture. With more, a rare population's dots are too small.
_MAX_BACKGATE_BINS = 240

routes = Routes()


class PlotEdges(Message):
    """`wider` is the window to show instead, if the one asked about hides some of the events."""

    wider: PlotWindow | None
    piles: list[Pile]


class FirstAxes(Message):
    """Channel names. `y` is empty for a sample with one channel."""

    x: str
    y: str


@routes.get("/edges")
def edges(app: App, sample: str, parent: str, window: int, widen: bool) -> PlotEdges:
    gating, asked = app.session.state.gating, app.views.windows[window]
    gates = gating.gated(sample).gates
    children = [path for path in gates if gating.strategy[path].parent == parent]
    membership = gate_subsample(gating, sample, parent, asked.axes, _EDGE_EVENTS, children)
    points, events = membership.points(parent, asked.axes), membership.events[parent]
    shown = widen_window(asked, points) if widen else asked
    inside = {path: np.isin(events, membership.events[path]) for path in children}
    return PlotEdges(
        wider=None
        if shown == asked
        else PlotWindow.model_validate(app.views.windows.describe(shown)),
        piles=find_piles(shown.frame, points, inside),
    )


@routes.get("/backgated", response_class=Response)
def backgated(
    app: App,
    sample: str,
    parent: str,
    window: int,
    bins: Annotated[int, Query(ge=32)],
    highlight: str,
) -> Response:
    gating, shown, bins = (
        app.session.state.gating,
        app.views.windows[window],
        min(bins, _MAX_BACKGATE_BINS),
    )
    background, chosen = (
        Density.of(shown.frame, read_subsample(gating, sample, path, shown.axes, most), bins)
        for path, most in ((parent, _BACKGROUND_EVENTS), (highlight, _HIGHLIGHTED_EVENTS))
    )
    # The middles of the filled bins, so that a histogram is highlighted as a histogram.
    highlighted = (np.array(np.nonzero(chosen.counts.T)) + 0.5) / bins
    return Response(density_png(background, highlighted), media_type="image/png")


@routes.get("/first-axes")
def first_axes(app: App, sample: str, parent: str) -> FirstAxes:
    x, y, *_ = *first_channels(app.session.state.gating, sample, parent), "", ""
    return FirstAxes(x=x, y=y)
