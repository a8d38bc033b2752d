"""What has been read of gated samples, so that several models need only one reading."""

from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gatewright.data.axis import Axis
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.held import HeldStore, holding
from gatewright.data.matching import Identity
from gatewright.data.memo import Memo
from gatewright.data.positions import Positions
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.labels import LabelTree
from gatewright.gates.packed_masks import PackedMasks
from gatewright.gates.scale_check import Spread
from gatewright.gates.strategy import Plot, Strategy
from gatewright.learn.examples.example import Example

# Events kept for each plot. Its examples share them, so that memory stays bounded.
_EVENT_BUDGET = 1_000_000
# Events kept of one example. More would add time, and little to a 64 x 64 histogram.
MAX_EXAMPLE_EVENTS = 60_000
# Examples kept for each plot, so that each still gets 5,000 events of the budget.
MAX_EXAMPLES = 200
# For trees, and again for masks: those of 20 populations in 40 million events.
_MAX_KEPT_BYTES = 100 << 20
# For events' positions on the gated axes: those of 16 axes in three million events.
_MAX_HELD_BYTES = 384 << 20
# Each keeps its file open, and macOS allows a process only 256.
_MAX_HELD_SAMPLES = 50
# Roughly what a population's gate and axes take.
_POPULATION_BYTES = 3000
# Files. A table is slow to read, so a cohort that is smaller than this stays open.
_KEPT_OPEN_BYTES = 200 << 20


class Reading(NamedTuple):
    """One sample's examples. It has an `identity` if the tree has gates on time."""

    examples: dict[Plot, Example]
    spreads: dict[Axis, Spread]
    identity: Identity | None


class Readings:
    """Trees, positions, masks and examples by sample, for models of the same gates and seed.

    Attributes
    ----------
    samples
        How many samples there are. With 0, nothing is kept.
    most_examples
        The largest model's number of examples, if it is known.
    scales
        A tree whose scales all models take, since an example is read on its model's scales.
    """

    def __init__(self, samples: int = 0) -> None:
        self.samples, self.most_examples = samples, 0
        self.scales = Strategy(())
        room = _MAX_KEPT_BYTES if samples else 0
        self.trees: Memo[tuple[GateTree | LabelTree, Strategy]] = Memo(room)
        self.masks: Memo[PackedMasks] = Memo(room)
        self.held: Memo[Sample] = Memo(_MAX_HELD_BYTES if samples else 0)
        # Counted in events. A fold has at least half of all samples as its examples.
        self.examples: Memo[Reading] = Memo(2 * _EVENT_BUDGET if samples else 0)

    def max_events(self, examples: int) -> int:
        """The events to read of each. The largest model's serve, unless they are far fewer."""
        own, shared = map(_events_of_each, (examples, self.most_examples or examples))
        return shared if 2 * shared >= own else own

    def hold(self, sample: Sample, tree: Strategy) -> Sample:
        """The sample with its events held on the tree's axes from now on, if there is room."""
        axes = list(dict.fromkeys(axis for each in tree for axis in each.axes))
        size = 8 * len(sample) * (len(axes) + (0 if sample.is_mapped else len(sample.channels)))
        # To hold a few of many samples would take all the room, and save little.
        is_one_of_few = self.samples <= _MAX_HELD_SAMPLES and self.samples * size <= _MAX_HELD_BYTES
        if is_one_of_few and HeldStore(sample.store, {}).has_room_for(len(axes)):
            self.held.offer(sample.name, holding(sample), size)
        if not (kept := self.held.get(sample.name)):
            return sample
        with suppress(InputError):  # Raised again where an axis is needed.
            Positions(kept).read(axes, np.arange(0))  # All axes in one pass over the file.
        return kept

    def keep_tree(self, name: str, tree: GateTree | LabelTree, general: Strategy) -> None:
        self.trees.offer(name, (tree, general), _POPULATION_BYTES * len(general))

    def keep_masks(self, name: str, masks: PackedMasks) -> None:
        self.masks.offer(name, masks, masks.nbytes)

    def keep_examples(self, key: Hashable, reading: Reading) -> None:
        sizes = (len(each.weights) for each in reading.examples.values())
        self.examples.offer(key, reading, max(sizes, default=0))

    def masks_of(self, tree: GateTree | LabelTree, sample: Sample, part: Strategy) -> PackedMasks:
        """The populations that a sample's own tree gives it: at least those in `part`."""
        masks, wanted = self.masks.get(sample.name), tree.strategy.by_path.keys() & part.by_path
        if not masks or wanted - masks.bits.keys():
            self.keep_masks(sample.name, masks := PackedMasks.under(tree, sample, part))
        return masks


def _events_of_each(examples: int) -> int:
    return min(_EVENT_BUDGET // min(examples, MAX_EXAMPLES), MAX_EXAMPLE_EVENTS)


def with_small_tables_open(cohort: Cohort, progress: Progress) -> Cohort:
    """The cohort for work that opens each sample several times."""
    paths = {name: path for name, path in cohort.paths.items() if path and path.is_file()}
    tables = {name: path for name, path in paths.items() if path.suffix.lower() != ".fcs"}
    if not tables or sum(path.stat().st_size for path in tables.values()) > _KEPT_OPEN_BYTES:
        return cohort
    opened, _ = cohort.select(tables).process(lambda sample: sample, "Reading", progress)
    return cohort.with_tables_open(opened)
