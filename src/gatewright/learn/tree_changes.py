"""Moving, renaming and deleting populations, and changing axes, in a study and in its models."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gatewright.clean.stable_gate import is_stable
from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.wording import some_of
from gatewright.gates.gating import Gating
from gatewright.learn.changed_model import changed_model, present_names, present_shares
from gatewright.learn.corrections import learn_again, run_model, with_current_tree
from gatewright.learn.storage import pack_for_run
from gatewright.runs import axis_edits, tree_edits
from gatewright.runs.changed_tree import TreeChanges
from gatewright.runs.study import Study


def move_population(
    study: Study, path: str, parent: str, progress: Progress = silent
) -> tuple[Study, str]:
    """Give a population another parent, or `""` for all events. Its branch goes with it."""
    _refuse_stable(study, path)
    gating, action, paths = tree_edits.move(study.gating, path, parent, progress)
    if _given(study, paths):
        _refuse_ungated_parent(study, path, parent)
    new = _with_new_paths(study, gating, paths, progress)
    finish = learn_again if new.provenance.current_model else with_current_tree
    return finish(new, progress), action


def rename_population(
    study: Study, path: str, name: str, progress: Progress = silent
) -> tuple[Study, str]:
    """Give a population another name. No gate moves."""
    _refuse_stable(study, path)
    gating, action, paths = tree_edits.rename(study.gating, path, name)
    return with_current_tree(_with_new_paths(study, gating, paths, progress), progress), action


def delete_population(study: Study, path: str, progress: Progress = silent) -> tuple[Study, str]:
    """Remove a population from every sample, with all that depend on it."""
    _refuse_stable(study, path)
    gating, action = tree_edits.delete(study.gating, path)
    lost = dict.fromkeys(p for p in study.strategy.by_path if p not in gating.strategy.by_path)
    given = _given(study, lost)
    if given and not _given(study, gating.strategy.by_path):
        raise InputError(
            "That would leave nothing of the model or gate file. To draw a tree from the start, "
            "open the samples' folder as a new run."
        )
    new = _with_new_paths(study, gating, lost, progress)
    # Other gates may have been learned from corrections of a given population's plot.
    finish = learn_again if given and new.provenance.learned_model else with_current_tree
    return finish(new, progress), action


def change_plot_axes(
    study: Study, sample: str, path: str, axes: tuple[Axis, ...], progress: Progress = silent
) -> tuple[Study, str]:
    """Put a population's plot on these axes of `sample`. See `axis_edits.change_axes`."""
    _refuse_stable(study, path)
    gating, action = axis_edits.change_axes(study.gating, sample, path, axes, progress)
    given = _given(study, study.strategy.plot_of(path).populations)
    replotted = tuple(dict.fromkeys([*study.provenance.replotted, *given]))
    provenance = replace(study.provenance, replotted=replotted)
    new = _with_changed_model(
        replace(study.with_gates_of(gating), provenance=provenance), {}, progress
    )
    gates = (each for gated in gating.samples.values() for each in gated.gates.values())
    has_guesses = any(axis_edits.NEW_CHANNELS in each.flags for each in gates)
    return (learn_again if has_guesses else with_current_tree)(new, progress), action


def _given(study: Study, paths: Iterable[str]) -> list[str]:
    """Those of these populations that a model or gate file would bring back as they were."""
    base = run_model(study.provenance.model)
    own = tree_edits.drawn_here(study.gating, base.strategy if base else None)
    return [path for path in paths if path not in own]


def _with_new_paths(
    study: Study, gating: Gating, paths: Mapping[str, str | None], progress: Progress
) -> Study:
    """The study with this gating. `paths` has new paths by former ones, or None for a deletion."""
    provenance = study.provenance
    # A population that was drawn where a given one used to be must not pass for that one.
    known = {*provenance.deleted, *(path for pair in provenance.moved for path in pair)}
    pairs = [*provenance.moved, *((p, p) for p in _given(study, paths) if p not in known)]
    fates = {former: paths.get(present, present) for former, present in pairs}
    provenance = replace(
        provenance,
        moved=tuple((former, now) for former, now in fates.items() if now and now != former),
        deleted=(*provenance.deleted, *(former for former, now in fates.items() if not now)),
        replotted=tuple(present_names(provenance.replotted, paths)),
        lock=tuple(present_names(provenance.lock, paths)),
        share=present_shares(provenance.share, paths),
    )
    return _with_changed_model(
        replace(study.with_gates_of(gating), provenance=provenance), paths, progress
    )


def _with_changed_model(study: Study, paths: Mapping[str, str | None], progress: Progress) -> Study:
    """The study with its model following one step. The model has the earlier ones already."""
    if not (base := run_model(study.provenance.model)):
        return study
    moved = {former: present for former, present in paths.items() if present}
    changes = replace(TreeChanges.of(study), moved=moved, deleted=frozenset(paths.keys() - moved))
    if (model := changed_model(base, changes, study.gating, progress)) is base:
        return study
    given_model = study.provenance.given_model or model.provenance.given_model
    provenance = replace(study.provenance, model=pack_for_run(model), given_model=given_model)
    return replace(study, provenance=provenance)


def _refuse_stable(study: Study, path: str) -> None:
    if is_stable(study.strategy[path]):
        raise InputError("Stable is found on each sample's time, and stays as it is.")


def _refuse_ungated_parent(study: Study, path: str, parent: str) -> None:
    """A sample without the parent would lose its gates, which nothing here could place again."""
    path, parent = study.strategy[path].path, parent and study.strategy[parent].path
    waiting = [
        name
        for name, gated in study.gating.samples.items()
        if path in gated.gates and parent not in gated.counts and parent not in gated.skipped
    ]
    if waiting:
        raise InputError(
            f"'{study.strategy[parent].name}' has no gate yet in {some_of(waiting)}. Gate the rest "
            "first, or copy it there."
        )
