"""Carrying the examples' gates over to a new plot, and weighing them against each other."""

from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask, kernel
from gatewright.gates.histograms import BINS, blur
from gatewright.learn.examples.binned_examples import BinnedExamples, normalize_weights
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.nn.aligner import predict_shifts

_MAX_ALIGNED = 8
_MAX_NETWORK_SHIFT, _MAX_MATCH_DISTANCE, _MAX_DISTANCE_RATIO = 0.1, 0.45, 0.6
# Where the whole sample is this like an example's, an analyst leaves the gate be. It moves in full
# from the second value on.
_SAME_RUN = (0.22, 0.32)
# An example's say falls with this power of how unlike the new sample it is and how far it moved.
_WEIGHT_EXPONENT, _MOVE_COST, _MIN_DISTANCE = 3.5, 6.0, 0.03
# A gate that was held still moves only for a shift this far beyond those between the examples.
_SHIFT_TOLERANCE, _MIN_SHIFT = 1.5, 0.015


@dataclass(frozen=True, eq=False)
class Proposal:
    """Where each population's gate belongs, and how sure that is.

    Attributes
    ----------
    fields
        Signed distances, by population.
    noise, disagreement
        How far off each place may be, judging by the pictures and by the examples' spread.
    mismatch
        How unlike the likest example the plot is, from 0 to 1.
    still
        The populations whose static gate stands.
    """

    fields: Floats
    noise: Floats
    disagreement: Floats
    mismatch: float
    keeps_static: Mask


def propose_static(binned: BinnedExamples, histograms: PlotHistograms) -> Proposal:
    """The examples' gates where they are."""
    fields, disagreement = average_fields(binned.example_weights, binned.fields)
    mismatch = float(hellinger_distance(binned.densities, histograms.density).min())
    noise = np.full_like(fields, unaligned_error(mismatch))
    return Proposal(fields, noise, disagreement, mismatch, np.zeros(len(fields), dtype=bool))


def propose_aligned(binned: BinnedExamples, histograms: PlotHistograms) -> Proposal:
    """The examples' gates, each moved as its plot has to be to match the new one."""
    chosen = _nearest_examples(binned, histograms)
    ungated_distances = hellinger_distance(
        binned.ungated_densities[chosen], histograms.ungated.density
    )
    shifts, errors = _estimate_shifts(
        [binned.histograms[e] for e in chosen], histograms, ungated_distances
    )
    moved = _warp_images(
        np.concatenate([binned.fields[chosen], binned.densities[chosen, None]], 1), shifts
    )
    mismatches = hellinger_distance(moved[:, -1], histograms.density)
    travel = np.einsum("eyx,yx->e", np.hypot(shifts[:, 0], shifts[:, 1]), histograms.density)
    distances = mismatches + ungated_distances + _MOVE_COST * travel + _MIN_DISTANCE
    weights = normalize_weights(
        binned.example_weights[chosen] * distances[:, None] ** -_WEIGHT_EXPONENT
    )
    fields, disagreement = average_fields(weights, moved[:, :-1])
    normals = _normals(fields)
    noise = np.einsum("ek,eayx,kayx->kyx", weights, errors, np.abs(normals))
    keeps_static = binned.held_still
    if keeps_static.any() and shifts.any():
        keeps_static = keeps_static & ~_instrument_moved(binned, chosen, histograms, shifts)
    fields[keeps_static] = binned.mean_field[keeps_static]
    return Proposal(fields, noise, disagreement, float(mismatches.min()), keeps_static)


def _estimate_shifts(
    examples: list[PlotHistograms], histograms: PlotHistograms, ungated_distances: Floats
) -> tuple[Floats, Floats]:
    """Shifts and their errors. An example from the same run is not moved, so skips the network."""
    strength = np.interp(ungated_distances, _SAME_RUN, (0, 1)).astype(np.float32)
    shifts, errors = np.zeros((2, len(examples), 2, BINS, BINS), np.float32)
    for number in np.flatnonzero(strength == 0):
        errors[number] = unaligned_error(
            hellinger_distance(examples[number].density, histograms.density)
        )
    if len(free := np.flatnonzero(strength)):
        offsets, near = zip(
            *(_remove_large_shift(examples[e], histograms) for e in free), strict=True
        )
        shifts[free], errors[free] = predict_shifts(
            np.array([each.aligner_input for each in near]), histograms.aligner_input
        )
        shifts[free] -= np.array(offsets, np.float32)[:, :, None, None]
    return shifts * strength[:, None, None, None], errors


def unaligned_error(mismatch: float | Floats) -> float:
    return float(0.004 + 0.04 * mismatch)


def hellinger_distance(densities: Floats, other: Floats) -> Floats:
    """The Hellinger distance from each density to another."""
    overlap = np.sqrt(densities * other).sum(axis=(-2, -1))
    return np.sqrt(np.maximum(1 - overlap / np.sqrt(densities.sum(axis=(-2, -1)) + 1e-12), 0))


def _nearest_examples(binned: BinnedExamples, histograms: PlotHistograms) -> Indices:
    """The examples worth aligning: the likest, and for each population one that has it."""
    ranking = np.argsort(hellinger_distance(binned.densities, histograms.density), kind="stable")
    return np.union1d(ranking[:_MAX_ALIGNED], ranking[binned.has_gate[ranking].argmax(axis=0)])


def _remove_large_shift(
    example: PlotHistograms, histograms: PlotHistograms
) -> tuple[Floats, PlotHistograms]:
    """A shift beyond the network's reach, and the example after it.

    Abundances move the median too, so it counts only if it brings the parent and the whole sample
    from unlike to alike.
    """
    offset = histograms.median - example.median
    if np.abs(offset).max() > _MAX_NETWORK_SHIFT * BINS:
        moved = example.shift(offset)
        if _worst_distance(moved, histograms) < min(
            _MAX_MATCH_DISTANCE, _MAX_DISTANCE_RATIO * _worst_distance(example, histograms)
        ):
            return offset / BINS, moved
    return np.zeros(2), example


def _worst_distance(a: PlotHistograms, b: PlotHistograms) -> float:
    """How unlike their parents or their whole samples are, whichever is more."""
    pairs = (a, b), (a.ungated, b.ungated)
    return max(float(hellinger_distance(one.density, other.density)) for one, other in pairs)


def average_fields(weights: Floats, fields: Floats) -> tuple[Floats, Floats]:
    mean = np.einsum("ek,ekyx->kyx", weights, fields)
    mean[~weights.any(axis=0)] = fields.min()
    return mean, np.einsum("ek,ekyx->kyx", weights, np.abs(fields - mean))


def _normals(fields: Floats) -> Floats:
    along_y, along_x = np.gradient(fields, axis=(1, 2))
    return np.stack([along_x, along_y], axis=1) / (np.hypot(along_x, along_y)[:, None] + 1e-9)


def _instrument_moved(
    binned: BinnedExamples, chosen: Indices, histograms: PlotHistograms, shifts: Floats
) -> Mask:
    """For each population, whether the instrument has moved further than between any examples.

    The whole sample must say so too, since a parent alone may have lost its negatives.
    """
    static = binned.mean_field
    edges = np.exp(-np.abs(static) / 0.02) * np.sqrt(blur(histograms.density, 2) + 1e-9)
    edges /= edges.sum(axis=(1, 2), keepdims=True)

    def exceeds_examples(shifts: Floats) -> Mask:
        across = np.einsum("eayx,kayx->ekyx", shifts, _normals(static))
        nearest = np.einsum("ekyx,kyx->ek", np.abs(across), edges).min(axis=0)
        tolerated = np.einsum("kyx,kyx->k", np.ptp(across, axis=0), edges)
        return nearest > _SHIFT_TOLERANCE * tolerated + _MIN_SHIFT

    shifted = exceeds_examples(shifts)
    if (shifted & binned.held_still).any():
        ungated = np.array([binned.histograms[e].ungated.aligner_input for e in chosen])
        shifted &= exceeds_examples(predict_shifts(ungated, histograms.ungated.aligner_input)[0])
    return shifted


@kernel
def _warp_images(images: Floats, shifts: Floats) -> Floats:
    """Each example's images, read at the places that its shifts lead to."""
    moved = np.empty_like(images)
    bins = images.shape[-1]
    for example in range(len(images)):
        for row in range(bins):
            for column in range(bins):
                x = min(max(column + shifts[example, 0, row, column] * bins, 0.0), bins - 1.001)
                y = min(max(row + shifts[example, 1, row, column] * bins, 0.0), bins - 1.001)
                left, bottom = int(x), int(y)
                for layer in range(images.shape[1]):
                    cell = images[example, layer]
                    a, b = cell[bottom, left], cell[bottom, left + 1]
                    c, d = cell[bottom + 1, left], cell[bottom + 1, left + 1]
                    lower, upper = a + (x - left) * (b - a), c + (x - left) * (d - c)
                    moved[example, layer, row, column] = lower + (y - bottom) * (upper - lower)
    return moved
