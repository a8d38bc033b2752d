"""Which samples a job must gate, and the study that results."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import gatewright
from gatewright.data.cohort import Cohort
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import NOT_YET_GATED
from gatewright.gates.provenance import digest
from gatewright.gates.strategy import Strategy
from gatewright.runs.database import Staged
from gatewright.runs.history import reviewed_gates
from gatewright.runs.intake import outdated
from gatewright.runs.job import NO_TREE, GateSample, Job, JobResult, gate_if_same
from gatewright.runs.kept_gates import KeptGates, restore_kept_gates
from gatewright.runs.study import FileState, SampleRecord, Study, identity_of


def job_digest(job: Job, cohort: Cohort) -> str:
    """Changes whenever a sample's result might. Empty for a job that cannot be resumed."""
    if job.settings is None:
        return ""
    return digest(ascii((gatewright.__version__, job.settings(cohort))).encode())


class Plan:
    """The samples that a job must gate: new and changed ones, and those of an earlier job.

    Parameters
    ----------
    study
        The study, with the given samples already added.
    given
        The samples that the job was given.
    unchanged
        The given samples whose files have not changed since they were gated.
    """

    def __init__(
        self, study: Study, given: Cohort, unchanged: Collection[str], job: Job, folder: Path
    ) -> None:
        self._study, self._given, self._job = study, given, job
        self.cohort = study.cohort(study.members).with_sources(given.sources)
        self._digest = job_digest(job, self.cohort)
        source = job.provenance.gates if job.lists else None
        same_drive = source and source.anchor == folder.anchor
        self._gate_file = (
            Path(os.path.relpath(source, folder)).as_posix()
            if source and same_drive
            else str(source or "")
        )
        self.todo = [
            name
            for name in study.members
            if self._is_superseded(name)
            or study.records[name].failure
            or (name in given and not (name in unchanged and self._gated_by_this_job(name)))
        ]
        # Taken before gating, so that a file that changes meanwhile is gated again next time.
        wanted = {*given, *self.todo}
        self._states = {
            n: FileState.of(p) for n, p in self.cohort.paths.items() if p and n in wanted
        }
        self.kept = reviewed_gates(study.history)

    def _gated_by_this_job(self, name: str) -> bool:
        return bool(self._digest) and self._study.records[name].job == self._digest

    def _is_superseded(self, name: str) -> bool:
        record, lists = self._study.records[name], self._job.lists
        if self._gated_by_this_job(name):
            return False
        if lists is None or not (record.gated and record.gated.gates):
            return True
        from_this_file = self._digest and self._gate_file == record.gate_file
        return bool(from_this_file) or lists(identity_of(name, record))

    def resumable(self, staged: Mapping[str, Staged]) -> dict[str, Staged]:
        """The samples that a stopped attempt at this job finished, except any with edits."""
        edited = {change.sample for step in self._study.history for change in step.changes}
        return {
            name: staged[name]
            for name in self.todo
            if self._digest
            and name in staged
            and name not in edited
            and staged[name].record == self._record(name, staged[name].record.gated)
        }

    def gate_function(self) -> GateSample:
        """The function that gates one sample. It refuses a stored file that has been replaced."""
        # Samples gated from another gate file must not compete for this file's entries.
        todo = set(self.todo)
        cohort = self.cohort.select(
            n for n in self.cohort if n in todo or self._gated_by_this_job(n)
        )
        expected = {
            name: gated.acquisition
            for name in self.todo
            if name not in self._given and (gated := self._study.records[name].gated)
        }
        return partial(gate_if_same, self._job.prepare(cohort, self.kept), expected)

    def stage(self, name: str, result: JobResult) -> Staged:
        return Staged(self._record(name, result.gated), result.tree or NO_TREE)

    def _record(self, name: str, gated: GatedSample | None) -> SampleRecord:
        old = self._study.records[name]
        state = self._states.get(name)
        record = SampleRecord(old.file, gated, job=self._digest, gate_file=self._gate_file)
        return replace(record, file_state=state, mapped=old.mapped)

    def study_so_far(self, done: Mapping[str, Staged]) -> Study:
        """The study partway through a first job, whose finished samples can already be used."""
        return self._apply(done, dict.fromkeys(self.todo, NOT_YET_GATED))

    def final_study(self, done: Mapping[str, Staged], failures: Mapping[str, str]) -> Study:
        """The study after the job, with the reviewed gates put back."""
        without_file = {name: outdated(name) for name in self.todo if name not in self.cohort}
        study = self._apply(done, {**without_file, **failures})
        kept = {name: own for name, own in self.kept.items() if name in done}
        study = with_kept_gates(study, kept, self.cohort)
        hidden = {
            name: replace(record, failure=outdated(name))
            for name, record in study.records.items()
            if record.removed and not record.failure and self._is_superseded(name)
        }
        return study.with_records(hidden)

    def _apply(self, done: Mapping[str, Staged], failures: Mapping[str, str]) -> Study:
        old, todo = self._study, set(self.todo)
        records = {
            name: done[name].record
            if name in done
            else replace(old.records[name], failure=failures[name])
            for name in self.todo
        }
        records |= {
            name: replace(old.records[name], file_state=state)
            for name, state in self._states.items()
            if name not in todo
        }
        staying = [
            r.gated
            for n, r in old.records.items()
            if n not in todo
            and r.gated
            and not r.failure
            and not (r.removed and self._is_superseded(n))
        ]
        in_use = {path for gated in staying for path in gated.gates}
        earlier = Strategy(each for each in old.strategy if each.path in in_use)
        trees = dict.fromkeys(done[name].tree for name in self.todo if name in done)
        strategy = Strategy.union([self._job.strategy, earlier, *trees])
        provenance = self._job.provenance
        # A model that was moved may have stale paths to files that the run can still find.
        provenance = replace(
            provenance,
            gates=_existing_path(provenance.gates, old.provenance.gates),
            workspace=_existing_path(provenance.workspace, old.provenance.workspace),
        )
        if staying and not provenance.current_model and old.provenance.current_model:
            # Some samples still have the model's gates, or what review learned.
            provenance = replace(
                old.provenance,
                gates=provenance.gates,
                workspace=provenance.workspace or old.provenance.workspace,
            )
        return replace(old.with_records(records), strategy=strategy, provenance=provenance)


def _existing_path(path: Path | None, known: Path | None) -> Path | None:
    is_found = path and known and path.name == known.name and not path.exists() and known.exists()
    return known if is_found else path


def with_kept_gates(study: Study, kept: KeptGates, cohort: Cohort) -> Study:
    """The study with reviewed gates put back, and the samples counted again where that matters."""
    if not kept:
        return study
    gating = restore_kept_gates(replace(study.gating, cohort=cohort), kept)
    failed = {n: replace(study.records[n], failure=why) for n, why in gating.failures.items()}
    return study.with_gates_of(gating).with_records(failed)
