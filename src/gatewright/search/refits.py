"""Fitting a target's gates again without some events or a marker, to see how well they hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask
from gatewright.data.threads import worker_pool
from gatewright.search.methods import Searcher, searcher
from gatewright.search.problem import Limits, Pool, SearchStep, markers_of

# The points of the purity-yield curve, from favouring yield to favouring purity.
BETAS = (4.0, 2.0, 1.4, 1.0, 0.7, 0.5, 0.3, 0.15, 0.05)
# The most events that a refit sees of the target, and of each kind of other event. Refits are
# scored on all of the pool.
_REFIT_EVENTS = 3500
# Likewise for a restart, which tries far more gates.
_RESTART_EVENTS = 1000
# Other events are of one kind if they lie outside the target on as many markers, up to this.
_MAX_MARKERS_BEYOND = 3

Result = TypeVar("Result")


def assigned(pool: Pool, steps: list[SearchStep], claimed: Mask | None) -> Mask:
    """The events that pass these gates, and that no purer target has claimed."""
    return pool.passing(steps) if claimed is None else pool.passing(steps) & ~claimed


@dataclass(frozen=True, eq=False)
class Refits:
    """The fields are those of `Evidence`. Folds are whole samples if `by_samples`, else events."""

    pool: Pool
    limits: Limits
    shared: list[SearchStep]
    own: list[SearchStep]
    claimed: Mask | None
    by_samples: bool

    def cross_validate(self) -> dict[float, Floats]:
        """Held-out tallies by beta. One refit for each fold serves all, with its edges moved."""
        beta, pairs = self.limits.beta, [step.pair for step in self.own]
        others = [each for each in BETAS if each != beta and self.limits.method == "joint"]

        def refit(search: Searcher) -> list[list[SearchStep]]:
            return search.trade_offs(pairs, beta, others)

        tallies = self._tallies(self._refit(self._folds, _REFIT_EVENTS, refit))
        return dict(zip([beta, *others], tallies, strict=True))

    def restart(self) -> tuple[Floats, list[set[int]]]:
        """Search anew without each fold. Returns the held-out tally, and each search's markers."""
        found = self._refit(self._folds, _RESTART_EVENTS, lambda search: search.search())
        tally = self._tallies([[steps] for steps in found])[0]
        return tally, [set(markers_of(self.shared + steps)) for steps in found]

    def drop_each_marker(self) -> dict[int, float]:
        """The F that is lost without each marker, on all of the pool."""

        def losses(search: Searcher) -> dict[int, float]:
            def f_without(marker: int | None) -> float:
                rest = ([m for m in step.pair if m != marker] for step in self.own)
                steps = search.fit_on_pairs([(r[0], r[-1]) for r in rest if r], self.limits.beta)
                return self.pool.quality(self.shared + steps, self.limits.reported_beta).f

            whole = f_without(None)
            return {m: max(whole - f_without(m), 0) for m in markers_of(self.own)}

        return self._refit([np.zeros(len(self.pool.labels), bool)], _REFIT_EVENTS, losses)[0]

    def _tallies(self, found: list[list[list[SearchStep]]]) -> Floats:
        """Score each fold's series of gates on that fold, and add up over the folds."""
        totals = np.zeros((len(found[0]), 3))
        for held, series in zip(self._folds, found, strict=True):
            part = self.pool.where(held)
            claimed = None if self.claimed is None else self.claimed[held]
            for total, own in zip(totals, series, strict=True):
                total += part.tally(assigned(part, self.shared + own, claimed))
        return totals

    @cached_property
    def _folds(self) -> list[Mask]:
        """Whole samples or single events, dealt out so that every fold has some of the target."""
        is_target = self.pool.labels == 0
        amounts = self.pool.by_sample(is_target) if self.by_samples else is_target.astype(int)
        count = min(self.limits.folds, int(np.count_nonzero(amounts)))
        dealt = np.empty(len(amounts), int)
        dealt[np.argsort(-amounts, kind="stable")] = np.arange(len(amounts)) % count
        folds = dealt[self.pool.samples] if self.by_samples else dealt
        return [folds == fold for fold in range(count)]

    @cached_property
    def _kinds(self) -> Indices:
        """0 for the target, and more for events that are beyond its range on more of its markers.

        Events that the shared steps remove have -1.
        """
        is_target, values = self.pool.labels == 0, self.pool.values[markers_of(self.own)]
        low, high = np.quantile(values[:, is_target], [0.005, 0.995], axis=1)[..., None]
        beyond = ((values < low) | (values > high)).sum(axis=0)
        kinds = np.where(is_target, 0, 1 + np.minimum(beyond, _MAX_MARKERS_BEYOND))
        return np.where(self.pool.passing(self.shared), kinds, -1)

    def _refit(
        self, folds: Sequence[Mask], most: int, work: Callable[[Searcher], Result]
    ) -> list[Result]:
        """Do some work without each fold, on at most so many events of each kind."""
        pools = (self.pool.thinned(np.where(held, -1, self._kinds), most) for held in folds)
        steps = self.limits.max_steps - len(self.shared)
        limits = replace(self.limits, max_steps=steps, restarts=1, thorough=False)
        with worker_pool() as threads:
            return [work(searcher(pool, limits, threads, self.shared)) for pool in pools]
