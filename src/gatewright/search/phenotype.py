"""A target in words: where it lies on each marker, and where it has several modes."""

import itertools
from collections.abc import Sequence

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import without_metal
from gatewright.search.problem import Pool, SearchStep, markers_of

# Other events that the target is compared with.
_COMPARED_EVENTS = 20_000


def describe(pool: Pool, axes: Sequence[Axis], steps: Sequence[SearchStep]) -> str:
    """Each marker that a gate cuts on, as `+`, `-` or `dim` relative to the other events."""
    pool = pool.thinned((pool.labels == 0).view(np.int8), _COMPARED_EVENTS)
    is_target = pool.labels == 0
    weights = pool.weights[~is_target] / pool.weights[~is_target].sum()
    words = []
    for marker in (each for each in markers_of(steps) if _is_cut_on(pool, steps, each)):
        own, others = (pool.values[marker][kind] for kind in (is_target, ~is_target))
        low, middle, high = np.quantile(own, [0.1, 0.5, 0.9])
        least, most = np.quantile(others, [0.05, 0.995])
        level = (middle - least) / (max(most, high) - least + 1e-12)
        dimmer = weights[others < low - 0.15 * (high - low)].sum()
        sign = "-" if dimmer < 0.15 and level < 0.45 else "dim" if level < 0.6 else "+"
        label = without_metal(axes[marker].label)
        words.append(f"{label}(dim)" if sign == "dim" and label[-1].isalpha() else label + sign)
    return " ".join(words)


def _is_cut_on(pool: Pool, steps: Sequence[SearchStep], marker: int) -> bool:
    """Whether any gate restricts this marker, rather than just having it as an axis."""
    for (pair, polygon), side in itertools.product(steps, (0, 1)):
        if pair[side] == marker:
            points = pool.values[list(pair)].astype(float)
            before = polygon.contains(points)
            points[side] = np.median(points[side, before]) if before.any() else 0
            if (polygon.contains(points) != before).sum() > 0.002 * before.sum():
                return True
    return False


def is_multimodal(values: Floats) -> bool:
    """Whether a deep valley has a tenth of the events on each side, ignoring piles at the ends."""
    low, high = np.quantile(values, [0.01, 0.99])
    inner = values[(values > low) & (values < high)]
    if len(inner) < 50:
        return False
    density = np.convolve(np.histogram(inner, 24, (low, high))[0], [1, 2, 3, 2, 1], "same")
    lower_peak = np.minimum(
        np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
    )
    below = np.cumsum(density) / density.sum()
    return bool(((density < 0.25 * lower_peak) & (np.abs(below - 0.5) < 0.4)).any())
