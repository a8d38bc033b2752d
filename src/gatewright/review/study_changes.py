"""Carrying out the library's changes to a run's samples, which have notices of their own."""

from collections.abc import Callable

from gatewright.data.progress import Progress
from gatewright.learn.sample_changes import Changed
from gatewright.review.messages import Action, Answer
from gatewright.review.routing import App
from gatewright.runs.study import Study


def change_study(
    request: Action, app: App, progress: Progress, change: Callable[[Study], Changed]
) -> Answer:
    """Make the change as one step, and answer with what was done and its notices."""
    notices = []

    def edit(study: Study) -> tuple[Study, str]:
        new, action, own = change(study)
        notices.extend([f"{action}.", *own])
        return new, action

    answer = app.session.change(request, edit, progress=progress)
    return Answer(notices=notices + answer.notices)
