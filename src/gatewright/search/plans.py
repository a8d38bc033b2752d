"""Series of gates as the joint search holds them, and what each is worth.

Gates are fitted in a unit square for each pair of markers, with the target in its middle.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask, kernel, subsample
from gatewright.gates.shapes import Polygon
from gatewright.search.cuts import TURN, Costs, corners, softly_inside
from gatewright.search.problem import Pair, Pool, SearchStep

# The target spans this part of the unit square, so that resolution is spent where gates are.
_TARGET_SPAN = 0.66
# The half-width of a soft edge in the unit square is this over the cube root of the number of
# target events, since few events need wide margins.
_SOFTNESS = 0.05
# Beta squared grows by this many times the standard error of F. Where other events are mixed into a
# small target, a patch that seems to have more of them is seldom worth giving up.
_CAUTION = 60
# The share of F that a step must gain, so that steps which add nothing are dropped.
_STEP_COST = 0.001
# The weight of the worst sample's F, beside that of all samples together.
_WORST_SAMPLE_WEIGHT = 0.2
# Target events. A sample with this many is judged half by its own F, and half by that of all.
_HALF_TRUST_EVENTS = 30
# Target events that a cut must gain: along an axis, and slanted. A free angle overfits more easily.
_CUT_COST = 0.4, 2.0
# The share of the target that each must gain as well. A cut that only trims a few events of this
# sample would cut into the target of the next.
_CUT_COST_SHARE = 0.0005, 0.002
# Standard errors of F that each must gain on top of that, since chance alone offers about as much.
_CUT_COST_ERRORS = 0.35, 1.0


@dataclass(frozen=True, eq=False)
class CutGate:
    """A gate as its cuts, with how far inside it each event is, from 0 to 1."""

    pair: Pair
    cuts: Floats
    inside: Floats
    cost: float

    @property
    def is_slanted(self) -> Mask:
        return np.asarray(self.cuts[:, 0] % (TURN // 4) != 0)

    @property
    def markers_cut_on(self) -> set[int]:
        sides = (0, 1) if self.is_slanted.any() else self.cuts[:, 0].astype(int) // (TURN // 4) % 2
        return {self.pair[side] for side in sides}


@dataclass(frozen=True, eq=False)
class Plan:
    """A series of gates. `f` is their F-beta with soft edges, and `net_f` subtracts their cost."""

    gates: tuple[CutGate, ...]
    f: float
    net_f: float

    @property
    def key(self) -> frozenset[Pair]:
        return frozenset(gate.pair for gate in self.gates)


class UnitSquare:
    """A pool's events, scaled so that target 0 fills the middle of the range from 0 to 1.

    Attributes
    ----------
    values
        Markers by events.
    breadth
        For each marker, the range of nearly all events.
    """

    def __init__(self, pool: Pool) -> None:
        targets = subsample(np.flatnonzero(pool.labels == 0), 2000)
        own = np.sort(pool.values[:, targets], axis=1)
        low, high = own[:, [len(targets) // 200, -1 - len(targets) // 200]].T
        # A wild value must not stretch the scale, so the range is that of nearly all events.
        some = np.sort(pool.values[:, :5000], axis=1)
        bulk = some[:, -1 - len(some.T) // 1000] - some[:, len(some.T) // 1000]
        least = np.maximum(pool.values.min(axis=1), low - 5 * (bulk + high - low))
        most = np.minimum(pool.values.max(axis=1), high + 5 * (bulk + high - low))
        self._size = np.maximum(high - low, 0.1 * bulk + 1e-6) / np.float32(_TARGET_SPAN)
        self._origin = (low + high - self._size) / 2
        self.values = pool.values - self._origin[:, None]
        self.values /= self._size[:, None]
        self.breadth = bulk / self._size
        # An open side ends far beyond every event seen, since the next sample may be brighter.
        ends = np.array([least, most]) + np.outer([-1, 1], most - least + 1e-6)
        self._ends = (ends - self._origin) / self._size

    def step(self, pair: Pair, cuts: Floats) -> SearchStep:
        """The polygon that these cuts leave, in display units."""
        rows = list(pair)
        vertices = corners(cuts, *self._ends[:, rows])
        return SearchStep(pair, Polygon.through(vertices * self._size[rows] + self._origin[rows]))


class Scorer:
    """Scores plans for target 0 of a pool.

    `misfit` is one minus the F that can be had. With the number of target events it says how much
    of a cut's gain may be chance.
    """

    def __init__(
        self, pool: Pool, values: Floats, beta: float, most_slanted: int, misfit: float = 0
    ) -> None:
        self.values, self.weights, self.is_target = values, pool.weights, pool.labels == 0
        self._samples = pool.samples if pool.samples.any() else None
        target_weights = self.weights[self.is_target].astype(float)
        self._wanted = float(target_weights.sum())
        self._signed = np.array([self.weights * self.is_target, self.weights])
        self._wanted_by_sample = pool.by_sample(self._signed[0])
        counts = pool.by_sample(self.is_target)
        self._trust = counts / (counts + _HALF_TRUST_EVENTS)
        # Uneven weights make events tell less than their number.
        self.target_events = self._wanted**2 / float(target_weights @ target_weights)
        error = (misfit / self.target_events) ** 0.5
        self._beta_squared = beta**2 * (1 + _CAUTION * error)
        straight, slanted = (
            self._wanted * (events / self.target_events + share + errors * error)
            for events, share, errors in zip(
                _CUT_COST, _CUT_COST_SHARE, _CUT_COST_ERRORS, strict=True
            )
        )
        softness = _SOFTNESS * self.target_events ** (-1 / 3)
        self.costs = Costs(straight, slanted, most_slanted, softness)

    def gate(self, pair: Pair, cuts: Floats) -> CutGate:
        cuts = cuts[cuts[:, 0] >= 0]
        slanted = np.count_nonzero(cuts[:, 0] % (TURN // 4))
        cost = slanted * self.costs.slanted + (len(cuts) - slanted) * self.costs.straight
        x, y = self.values[pair[0]], self.values[pair[1]]
        return CutGate(pair, cuts, softly_inside(x, y, cuts, self.costs.softness), float(cost))

    def plan(self, gates: Sequence[CutGate]) -> Plan:
        inside = self.inside(gates)
        found, kept = (self._signed @ inside).tolist()
        total = self._beta_squared * self._wanted + kept
        f = (1 + self._beta_squared) * found / total
        cost = sum(gate.cost for gate in gates) / total + _STEP_COST * f * len(gates)
        if self._samples is not None:
            founds, kepts = _add_by_sample(self._signed, inside, self._samples, len(self._trust))
            totals = self._beta_squared * self._wanted_by_sample + kepts + 1e-30
            shortfalls = self._trust * (f - (1 + self._beta_squared) * founds / totals)
            cost += _WORST_SAMPLE_WEIGHT * max(float(shortfalls.max()), 0)
        return Plan(tuple(gates), f, f - cost)

    def inside(self, gates: Sequence[CutGate]) -> Floats:
        inside = gates[0].inside if gates else np.ones_like(self.weights)
        for gate in gates[1:]:
            inside = inside * gate.inside
        return inside

    def remaining_events(
        self, others: Sequence[CutGate], score: float, most: int, markers: Sequence[int]
    ) -> tuple[Floats, Floats]:
        """The values and signed weights of the events that the other gates keep.

        At most `most` target events and `most` other events are returned.
        """
        worths = -score, 1 + self._beta_squared - score
        rows, inside = np.array(markers, np.intp), self.inside(others)
        return _first_kept(self.values, rows, self.weights, inside, self.is_target, worths, most)


@kernel
def _add_by_sample(amounts: Floats, inside: Floats, samples: Indices, count: int) -> Floats:
    sums = np.zeros((2, count))
    for event, sample in enumerate(samples):
        if inside[event] > 0:
            sums[0, sample] += amounts[0, event] * inside[event]
            sums[1, sample] += amounts[1, event] * inside[event]
    return sums


@kernel
def _first_kept(
    values: Floats,
    rows: Indices,
    weights: Floats,
    inside: Floats,
    is_target: Mask,
    worths: tuple[float, float],
    most: int,
) -> tuple[Floats, Floats]:
    """The pool is shuffled, so the first events of each kind stand for all of it."""
    kept, targets = 0, 0
    for event in range(len(inside)):
        kept += inside[event] > 0
        targets += (inside[event] > 0) & is_target[event]
    counts = kept - targets, targets
    quotas = min(counts[0], most), min(counts[1], most)
    chosen = np.empty((2, most + 1), np.uint32)
    for kind in range(2):
        taken, event = 0, 0
        while taken < quotas[kind]:
            chosen[kind, taken] = event
            taken += (inside[event] > 0) & (is_target[event] == kind)
            event += 1
    events = np.concatenate((chosen[0, : quotas[0]], chosen[1, : quotas[1]]))
    points, signed = (
        np.empty((len(rows), len(events)), np.float32),
        weights[events] * inside[events],
    )
    signed[: quotas[0]] *= worths[0] * counts[0] / max(quotas[0], 1)
    signed[quotas[0] :] *= worths[1] * counts[1] / max(quotas[1], 1)
    for place, row in enumerate(rows):
        for slot, index in enumerate(events):
            points[place, slot] = values[row, index]
    return points, signed
