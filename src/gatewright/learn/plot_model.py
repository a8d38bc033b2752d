"""What was learned about one plot, and placing its gates on a new sample."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.gates.frame import Frame
from gatewright.gates.shapes import Shape
from gatewright.learn.clusters.example_mixture import (
    ExampleMixture,
    ReadMarkers,
    encloses_cluster,
    no_markers,
    typical_losses,
)
from gatewright.learn.confidence import score_gates
from gatewright.learn.examples.binned_examples import BinnedExamples
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.gate_fit import ExampleFit
from gatewright.learn.methods.protocol import Arrays, LearnedPlot, NewPlot, PlacementMethod
from gatewright.learn.methods.registry import METHODS, Method, check_method

UNSEEN = "no example has this population"
BORROWED = "no example has this population, gate borrowed"
NOT_FOUND = "population not found, static gate used"

CLUSTER = "encloses a cluster"
TAIL = "cuts a tail"
HELD_STILL = "held still"
UNJUDGED = "too few events to tell"


@dataclass(frozen=True)
class Placement:
    """A placed shape, with its score and reasons for doubt before its parent's are added."""

    shape: Shape
    score: float = 1.0
    reasons: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class PlotModel:
    """One plot's static gates, examples and networks. Sequences are indexed by population.

    Attributes
    ----------
    method
        The method that this plot uses, which may be simpler than the one the model was asked for.
    shapes
        The static gates, which also decide the kind of each predicted shape.
    disjoint
        The pairs of populations that must not overlap.
    borrowed
        The populations that no example had events in, and that have a counterpart's gate.
    arrays
        Network weights, by name.
    mixtures
        The examples' clusters, by the example's name. An example with few events has none.
    """

    populations: tuple[str, ...]
    method: Method
    frame: Frame
    shapes: tuple[Shape, ...]
    disjoint: tuple[tuple[int, int], ...]
    examples: BinnedExamples
    borrowed: tuple[int, ...]
    arrays: Arrays = field(default_factory=dict)
    mixtures: Mapping[str, ExampleMixture] = field(default_factory=dict)

    @property
    def unseen(self) -> list[int]:
        """The populations that had no events and no shape in any example."""
        return np.flatnonzero(~self.examples.has_gate.any(axis=0)).tolist()

    @property
    def gate_kinds(self) -> dict[str, str]:
        """For each population, what the examples show its gate to be, if the method goes by it."""
        if self.method == "align" and self.examples.held_still.all():
            return dict.fromkeys(self.populations, HELD_STILL)
        if self.method != "auto" or self.arrays:
            return {}
        is_cluster = encloses_cluster(self.mixtures.values(), len(self.populations))
        is_judged = ~np.isnan(typical_losses(self.mixtures.values(), len(self.populations)))
        kinds = np.select(
            [self.examples.held_still, is_cluster, is_judged], [HELD_STILL, CLUSTER, TAIL], UNJUDGED
        )
        return dict(zip(self.populations, kinds.tolist(), strict=True))

    def place(
        self,
        parent: Floats,
        ungated: Floats,
        locked: Collection[str],
        read_markers: ReadMarkers = no_markers,
    ) -> list[Placement]:
        """Place each gate, given the parent's events and some of the whole sample's."""
        return self._widen_for(parent)._place(parent, ungated, locked, read_markers)

    def _widen_for(self, parent: Floats) -> "PlotModel":
        """This model in a frame that holds the parent's events, if its method can change frames."""
        method = METHODS[self.method].wide_frame_method
        if method is None or not parent.size:
            return self
        frame = self.frame.widen_to_hold(parent)
        if frame == self.frame:
            return self
        examples = self.examples.reframe(self.frame, frame)
        return replace(self, method=check_method(method), frame=frame, examples=examples, arrays={})

    def _place(
        self, parent: Floats, ungated: Floats, locked: Collection[str], read_markers: ReadMarkers
    ) -> list[Placement]:
        histograms = PlotHistograms.of(self.frame, parent, ungated)
        is_locked = np.array([path in locked for path in self.populations])
        is_locked[self.unseen] = True
        nothing_to_move = is_locked.all() or not parent.size
        method = self._build_method("static") if nothing_to_move else self._own_method
        placed = method.place(NewPlot(parent, histograms, read_markers), is_locked)
        scores = score_gates(placed.proposal, histograms, self._example_fit)
        placements = [
            Placement(shape, score, reasons, (NOT_FOUND,) if not_found else ())
            for shape, (score, reasons), not_found in zip(
                placed.shapes, scores, placed.not_found, strict=True
            )
        ]
        for k in self.unseen:
            placements[k] = Placement(self.shapes[k], 0, flags=(UNSEEN,))
        for k in self.borrowed:
            placements[k] = replace(placements[k], score=placements[k].score / 2, flags=(BORROWED,))
        return placements

    @cached_property
    def _example_fit(self) -> ExampleFit:
        return ExampleFit.of(self.examples)

    @cached_property
    def _own_method(self) -> PlacementMethod:
        """Cached so that its networks are loaded once for all samples."""
        return self._build_method(self.method)

    def _build_method(self, method: Method) -> PlacementMethod:
        plot = LearnedPlot(
            self.frame, self.shapes, self.disjoint, self.examples, self.arrays, self.mixtures
        )
        return METHODS[method](plot)
