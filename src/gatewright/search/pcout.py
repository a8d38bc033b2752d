"""The part of PCOut (Filzmoser, Maronna and Werner, 2008) by which GateFinder drops outliers."""

import numpy as np
from scipy.special import chdtri

from gatewright.data.arrays import Floats

# Principal components are kept up to this share of the variance. It is PCOut's default.
_EXPLAINED = 0.99
# Chi-squared quantiles of distance: full weight up to the first, and none from the second.
_CORE, _FAR = 0.25, 0.99


def scatter_weights(points: Floats) -> Floats:
    """For points by axes, a weight that falls from 1 in the cloud's core to 0 for an outlier."""
    scaled = _standardise(points)
    variances, directions = np.linalg.eigh(np.cov(scaled.T))
    is_minor = np.cumsum(variances) < (1 - _EXPLAINED) * variances.sum()
    scores = _standardise(scaled @ directions[:, ~is_minor])
    near, middle, far = np.sqrt(chdtri(scores.shape[1], 1 - np.array([_CORE, 0.5, _FAR])))
    lengths = np.linalg.norm(scores, axis=1)
    distances = lengths * middle / (np.median(lengths) + 1e-12)
    return np.asarray((1 - np.clip((distances - near) / (far - near), 0, 1) ** 2) ** 2)


def _standardise(points: Floats) -> Floats:
    """By median and median absolute deviation, or mean absolute deviation if most are equal."""
    offsets = points - np.median(points, axis=0)
    spread = np.median(np.abs(offsets), axis=0)
    return np.asarray(
        offsets / np.where(spread > 1e-9, spread, np.abs(offsets).mean(axis=0) + 1e-9)
    )
