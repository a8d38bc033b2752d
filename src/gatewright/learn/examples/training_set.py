"""A plot's examples in one frame: what every method learns from."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gatewright.gates.frame import Frame
from gatewright.gates.outlines import Outline
from gatewright.gates.siblings import resolve_overlaps, separate_outlines
from gatewright.learn.examples.binned_examples import BinnedExamples
from gatewright.learn.examples.example import Example, frame_around
from gatewright.learn.examples.tracing import example_shapes
from gatewright.learn.geometry.fitting import fit_to_gains, gain_images

# A share of the smaller population. Hand-drawn neighbours overlap a little, yet count as disjoint.
_MAX_DISJOINT_OVERLAP = 0.03
# The averaged gate's area over the examples' mean area. Below it, averaging has shrunk the gate.
_MIN_AREA_RATIO = 0.85


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """A plot's `examples` with their events, the `frame` around them, and their `binned` form."""

    examples: Sequence[Example]
    frame: Frame
    binned: BinnedExamples

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "TrainingSet":
        frame = frame_around(examples)
        names = (example.sample for example in examples)
        shapes = dict(zip(names, example_shapes(examples, frame), strict=True))
        histograms = [each.histograms(frame) for each in examples]
        return cls(examples, frame, BinnedExamples.of(shapes, histograms, frame))

    @property
    def examples_with_events(self) -> int:
        return sum(bool(example.events) for example in self.examples)

    def without(self, misfits: Sequence[int]) -> "TrainingSet":
        """Drop examples whose inherited gates do not fit, and let the others' gates move.

        The frame stays, since other samples will lie where these did.
        """
        kept = [e for e in range(len(self.examples)) if e not in misfits]
        binned = replace(self.binned.select(kept), inherited=True)
        return replace(self, examples=[self.examples[e] for e in kept], binned=binned)

    def with_gate(self, population: int, outline: Outline) -> "TrainingSet":
        """Give every example this gate for a population."""
        shape = outline.shape(self.frame)
        rows = [list(row) for row in self.binned.outlines]
        for row in rows:
            row[population] = Outline.of(shape, self.frame)
        return replace(self, binned=replace(self.binned, outlines=rows))

    @cached_property
    def disjoint(self) -> list[tuple[int, int]]:
        """The pairs of populations that shared no events, in the examples that have both."""
        shared = np.array([(e.labels * e.weights) @ e.labels.T for e in self.examples])
        has = np.array([example.has_population for example in self.examples])
        # Each population's events, in the examples that have the other one too.
        sizes = np.diagonal(shared, axis1=1, axis2=2).T @ has
        return [
            (a, b)
            for a, b in itertools.combinations(range(len(sizes)), 2)
            if shared[:, a, b].sum() < _MAX_DISJOINT_OVERLAP * min(sizes[a, b], sizes[b, a])
        ]

    @cached_property
    def average_outlines(self) -> list[Outline]:
        """The static gates: the typical outlines, fitted to the mean of the signed distances.

        Where examples lie far apart that mean is narrower than any of them, and the gate is fitted
        to their events instead.
        """
        binned, outlines = self.binned, self._typical_outlines()
        outlines = [o.with_fixed(same) for o, same in zip(outlines, binned.identical, strict=True)]
        fields = resolve_overlaps(binned.mean_field, self.disjoint)
        gains = gain_images(fields, binned.densities.mean(axis=0))
        usual_areas = np.einsum("ek,ekyx->k", binned.example_weights, binned.fields > 0)
        for k in np.flatnonzero(
            (binned.mean_field > 0).sum(axis=(1, 2)) < _MIN_AREA_RATIO * usual_areas
        ):
            each = zip(
                binned.example_weights[:, k], binned.fields[:, k], binned.densities, strict=True
            )
            gains[k] = sum(
                weight * gain_images(own[None], density)[0] for weight, own, density in each
            )
        fitted = fit_to_gains(outlines, gains)
        return separate_outlines(fitted, self.disjoint)

    def _typical_outlines(self) -> list[Outline]:
        """The outlines of the example nearest the mean, so that shared edges stay shared."""
        binned = self.binned
        distances = np.abs(binned.fields - binned.mean_field)
        misfit = np.einsum("ekyx,yx->ek", distances, binned.densities.mean(axis=0))
        ranking = np.argsort(np.where(binned.has_gate, misfit, 1).sum(axis=1), kind="stable")
        columns = ([binned.outlines[e][k] for e in ranking] for k in range(len(misfit.T)))
        return [next(filter(None, column), Outline.empty(self.frame)) for column in columns]
