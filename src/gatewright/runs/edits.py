"""What a reviewer does to gates. `learn.follow_up` then places again whatever depends on them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample_axes import resolve_axis
from gatewright.data.wording import some_of
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.neighbours import keep_apart, move_gate
from gatewright.gates.reprojection import shape_on
from gatewright.gates.shapes import Shape
from gatewright.gates.steps import Step
from gatewright.runs.kept_gates import KeptGate, plain, recount

NO_PREDICTION = "These gates were drawn here, so there is no prediction to go back to."

Gates = dict[str, PlacedGate]
Done = tuple[Gating, str]
"""The changed gating, and what was done in words."""
ShapeMaker = Callable[[int, Shape | None], Shape]
"""Gives the new shape, from the number of axes and the shape that it replaces."""


def reshape(
    gating: Gating, sample: str, path: str, draw: ShapeMaker, axes: tuple[Axis, ...]
) -> Done:
    """Give a gate a new shape on the axes shown. Gates that share its edges move with it."""
    old, gates = gating.gate(sample, path), on_plot(gating, sample, path)
    if not lies_on(old, axes):
        raise InputError(f"'{gating.strategy[path].name}' is a gate on other axes or scales.")
    path = gating.strategy[path].path
    gate = replace(old, shape=draw(len(axes), shape_on(old, axes)), axes=axes)
    for each, moved in move_gate(plain(gates), path, gate).items():
        gates[each] = edited(gates[each], moved)
    action = f"Edited {gating.strategy[path].name} on {sample}"
    return with_plots(gating, {sample: gates}), action


def lies_on(gate: Gate, axes: tuple[Axis, ...]) -> bool:
    """Whether the gate has exactly these axes, in either order. Other scales would bend it."""
    return gate.axes in (axes, axes[::-1])


def drawn_in_review(history: Sequence[Step]) -> set[str]:
    """The populations of which review gave a sample a gate that it did not have."""
    return {each.path for step in history for each in step.changes if not each.before}


def accept(gating: Gating, samples: Sequence[str], path: str) -> Done:
    """Lock a plot's gates as they are."""
    plots = {name: on_plot(gating, name, path) for name in samples}
    action = f"Accepted {plot_title(gating, path)} on {_name_or_count(samples)}"
    return with_plots(gating, plots), action


def reset(gating: Gating, sample: str, path: str) -> Done:
    """Undo the review of a plot's gates. Raises if they were first drawn in review."""
    gates = on_plot(gating, sample, path)
    former = {each: placed.unreviewed or placed for each, placed in gates.items()}
    if former == gates and any(placed.reviewed for placed in gates.values()):
        raise InputError(NO_PREDICTION)
    restored = recounted(gating, {sample: {**gating.samples[sample].gates, **former}})
    return restored, f"Reset {plot_title(gating, path)} on {sample}"


class _CopyEffect(NamedTuple):
    """What a copy does to one sample, by population path.

    Attributes
    ----------
    gates
        The copied gates, and the siblings that must move with them.
    corrected
        Those of them that hold a correction made on this sample, which would be lost.
    refusal
        Why the sample cannot take the copy, if it cannot.
    """

    gates: Mapping[str, Gate]
    corrected: tuple[str, ...] = ()
    refusal: str = ""


def _copy_effects(
    gating: Gating, source: str, samples: Iterable[str], paths: str | Sequence[str]
) -> dict[str, _CopyEffect]:
    """What `copy` would do to each sample. `paths` are populations of one plot."""
    given = {path: gating.gate(source, path) for path in gating.strategy.paths(paths)}
    if len({gating.strategy.plot_of(path) for path in given}) != 1:
        raise InputError("Choose populations of one plot to copy.")
    effects = {}
    for name in (each for each in samples if each != source):
        gating.gated(name)
        try:
            effects[name] = _copy_effect(gating, source, name, given)
        except InputError as error:
            effects[name] = _CopyEffect({}, refusal=f"{name} cannot take this gate. {error}")
    return effects


def corrections_in_the_way(
    gating: Gating, source: str, samples: Iterable[str], paths: str | Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """By sample, its own corrections that a copy would replace. Quick for any number of samples."""
    first = gating.strategy.paths(paths)[0]
    corrected = (name for name in samples if _own_corrections(on_plot(gating, name, first)))
    effects = _copy_effects(gating, source, corrected, paths)
    return {name: each.corrected for name, each in effects.items() if each.corrected}


def _own_corrections(gates: Gates) -> set[str]:
    return {
        path for path, each in gates.items() if each.origin == "edited" and not each.copied_from
    }


def _copy_effect(gating: Gating, source: str, name: str, given: Mapping[str, Gate]) -> _CopyEffect:
    first, gated = gating.strategy[next(iter(given))], gating.samples[name]
    if first.parent not in gated.counts:
        raise InputError(f"It has no gate for '{first.parent}'. Copy that one to it first.")
    own, theirs = (on_plot(gating, each, first.path) for each in (name, source))
    spared = _own_corrections(own)

    def for_sample(path: str) -> Gate:
        gate = theirs[path].gate
        if path in own:
            gate = KeptGate(gating.strategy[path], edited(None, gate)).in_place_of(own[path]).gate
            # With the sample's own marker names, it is on the same axes as its siblings there.
            markers = {axis.channel: axis.marker for axis in own[path].gate.axes}
            axes = (replace(a, marker=markers.get(a.channel, a.marker)) for a in gate.axes)
            return replace(gate, axes=tuple(axes))
        sample = gating.cohort[name]
        axes = (resolve_axis(sample, as_compensated(axis, gated)) for axis in gate.axes)
        return replace(gate, axes=tuple(axes))

    copied = {path: for_sample(path) for path in given}
    gates = plain(own)
    try:
        for path, gate in copied.items():
            gates |= move_gate(gates, path, gate, spared)
    except InputError:
        # Its siblings lie too far from the source's to be bent, so they are copied as well.
        gates = plain(own) | {path: for_sample(path) for path in theirs.keys() & own.keys()}
    if len(copied) > 1:
        gates |= copied
        gates |= keep_apart(plain(own), gates, copied)
    # A gate that the sample lacked has no former place for its siblings to follow from.
    if added := copied.keys() - own.keys():
        gates |= keep_apart(plain(theirs), gates, added)
    changed = {path for path in gates if path not in own or gates[path] != own[path].gate}
    moved = {path: gate for path, gate in gates.items() if path in changed or path in given}
    return _CopyEffect(moved, tuple(path for path in moved if path in changed & spared))


def copy(
    gating: Gating,
    source: str,
    samples: Sequence[str],
    path: str | Sequence[str],
    progress: Progress = silent,
    *,
    corrections: Literal["ask", "keep", "replace"] = "ask",
) -> Done:
    """Give one sample's gates to others, on their own channels and compensation.

    Siblings move only as far as they must, and those that do not move stay unreviewed.

    Parameters
    ----------
    path
        A population, or several of one plot.
    corrections
        What to do where a sample has a correction of its own. `"keep"` leaves that sample alone,
        which corrects a batch. `"replace"` overwrites it. `"ask"` overwrites the populations that
        were named, and raises if a corrected sibling would have to move.
    """
    paths = gating.strategy.paths(path)
    effects = _copy_effects(gating, source, samples, paths)
    if refusal := next((each.refusal for each in effects.values() if each.refusal), ""):
        raise InputError(refusal)
    unasked = [
        f"{gating.strategy[each].name} on {name}"
        for name, effect in effects.items()
        for each in effect.corrected
        if each not in paths
    ]
    if unasked and corrections == "ask":
        raise InputError(
            f"That would also move corrected gates: {some_of(unasked)}. Leave out their samples, "
            "or choose to replace their corrections."
        )
    spared = [name for name in effects if effects[name].corrected and corrections == "keep"]
    plots: dict[str, Gates] = {}
    for name in (each for each in effects if not (spared and effects[each].corrected)):
        own = gating.samples[name].gates
        plots[name] = {
            each: own[each]
            if each in own and own[each].reviewed and own[each].gate == gate
            else replace(edited(own.get(each), gate), copied_from=source)
            for each, gate in effects[name].gates.items()
        }
    if spared and not plots:
        raise InputError(f"Nothing was copied: {some_of(spared)} had been corrected already.")
    names = some_of([gating.strategy[each].name for each in paths])
    action = f"Copied {names} from {source} to {_name_or_count(list(plots))}"
    if spared:
        action += f", and kept the corrections of {some_of(spared)}"
    plots[source] = {each: gating.samples[source].gates[each] for each in paths}
    return with_plots(gating, plots, progress), action


def batch_of(gating: Gating, sample: str, column: str) -> list[str]:
    """The samples that have the same value as this one in a column of the sheet."""
    cells = gating.cohort.column(column)
    if sample not in cells:
        raise InputError(f"The sample sheet gives {sample} no '{column}'.")
    return [name for name in gating.samples if cells.get(name) == cells[sample]]


def on_plot(gating: Gating, sample: str, path: str) -> Gates:
    """The sample's gates on a population's plot."""
    gates = gating.gated(sample).gates
    return {
        each: gates[each] for each in gating.strategy.plot_of(path).populations if each in gates
    }


def edited(placed: PlacedGate | None, gate: Gate) -> PlacedGate:
    return PlacedGate(gate, "edited", original=placed.unreviewed if placed else None)


def with_plots(gating: Gating, plots: Mapping[str, Gates], progress: Progress = silent) -> Gating:
    """The gating with these gates in place, marked as reviewed, and counted again."""

    def as_reviewed(placed: PlacedGate) -> PlacedGate:
        origin = placed.origin if placed.reviewed else "accepted"
        return replace(placed, origin=origin, flags=(), original=placed.unreviewed)

    gates = {
        name: {**gating.samples[name].gates, **{p: as_reviewed(g) for p, g in own.items()}}
        for name, own in plots.items()
    }
    return recounted(gating, gates, progress)


def recounted(gating: Gating, gates: Mapping[str, Gates], progress: Progress = silent) -> Gating:
    """Like `recount`, but raises if any sample cannot be counted."""
    changed, failures = recount(gating, gates, progress)
    if failures:
        raise InputError(next(iter(failures.values())))
    return changed


def as_compensated(axis: Axis, gated: GatedSample) -> Axis:
    """The axis with the matrix that the sample's other gates use, if it takes one."""
    return replace(axis, compensation=axis.compensation and gated.compensation)


def plot_title(gating: Gating, path: str) -> str:
    names = [gating.strategy[each].name for each in gating.strategy.plot_of(path).populations]
    return ", ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} more"


def _name_or_count(samples: Sequence[str]) -> str:
    return samples[0] if len(samples) == 1 else f"{len(samples):,} samples"
