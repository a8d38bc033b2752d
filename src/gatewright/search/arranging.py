"""Putting a plan's cuts on the plots, and in the order, that carry best to another sample.

Cuts along an axis select the same events on any plot. Prediction places each gate by the events
that the gates above have left, so clear divides such as lineages go first, and a threshold through
a continuum is then judged among the cells that it is meant for.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.search.cuts import COSINES, SINES, TURN
from gatewright.search.plans import CutGate, Scorer
from gatewright.search.problem import Pair, ordered_pair

_QUARTER = TURN // 4
# The share of a marker's range by which samples commonly differ.
_DRIFT = 0.05
# Events that a lone marker's partner is chosen on.
_PARTNER_EVENTS = 10_000


def arrange(
    gates: Sequence[CutGate], scorer: Scorer, breadth: Floats, spare: Collection[int]
) -> list[CutGate]:
    """The same cuts on no more gates. A marker left alone is drawn against one of `spare`."""
    slanted: dict[Pair, list[Floats]] = defaultdict(list)
    straight: dict[int, list[Floats]] = defaultdict(list)  # Each as if its marker were x.
    for gate in gates:
        for cut, is_slanted in zip(gate.cuts, gate.is_slanted, strict=True):
            side = int(cut[0]) // _QUARTER % 2
            if is_slanted:
                slanted[gate.pair].append(cut)
            else:
                straight[gate.pair[side]].append(cut - (side * _QUARTER, 0))
    tied = {marker for pair in slanted for marker in pair}
    # Slanted cuts of two gates on one pair could exceed the vertices that one gate may have.
    if not (tied or straight) or len({gate.pair for gate in gates}) < len(gates):
        return list(gates)

    losses = {m: _loss_by_drift(gates, m, scorer, breadth[m]) for m in sorted({*tied, *straight})}
    free = sorted(straight.keys() - tied, key=losses.__getitem__)
    pairs = list(slanted)
    if len(free) % 2:
        lone = free.pop(0)
        alone = scorer.gate((lone, lone), np.array(straight[lone]))
        partners = [marker for marker in spare if marker != lone]
        pairs.append(ordered_pair(lone, _best_partner(alone, partners, scorer)))
        losses.setdefault(sum(pairs[-1]) - lone, losses[lone])
    pairs += [ordered_pair(*free[start : start + 2]) for start in range(0, len(free), 2)]

    arranged = []
    for pair in sorted(pairs, key=lambda pair: max(losses[marker] for marker in pair)):
        cuts = slanted.pop(pair, [])
        for side, marker in enumerate(pair):
            cuts += [cut + np.array([side * _QUARTER, 0]) for cut in straight.pop(marker, [])]
        if cuts:
            arranged.append(scorer.gate(pair, np.array(cuts)))
    return arranged


def _loss_by_drift(gates: Sequence[CutGate], marker: int, scorer: Scorer, breadth: float) -> float:
    """One minus the mean F if this marker were to drift up, and down."""

    def moved(gate: CutGate, drift: float) -> CutGate:
        if marker not in gate.pair:
            return gate
        along = (COSINES, SINES)[gate.pair.index(marker)][gate.cuts[:, 0].astype(int)]
        return scorer.gate(gate.pair, gate.cuts + np.outer(along, (0, drift)))

    drifts = -_DRIFT * breadth, _DRIFT * breadth
    return 1 - sum(scorer.plan([moved(gate, drift) for gate in gates]).f for drift in drifts) / 2


def _best_partner(gate: CutGate, markers: Sequence[int], scorer: Scorer) -> int:
    """The marker that best tells the events that a gate keeps from those that it removes."""
    values, inside = scorer.values[markers, :_PARTNER_EVENTS], gate.inside[:_PARTNER_EVENTS]
    values = values.clip(-3, 4)  # A wild value must not decide.
    centred = values - values.mean(axis=1, keepdims=True)
    correlations = centred @ (inside - inside.mean()) / (centred.std(axis=1) + 1e-9)
    return markers[int(np.abs(correlations).argmax())]
