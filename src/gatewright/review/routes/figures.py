"""Figures for a manuscript."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.data.wording import some_of
from gatewright.gates.gating import Gating
from gatewright.review.messages import Action
from gatewright.review.routes.results import Result, Values, gated
from gatewright.review.routing import App, Routes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

routes = Routes()


class FigureRequest(Action):
    """A `gate` is drawn on its own plot, and `events` on the first two `markers`.

    Without a `sample`, all that meet `where` are drawn.
    """

    kind: Literal["gate", "events", "histograms", "strategy", "markers"]
    populations: list[str] = Field(default_factory=list)
    markers: list[str] = Field(default_factory=list)
    sample: str | None = None
    where: Values = Field(default_factory=dict)
    rows: str | None = None
    columns: str | None = None
    style: Literal["pseudocolour", "contours", "dots"] = "pseudocolour"
    format: Literal["pdf", "svg", "png"] | None = None


@routes.task("/figure", "Drawing the figure")
def figure(request: FigureRequest, app: App, progress: Progress) -> Result:
    from gatewright.present.figures.samples import choose_samples

    gating = gated(app)
    names = choose_samples(gating, request.sample, None if request.sample else request.where)
    draw = _drawing(request, gating, names)
    notes = []
    if flagged := [name for name in names if name in gating.findings]:
        notes.append(f"It shows samples that fail a check: {some_of(flagged)}.")
    progress("Drawing", 0, 0)
    if request.format:
        ending = f"-{request.kind}.{request.format}"
        return Result(file=app.downloads.save_figure(gating, ending, draw, notes), notices=[])
    return Result(picture=app.downloads.show(draw), notes=notes, notices=[])


def _drawing(request: FigureRequest, gating: Gating, names: list[str]) -> Callable[[], "Figure"]:
    from gatewright.present.figures.events import plot_events
    from gatewright.present.figures.histograms import plot_histograms
    from gatewright.present.figures.markers import plot_markers
    from gatewright.present.figures.strategy import plot_strategy

    populations, markers = request.populations or None, request.markers
    chosen: dict[str, Any] = {"samples": names, "where": None if request.sample else request.where}
    if request.kind == "strategy":
        if len(names) > 1:
            raise InputError("A strategy shows one sample. Choose it.")
        return partial(plot_strategy, gating, names[0], populations, style=request.style)
    if request.kind == "markers":
        return partial(plot_markers, gating, populations, markers or None, **chosen)
    if not (populations if request.kind == "gate" else markers):
        raise InputError(f"Choose a {'population' if request.kind == 'gate' else 'marker'}.")
    if request.kind == "histograms":
        return partial(plot_histograms, gating, populations, markers, by=request.rows, **chosen)
    first = populations[0] if populations else None
    chosen |= {"rows": request.rows, "columns": request.columns, "style": request.style}
    if request.kind == "gate":
        return partial(plot_events, gating, gate=first, **chosen)
    return partial(plot_events, gating, first, *markers[:2], **chosen)
