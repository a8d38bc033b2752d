"""The clean-up gates, and how far the run has come."""

from itertools import islice

from gatewright.clean.notes import with_flag_notes
from gatewright.clean.steps import Skipped
from gatewright.clean.under_stable import has_stable
from gatewright.clean.viability import LIVE, live_step
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.data.scales import is_marker_channel
from gatewright.data.wording import some_of
from gatewright.gates.gating import Gating
from gatewright.learn.clean_up import clean_up, clean_up_steps, last_shared, why_not_cleanable
from gatewright.review.messages import Action, Advice, Answer, Message
from gatewright.review.routing import App, Routes
from gatewright.review.study_changes import change_study

# Samples whose channels are offered for the dye. Panels seldom differ after so many.
_MAX_PANELS = 6

routes = Routes()


class CleanUpState(Message):
    """`dyes` are those that samples have, and `doubt` says why any has none.

    `channels` has each one's marker. `steps` are the populations that the clean-up has made.
    """

    refusal: str
    viability: str
    dyes: list[str]
    doubt: str
    channels: dict[str, str]
    steps: list[str]
    notes: list[Advice]


class CleanUp(Action):
    """Without `viability`, the dye is the one that was named before, or else is recognised."""

    viability: str = ""


class StepsDone(Message):
    """`clean_cells` is the population that a tree is drawn in: the last of the clean-up."""

    compensate: bool
    clean: bool
    sheet: bool
    clean_cells: str


@routes.get("/clean-up-state")
def clean_up_state(app: App) -> CleanUpState:
    gating = app.session.state.gating
    viability, refusal = gating.provenance.viability, why_not_cleanable(gating)
    channels: dict[str, str] = {}
    dyes, doubts = [], []
    for name in islice(gating.cohort, 0 if refusal else _MAX_PANELS):
        if isinstance(sample := gating.cohort.attempt(lambda each: each, name), Sample):
            for each in sample.channels:
                if is_marker_channel(each.name):
                    channels[each.name] = channels.get(each.name) or each.marker
            if isinstance(step := live_step(sample, viability), Skipped):
                doubts.append(step.reason.partition(". ")[0])
            else:
                dyes.append(step.axes[0].label)
    return CleanUpState(
        refusal=refusal,
        viability=viability,
        dyes=list(dict.fromkeys(dyes)),
        doubt=next(iter(doubts), ""),
        channels=channels,
        steps=clean_up_steps(gating),
        notes=[] if refusal else [*_without_live(gating), *with_flag_notes(gating).notes],
    )


@routes.task("/clean-up", "Cleaning up")
def clean(request: CleanUp, app: App, progress: Progress) -> Answer:
    return change_study(request, app, progress, lambda s: clean_up(s, request.viability, progress))


@routes.get("/steps-done")
def steps_done(app: App) -> StepsDone:
    study = app.session.state.study
    gating, is_clean = study.gating, has_stable(study.strategy)
    file = next((each.file for each in study.records.values() if each.current), None)
    return StepsDone(
        compensate=bool(file and file.adjustments.spillover),
        clean=is_clean,
        clean_cells=last_shared(gating, clean_up_steps(gating)) if is_clean else "",
        sheet=any(cell for row in study.sheet.values() for cell in row.values()),
    )


def _without_live(gating: Gating) -> list[str]:
    samples: dict[str, list[str]] = {}
    for name, gated in gating.samples.items():
        for path, reason in gated.skipped.items():
            if path.endswith(f"/{LIVE}"):
                samples.setdefault(reason, []).append(name)
    return [f"Dead cells stay in {some_of(own)}. {reason}" for reason, own in samples.items()]
