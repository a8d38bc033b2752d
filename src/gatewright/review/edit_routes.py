"""The addresses that change a run, or start a job on it."""

import sys
from collections.abc import Callable
from functools import partial

from fastapi import APIRouter

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.gates.gating import Gating
from gatewright.learn import corrections
from gatewright.review import requests
from gatewright.review.downloads import Downloads
from gatewright.review.session import Session, Viewer
from gatewright.review.tasks import Tasks, Work
from gatewright.review.views import Json, Views
from gatewright.runs import edits, tree_edits
from gatewright.runs.study import Study


def edit_routes(session: Session, views: Views, tasks: Tasks, downloads: Downloads) -> APIRouter:
    routes = APIRouter()

    def change(asked: requests.Action, edit: Callable[[Gating], edits.Done]) -> Json:
        def on_study(study: Study) -> tuple[Study, str]:
            gating, action = edit(session.state.gating)
            return study.with_gates_of(gating), action

        return {"notices": session.change(on_study, asked.viewer)}

    def start(title: str, work: Work) -> Json:
        return {"job": tasks.start(title, work).number}

    def change_tree(asked: requests.OnPopulation, edit: Callable[[Gating], edits.Done]) -> Json:
        def on_study(study: Study, progress: Progress) -> tuple[Study, str]:
            own = study.strategy[asked.population]
            if own.path not in tree_edits.drawn_here(
                study.gating, views.trained_tree(study.gating)
            ):
                raise InputError(f"'{own.name}' is from a model or gate file. Change it there.")
            gating, action = edit(study.gating)
            return corrections.with_current_tree(study.with_gates_of(gating), progress), action

        def work(progress: Progress) -> Json:
            return {"notices": session.change(partial(on_study, progress=progress), asked.viewer)}

        return start("Changing the tree", work)

    @routes.post("/reshape")
    def reshape(asked: requests.Reshape) -> Json:
        axes = views.windows[asked.window].axes
        return change(
            asked,
            lambda g: edits.reshape(g, asked.sample, asked.population, asked.outline.shape, axes),
        )

    @routes.post("/accept")
    def accept(asked: requests.Accept) -> Json:
        return change(asked, lambda g: edits.accept(g, asked.samples, asked.population))

    @routes.post("/reset")
    def reset(asked: requests.OnPlot) -> Json:
        return change(asked, lambda g: edits.reset(g, asked.sample, asked.population))

    @routes.post("/copy")
    def copy(asked: requests.Copy) -> Json:
        def work(progress: Progress) -> Json:
            return change(
                asked,
                lambda g: edits.copy(g, asked.sample, asked.samples, asked.population, progress),
            )

        return start("Copying gates", work)

    @routes.post("/draw")
    def draw(asked: requests.Draw) -> Json:
        axes = views.windows[asked.window].axes
        added: list[str] = []

        def edit(old: Gating) -> edits.Done:
            new, action = tree_edits.draw(
                old, asked.sample, asked.parent, asked.name, asked.outline.shape(len(axes)), axes
            )
            added.extend(
                each.path for each in new.strategy if each.path not in old.strategy.by_path
            )
            return new, action

        return change(asked, edit) | {"population": added[0]}

    @routes.post("/rename")
    def rename(asked: requests.Rename) -> Json:
        return change_tree(asked, lambda g: tree_edits.rename(g, asked.population, asked.name))

    @routes.post("/delete")
    def delete(asked: requests.OnPopulation) -> Json:
        return change_tree(asked, lambda g: tree_edits.delete(g, asked.population))

    @routes.post("/revert")
    def revert(asked: requests.Revert) -> Json:
        return {
            "notices": session.change(session.run.reverting(asked.time), asked.viewer, asked.time)
        }

    @routes.post("/learn")
    def learn(asked: requests.Action) -> Json:
        def work(progress: Progress) -> Json:
            said: list[str] = []

            def edit(study: Study) -> tuple[Study, str]:
                new, action, notices = corrections.learn_from_corrections(study, progress)
                said.extend(notices)
                return new, action

            # It replaces nobody's work, so no tab can be too far behind to ask for it.
            notices = session.change(edit, Viewer(asked.tab, sys.maxsize))
            return {"notices": said + notices}

        return start("Learning from your gates", work)

    @routes.post("/export")
    def export(asked: requests.Export) -> Json:
        return start(
            "Preparing the download", lambda p: downloads.make(session.state.gating, asked.kind, p)
        )

    @routes.post("/search")
    def search(asked: requests.Search) -> Json:
        gating = session.state.gating
        return start(
            "Finding gates",
            lambda p: downloads.search(gating, asked.population, asked.steps, asked.parent, p),
        )

    @routes.post("/cancel")
    def cancel(asked: requests.Action) -> Json:
        tasks.cancel()
        return {}

    return routes
