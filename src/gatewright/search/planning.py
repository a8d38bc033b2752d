"""Adjusting found gates: meeting a minimum purity, sharing upper gates, and finding overlaps."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from gatewright.search.evidence import Evidence
from gatewright.search.methods import searcher
from gatewright.search.problem import Pair, Pool, SearchStep
from gatewright.search.refits import BETAS

# The most F that a target may lose by sharing a gate.
_SHARING_LOSS = 0.005
# A shared gate strongly favours yield, since later steps can restore purity but not lost events.
_SHARED_BETA = 5.0


def at_purity(found: Evidence, floor: float, threads: Executor) -> Evidence:
    """Return the gates with the best yield at a held-out purity of `floor`, or else the purest."""

    def purity_of(option: Evidence) -> float:
        return min(option.fitted.purity, option.held_out[-1].purity)

    def loosest(evidence: Evidence) -> Evidence:
        """On the same markers, the gates of the highest beta that meets the floor."""
        search, options = searcher(found.pool, evidence.limits, threads), []
        for beta in BETAS if found.limits.method == "joint" else (1,):
            own = search.fit_on_pairs([step.pair for step in evidence.own], beta)
            options.append(replace(found, limits=replace(found.limits, beta=beta), own=own))
            if options[-1].fitted.purity >= floor and purity_of(options[-1]) >= floor:
                return options[-1]
        return max(options, key=purity_of)

    first = loosest(found)
    # Other markers may serve better at the beta that the floor calls for.
    again = replace(first, own=searcher(found.pool, first.limits, threads).search())
    options = first, again, loosest(again)
    return max(options, key=lambda each: (min(purity_of(each), floor), each.held_out[-1].yield_))


def sharing_gates(pool: Pool, found: dict[int, Evidence], threads: Executor) -> dict[int, Evidence]:
    """Give targets the same upper steps wherever each loses at most `_SHARING_LOSS` of F.

    All of `found` must have the same shared steps so far.
    """
    result, waiting = dict(found), set(found)
    tried: set[tuple[Pair, tuple[int, ...]]] = set()
    above = next(iter(found.values())).shared
    here = pool.where(pool.passing(above))
    for _ in range(2 * len(found)):
        groups = {
            (
                step.pair,
                tuple(
                    _targets_that_could_share(here, step, {t: found[t] for t in sorted(waiting)})
                ),
            )
            for target in waiting
            for step in found[target].own
        }
        groups = {group for group in groups - tried if len(group[1]) > 1}
        if not groups:
            break
        pair, members = max(
            sorted(groups),
            key=lambda group: _marker_overlap(group[0], [found[t] for t in group[1]]),
        )
        tried.add((pair, members))
        limits = found[members[0]].limits
        common = searcher(here.merging(list(members)), limits, threads, above).fit_on_pairs(
            [pair], _SHARED_BETA
        )
        below = {t: _search_below(found[t], above + common, threads) for t in members}
        gaining = {t: each for t, each in below.items() if each and _is_as_good(each, found[t])}
        if len(gaining) > 1:
            result |= sharing_gates(pool, gaining, threads)
            waiting -= gaining.keys()
    return result


def _targets_that_could_share(
    pool: Pool, step: SearchStep, found: dict[int, Evidence]
) -> list[int]:
    """The targets with a step to spare that lie mostly in this gate and use one of its markers."""
    (inside,) = pool.inside([step])
    sizes, held = (
        np.bincount(labels + 1, minlength=max(found) + 2)[1:]
        for labels in (pool.labels, pool.labels[inside])
    )
    return [
        target
        for target, each in found.items()
        if held[target] >= 0.8 * sizes[target]
        and _marker_overlap(step.pair, [each])
        and len(each.shared) + 1 < each.limits.max_steps
    ]


def _marker_overlap(pair: Pair, found: Sequence[Evidence]) -> int:
    return sum(len({m for step in each.own for m in step.pair} & set(pair)) ** 2 for each in found)


def _search_below(found: Evidence, shared: list[SearchStep], threads: Executor) -> Evidence | None:
    part = found.pool.where(found.pool.passing(shared))
    if np.count_nonzero(part.labels == 0) < 0.8 * np.count_nonzero(found.pool.labels == 0):
        return None
    limits = replace(found.limits, max_steps=found.limits.max_steps - len(shared))
    own = searcher(part, limits, threads, shared).search()
    return replace(found, shared=shared, own=own) if own else None


def _is_as_good(new: Evidence, old: Evidence) -> bool:
    pure_enough = new.fitted.purity >= min(old.limits.purity or 0, old.fitted.purity)
    return pure_enough and new.fitted.f >= old.fitted.f - _SHARING_LOSS


def may_overlap(first: Sequence[SearchStep], second: Sequence[SearchStep]) -> bool:
    """Whether any event, seen or not, could pass both series. Gates count as their convex hulls."""
    import shapely
    from scipy.optimize import linprog

    steps = [*first, *second]
    markers = sorted({marker for step in steps for marker in step.pair})
    rows, limits = [], []
    for pair, polygon in steps:
        hull = shapely.orient_polygons(shapely.MultiPoint(polygon.vertices).convex_hull)
        corners = shapely.get_coordinates(hull)
        for start, edge in zip(corners, np.diff(corners, axis=0), strict=False):
            outward = np.array([edge[1], -edge[0]]) / np.hypot(*edge)
            rows.append(np.bincount([markers.index(m) for m in pair], outward, len(markers)))
            limits.append(outward @ start + 1e-6)
    infeasible = 2
    return linprog(np.zeros(len(markers)), rows, limits, bounds=(None, None)).status != infeasible
