"""GateFinder (Aghaeepour et al.), with its defaults: hulls around the target, chosen by F-beta."""

import itertools
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
import shapely

from gatewright.gates.shapes import Polygon
from gatewright.search.pcout import scatter_weights
from gatewright.search.problem import Limits, Pair, Pool, Quality, SearchStep

# Events that one start draws from the target, and again from the other events. A smaller sample is
# searched whole and once, as the authors' package does by default.
_SUBSAMPLE = 40_000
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

        def scores(steps: list[SearchStep]) -> list[float]:
            tallies = map(self._pool.tally, self._pool.inside(steps))
            return [Quality.of(tally, self._limits.beta).f for tally in tallies] or [0]

        is_whole = np.bincount(self._pool.labels == 0).max() <= _SUBSAMPLE
        starts = self._threads.map(
            self._search_once, range(1 if is_whole else self._limits.restarts)
        )
        steps = max(starts, key=lambda each: float(np.mean(scores(each))))
        # Every hull loses some of the target, so the series ends at its best step. A limit that the
        # panel cannot reach asks for the paper's whole series, with every marker once.
        if 2 * self._limits.max_steps + len(self._used) > len(self._pool.values):
            return steps
        return steps[: int(np.argmax(scores(steps))) + 1]

    def fit_on_pairs(self, pairs: Sequence[Pair], beta: float) -> list[SearchStep]:
        """Return the target's hull on each pair. Beta has no effect on a hull."""
        part = self._subsample(np.random.default_rng(self._limits.seed))
        return [self._hull_gate(part, pair) for pair in pairs]

    def trade_offs(
        self, pairs: Sequence[Pair], beta: float, others: Sequence[float]
    ) -> list[list[SearchStep]]:
        return [self.fit_on_pairs(pairs, beta)] * (1 + len(others))

    def _search_once(self, number: int) -> list[SearchStep]:
        part = self._subsample(np.random.default_rng([self._limits.seed, number]))
        markers = [m for m in self._relevant_markers(part) if m not in self._used]
        gates = [self._hull_gate(part, pair) for pair in itertools.combinations(markers, 2)]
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

    def _hull_gate(self, part: Pool, pair: Pair) -> SearchStep:
        points = part.values[list(pair)][:, part.labels == 0].astype(float)
        spread = points.std(axis=1) + 1e-9
        scaled = points.T / spread
        weights = scatter_weights(scaled)
        # All clear outliers weigh nothing, so they go together, however many there are.
        is_kept = weights > np.quantile(weights, self._limits.outliers)
        cloud = shapely.linestrings(scaled[is_kept] if is_kept.sum() > 2 else scaled)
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
