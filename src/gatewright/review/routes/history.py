"""The steps of a review, and taking them back."""

from gatewright.data.errors import BusyError
from gatewright.gates.steps import Step as StoredStep
from gatewright.review.change_words import describe_changes
from gatewright.review.messages import Action, Answer, Message
from gatewright.review.routing import App, Routes
from gatewright.runs.transaction import MAX_UNDO_STEPS

routes = Routes()


class Step(Message):
    """`by` says who made it, unless that was the tab that asks."""

    time: str
    action: str
    details: list[str]
    by: str | None


class Revert(Action):
    """Someone else's step is reverted only if the user has seen whose it is, and `insists`."""

    time: str
    insists: bool = False


@routes.get("/history")
def history(app: App, tab: str = "") -> list[Step]:
    """The steps that undo can reach, the newest first."""

    def told(step: StoredStep) -> Step:
        by, details = app.session.other_author(step.time, tab), describe_changes(step.changes)
        return Step(time=step.time, action=step.action, details=details, by=by)

    return list(map(told, app.session.state.gating.history[: -MAX_UNDO_STEPS - 1 : -1]))


@routes.action("/revert")
def revert(request: Revert, app: App) -> Answer:
    session = app.session
    if not request.insists and (author := session.other_author(request.time, request.tab)):
        raise BusyError(f"That step was made in {author}, so it was not taken back.")
    # A step that has grown since it was seen is refused, as its samples have changed.
    return session.change(request, session.run.reverting(request.time), undoes=request.time)
