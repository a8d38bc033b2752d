"""Copying gates to other samples, and saying beforehand what that would replace."""

from itertools import compress

import numpy as np

from gatewright.data.progress import Progress
from gatewright.review.messages import Answer, Message, OnPlot
from gatewright.review.routing import App, Routes
from gatewright.runs import edits

routes = Routes()


class Copy(OnPlot):
    samples: list[str]


class ReviewedGate(Message):
    name: str
    is_corrected: bool


class CopyPreview(Message):
    """`copied` names the gates. `replaces` has, by sample, the reviewed ones that would be lost."""

    revision: int
    copied: list[str]
    replaces: dict[str, list[ReviewedGate]]


@routes.get("/copy-preview")
def copy_preview(app: App, sample: str, population: str) -> CopyPreview:
    state = app.session.state
    gating, tally = state.gating, state.tally
    copied = edits.on_plot(gating, sample, population)
    is_reviewed = np.any([tally.column(path)["reviewed"] for path in copied], axis=0)
    replaces = {
        name: [
            ReviewedGate(name=gating.strategy[path].name, is_corrected=own.origin == "edited")
            for path, own in edits.on_plot(gating, name, population).items()
            if own.reviewed and path in copied
        ]
        for name in compress(tally.rows, np.atleast_1d(is_reviewed))
        if name != sample
    }
    names = [gating.strategy[path].name for path in copied]
    return CopyPreview(revision=state.revision, copied=names, replaces=replaces)


@routes.task("/copy", "Copying gates")
def copy(request: Copy, app: App, progress: Progress) -> Answer:
    source, targets = request.sample, request.samples
    return app.session.change_gates(
        request,
        lambda gating: edits.copy(gating, source, targets, request.population, progress),
        progress=progress,
        reads=[source, *targets],
    )
