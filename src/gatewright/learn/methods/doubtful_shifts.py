"""Undoing small shifts that an analyst would not have followed."""

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.gates.histograms import blur, hellinger_distance
from gatewright.learn.examples.binned_examples import BinnedExamples, normalize_weights
from gatewright.learn.methods.align import Alignment
from gatewright.learn.methods.base import average_fields
from gatewright.learn.methods.crowding import disputed

# Frames. Up to the first, an analyst may well leave a gate be. From the second, even a doubtful
# shift is better than none.
_SMALL_SHIFT = (0.03, 0.06)
# The most of a shift that is undone, since neither sign of doubt is proof.
_MAX_UNDONE = 0.8
# The distance between two plots after alignment, as a share of that before. From the first to the
# second, the shift explains ever less, and is more likely a change in abundance than a drift.
_UNEXPLAINED = (0.7, 0.9)
# The share of a population that a shift puts on the other side. From the second on, leaving the
# gate be would cost too much if the shift were real.
_HARMLESS = (0.02, 0.04)
# How many times further apart the examples' boundaries are after alignment than before. Under 1,
# the analyst moved the gates as alignment does.
_SCATTERED = (0.9, 1.3)
# Examples are compared by this power of their weights, or the nearest would be the only one.
_WEIGHT_POWER = 0.3
# Frames. Boundaries are compared within about this distance of the aligned one.
_EDGE_WIDTH = 0.02


def undo_doubtful_shifts(
    alignment: Alignment, examples: BinnedExamples, density: Floats
) -> tuple[Floats, Floats]:
    """Each aligned example's fields and density, moved back as far as its shift is in doubt.

    All gates of an example go back together, so that neighbours keep their shared edges.
    """
    fields, densities = examples.fields[alignment.examples], examples.densities[alignment.examples]
    undone = _MAX_UNDONE * np.interp(alignment.mean_shifts, _SMALL_SHIFT, (1, 0))
    undone *= np.maximum(
        _is_needless(alignment, fields, densities, density),
        _scatters_gates(alignment, fields, density),
    )
    share = undone.astype(np.float32)[:, None, None]
    # Over so short a way, blending two images is as good as warping again.
    return (
        alignment.fields + share[:, None] * (fields - alignment.fields),
        alignment.densities + share * (densities - alignment.densities),
    )


def _is_needless(
    alignment: Alignment, fields: Floats, densities: Floats, density: Floats
) -> Floats:
    """From 0 to 1 for each example: whether its shift hardly changes the match or any count."""
    before = hellinger_distance(densities, density)
    after = hellinger_distance(alignment.densities, density)
    needless = np.interp(after / (before + 1e-6), _UNEXPLAINED, (0, 1))
    for e in np.flatnonzero(needless * alignment.mean_shifts):
        changed = disputed(fields[e], alignment.fields[e], density).max()
        needless[e] *= np.interp(changed, _HARMLESS, (1, 0))
    return np.asarray(needless)


def _scatters_gates(alignment: Alignment, fields: Floats, density: Floats) -> float:
    """From 0 to 1: whether the examples' gates agreed better before they were aligned."""
    if len(fields) < 2:
        return 0
    weights = normalize_weights(alignment.weights**_WEIGHT_POWER)
    edges = np.exp(-np.abs(alignment.proposal.fields) / _EDGE_WIDTH)
    edges *= np.sqrt(blur(density, 2) + 1e-9)
    edges /= edges.sum(axis=(1, 2), keepdims=True)
    before, after = (
        (average_fields(weights, each)[1] * edges).sum() / len(edges)
        for each in (fields, alignment.fields)
    )
    return float(np.interp(after / (before + 1e-4), _SCATTERED, (0, 1)))
