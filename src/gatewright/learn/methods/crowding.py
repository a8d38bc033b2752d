"""How many events lie on a boundary, or between two."""

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.learn.gate_fit import sum_on_boundary, sum_weighted

# A share of the population. Boundaries with fewer events on them are all equally clear.
_CLEAR_BOUNDARY = 0.005


def crowding(fields: Floats, density: Floats) -> Floats:
    """The events on each population's boundary, as a share of those inside it."""
    near, inside = sum_on_boundary(fields, density), sum_weighted(fields > 0, density)
    return np.asarray((near + 1e-6) / (inside + 1e-5) + _CLEAR_BOUNDARY)


def disputed(first: Floats, second: Floats, density: Floats) -> Floats:
    """For each population, one minus the F1 between two boundaries."""
    a, b, differ = (
        sum_weighted(inside, density)
        for inside in (first > 0, second > 0, (first > 0) != (second > 0))
    )
    return np.asarray(differ / (a + b + 1e-9))
