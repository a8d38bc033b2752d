"""The routes that change a run, or start a task on it."""

import sys
from collections.abc import Callable
from functools import partial

from fastapi import APIRouter

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.gates.gating import Gating
from gatewright.learn import corrections
from gatewright.learn.follow_up import follow_up
from gatewright.review import requests
from gatewright.review.downloads import Downloads
from gatewright.review.session import Session, Viewer
from gatewright.review.tasks import Tasks, Work
from gatewright.review.views import Json, Views
from gatewright.runs import edits, tree_edits
from gatewright.runs.study import Study


def edit_routes(session: Session, views: Views, tasks: Tasks, downloads: Downloads) -> APIRouter:
    routes = APIRouter()

    def change(request: requests.Action, edit: Callable[[Gating], edits.Done]) -> Json:
        def on_study(study: Study) -> tuple[Study, str]:
            gating, action = edit(session.state.gating)
            return follow_up(study, study.with_gates_of(gating)), action

        return {"notices": session.change(on_study, request.viewer)}

    def start(title: str, work: Work) -> Json:
        return {"job": tasks.start(title, work).number}

    def change_tree(request: requests.OnPopulation, edit: Callable[[Gating], edits.Done]) -> Json:
        def on_study(study: Study, progress: Progress) -> tuple[Study, str]:
            own = study.strategy[request.population]
            if own.path not in tree_edits.drawn_here(
                study.gating, views.trained_tree(study.gating)
            ):
                raise InputError(f"'{own.name}' is from a model or gate file. Change it there.")
            gating, action = edit(study.gating)
            return corrections.with_current_tree(study.with_gates_of(gating), progress), action

        def work(progress: Progress) -> Json:
            return {"notices": session.change(partial(on_study, progress=progress), request.viewer)}

        return start("Changing the tree", work)

    @routes.post("/reshape")
    def reshape(request: requests.Reshape) -> Json:
        axes = views.windows[request.window].axes
        return change(
            request,
            lambda g: edits.reshape(
                g, request.sample, request.population, request.outline.shape, axes
            ),
        )

    @routes.post("/accept")
    def accept(request: requests.Accept) -> Json:
        return change(request, lambda g: edits.accept(g, request.samples, request.population))

    @routes.post("/reset")
    def reset(request: requests.OnPlot) -> Json:
        return change(request, lambda g: edits.reset(g, request.sample, request.population))

    @routes.post("/copy")
    def copy(request: requests.Copy) -> Json:
        def work(progress: Progress) -> Json:
            return change(
                request,
                lambda g: edits.copy(
                    g, request.sample, request.samples, request.population, progress
                ),
            )

        return start("Copying gates", work)

    @routes.post("/draw")
    def draw(request: requests.Draw) -> Json:
        axes = views.windows[request.window].axes
        added: list[str] = []

        def edit(old: Gating) -> edits.Done:
            new, action = tree_edits.draw(
                old,
                request.sample,
                request.parent,
                request.name,
                request.outline.shape(len(axes)),
                axes,
            )
            added.extend(
                each.path for each in new.strategy if each.path not in old.strategy.by_path
            )
            return new, action

        return change(request, edit) | {"population": added[0]}

    @routes.post("/rename")
    def rename(request: requests.Rename) -> Json:
        return change_tree(
            request, lambda g: tree_edits.rename(g, request.population, request.name)
        )

    @routes.post("/delete")
    def delete(request: requests.OnPopulation) -> Json:
        return change_tree(request, lambda g: tree_edits.delete(g, request.population))

    @routes.post("/revert")
    def revert(request: requests.Revert) -> Json:
        return {
            "notices": session.change(
                session.run.reverting(request.time), request.viewer, request.time
            )
        }

    @routes.post("/learn")
    def learn(request: requests.Action) -> Json:
        def work(progress: Progress) -> Json:
            learning_notices: list[str] = []

            def edit(study: Study) -> tuple[Study, str]:
                new, action, notices = corrections.learn_from_corrections(study, progress)
                learning_notices.extend(notices)
                return new, action

            # Learning replaces no reviewed gate, so it is allowed from an out-of-date tab.
            notices = session.change(edit, Viewer(request.tab, sys.maxsize))
            return {"notices": learning_notices + notices}

        return start("Learning from your gates", work)

    @routes.post("/export")
    def export(request: requests.Export) -> Json:
        return start(
            "Preparing the download",
            lambda p: downloads.make(session.state.gating, request.kind, p),
        )

    @routes.post("/search")
    def search(request: requests.Search) -> Json:
        gating = session.state.gating
        return start(
            "Finding gates",
            lambda p: downloads.search(
                gating, request.population, request.steps, request.parent, p
            ),
        )

    @routes.post("/cancel")
    def cancel(request: requests.Action) -> Json:
        tasks.cancel()
        return {}

    return routes
