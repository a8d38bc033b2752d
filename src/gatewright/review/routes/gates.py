"""Changing a plot's gates: reshaping, accepting and resetting."""

from gatewright.data.progress import Progress
from gatewright.review.messages import Answer, OnPlot, OnPopulation
from gatewright.review.routing import App, Routes
from gatewright.review.shape_messages import ShapeMessage
from gatewright.runs import edits

routes = Routes()


class Reshape(OnPlot):
    """Nudges of one gate that follow each other are one step."""

    window: int
    outline: ShapeMessage
    is_nudge: bool = False


class Accept(OnPopulation):
    samples: list[str]


@routes.action("/reshape")
def reshape(request: Reshape, app: App) -> Answer:
    axes, gate = app.views.windows[request.window].axes, (request.sample, request.population)
    return app.session.change_gates(
        request,
        lambda gating: edits.reshape(gating, *gate, request.outline.shape, axes),
        reads=[request.sample],
        series=gate if request.is_nudge else None,
    )


@routes.action("/accept")
def accept(request: Accept, app: App) -> Answer:
    return app.session.change_gates(
        request, lambda gating: edits.accept(gating, request.samples, request.population)
    )


@routes.task("/reset", "Resetting")
def reset(request: OnPlot, app: App, progress: Progress) -> Answer:
    return app.session.change_gates(
        request,
        lambda gating: edits.reset(gating, request.sample, request.population),
        progress=progress,
    )
