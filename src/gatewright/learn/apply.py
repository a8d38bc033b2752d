"""Turning any file of gates into a gating of samples."""

import os
from functools import partial

from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.formats.samples import FilePath, Samples, read_cohort
from gatewright.gates.gate import Gate
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gating import GatedSample, Gating, PlacedGate
from gatewright.gates.labels import LabelTree
from gatewright.gates.membership import Membership
from gatewright.runs.gate_sources import Gates, read_gates
from gatewright.runs.job import Gated, Job
from gatewright.runs.resuming import gate_into
from gatewright.runs.run_document import Recipe
from gatewright.runs.run_folder import RunFolder, checksum

_TRACED_EVENTS = 200_000


def apply(
    gates: Gates,
    samples: Samples,
    *,
    own_only: bool = False,
    run: FilePath | None = None,
    progress: Progress = silent,
) -> Gating:
    """Gate each sample with the gates that `gates` has for it. Nothing is moved or learned.

    A `gating_structure.csv` has no shapes, so a gate is traced around each sample's labelled
    events, and the number of labels is kept as the gate's `stored_count`. A sample that cannot be
    gated is named in the result's `failures`.

    Parameters
    ----------
    own_only
        Refuse a sample that the file does not list, and do not give it a group's gates.
    run
        A folder to save in as samples finish. Those that it has from the same gate file and sample
        files are not gated again, and gates that were reviewed in it stay.
    """
    source, cohort = read_gates(gates), read_cohort(samples)
    job = _applying(source, gates, own_only) if isinstance(source, GateSet) else tracing(source)
    if run is None:
        return job.run(cohort, progress)
    folder = RunFolder(run)
    with folder.locked():
        return gate_into(folder, folder.earlier(cohort), cohort, job, Recipe(), progress)


def _applying(source: GateSet, given: Gates, own_only: bool) -> Job:
    def identity() -> object:
        return checksum(source.source), own_only

    gate, is_file = partial(source.gate, own_only=own_only), isinstance(given, str | os.PathLike)
    return Job(
        lambda todo, _: todo.outcomes(gate), source.provenance, identity if is_file else None
    )


def tracing(labels: LabelTree) -> Job:
    """Gates around each sample's own labels."""
    from gatewright.learn.examples.collection import read_examples
    from gatewright.learn.examples.training_set import TrainingSet
    from gatewright.learn.geometry.outlines import Outline
    from gatewright.learn.geometry.siblings import separate_outlines

    def trace(sample: Sample) -> Gated:
        tree = labels.tree_for(sample)
        strategy = tree.strategy
        examples, _ = read_examples(sample, tree, strategy, _TRACED_EVENTS, seed=0)
        labelled = tree.membership(sample)
        placed = {}
        for plot, example in examples.items():
            lesson = TrainingSet([example])
            outlines = [each or Outline.empty(lesson.frame) for each in lesson.binned.outlines[0]]
            outlines = separate_outlines(outlines, lesson.disjoint)
            for path, outline in zip(plot.populations, outlines, strict=True):
                gate = Gate(outline.shape(lesson.frame), plot.axes)
                placed[path] = PlacedGate(gate, "traced", stored_count=labelled.count(path))
        gates = {path: each.gate for path, each in placed.items()}
        return labels.strategy, GatedSample.counted(
            placed, Membership.under(gates, strategy, sample)
        )

    return Job(lambda todo, _: todo.outcomes(trace), labels.provenance, strategy=labels.strategy)
