"""`align`: move each example's gates as its plot must move to match the new one, and average."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask, kernel
from gatewright.gates.histograms import BINS, blur, hellinger_distance, resize, shift_images, within
from gatewright.learn.examples.binned_examples import BinnedExamples, normalize_weights
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.methods.base import FieldMethod, average_fields
from gatewright.learn.methods.protocol import NewPlot, Proposal
from gatewright.learn.methods.static import unaligned_error
from gatewright.learn.nn.aligner import predict_shifts

# Examples. Each costs a run of the network, and distant ones get little weight anyway.
_MAX_ALIGNED = 8

# Frames. The network falls short when a cloud moves by more than its width, so a larger shift is
# removed before it runs.
_MAX_NETWORK_SHIFT = 0.03
# Hellinger distance. A large shift is believed only if the plots are at least this close after it.
_MAX_MATCH_DISTANCE = 0.45
# It must also cut their distance to this share, which a change in abundance alone would not.
_MAX_DISTANCE_RATIO = 0.6

# Hellinger distance between whole samples. Below it the sample counts as the same acquisition run
# as the example, and the example's gates are not moved.
_SAME_RUN_DISTANCE = 0.22
# Above this distance the gates move in full. In between they move in part, so nothing jumps.
OTHER_RUN_DISTANCE = 0.32

# An example's weight falls with this power of its distance, so that the nearest ones dominate.
_WEIGHT_EXPONENT = 3.5
# Distance added per frame of shift, since an example that moved far is less reliable.
_MOVE_COST = 6.0
# Added to every distance, so that a perfect match has a finite weight.
_MIN_DISTANCE = 0.03

# A gate that was held still moves only for this multiple of the shifts between the examples, since
# the analyst tolerated those.
_SHIFT_TOLERANCE = 1.5
# Frames, added to that threshold so that near-identical examples still tolerate some noise.
_MIN_SHIFT = 0.015


class AlignMethod(FieldMethod):
    wide_frame_method: ClassVar[str | None] = "align"

    def propose(self, new: NewPlot) -> Proposal:
        return align_examples(self.plot.examples, new.histograms).proposal


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where alignment puts the gates, and which examples it went by.

    Attributes
    ----------
    examples
        The indices of the examples that were aligned.
    weights
        Those examples by populations.
    ungated_distances
        For each population, the Hellinger distance from the whole sample to those examples'.
    fields, densities
        Each of those examples', as it was moved.
    mean_shifts
        How far each was moved at the new sample's events, in frames.
    distances
        How unlike the new plot each is, by which it was weighted.
    """

    proposal: Proposal
    examples: Indices
    weights: Floats
    ungated_distances: Floats
    fields: Floats
    densities: Floats
    mean_shifts: Floats
    distances: Floats


def align_examples(examples: BinnedExamples, histograms: PlotHistograms) -> Alignment:
    density = histograms.density
    chosen = _nearest_examples(examples, histograms)
    ungated_distances = hellinger_distance(
        examples.ungated_densities[chosen], histograms.ungated.density
    )
    shifts, errors, ungated_shifts = _estimate_shifts(
        [examples.histograms[e] for e in chosen], histograms, ungated_distances
    )
    images = np.concatenate([examples.fields[chosen], examples.densities[chosen, None]], 1)
    warped = warp_images(np.ascontiguousarray(images), shifts)
    warped_fields, warped_densities = warped[:, :-1], warped[:, -1]

    mismatches = hellinger_distance(warped_densities, density)
    mean_shifts = np.einsum("eyx,yx->e", np.sqrt(np.square(shifts).sum(axis=1)), density)
    distances = mismatches + ungated_distances + _MOVE_COST * mean_shifts + _MIN_DISTANCE
    weights = normalize_weights(
        examples.example_weights[chosen] * distances[:, None] ** -_WEIGHT_EXPONENT
    )
    fields, disagreement = average_fields(weights, warped_fields)
    # Only an error across the boundary changes which events are inside.
    noise = (np.tensordot(weights, errors, (0, 0)) * np.abs(_normals(fields))).sum(axis=1)

    keeps_static = examples.held_still
    if keeps_static.any() and shifts.any():
        keeps_static = keeps_static & ~_instrument_moved(examples, density, shifts, ungated_shifts)
    fields[keeps_static] = examples.mean_field[keeps_static]
    proposal = Proposal(fields, noise, disagreement, float(mismatches.min()), keeps_static)
    return Alignment(
        proposal,
        chosen,
        weights,
        ungated_distances @ weights,
        warped_fields,
        warped_densities,
        mean_shifts,
        distances,
    )


def _nearest_examples(examples: BinnedExamples, new: PlotHistograms) -> Indices:
    """The examples to align: the nearest ones, and for each population the nearest that has it."""
    ranking = np.argsort(hellinger_distance(examples.densities, new.density), kind="stable")
    return np.union1d(ranking[:_MAX_ALIGNED], ranking[examples.has_gate[ranking].argmax(axis=0)])


def _estimate_shifts(
    examples: list[PlotHistograms], new: PlotHistograms, ungated_distances: Floats
) -> tuple[Floats, Floats, Floats]:
    """The shifts to use, their errors, and the shifts of the whole sample alone.

    A parent's own shift may be biology, which an analyst who sees the whole sample would not
    follow. So the two shifts are averaged at each place, by how certain each is there.
    """
    ramp = (_SAME_RUN_DISTANCE, OTHER_RUN_DISTANCE)
    strength = np.interp(ungated_distances, ramp, (0, 1)).astype(np.float32)
    shifts, errors, ungated = np.zeros((3, len(examples), 2, BINS, BINS), np.float32)
    # An example from the same run is not moved, so skips the network.
    for e in np.flatnonzero(strength == 0):
        errors[e] = unaligned_error(hellinger_distance(examples[e].density, new.density))
    if len(moving := np.flatnonzero(strength)):
        pairs = [(examples[e], new) for e in moving]
        if new.ungated is not new:
            pairs += [(examples[e].ungated, new.ungated) for e in moving]
        found, expected = _shifts_between(pairs)
        own, whole = slice(len(moving)), slice(-len(moving), None)
        share = expected[own] ** 2 / (expected[own] ** 2 + expected[whole] ** 2)
        scale = strength[moving, None, None, None]
        shifts[moving] = resize(scale * (found[own] + share * (found[whole] - found[own])), BINS)
        ungated[moving], errors[moving] = (
            resize(scale * found[whole], BINS),
            resize(expected[own], BINS),
        )
    return shifts, errors, ungated


def _shifts_between(pairs: list[tuple[PlotHistograms, PlotHistograms]]) -> tuple[Floats, Floats]:
    """`predict_shifts` for pairs of an example and a new plot, however far apart."""
    offsets, near = zip(*(_remove_large_shift(*pair) for pair in pairs), strict=True)
    sides = near, [new for _, new in pairs]
    shifts, errors = predict_shifts(*(np.array([p.aligner_input for p in each]) for each in sides))
    return shifts - np.array(offsets, np.float32)[:, :, None, None], errors


def _remove_large_shift(
    example: PlotHistograms, new: PlotHistograms
) -> tuple[Floats, PlotHistograms]:
    """Return any shift that is too large for the network, in frames, and the example moved by it.

    A change in abundance moves the median too, so the shift is used only if it makes both the
    parents and the whole samples match.
    """
    offset = new.median - example.median
    if np.abs(offset).max() > _MAX_NETWORK_SHIFT * BINS:
        # The parents and the whole samples must both match, so the worse of the two counts.
        theirs, own = (np.array([each.density, each.ungated.density]) for each in (example, new))
        before, after = (
            hellinger_distance(each, own).max() for each in (theirs, shift_images(theirs, offset))
        )
        if after < min(_MAX_MATCH_DISTANCE, _MAX_DISTANCE_RATIO * before):
            return offset / BINS, example.shift(offset)
    return np.zeros(2), example


@kernel
def _normals(fields: Floats) -> Floats:
    """The direction in which each field rises, by population, axis, y and x."""
    count, bins, _ = fields.shape
    normals = np.empty((count, 2, bins, bins), np.float32)
    for k in range(count):
        for y in range(bins):
            below, above = max(y - 1, 0), min(y + 1, bins - 1)
            for x in range(bins):
                left, right = max(x - 1, 0), min(x + 1, bins - 1)
                along_x = (fields[k, y, right] - fields[k, y, left]) / np.float32(right - left)
                along_y = (fields[k, above, x] - fields[k, below, x]) / np.float32(above - below)
                length = np.sqrt(along_x**2 + along_y**2) + np.float32(1e-9)
                normals[k, 0, y, x], normals[k, 1, y, x] = along_x / length, along_y / length
    return normals


def _instrument_moved(
    examples: BinnedExamples, density: Floats, shifts: Floats, ungated_shifts: Floats
) -> Mask:
    """For each population, whether the instrument has moved further than between any examples.

    The whole sample must show the shift too, since a parent alone may have lost its negatives.
    """
    static = examples.mean_field
    edges = np.exp(-np.abs(static) / 0.02) * np.sqrt(blur(density, 2) + 1e-9)
    edges /= edges.sum(axis=(1, 2), keepdims=True)

    def exceeds_examples(shifts: Floats) -> Mask:
        across = np.einsum("eayx,kayx->ekyx", shifts, _normals(static))
        nearest = np.einsum("ekyx,kyx->ek", np.abs(across), edges).min(axis=0)
        tolerated = np.einsum("kyx,kyx->k", np.ptp(across, axis=0), edges)
        return nearest > _SHIFT_TOLERANCE * tolerated + _MIN_SHIFT

    return exceeds_examples(shifts) & exceeds_examples(ungated_shifts)


@kernel
def warp_images(images: Floats, shifts: Floats) -> Floats:
    """Resample each example's images at the positions that its shifts point to."""
    moved, bins = np.empty_like(images), images.shape[-1]
    size, last = np.float32(bins), np.float32(bins - 1.001)
    cells = np.empty(bins, np.uint32)
    rights, ups = np.empty(bins, np.float32), np.empty(bins, np.float32)
    for example in range(len(images)):
        for row in range(bins):
            # A row's places are found first, in a loop that vectorises.
            for column in range(bins):
                x = np.float32(column) + np.float32(shifts[example, 0, row, column]) * size
                y = np.float32(row) + np.float32(shifts[example, 1, row, column]) * size
                x, y = within(x, last), within(y, last)
                cells[column] = np.int32(y) * np.int32(bins) + np.int32(x)
                rights[column], ups[column] = x - np.floor(x), y - np.floor(y)
            for layer in range(images.shape[1]):
                image, target = images[example, layer].reshape(-1), moved[example, layer, row]
                for column in range(bins):
                    cell, one = cells[column], np.uint32(1)
                    above = cell + np.uint32(bins)
                    a, b, c, d = image[cell], image[cell + one], image[above], image[above + one]
                    lower, upper = a + rights[column] * (b - a), c + rights[column] * (d - c)
                    target[column] = lower + ups[column] * (upper - lower)
    return moved
