"""What training gives, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass

from gatewright.data.axis import Axis
from gatewright.gates.gate import Gate
from gatewright.gates.provenance import Provenance
from gatewright.gates.scale_check import Spread
from gatewright.gates.strategy import Strategy
from gatewright.learn.matrices import Matrices
from gatewright.learn.methods.registry import Method
from gatewright.learn.plot_model import PlotModel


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
