"""A plot's examples as a model keeps them: pictures and outlines, without events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS
from gatewright.gates.shapes import Shape
from gatewright.learn.examples.pictures import Picture
from gatewright.learn.geometry.outlines import REACH, Outline

_NEAR_ENOUGH = 0.6


@dataclass(frozen=True, eq=False)
class Gallery:
    """Sequences and arrays are by example and then by population."""

    names: tuple[str, ...]
    pictures: Sequence[Picture]
    outlines: Sequence[Sequence[Outline | None]]

    @classmethod
    def of(
        cls, shapes: Mapping[str, Sequence[Shape | None]], pictures: Sequence[Picture], frame: Frame
    ) -> "Gallery":
        """From each example's shapes, by its name."""
        outlines = [[Outline.of(s, frame) if s else None for s in row] for row in shapes.values()]
        return cls(tuple(shapes), pictures, outlines)

    def reframed(self, old: Frame, new: Frame) -> "Gallery":
        rows = ([each.shape(old) if each else None for each in row] for row in self.outlines)
        pictures = [picture.reframed(old, new) for picture in self.pictures]
        return self.of(dict(zip(self.names, rows, strict=True)), pictures, new)

    @cached_property
    def shown(self) -> Mask:
        return np.array([[outline is not None for outline in row] for row in self.outlines])

    @cached_property
    def fields(self) -> Floats:
        nowhere = np.full((BINS, BINS), -REACH, np.float32)
        return np.array([[o.field() if o else nowhere for o in row] for row in self.outlines])

    @cached_property
    def densities(self) -> Floats:
        return np.array([picture.density for picture in self.pictures])

    @cached_property
    def ancestor_densities(self) -> Floats:
        return np.array([picture.of_ancestor.density for picture in self.pictures])

    @cached_property
    def votes(self) -> Floats:
        """Each example's say on each population. A gate over a handful of events says little."""
        events = np.array([[picture.events] for picture in self.pictures])
        return shares(self.shown * (events + 1) / (events + 200))

    @cached_property
    def mean_field(self) -> Floats:
        return np.einsum("ek,ekyx->kyx", self.votes, self.fields)

    def nearer_outlines(self, outlines: list[Outline], fields: Floats) -> list[Outline]:
        """An example's outlines, shifted onto the fields, if these are too far off to bend."""

        def overlap(candidates: list[Outline]) -> float:
            own = np.array([outline.field() > 0 for outline in candidates])
            return float((own & inside).sum() / (own | inside).sum())

        def centre(areas: Mask) -> Floats:
            return np.argwhere(areas).mean(axis=0)[:0:-1] / BINS

        inside = fields > 0
        if not inside.any() or overlap(outlines) > _NEAR_ENOUGH:
            return outlines
        choices = [outlines]
        for row, own in zip(self.outlines, self.fields > 0, strict=True):
            if all(row) and own.any():
                shift = centre(inside) - centre(own)
                choices.append([each.moved(each.vertices + shift) for each in row if each])
        return max(choices, key=overlap)

    @cached_property
    def identical(self) -> Mask:
        """For each population, whether all examples that have it have the very same gate."""
        differences = np.abs(self.fields - self.mean_field).max(axis=(2, 3))
        return (differences * self.shown).max(axis=0) < 1e-4

    @property
    def held_still(self) -> Mask:
        """Whether the analyst had the chance to move each gate, and did not."""
        return self.identical & (self.shown.sum(axis=0) > 1)


def shares(weights: Floats) -> Floats:
    """Weights that sum to 1 over the examples, or to 0 where no example has any."""
    return (weights / np.maximum(weights.sum(axis=0), 1e-30)).astype(np.float32)
