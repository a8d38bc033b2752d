"""Changing the tree: drawing, renaming and deleting populations."""

from functools import partial

from gatewright.data.errors import BusyError
from gatewright.data.progress import Progress
from gatewright.gates.gating import Gating
from gatewright.learn.tree_changes import delete_population, rename_population
from gatewright.review.messages import Action, Answer, OnPopulation
from gatewright.review.routing import App, Routes
from gatewright.review.shape_messages import ShapeMessage
from gatewright.runs import tree_edits
from gatewright.runs.edits import Done

routes = Routes()


class Draw(Action):
    sample: str
    parent: str
    name: str
    window: int
    outline: ShapeMessage


class Drawn(Answer):
    population: str


class Rename(OnPopulation):
    name: str


@routes.action("/draw")
def draw(request: Draw, app: App) -> Drawn:
    axes = app.views.windows[request.window].axes
    added: list[str] = []

    def edit(old: Gating) -> Done:
        # Any other population is kept from being made twice by its name.
        is_behind = request.revision < app.session.state.tree_revision
        if request.outline.kind == "quadrant" and is_behind:
            raise BusyError("The tree has just changed, so these quadrants were not added.")
        shape = request.outline.shape(len(axes))
        new, action = tree_edits.draw(
            old, request.sample, request.parent, request.name, shape, axes
        )
        added.extend(path for path in new.strategy.by_path if path not in old.strategy.by_path)
        return new, action

    return Drawn(notices=app.session.change_gates(request, edit).notices, population=added[0])


@routes.task("/rename", "Renaming")
def rename(request: Rename, app: App, progress: Progress) -> Answer:
    edit = partial(rename_population, path=request.population, name=request.name, progress=progress)
    return app.session.change(request, edit, progress=progress)


@routes.task("/delete", "Deleting")
def delete(request: OnPopulation, app: App, progress: Progress) -> Answer:
    edit = partial(delete_population, path=request.population, progress=progress)
    return app.session.change(request, edit, progress=progress)
