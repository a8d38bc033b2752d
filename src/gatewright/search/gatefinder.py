"""GateFinder (Aghaeepour et al.), from the paper: hulls around the target, chosen by F-beta."""

import itertools
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
import shapely

from gatewright.data.arrays import Floats
from gatewright.gates.shapes import Polygon
from gatewright.search.problem import Limits, Pair, Pool, Quality, SearchStep

# Events that one start draws from the target, and again from the other events.
_SUBSAMPLE = 5000
# Bootstrap draws that the outlier test averages over.
_BOOTSTRAPS = 10
# The share of each draw, nearest its centre, that the normal is fitted to. Outliers lie beyond it.
_CORE_SHARE = 0.75
# Wider panels are first cut down to this many markers, since every pair of them gets a hull.
_MAX_MARKERS = 20
# Shapely's ratio for a concave hull: 0 follows the points most closely, and 1 is convex.
_CONCAVITY = 0.3


class GateFinderSearch:
    """A search for target 0 of a pool. `used` holds the markers that earlier steps took."""

    def __init__(
        self, pool: Pool, limits: Limits, threads: Executor, used: frozenset[int] = frozenset()
    ) -> None:
        self._pool, self._limits, self._threads, self._used = pool, limits, threads, used

    def search(self) -> list[SearchStep]:
        """The best of several starts, each on a subsample of its own."""
        starts = self._threads.map(self._search_once, range(self._limits.restarts))
        return max(starts, key=lambda steps: self._pool.quality(steps, self._limits.beta).f)

    def fit_on_pairs(self, pairs: Sequence[Pair], beta: float) -> list[SearchStep]:
        """Return the target's hull on each pair. Beta has no effect on a hull."""
        rng = np.random.default_rng(self._limits.seed)
        part = self._subsample(rng)
        return [self._hull_gate(part, pair, rng) for pair in pairs]

    def _search_once(self, number: int) -> list[SearchStep]:
        rng = np.random.default_rng([self._limits.seed, number])
        part = self._subsample(rng)
        markers = [m for m in self._relevant_markers(part) if m not in self._used]
        gates = [self._hull_gate(part, pair, rng) for pair in itertools.combinations(markers, 2)]
        insides = {gate: part.inside([gate])[0] for gate in gates}
        budget = (self._limits.max_markers or len(part.values)) - len(self._used)
        steps: list[SearchStep] = []
        kept = np.ones(len(part.weights), dtype=bool)
        while insides and len(steps) < min(self._limits.max_steps, budget // 2):
            scores = {
                g: Quality.of(part.tally(kept & m), self._limits.beta).f for g, m in insides.items()
            }
            steps.append(max(scores, key=scores.__getitem__))
            kept &= insides[steps[-1]]
            insides = {g: m for g, m in insides.items() if not {*g.pair} & {*steps[-1].pair}}
        return steps

    def _subsample(self, rng: np.random.Generator) -> Pool:
        """Draw equally many target and other events where possible, weighted to true numbers."""
        is_target = self._pool.labels == 0
        sizes = np.where(is_target, is_target.sum(), (~is_target).sum())
        probabilities = np.minimum(_SUBSAMPLE / sizes, 1).astype(np.float32)
        weighted = replace(self._pool, weights=self._pool.weights / probabilities)
        return weighted.where(rng.random(len(probabilities)) < probabilities)

    @staticmethod
    def _relevant_markers(part: Pool) -> list[int]:
        """The markers on which the fewest other events fall within the target's range."""
        is_target = part.labels == 0
        low, high = np.quantile(part.values[:, is_target], [0.025, 0.975], axis=1)[..., None]
        others = part.values[:, ~is_target]
        overlap = ((others >= low) & (others <= high)) @ part.weights[~is_target]
        return sorted(np.argsort(overlap, kind="stable")[:_MAX_MARKERS].tolist())

    def _hull_gate(self, part: Pool, pair: Pair, rng: np.random.Generator) -> SearchStep:
        points = part.values[list(pair)][:, part.labels == 0].astype(float)
        spread = points.std(axis=1) + 1e-9
        scaled = points.T / spread
        probabilities = _outlier_p_values(scaled, rng)
        cloud = shapely.multipoints(
            scaled[probabilities >= min(self._limits.outliers, float(np.median(probabilities)))]
        )
        hull = (
            shapely.convex_hull(cloud)
            if self._limits.convex
            else shapely.concave_hull(cloud, _CONCAVITY)
        )
        # The slight growth gives a target on one line an area, and holds the events at its corners.
        outline = shapely.get_exterior_ring(
            shapely.buffer(hull, 1e-5, cap_style="square", join_style="mitre")
        )
        return SearchStep(pair, Polygon.through(shapely.get_coordinates(outline)[:-1] * spread))


def _outlier_p_values(points: Floats, rng: np.random.Generator) -> Floats:
    """The outlier test: each point's p-value under a normal fitted to the core of the cloud.

    The fit is repeated on bootstrap draws, each trimmed in turn to its nearest points.
    """
    draws = points[rng.integers(len(points), size=(_BOOTSTRAPS, min(len(points), 500)))]
    core = np.ones((*draws.shape[:2], 1), dtype=bool)
    for _ in range(5):
        means = draws.mean(axis=1, keepdims=True, where=core)
        offsets = (draws - means) * core
        precisions = np.linalg.inv(
            offsets.swapaxes(1, 2) @ offsets / core.sum(axis=1, keepdims=True) + 1e-4 * np.eye(2)
        )
        distances = (((draws - means) @ precisions) * (draws - means)).sum(axis=2, keepdims=True)
        edge = np.quantile(distances, _CORE_SHARE, axis=1, keepdims=True)
        core = distances <= edge
    # Trimming shrinks the spread. On two axes, a normal's squared distances are exponential.
    squares = (((points - means) @ precisions) * (points - means)).sum(axis=2) / (
        edge[..., 0] + 1e-12
    )
    return (1 - _CORE_SHARE) ** squares.mean(axis=0)
