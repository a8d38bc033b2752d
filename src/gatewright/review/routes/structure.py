"""Moving a population, and putting a plot on other channels or scales."""

from dataclasses import replace

from gatewright.data.axis import Axis
from gatewright.data.errors import BusyError, InputError
from gatewright.data.progress import Progress
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import child_path
from gatewright.learn import tree_changes
from gatewright.review.messages import Action, Answer, OnPlot, OnPopulation
from gatewright.review.new_axes import choose_axis
from gatewright.review.panel_messages import Panel, PanelData
from gatewright.review.routing import App, Routes
from gatewright.review.windows import fit_window
from gatewright.runs import axis_edits
from gatewright.runs.study import Study

routes = Routes()


class Move(OnPopulation):
    parent: str


class Moved(Answer):
    population: str


class ChangeAxes(OnPlot):
    window: int


class AxesPreview(PanelData):
    """`reopened` counts the other samples whose review of the plot would no longer apply."""

    channels_differ: bool
    is_changed: bool
    reopened: int


@routes.task("/move", "Moving the population")
def move(request: Move, app: App, progress: Progress) -> Moved:
    paths = []

    def edit(study: Study) -> tuple[Study, str]:
        _refuse_other_tree(request, app)
        parent = request.parent and study.strategy[request.parent].path
        paths.append(child_path(parent, study.strategy[request.population].name))
        return tree_changes.move_population(study, request.population, parent, progress)

    answer = app.session.change(request, edit, progress=progress)
    return Moved(notices=answer.notices, population=paths[0])


@routes.get("/axes-preview")
def axes_preview(
    app: App,
    population: str,
    sample: str = "",
    x: str = "",
    xscale: str = "",
    y: str = "",
    yscale: str = "",
) -> AxesPreview:
    """One sample's plot as it would be on these axes. Without `x`, as it is."""
    state = app.session.state
    gating, plot = state.gating, state.gating.strategy.plot_of(population)
    sample = _sample_with_gate(gating, gating.strategy[population].path, sample)
    own = axes = gating.gate(sample, population).axes
    if x:
        chosen = [(x, xscale), (y, yscale)] if y else [(x, xscale)]
        axes = tuple(_axis(gating, sample, population, *each) for each in chosen)
    shown = replace(gating, samples={sample: gating.samples[sample]}, history=())
    if axes != own:
        shown = axis_edits.change_axes(shown, sample, population, axes)[0]
    window = fit_window(shown, sample, plot.parent, axes)
    others = (each.gates for name, each in gating.samples.items() if name != sample)
    reviewed = sum(any(g[p].reviewed for p in plot.populations if p in g) for g in others)
    differ = not axis_edits.show_same_values(axes, own)
    return AxesPreview(
        revision=state.revision,
        panel=Panel(**app.views.panel(shown, sample, gating.strategy[population].path, window)),
        channels_differ=differ,
        is_changed=axes != own,
        reopened=reviewed if differ else 0,
    )


@routes.task("/axes", "Changing the plot's axes")
def change_axes(request: ChangeAxes, app: App, progress: Progress) -> Answer:
    axes = app.views.windows[request.window].axes

    def edit(study: Study) -> tuple[Study, str]:
        _refuse_other_tree(request, app)
        return tree_changes.change_plot_axes(
            study, request.sample, request.population, axes, progress
        )

    return app.session.change(request, edit, progress=progress)


def _sample_with_gate(gating: Gating, path: str, wanted: str) -> str:
    """The wanted sample if it has the gate, or else a sound one in which it is most certain."""

    def merit(name: str) -> tuple[bool, bool, bool, float]:
        placed = gating.samples[name].gates[path]
        return name == wanted, name not in gating.findings, placed.reviewed, placed.confidence or 0

    if not (names := [name for name, gated in gating.samples.items() if path in gated.gates]):
        raise InputError(f"No sample has a gate for '{path}'.")
    return max(names, key=merit)


def _axis(gating: Gating, sample: str, population: str, channel: str, scale: str) -> Axis:
    """A channel that stays keeps this plot's scale, whichever it has on other plots."""
    gated, path = gating.gated(sample), gating.strategy[population].path
    own_first = replace(gated, gates={path: gated.gates[path], **gated.gates})
    return choose_axis(gating.cohort[sample], own_first, channel, scale)


def _refuse_other_tree(request: Action, app: App) -> None:
    if request.revision < app.session.state.tree_revision:
        raise BusyError("The tree has just changed, so this was not done. Look at it again.")
