"""The record of a review, which is also what says that a gate is locked."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from gatewright.core.cohort import Cohort
from gatewright.core.gating import Change, Gating, Step
from gatewright.core.keeping import Kept, KeptGates
from gatewright.core.strategy import Population

FILE_CHANGED = "the file has changed since this gate was reviewed"


def next_step(
    history: Sequence[Step], action: str, changes: Iterable[Change] = (), undoes: str | None = None
) -> Step:
    """A step at the present time, or just after the last one if the clock is coarse or set back."""
    time = datetime.now(UTC)
    if history:
        time = max(time, datetime.fromisoformat(history[-1].time) + timedelta(microseconds=1))
    return Step(time.isoformat(timespec="microseconds"), action, tuple(changes), undoes)


def changes_between(old: Gating, new: Gating, samples: Iterable[str]) -> Iterator[Change]:
    """The differences in these samples' gates that a person has reviewed, or once had."""
    for name in samples:
        before = old.samples[name].gates if name in old.samples else {}
        after, acquisition = new.samples[name].gates, None
        for path in {**before, **after}:
            a, b = (p and replace(p, original=None) for p in (before.get(path), after.get(path)))
            if a != b and any(each and each.reviewed for each in (a, b)):
                acquisition = acquisition or _fingerprint(new.cohort, name)
                population = (new if b else old).strategy[path]
                yield Change(name, population.name, population.parent, a, b, acquisition)


def undoable(history: Iterable[Step]) -> tuple[list[Step], list[Step]]:
    """The steps to revert for undo, and those for redo, each with the next one last."""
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


def reviewed_gates(history: Iterable[Step], cohort: Cohort) -> KeptGates:
    """The gates that review has settled, including those of samples that have left the run.

    One that was settled on another version of its sample's file stays, and is flagged.
    """
    latest = {(each.sample, each.path): each for step in history for each in step.changes}
    files = {name: _fingerprint(cohort, name) for name in {name for name, _ in latest}}
    kept: dict[str, dict[str, Kept]] = {}
    for (sample, path), change in latest.items():
        if (placed := change.after) and placed.reviewed:
            if files[sample] and change.acquisition not in ("", files[sample]):
                placed = replace(placed, flags=(FILE_CHANGED,))
            population = Population.gated_by(placed.gate, change.name, change.parent)
            kept.setdefault(sample, {})[path] = Kept(population, placed)
    return kept


def continued(earlier: Gating | None, gating: Gating) -> tuple[Step, ...]:
    """The history of a gating that replaces an earlier one, whose edits take precedence."""
    theirs = earlier.history if earlier else ()
    known = {step.time for step in theirs}
    own = tuple(step for step in gating.history if step.time not in known)
    history = gating.history if gating.history[: len(theirs)] == theirs else own + theirs
    logged = {(each.sample, each.path) for step in history for each in step.changes}
    found = changes_between(replace(gating, samples={}), gating, _with_reviewed(gating))
    if unlogged := [each for each in found if (each.sample, each.path) not in logged]:
        history += (next_step(history, "Brought in from another run", unlogged),)
    return history


def _with_reviewed(gating: Gating) -> list[str]:
    return [n for n, s in gating.samples.items() if any(p.reviewed for p in s.gates.values())]


def _fingerprint(cohort: Cohort, name: str) -> str:
    with suppress(OSError):
        return file.fingerprint() if (file := cohort.file(name)) else ""
    return ""
