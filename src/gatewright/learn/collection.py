"""Reading gated samples into each plot's examples, one sample at a time."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gatewright.core.axis import Axis
from gatewright.core.channels import is_time, name_key
from gatewright.core.cohort import Cohort
from gatewright.core.errors import InputError
from gatewright.core.gate import Gate
from gatewright.core.gate_set import GateSet, GateTree
from gatewright.core.labels import LabelTree
from gatewright.core.membership import Membership
from gatewright.core.progress import Progress
from gatewright.core.sample import Sample
from gatewright.core.shapes import Shape
from gatewright.core.strategy import Plot, Strategy
from gatewright.learn.examples import Example
from gatewright.learn.matrices import Matrices, in_general
from gatewright.learn.outlines import reprojected
from gatewright.learn.scale_check import Spread, refuse_constant, refuse_other_scale

# Events kept per plot: shared among the examples, within these bounds for each.
_EVENT_BUDGET, _FEWEST_KEPT, _MOST_KEPT = 1_000_000, 5_000, 60_000


@dataclass(frozen=True, eq=False)
class Collection:
    """Everything that training needs from the samples.

    Attributes
    ----------
    strategy
        The tree, with one set of axes a plot.
    gates
        A gate of each population as drawn, for what is copied and not learned.
    """

    strategy: Strategy
    gates: Mapping[str, Gate]
    examples: Mapping[Plot, list[Example]]
    spreads: Mapping[Axis, Spread]
    matrices: Matrices
    samples: tuple[str, ...]
    failures: Mapping[str, str]
    skipped: Mapping[str, str]


def is_learnable(plot: Plot) -> bool:
    return len(plot.axes) in (1, 2)


def collect(
    cohort: Cohort,
    source: GateSet | LabelTree,
    populations: Sequence[str],
    seed: int,
    progress: Progress,
) -> Collection:
    failures: dict[str, str] = {}
    if isinstance(source, LabelTree):
        strategy, gates, skipped, matrices = source.strategy, {}, {}, Matrices()
        trees: Mapping[str, GateTree | LabelTree] = dict.fromkeys(cohort, source)
    else:
        drawn, failures = cohort.process(lambda s: _drawn_tree(source, s), "Matching samples")
        trees = {name: tree for name, (tree, _) in drawn.items()}
        general = [strategy for _, strategy in drawn.values()]
        strategy, mixed = _common_strategy(general)
        matrices = Matrices.listed(source.listed, mixed=mixed)
        gates = {p: g.gate for tree, _ in drawn.values() for p, g in tree.gates.items()}
        skipped = {p: why for tree, _ in drawn.values() for p, why in tree.skipped.items()}
        skipped = {path: why for path, why in skipped.items() if path not in strategy}
    strategy = strategy.leading_to(populations) if populations and trees else strategy
    plots = [plot for plot in strategy.plots if is_learnable(plot)]
    most = int(np.clip(_EVENT_BUDGET // len(cohort), _FEWEST_KEPT, _MOST_KEPT))

    def read(sample: Sample) -> tuple[dict[Plot, Example], dict[Axis, Spread]]:
        return read_examples(sample, trees[sample.name].within(strategy), plots, most, seed)

    results, unread = cohort.select(trees).process(read, "Reading examples", progress)
    failures |= unread
    axes = dict.fromkeys(axis for _, found in results.values() for axis in found)
    spreads = {
        axis: Spread.typical([found[axis] for _, found in results.values() if axis in found])
        for axis in axes
    }
    for name, (_, found) in list(results.items()):
        try:
            for axis, spread in found.items():
                refuse_other_scale(name, axis, spread, spreads[axis])
        except InputError as error:
            failures[name] = str(error)
            del results[name]
    if not results:
        raise InputError("\n".join(["No sample can be learned from.", *failures.values()]))
    examples = {p: [found[p] for found, _ in results.values() if p in found] for p in plots}
    examples = {plot: found for plot, found in examples.items() if found}
    return Collection(
        strategy, gates, examples, spreads, matrices, tuple(results), failures, skipped
    )


def read_examples(
    sample: Sample, tree: GateTree | LabelTree, plots: Sequence[Plot], most: int, seed: int
) -> tuple[dict[Plot, Example], dict[Axis, Spread]]:
    """A sample's example of each plot that it has, and its spread on their axes."""
    shown = {plot: [p for p in plot.populations if p in tree.strategy] for plot in plots}
    own_axes = {
        plot: _own_axes(plot, tree.strategy[paths[0]].axes, sample)
        for plot, paths in shown.items()
        if paths
    }
    membership = tree.membership(sample, (axis for axes in own_axes.values() for axis in axes))
    rng = np.random.default_rng([seed, zlib.crc32(sample.name.encode(errors="replace"))])
    examples, spreads = {}, {}
    for plot, axes in own_axes.items():
        examples[plot] = _example(membership, tree, plot, axes, most, rng)
        for axis, own in zip(plot.axes, axes, strict=True):
            refuse_constant(sample, own, membership.positions[own])
            if spread := Spread.of(membership.positions[own]):
                spreads[axis] = spread
    return examples, spreads


def _example(
    membership: Membership,
    tree: GateTree | LabelTree,
    plot: Plot,
    axes: tuple[Axis, ...],
    most: int,
    rng: np.random.Generator,
) -> Example:
    parent = membership.events[plot.parent]
    labels = np.zeros((len(plot.populations), len(parent)), dtype=bool)
    known = [path in membership.events for path in plot.populations]
    drawn: list[Shape | None] = [None] * len(known)
    for k, path in enumerate(plot.populations):
        if known[k]:
            labels[k] = membership.mask(path)[parent]
        if known[k] and isinstance(tree, GateTree):
            gate = tree.gates[path].gate
            labels[k] ^= gate.inverted  # The shape is learned; the model inverts it again.
            own = _in_order(axes, gate.axes, membership.sample)
            drawn[k] = reprojected(gate.geometry, own, axes, swap=tuple(own) != gate.axes)
    points = membership.points(plot.parent, axes)
    return Example.draw(membership.sample.name, points, labels, drawn, known, most, rng)


def _same_channel(a: Axis, b: Axis) -> bool:
    if a.marker and b.marker:
        return name_key(a.marker) == name_key(b.marker)
    return bool({name_key(a.channel), name_key(a.label)} & {name_key(b.channel), name_key(b.label)})


def _in_order(wanted: Sequence[Axis], own: Sequence[Axis], sample: Sample) -> list[Axis]:
    """A sample's own axes, in the order of the plot's."""
    for order in (list(own), list(own)[::-1]):
        if len(order) == len(wanted) and all(map(_same_channel, wanted, order)):
            return order
    here, elsewhere = (" x ".join(axis.label for axis in axes) for axes in (own, wanted))
    raise InputError(
        f"{sample.title} has a gate on {here} that other examples have on {elsewhere}. Draw it on "
        "the same markers, or pass --rename OLD=NEW if they are the same."
    )


def _own_axes(plot: Plot, own: Sequence[Axis], sample: Sample) -> tuple[Axis, ...]:
    """The sample's channels and compensation, on the plot's scales."""
    pairs = zip(plot.axes, _in_order(plot.axes, own, sample), strict=True)
    return tuple(replace(b, transform=a.transform, limits=a.limits) for a, b in pairs)


def _drawn_tree(source: GateSet, sample: Sample) -> tuple[GateTree, Strategy]:
    """A sample's gates, and its tree with nothing in the axes that is particular to it."""
    tree = source.tree_for(sample)

    def general(axis: Axis) -> Axis:
        gain = None if is_time(axis.channel) else axis.gain
        return replace(axis, compensation=in_general(axis.compensation, sample), gain=gain)

    return tree, Strategy(replace(p, axes=tuple(map(general, p.axes))) for p in tree.strategy)


def _common_strategy(strategies: Sequence[Strategy]) -> tuple[Strategy, bool]:
    """One tree for all examples, and whether their compensation differs irreconcilably."""
    union = Strategy.union(strategies)
    populations, mixed = [], False
    for plot in union.plots:
        seen = [s[p].axes for s in strategies for p in plot.populations if p in s]
        axes = []
        for axis in plot.axes:
            versions = Counter(a for each in seen for a in each if _same_channel(a, axis))
            marker = next((a.marker for a in versions if a.marker), "")
            mixed |= len({a.compensation for a in versions} - {None}) > 1
            axes.append(replace(versions.most_common(1)[0][0], marker=marker))
        populations += [replace(union[path], axes=tuple(axes)) for path in plot.populations]
    by_path = {population.path: population for population in populations}
    return Strategy(by_path[population.path] for population in union), mixed
