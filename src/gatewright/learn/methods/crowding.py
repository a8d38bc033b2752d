"""How many events lie on a boundary, or between two."""

import numpy as np

from gatewright.data.arrays import Floats

# Frames. Events about this near to a boundary count as lying on it.
_BOUNDARY_WIDTH = 0.012
# A share of the population. Boundaries with fewer events on them are all equally clear.
_CLEAR_BOUNDARY = 0.005


def crowding(fields: Floats, density: Floats) -> Floats:
    """The events on each population's boundary, as a share of those inside it."""
    near = np.einsum("kyx,yx->k", np.exp(-0.5 * (fields / _BOUNDARY_WIDTH) ** 2), density)
    inside = np.einsum("kyx,yx->k", fields > 0, density)
    return np.asarray((near + 1e-6) / (inside + 1e-5) + _CLEAR_BOUNDARY)


def disputed(first: Floats, second: Floats, density: Floats) -> Floats:
    """For each population, one minus the F1 between two boundaries."""
    a, b, differ = (
        np.einsum("kyx,yx->k", inside, density)
        for inside in (first > 0, second > 0, (first > 0) != (second > 0))
    )
    return np.asarray(differ / (a + b + 1e-9))
