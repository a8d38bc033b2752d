"""Moving a population and changing a plot's axes, in a study and in what it has learned."""

from collections.abc import Iterable

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.learn.corrections import learn_again, run_model, with_current_tree
from gatewright.runs import axis_edits, tree_edits
from gatewright.runs.study import Study


def move_population(
    study: Study, path: str, parent: str, progress: Progress = silent
) -> tuple[Study, str]:
    """Give a population another parent, or `""` for all events. Its branch goes with it."""
    refuse_given_populations(study, study.strategy.with_dependents({study.strategy[path].path: ""}))
    gating, action = tree_edits.move(study.gating, path, parent, progress)
    new = study.with_gates_of(gating)
    return _learn_tree(new, progress, place=bool(study.provenance.learned_model)), action


def change_plot_axes(
    study: Study, sample: str, path: str, axes: tuple[Axis, ...], progress: Progress = silent
) -> tuple[Study, str]:
    """Put a population's plot on these axes of `sample`. See `axis_edits.change_axes`."""
    refuse_given_populations(study, study.strategy.plot_of(path).populations)
    gating, action = axis_edits.change_axes(study.gating, sample, path, axes, progress)
    gates = (each for gated in gating.samples.values() for each in gated.gates.values())
    has_guesses = any(axis_edits.NEW_CHANNELS in each.flags for each in gates)
    return _learn_tree(study.with_gates_of(gating), progress, place=has_guesses), action


def refuse_given_populations(study: Study, paths: Iterable[str]) -> None:
    """A model or gate file would bring back its own populations as they were."""
    base = run_model(study.provenance.model)
    own = tree_edits.drawn_here(study.gating, base.strategy if base else None)
    for population in map(study.strategy.__getitem__, paths):
        if population.path not in own:
            raise InputError(f"'{population.name}' is from a model or gate file. Change it there.")


def _learn_tree(study: Study, progress: Progress, *, place: bool) -> Study:
    return (learn_again if place else with_current_tree)(study, progress)
