"""Carrying the examples' gates over to a new plot, and weighing them against each other."""

from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask, kernel
from gatewright.gates.histograms import BINS, blur
from gatewright.learn.examples.gallery import Gallery, shares
from gatewright.learn.examples.pictures import Picture
from gatewright.learn.nn.aligner import align

_MOST_ALIGNED = 8
_NETWORK_REACH, _ALIKE, _BETTER = 0.1, 0.45, 0.6
# Where the whole sample is this like an example's, an analyst leaves the gate be. It moves in full
# from the second value on.
_SAME_RUN = (0.22, 0.32)
# An example's say falls with this power of how unlike the new sample it is and how far it moved.
_SHARPNESS, _MOVE_COST, _FLOOR = 3.5, 6.0, 0.03
# A gate that was held still moves only for a shift this far beyond those between the examples.
_TOLERATED, _LEAST_SHIFT = 1.5, 0.015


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
    still: Mask


def unmoved(gallery: Gallery, picture: Picture) -> Proposal:
    """The examples' gates where they are."""
    fields, disagreement = _combined(gallery.votes, gallery.fields)
    mismatch = float(unlikeness(gallery.densities, picture.density).min())
    noise = np.full_like(fields, _unaligned_error(mismatch))
    return Proposal(fields, noise, disagreement, mismatch, np.zeros(len(fields), dtype=bool))


def aligned(gallery: Gallery, picture: Picture) -> Proposal:
    """The examples' gates, each moved as its plot has to be to match the new one."""
    chosen = _likest(gallery, picture)
    ancestry = unlikeness(gallery.ancestor_densities[chosen], picture.of_ancestor.density)
    shifts, errors = _shifts([gallery.pictures[e] for e in chosen], picture, ancestry)
    moved = _moved(
        np.concatenate([gallery.fields[chosen], gallery.densities[chosen, None]], 1), shifts
    )
    mismatches = unlikeness(moved[:, -1], picture.density)
    travel = np.einsum("eyx,yx->e", np.hypot(shifts[:, 0], shifts[:, 1]), picture.density)
    distances = mismatches + ancestry + _MOVE_COST * travel + _FLOOR
    weights = shares(gallery.votes[chosen] * distances[:, None] ** -_SHARPNESS)
    fields, disagreement = _combined(weights, moved[:, :-1])
    normals = _normals(fields)
    noise = np.einsum("ek,eayx,kayx->kyx", weights, errors, np.abs(normals))
    still = gallery.held_still
    if still.any() and shifts.any():
        still = still & ~_shifted(gallery, chosen, picture, shifts)
    fields[still] = gallery.mean_field[still]
    return Proposal(fields, noise, disagreement, float(mismatches.min()), still)


def _shifts(examples: list[Picture], picture: Picture, ancestry: Floats) -> tuple[Floats, Floats]:
    """`align`'s answer. An example from the same run is not moved, and so needs no network."""
    freedom = np.interp(ancestry, _SAME_RUN, (0, 1)).astype(np.float32)
    shifts, errors = np.zeros((2, len(examples), 2, BINS, BINS), np.float32)
    for number in np.flatnonzero(freedom == 0):
        errors[number] = _unaligned_error(unlikeness(examples[number].density, picture.density))
    if len(free := np.flatnonzero(freedom)):
        leaps, near = zip(*(_brought_near(examples[e], picture) for e in free), strict=True)
        shifts[free], errors[free] = align(np.array([each.layers for each in near]), picture.layers)
        shifts[free] -= np.array(leaps, np.float32)[:, :, None, None]
    return shifts * freedom[:, None, None, None], errors


def _unaligned_error(mismatch: float | Floats) -> float:
    return float(0.004 + 0.04 * mismatch)


def unlikeness(densities: Floats, other: Floats) -> Floats:
    """The Hellinger distance from each density to another."""
    overlap = np.sqrt(densities * other).sum(axis=(-2, -1))
    return np.sqrt(np.maximum(1 - overlap / np.sqrt(densities.sum(axis=(-2, -1)) + 1e-12), 0))


def _likest(gallery: Gallery, picture: Picture) -> Indices:
    """The examples worth aligning: the likest, and for each population one that has it."""
    ranking = np.argsort(unlikeness(gallery.densities, picture.density), kind="stable")
    return np.union1d(ranking[:_MOST_ALIGNED], ranking[gallery.shown[ranking].argmax(axis=0)])


def _brought_near(example: Picture, picture: Picture) -> tuple[Floats, Picture]:
    """A shift beyond the network's reach, and the example after it.

    Abundances move the median too, so it counts only if it brings the parent and the whole sample
    from unlike to alike.
    """
    leap = picture.centre - example.centre
    if np.abs(leap).max() > _NETWORK_REACH * BINS:
        moved = example.shifted(leap)
        if _apart(moved, picture) < min(_ALIKE, _BETTER * _apart(example, picture)):
            return leap / BINS, moved
    return np.zeros(2), example


def _apart(a: Picture, b: Picture) -> float:
    """How unlike their parents or their whole samples are, whichever is more."""
    pairs = (a, b), (a.of_ancestor, b.of_ancestor)
    return max(float(unlikeness(one.density, other.density)) for one, other in pairs)


def _combined(weights: Floats, fields: Floats) -> tuple[Floats, Floats]:
    mean = np.einsum("ek,ekyx->kyx", weights, fields)
    mean[~weights.any(axis=0)] = fields.min()
    return mean, np.einsum("ek,ekyx->kyx", weights, np.abs(fields - mean))


def _normals(fields: Floats) -> Floats:
    along_y, along_x = np.gradient(fields, axis=(1, 2))
    return np.stack([along_x, along_y], axis=1) / (np.hypot(along_x, along_y)[:, None] + 1e-9)


def _shifted(gallery: Gallery, chosen: Indices, picture: Picture, shifts: Floats) -> Mask:
    """For each population, whether the instrument has moved further than between any examples.

    The whole sample must say so too, since a parent alone may have lost its negatives.
    """
    static = gallery.mean_field
    edges = np.exp(-np.abs(static) / 0.02) * np.sqrt(blur(picture.density, 2) + 1e-9)
    edges /= edges.sum(axis=(1, 2), keepdims=True)

    def beyond_the_examples(shifts: Floats) -> Mask:
        across = np.einsum("eayx,kayx->ekyx", shifts, _normals(static))
        nearest = np.einsum("ekyx,kyx->ek", np.abs(across), edges).min(axis=0)
        tolerated = np.einsum("kyx,kyx->k", np.ptp(across, axis=0), edges)
        return nearest > _TOLERATED * tolerated + _LEAST_SHIFT

    shifted = beyond_the_examples(shifts)
    if (shifted & gallery.held_still).any():
        ancestors = np.array([gallery.pictures[e].of_ancestor.layers for e in chosen])
        shifted &= beyond_the_examples(align(ancestors, picture.of_ancestor.layers)[0])
    return shifted


@kernel
def _moved(images: Floats, shifts: Floats) -> Floats:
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
