"""What training gives, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from gatewright.data.axis import Axis
from gatewright.gates.gate import Gate
from gatewright.gates.provenance import Provenance
from gatewright.gates.scale_check import Spread
from gatewright.gates.strategy import Strategy
from gatewright.learn.control_tails import EdgeShares
from gatewright.learn.matrices import Matrices
from gatewright.learn.methods.registry import Method
from gatewright.learn.plot_model import PlotModel
from gatewright.learn.time_gates import TimeGate, without_time


@dataclass(frozen=True, eq=False, repr=False)
class LearnedTree:
    """What was learned from the examples: their gates and histograms, and none of their events.

    Attributes
    ----------
    strategy
        The tree, with the axes of each plot.
    method
        The placement method that was asked for. A plot may have fallen back to another.
    plots
        What was learned about each plot.
    spreads
        Where the examples' events lie on each axis, to notice a sample on another scale.
    matrices
        Which spillover matrix each sample gets.
    gates
        Each population's static gate.
    locked
        The populations whose static gate is never moved.
    examples
        The samples that it learned from.
    failures
        Why any other sample was not.
    notes
        Populations that were left out, and how training went.
    provenance
        Where its gates came from, and its seed.
    time_gates
        The gates on time that span each sample's run. Their plots are learned without that axis.
    edge_shares
        By population and example, the shares of events above the gate's thresholds.
    """

    strategy: Strategy
    method: Method
    gates: Mapping[str, Gate]
    plots: tuple[PlotModel, ...]
    locked: tuple[str, ...]
    spreads: Mapping[Axis, Spread]
    matrices: Matrices
    examples: tuple[str, ...]
    failures: Mapping[str, str]
    notes: tuple[str, ...]
    provenance: Provenance
    time_gates: Mapping[str, TimeGate] = field(default_factory=dict)
    edge_shares: Mapping[str, Mapping[str, EdgeShares]] = field(default_factory=dict)

    def learned_axes(self, population: str) -> tuple[Axis, ...]:
        """The axes of a population's plot in `plots`."""
        axes = self.strategy.by_path[population].axes
        return without_time(axes) if population in self.time_gates else axes


Tree = TypeVar("Tree", bound=LearnedTree)


def with_paths(model: Tree, paths: Mapping[str, str], strategy: Strategy) -> Tree:
    """The model with its populations at other paths, which are those of `strategy`."""
    plots = (
        replace(plot, populations=tuple(paths[path] for path in plot.populations))
        for plot in model.plots
    )
    return replace(
        model,
        strategy=strategy,
        gates={paths[path]: each.with_operands_at(paths) for path, each in model.gates.items()},
        plots=tuple(plots),
        locked=tuple(paths[path] for path in model.locked),
        time_gates={paths[path]: each for path, each in model.time_gates.items()},
        edge_shares={paths[path]: each for path, each in model.edge_shares.items()},
    )
