"""The pictures of the sample checks. Matplotlib's figures load slowly, and so only when asked."""

from functools import partial

from fastapi import Response

from gatewright.review.routing import App, Routes

routes = Routes()


@routes.get("/checks", response_class=Response)
def checks(app: App, sample: str) -> Response:
    from gatewright.present.checks import plot_checks
    from gatewright.present.pictures import png_of

    picture = png_of(partial(plot_checks, app.session.state.gating, sample))
    return Response(picture, media_type="image/png")


@routes.get("/levels", response_class=Response)
def levels(app: App) -> Response:
    from gatewright.present.levels import plot_levels
    from gatewright.present.pictures import png_of

    return Response(png_of(partial(plot_levels, app.session.state.gating)), media_type="image/png")
