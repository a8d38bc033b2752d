"""Recovering rectangles, ranges and quadrants from labels.

Labels pin an edge only to the gap between the last member and the first outsider. Siblings whose
gaps overlap shared that edge, and the other examples say where in a wide gap it lay.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask
from gatewright.gates.outlines import OPEN_END, Outline
from gatewright.gates.shapes import Quadrant, Rectangle

# Frames. Gaps that miss each other by less still count as meeting, as tables hold rounded values.
_GAP_TOLERANCE = 0.002
# Edges are left open as long as the narrowest margin keeps this share of the widest possible.
_MIN_MARGIN_RATIO = 0.2
# Frames. Positions this close differ only by rounding.
_POSITION_TOLERANCE = 1e-4
# The direction out of a box, for its low and its high side.
_OUTWARD = np.array([[-1.0], [1.0]])


@dataclass(frozen=True, eq=False)
class Box:
    """`gaps[side, axis]` is the interval in which an edge can lie; it is unbounded if open.

    `error` is the mislabelled events as a share of the population.
    """

    gaps: Floats
    error: float


def fit_box(points: Floats, labels: Mask, weights: Floats) -> Box:
    """The box that mislabels the fewest events."""
    votes = np.where(labels, weights, -weights)
    edges = np.quantile(points[:, labels], [0.02, 0.98], axis=1, method="nearest")
    ordered = [
        (
            points[axis].take(order),
            points[1 - axis].take(order),
            votes.take(order),
            labels.take(order),
        )
        for axis, order in enumerate(np.argsort(points, axis=1))
    ]
    for step, axis in enumerate((0, 1) * 3):
        along, across, own_votes, members = ordered[axis]
        band = (across >= edges[0, 1 - axis]) & (across <= edges[1, 1 - axis])
        before = edges[:, axis].tolist()
        if (members & band).any():
            edges[:, axis] = _best_interval(along.compress(band), own_votes.compress(band))
        if step and edges[:, axis].tolist() == before:
            break
    # A bit for each edge that an event is beyond.
    is_beyond = np.vstack([points < edges[0, :, None], points > edges[1, :, None]]).view(np.uint8)
    sides = is_beyond[0] | is_beyond[1] * 2 | is_beyond[2] * 4 | is_beyond[3] * 8
    error = weights[(sides == 0) != labels].sum() / weights[labels].sum()
    room = _edge_margins(_nearest_outsiders(points, sides * ~labels, edges))
    gaps = np.stack([edges, edges + _OUTWARD * room.reshape(2, 2)], axis=-1)
    return Box(np.sort(gaps, axis=-1), float(error))


def _nearest_outsiders(points: Floats, sides: Indices, edges: Floats) -> Floats:
    """How far beyond each edge those outsiders are that can limit one, by side and by corner."""
    kept = [np.empty((0, 4))]
    for side in range(1, 16):
        if not (is_there := sides == side).any():
            continue
        own = points.compress(is_there, axis=1)
        group = np.vstack([edges[0, :, None] - own, own - edges[1, :, None]]).astype(float)
        first, last = np.flatnonzero(group[:, 0] > 0)[[0, -1]]
        # None that is further out on the first edge than the nearest on the last can limit either.
        reach = group[first, group[last] == group[last].min()].max()
        group = group.compress(group[first] <= reach, axis=1)
        group = group[:, np.argsort(group[first])]
        kept.append(group[:, group[last] <= np.minimum.accumulate(group[last])].T[:200])
    return np.vstack(kept)


def _edge_margins(outsiders: Floats) -> Floats:
    """How far each edge can move out, given how far each outsider is beyond each edge.

    As many edges as possible are left open, short of making the margin much narrower: a handful
    of bright events shows a threshold, and not a small box.
    """
    options = []
    for closed in itertools.product([False, True], repeat=4):
        room = np.full(4, np.inf)
        usable = np.where(closed, outsiders, -np.inf)
        # First the outsiders that only one edge can exclude, then any that are still inside.
        for facing in ((usable > 0).sum(axis=1) <= 1, np.ones(len(usable), dtype=bool)):
            blocking = usable[facing & (usable < room).all(axis=1)]
            for edge, limited in enumerate(blocking.argmax(axis=1) == np.arange(4)[:, None]):
                room[edge] = blocking[limited, edge].min(initial=room[edge])
        options.append(room)
    widest = max(room.min() for room in options)
    wide_enough = (room for room in options if room.min() >= _MIN_MARGIN_RATIO * widest)
    return min(wide_enough, key=lambda room: (np.isfinite(room).sum(), -room.min()))


def _best_interval(values: Floats, votes: Floats) -> tuple[float, float]:
    """The run of sorted values with the most votes. Equal values go together."""
    starts = np.flatnonzero(np.diff(values, prepend=-np.inf))
    totals = np.concatenate([[0], np.cumsum(np.add.reduceat(votes, starts), dtype=np.float64)])
    last = int((totals[1:] - np.minimum.accumulate(totals[:-1])).argmax())
    return values[starts[totals[: last + 1].argmin()]], values[starts[last]]


def reconcile_boxes(
    boxes: Mapping[int, Sequence[Box | None]], dimensions: int
) -> dict[int, list[Outline | None]]:
    """Turn each population's boxes into outlines, placing shared edges together.

    An example without the population gets `None`, unless the population is one of four quadrants.
    """
    unknown = np.broadcast_to([-np.inf, np.inf], (2, 2, 2))
    gaps = {k: np.array([box.gaps if box else unknown for box in row]) for k, row in boxes.items()}
    edges = {k: np.empty((len(row), 2, 2)) for k, row in boxes.items()}
    for axis in (0, 1):
        own = {(k, side): gaps[k][:, side, axis] for k in boxes for side in (0, 1)}
        for members, gap in _shared_edges(own):
            for k, side in members:
                edges[k][:, side, axis] = _edge_positions(gap, _OUTWARD[side, 0] * OPEN_END)
    corners = [_as_quadrant(edges[k][0]) for k in boxes]
    quadrants = None not in corners and len(set(corners)) == len(corners) == 4
    quadrants &= len({corner.crossing for corner in corners if corner}) == 1
    result: dict[int, list[Outline | None]] = {}
    for (k, row), corner in zip(boxes.items(), corners, strict=True):
        kind = corner if corner and quadrants else Rectangle((0,) * dimensions, (1,) * dimensions)
        result[k] = [
            Outline(Rectangle.between([low, high]).outline(low, high), kind)
            if box or quadrants
            else None
            for box, (low, high) in zip(row, edges[k], strict=True)
        ]
    return result


def _shared_edges(
    gaps: dict[tuple[int, int], Floats],
) -> list[tuple[list[tuple[int, int]], Floats]]:
    """Groups of edges, as population and side, with the gap per example that all of them allow."""
    groups = [([edge], gap) for edge, gap in gaps.items()]
    uppers, lowers = ([edge for edge in gaps if edge[1] == side] for side in (1, 0))
    for upper, lower in itertools.product(uppers, lowers):
        a, b = (next(i for i, g in enumerate(groups) if edge in g[0]) for edge in (upper, lower))
        members = groups[a][0] + groups[b][0]
        if len({k for k, _ in members}) < len(members):
            continue
        first, second = groups[a][1], groups[b][1]
        gap = np.column_stack([np.maximum(first, second)[:, 0], np.minimum(first, second)[:, 1]])
        if (gap[:, 0] <= gap[:, 1] + _GAP_TOLERANCE).all() and np.isfinite(gap).all(axis=1).any():
            groups = [g for i, g in enumerate(groups) if i not in (a, b)]
            groups.append((members, np.sort(gap, axis=1)))
    return groups


def _edge_positions(gaps: Floats, open_end: float) -> Floats:
    """Where an edge lay in each example: near the middle of its gap, pulled towards the others'."""
    bounded = np.isfinite(gaps).all(axis=1)
    if not bounded.any():
        return np.full(len(gaps), open_end)
    start, end = gaps[:, 0].max(), gaps[:, 1].min()
    if (
        start <= end + _POSITION_TOLERANCE
    ):  # One place suits every example: the analyst never moved this edge.
        return np.full(len(gaps), (start + end) / 2)
    widths = gaps[bounded, 1] - gaps[bounded, 0]
    usual = np.average(gaps[bounded].mean(axis=1), weights=1 / (widths + 0.02) ** 2)
    inset = np.full(len(gaps), 0.01)
    inset[bounded] = widths / 3
    return np.clip(usual, gaps[:, 0] + inset, gaps[:, 1] - inset)


def _as_quadrant(edges: Floats) -> Quadrant | None:
    bounds = np.where(np.abs(edges) >= OPEN_END, np.copysign(np.inf, edges), edges)
    return Quadrant.like(Rectangle.between(bounds))
