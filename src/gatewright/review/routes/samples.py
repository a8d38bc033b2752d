"""One sample: all of its plots and counts, and its channels."""

from gatewright.data.errors import InputError
from gatewright.data.scales import is_marker_channel
from gatewright.gates.strategy import ROOT
from gatewright.review.messages import Message
from gatewright.review.panel_messages import Panel, Picture
from gatewright.review.routing import App, Routes

routes = Routes()


class Count(Message):
    population: str
    count: int
    percent: float | None


class PanelWithExamples(Panel):
    examples: list[Picture]


class SampleData(Message):
    revision: int
    name: str
    events: int
    rows: list[Count]
    panels: list[PanelWithExamples]


class Channel(Message):
    name: str
    marker: str
    is_marker: bool


@routes.get("/sample")
def sample(app: App, name: str, population: str = "") -> SampleData:
    """The plot that holds `population` is on that gate's axes."""
    state, views = app.session.state, app.views
    gating, events = state.gating, state.gating.gated(name).counts[ROOT]
    panels = []
    for plot in sorted(gating.strategy.plots, key=lambda p: state.tally.columns[p.populations[0]]):
        if plot.axes:
            lead = population if population in plot.populations else plot.populations[0]
            panel = views.panel(gating, name, lead)
            examples = [Picture(**each) for each in views.examples(gating, plot, panel)]
            panels.append(PanelWithExamples(**panel, examples=examples))
    rows = [
        Count(population=row.population, count=row.count, percent=row.percent_of_parent)
        for row in gating.rows([name])
    ]
    return SampleData(revision=state.revision, name=name, events=events, rows=rows, panels=panels)


@routes.get("/channels")
def channels(app: App, sample: str) -> list[Channel]:
    """The channels that can be an axis: the sample's, and any others that its gates use."""
    gating = app.session.state.gating
    own = {each.name: each.marker for each in gating.cohort[sample].channels}
    for placed in gating.gated(sample).gates.values():
        own |= {
            a.channel: a.marker for a in placed.gate.axes if not own.get(a.channel) and not a.ratio
        }
    if not own:
        raise InputError(f"{sample} has no channels.")
    return [Channel(name=n, marker=m, is_marker=is_marker_channel(n)) for n, m in own.items()]
