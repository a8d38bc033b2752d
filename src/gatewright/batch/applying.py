"""Turning any file of gates into a gating of samples."""

from gatewright.core.cohort import Cohort
from gatewright.core.gate import Gate
from gatewright.core.gate_set import GateSet
from gatewright.core.gating import GatedSample, Gating, PlacedGate
from gatewright.core.labels import LabelTree
from gatewright.core.membership import Membership
from gatewright.core.progress import Progress, silent
from gatewright.core.sample import Sample
from gatewright.formats.gate_files import Gates, read_gates
from gatewright.formats.samples import Samples, read_cohort

_TRACED_EVENTS = 200_000


def apply(
    gates: Gates, samples: Samples, *, own_only: bool = False, progress: Progress = silent
) -> Gating:
    """Gate each sample with the gates that `gates` has for it. Nothing is moved or learned.

    A `gating_structure.csv` has no shapes, so a gate is traced around each sample's labelled
    events, and the number of labels is kept as the gate's `stored_count`. A sample that cannot be
    gated is named in the result's `failures`.

    Parameters
    ----------
    own_only
        Refuse a sample that the file does not list, and do not give it a group's gates.
    """
    source, cohort = read_gates(gates), read_cohort(samples)
    if isinstance(source, GateSet):
        return source.apply(cohort, progress, own_only=own_only)
    return trace_cohort(source, cohort, progress)


def trace_cohort(labels: LabelTree, cohort: Cohort, progress: Progress) -> Gating:
    """Gates around each sample's own labels."""
    from gatewright.learn.collection import read_examples
    from gatewright.learn.lesson import Lesson
    from gatewright.learn.outlines import Outline
    from gatewright.learn.siblings import separated

    def trace(sample: Sample) -> GatedSample:
        tree = labels.tree_for(sample)
        strategy = tree.strategy
        examples, _ = read_examples(sample, tree, strategy, _TRACED_EVENTS, seed=0)
        labelled = tree.membership(sample)
        placed = {}
        for plot, example in examples.items():
            lesson = Lesson([example])
            outlines = [
                each or Outline.nowhere(lesson.frame) for each in lesson.gallery.outlines[0]
            ]
            outlines = separated(outlines, lesson.disjoint)
            for path, outline in zip(plot.populations, outlines, strict=True):
                gate = Gate(outline.shape(lesson.frame), plot.axes)
                placed[path] = PlacedGate(gate, "traced", stored_count=labelled.count(path))
        gates = {path: each.gate for path, each in placed.items()}
        return GatedSample.counted(placed, Membership.under(gates, strategy, sample))

    gated, failures = cohort.process(trace, "Tracing gates", progress)
    return Gating(labels.strategy, cohort, gated, failures, labels.provenance)
