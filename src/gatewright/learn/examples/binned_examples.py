"""A plot's examples as a model keeps them: histograms and outlines, without events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS
from gatewright.gates.outlines import MAX_DISTANCE, Outline
from gatewright.gates.shapes import Shape
from gatewright.learn.examples.plot_histograms import PlotHistograms

# Intersection over union with the target. Fitting is a local search, and needs a start this close.
_MIN_OVERLAP = 0.6


@dataclass(frozen=True, eq=False)
class BinnedExamples:
    """Sequences and arrays are indexed by example and then by population.

    Gates that are `inherited` from a group may be the same in all examples, yet are not held still.
    """

    names: tuple[str, ...]
    histograms: Sequence[PlotHistograms]
    outlines: Sequence[Sequence[Outline | None]]
    inherited: bool = False

    @classmethod
    def of(
        cls,
        shapes: Mapping[str, Sequence[Shape | None]],
        histograms: Sequence[PlotHistograms],
        frame: Frame,
    ) -> "BinnedExamples":
        """Build from each example's shapes, keyed by the example's name."""
        outlines = [[Outline.of(s, frame) if s else None for s in row] for row in shapes.values()]
        return cls(tuple(shapes), histograms, outlines)

    def reframe(self, old: Frame, new: Frame) -> "BinnedExamples":
        rows = ([each.shape(old) if each else None for each in row] for row in self.outlines)
        histograms = [histograms.reframe(old, new) for histograms in self.histograms]
        reframed = self.of(dict(zip(self.names, rows, strict=True)), histograms, new)
        return replace(reframed, inherited=self.inherited)

    def select(self, examples: Sequence[int]) -> "BinnedExamples":
        return replace(
            self,
            names=tuple(self.names[e] for e in examples),
            histograms=[self.histograms[e] for e in examples],
            outlines=[self.outlines[e] for e in examples],
        )

    @cached_property
    def has_gate(self) -> Mask:
        return np.array([[outline is not None for outline in row] for row in self.outlines])

    @cached_property
    def fields(self) -> Floats:
        outside = np.full((BINS, BINS), -MAX_DISTANCE, np.float32)
        return np.array([[o.field() if o else outside for o in row] for row in self.outlines])

    @cached_property
    def densities(self) -> Floats:
        return np.array([histograms.density for histograms in self.histograms])

    @cached_property
    def ungated_densities(self) -> Floats:
        return np.array([histograms.ungated.density for histograms in self.histograms])

    @cached_property
    def example_weights(self) -> Floats:
        """Each example's weight for each population. A gate on few events counts for little."""
        events = np.array([[histograms.events] for histograms in self.histograms])
        return normalize_weights(self.has_gate * (events + 1) / (events + 200))

    @cached_property
    def mean_field(self) -> Floats:
        return np.einsum("ek,ekyx->kyx", self.example_weights, self.fields)

    def starting_outlines(self, outlines: list[Outline], fields: Floats) -> list[Outline]:
        """Where to start fitting: `outlines` or, if far off, an example's moved onto `fields`."""

        def overlap(candidates: list[Outline]) -> float:
            own = np.array([outline.field() > 0 for outline in candidates])
            return float((own & inside).sum() / (own | inside).sum())

        def centre(areas: Mask) -> Floats:
            return np.argwhere(areas).mean(axis=0)[:0:-1] / BINS

        inside = fields > 0
        if not inside.any() or overlap(outlines) > _MIN_OVERLAP:
            return outlines
        choices = [outlines]
        for row, own in zip(self.outlines, self.fields > 0, strict=True):
            if all(row) and own.any():
                shift = centre(inside) - centre(own)
                choices.append([each.with_vertices(each.vertices + shift) for each in row if each])
        return max(choices, key=overlap)

    @cached_property
    def identical(self) -> Mask:
        """For each population, whether all examples that have it have the very same gate."""
        differences = np.abs(self.fields - self.mean_field).max(axis=(2, 3))
        return (differences * self.has_gate).max(axis=0) < 1e-4

    @property
    def held_still(self) -> Mask:
        """For each population, whether two or more examples have it, all with the same gate."""
        return self.identical & (self.has_gate.sum(axis=0) > 1) & (not self.inherited)


def normalize_weights(weights: Floats) -> Floats:
    """Weights that sum to 1 over the examples, or to 0 where no example has any."""
    return (weights / np.maximum(weights.sum(axis=0), 1e-30)).astype(np.float32)
