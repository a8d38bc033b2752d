"""What the page says about a run in words and numbers: its tree, its samples and its history."""

from statistics import median

from gatewright.data.errors import InputError
from gatewright.data.scales import is_marker_channel
from gatewright.gates.gating import Gating, Step
from gatewright.gates.strategy import ROOT, Population
from gatewright.learn.corrections import corrected_samples
from gatewright.review.session import Session
from gatewright.review.views import Json, Views, needs_check
from gatewright.runs.history import plain_action
from gatewright.runs.tables import describe_gate
from gatewright.runs.tree_edits import drawn_here

# Steps of history that the page lists, which is as far back as undo reaches.
_MAX_STEPS = 200
# Changed gates that are listed under one step, since a step can change every sample.
_MAX_CHANGES = 8


def overview(session: Session, views: Views) -> Json:
    state = session.state
    gating, base = state.gating, views.trained_tree(state.gating)
    undo, redo = (
        step and {"time": step.time, "action": plain_action(step)}
        for step in session.run.next_to_revert()
    )
    sheet, own = views.sheet(gating.cohort), drawn_here(gating, base)
    return {
        "revision": state.revision,
        "name": session.run.path.resolve().name,
        "samples": [
            _sample(gating, name) | {"sheet": sheet.get(name, {})} for name in gating.samples
        ],
        "populations": [
            _population(gating, each) | {"fixed": each.path not in own} for each in gating.strategy
        ],
        "corrected": len(corrected_samples(gating)),
        "failures": list(dict.fromkeys(gating.failures.values())),
        "undo": undo,
        "redo": redo,
    }


def _sample(gating: Gating, name: str) -> Json:
    findings = gating.findings.get(name, ())
    return {
        "name": name,
        "checked": gating.samples[name].measurements is not None,
        "findings": [{"check": each.check, "reason": each.reason} for each in findings],
    }


def _population(gating: Gating, population: Population) -> Json:
    path, plot = population.path, gating.strategy.plot_of(population.path)
    names = [name for name, gated in gating.samples.items() if path in gated.gates]
    samples = [gating.samples[name] for name in names]
    parents = ((gated.counts[path], gated.counts[population.parent]) for gated in samples)
    shares = [100 * count / parent for count, parent in parents if parent]
    return {
        "path": path,
        "name": population.name,
        "parent": population.parent,
        "depth": gating.strategy.depth(path),
        "plot": plot.populations[0] if plot.axes else None,
        "axes": [axis.label for axis in plot.axes],
        "gated": len(samples),
        "flagged": sum(needs_check(gating, name, path) for name in names) if plot.axes else 0,
        "reviewed": sum(gated.gates[path].reviewed for gated in samples),
        "median": median(shares) if shares else None,
    }


def sample_page(session: Session, views: Views, name: str, lead: str) -> Json:
    """All of a sample's plots and counts, and the examples of each plot.

    The plot that holds `lead` is on that gate's axes.
    """
    state = session.state
    gating, events = state.gating, state.gating.gated(name).counts[ROOT]
    plots = {
        plot: views.panel(gating, name, lead if lead in plot.populations else plot.populations[0])
        for plot in gating.strategy.plots
        if plot.axes
    }
    order = {each.path: number for number, each in enumerate(gating.strategy)}
    return {
        "revision": state.revision,
        "name": name,
        "events": events,
        "rows": [row._asdict() for row in gating.rows([name])],
        "panels": [
            plots[plot] | {"examples": views.examples(gating, plot, plots[plot])}
            for plot in sorted(plots, key=lambda plot: order[plot.populations[0]])
        ],
    }


def channels(gating: Gating, name: str) -> list[Json]:
    """List the channels that can be an axis: the sample's, and any others that its gates use."""
    own = {each.name: each.marker for each in gating.cohort[name].channels}
    for placed in gating.gated(name).gates.values():
        own |= {
            a.channel: a.marker for a in placed.gate.axes if a.channel not in own and not a.ratio
        }
    if not own:
        raise InputError(f"{name} has no channels.")
    return [{"name": n, "marker": m, "isMarker": is_marker_channel(n)} for n, m in own.items()]


def history(gating: Gating) -> list[Json]:
    """The latest steps, the newest first."""
    return [_step(step) for step in gating.history[: -_MAX_STEPS - 1 : -1]]


def _step(step: Step) -> Json:
    moved = [c for c in step.changes if (c.before and c.before.gate) != (c.after and c.after.gate)]
    changes = [
        {"sample": each.sample, "name": each.name, "former": describe_gate(each.before)}
        for each in moved[:_MAX_CHANGES]
    ]
    return {"time": step.time, "action": step.action, "changes": changes}
