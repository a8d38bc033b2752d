"""The history of a review. A gate is locked while its latest change left it reviewed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from gatewright.gates.gating import Gating
from gatewright.gates.steps import Change, Step
from gatewright.gates.strategy import Population
from gatewright.runs.kept_gates import KeptGate, KeptGates

FILE_CHANGED = "the file has changed since this gate was reviewed"


def next_step(
    history: Sequence[Step], action: str, changes: Iterable[Change] = (), undoes: str | None = None
) -> Step:
    """A step at the present time, or just after the last one if the clock is coarse or set back."""
    time = datetime.now(UTC)
    if history:
        time = max(time, datetime.fromisoformat(history[-1].time) + timedelta(microseconds=1))
    return Step(time.isoformat(timespec="microseconds"), action, tuple(changes), undoes)


def extended(step: Step, more: Iterable[Change]) -> Step:
    """The step, going from where it began to where these further changes end."""
    changes = {(each.sample, each.path): each for each in step.changes}
    for each in more:
        first = changes.get((each.sample, each.path), each)
        changes[each.sample, each.path] = replace(each, before=first.before)
    return replace(step, changes=tuple(changes.values()))


def reviewed_changes(old: Gating, new: Gating, samples: Iterable[str]) -> Iterator[Change]:
    """The changes to these samples' gates, for gates that are reviewed before or after."""
    for name in samples:
        before = old.samples[name].gates if name in old.samples else {}
        after = new.samples[name].gates
        for path in {**before, **after}:
            a, b = (p and replace(p, original=None) for p in (before.get(path), after.get(path)))
            if a != b and any(each and each.reviewed for each in (a, b)):
                population = (new if b else old).strategy[path]
                yield Change(name, population.name, population.parent, a, b)


def undo_stacks(history: Iterable[Step]) -> tuple[list[Step], list[Step]]:
    """The undo stack and the redo stack. The last step of each is the next to revert."""
    undo: list[Step] = []
    redo: list[Step] = []
    for step in history:
        if undo and step.undoes == undo[-1].time:
            undo.pop()
            redo.append(step)
        else:
            redo = redo[:-1] if step.undoes else []
            undo.append(step)
    return undo, redo


def plain_action(step: Step) -> str:
    """What a step did, or undid."""
    return step.action.partition(": ")[2] if step.undoes else step.action


def reviewed_gates(history: Iterable[Step]) -> KeptGates:
    """The gates that review has locked, including those of samples that have left the run."""
    latest = {(each.sample, each.path): each for step in history for each in step.changes}
    kept: dict[str, dict[str, KeptGate]] = {}
    for (sample, path), change in latest.items():
        if (placed := change.after) and placed.reviewed:
            population = Population.gated_by(placed.gate, change.name, change.parent)
            kept.setdefault(sample, {})[path] = KeptGate(population, placed)
    return kept


def flag_changed_files(history: tuple[Step, ...], samples: Iterable[str]) -> tuple[Step, ...]:
    """The history with a step that flags these samples' reviewed gates, if they have any."""
    kept = reviewed_gates(history)
    changes = [
        Change(name, p.name, p.parent, each.placed, replace(each.placed, flags=(FILE_CHANGED,)))
        for name in samples
        for each in kept.get(name, {}).values()
        if FILE_CHANGED not in each.placed.flags and (p := each.population)
    ]
    return (*history, next_step(history, "File changed", changes)) if changes else history


def join_histories(theirs: tuple[Step, ...], gating: Gating) -> tuple[Step, ...]:
    """The history of a run that a gating is saved into. The run's own edits take precedence."""
    history = gating.history
    if history[: len(theirs)] != theirs:
        known = {step.time for step in theirs}
        history = tuple(step for step in history if step.time not in known) + theirs
    kept = reviewed_gates(history)
    reviewed = [name for name, gated in gating.samples.items() if gated.reviewed]
    found = reviewed_changes(replace(gating, samples={}), gating, reviewed)
    if unlogged := [each for each in found if each.path not in kept.get(each.sample, ())]:
        history += (next_step(history, "Saved from Python", unlogged),)
    return history
