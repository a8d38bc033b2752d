"""From events' chances of being in a population to a boundary on the plot."""

import numpy as np

from gatewright.data.arrays import Floats, kernel
from gatewright.gates.histograms import blur, histogram
from gatewright.gates.outlines import MAX_DISTANCE

# Bins. Enough to even out single events, and little enough to keep a narrow valley.
_BLUR = 1.2
# Where a bin has no events, those this many bins away decide, with this weight.
_WIDE_BLUR = 2.5
_WIDE_WEIGHT = 0.1
# Events a bin. With fewer nearby, the fallback decides.
_FALLBACK_EVENTS = 0.002


def vote_in_bins(points: Floats, weights: Floats, chances: Floats, fallback: Floats) -> Floats:
    """An image for each population, from -1 where no event is in it to 1 where all are."""
    counts = np.array([histogram(points, weights * row) for row in (*chances, 1)])
    counts = blur(counts, _BLUR) + _WIDE_WEIGHT * blur(counts, _WIDE_BLUR)
    prior = _FALLBACK_EVENTS * weights.mean()
    votes = 2 * counts[:-1] - counts[-1] + prior * np.sign(fallback)
    return np.asarray(votes / (counts[-1] + prior), np.float32)


def signed_distances(votes: Floats) -> Floats:
    """The distance in frames to where each image changes sign, positive where it is."""
    bins = votes.shape[-1]
    distances = np.sqrt(_squared_distances(votes, MAX_DISTANCE * bins)) / bins
    return np.where(votes > 0, distances, -distances)


@kernel
def _squared_distances(images: Floats, reach: float) -> Floats:
    bins = images.shape[-1]
    squares = np.full(images.shape, reach * reach, np.float32)
    for k in range(len(images)):
        for row in range(bins):
            for column in range(bins):
                for up in range(2):
                    here = images[k, row, column]
                    there = images[k, min(row + up, bins - 1), min(column + 1 - up, bins - 1)]
                    if (here > 0) == (there > 0):
                        continue
                    part = here / (here - there)
                    x, y = column + part * (1 - up), row + part * up
                    for r in range(max(int(y - reach), 0), min(int(y + reach) + 1, bins)):
                        for c in range(max(int(x - reach), 0), min(int(x + reach) + 1, bins)):
                            squares[k, r, c] = min(squares[k, r, c], (r - y) ** 2 + (c - x) ** 2)
    return squares
