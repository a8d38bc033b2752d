"""The record of a review, which is also what says that a gate is locked."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from gatewright.data.cohort import Cohort
from gatewright.gates.gating import Change, Gating, Step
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
    kept: dict[str, dict[str, KeptGate]] = {}
    for (sample, path), change in latest.items():
        if (placed := change.after) and placed.reviewed:
            if files[sample] and change.acquisition not in ("", files[sample]):
                placed = replace(placed, flags=(FILE_CHANGED,))
            population = Population.gated_by(placed.gate, change.name, change.parent)
            kept.setdefault(sample, {})[path] = KeptGate(population, placed)
    return kept


def under_present_names(earlier: Gating, cohort: Cohort) -> tuple[Step, ...]:
    """A history by the names that its files have now, which a new namesake changes."""
    reviewed = {each.sample for step in earlier.history for each in step.changes}
    files = {file.path.resolve(): name for name in reviewed if (file := earlier.cohort.file(name))}
    present = ((name, cohort.file(name)) for name in (cohort if files else ()))
    found = {name: files.get(file.path.resolve()) for name, file in present if file}
    names = {old: new for new, old in found.items() if old and found.get(old) != old}
    return tuple(
        replace(
            s, changes=tuple(replace(c, sample=names.get(c.sample, c.sample)) for c in s.changes)
        )
        for s in earlier.history
    )


def continued(earlier: Gating | None, gating: Gating) -> tuple[Step, ...]:
    """The history of a gating that replaces an earlier one, whose edits take precedence."""
    theirs = earlier.history if earlier else ()
    known = {step.time for step in theirs}
    own = tuple(step for step in gating.history if step.time not in known)
    history = gating.history if gating.history[: len(theirs)] == theirs else own + theirs
    kept = reviewed_gates(history, gating.cohort)
    found = changes_between(
        replace(gating, samples={}), gating, [n for n, s in gating.samples.items() if s.reviewed]
    )
    if unlogged := [each for each in found if each.path not in kept.get(each.sample, ())]:
        history += (next_step(history, "Saved from Python", unlogged),)
    return history


def _fingerprint(cohort: Cohort, name: str) -> str:
    """Empty where there is no file at hand."""
    with suppress(OSError):
        return file.fingerprint() if (file := cohort.file(name)) else ""
    return ""
