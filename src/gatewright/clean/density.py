"""Peaks and valleys of events along one axis."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.sorting import quantiles

# Bins to a bandwidth. More would not move a peak or a valley.
_BINS_A_BANDWIDTH = 4
_MAX_BINS = 4000
# Share of the lower peak's height. A shallower dip is a shoulder of one population.
_HIGHEST_VALLEY = 0.8
# Standard errors by which a peak must stand above its valley.
_CHANCE = 3.0
# Share of the way from a valley's floor to its lower peak. What is below it is the floor.
_FLOOR = 0.2
# A normal peak is at half its height so many standard deviations from its mode.
_HALF_HEIGHT = 1.177


class Peak(NamedTuple):
    """`below` and `above` are the standard deviations that its two flanks suggest."""

    mode: float
    height: float
    below: float
    above: float


class Density:
    """A smoothed histogram.

    Attributes
    ----------
    peaks
        From left to right, those that are neither chance nor shoulders. There is at least one.
    valleys
        Where the floor between each peak and the next starts and ends.
    """

    def __init__(self, values: Floats, bandwidth: float) -> None:
        low, high = quantiles(values, [0.0005, 0.9995]) + np.array([-4, 4]) * bandwidth
        bins = min(int((high - low) / bandwidth * _BINS_A_BANDWIDTH), _MAX_BINS)
        counts, edges = np.histogram(values, bins, (low, high))
        weights = np.exp(-0.5 * np.linspace(-3, 3, 6 * _BINS_A_BANDWIDTH + 1) ** 2)
        weights /= weights.sum()
        self._places, self._heights = (
            (edges[1:] + edges[:-1]) / 2,
            np.convolve(counts, weights, "same"),
        )
        tops = self._tops(float(weights @ weights))
        self.peaks = [self._peak(top) for top in tops]
        self.valleys = [self._valley(*pair) for pair in pairwise(tops)]

    @property
    def highest(self) -> Peak:
        return max(self.peaks, key=lambda peak: peak.height)

    def _tops(self, variance_a_count: float) -> list[int]:
        heights = self._heights
        padded = np.pad(heights, 1)
        tops = np.flatnonzero((heights > padded[:-2]) & (heights >= padded[2:])).tolist()
        for top in sorted(tops, key=heights.__getitem__)[:-1]:
            at = tops.index(top)
            others = tops[max(at - 1, 0) : at] + tops[at + 1 : at + 2]
            dip = max(heights[min(top, other) : max(top, other)].min() for other in others)
            error = np.sqrt((heights[top] + dip) * variance_a_count)
            if dip > _HIGHEST_VALLEY * heights[top] or heights[top] - dip < _CHANCE * error:
                tops.remove(top)
        return tops

    def _peak(self, top: int) -> Peak:
        heights, places = self._heights, self._places
        low = np.flatnonzero(heights < heights[top] / 2)
        left, right = low[low < top].max(initial=0), low[low > top].min(initial=len(places) - 1)
        mode = float(places[top])
        below, above = (mode - places[left]) / _HALF_HEIGHT, (places[right] - mode) / _HALF_HEIGHT
        return Peak(mode, float(heights[top]), float(below), float(above))

    def _valley(self, left: int, right: int) -> tuple[float, float]:
        between = self._heights[left : right + 1]
        bar = between.min() + _FLOOR * (min(between[0], between[-1]) - between.min())
        floor = self._places[left : right + 1][between <= bar]
        return float(floor[0]), float(floor[-1])


def core(values: Floats) -> tuple[float, float]:
    """The mean and standard deviation of the main population, which need not be most events."""
    ordered = np.sort(values)
    third = max(len(ordered) // 3, 1)
    widths = ordered[third:] - ordered[:-third]
    start = int(widths.argmin())
    # The densest third of a normal population spans 0.86 standard deviations.
    centre, spread = float(ordered[start : start + third + 1].mean()), float(widths[start]) / 0.86
    spread = spread or float(ordered.std())
    for _ in range(10):
        near = ordered[np.abs(ordered - centre) <= 2 * spread]
        if len(near) < 2:
            break
        mean = float(near.sum()) / len(near)
        deviation = math.sqrt(np.square(near - mean).sum() / len(near))
        # Cutting a normal population at two standard deviations leaves 0.88 of its spread.
        if not deviation or (centre, spread) == (mean, deviation / 0.88):
            break
        centre, spread = mean, deviation / 0.88
    return centre, spread
