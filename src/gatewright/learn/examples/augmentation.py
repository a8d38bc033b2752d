"""Data augmentation for the small U-Net. It moves events, not pixels, and bins them afterwards."""

from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, kernel
from gatewright.gates.histograms import density_image, histogram, smooth_density
from gatewright.gates.outlines import MAX_DISTANCE
from gatewright.learn.examples.training_set import TrainingSet

# Points along each axis that define a piecewise-linear warp. Few, so that warps are smooth.
_KNOTS = 6
# Frames: the standard deviation of a whole axis's shift, which imitates drift.
_SHIFT_SD = 0.03
# The standard deviation of an axis's relative stretch, which imitates a change in gain.
_STRETCH_SD = 0.06
# Frames: the standard deviation of each knot's own shift, which imitates uneven staining.
_BEND_SD = 0.015
# The standard deviation of a population's log abundance, which must not move its gate.
_ABUNDANCE_SD = 0.35
# The range of events in an image, so that the network sees both sparse and dense plots.
_IMAGE_EVENTS = (500, 30_000)
# Events in each image at which the loss is taken. Using all of them would be slow.
_PROBES = 768
# Further probes anywhere in the frame, so that the field is also trained where there are no events.
_EMPTY_PROBES = 128


@dataclass(frozen=True, eq=False)
class _Source:
    """An example in the unit square, and the probes at which the loss is taken."""

    points: Floats
    weights: Floats
    label_groups: Indices
    probes: Floats
    probe_weights: Floats
    distances: Floats
    has_gate: Floats


class Augmenter:
    """Draws batches of warped, reweighted and resampled examples."""

    def __init__(self, training: TrainingSet, rng: np.random.Generator) -> None:
        self._rng = rng
        usable = [index for index, example in enumerate(training.examples) if example.events]
        self._sources = [self._prepare(training, index) for index in usable]
        chances = training.binned.example_weights[usable].sum(axis=1)
        self._chances = chances / chances.sum()

    def batch(self, size: int) -> list[Floats]:
        """Return images, probes, their signed distances, their weights, and `has_gate`."""
        chosen = self._rng.choice(len(self._sources), size, p=self._chances)
        augmented = [self._augment(self._sources[index]) for index in chosen]
        return [np.array(part, np.float32) for part in zip(*augmented, strict=True)]

    def _prepare(self, training: TrainingSet, index: int) -> _Source:
        example = training.examples[index]
        points = training.frame.to_unit(example.points)
        # Probe each population about as much as the parent, and its boundary most of all.
        distances = _signed_distances(training, index, points)
        distances = np.where(example.labels, 1, -1) * np.abs(distances)
        near = np.exp(-np.abs(distances) / 0.03) + 0.1 * example.labels
        focus = (near / (near @ example.weights + 1e-9)[:, None]).mean(axis=0)
        chances = (focus + 0.3 / example.events) * example.weights
        chances /= chances.sum()
        picked = self._rng.choice(len(chances), 16 * _PROBES, p=chances)
        empty = self._rng.random((2, 16 * _EMPTY_PROBES), np.float32)
        order = self._rng.permutation(len(picked) + empty.shape[1])
        weights = np.append(example.weights[picked] / chances[picked], np.zeros(empty.shape[1]))
        return _Source(
            points,
            example.weights,
            example.label_groups,
            np.hstack([points[:, picked], empty])[:, order],
            (weights / weights.mean())[order],
            np.hstack([distances[:, picked], _signed_distances(training, index, empty)])[:, order],
            training.binned.has_gate[index],
        )

    def _augment(self, source: _Source) -> tuple[Floats, ...]:
        rng = self._rng
        places = np.linspace(0, 1, _KNOTS)
        knots = places + rng.uniform(0, 1.5) * (
            rng.normal(0, _SHIFT_SD, (2, 1))
            + rng.normal(0, _STRETCH_SD, (2, 1)) * (places - 0.5)
            + rng.normal(0, _BEND_SD, (2, _KNOTS))
        )
        wanted = np.exp(rng.uniform(*np.log(_IMAGE_EVENTS))) * rng.choice([1, 5])
        events = self._random_slice(len(source.weights), int(wanted))
        abundance = rng.lognormal(0, _ABUNDANCE_SD, int(source.label_groups.max()) + 1)
        weights = source.weights[events] * abundance[source.label_groups[events]]
        counts = histogram(_warp(source.points[:, events], knots), weights)
        probes = self._random_slice(len(source.probe_weights), _PROBES + _EMPTY_PROBES)
        return (
            density_image(smooth_density(counts, len(weights)), len(weights)),
            _warp(source.probes[:, probes], knots).T,
            source.distances[:, probes],
            source.probe_weights[probes],
            source.has_gate,
        )

    def _random_slice(self, available: int, wanted: int) -> slice:
        """Events are shuffled, so any run of them is a random draw."""
        start = int(self._rng.integers(max(available - wanted, 0) + 1))
        return slice(start, start + wanted)


def _signed_distances(training: TrainingSet, index: int, points: Floats) -> Floats:
    outside = np.full(points.shape[1], -MAX_DISTANCE)
    return np.array(
        [o.distances(points) if o else outside for o in training.binned.outlines[index]]
    )


@kernel
def _warp(points: Floats, knots: Floats) -> Floats:
    """Map each axis piecewise linearly, so that evenly spaced positions go to `knots`."""
    moved = np.empty(points.shape, np.float32)
    pieces = knots.shape[1] - 1
    for axis in range(2):
        for event in range(points.shape[1]):
            place = points[axis, event] * pieces
            piece = min(int(place), pieces - 1)
            start, end = knots[axis, piece], knots[axis, piece + 1]
            moved[axis, event] = min(max(start + (place - piece) * (end - start), 0.0), 1.0)
    return moved
