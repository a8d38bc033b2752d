"""A search's settings, its events, and the scores of its gates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask
from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.gates.shapes import Polygon

SearchMethod = Literal["joint", "gatefinder"]
Pair = tuple[int, int]
# A target with fewer events is too small to fit a gate to.
MIN_TARGET_EVENTS = 10
# Gates for one target: enough to use each marker of a 50-marker panel once.
MAX_STEPS = 25
# Vertices of one gate. The joint search holds this many cuts for a gate.
MAX_VERTICES = 16


@dataclass(frozen=True)
class Limits:
    """The settings of `find_gates` that shape a search. See there for their meaning.

    A search that is not `thorough` tries fewer plans, so that it can be repeated for every fold.
    """

    method: SearchMethod = "joint"
    max_steps: int = 3
    max_markers: int | None = None
    max_vertices: int = 10
    reuse: bool = True
    beta: float = 1.0
    purity: float | None = None
    outliers: float = 0.05
    convex: bool = True
    restarts: int = 5
    seed: int = 0
    thorough: bool = True

    def __post_init__(self) -> None:
        counts = (
            self.max_steps,
            self.max_markers or 0,
            self.max_vertices,
            self.restarts,
            self.seed,
        )
        rules = {
            "Steps, markers, vertices, restarts and the seed are whole numbers.": all(
                isinstance(count, Integral) for count in counts
            ),
            "The method is 'joint' or 'gatefinder'.": self.method in ("joint", "gatefinder"),
            f"Allow 1 to {MAX_STEPS} steps.": 1 <= self.max_steps <= MAX_STEPS,
            "Allow at least 2 markers.": self.max_markers is None or self.max_markers >= 2,
            f"Allow 4 to {MAX_VERTICES} vertices.": 4 <= self.max_vertices <= MAX_VERTICES,
            "Beta must be from 0.01 to 100.": 0.01 <= self.beta <= 100,
            "The purity is a share above 0 and up to 1.": self.purity is None
            or 0 < self.purity <= 1,
            "The outlier level is from 0 to 0.5.": 0 <= self.outliers <= 0.5,
            "Allow 1 to 100 restarts, and a seed of 0 or more.": 1 <= self.restarts <= 100
            and self.seed >= 0,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise InputError(" ".join(broken))

    @property
    def folds(self) -> int:
        return max(self.restarts, 2)

    @property
    def reported_beta(self) -> float:
        """The beta of reported F scores. With a minimum purity it is 1, whatever was fitted."""
        return 1 if self.purity else self.beta


def ordered_pair(a: int, b: int) -> Pair:
    return min(a, b), max(a, b)


class SearchStep(NamedTuple):
    """A gate on two markers, given by their rows in the pool."""

    pair: Pair
    polygon: Polygon


def markers_of(steps: Iterable[SearchStep]) -> list[int]:
    return list(dict.fromkeys(marker for step in steps for marker in step.pair))


@dataclass(frozen=True, eq=False)
class Pool:
    """A weighted, shuffled subsample of events. A search sees no others.

    Attributes
    ----------
    values
        Markers by events, in display units, with each sample's shift taken out.
    weights
        How many events each one represents, so that scores are at true abundance. They are scaled
        so that all samples weigh the same.
    labels
        Each event's target number, or -1.
    samples
        Each event's sample, by number.
    """

    values: Floats
    weights: Floats
    labels: Indices
    samples: Indices

    def where(self, keep: Mask) -> "Pool":
        if keep.all():
            return self
        events = np.flatnonzero(keep)
        values = self.values.take(events, axis=1)
        return Pool(values, self.weights[events], self.labels[events], self.samples[events])

    def by_sample(self, amounts: Floats | Mask) -> Floats:
        """Add up an amount over each sample's events."""
        return np.asarray(np.bincount(self.samples, amounts), float)

    def shifted(self, shifts: Floats) -> "Pool":
        """Move each sample's events, by an array of samples by markers."""
        return replace(self, values=self.values + shifts.T[:, self.samples])

    def thinned(self, kinds: Indices, most: int) -> "Pool":
        """The first `most` events of each kind from 0 up, weighted to stand for all of it."""
        weights = np.zeros_like(self.weights)
        for kind in range(kinds.max() + 1):
            events = np.flatnonzero(kinds == kind)
            weights[events[:most]] = self.weights[events[:most]] * max(len(events) / most, 1)
        return replace(self, weights=weights).where(weights > 0)

    def merging(self, targets: list[int]) -> "Pool":
        """Return a pool in which these targets together are target 0, and the rest are -1."""
        return replace(self, labels=np.isin(self.labels, targets).astype(np.int16) - 1)

    def inside(self, steps: list[SearchStep]) -> list[Mask]:
        """For each step, the events that it and all before it keep."""
        masks, kept = [], np.ones(len(self.weights), dtype=bool)
        for (x, y), polygon in steps:
            kept = kept.copy()
            kept[kept] = polygon.contains(np.array([self.values[x][kept], self.values[y][kept]]))
            masks.append(kept)
        return masks

    def passing(self, steps: list[SearchStep]) -> Mask:
        """The events that all of the steps keep: every one, if there are no steps."""
        return self.inside(steps)[-1] if steps else np.ones(len(self.weights), dtype=bool)

    def quality(self, steps: list[SearchStep], beta: float) -> "Quality":
        return Quality.of(self.tally(self.passing(steps)), beta)

    def tally(self, kept: Mask) -> Floats:
        """Return three weights: target 0 that is kept, all that is kept, and all of target 0."""
        is_target = self.labels == 0
        sums = [self.weights[mask].sum(dtype=float) for mask in (kept & is_target, kept, is_target)]
        return np.array(sums)


@dataclass(frozen=True, eq=False)
class Survey:
    """What is known of the samples that a pool was drawn from. Arrays have a column per marker.

    Attributes
    ----------
    sizes
        Each sample's events in the parent, by name, in the order of the pool's sample numbers.
    shifts
        How far each sample lies from the average one, in display units.
    ranges
        The least and the greatest position that the instrument can give.
    medians
        For each cluster, by name.
    axes
        Each sample's own axes, with its own matrix, by name.
    """

    sizes: dict[str, int]
    shifts: Floats
    ranges: Floats
    medians: dict[str, Floats]
    axes: dict[str, list[Axis]]

    def on_markers(self, rows: list[int]) -> "Survey":
        medians = {name: each[rows] for name, each in self.medians.items()}
        axes = {name: [each[row] for row in rows] for name, each in self.axes.items()}
        return Survey(self.sizes, self.shifts[:, rows], self.ranges[:, rows], medians, axes)

    def shift_of(self, sample: str | None) -> Floats:
        """`None` stands for the average sample."""
        if sample is None:
            return np.zeros_like(self.shifts[0])
        return np.asarray(self.shifts[list(self.sizes).index(sample)])


class Quality(NamedTuple):
    """How well gates isolate a target. Purity is precision, and yield is recall."""

    purity: float
    yield_: float
    f: float

    @classmethod
    def of(cls, tally: Floats, beta: float) -> "Quality":
        found, kept, wanted = np.asarray(tally).tolist()
        f = (1 + beta**2) * found / (beta**2 * wanted + kept or 1)
        return cls(found / (kept or 1), found / (wanted or 1), f)
