"""Fitting the matrix, and refining it until compensated controls have no slope.

The refinement is the idea of AutoSpill. The slope here is that between two
medians, which events off the line cannot tilt.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import null_space

from gatewright.clean.controls.populations import Populations
from gatewright.data.arrays import Floats

# A slope that counts as none: a hundredth of a percentage point.
SETTLED_SLOPE = 1e-4
# Rounds of refinement. Each removes most of a slope, so sound controls need few.
_MAX_ROUNDS = 60
# Share of a slope removed in a round. A median moves in jumps, and whole steps can circle.
_STEP = 0.7


def fit_spillover(
    controls: Sequence[Populations], own: Sequence[int], *, spectral: bool
) -> tuple[Floats, Floats]:
    """A row per control with 1 at its `own` detector, and each control's steepest slope left."""
    dyes = np.arange(len(controls))
    rows = np.array([control.spectrum for control in controls])
    rows /= rows[dyes, own][:, None]
    # The light that no dye explains needs axes too, or its slopes would go unseen.
    rest = null_space(rows).T if spectral else np.delete(np.eye(rows.shape[1]), own, axis=0)
    best_rows, best_slopes = rows, np.full(len(controls), np.inf)
    for _ in range(_MAX_ROUNDS):
        basis = np.vstack([rows, rest])
        unmixing = np.linalg.pinv(basis)
        slopes = np.array([_slopes(each, unmixing, dye) for dye, each in enumerate(controls)])
        steepest = np.abs(slopes).max(axis=1)
        if steepest.max() < best_slopes.max():
            best_rows, best_slopes = rows, steepest
        if steepest.max() < SETTLED_SLOPE or not np.isfinite(steepest).all():
            break
        rows = rows + _STEP * slopes @ basis
        rows /= rows[dyes, own][:, None]
    return best_rows, best_slopes


def _slopes(control: Populations, unmixing: Floats, dye: int) -> Floats:
    """How each other compensated axis rises with the dye's own."""
    positives, negatives = (
        np.median(unmixing.T @ events.T, axis=1)
        for events in (control.positives, control.negatives)
    )
    with np.errstate(all="ignore"):
        slopes = (positives - negatives) / (positives[dye] - negatives[dye])
    slopes[dye] = 0
    return slopes
