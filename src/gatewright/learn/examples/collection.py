"""Reading gated samples into each plot's examples, one sample at a time."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from gatewright.data.axis import Axis
from gatewright.data.channels import is_time
from gatewright.data.cohort import Cohort, Result
from gatewright.data.errors import InputError
from gatewright.data.matching import Identity
from gatewright.data.matrices import general_compensation
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.data.threads import worker_pool
from gatewright.gates.gate import Gate
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.labels import LabelTree
from gatewright.gates.scale_check import (
    Spread,
    refuse_other_scale,
)
from gatewright.gates.strategy import Plot, Strategy
from gatewright.learn.examples.common_tree import common_tree
from gatewright.learn.examples.example import Example
from gatewright.learn.examples.readings import MAX_EXAMPLES, Reading, Readings
from gatewright.learn.examples.sample_examples import read_examples, usable_populations
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.matrices import Matrices
from gatewright.learn.time_gates import TimeGate, time_axis


@dataclass(frozen=True, eq=False)
class CollectedExamples:
    """Everything that training needs from the samples.

    Attributes
    ----------
    strategy
        The tree, with one set of axes for each plot.
    gates
        A gate of each population as drawn, for the gates that are copied and not learned.
    drawn_in
        How many of the samples have each population.
    drawn_on_time
        By population and example, the gates on time as drawn, each with its sample's identity.
    searched
        The populations whose gates a search found.
    time_gates
        The gates whose examples have had their time axis taken out.
    """

    strategy: Strategy
    gates: Mapping[str, Gate]
    examples: Mapping[Plot, list[Example]]
    spreads: Mapping[Axis, Spread]
    matrices: Matrices
    samples: tuple[str, ...]
    failures: Mapping[str, str]
    skipped: Mapping[str, str]
    drawn_in: Mapping[str, int]
    drawn_on_time: Mapping[str, Mapping[str, tuple[Gate, Identity]]]
    searched: frozenset[str]
    time_gates: Mapping[str, TimeGate] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @cached_property
    def training_sets(self) -> Mapping[Plot, TrainingSet]:
        with worker_pool() as pool:
            built = pool.map(TrainingSet.of, self.examples.values())
            return dict(zip(self.examples, built, strict=True))


def collect(
    cohort: Cohort,
    source: GateSet | LabelTree,
    populations: Sequence[str],
    seed: int,
    progress: Progress,
    earlier: Strategy | None = None,
    *,
    mixtures: bool = False,
    readings: Readings | None = None,
) -> CollectedExamples:
    """Read each plot's examples from the samples.

    The populations of an `earlier` tree are kept, on that tree's axes. With `mixtures`, each
    example's clusters are described too. Samples that `readings` has are not read again.
    """
    readings = readings or Readings()
    trees, strategies, failures = _read_trees(cohort, source, readings)
    strategy, mixed = common_tree(strategies, earlier or Strategy(()), readings.scales)
    drawn = [tree for tree in trees.values() if isinstance(tree, GateTree)]
    gates = {path: placed.gate for tree in drawn for path, placed in tree.gates.items()}
    skipped = {
        p: why for tree in drawn for p, why in tree.skipped.items() if p not in strategy.by_path
    }
    matrices = Matrices.listed(source.listed if isinstance(source, GateSet) else (), mixed=mixed)
    strategy = strategy.leading_to(populations) if populations and trees else strategy
    max_events = readings.max_events(len(cohort))
    usable = {
        plot: [name for name, tree in trees.items() if usable_populations(tree, plot)]
        for plot in strategy.plots
    }
    chosen = {plot: evenly_spaced(names, MAX_EXAMPLES) for plot, names in usable.items()}

    timed = [each.path for each in strategy if time_axis(each.axes) is not None]

    def key(name: str, described: bool) -> Hashable:
        return name, tuple(strategy), max_events, described

    def only_chosen(name: str, reading: Reading) -> Reading:
        examples = {plot: each for plot, each in reading.examples.items() if name in chosen[plot]}
        return reading._replace(examples=examples)

    def recall(name: str) -> Reading | None:
        known = readings.examples.get(key(name, True)) or readings.examples.get(key(name, mixtures))
        return known and only_chosen(name, known)

    def read(sample: Sample) -> Reading:
        identity, tree = None, trees[sample.name]
        if timed:
            # Without its folder, so that the model is the same wherever it was trained.
            identity = replace(
                Identity.of(sample), location=sample.path.name if sample.path else ""
            )
        sample = readings.hold(sample, tree.strategy)
        masks = readings.masks_of(tree, sample, strategy)
        found = read_examples(sample, tree, masks, strategy, max_events, seed, mixtures=mixtures)
        readings.keep_examples(key(sample.name, mixtures), reading := Reading(*found, identity))
        return only_chosen(sample.name, reading)

    whole, unread = _recall_or_read(
        cohort.select(trees), recall, read, "Reading examples", progress
    )
    results = {name: (examples, spreads) for name, (examples, spreads, _) in whole.items()}
    identities = {name: identity for name, (*_, identity) in whole.items() if identity}
    failures |= unread
    axes = dict.fromkeys(axis for _, found in results.values() for axis in found)
    spreads = {
        axis: Spread.typical([found[axis] for _, found in results.values() if axis in found])
        for axis in axes
    }
    for name, (_, found) in list(results.items()):
        try:
            for axis, spread in found.items():
                if not is_time(axis.channel):  # A clock may start anywhere, and run for any time.
                    refuse_other_scale(name, axis, spread, spreads[axis])
        except InputError as error:
            failures[name] = str(error)
            del results[name]
    if not results:
        raise InputError("\n".join(["No sample can be learned from.", *failures.values()]))
    examples = {
        p: [found[p] for found, _ in results.values() if p in found] for p in strategy.plots
    }
    examples = {plot: found for plot, found in examples.items() if found}
    drawn_in = {p.path: sum(p.path in trees[n].strategy.by_path for n in results) for p in strategy}
    on_time = {
        path: {
            name: (tree.gates[path].gate, identities[name])
            for name in results
            if isinstance(tree := trees[name], GateTree) and path in tree.gates
        }
        for path in timed
    }
    return CollectedExamples(
        strategy,
        gates,
        examples,
        spreads,
        matrices,
        tuple(results),
        failures,
        skipped,
        drawn_in,
        on_time,
        frozenset(p for tree in drawn for p, each in tree.gates.items() if each.origin == "found"),
    )


def _recall_or_read(
    cohort: Cohort,
    recall: Callable[[str], Result | None],
    read: Callable[[Sample], Result],
    task: str = "",
    progress: Progress = silent,
) -> tuple[dict[str, Result], dict[str, str]]:
    """`cohort.process(read)`, without opening the samples whose results are known."""
    known = {name: found for name in cohort if (found := recall(name))}
    failures: dict[str, str] = {}
    if others := cohort.select(name for name in cohort if name not in known):
        found_now, failures = others.process(read, task, progress)
        known |= found_now
    return {name: known[name] for name in cohort if name in known}, failures


def evenly_spaced(names: Sequence[str], most: int) -> set[str]:
    return {names[n * len(names) // most] for n in range(most)} if names else set()


def _read_trees(
    cohort: Cohort, source: GateSet | LabelTree, readings: Readings
) -> tuple[Mapping[str, GateTree | LabelTree], list[Strategy], dict[str, str]]:
    """Return each sample's tree, the generalized strategies, and why any sample has no tree."""

    def read(sample: Sample) -> tuple[GateTree | LabelTree, Strategy]:
        tree = source.tree_for(sample)
        found = tree, generalize_axes(tree.strategy, sample)
        readings.keep_tree(sample.name, *found)
        return found

    if isinstance(source, LabelTree):  # Any one sample gives the scales, and tables open slowly.
        for name in cohort:
            found, _ = _recall_or_read(cohort.select([name]), readings.trees.get, read)
            for tree, strategy in found.values():
                return dict.fromkeys(cohort, tree), [strategy], {}
    found, failures = _recall_or_read(cohort, readings.trees.get, read)
    return {n: tree for n, (tree, _) in found.items()}, [s for _, s in found.values()], failures


def generalize_axes(strategy: Strategy, sample: Sample) -> Strategy:
    """Remove from a tree's axes whatever is specific to this acquisition."""

    def general(axis: Axis) -> Axis:
        gain = None if is_time(axis.channel) else axis.gain
        return replace(axis, compensation=general_compensation(sample, axis), gain=gain)

    return Strategy(replace(p, axes=tuple(map(general, p.axes))) for p in strategy)
