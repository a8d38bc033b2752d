"""The routes that show a run, and change nothing."""

from dataclasses import asdict
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse, JSONResponse

from gatewright.review import summaries
from gatewright.review.downloads import Downloads
from gatewright.review.new_axes import choose_axis, match_sibling_axes
from gatewright.review.session import Session
from gatewright.review.shape_messages import Place
from gatewright.review.tasks import Tasks
from gatewright.review.views import Views
from gatewright.review.windows import fit_window, zoom_window

Bins = Annotated[int, Query(ge=32, le=600)]


def view_routes(session: Session, views: Views, tasks: Tasks, downloads: Downloads) -> APIRouter:
    routes = APIRouter()

    @routes.get("/pulse")
    def pulse() -> Response:
        # Read first, so that the revision includes a finished task's change.
        job = tasks.latest and asdict(tasks.latest)
        return JSONResponse({"revision": session.state.revision, "job": job})

    @routes.get("/overview")
    def overview() -> Response:
        return JSONResponse(summaries.overview(session, views))

    @routes.get("/grid")
    def grid(population: str) -> Response:
        state = session.state
        return JSONResponse(
            {"revision": state.revision, "panels": views.grid(state.gating, population)}
        )

    @routes.get("/sample")
    def sample(name: str, population: str = "") -> Response:
        return JSONResponse(summaries.sample_page(session, views, name, population))

    @routes.get("/channels")
    def channels(sample: str) -> Response:
        return JSONResponse(summaries.channels(session.state.gating, sample))

    @routes.get("/history")
    def history() -> Response:
        return JSONResponse(summaries.history(session.state.gating))

    @routes.get("/plot")
    def plot(
        sample: str, parent: str, x: str, xscale: str = "", y: str = "", yscale: str = ""
    ) -> Response:
        state = session.state
        opened, gated = state.gating.cohort[sample], state.gating.gated(sample)
        chosen = [(x, xscale), (y, yscale)] if y else [(x, xscale)]
        axes = tuple(choose_axis(opened, gated, channel, scale) for channel, scale in chosen)
        axes = match_sibling_axes(
            state.gating, sample, parent, axes, scale_chosen=bool(xscale or yscale)
        )
        panel = views.drawing_panel(state.gating, sample, parent, axes)
        return JSONResponse({"revision": state.revision, "panel": panel})

    @routes.get("/zoomed")
    def zoom(
        sample: str,
        parent: str,
        window: int,
        factor: Annotated[float, Query(ge=0.01, le=10)],
        x: Place,
        y: Place,
    ) -> Response:
        state, shown = session.state, zoom_window(views.windows[window], factor, (x, y))
        panel = views.panel_in(state.gating, sample, parent, shown)
        return JSONResponse({"revision": state.revision, "panel": panel})

    @routes.get("/fitted")
    def fit(sample: str, parent: str, window: int) -> Response:
        state = session.state
        shown = fit_window(state.gating, sample, parent, views.windows[window].axes)
        panel = views.panel_in(state.gating, sample, parent, shown)
        return JSONResponse({"revision": state.revision, "panel": panel})

    @routes.get("/density")
    def density(sample: str, parent: str, window: int, bins: Bins) -> Response:
        picture = views.density(session.state.gating, sample, parent, views.windows[window], bins)
        return Response(picture, media_type="image/png")

    @routes.get("/example")
    def example(population: str, number: int, window: int) -> Response:
        picture = views.example_density(
            session.state.gating, population, number, views.windows[window]
        )
        return Response(picture, media_type="image/png")

    # Matplotlib's figures are slow to load, so the app starts without them.
    @routes.get("/checks")
    def checks(sample: str) -> Response:
        from gatewright.present.checks import plot_checks
        from gatewright.present.pictures import png_of

        picture = png_of(partial(plot_checks, session.state.gating, sample))
        return Response(picture, media_type="image/png")

    @routes.get("/levels")
    def levels() -> Response:
        from gatewright.present.levels import plot_levels
        from gatewright.present.pictures import png_of

        return Response(png_of(partial(plot_levels, session.state.gating)), media_type="image/png")

    @routes.get("/files/{number}")
    def file(number: int) -> Response:
        return FileResponse(downloads[number], filename=downloads[number].name)

    return routes
