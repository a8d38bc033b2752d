"""A plot's examples in one frame: what every method learns from."""

import itertools
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gatewright.core.arrays import Floats
from gatewright.learn.examples import Example
from gatewright.learn.fitting import fit_to_fields
from gatewright.learn.frame import Frame
from gatewright.learn.images import BINS, smooth_density
from gatewright.learn.outlines import REACH, Outline
from gatewright.learn.siblings import contested, separated
from gatewright.learn.tracing import example_outlines

# Hand-drawn neighbours overlap by a sliver. Up to this share of the smaller, they are disjoint.
_SLIVER = 0.03


class Lesson:
    """Arrays are by example and then by population."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        clouds = [example.points for example in examples if example.events]
        dimensions = len(examples[0].points)
        self.frame = Frame.around(clouds) if clouds else Frame((0,) * dimensions, (1,) * dimensions)
        self.outlines = example_outlines(examples, self.frame)
        self.shown = np.array([[outline is not None for outline in row] for row in self.outlines])
        self.counts = np.array([example.histogram(self.frame) for example in examples])

    @cached_property
    def fields(self) -> Floats:
        nowhere = np.full((BINS, BINS), -REACH, np.float32)
        return np.array([[o.field() if o else nowhere for o in row] for row in self.outlines])

    @cached_property
    def votes(self) -> Floats:
        """Each example's say on each population. A gate over a handful of events says little."""
        events = np.array([[example.events] for example in self.examples])
        votes = self.shown * (events + 1) / (events + 200)
        return votes / np.maximum(votes.sum(axis=0), 1e-9)

    @cached_property
    def disjoint(self) -> list[tuple[int, int]]:
        """The pairs of populations that shared no events."""
        shared = sum((e.labels * e.weights) @ e.labels.T for e in self.examples) + np.zeros((1, 1))
        sizes = np.diag(shared)
        pairs = itertools.combinations(range(len(sizes)), 2)
        return [(a, b) for a, b in pairs if shared[a, b] < _SLIVER * min(sizes[a], sizes[b])]

    @cached_property
    def mean_field(self) -> Floats:
        return np.einsum("ek,ekyx->kyx", self.votes, self.fields).astype(np.float32)

    @cached_property
    def mean_density(self) -> Floats:
        pairs = zip(self.counts, self.examples, strict=True)
        return np.mean([smooth_density(counts, each.events) for counts, each in pairs], axis=0)

    @cached_property
    def typical_outlines(self) -> list[Outline]:
        """The outlines of the example nearest the mean, so that the edges they share stay so."""
        misfit = np.einsum("ekyx,yx->ek", np.abs(self.fields - self.mean_field), self.mean_density)
        ranking = np.argsort(np.where(self.shown, misfit, 1).sum(axis=1), kind="stable")
        columns = ([self.outlines[e][k] for e in ranking] for k in range(self.shown.shape[1]))
        return [next(filter(None, column), Outline.nowhere(self.frame)) for column in columns]

    @cached_property
    def held_still(self) -> list[bool]:
        """Whether all examples that have a population have the very same gate."""
        return [
            bool(np.abs(self.fields[self.shown[:, k], k] - mean).max(initial=0) < 1e-5)
            for k, mean in enumerate(self.mean_field)
        ]

    @cached_property
    def average_outlines(self) -> list[Outline]:
        """The static gates: the typical outlines, fitted to the mean of the signed distances."""
        if all(self.held_still):
            return separated(self.typical_outlines, self.disjoint)
        fields = contested(self.mean_field, self.disjoint)
        fitted = fit_to_fields(self.typical_outlines, fields, self.mean_density)
        return separated(fitted, self.disjoint)
