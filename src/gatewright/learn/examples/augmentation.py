"""New plots from old, made by moving events and not pixels."""

from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, kernel
from gatewright.gates.histograms import density_image, histogram
from gatewright.learn.examples.lesson import Lesson
from gatewright.learn.geometry.outlines import REACH

_KNOTS = 6
_SHIFT, _STRETCH, _BEND = 0.03, 0.06, 0.015
_ABUNDANCE = 0.35
_IMAGE_EVENTS = (500, 30_000)
PROBES, _EMPTY_PROBES = 768, 128


@dataclass(frozen=True, eq=False)
class _Source:
    """An example in the unit square, and the probes at which the loss is taken."""

    points: Floats
    weights: Floats
    groups: Indices
    probes: Floats
    probe_weights: Floats
    distances: Floats
    shown: Floats


class Augmenter:
    """Draws batches of warped, reweighted and resampled examples."""

    def __init__(self, lesson: Lesson, rng: np.random.Generator) -> None:
        self._rng = rng
        usable = [index for index, example in enumerate(lesson.examples) if example.events]
        self._sources = [self._source(lesson, index) for index in usable]
        chances = lesson.gallery.votes[usable].sum(axis=1)
        self._chances = chances / chances.sum()

    def batch(self, size: int) -> list[Floats]:
        """Images, probes, the probes' signed distances and weights, and who has each population."""
        chosen = self._rng.choice(len(self._sources), size, p=self._chances)
        views = [self._view(self._sources[index]) for index in chosen]
        return [np.array(part, np.float32) for part in zip(*views, strict=True)]

    def _source(self, lesson: Lesson, index: int) -> _Source:
        example = lesson.examples[index]
        points = lesson.frame.to_unit(example.points)
        # Probe each population about as much as the parent, and its boundary most of all.
        distances = _distances(lesson, index, points)
        distances = np.where(example.labels, 1, -1) * np.abs(distances)
        near = np.exp(-np.abs(distances) / 0.03) + 0.1 * example.labels
        focus = (near / (near @ example.weights + 1e-9)[:, None]).mean(axis=0)
        chances = (focus + 0.3 / example.events) * example.weights
        chances /= chances.sum()
        picked = self._rng.choice(len(chances), 16 * PROBES, p=chances)
        empty = self._rng.random((2, 16 * _EMPTY_PROBES), np.float32)
        order = self._rng.permutation(len(picked) + empty.shape[1])
        weights = np.append(example.weights[picked] / chances[picked], np.zeros(empty.shape[1]))
        return _Source(
            points,
            example.weights,
            example.groups,
            np.hstack([points[:, picked], empty])[:, order],
            (weights / weights.mean())[order],
            np.hstack([distances[:, picked], _distances(lesson, index, empty)])[:, order],
            lesson.gallery.shown[index],
        )

    def _view(self, source: _Source) -> tuple[Floats, ...]:
        rng = self._rng
        places = np.linspace(0, 1, _KNOTS)
        knots = places + rng.uniform(0, 1.5) * (
            rng.normal(0, _SHIFT, (2, 1))
            + rng.normal(0, _STRETCH, (2, 1)) * (places - 0.5)
            + rng.normal(0, _BEND, (2, _KNOTS))
        )
        wanted = np.exp(rng.uniform(*np.log(_IMAGE_EVENTS))) * rng.choice([1, 5])
        events = self._window(len(source.weights), int(wanted))
        abundance = rng.lognormal(0, _ABUNDANCE, int(source.groups.max()) + 1)
        weights = source.weights[events] * abundance[source.groups[events]]
        counts = histogram(_warped(source.points[:, events], knots), weights)
        probes = self._window(len(source.probe_weights), PROBES + _EMPTY_PROBES)
        return (
            density_image(counts, len(weights)),
            _warped(source.probes[:, probes], knots).T,
            source.distances[:, probes],
            source.probe_weights[probes],
            source.shown,
        )

    def _window(self, available: int, wanted: int) -> slice:
        """Events are shuffled, so any run of them is a random draw."""
        start = int(self._rng.integers(max(available - wanted, 0) + 1))
        return slice(start, start + wanted)


def _distances(lesson: Lesson, index: int, points: Floats) -> Floats:
    nowhere = np.full(points.shape[1], -REACH)
    return np.array([o.distances(points) if o else nowhere for o in lesson.gallery.outlines[index]])


@kernel
def _warped(points: Floats, knots: Floats) -> Floats:
    """Each axis through the piecewise-linear map that takes even steps to `knots`."""
    moved = np.empty(points.shape, np.float32)
    pieces = knots.shape[1] - 1
    for axis in range(2):
        for event in range(points.shape[1]):
            place = points[axis, event] * pieces
            piece = min(int(place), pieces - 1)
            start, end = knots[axis, piece], knots[axis, piece + 1]
            moved[axis, event] = min(max(start + (place - piece) * (end - start), 0.0), 1.0)
    return moved
