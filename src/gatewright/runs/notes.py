"""Messages that tell the user what a job changed in a run."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from gatewright.data.names import natural_sort
from gatewright.data.wording import counted, some_of
from gatewright.runs.history import reviewed_gates
from gatewright.runs.intake import Intake
from gatewright.runs.study import Study

# Notes about single samples are cut off here, so that a large batch does not flood the screen.
_MAX_NOTES_PER_KIND = 10


def job_notes(
    folder: Path, before: Study, after: Study, intake: Intake, gated_now: Collection[str]
) -> Iterator[str]:
    samples = after.gating.samples
    added = [name for name in samples if name in intake.new]
    if before.records and added:
        yield f"Added {counted(len(added), 'sample')} to {folder}."
    if left := [name for name in before.gating.samples if _has_left(after, name, intake)]:
        yield f"Took out {counted(len(left), 'sample')} that {folder} had: {some_of(left)}."
    if kept := [name for name in samples if name not in gated_now]:
        yield f"Kept {counted(len(kept), 'sample')} that {folder} had already."
    if again := [
        n for n in gated_now if n in before.gating.samples and n in samples and n not in intake.new
    ]:
        yield f"Gated {counted(len(again), 'sample')} of {folder} again."
    if drawn := [n for n in again if _has_drawn(before, n) and not _has_drawn(after, n)]:
        yield f"Gates drawn elsewhere were replaced in {some_of(natural_sort(drawn))}."
    yield from intake.notes[:_MAX_NOTES_PER_KIND]
    if more := intake.notes[_MAX_NOTES_PER_KIND:]:
        yield f"The like holds for {counted(len(more), 'more sample')}."
    yield from same_events_notes(after, [*added, *(n for n in samples if n in intake.changed)])
    if after.sheet and (lacking := [name for name in samples if name not in after.sheet]):
        yield f"The sample sheet has no row for {some_of(lacking)}. Add rows with those names."
    if corrections := after.provenance.corrections:
        learned_from = counted(corrections, "corrected sample")
        yield f"The model includes what review learned from {learned_from}."
    yield from _reviewed(after)
    if dropped := [title for title in before.results if title not in after.results]:
        yield f"Results on the former samples, gates or sheet were dropped: {', '.join(dropped)}."


def _has_left(study: Study, name: str, intake: Intake) -> bool:
    """After `--fresh`, its name may be another sample's."""
    return name not in study.records or study.records[name].removed or name in intake.new


def _has_drawn(study: Study, name: str) -> bool:
    return any(placed.origin == "drawn" for placed in study.gating.samples[name].gates.values())


def same_events_notes(study: Study, added: Sequence[str]) -> Iterator[str]:
    """Warn of samples with the same events, which would count twice in every statistic."""
    samples, groups = study.gating.samples, dict[str, list[str]]()
    for name, gated in samples.items():
        groups.setdefault(gated.acquisition.fingerprint or name, []).append(name)
    repeated = dict.fromkeys(samples[name].acquisition.fingerprint or name for name in added)
    for names in [groups[key] for key in repeated if len(groups[key]) > 1][:_MAX_NOTES_PER_KIND]:
        yield f"{some_of(names)} hold the same events. Remove the copies, or each will count."


def _reviewed(study: Study) -> Iterator[str]:
    samples = study.gating.samples
    in_place = [
        name in samples and path in samples[name].gates
        for name, kept in reviewed_gates(study.history).items()
        for path in kept
    ]
    if any(in_place):
        yield f"Kept {counted(sum(in_place), 'reviewed gate')}."
    if absent := in_place.count(False):
        yield (
            f"Set aside {counted(absent, 'reviewed gate')} whose sample or parent is not in this "
            "run. They come back with it."
        )
