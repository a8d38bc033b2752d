"""What every page shows of a run, and how a page learns that it has changed."""

import math

from gatewright.gates.strategy import Population as TreeNode
from gatewright.review.messages import Action, Advice, Answer, Message
from gatewright.review.routing import App, Routes
from gatewright.review.state import State
from gatewright.runs.history import plain_action

routes = Routes()


class Population(Message):
    path: str
    name: str
    parent: str
    depth: int
    plot: str | None
    axes: list[str]
    gated: int
    flagged: int
    reviewed: int
    median: float | None
    fixed: bool


class Revertible(Message):
    """`by` says who made the step, unless that was the tab that asks."""

    time: str
    action: str
    by: str | None


class Finding(Message):
    check: str
    reason: str


class Sample(Message):
    name: str
    sheet: dict[str, str]
    checked: bool
    findings: list[Finding]


class RunSummary(Message):
    """`samples` is null if the page has them already."""

    revision: int
    name: str
    samples: list[Sample] | None
    populations: list[Population]
    corrected: int
    failures: list[Advice]
    undo: Revertible | None
    redo: Revertible | None


class Job(Message):
    id: str
    title: str
    stage: str
    done: int
    total: int


class Pulse(Message):
    """`run` is null if nothing has changed. `news` is what others did to the tab's steps."""

    run: RunSummary | None
    job: Job | None
    news: list[str]


class Cancel(Action):
    job: str


@routes.get("/pulse")
def pulse(app: App, tab: str = "", since: int | None = None) -> Pulse:
    # Read first, so that the state includes a finished task's change.
    task, state = app.tasks.running, app.session.state
    return Pulse(
        run=None if since == state.revision else _summary(app, state, tab, since),
        job=Job(**{name: getattr(task, name) for name in Job.model_fields}) if task else None,
        news=[] if since is None else app.session.news(tab, since, state.revision),
    )


@routes.action("/cancel")
def cancel(request: Cancel, app: App) -> Answer:
    app.tasks.cancel(request.job)
    return Answer(notices=[])


def _summary(app: App, state: State, tab: str, since: int | None) -> RunSummary:
    gating, session = state.gating, app.session
    undo, redo = (
        Revertible(time=s.time, action=plain_action(s), by=session.other_author(s.time, tab))
        if s
        else None
        for s in session.run.next_to_revert()
    )
    own = app.views.drawn_here(gating)
    return RunSummary(
        revision=state.revision,
        name=session.run.path.resolve().name,
        samples=_samples(app, state) if state.changed_since(since) is None else None,
        populations=[_population(state, p, is_fixed=p.path not in own) for p in gating.strategy],
        corrected=len(state.tally.corrected),
        failures=list(dict.fromkeys(gating.failures.values())),
        undo=undo,
        redo=redo,
    )


def _samples(app: App, state: State) -> list[Sample]:
    sheet, findings = app.views.sheet(state.gating.cohort), state.gating.findings
    return [
        Sample(
            name=name,
            sheet=dict(sheet.get(name, {})),
            checked=gated.measurements is not None,
            findings=[Finding(check=f.check, reason=f.reason) for f in findings.get(name, ())],
        )
        for name, gated in state.gating.samples.items()
    ]


def _population(state: State, population: TreeNode, *, is_fixed: bool) -> Population:
    path, tally, strategy = population.path, state.tally, state.gating.strategy
    plot, median = strategy.plot_of(path), float(tally.medians[tally.columns[path]])
    return Population(
        path=path,
        name=population.name,
        parent=population.parent,
        depth=strategy.depth(path),
        plot=plot.populations[0] if plot.axes else None,
        axes=[axis.label for axis in plot.axes],
        gated=len(tally.rows) - tally.count(path, "ungated"),
        flagged=tally.count(path, "flagged") if plot.axes else 0,
        reviewed=int(tally.column(path)["reviewed"].sum()),
        median=None if math.isnan(median) else median,
        fixed=is_fixed,
    )
