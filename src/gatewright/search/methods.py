"""The common interface of the search methods."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Protocol

from gatewright.search.joint import JointSearch
from gatewright.search.problem import Limits, Pair, Pool, SearchStep


class Searcher(Protocol):
    def search(self) -> list[SearchStep]:
        """The best gates on any markers."""

    def fit_on_pairs(self, pairs: Sequence[Pair], beta: float) -> list[SearchStep]:
        """The best gates on these pairs of markers, in this order."""

    def trade_offs(
        self, pairs: Sequence[Pair], beta: float, others: Sequence[float]
    ) -> list[list[SearchStep]]:
        """`fit_on_pairs`, and then those gates adjusted to each of the other betas."""


def searcher(
    pool: Pool, limits: Limits, threads: Executor, above: Sequence[SearchStep] = ()
) -> Searcher:
    """A search for the pool's target 0, whose events have passed the steps `above`."""
    used = frozenset(marker for step in above for marker in step.pair)
    if limits.method == "joint":
        return JointSearch(pool, limits, threads, used)
    from gatewright.search.gatefinder import GateFinderSearch

    return GateFinderSearch(pool, limits, threads, used)
