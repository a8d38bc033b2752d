"""Detecting two markers that are swapped between detectors, in a file without marker names."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.sample_axes import matched_by_detector
from gatewright.gates.histograms import BINS, blur, hellinger_distance
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT
from gatewright.learn.learned_tree import LearnedTree
from gatewright.learn.plot_model import PlotModel

# Bins per axis. Coarse bins tolerate the drift between samples, and need few events.
_COARSE_BINS = 16
# Events read per plot.
_MAX_EVENTS = 3000
# A plot with fewer events is not compared.
_MIN_EVENTS = 200
# Densities are raised to this power, since where cells lie matters more than how many there are.
_DENSITY_POWER = 0.3
# A share of the events, added before that power so that nearly empty bins are not inflated.
_DENSITY_FLOOR = 1e-4
# Hellinger distance per plot. If the plots are nearer than this to the examples, no swap is tried.
_MIN_DISTANCE = 0.15
# The ratios below are the distance to the examples after a swap, divided by that before it.
# Under this ratio, the markers are flagged.
_MAX_RATIO = 0.68
# Under this ratio, the two markers' plot looks much the same mirrored, so the sample is gated
# again with the swap, and the plots below that one are compared too.
_MAX_UNDECIDED_RATIO = 1.4
# The limit for that second comparison. It is looser, since only a true swap improves those plots.
_MAX_RATIO_BELOW = 0.8

OwnAxes = Mapping[Axis, Axis]
"""The model's axes, as a sample has them."""


class _View(NamedTuple):
    """A plot of the whole sample, or of its own parent."""

    plot: PlotModel
    axes: tuple[Axis, ...]
    parent: str


def exchanged_markers(
    model: LearnedTree,
    gated: Membership,
    own: OwnAxes,
    gate: Callable[[OwnAxes, list[str]], Membership],
) -> dict[Axis, str]:
    """A flag for each axis whose plots fit the examples' far better with another marker's values.

    `gate(axes, paths)` gates those populations of the sample again, on other axes.
    """
    unnamed = set(matched_by_detector(gated.sample, own.values()))
    assumed = {axis.marker: each for axis, each in own.items() if each in unnamed}
    if len(assumed) < 2:
        return {}
    views = {v: above for v, above in _views(model, gated).items() if own.keys() >= set(v.axes)}
    distance = _distances(gated)
    shown = {view: {axis.marker for axis in view.axes} for view in views}

    @cache
    def on_other(axis: Axis, marker: str) -> Axis:
        other = assumed[marker]
        return replace(other, transform=axis.transform, limits=axis.limits)

    ratios, undecided = {}, {}
    for a, b in itertools.combinations(assumed, 2):
        pair, other = {a, b}, {a: b, b: a}
        swapped = {**own, **{x: on_other(x, other[x.marker]) for x in own if x.marker in pair}}
        # Skip plots below a gate on either marker, since a swap would change their events.
        changed = [view for view, above in views.items() if pair & shown[view] and not pair & above]
        before = distance(changed, own)
        if before > _MIN_DISTANCE * len(changed):
            ratios[a, b] = distance(changed, swapped) / before
            below = [view for view, above in views.items() if pair <= above]
            if below and pair in shown.values() and ratios[a, b] < _MAX_UNDECIDED_RATIO:
                undecided[a, b] = swapped, [*changed, *below]
    flags: dict[str, str] = {}
    for a, b in sorted(ratios, key=ratios.__getitem__):
        is_exchanged = ratios[a, b] < _MAX_RATIO
        if not is_exchanged and (a, b) in undecided:
            swapped, plots = undecided[a, b]
            with suppress(InputError):  # Such as a scale that does not fit.
                again = gate(swapped, [view.parent for view in plots if view.parent])
                plots = [view for view in plots if again.count(view.parent) >= _MIN_EVENTS]
                after = _distances(again)(plots, swapped)
                is_exchanged = after < _MAX_RATIO_BELOW * distance(plots, own)
        if is_exchanged and not flags.keys() & {a, b}:
            flags[a] = flags[b] = f"no marker names, and {a} and {b} look exchanged"
    return {axis: flags[axis.marker] for axis in own if axis.marker in flags}


def _views(model: LearnedTree, gated: Membership) -> dict[_View, set[str]]:
    """The plots that have enough events, each with the markers of the gates above it."""
    tree, views = model.strategy, {}
    for plot in (each for each in model.plots if each.populations[0] in gated.events):
        population = tree[plot.populations[0]]
        for parent in dict.fromkeys([ROOT, population.parent]):
            if gated.count(parent) >= _MIN_EVENTS:
                above = tree.needed_by([parent] if parent else [])
                markers = {axis.marker for path in above for axis in tree[path].axes}
                views[_View(plot, model.learned_axes(population.path), parent)] = markers
    return views


def _distances(gated: Membership) -> Callable[[Iterable[_View], OwnAxes], float]:
    """A cached function that sums each plot's distance from its nearest example."""
    examples = cache(_example_densities)

    @cache
    def positions(parent: str, axis: Axis) -> Floats:
        return gated.some_points(parent, [axis], _MAX_EVENTS)[0]

    @cache
    def distance(view: _View, *axes: Axis) -> float:
        unit = view.plot.frame.to_unit(np.array([positions(view.parent, axis) for axis in axes]))
        x, y = np.minimum(unit * _COARSE_BINS, _COARSE_BINS - 1).astype(np.intp)
        if len(axes) == 1:  # A histogram lies on the edge between the two middle rows.
            y[::2] -= 1
        counts = np.bincount(y * _COARSE_BINS + x, minlength=_COARSE_BINS**2)
        density = _density(counts.reshape(_COARSE_BINS, _COARSE_BINS))
        return float(hellinger_distance(examples(view), density).min())

    return lambda views, own: sum(distance(view, *(own[x] for x in view.axes)) for view in views)


def _example_densities(view: _View) -> Floats:
    histograms, step = view.plot.examples.histograms, BINS // _COARSE_BINS
    counts = np.array([each.counts if view.parent else each.ungated_counts for each in histograms])
    return _density(counts.reshape(-1, _COARSE_BINS, step, _COARSE_BINS, step).sum(axis=(2, 4)))


def _density(counts: Floats | Indices) -> Floats:
    def normalized(images: Floats) -> Floats:
        return images / np.maximum(images.sum(axis=(-2, -1), keepdims=True), 1e-9)

    shares = normalized(blur(counts.astype(np.float32), 0.7))
    flattened = (shares + _DENSITY_FLOOR) ** _DENSITY_POWER - _DENSITY_FLOOR**_DENSITY_POWER
    return normalized(np.maximum(flattened, 0))
