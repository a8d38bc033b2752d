"""A plot's examples in one frame: what every method learns from."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from gatewright.gates.frame import Frame
from gatewright.learn.examples.example import Example
from gatewright.learn.examples.gallery import Gallery
from gatewright.learn.examples.tracing import example_shapes
from gatewright.learn.geometry.fitting import fit_to_gains, gains_of
from gatewright.learn.geometry.outlines import Outline
from gatewright.learn.geometry.siblings import contested, separated

# Hand-drawn neighbours overlap by a sliver. Up to this share of the smaller, they are disjoint.
_SLIVER = 0.03
_SHRUNK = 0.85


class Lesson:
    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        clouds = [example.points for example in examples if example.events]
        dimensions = len(examples[0].points)
        self.frame = Frame.around(clouds) if clouds else Frame((0,) * dimensions, (1,) * dimensions)
        # One example's parent may be tight or sparse, and other samples lie well outside it.
        if above := [e.ancestor for e in examples if e.ancestor is not None and e.ancestor.size]:
            self.frame = self.frame.towards(above)
        names = (example.sample for example in examples)
        shapes = dict(zip(names, example_shapes(examples, self.frame), strict=True))
        self.gallery = Gallery.of(
            shapes, [each.picture(self.frame) for each in examples], self.frame
        )

    def adopt(self, population: int, outline: Outline) -> None:
        """Give every example this gate for a population."""
        shape = outline.shape(self.frame)
        rows = [list(row) for row in self.gallery.outlines]
        for row in rows:
            row[population] = Outline.of(shape, self.frame)
        self.gallery = replace(self.gallery, outlines=rows)

    @cached_property
    def disjoint(self) -> list[tuple[int, int]]:
        """The pairs of populations that shared no events."""
        shared = np.sum([(e.labels * e.weights) @ e.labels.T for e in self.examples], axis=0)
        sizes = np.diag(shared)
        pairs = itertools.combinations(range(len(sizes)), 2)
        return [(a, b) for a, b in pairs if shared[a, b] < _SLIVER * min(sizes[a], sizes[b])]

    def average_outlines(self) -> list[Outline]:
        """The static gates: the typical outlines, fitted to the mean of the signed distances.

        Where examples lie far apart that mean is narrower than any of them, and the gate is fitted
        to their events instead.
        """
        gallery, outlines = self.gallery, self._typical_outlines()
        outlines = [o.pinned(same) for o, same in zip(outlines, gallery.identical, strict=True)]
        fields = contested(gallery.mean_field, self.disjoint)
        gains = gains_of(fields, gallery.densities.mean(axis=0))
        usual_areas = np.einsum("ek,ekyx->k", gallery.votes, gallery.fields > 0)
        for k in np.flatnonzero((gallery.mean_field > 0).sum(axis=(1, 2)) < _SHRUNK * usual_areas):
            each = zip(gallery.votes[:, k], gallery.fields[:, k], gallery.densities, strict=True)
            gains[k] = sum(vote * gains_of(own[None], density)[0] for vote, own, density in each)
        fitted = fit_to_gains(outlines, gains)
        return separated(fitted, self.disjoint)

    def _typical_outlines(self) -> list[Outline]:
        """The outlines of the example nearest the mean, so that the edges they share stay so."""
        gallery = self.gallery
        distances = np.abs(gallery.fields - gallery.mean_field)
        misfit = np.einsum("ekyx,yx->ek", distances, gallery.densities.mean(axis=0))
        ranking = np.argsort(np.where(gallery.shown, misfit, 1).sum(axis=1), kind="stable")
        columns = ([gallery.outlines[e][k] for e in ranking] for k in range(len(misfit.T)))
        return [next(filter(None, column), Outline.nowhere(self.frame)) for column in columns]
