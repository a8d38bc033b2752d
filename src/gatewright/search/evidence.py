"""How good one target's gates are: on held-out events, marker by marker, and across restarts."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.data.axis import Axis
from gatewright.data.threads import worker_pool
from gatewright.search.methods import Searcher, searcher
from gatewright.search.problem import Limits, Pair, Pool, Quality, SearchStep

# The points of the purity-yield curve, from favouring yield to favouring purity.
BETAS = (4.0, 2.0, 1.4, 1.0, 0.7, 0.5, 0.3, 0.15, 0.05)
Result = TypeVar("Result")


class Stability(NamedTuple):
    """The result of repeating the whole search without each fold.

    `quality` is on the events that each repeat did not see. `markers` is the share of repeats that
    chose each marker, and `same` the share that chose exactly the reported markers.
    """

    quality: Quality
    markers: dict[str, float]
    same: float
    repeats: int


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """One target's gates and their scores. Each score is computed when it is first read.

    Scores are at the target's true abundance within the parent. For held-out scores, the gates are
    fitted again without each fold of the events, and scored on that fold.

    Attributes
    ----------
    name
        The target's name.
    steps
        The gates in order. Each has a `pair` of indices into `axes`, and a `polygon`.
    held_out
        After each step, the held-out `purity`, `yield_` and `f`.
    held_out_unit
        What was held out: `"samples"` or `"events"`.
    fitted
        The same scores after the last step, on the events that the gates were fitted to.
    curve
        Held-out scores on the same markers, by beta.
    contributions
        By marker, the F that is lost without it.
    stability
        How often the same markers are chosen when the search is repeated without each fold.
    phenotype
        The target compared with the other events, such as `"CD34+ CD38- CD90dim"`.
    abundance
        The target's share of the parent, from 0 to 1.
    pool
        The weighted subsample of events that was searched.
    axes
        The axis of each marker in the pool.
    limits
        The settings of the search.
    shared
        The first steps, which other targets use too. They are not fitted again.
    own
        The remaining steps.
    claimed
        The pool's events that are assigned to a purer target, even if they pass these gates.

    Examples
    --------
    >>> truth = gw.simulate_cohort(samples=1, events=1000)
    >>> found = gw.find_gates(truth.cohort, target="CD3", gates=truth, max_steps=1, restarts=2)
    >>> evidence = found.targets["CD3"]
    >>> "CD3+" in evidence.phenotype, evidence.held_out[-1].purity > 0.8
    (True, True)
    """

    name: str
    pool: Pool
    axes: Sequence[Axis]
    limits: Limits
    shared: list[SearchStep]
    own: list[SearchStep]
    claimed: Mask | None = None

    def __repr__(self) -> str:
        return f"<Evidence for '{self.name}': {self.phenotype}, F {self.fitted.f:.3f} as fitted>"

    @property
    def steps(self) -> list[SearchStep]:
        return self.shared + self.own

    @property
    def abundance(self) -> float:
        """The target's share of the parent."""
        return self.pool.quality([], 1).purity

    @cached_property
    def held_out_unit(self) -> str:
        """`"samples"` if several have the target, and else `"events"`."""
        spread = len(np.unique(self.pool.folds[self.pool.labels == 0])) > 1
        return "samples" if self.pool.by_sample and spread else "events"

    @cached_property
    def fitted(self) -> Quality:
        """Scores on the events that the gates were fitted to: optimistic for a small target."""
        everything = np.ones(len(self.pool.labels), dtype=bool)
        return Quality.of(self._tally_steps(everything, self.own)[-1], self.limits.reported_beta)

    @cached_property
    def held_out(self) -> list[Quality]:
        """Held-out scores after each step."""
        return self._held_out([step.pair for step in self.own], self.limits.beta)

    @cached_property
    def curve(self) -> dict[float, Quality]:
        """Held-out purity and yield on the same markers, by beta."""
        pairs = [step.pair for step in self.own]
        betas = BETAS if self.limits.method == "joint" else (self.limits.beta,)
        return {beta: self._held_out(pairs, beta)[-1] for beta in betas}

    @cached_property
    def contributions(self) -> dict[str, float]:
        """The F that is lost without each marker, with the gates fitted again."""

        def losses(search: Searcher) -> dict[str, float]:
            def f_without(marker: int | None) -> float:
                rest = ([m for m in step.pair if m != marker] for step in self.own)
                steps = search.fit_on_pairs([(r[0], r[-1]) for r in rest if r], self.limits.beta)
                return self.pool.quality(self.shared + steps, self.limits.reported_beta).f

            whole = f_without(None)
            return {self.axes[m].label: max(whole - f_without(m), 0) for m in _markers(self.own)}

        return self._with_searcher(np.ones(len(self.pool.labels), dtype=bool), losses)

    @cached_property
    def stability(self) -> Stability:
        found = self._by_fold(lambda search: search.search())
        tally = sum((self._tally_steps(held, steps)[-1] for held, steps in found), np.zeros(3))
        chosen = [set(_markers(self.shared + steps)) for _, steps in found]
        uses = {m: sum(m in each for each in chosen) / len(chosen) for m in set().union(*chosen)}
        markers = {self.axes[m].label: uses[m] for m in sorted(uses, key=lambda m: (-uses[m], m))}
        same = sum(each == set(_markers(self.steps)) for each in chosen) / len(chosen)
        return Stability(Quality.of(tally, self.limits.reported_beta), markers, same, len(found))

    @cached_property
    def phenotype(self) -> str:
        """Each marker that a gate cuts on, as `+`, `-` or `dim` relative to the other events."""
        is_target = self.pool.labels == 0
        weights = self.pool.weights[~is_target] / self.pool.weights[~is_target].sum()
        words = []
        for marker in filter(self._is_cut_on, _markers(self.steps)):
            own, others = (self.pool.values[marker][kind] for kind in (is_target, ~is_target))
            low, middle, high = np.quantile(own, [0.1, 0.5, 0.9])
            least, most = np.quantile(others[:20_000], [0.05, 0.995])
            level = (middle - least) / (max(most, high) - least + 1e-12)
            dimmer = weights[others < low - 0.15 * (high - low)].sum()
            sign = "-" if dimmer < 0.15 and level < 0.45 else "dim" if level < 0.6 else "+"
            label = self.axes[marker].label
            words.append(f"{label}(dim)" if sign == "dim" and label[-1].isalpha() else label + sign)
        return " ".join(words)

    @cached_property
    def split_markers(self) -> list[str]:
        """The markers on which the target has several modes, so that one gate may not suit it."""
        values = self.pool.values[:, np.flatnonzero(self.pool.labels == 0)[:5000]]
        return [
            axis.label for axis, row in zip(self.axes, values, strict=True) if _is_multimodal(row)
        ]

    def _is_cut_on(self, marker: int) -> bool:
        """Whether any gate restricts this marker, rather than just having it as an axis."""
        for pair, polygon in self.steps:
            for side in (side for side in (0, 1) if pair[side] == marker):
                points = self.pool.values[list(pair)].astype(float)
                before = polygon.contains(points)
                points[side] = np.median(points[side, before]) if before.any() else 0
                if (polygon.contains(points) != before).sum() > 0.002 * before.sum():
                    return True
        return False

    def _held_out(self, pairs: Sequence[Pair], beta: float) -> list[Quality]:
        found = self._by_fold(lambda search: search.fit_on_pairs(pairs, beta))
        totals = np.sum([self._tally_steps(held, steps) for held, steps in found], axis=0)
        return [Quality.of(tally, self.limits.reported_beta) for tally in totals]

    def _tally_steps(self, events: Mask, own: list[SearchStep]) -> Floats:
        part = self.pool.where(events)
        insides = part.inside(self.shared + own)
        if self.claimed is not None:
            insides[-1] &= ~self.claimed[events]
        return np.array([part.tally(kept) for kept in insides])

    def _by_fold(
        self, work: Callable[[Searcher], list[SearchStep]]
    ) -> list[tuple[Mask, list[SearchStep]]]:
        folds = self.pool.folds
        if self.pool.by_sample and self.held_out_unit == "events":
            folds = np.arange(len(folds)) % self.limits.folds
        return [
            (held, self._with_searcher(~held, work))
            for held in (folds == f for f in np.unique(folds))
        ]

    def _with_searcher(self, events: Mask, work: Callable[[Searcher], Result]) -> Result:
        events = events & self.pool.passing(self.shared)
        limits = replace(
            self.limits, max_steps=self.limits.max_steps - len(self.shared), restarts=1
        )
        with worker_pool() as threads:
            return work(searcher(self.pool.where(events), limits, threads, self.shared))


def _markers(steps: Sequence[SearchStep]) -> list[int]:
    return list(dict.fromkeys(itertools.chain.from_iterable(step.pair for step in steps)))


def _is_multimodal(values: Floats) -> bool:
    """Whether a deep valley has a tenth of the events on each side, ignoring piles at the ends."""
    low, high = np.quantile(values, [0.01, 0.99])
    inner = values[(values > low) & (values < high)]
    if len(inner) < 50:
        return False
    density = np.convolve(np.histogram(inner, 24, (low, high))[0], [1, 2, 3, 2, 1], "same")
    lower_peak = np.minimum(
        np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
    )
    below = np.cumsum(density) / density.sum()
    return bool(((density < 0.25 * lower_peak) & (np.abs(below - 0.5) < 0.4)).any())
