"""Histograms and images over the unit square, indexed by y and then x."""

from functools import lru_cache

import numpy as np

from gatewright.data.arrays import Floats, kernel, summing_kernel

# Bins along each axis. Stored models and the pretrained aligner depend on this value.
BINS = 64
# The channels of a `density_image`.
IMAGE_CHANNELS = 6
# Events. The log density is capped at this sample size, so that larger samples look the same.
_NOMINAL_EVENTS = 20_000
# Events whose places stay in the fastest cache.
_BINNED_TOGETHER = 1024
_BIN_OFFSETS = np.subtract.outer(np.arange(BINS), np.arange(BINS)).astype(np.float32)


def centres(bins: int) -> Floats:
    return (np.arange(bins) + 0.5) / bins


@lru_cache(maxsize=8)
def grid_points(bins: int) -> Floats:
    """Every bin's centre, as two axes by bins squared. The array is shared."""
    return np.array(np.meshgrid(centres(bins), centres(bins))).reshape(2, -1)


def histogram(points: Floats, weights: Floats | None = None, bins: int = BINS) -> Floats:
    """Counts of events, each shared among the four nearest bins so that small shifts show."""
    shares = np.ones(points.shape[1], np.float32) if weights is None else weights
    return _histogram(
        np.ascontiguousarray(points, np.float32), shares.astype(np.float32, copy=False), bins
    )


def blur(images: Floats, sigma: float) -> Floats:
    """Gaussian smoothing of the last two dimensions. `sigma` is in bins."""
    smoothing = _gaussian_matrix(images.shape[-1], round(sigma, 1))
    return smoothing @ images @ smoothing.T


def resize(images: Floats, bins: int) -> Floats:
    """Bilinear resampling of the last two dimensions."""
    matrix = interpolation_matrix(images.shape[-1], bins)
    return matrix @ images.astype(np.float32, copy=False) @ matrix.T


def shift_images(images: Floats, bins: Floats) -> Floats:
    """Move the last two dimensions by so many bins along x and y. What leaves the image is lost."""
    x, y = np.maximum(1 - np.abs(_BIN_OFFSETS - bins.astype(np.float32)[:, None, None]), 0)
    return y @ images @ x.T


def smooth_density(counts: Floats, events: float) -> Floats:
    """Shares of the events per bin, smoothed more where there are few."""
    sigma = min(max(3.2 * max(events, 1) ** -0.17, 0.7), 2)
    return blur(counts, sigma) / max(float(counts.sum()), 1e-9)


def density_image(density: Floats, events: float) -> Floats:
    """What the networks see: square-root and log density, both marginals and both coordinates."""
    image = np.empty((IMAGE_CHANNELS, *density.shape), np.float32)
    image[0] = np.sqrt(density)
    image[1] = np.log1p(density * min(events, _NOMINAL_EVENTS))
    image[2] = np.sqrt(density.sum(axis=0, keepdims=True))
    image[3] = np.sqrt(density.sum(axis=1, keepdims=True))
    image[:4] /= image[:4].max(axis=(1, 2), keepdims=True) + 1e-9
    image[4] = 2 * centres(len(density)) - 1
    image[5] = image[4].T
    return image


def hellinger_distance(densities: Floats, other: Floats) -> Floats:
    """From each density to `other`: 0 if they are identical, and 1 if they do not overlap.

    `other` may be several densities, which then repeat along the first dimensions.
    """
    cells = other.shape[-2] * other.shape[-1]
    rows = (
        np.ascontiguousarray(each, np.float32).reshape(-1, cells) for each in (densities, other)
    )
    return _hellinger_distances(*rows).reshape(densities.shape[:-2])


@lru_cache(maxsize=64)
def _gaussian_matrix(bins: int, sigma: float) -> Floats:
    distances = np.subtract.outer(np.arange(bins), np.arange(bins)) / sigma
    # Cutting the tails also keeps denormal numbers, which are slow, out of the products.
    weights = np.where(np.abs(distances) <= 4, np.exp(-0.5 * np.minimum(distances**2, 16)), 0)
    return (weights / weights.sum(axis=0)).astype(np.float32)


@lru_cache(maxsize=16)
def interpolation_matrix(bins: int, new_bins: int) -> Floats:
    """The matrix that resamples one dimension."""
    columns = [np.interp(centres(new_bins), centres(bins), basis) for basis in np.eye(bins)]
    return np.array(columns, np.float32).T


@kernel
def within(place: np.float32, last: np.float32) -> np.float32:
    """From 0 to `last`, so that it is safe as an index. NaN gives 0."""
    return min(place, last) if place > 0 else np.float32(0)


@kernel
def _histogram(points: Floats, weights: Floats, bins: int) -> Floats:
    counts, cells = np.zeros(bins * bins), np.empty(_BINNED_TOGETHER, np.uint32)
    rights, uppers = np.empty(len(cells), np.float32), np.empty(len(cells), np.float32)
    size, half, last = np.float32(bins), np.float32(0.5), np.float32(bins - 1.001)
    for start in range(0, len(weights), len(cells)):
        part = slice(start, start + len(cells))
        xs, ys, own = points[0, part], points[1, part], weights[part]
        # The places are found first, in a loop that vectorises.
        for event in range(len(own)):
            x, y = within(xs[event] * size - half, last), within(ys[event] * size - half, last)
            cells[event] = np.int32(y) * np.int32(bins) + np.int32(x)
            rights[event], uppers[event] = x - np.floor(x), (y - np.floor(y)) * own[event]
        for event in range(len(own)):
            # Unsigned indices spare numba its test for negative ones.
            cell, one = np.uint64(cells[event]), np.uint64(1)
            above, right, upper = cell + np.uint64(bins), rights[event], uppers[event]
            lower = own[event] - upper
            counts[cell] += lower - lower * right
            counts[cell + one] += lower * right
            counts[above] += upper - upper * right
            counts[above + one] += upper * right
    return counts.astype(np.float32).reshape(bins, bins)


@summing_kernel
def _hellinger_distances(densities: Floats, others: Floats) -> Floats:
    distances = np.empty(len(densities), np.float32)
    for row in range(len(densities)):
        own, other = densities[row], others[row % len(others)]
        overlap = total = np.float32(0)
        for cell in range(len(own)):
            overlap += np.sqrt(own[cell] * other[cell])
            total += own[cell]
        distances[row] = np.sqrt(max(1 - overlap / np.sqrt(total + 1e-12), 0))
    return distances
