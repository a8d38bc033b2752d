"""Learning from the corrections."""

from gatewright.data.progress import Progress
from gatewright.learn.corrections import learn_from_corrections
from gatewright.review.messages import Action, Answer
from gatewright.review.routing import App, Routes
from gatewright.runs.study import Study

routes = Routes()


@routes.task("/learn", "Learning from your gates")
def learn(request: Action, app: App, progress: Progress) -> Answer:
    notices: list[str] = []

    def edit(study: Study) -> tuple[Study, str]:
        new, action, own = learn_from_corrections(study, progress)
        notices.extend(own)
        return new, action

    # Learning replaces no reviewed gate, so it is allowed from an out-of-date tab.
    answer = app.session.change(request, edit, progress=progress, is_blind=True)
    return Answer(notices=notices + answer.notices)
