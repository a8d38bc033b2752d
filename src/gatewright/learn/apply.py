"""Turning any file of gates into a gating of samples."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from gatewright.clean.checks.measuring import with_checks
from gatewright.clean.notes import with_flag_notes
from gatewright.clean.under_stable import job_under_stable
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.matching import Identity
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.formats.samples import FilePath, Samples, read_cohort
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gate_tree import missing_branches
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree
from gatewright.gates.membership import Membership
from gatewright.gates.packed_masks import PackedMasks
from gatewright.runs.folder import checksum
from gatewright.runs.gate_sources import Gates, read_gates
from gatewright.runs.growing import gate_into
from gatewright.runs.job import GateSample, Job, JobResult
from gatewright.runs.kept_gates import KeptGates
from gatewright.runs.run import Run

_TRACED_EVENTS = 200_000
# Roughly the time that opening, gating and checking a sample spends in Python.
_SECONDS_A_SAMPLE = 0.01


def apply(
    gates: Gates,
    samples: Samples,
    *,
    own_only: bool = False,
    clean: bool = False,
    sheet: TableLike | None = None,
    run: FilePath | None = None,
    fresh: bool = False,
    progress: Progress = silent,
) -> Gating:
    """Gate each sample with the gates that `gates` has for it. Nothing is moved or learned.

    Parameters
    ----------
    gates
        A workspace, Gating-ML, a run or gating, or a `gating_structure.csv`. The last has no
        shapes, so a gate is traced around each sample's labelled events, and the number of labels
        is kept as the gate's `stored_count`.
    samples
        Files, folders, patterns, tables in memory, or a `Cohort`.
    own_only
        Refuse a sample that the file does not list, and do not give it a group's gates.
    clean
        Put each sample's steady stretches above the tree, as the population `Stable`.
    sheet
        A sample sheet. A run merges it into its own.
    run
        A folder to add the samples to. What it has from the same gate file and sample files is not
        gated again, and gates that were reviewed in it stay.
    fresh
        Make the run hold these samples alone, gated anew.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    Gating
        With `run`, all of the run's samples. One that cannot be gated is named in `failures`. One
        that lacks a marker gets the other branches, and `skipped` says why.

    Examples
    --------
    >>> _ = gw.export(gw.simulate_cohort(samples=2, events=500, folder="fcs"), "wsp", "study.wsp")
    >>> gw.apply("study.wsp", "fcs", run="run")
    <Gating: 7 populations, 2 samples>
    """
    source = read_gates(gates)
    cohort = read_cohort(samples, sheet=sheet if run is None else None)
    if isinstance(source, LabelTree):
        job = tracing_job(source)
    else:
        job = gate_set_job(source, own_only, is_file=isinstance(gates, str | os.PathLike))
    if clean:
        job = job_under_stable(job)
    job = with_checks(job)
    if run is None:
        gating = job.run(cohort, progress)
    else:
        gating = gate_into(Run(run), cohort, job, sheet, fresh, progress)
    return with_flag_notes(gating) if clean else gating


@dataclass(frozen=True)
class _DrawnGates:
    """Gates a sample as drawn. A file's gates are read on demand, so a worker opens it anew."""

    gates: GateSet
    own_only: bool

    def __call__(self, sample: Sample) -> JobResult:
        return JobResult(*self.gates.gate(sample, own_only=self.own_only)[::-1])

    def __reduce__(self) -> tuple[object, ...]:
        file = self.gates.source
        return _reopen, (file, checksum(file), self.gates.cohort, self.own_only)


def _reopen(file: Path, expected: object, cohort: Cohort, own_only: bool) -> _DrawnGates:
    if not isinstance(gates := read_gates(file), GateSet) or checksum(file) != expected:
        raise InputError(f"{file} was changed while it was being applied.")
    return _DrawnGates(replace(gates, cohort=cohort), own_only)


def gate_set_job(source: GateSet, own_only: bool, *, is_file: bool) -> Job:
    def prepare(cohort: Cohort, kept: KeptGates) -> GateSample:
        return _DrawnGates(replace(source, cohort=source.cohort or cohort), own_only)

    def settings(cohort: Cohort) -> object:
        return checksum(source.source), own_only

    def lists(identity: Identity) -> bool:
        """A name alone does not take a sample from the file that gated it."""
        ours = identity.acquisition
        return any(
            ours.has_same_events(each.acquisition)
            or ours.has_same_keywords(each.acquisition)
            or each.identity.path == identity.path
            for each in source.matcher.find(identity)
        )

    return Job(
        prepare,
        source.provenance,
        settings if is_file else None,
        lists=lists if source.listed else None,
        seconds_a_sample=_SECONDS_A_SAMPLE if is_file and source.source.is_file() else 0,
    )


def tracing_job(labels: LabelTree) -> Job:
    """Gates around each sample's own labels."""
    # This is slow to load, and other gates do not need it.
    from gatewright.learn.examples.traced_gates import trace_gates

    def trace(sample: Sample) -> JobResult:
        tree = labels.tree_for(sample)
        skipped = missing_branches(tree.strategy, sample, lambda axis: axis)
        strategy = tree.strategy.without(skipped)
        masks = PackedMasks.under(tree, sample, strategy)
        placed = trace_gates(sample, tree, masks, strategy, _TRACED_EVENTS)
        gates = {path: each.gate for path, each in placed.items()}
        membership = Membership.under(gates, strategy, sample)
        return JobResult(GatedSample.from_membership(placed, membership, skipped))

    # Labels are each sample's own, so a run's other samples keep their gates.
    return Job(lambda *_: trace, labels.provenance, strategy=labels.strategy, lists=lambda _: False)
