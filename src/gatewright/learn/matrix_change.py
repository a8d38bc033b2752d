"""Giving the samples of a run under review another spillover matrix."""

from collections.abc import Collection
from dataclasses import replace

from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.matrices import applied_matrix, refuse_unused_matrix, usual_compensation
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Adjustments, Sample
from gatewright.data.wording import counted, some_of
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import Strategy
from gatewright.learn.clean_up import (
    clean_up_steps,
    count_and_measure,
    has_given_tree,
    with_clean_up,
)
from gatewright.learn.corrections import learn_again, run_model
from gatewright.learn.sample_changes import Changed
from gatewright.runs import changes, tree_edits
from gatewright.runs.study import Study

MATRIX_CHANGED = "the matrix has changed since this gate was reviewed"
IS_CONTROL = "a compensation control"


def apply_matrix(
    study: Study, matrix: Spillover, controls: Collection[str] = (), progress: Progress = silent
) -> Changed:
    """Compensate every sample with this matrix, and exclude the samples that are its `controls`.

    Drawn and reviewed gates keep their shapes, and are counted again. The others are placed again.
    """
    _ = matrix.unmixing  # Raises if it cannot be inverted.
    study, notices = _without_controls(study, controls)
    old, given = study.gating, Adjustments(spillover=matrix)
    files = {
        name: replace(record, file=replace(file, adjustments=file.adjustments.then(given)))
        for name, record in study.records.items()
        if (file := record.file)
    }
    if lacking := old.samples.keys() - files.keys():
        raise InputError(f"{min(lacking)} has no file, so it cannot be compensated.")
    action = f"Applied a matrix of {counted(len(matrix.detectors), 'detector')}"
    if (new := study.with_records(files)) is study:
        raise InputError("The run has this matrix already.")
    new = changes.outdate_removed(_recounted(old, new, progress))
    if clean_up_steps(old):
        new, more = with_clean_up(new, "", progress)
        notices += more
    if new.provenance.current_model:
        new = learn_again(new, progress)
    gates = (each for gated in new.gating.samples.values() for each in gated.gates.values())
    if doubted := sum(MATRIX_CHANGED in each.flags for each in gates):
        notices.append(f"Flagged {counted(doubted, 'reviewed gate')} on compensated channels.")
    return new, action, notices


def exclude_controls(study: Study, controls: Collection[str]) -> Changed:
    """Take controls out of the samples, where the files' own matrices are to stay."""
    new, notices = _without_controls(study, controls)
    if new is study:
        raise InputError(" ".join(notices) or "None of these controls is among the samples.")
    return new, "Took the controls out of the samples", notices


def _without_controls(study: Study, controls: Collection[str]) -> tuple[Study, list[str]]:
    present = {name: gated for name, gated in study.gating.samples.items() if name in controls}
    staying = [name for name, gated in present.items() if gated.reviewed]
    notices = []
    if staying:
        notices.append(f"These controls have reviewed gates, and so stay: {some_of(staying)}.")
    if not (leaving := [name for name in present if name not in staying]):
        return study, notices
    if len(leaving) == len(study.gating.samples):
        raise InputError(
            "Every sample of this run is a control. Download the matrix, and give it to the run "
            "that has the stained samples."
        )
    notices.append(f"Excluded as controls: {some_of(leaving)}.")
    return changes.exclude(study, leaving, IS_CONTROL)[0], notices


def _recounted(old: Gating, study: Study, progress: Progress) -> Study:
    """`study` has the new matrix in its files' adjustments, and still has the gates of `old`."""
    base = run_model(old.provenance.model)
    # A model or gate file means its uncompensated axes. Ours only lacked a matrix.
    own = set(old.strategy.by_path)
    if has_given_tree(old):
        own = tree_edits.drawn_here(old, base.strategy if base else None)

    def count(sample: Sample) -> GatedSample:
        if sample.spillover_fault:
            raise InputError(f"{sample.title}: {sample.spillover_fault}")
        old.check_counts(sample, {})
        gated, before = old.samples[sample.name], old.cohort[sample.name]
        gates = {p: _compensated(g, before, sample, p in own) for p, g in gated.gates.items()}
        refuse_unused_matrix(sample, (axis for each in gates.values() for axis in each.gate.axes))
        return count_and_measure(sample, gates, old.strategy, gated.skipped)

    samples, failures = study.gating.cohort.process(count, "Counting", progress)
    if failures:
        raise InputError(f"The matrix was not applied. {next(iter(failures.values()))}")
    compensated = {
        (path, axis.channel)
        for gated in samples.values()
        for path, placed in gated.gates.items()
        for axis in placed.gate.axes
        if axis.compensation
    }
    tree_edits.refuse_hidden_edits(old, {path for path, _ in compensated})

    def in_tree(path: str, axis: Axis) -> Axis:
        is_new = not axis.compensation and (path, axis.channel) in compensated
        return replace(axis, compensation="file") if is_new else axis

    strategy = Strategy(
        replace(each, axes=tuple(in_tree(each.path, axis) for axis in each.axes))
        for each in old.strategy
    )
    records = {name: replace(study.records[name], gated=gated) for name, gated in samples.items()}
    return replace(study.with_records(records), strategy=strategy)


def _compensated(placed: PlacedGate, before: Sample, after: Sample, is_own: bool) -> PlacedGate:
    """The gate with its shape, on the values that the sample's new matrix gives."""

    def on_new_values(axis: Axis) -> Axis:
        if not axis.compensation:
            index = find_channel(after, axis)
            if not is_own or usual_compensation(before, index):
                return axis
            if not usual_compensation(after, index):
                return axis
        return replace(axis, compensation=after.spillover)

    axes = tuple(map(on_new_values, placed.gate.axes))
    pairs = zip(placed.gate.axes, axes, strict=True)
    if any(applied_matrix(before, a) != applied_matrix(after, b) for a, b in pairs):
        flags = (*placed.flags, MATRIX_CHANGED) if placed.reviewed else placed.flags
        placed = replace(placed, flags=tuple(dict.fromkeys(flags)), stored_count=None)
    original = placed.original and _compensated(placed.original, before, after, is_own)
    return replace(placed, gate=replace(placed.gate, axes=axes), original=original)
