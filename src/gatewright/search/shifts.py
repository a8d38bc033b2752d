"""How far each sample lies from the average one on each marker.

A shift is estimated without the labels, since prediction will have none. The labels only decide
whether a marker's shifts are used: a stimulation also moves a marker, and there the gate must stay.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gatewright.data.arrays import Floats, Indices
from gatewright.search.problem import Pool

# Bins over a marker's range.
_BINS = 128
# Bins. The largest shift that is looked for.
_REACH = 32
# Bins. Histograms are smoothed this much, so that a few hundred events give a steady shape.
_BLUR = 2.0
_PLACES = np.arange(_BINS + 2 * _REACH)
_SMOOTHING = np.exp(-0.5 * np.minimum(np.abs(_PLACES - _PLACES[:, None]) / _BLUR, 10) ** 2)
# The overlap of two histograms that the largest shift must gain. A change in abundance can make a
# far peak look like a match.
_FAR_COST = 0.1
# The share of the overlap between a target and the other events that shifting must remove.
_MIN_GAIN = 0.05


def estimate_shifts(pool: Pool, samples: int) -> Floats:
    """Samples by markers, in display units. Shifts that do not help to isolate a target are 0."""
    shifts = np.zeros((samples, len(pool.values)), np.float32)
    present, numbers = np.unique(pool.samples, return_inverse=True)
    for marker, values in enumerate(pool.values if len(present) > 1 else ()):
        low, high = np.quantile(values[:20_000], [0.001, 0.999])
        if high > low:
            places = (values.clip(low, high) - low) * (_BINS / (high - low)) + _REACH
            lags = _best_lags(_shapes(places, numbers, pool.weights))
            moved = places - lags[numbers]
            if _overlap(moved, pool) < (1 - _MIN_GAIN) * _overlap(places, pool):
                shifts[present, marker] = lags * (high - low) / _BINS
    return shifts


def _shapes(places: Floats, groups: Indices, weights: Floats) -> Floats:
    """Each group's smoothed histogram as the roots of its shares, whose product is an overlap."""
    width = len(_SMOOTHING)
    slots = groups.astype(np.intp) * width + places.clip(0, width - 1).astype(np.intp)
    counts = np.bincount(slots, weights, (int(groups.max()) + 1) * width).reshape(-1, width)
    smooth = counts @ _SMOOTHING
    return np.asarray(np.sqrt(smooth / (smooth.sum(axis=1, keepdims=True) + 1e-30)))


def _best_lags(shapes: Floats) -> Floats:
    """The bins by which each shape lies above their mean, once all are brought together."""
    lags = np.arange(-_REACH, _REACH + 1)
    moved = sliding_window_view(np.pad(shapes, ((0, 0), (_REACH, _REACH))), shapes.shape[1], axis=1)
    placed = shapes.copy()
    best = np.zeros(len(shapes))
    total = placed.sum(axis=0)
    for _ in range(3):
        for sample, choices in enumerate(moved):
            total -= placed[sample]
            overlaps = choices @ total / (len(shapes) - 1)
            choice = np.argmax(overlaps - _FAR_COST * np.abs(lags) / _REACH)
            best[sample], placed[sample] = lags[choice], choices[choice]
            total += placed[sample]
    return np.asarray(best - best.mean())


def _overlap(places: Floats, pool: Pool) -> float:
    """How much the targets overlap the other events on a marker, summed over the targets."""
    groups = pool.labels + 1
    shapes = _shapes(places, groups, pool.weights)
    amounts = shapes**2 * np.bincount(groups, pool.weights)[:, None]
    others = np.maximum(amounts.sum(axis=0) - amounts[1:], 0)
    return float((shapes[1:] * np.sqrt(others / others.sum(axis=1, keepdims=True))).sum())
