"""Mixtures of Student-t components, and the two steps of fitting one by EM.

Events are axes by events, in units of each axis's range.
"""

from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask, summing_kernel

# Degrees of freedom. Real populations have longer tails than a normal distribution.
_FREEDOM = 6


@dataclass(frozen=True, eq=False)
class Components:
    """Each component's share of the events, centre and scale matrix."""

    shares: Floats
    means: Floats
    covariances: Floats

    @property
    def variances(self) -> Floats:
        return np.diagonal(self.covariances, axis1=1, axis2=2)

    def on_axes(self, axes: Indices) -> "Components":
        """The marginal distribution on some of the axes."""
        return Components(self.shares, self.means[:, axes], self.covariances[:, axes][:, :, axes])


def assign_events(
    components: Components, events: Floats, allowed: Mask | None = None
) -> tuple[Floats, Floats]:
    """The E step: each event's posterior for each component, and its pull on that component.

    Both are components by events. An event far out in a component's tail has little pull.
    """
    factors = np.linalg.cholesky(components.covariances)
    heights = components.shares / np.diagonal(factors, axis1=1, axis2=2).prod(axis=1)
    whitening = np.linalg.inv(factors).astype(np.float32)
    posteriors, pulls = _posteriors(
        events, components.means.astype(np.float32), whitening, heights / heights.max()
    )
    if allowed is not None:
        posteriors *= allowed
    posteriors *= 1 / (posteriors.sum(axis=0) + 1e-300)
    return posteriors, pulls


def estimate_components(
    events: Floats, weights: Floats, posteriors: Floats, pulls: Floats
) -> Components:
    """The M step, without any prior. A component with no events has a covariance of zero."""
    masses, means, covariances = _moments(events, weights, posteriors, pulls)
    return Components(masses / masses.sum(), means, covariances)


@summing_kernel
def _posteriors(
    events: Floats, means: Floats, whitening: Floats, heights: Floats
) -> tuple[Floats, Floats]:
    axes, count = events.shape
    densities = np.empty((len(means), count))
    pulls = np.empty((len(means), count), np.float32)
    along, distances = np.empty(count, np.float32), np.empty(count, np.float32)
    roots = np.empty(count, np.float32)
    for c in range(len(means)):
        distances[:] = 0
        for a in range(axes):
            offset = np.float32(0)
            for b in range(a + 1):
                offset -= whitening[c, a, b] * means[c, b]
            along[:] = offset
            for b in range(a + 1):
                factor = whitening[c, a, b]
                for e in range(count):
                    along[e] += factor * events[b, e]
            for e in range(count):
                distances[e] += along[e] * along[e]
        for e in range(count):
            pulls[c, e] = np.float32(_FREEDOM) / (np.float32(_FREEDOM) + distances[e])
            roots[e] = np.sqrt(pulls[c, e])
            densities[c, e] = heights[c] * (roots[e] if (_FREEDOM + axes) % 2 else 1.0)
        # The density is a power of the pull, so no logarithm or exponential is needed.
        for _ in range((_FREEDOM + axes) // 2):
            for e in range(count):
                densities[c, e] *= pulls[c, e]
    return densities, pulls


@summing_kernel
def _moments(
    events: Floats, weights: Floats, posteriors: Floats, pulls: Floats
) -> tuple[Floats, Floats, Floats]:
    axes, count = events.shape
    masses = np.zeros(len(pulls))
    means, covariances = np.zeros((len(pulls), axes)), np.zeros((len(pulls), axes, axes))
    pulled, centred = np.empty(count, np.float32), np.empty((axes, count), np.float32)
    for c in range(len(pulls)):
        mass, total = 0.0, 1e-12
        for e in range(count):
            # The constant keeps denormal numbers, which are slow, out of the products.
            share = posteriors[c, e] * weights[e] + 1e-12
            pulled[e] = share * pulls[c, e]
            mass += share
            total += pulled[e]
        masses[c] = mass
        for a in range(axes):
            first = np.float32(0)
            for e in range(count):
                first += pulled[e] * events[a, e]
            mean = np.float32(first / total)
            means[c, a] = mean
            for e in range(count):
                centred[a, e] = events[a, e] - mean
            for b in range(a + 1):
                second = np.float32(0)
                for e in range(count):
                    second += pulled[e] * centred[a, e] * centred[b, e]
                covariances[c, a, b] = covariances[c, b, a] = second / total
    return masses, means, covariances
