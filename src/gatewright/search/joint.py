"""The default search: all gates fitted together, against the events that are not the target.

F-beta is a ratio, but at a given score raising it is the same as raising a sum in which a target
counts `1 + beta**2 - score` and any other event `-score`. So each gate is a best-weight convex
polygon among the events that the other gates keep. The score starts low, which makes the first
gates favour yield, and rises as they tighten.
"""

import itertools
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, subsample
from gatewright.data.threads import available_cores
from gatewright.gates.shapes import Polygon
from gatewright.search.cuts import TURN, Costs, Effort, corners, fit_pairs, softly_inside
from gatewright.search.problem import Limits, Pair, Pool, SearchStep

# Three levels of effort, each with the most target events, and the most other events, that it uses.
# The first ranks many pairs of markers coarsely.
_SCREEN = Effort(cells=16, bins=48, stride=12, finest=99, rounds=2), 1500
# Fits the shortlisted pairs, to choose among them.
_CHOOSE = Effort(cells=64, bins=192, stride=8, finest=2, rounds=3), 6000
# Fits the final gates, on unmerged events.
_POLISH = Effort(cells=0, bins=768, stride=8, finest=1, rounds=4), 25_000
# Plans that the beam search keeps after each step.
_BEAM_WIDTH = 4
# Screened pairs of markers that are fitted closely when a plan gains a gate.
_SHORTLIST = 5
# The best plans of the final beam that go on to local search.
_PLANS_TO_IMPROVE = 2
# Pairs are screened among this many markers, those that are best alone.
_PAIRED_MARKERS = 14
# The target spans this part of the unit square, so that resolution is spent where gates are.
_TARGET_SPAN = 0.66
# The half-width of a soft edge in the unit square is this over the cube root of the number of
# target events, since few events need wide margins.
_SOFTNESS = 0.1
# Target events that a cut along an axis must gain.
_STRAIGHT_CUT_COST = 0.4
# Target events that a slanted cut must gain. It is more, since a free angle overfits more easily.
_SLANTED_CUT_COST = 2.0
# The share of the target that a slanted cut must gain as well. A cut along an axis needs half.
_CUT_COST_SHARE = 0.0003
# The share of F that a step must gain, so that steps which add nothing are dropped.
_STEP_COST = 0.001


@dataclass(frozen=True, eq=False)
class _Gate:
    pair: Pair
    cuts: Floats
    inside: Floats
    cost: float


@dataclass(frozen=True, eq=False)
class _Plan:
    """A series of gates. `f` is their F-beta with soft edges, and `net_f` subtracts their cost."""

    gates: tuple[_Gate, ...]
    f: float
    net_f: float

    @property
    def key(self) -> frozenset[Pair]:
        return frozenset(gate.pair for gate in self.gates)


class JointSearch:
    """A search for target 0 of a pool. `used` holds the markers that earlier steps took."""

    def __init__(
        self, pool: Pool, limits: Limits, threads: Executor, used: frozenset[int] = frozenset()
    ) -> None:
        self._used = used
        self._limits, self._threads, self._beta = limits, threads, limits.beta
        self._is_target, self._weights = pool.labels == 0, pool.weights
        self._target_weights = self._weights * self._is_target
        self._target_total = float(self._target_weights.sum(dtype=float))
        targets = np.sort(pool.values[:, subsample(np.flatnonzero(self._is_target), 2000)], axis=1)
        low, high = targets[:, [len(targets.T) // 200, -1 - len(targets.T) // 200]].T
        # A wild value must not stretch the scale, so the range is that of nearly all events.
        some = np.sort(pool.values[:, :5000], axis=1)
        bulk = some[:, -1 - len(some.T) // 1000] - some[:, len(some.T) // 1000]
        least = np.maximum(pool.values.min(axis=1), low - 5 * (bulk + high - low))
        most = np.minimum(pool.values.max(axis=1), high + 5 * (bulk + high - low))
        self._size = np.maximum(high - low, 0.1 * bulk + 1e-6) / np.float32(_TARGET_SPAN)
        self._origin = (low + high - self._size) / 2
        self._values = pool.values - self._origin[:, None]
        self._values /= self._size[:, None]
        # An open side ends well beyond every event seen.
        ends = np.array([least, most]) + np.outer([-0.25, 0.25], most - least + 1e-6)
        self._ends = (ends - self._origin) / self._size
        seen = int(self._is_target.sum())
        share = self._target_total * _CUT_COST_SHARE
        self._costs = Costs(
            _STRAIGHT_CUT_COST * self._target_total / seen + share / 2,
            _SLANTED_CUT_COST * self._target_total / seen + share,
            limits.max_vertices - 4,
            _SOFTNESS * seen ** (-1 / 3),
        )

    def search(self) -> list[SearchStep]:
        """Grow a beam of plans a gate at a time, then improve the best by exchanges."""
        beam = [self._plan(())]
        for _ in range(self._limits.max_steps):
            grown = [new for plan in beam for new in self._extend(plan.gates, plan.f, _BEAM_WIDTH)]
            if not grown or (beam[0].gates and max(p.net_f for p in grown) <= beam[0].net_f):
                break
            beam = _best(map(self._refit, _best(grown, _BEAM_WIDTH + 2)), _BEAM_WIDTH)
        if not beam[0].gates:
            return []
        tried: set[frozenset[Pair]] = set()
        return self._finish(
            _best((self._improve(plan, tried) for plan in beam[:_PLANS_TO_IMPROVE]), 1)[0],
            drop=True,
        )

    def fit_on_pairs(self, pairs: Sequence[Pair], beta: float) -> list[SearchStep]:
        """The best gates on these pairs, in this order."""
        self._beta = beta
        plan = self._plan(())
        for pair in pairs:
            (plan,) = self._add_gate(plan.gates, [pair], plan.f, _CHOOSE)
        steps = self._finish(self._refit(self._refit(plan)), drop=False)
        self._beta = self._limits.beta
        return steps

    def _improve(self, plan: _Plan, tried: set[frozenset[Pair]]) -> _Plan:
        """Choose each gate's markers again, and exchange markers between gates, while it helps."""
        for _ in range(3):
            if plan.key in tried:
                break
            tried.add(plan.key)
            for _ in plan.gates:
                choices = self._extend(plan.gates[1:], plan.f, 2)
                rotated = self._plan((*plan.gates[1:], plan.gates[0]))
                new = [self._refit(each) for each in choices if each.key != plan.key]
                plan = _best([rotated, *choices, *new], 1)[0]
            exchanges = _best(self._exchange_markers(plan), 2)
            plan = _best([plan, *map(self._refit, exchanges)], 1)[0]
        return plan

    def _exchange_markers(self, plan: _Plan) -> Iterable[_Plan]:
        for first, second in itertools.combinations(plan.gates, 2):
            rest = tuple(gate for gate in plan.gates if gate not in (first, second))
            for (a, b), (c, d) in ((first.pair, second.pair), (first.pair, second.pair[::-1])):
                if a != c and b != d:
                    # The first is fitted loosely, since the second is still to come.
                    (half,) = self._add_gate(rest, [_pair(a, c)], plan.f / 8, _CHOOSE)
                    (both,) = self._add_gate(half.gates, [_pair(b, d)], plan.f, _CHOOSE)
                    yield from self._add_gate(
                        (*rest, both.gates[-1]), [_pair(a, c)], plan.f, _CHOOSE
                    )

    def _extend(self, others: tuple[_Gate, ...], score: float, most: int) -> list[_Plan]:
        """Return the best plans that add one gate to `others`, on any allowed markers."""
        values, weights = self._remaining_events(others, score, _SCREEN[1])
        used = {*self._used, *(marker for gate in others for marker in gate.pair)}
        allowed = [m for m in range(len(values)) if self._limits.reuse or m not in used]
        if len(allowed) > _PAIRED_MARKERS:
            alone, _ = self._fit_pairs(values, weights, [(m, m) for m in allowed], _SCREEN[0])
            ranked = [allowed[index] for index in np.argsort(-alone, kind="stable")]
            pairs = {_pair(a, b) for a in ranked[:2] for b in ranked if a != b}
            pairs |= set(itertools.combinations(sorted(ranked[:_PAIRED_MARKERS]), 2))
            pairs |= {_pair(a, b) for a in used & set(allowed) for b in ranked[:6] if a != b}
        else:
            pairs = set(itertools.combinations(allowed, 2))
        budget = self._limits.max_markers or len(values)
        candidates = sorted(pair for pair in pairs if len(used.union(pair)) <= budget)
        if not candidates:
            return []
        gains, _ = self._fit_pairs(values, weights, candidates, _SCREEN[0])
        shortlist = [candidates[index] for index in np.argsort(-gains, kind="stable")[:_SHORTLIST]]
        return self._add_gate(others, shortlist, score, _CHOOSE, most)

    def _refit(self, plan: _Plan, level: tuple[Effort, int] = _CHOOSE) -> _Plan:
        """Fit each gate again in turn, given the others."""
        for _ in plan.gates:
            (again,) = self._add_gate(plan.gates[1:], [plan.gates[0].pair], plan.f, level)
            plan = (
                again
                if again.net_f > plan.net_f
                else _Plan((*plan.gates[1:], plan.gates[0]), plan.f, plan.net_f)
            )
        return plan

    def _add_gate(
        self,
        others: tuple[_Gate, ...],
        pairs: Sequence[Pair],
        score: float,
        level: tuple[Effort, int],
        most: int = 1,
    ) -> list[_Plan]:
        markers = sorted({marker for pair in pairs for marker in pair})
        values, weights = self._remaining_events(others, score, level[1], markers)
        local = [(markers.index(x), markers.index(y)) for x, y in pairs]
        gains, cuts = self._fit_pairs(values, weights, local, level[0])
        best = np.argsort(-gains, kind="stable")[:most]
        return [self._plan((*others, self._gate(pairs[index], cuts[index]))) for index in best]

    def _remaining_events(
        self, others: Sequence[_Gate], score: float, most: int, markers: Sequence[int] | None = None
    ) -> tuple[Floats, Floats]:
        """Return the values and signed weights of the events that the other gates keep.

        At most `most` target events and `most` other events are returned.
        """
        kept = self._weights * _product(others) if others else self._weights
        events, signed_weights = [], []
        for kind, factor in (
            (self._is_target, 1 + self._beta**2 - score),
            (~self._is_target, -score),
        ):
            remaining = np.flatnonzero((kept > 0) & kind)
            events.append(remaining[:most])  # The pool is shuffled.
            signed_weights.append(
                kept[events[-1]] * np.float32(factor * len(remaining) / max(len(events[-1]), 1))
            )
        chosen = np.concatenate(events)
        rows = range(len(self._values)) if markers is None else markers
        return np.array([self._values[row].take(chosen) for row in rows]), np.concatenate(
            signed_weights
        )

    def _fit_pairs(
        self, values: Floats, weights: Floats, pairs: Sequence[Pair], effort: Effort
    ) -> tuple[Floats, Floats]:
        def fit(part: Indices) -> tuple[Floats, Floats]:
            return fit_pairs(values, weights, part, effort, self._costs)

        parts = np.array_split(np.array(pairs), min(available_cores(), len(pairs)))
        jobs = [self._threads.submit(fit, part) for part in parts[1:]]
        gains, cuts = zip(fit(parts[0]), *(job.result() for job in jobs), strict=True)
        return np.concatenate(gains), np.concatenate(cuts)

    def _gate(self, pair: Pair, cuts: Floats) -> _Gate:
        cuts = cuts[cuts[:, 0] >= 0]
        slanted = np.count_nonzero(cuts[:, 0] % (TURN // 4))
        cost = slanted * self._costs.slanted + (len(cuts) - slanted) * self._costs.straight
        inside = softly_inside(
            self._values[pair[0]], self._values[pair[1]], cuts, self._costs.softness
        )
        return _Gate(pair, cuts, inside, float(cost))

    def _plan(self, gates: tuple[_Gate, ...]) -> _Plan:
        inside = _product(gates) if gates else np.ones_like(self._weights)
        total = self._beta**2 * self._target_total + float(inside @ self._weights)
        f = (1 + self._beta**2) * float(inside @ self._target_weights) / total
        cost = sum(gate.cost for gate in gates) / total + _STEP_COST * f * len(gates)
        return _Plan(gates, f, f - cost)

    def _finish(self, plan: _Plan, *, drop: bool) -> list[SearchStep]:
        plan = self._refit(plan, _POLISH)
        while drop and len(plan.gates) > 1:
            fewer = _best(
                (
                    self._plan(rest)
                    for rest in itertools.combinations(plan.gates, len(plan.gates) - 1)
                ),
                1,
            )[0]
            if (
                fewer.net_f < plan.net_f - 0.02
                or (fewer := self._refit(fewer, _POLISH)).net_f < plan.net_f
            ):
                break
            plan = fewer
        gates = list(plan.gates)
        for place in range(len(gates) if drop else 0):  # The gate that does most goes first.
            gates[place:] = sorted(gates[place:], key=lambda g: -self._plan((*gates[:place], g)).f)
        return [SearchStep(gate.pair, self._polygon(gate)) for gate in gates]

    def _polygon(self, gate: _Gate) -> Polygon:
        pair = list(gate.pair)
        vertices = corners(gate.cuts, *self._ends[:, pair])
        return Polygon.through(vertices * self._size[pair] + self._origin[pair])


def _pair(a: int, b: int) -> Pair:
    return min(a, b), max(a, b)


def _product(gates: Sequence[_Gate]) -> Floats:
    inside = gates[0].inside
    for gate in gates[1:]:
        inside = inside * gate.inside
    return inside


def _best(plans: Iterable[_Plan], most: int) -> list[_Plan]:
    """The best plans, no two on the same pairs."""
    distinct: dict[frozenset[Pair], _Plan] = {}
    for plan in sorted(plans, key=lambda plan: -plan.net_f):
        distinct.setdefault(plan.key, plan)
    return list(distinct.values())[:most]
