"""Gates around one sample's own labels."""

from gatewright.data.sample import Sample
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.labels import LabelTree
from gatewright.gates.outlines import Outline
from gatewright.gates.packed_masks import PackedMasks
from gatewright.gates.siblings import separate_outlines
from gatewright.gates.strategy import Strategy
from gatewright.learn.examples.sample_examples import read_examples
from gatewright.learn.examples.training_set import TrainingSet


def trace_gates(
    sample: Sample, tree: LabelTree, masks: PackedMasks, strategy: Strategy, max_events: int
) -> dict[str, PlacedGate]:
    """A gate for each population of `strategy`, with its number of labels as the stored count."""
    examples, _ = read_examples(sample, tree, masks, strategy, max_events, 0)
    placed = {}
    for plot, example in examples.items():
        training = TrainingSet.of([example])
        outlines = [each or Outline.empty(training.frame) for each in training.binned.outlines[0]]
        outlines = separate_outlines(outlines, training.disjoint)
        for path, outline in zip(plot.populations, outlines, strict=True):
            gate = Gate(outline.shape(training.frame), plot.axes)
            placed[path] = PlacedGate(gate, "traced", stored_count=masks.count(path))
    return placed
