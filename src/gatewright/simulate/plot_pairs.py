"""Pairs of plots that show the same kinds of cells in two samples, to pretrain alignment on.

Three things differ between the samples. Instrument and staining bend the axes, and in some pairs
whole populations move on their own: gates should follow both. Biology changes how many cells of
each kind there are and turns markers on: gates should not. On each axis negative cells are at 0
and the brightest near 1.
"""

from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, kernel
from gatewright.simulate.design import Random

# Where a warp is defined along an axis: from 0 to 1, and as far again on each side.
_KNOTS = np.linspace(-1, 2, 61)
# The range of a parent's typical number of events.
_EVENT_RANGE = (150, 40_000)
# The most events that are drawn for an ancestor.
_ANCESTOR_EVENTS = 6000
# The columns of a table of populations. A smear runs from its place to that plus its reach.
_PLACE, _SPREAD, _SKEW, _REACH = slice(0, 2), slice(2, 4), slice(4, 6), slice(6, 8)
_TAPER, _CORRELATION, _TAILS, _SHARE = 8, 9, 10, 11
# The share of pairs in which populations move on their own.
_WANDERING_PAIRS = 0.3


@dataclass(frozen=True, eq=False)
class Warp:
    """A shift along each axis that varies with that axis, and a little with the other."""

    along: Floats
    across: Floats

    def __call__(self, points: Floats) -> Floats:
        return _apply_warp(points, self.along, self.across)

    def __add__(self, other: "Warp") -> "Warp":
        return Warp(self.along + other.along, self.across + other.across)


@dataclass(frozen=True, eq=False)
class Wander:
    """Each cluster's own move and growth. A place between clusters goes with the nearest ones."""

    clusters: Floats
    moves: Floats
    growth: Floats

    def __call__(self, points: Floats) -> Floats:
        spreads = self.clusters[:, _SPREAD, None]
        x, y = ((points - self.clusters[:, _PLACE, None]) / spreads).swapaxes(0, 1)
        correlation = self.clusters[:, _CORRELATION, None]
        distances = (x**2 + y**2 - 2 * correlation * x * y) / (1 - correlation**2)
        # A rare cluster's gate follows it as much as a common one's, so abundance hardly counts.
        weights = self.clusters[:, _SHARE, None] ** 0.2 * (1 + distances / 6) ** -4.0
        reach = np.stack([x, y], axis=1).clip(-3, 3) * spreads
        moves = self.moves[:, :, None] + (self.growth[:, :, None] - 1) * reach
        return points + np.einsum("kn,kan->an", weights / weights.sum(axis=0), moves)

    def applied_to(self, table: Floats) -> Floats:
        """The populations after the move. The table starts with the clusters, and smears follow."""
        moved, count = table.copy(), len(self.clusters)
        moved[:count, _PLACE] += self.moves
        moved[:count, _SPREAD] *= self.growth
        starts = table[count:, _PLACE]
        moved[count:, _PLACE] = self(starts.T).T
        moved[count:, _REACH] = self((starts + table[count:, _REACH]).T).T - moved[count:, _PLACE]
        return moved


@dataclass(frozen=True, eq=False)
class View:
    """One sample's events in a plot's parent, and in an ancestor of it, as axes by events."""

    parent: Floats
    ancestor: Floats


@dataclass(frozen=True, eq=False)
class PlotPair:
    """Two samples' plots, and how the cells moved between them."""

    example: View
    new: View
    warp: Warp
    wander: Wander

    def in_example(self, places: Floats) -> Floats:
        """Where places in the new sample lie in the example."""
        return self.warp(self.wander(places))


@dataclass(frozen=True, eq=False)
class _Axes:
    """What the two axes are like: `kinds` of fluorescence, mass or scatter, and their levels."""

    kinds: list[str]
    noise: Floats
    levels: Floats


def simulate_pair(rng: Random) -> PlotPair:
    axes = _draw_axes(rng)
    inside, outside = _draw_populations(rng, axes), _draw_populations(rng, axes)
    wander = _draw_wander(rng, axes, inside, rng.random() < _WANDERING_PAIRS)
    # Other branches of the tree often hold the same kinds of cells.
    abundances = rng.lognormal(0, 1.35, len(inside)) * (rng.random() < 0.5)
    differences = _vary_expression(rng, inside, axes, 1.5)
    # Samples of one run often differ by nothing at all, and those of two sites by a lot.
    drift = 0.0 if rng.random() < 0.12 else min(rng.lognormal(np.log(0.033), 0.85), 0.17)
    warp = _draw_warp(rng, axes, drift)
    # Other cells have other autofluorescence and spillover, so they shift a little differently.
    outside_warp = warp + _draw_warp(rng, axes, rng.choice([0.3, 0.7, 1.2]) * drift + 0.003)
    change = rng.choice([0.15, 0.5, 1.0, 1.6], p=[0.15, 0.3, 0.35, 0.2])
    parent_share = 1.0 if rng.random() < 0.2 else np.exp(rng.uniform(np.log(0.01), np.log(0.8)))
    usual_events = np.exp(rng.uniform(*np.log(_EVENT_RANGE)))
    floor = _draw_floor(rng, axes, inside)
    step = np.where(rng.random(2) < 0.03, rng.uniform(0.01, 0.04, 2), 0)

    def view(populations: Floats, own: Warp | None, others: Warp | None) -> View:
        def events(table: Floats, count: float, bend: Warp | None, cut: Floats) -> Floats:
            points = _draw_events(rng, _vary_by_donor(rng, table, axes, change), int(count), cut)
            points = bend(points) if bend else points
            for row, kind, size in zip(points, axes.kinds, step, strict=True):
                if kind == "mass":
                    np.maximum(row, 0, out=row)
                if size:
                    row[:] = np.rint(row / size) * size
            return points

        count = np.clip(usual_events * rng.lognormal(0, 1), 25, _EVENT_RANGE[1])
        parent = events(populations, count, own, floor + rng.normal(0, 0.012, 2))
        if parent_share == 1:
            return View(parent, parent)
        share = min(parent_share * rng.lognormal(0, 0.5), 0.9)
        total = min(count / share, _ANCESTOR_EVENTS)
        alike = populations.copy()
        alike[:, _SHARE] *= abundances
        alike[:, _PLACE] += differences
        rest = events(np.vstack([outside, alike]), total * (1 - share), others, np.full(2, -np.inf))
        return View(parent, np.hstack([parent[:, : int(total * share)], rest]))

    example = view(wander.applied_to(inside), warp, outside_warp)
    return PlotPair(example, view(inside, None, None), warp, wander)


def _draw_axes(rng: Random) -> _Axes:
    choices = (["light"] * 2, ["mass"] * 2, ["scatter"] * 2, ["light", "scatter"])
    kinds = choices[rng.choice(4, p=[0.66, 0.14, 0.14, 0.06])][:: rng.choice([-1, 1])]
    noise = np.exp(rng.uniform(np.log(0.045), np.log(0.2), 2))
    levels = np.column_stack([np.zeros(2), rng.uniform(0.2, 0.55, 2), rng.uniform(0.5, 1, 2)])
    return _Axes(kinds, noise, levels)


def _draw_populations(rng: Random, axes: _Axes) -> Floats:
    count = rng.choice([1, 2, 3, 4, 5, 6], p=[0.14, 0.22, 0.24, 0.2, 0.12, 0.08])
    table = np.zeros((count, 12))
    for axis, kind in enumerate(axes.kinds):
        chances = rng.dirichlet([3, 1, 2.2])
        level = rng.choice(3, count, p=chances)
        level[0] *= rng.random() < 0.6  # Most plots have negative cells on each axis.
        place = axes.levels[axis, level] + rng.normal(0, np.where(level, 0.06, 0.015))
        spread = np.where(level, rng.uniform(0.03, 0.12, count), axes.noise[axis])
        if kind == "scatter":
            place = rng.uniform(0.1, 0.9, count)
            spread = place * rng.uniform(0.08, 0.3, count)
        table[:, axis], table[:, 2 + axis] = place, spread * rng.lognormal(0, 0.2, count)
        table[:, 4 + axis] = rng.normal(np.where(level & (kind != "scatter"), -0.12, 0.06), 0.15)
    if rng.random() < 0.3:  # Tight populations, which a drift carries past their own width.
        table[:, _SPREAD] *= np.where(table[:, _PLACE] > 0.15, rng.uniform(0.3, 0.7), 1)
    # Light from a bright dye spreads the negatives of the other axis.
    table[:, _SPREAD] *= 1 + rng.exponential(0.25, 2) * table[:, 1::-1].clip(0) ** 2
    table[:, _CORRELATION] = rng.normal(0.08, 0.22, count).clip(-0.7, 0.8)
    if rng.random() < (0.45 if axes.kinds[0] == "scatter" else 0.06):  # As in a singlet plot.
        table[0, _CORRELATION], table[0, 3] = rng.uniform(0.85, 0.99), table[0, 2]
    table[:, _TAILS] = rng.uniform(0, 0.12, count)
    table[:, _SHARE] = rng.dirichlet(np.full(count, 0.9)) + 0.003

    smears = table[
        rng.choice(count, rng.integers(0, 6), p=table[:, _SHARE] / table[:, _SHARE].sum())
    ]
    for smear in smears:
        other = table[rng.integers(count)]
        smear[_REACH], smear[_TAPER] = other[_PLACE] - smear[_PLACE], rng.uniform(0.7, 2)
        if rng.random() < 0.5 or not smear[_REACH].any():  # A tail that leads to no population.
            upward = np.where(smear[_PLACE] < 0.3, 1, rng.choice([-1, 1], 2, p=[0.75, 0.25]))
            used = [(1, 0), (0, 1), (1, 1)][rng.choice(3, p=[0.4, 0.4, 0.2])]
            smear[_REACH] = upward * used * rng.uniform(0.25, 0.9, 2)
            smear[_TAPER] = rng.uniform(1, 4)
        smear[_SHARE] *= rng.lognormal(np.log(0.25), 1.2)
    return np.vstack([table, smears])


def _draw_floor(rng: Random, axes: _Axes, table: Floats) -> Floats:
    """Where a gate further up the tree cut an axis off."""
    largest = table[table[:, _SHARE].argmax()]
    return np.where(
        rng.random(2) < 0.08, largest[_PLACE] - rng.uniform(1, 3, 2) * largest[_SPREAD], -np.inf
    )


def _draw_warp(rng: Random, axes: _Axes, drift: float) -> Warp:
    along = np.zeros((2, len(_KNOTS)))
    for row, kind, noise in zip(along, axes.kinds, axes.noise, strict=True):
        shift, gain, *bends = rng.normal(0, drift * rng.lognormal(0, 0.4), 5)
        widening = np.expm1(rng.normal(0, 1.25 * np.sqrt(drift)))
        above_noise = np.tanh(np.maximum(_KNOTS, 0) / (4 * noise))
        if kind == "scatter":
            row += 2 * gain * _KNOTS + 0.3 * shift
        else:
            row += gain * above_noise + (kind == "light") * 0.6 * shift
            # Noise widens the negatives, and a gate keeps its distance in those widths.
            row += widening * _KNOTS * np.exp(-0.5 * (_KNOTS / min(3.6 * noise, 0.45)) ** 2)
            row += 0.6 * np.interp(_KNOTS, [0, 0.35, 0.7, 1.1], [0, *bends])
        # Keep the order of events, anchored at the negatives.
        steps = np.maximum(np.diff(row + _KNOTS), 0.35 * np.diff(_KNOTS))
        ordered = np.concatenate([[0], np.cumsum(steps)])
        zero = len(_KNOTS) // 3
        row[:] = ordered - ordered[zero] + row[zero] - _KNOTS
    tilts = np.array([kind != "mass" for kind in axes.kinds]) * rng.normal(0, 0.45 * drift, 2)
    return Warp(along, tilts[:, None] * np.clip(_KNOTS, 0, 1.2) ** 1.5)


def _draw_wander(rng: Random, axes: _Axes, table: Floats, moving: bool) -> Wander:
    clusters = table[table[:, _TAPER] == 0]
    size = moving * min(rng.lognormal(np.log(0.05), 0.6), 0.14)
    is_expressed = (clusters[:, _PLACE] > 1.5 * axes.noise) | (np.array(axes.kinds) == "scatter")
    sizes = size * np.where(is_expressed, 1, 0.25) * (rng.random((len(clusters), 1)) < 0.75)
    return Wander(clusters, rng.normal(0, sizes), rng.lognormal(0, 1.5 * sizes))


def _vary_by_donor(rng: Random, table: Floats, axes: _Axes, change: float) -> Floats:
    """The populations as one donor has them."""
    own, count = table.copy(), len(table)
    own[:, _SHARE] *= rng.lognormal(0, 0.9 * change, count)
    own[:, _SHARE] *= np.where(rng.random(count) < 0.07 * change, rng.choice([0.002, 15], count), 1)
    own[:, _PLACE] += _vary_expression(rng, table, axes, change)
    own[:, _SPREAD] *= rng.lognormal(0, 0.04 * change, (count, 2))
    own[:, _REACH] *= rng.lognormal(0, 0.15 * change, (count, 1))
    own[:, _SKEW] += rng.normal(0, 0.03 * change, (count, 2))
    if rng.random() < 0.03 * change:  # Stimulation turns a marker on, in some cells or nearly all.
        axis, responding = rng.integers(2), rng.uniform(0.3, 1) ** 0.5
        responders = own.copy()
        responders[:, axis] = np.maximum(own[:, axis], rng.uniform(0.3, 1))
        responders[:, _SHARE] *= responding
        own[:, _SHARE] *= 1 - responding
        own = np.vstack([own, responders])
    return own


def _vary_expression(rng: Random, table: Floats, axes: _Axes, change: float) -> Floats:
    """Small moves of each population. What is not expressed hardly varies."""
    expressed = np.where(table[:, _PLACE] > 1.5 * axes.noise, 0.01, 0.003)
    return rng.standard_t(3, (len(table), 2)).clip(-6, 6) * expressed * change


def _draw_events(rng: Random, table: Floats, count: int, floor: Floats) -> Floats:
    chances = np.cumsum(table[:, _SHARE])
    owners = np.searchsorted(chances, rng.random(count) * chances[-1])
    points = _place_events(table, owners, rng.standard_normal((count, 2)), rng.random((count, 2)))
    kept = (points >= floor[:, None]).all(axis=0)
    return points if kept.all() or kept.sum() < 10 else np.ascontiguousarray(points[:, kept])


@kernel
def _place_events(table: Floats, owners: Indices, normal: Floats, uniform: Floats) -> Floats:
    points = np.empty((2, len(owners)))
    for event in range(len(owners)):
        own = table[owners[event]]
        first, correlation = normal[event, 0], own[_CORRELATION]
        second = correlation * first + np.sqrt(1 - correlation**2) * normal[event, 1]
        tail = 1 + 1.2 * max(1 - uniform[event, 0] / (own[_TAILS] + 1e-9), 0.0)
        along = uniform[event, 1] ** own[_TAPER] if own[_TAPER] else 0.0
        for axis, noise in enumerate((first * tail, second * tail)):
            skewed = noise + own[4 + axis] * (np.sqrt(1 + noise**2) - 1) * 1.5
            points[axis, event] = own[axis] + along * own[6 + axis] + skewed * own[2 + axis]
    return points


@kernel
def _apply_warp(points: Floats, along: Floats, across: Floats) -> Floats:
    moved = points.copy()
    last = along.shape[1] - 1
    for event in range(points.shape[1]):
        for axis in range(2):
            place = min(max((points[axis, event] + 1) / 3 * last, 0.0), last - 1e-6)
            knot = int(place)
            share = place - knot
            moved[axis, event] += along[axis, knot] * (1 - share) + along[axis, knot + 1] * share
            tilt = across[1 - axis]
            moved[1 - axis, event] += tilt[knot] * (1 - share) + tilt[knot + 1] * share
    return moved
