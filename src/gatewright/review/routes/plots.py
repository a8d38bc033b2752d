"""Plots on chosen axes or in other windows, and the pictures of their events."""

from typing import Annotated

from fastapi import Query, Response

from gatewright.review.new_axes import choose_axis, match_sibling_axes
from gatewright.review.panel_messages import Panel, PanelData
from gatewright.review.routing import App, Routes
from gatewright.review.shape_messages import Place
from gatewright.review.windows import fit_window, zoom_window

Bins = Annotated[int, Query(ge=32, le=600)]

routes = Routes()


@routes.get("/plot")
def plot(
    app: App, sample: str, parent: str, x: str, xscale: str = "", y: str = "", yscale: str = ""
) -> PanelData:
    state = app.session.state
    opened = state.gating.cohort[sample]
    chosen = [(x, xscale), (y, yscale)] if y else [(x, xscale)]
    axes = tuple(choose_axis(state.gating, opened, parent, *each) for each in chosen)
    axes = match_sibling_axes(
        state.gating, sample, parent, axes, scale_chosen=bool(xscale or yscale)
    )
    panel = app.views.drawing_panel(state.gating, sample, parent, axes)
    return PanelData(revision=state.revision, panel=Panel(**panel))


@routes.get("/zoomed")
def zoom(
    app: App,
    sample: str,
    parent: str,
    window: int,
    factor: Annotated[float, Query(ge=0.01, le=10)],
    x: Place,
    y: Place,
) -> PanelData:
    state, shown = app.session.state, zoom_window(app.views.windows[window], factor, (x, y))
    panel = app.views.panel_in(state.gating, sample, parent, shown)
    return PanelData(revision=state.revision, panel=Panel(**panel))


@routes.get("/fitted")
def fit(app: App, sample: str, parent: str, window: int) -> PanelData:
    state = app.session.state
    shown = fit_window(state.gating, sample, parent, app.views.windows[window].axes)
    panel = app.views.panel_in(state.gating, sample, parent, shown)
    return PanelData(revision=state.revision, panel=Panel(**panel))


@routes.get("/density", response_class=Response)
def density(app: App, sample: str, parent: str, window: int, bins: Bins) -> Response:
    gating, views = app.session.state.gating, app.views
    picture = views.density(gating, sample, parent, views.windows[window], bins)
    return Response(picture, media_type="image/png")


@routes.get("/example", response_class=Response)
def example(app: App, population: str, number: int, window: int) -> Response:
    gating, views = app.session.state.gating, app.views
    picture = views.example_density(gating, population, number, views.windows[window])
    return Response(picture, media_type="image/png")
