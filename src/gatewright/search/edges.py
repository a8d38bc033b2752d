"""Moving the cuts of a series of gates in and out, without turning them or changing their step."""

from collections.abc import Sequence

import numpy as np

from gatewright.data.arrays import Floats, Mask, kernel
from gatewright.search.cuts import COSINES, SINES
from gatewright.search.plans import CutGate, Scorer

# The furthest that a cut moves, in the unit square, of which the target spans two thirds.
_REACH = 0.25
_BINS = 512
_ROUNDS = 2
# Cuts are placed with this share of the search's soft edge. More would pull a sharp threshold away
# from a dense neighbour.
_SOFTNESS_SHARE = 0.3
# Target events in all resamples together. A large target's cuts are steady without any.
_RESAMPLED_EVENTS = 6000
_MAX_RESAMPLES = 20


class Edges:
    """Some gates' cuts, with how far beyond each lie the events that a move could let in."""

    def __init__(self, gates: Sequence[CutGate], scorer: Scorer) -> None:
        self._gates, self._scorer = gates, scorer
        depths = np.empty((sum(len(gate.cuts) for gate in gates), len(scorer.weights)), np.float32)
        cuts = ((gate.pair, int(angle), offset) for gate in gates for angle, offset in gate.cuts)
        for row, ((x, y), angle, offset) in zip(depths, cuts, strict=True):
            cosine, sine = float(COSINES[angle]), float(SINES[angle])
            row[:] = cosine * scorer.values[x] + sine * scorer.values[y]
            row -= offset + (cosine + sine) / 2
        near = np.flatnonzero(depths.max(axis=0, initial=-1) < _REACH)
        self._depths = depths.take(near, axis=1)
        self._weights, self._is_target = scorer.weights[near], scorer.is_target[near]
        self._lost = float(scorer.weights @ scorer.is_target - self._weights @ self._is_target)

    def best_cuts(self, beta: float) -> list[Floats]:
        """Each gate's cuts, where they give the best F-beta."""
        return self._moved(self._best_moves(self._weights, beta))

    def averaged_cuts(self, beta: float, seed: int) -> list[Floats]:
        """The same, averaged over resamples of the events if the target is small.

        A resample gives each event a random weight and drops none, so a clean gap stays clean.
        """
        count = min(int(_RESAMPLED_EVENTS / self._scorer.target_events), _MAX_RESAMPLES)
        if count < 4:
            return self.best_cuts(beta)
        draws = np.random.default_rng(seed).standard_exponential((count, len(self._weights)), "f")
        moves = [self._best_moves(self._weights * draw, beta) for draw in draws]
        return self._moved(np.mean(moves, axis=0))

    def _best_moves(self, weights: Floats, beta: float) -> Floats:
        wanted = beta**2 * (self._lost + float(weights @ self._is_target))
        softness = _SOFTNESS_SHARE * self._scorer.costs.softness
        return _best_moves(self._depths, weights, self._is_target, wanted, softness)

    def _moved(self, moves: Floats) -> list[Floats]:
        parts = np.split(moves, np.cumsum([len(gate.cuts) for gate in self._gates])[:-1])
        pairs = zip(self._gates, parts, strict=True)
        return [gate.cuts + np.outer(part, (0, 1)) for gate, part in pairs]


@kernel
def _best_moves(
    depths: Floats, weights: Floats, is_target: Mask, wanted: float, softness: float
) -> Floats:
    """For each cut in turn, the move outwards that gives the best F-beta, given the others."""
    moves = np.zeros(len(depths), np.float32)
    failed = np.zeros(len(weights), np.int16)  # How many cuts each event is beyond.
    for cut in range(len(depths)):
        for event in range(len(weights)):
            failed[event] += depths[cut, event] > 0
    sums, slots = np.empty((3, _BINS + 2)), np.empty(len(weights), np.uint32)
    scale, last = np.float32(_BINS / (2 * _REACH)), np.float32(_BINS + 1)
    for turn in range(_ROUNDS * len(depths)):
        cut = turn % len(depths)
        row, before = depths[cut], moves[cut]
        for event in range(len(row)):
            place = min(max(row[event] * scale + np.float32(_BINS / 2 + 1), np.float32(0)), last)
            kind = is_target[event] if failed[event] == (row[event] > before) else 2
            slots[event] = np.int32(place) + np.int32(kind) * np.int32(_BINS + 2)
        sums[:] = 0
        flat = sums.ravel()
        for event in range(len(row)):
            flat[slots[event]] += weights[event]
        moves[cut] = after = np.float32(_best_place(sums, wanted, softness))
        for event in range(len(row)):
            failed[event] += np.int16(row[event] > after) - np.int16(row[event] > before)
    return moves


@kernel
def _best_place(sums: Floats, wanted: float, softness: float) -> float:
    """Where to cut the histograms of the other events and of the target, with a soft edge."""
    half = int(softness * _BINS / (2 * _REACH) + 0.5)
    others, found = np.cumsum(sums[0]), np.cumsum(sums[1])
    scores = np.empty(_BINS + 1)
    for place in range(_BINS + 1):
        soft_others, soft_found = 0.0, 0.0
        for near in range(place - half, place + half + 1):
            soft_others += others[min(max(near, 0), _BINS)]
            soft_found += found[min(max(near, 0), _BINS)]
        scores[place] = soft_found / (wanted * (2 * half + 1) + soft_others + soft_found + 1e-30)
    best = np.flatnonzero(scores >= scores.max() - 1e-10)
    low, high = (best[0] / _BINS * 2 - 1) * _REACH, (best[-1] / _BINS * 2 - 1) * _REACH
    # A cut goes to the middle of an empty gap, and stays if the gap reaches further than is seen.
    if best[0] == 0 or best[-1] == _BINS:
        return float(min(max(low, 0.0), high))
    return float(low + high) / 2
