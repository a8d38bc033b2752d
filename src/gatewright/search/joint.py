"""The default search: all gates fitted together, against the events that are not the target.

F-beta is a ratio, but at a given score raising it is the same as raising a sum in which a target
counts `1 + beta**2 - score` and any other event `-score`. So each gate is a best-weight convex
polygon among the events that the other gates keep. The score starts low, which makes the first
gates favour yield, and rises as they tighten.
"""

import itertools
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.threads import available_cores
from gatewright.search.arranging import arrange
from gatewright.search.cuts import Effort, fit_pairs
from gatewright.search.edges import Edges
from gatewright.search.plans import CutGate, Plan, Scorer, UnitSquare
from gatewright.search.problem import Limits, Pair, Pool, SearchStep, ordered_pair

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
# F. A plan that loses more than this without a gate would not win it back by a refit.
_HOPELESS = 0.02
# Pairs of markers times events. Less work than this is not worth handing to another thread.
_WORK_FOR_A_THREAD = 50_000


class JointSearch:
    """A search for target 0 of a pool. `used` holds the markers that earlier steps took."""

    def __init__(
        self, pool: Pool, limits: Limits, threads: Executor, used: frozenset[int] = frozenset()
    ) -> None:
        self._pool, self._limits, self._threads, self._used = pool, limits, threads, used
        self._square = UnitSquare(pool)
        self._score_for(limits.beta)

    def search(self) -> list[SearchStep]:
        """Grow a beam of plans a gate at a time, then improve the best by exchanges."""
        self._score_for(self._limits.beta)
        width = _BEAM_WIDTH if self._limits.thorough else 1
        beam = [self._scorer.plan(())]
        for _ in range(self._limits.max_steps):
            grown = [new for plan in beam for new in self._extend(plan.gates, plan.f, width)]
            if not grown or (beam[0].gates and max(p.net_f for p in grown) <= beam[0].net_f):
                break
            beam = _best(map(self._refit, _best(grown, width + 2)), width)
        if not beam[0].gates:
            return []
        beam = self._allow_for_chance(beam, self._limits.beta)
        tried: set[frozenset[Pair]] = set()
        (plan,) = _best((self._improve(plan, tried) for plan in beam[:_PLANS_TO_IMPROVE]), 1)
        plan = self._without_idle_gates(self._refit(plan, _POLISH))
        spare = self._spare_markers(plan.gates)
        gates = arrange(plan.gates, self._scorer, self._square.breadth, spare)
        cuts = Edges(gates, self._scorer).averaged_cuts(self._limits.beta, self._limits.seed)
        return self._steps(gates, cuts)

    def fit_on_pairs(self, pairs: Sequence[Pair], beta: float) -> list[SearchStep]:
        """The best gates on these pairs, in this order."""
        return self.trade_offs(pairs, beta, ())[0]

    def trade_offs(
        self, pairs: Sequence[Pair], beta: float, others: Sequence[float]
    ) -> list[list[SearchStep]]:
        """`fit_on_pairs`, and then the same gates with their edges moved for each other beta."""
        self._score_for(beta)
        plan = self._scorer.plan(())
        for pair in pairs:
            (plan,) = self._add_gate(plan.gates, [pair], plan.f, _CHOOSE)
        (plan,) = self._allow_for_chance([self._refit(plan)], beta)
        edges = Edges(plan.gates, self._scorer)
        cuts = [edges.averaged_cuts(beta, self._limits.seed), *map(edges.best_cuts, others)]
        return [self._steps(plan.gates, each) for each in cuts]

    def _score_for(self, beta: float, misfit: float = 0) -> None:
        most_slanted = self._limits.max_vertices - 4
        self._scorer = Scorer(self._pool, self._square.values, beta, most_slanted, misfit)

    def _allow_for_chance(self, plans: Sequence[Plan], beta: float) -> list[Plan]:
        """Fit the plans again, now that the best shows how well the target can be told apart."""
        self._score_for(beta, max(1 - plans[0].f, 0))
        gates = ([self._scorer.gate(gate.pair, gate.cuts) for gate in plan.gates] for plan in plans)
        return _best((self._refit(self._scorer.plan(each)) for each in gates), len(plans))

    def _improve(self, plan: Plan, tried: set[frozenset[Pair]]) -> Plan:
        """Choose each gate's markers again, and exchange markers between gates, while it helps."""
        for _ in range(3 if self._limits.thorough else 1):
            if plan.key in tried:
                break
            tried.add(plan.key)
            for _ in plan.gates:
                choices = self._extend(plan.gates[1:], plan.f, 2)
                rotated = self._scorer.plan((*plan.gates[1:], plan.gates[0]))
                new = [self._refit(each) for each in choices if each.key != plan.key]
                plan = _best([rotated, *choices, *new], 1)[0]
            exchanges = _best(self._exchange_markers(plan), 2)
            plan = _best([plan, *map(self._refit, exchanges)], 1)[0]
        return plan

    def _exchange_markers(self, plan: Plan) -> Iterable[Plan]:
        for first, second in itertools.combinations(plan.gates, 2):
            rest = tuple(gate for gate in plan.gates if gate not in (first, second))
            for (a, b), (c, d) in ((first.pair, second.pair), (first.pair, second.pair[::-1])):
                if a != c and b != d:
                    # The first is fitted loosely, since the second is still to come.
                    (half,) = self._add_gate(rest, [ordered_pair(a, c)], plan.f / 8, _CHOOSE)
                    (both,) = self._add_gate(half.gates, [ordered_pair(b, d)], plan.f, _CHOOSE)
                    yield from self._add_gate(
                        (*rest, both.gates[-1]), [ordered_pair(a, c)], plan.f, _CHOOSE
                    )

    def _extend(self, others: tuple[CutGate, ...], score: float, most: int) -> list[Plan]:
        """Return the best plans that add one gate to `others`, on any allowed markers."""
        markers = range(len(self._pool.values))
        values, weights = self._scorer.remaining_events(others, score, _SCREEN[1], markers)
        used = self._markers_of(others)
        allowed = [m for m in markers if self._limits.reuse or m not in used]
        if len(allowed) > _PAIRED_MARKERS:
            alone, _ = self._fit_pairs(values, weights, [(m, m) for m in allowed], _SCREEN[0])
            ranked = [allowed[index] for index in np.argsort(-alone, kind="stable")]
            pairs = {ordered_pair(a, b) for a in ranked[:2] for b in ranked if a != b}
            pairs |= set(itertools.combinations(sorted(ranked[:_PAIRED_MARKERS]), 2))
            pairs |= {ordered_pair(a, b) for a in used & set(allowed) for b in ranked[:6] if a != b}
        else:
            pairs = set(itertools.combinations(allowed, 2))
        budget = self._limits.max_markers or len(values)
        candidates = sorted(pair for pair in pairs if len(used.union(pair)) <= budget)
        if not candidates:
            return []
        gains, _ = self._fit_pairs(values, weights, candidates, _SCREEN[0])
        shortlist = [candidates[index] for index in np.argsort(-gains, kind="stable")[:_SHORTLIST]]
        return self._add_gate(others, shortlist, score, _CHOOSE, most)

    def _refit(self, plan: Plan, level: tuple[Effort, int] = _CHOOSE) -> Plan:
        """Fit each gate again in turn, given the others."""
        for _ in plan.gates:
            (again,) = self._add_gate(plan.gates[1:], [plan.gates[0].pair], plan.f, level)
            plan = (
                again
                if again.net_f > plan.net_f
                else Plan((*plan.gates[1:], plan.gates[0]), plan.f, plan.net_f)
            )
        return plan

    def _add_gate(
        self,
        others: tuple[CutGate, ...],
        pairs: Sequence[Pair],
        score: float,
        level: tuple[Effort, int],
        most: int = 1,
    ) -> list[Plan]:
        markers = sorted({marker for pair in pairs for marker in pair})
        values, weights = self._scorer.remaining_events(others, score, level[1], markers)
        local = [(markers.index(x), markers.index(y)) for x, y in pairs]
        gains, cuts = self._fit_pairs(values, weights, local, level[0])
        best = np.argsort(-gains, kind="stable")[:most]
        gates = (self._scorer.gate(pairs[index], cuts[index]) for index in best)
        return [self._scorer.plan((*others, gate)) for gate in gates]

    def _fit_pairs(
        self, values: Floats, weights: Floats, pairs: Sequence[Pair], effort: Effort
    ) -> tuple[Floats, Floats]:
        def fit(part: Indices) -> tuple[Floats, Floats]:
            return fit_pairs(values, weights, part, effort, self._scorer.costs)

        threads = min(len(pairs) * len(weights) // _WORK_FOR_A_THREAD, len(pairs))
        if threads < 2:
            return fit(np.array(pairs))
        parts = np.array_split(np.array(pairs), min(threads, available_cores()))
        jobs = [self._threads.submit(fit, part) for part in parts[1:]]
        gains, cuts = zip(fit(parts[0]), *(job.result() for job in jobs), strict=True)
        return np.concatenate(gains), np.concatenate(cuts)

    def _without_idle_gates(self, plan: Plan) -> Plan:
        while len(plan.gates) > 1:
            rests = itertools.combinations(plan.gates, len(plan.gates) - 1)
            (fewer,) = _best(map(self._scorer.plan, rests), 1)
            if fewer.net_f < plan.net_f - _HOPELESS:
                break
            if (fewer := self._refit(fewer, _POLISH)).net_f < plan.net_f:
                break
            plan = fewer
        return plan

    def _markers_of(self, gates: Sequence[CutGate]) -> set[int]:
        return {*self._used, *(marker for gate in gates for marker in gate.pair)}

    def _spare_markers(self, gates: Sequence[CutGate]) -> list[int]:
        """The markers that may be a plot's second axis without a cut on them, within the limits."""
        if not self._limits.reuse:
            cut_on = {marker for gate in gates for marker in gate.markers_cut_on}
            return sorted(self._markers_of(gates) - cut_on - self._used)
        everything = range(len(self._pool.values))
        return sorted(self._markers_of(gates) if self._limits.max_markers else everything)

    def _steps(self, gates: Sequence[CutGate], cuts: Sequence[Floats]) -> list[SearchStep]:
        return [self._square.step(gate.pair, own) for gate, own in zip(gates, cuts, strict=True)]


def _best(plans: Iterable[Plan], most: int) -> list[Plan]:
    """The best plans, no two on the same pairs."""
    distinct: dict[frozenset[Pair], Plan] = {}
    for plan in sorted(plans, key=lambda plan: -plan.net_f):
        distinct.setdefault(plan.key, plan)
    return list(distinct.values())[:most]
