"""What the methods share: fitting the static shapes to the distance fields that they propose."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.outlines import Outline
from gatewright.gates.shapes import Shape
from gatewright.gates.siblings import resolve_overlaps, separate_outlines
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.geometry.fitting import fit_to_fields
from gatewright.learn.geometry.piles import find_piles, holding_piles
from gatewright.learn.methods.protocol import (
    LearnedPlot,
    NewPlot,
    PlacedShapes,
    Proposal,
    TrainingTask,
)


class FieldMethod(ABC):
    """A `PlacementMethod` that only has to `propose`. By default it trains nothing."""

    needs_all_events: ClassVar[bool] = False
    trains_networks: ClassVar[bool] = False
    uses_mixtures: ClassVar[bool] = False
    method_in_runs: ClassVar[str | None] = None
    wide_frame_method: ClassVar[str | None] = None

    def __init__(self, plot: LearnedPlot) -> None:
        self.plot = plot

    @classmethod
    def training_fallback(cls, training: TrainingSet) -> str | None:
        return None

    @classmethod
    def training_tasks(
        cls, training: TrainingSet, populations: Sequence[str], epochs: int | None, seed: int
    ) -> list[TrainingTask]:
        return []

    @abstractmethod
    def propose(self, new: NewPlot) -> Proposal:
        """Where the gates belong on a new sample's plot."""

    def place(self, new: NewPlot, locked: Mask) -> PlacedShapes:
        proposal, static = self.propose(new), self.plot.examples.mean_field
        not_found = (proposal.fields.max(axis=(1, 2)) <= 0) & (static.max(axis=(1, 2)) > 0)
        fixed = locked | proposal.keeps_static | not_found
        proposal.fields[fixed] = static[fixed]
        shapes = self.fit_shapes(proposal.fields, new, fixed)
        return PlacedShapes(shapes, proposal, not_found)

    def fit_shapes(self, fields: Floats, new: NewPlot, fixed: Mask) -> list[Shape]:
        """Move and bend the static shapes onto the fields, except those that are `fixed`."""
        plot = self.plot
        if fixed.all():
            return list(plot.static_shapes)
        outlines = [
            Outline.of(shape, plot.frame).with_fixed(is_fixed)
            for shape, is_fixed in zip(plot.static_shapes, fixed, strict=True)
        ]
        if not any(each.fixed or each.is_box for each in outlines):
            outlines = plot.examples.starting_outlines(outlines, fields)
        fields, piles = resolve_overlaps(fields, plot.disjoint), find_piles(new.parent)
        fitted = fit_to_fields(outlines, fields, new.histograms.density)
        fitted = separate_outlines(fitted, plot.disjoint)
        # Corners are paired with those that the fit started from, which may be an example's.
        return [
            static if end.fixed else holding_piles(end.shape(plot.frame), start.source_shape, piles)
            for start, end, static in zip(outlines, fitted, plot.static_shapes, strict=True)
        ]


def average_fields(weights: Floats, fields: Floats) -> tuple[Floats, Floats]:
    """The weighted mean of the examples' fields, and their mean absolute deviation from it."""
    mean = np.einsum("ek,ekyx->kyx", weights, fields)
    mean[~weights.any(axis=0)] = fields.min()
    return mean, np.einsum("ek,ekyx->kyx", weights, np.abs(fields - mean))
