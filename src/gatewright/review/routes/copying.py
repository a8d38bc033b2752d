"""Copying gates to other samples, and saying beforehand what that would replace."""

from itertools import compress

import numpy as np

from gatewright.data.progress import Progress
from gatewright.gates.gating import Gating
from gatewright.review.messages import Answer, Message, OnPlot
from gatewright.review.routing import App, Routes
from gatewright.runs import edits

routes = Routes()


class Copy(OnPlot):
    """The page has shown what `copy-preview` says, so corrections are replaced unless kept."""

    samples: list[str]
    whole_plot: bool = False
    keeps_corrections: bool = False


class Batch(Message):
    """The other samples that have the source's value in a column of the sheet."""

    samples: list[str]


class CopyPreview(Message):
    """Gates by name. `replaces` has, by sample, its corrections that would be lost."""

    revision: int
    copied: list[str]
    replaces: dict[str, list[str]]


@routes.get("/copy-preview")
def copy_preview(app: App, sample: str, population: str, whole_plot: bool = False) -> CopyPreview:
    state = app.session.state
    gating, tally = state.gating, state.tally
    copied = _copied(gating, sample, population, whole_plot=whole_plot)
    plot = gating.strategy.plot_of(population).populations
    is_reviewed = np.any([tally.column(path)["reviewed"] for path in plot], axis=0)
    lost = edits.corrections_in_the_way(gating, sample, compress(tally.rows, is_reviewed), copied)
    replaces = {name: [gating.strategy[p].name for p in paths] for name, paths in lost.items()}
    names = [gating.strategy[path].name for path in copied]
    return CopyPreview(revision=state.revision, copied=names, replaces=replaces)


@routes.get("/batch")
def batch(app: App, sample: str, column: str) -> Batch:
    gating = app.session.state.gating
    others = [name for name in edits.batch_of(gating, sample, column) if name != sample]
    return Batch(samples=others)


@routes.task("/copy", "Copying gates")
def copy(request: Copy, app: App, progress: Progress) -> Answer:
    source, targets = request.sample, request.samples

    def edit(gating: Gating) -> edits.Done:
        paths = _copied(gating, source, request.population, whole_plot=request.whole_plot)
        return edits.copy(
            gating,
            source,
            targets,
            paths,
            progress,
            corrections="keep" if request.keeps_corrections else "replace",
        )

    return app.session.change_gates(request, edit, progress=progress, reads=[source, *targets])


def _copied(gating: Gating, sample: str, population: str, *, whole_plot: bool) -> list[str]:
    if whole_plot:
        return list(edits.on_plot(gating, sample, population))
    return [gating.strategy[population].path]
