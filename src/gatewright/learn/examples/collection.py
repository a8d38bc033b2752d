"""Reading gated samples into each plot's examples, one sample at a time."""

import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import Axis
from gatewright.data.channels import counterpart, is_time, same_channel
from gatewright.data.cohort import Cohort, Result
from gatewright.data.errors import InputError
from gatewright.data.matching import Identity
from gatewright.data.matrices import general_compensation, refuse_other_compensation
from gatewright.data.memo import Memo
from gatewright.data.positions import Positions
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.gates.gate import Gate
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.labels import LabelTree
from gatewright.gates.masks import marks_of
from gatewright.gates.membership import Membership
from gatewright.gates.reprojection import reproject
from gatewright.gates.scale_check import (
    SCALE_CHECK_EVENTS,
    Spread,
    refuse_constant,
    refuse_other_scale,
)
from gatewright.gates.shapes import Shape
from gatewright.gates.strategy import ROOT, Plot, Strategy
from gatewright.learn.examples.example import Example
from gatewright.learn.examples.mixtures import with_mixture
from gatewright.learn.matrices import Matrices
from gatewright.learn.other_markers import OtherMarkers, markers_beside
from gatewright.learn.time_gates import TimeGate, time_axis

# Events kept for each plot. Its examples share them, so that memory stays bounded.
_EVENT_BUDGET = 1_000_000
# Events kept of one example. More would add time, and little to a 64 x 64 histogram.
_MAX_EXAMPLE_EVENTS = 60_000
# Examples kept for each plot, so that each still gets 5,000 events of the budget.
MAX_EXAMPLES = 200
# Examples that are kept for later models: those of about ten large samples.
_MAX_KEPT_BYTES = 200 << 20
# Roughly what a population's gate and axes take.
_POPULATION_BYTES = 3000

_Reading = tuple[dict[Plot, Example], dict[Axis, Spread], Identity | None]


class Readings:
    """What has been read of samples, for several models of the same gates and seed."""

    def __init__(self, max_bytes: int = _MAX_KEPT_BYTES) -> None:
        self.trees: Memo[tuple[GateTree | LabelTree, Strategy]] = Memo(max_bytes // 4)
        self.examples: Memo[_Reading] = Memo(max_bytes)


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


def is_learnable(plot: Plot) -> bool:
    return len(plot.axes) in (1, 2)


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
    readings = readings or Readings(0)
    trees, strategies, failures = _read_trees(cohort, source, readings)
    strategy, mixed = _common_strategy(strategies, earlier or Strategy(()))
    drawn = [tree for tree in trees.values() if isinstance(tree, GateTree)]
    gates = {path: placed.gate for tree in drawn for path, placed in tree.gates.items()}
    skipped = {
        p: why for tree in drawn for p, why in tree.skipped.items() if p not in strategy.by_path
    }
    matrices = Matrices.listed(source.listed if isinstance(source, GateSet) else (), mixed=mixed)
    strategy = strategy.leading_to(populations) if populations and trees else strategy
    max_events = min(_EVENT_BUDGET // min(len(cohort), MAX_EXAMPLES), _MAX_EXAMPLE_EVENTS)
    usable = {
        plot: [name for name, tree in trees.items() if _usable_populations(tree, plot)]
        for plot in strategy.plots
    }
    chosen = {plot: evenly_spaced(names, MAX_EXAMPLES) for plot, names in usable.items()}

    timed = [each.path for each in strategy if time_axis(each.axes) is not None]

    def key(name: str, described: bool) -> Hashable:
        wanted = tuple(name in names for names in chosen.values())
        return name, tuple(strategy), max_events, wanted, described

    def recall(name: str) -> _Reading | None:
        return readings.examples.get(key(name, True)) or readings.examples.get(key(name, mixtures))

    def read(sample: Sample) -> _Reading:
        identity = None
        if timed:
            # Without its folder, so that the model is the same wherever it was trained.
            identity = replace(
                Identity.of(sample), location=sample.path.name if sample.path else ""
            )
        examples, spreads = read_examples(
            sample, trees[sample.name], strategy, max_events, seed, mixtures=mixtures
        )
        examples = {plot: each for plot, each in examples.items() if sample.name in chosen[plot]}
        size = sum(map(_bytes_of, examples.values()))
        readings.examples.offer(key(sample.name, mixtures), (examples, spreads, identity), size)
        return examples, spreads, identity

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


def _bytes_of(example: Example) -> int:
    arrays = (each for each in vars(example).values() if isinstance(each, np.ndarray))
    return sum(each.nbytes for each in arrays) + _POPULATION_BYTES * len(example.labels)


def read_examples(
    sample: Sample,
    tree: GateTree | LabelTree,
    strategy: Strategy,
    max_events: int,
    seed: int,
    *,
    mixtures: bool = False,
    labelled: Membership | None = None,
) -> tuple[dict[Plot, Example], dict[Axis, Spread]]:
    """A sample's example of each plot that it has, and its spread on their axes.

    `labelled` has the tree's populations, if the caller has them already.
    """
    plots = filter(is_learnable, strategy.plots)
    usable = {plot: _usable_populations(tree, plot) for plot in plots}
    own_axes = {
        plot: _own_axes(plot, tree.strategy[paths[0]].axes, sample)
        for plot, paths in usable.items()
        if paths
    }
    if isinstance(tree, LabelTree):  # Its axes are those of the first example.
        refuse_other_compensation(sample, [axis for axes in own_axes.values() for axis in axes])
    membership = labelled or tree.membership(sample, strategy)
    rng = np.random.default_rng([seed, zlib.crc32(sample.name.encode(errors="replace"))])
    examples, spreads = {}, {}
    for plot, axes in own_axes.items():
        examples[plot] = _read_example(membership, tree, plot, axes, max_events, rng)
        sampled = membership.some_points(ROOT, axes, SCALE_CHECK_EVENTS)
        for axis, own, positions in zip(plot.axes, axes, sampled, strict=True):
            if not is_time(axis.channel):  # A late clock lies wholly beyond another run's axis.
                refuse_constant(membership, own, positions)
            if spread := Spread.of(positions):
                spreads[axis] = spread
    if mixtures:
        as_read = {a: b for p, axes in own_axes.items() for a, b in zip(p.axes, axes, strict=True)}
        markers = OtherMarkers(sample, as_read.__getitem__, spreads)
        for plot, example in examples.items():
            others = {axis: spreads[axis] for axis in markers_beside(plot.axes, spreads)}
            read = markers.reader(membership.events[plot.parent])
            examples[plot] = with_mixture(example, others, read)
    return examples, spreads


def _usable_populations(tree: GateTree | LabelTree, plot: Plot) -> list[str]:
    unchecked = tree.unchecked if isinstance(tree, GateTree) else ()
    return [
        path for path in plot.populations if path in tree.strategy.by_path and path not in unchecked
    ]


def evenly_spaced(names: Sequence[str], most: int) -> set[str]:
    return {names[n * len(names) // most] for n in range(most)} if names else set()


def _read_example(
    membership: Membership,
    tree: GateTree | LabelTree,
    plot: Plot,
    axes: tuple[Axis, ...],
    max_events: int,
    rng: np.random.Generator,
) -> Example:
    parent = membership.events[plot.parent]
    labels = np.zeros((len(plot.populations), len(parent)), dtype=bool)
    known = [path in membership.events for path in plot.populations]
    drawn: list[Shape | None] = [None] * len(known)
    for k, path in enumerate(plot.populations):
        if known[k]:
            labels[k] = marks_of(parent, membership.mask(path))
        if known[k] and isinstance(tree, GateTree):
            gate = tree.gates[path].gate
            labels[k] ^= gate.inverted  # The shape is learned; the model inverts it again.
            own = _match_axis_order(axes, gate.axes, membership.sample)
            drawn[k] = reproject(gate.geometry, own, axes, swap=tuple(own) != gate.axes)
    positions = Positions(membership.sample)

    def read(places: Indices) -> Floats:
        return positions.read(axes, parent[places])

    example = Example.draw(membership.sample.name, read, labels, drawn, known, max_events, rng)
    return replace(
        example, ungated=membership.some_points(ROOT, axes, max_events) if plot.parent else None
    )


def _match_axis_order(wanted: Sequence[Axis], own: Sequence[Axis], sample: Sample) -> list[Axis]:
    """A sample's own axes, in the order of the plot's."""
    is_exchanged = counterpart(wanted[0], own) is not own[0] if wanted and own else False
    for order in (list(own), list(own)[::-1])[:: -1 if is_exchanged else 1]:
        if len(order) == len(wanted) and all(map(same_channel, wanted, order)):
            return order
    here, elsewhere = (" x ".join(axis.label for axis in axes) for axes in (own, wanted))
    raise InputError(
        f"{sample.title} has a gate on {here} that other examples have on {elsewhere}. Draw it on "
        "the same markers, or pass --rename OLD=NEW if they are the same."
    )


def _own_axes(plot: Plot, own: Sequence[Axis], sample: Sample) -> tuple[Axis, ...]:
    """The sample's channels and compensation, on the plot's scales."""
    pairs = zip(plot.axes, _match_axis_order(plot.axes, own, sample), strict=True)
    return tuple(replace(b, transform=a.transform, limits=a.limits) for a, b in pairs)


def _read_trees(
    cohort: Cohort, source: GateSet | LabelTree, readings: Readings
) -> tuple[Mapping[str, GateTree | LabelTree], list[Strategy], dict[str, str]]:
    """Return each sample's tree, the generalized strategies, and why any sample has no tree."""

    def read(sample: Sample) -> tuple[GateTree | LabelTree, Strategy]:
        tree = source.tree_for(sample)
        found = tree, generalize_axes(tree.strategy, sample)
        readings.trees.offer(sample.name, found, _POPULATION_BYTES * len(tree.strategy))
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


def _common_strategy(strategies: Sequence[Strategy], earlier: Strategy) -> tuple[Strategy, bool]:
    """Merge the examples' trees, and say whether their compensation matrices conflict."""
    union = Strategy.union([earlier, *strategies])
    populations, mixed = [], False
    for plot in union.plots:
        seen = [s[p].axes for s in strategies for p in plot.populations if p in s.by_path]
        is_settled = plot.populations[0] in earlier.by_path
        axes = list(plot.axes) if is_settled else []
        for axis in () if is_settled else plot.axes:
            versions = Counter(filter(None, (counterpart(axis, each) for each in seen)))
            marker = next((a.marker for a in versions if a.marker), "")
            mixed |= len({a.compensation for a in versions} - {None}) > 1
            axes.append(replace(versions.most_common(1)[0][0], marker=marker))
        populations += [replace(union[path], axes=tuple(axes)) for path in plot.populations]
    by_path = {population.path: population for population in populations}
    return Strategy(by_path[population.path] for population in union), mixed
