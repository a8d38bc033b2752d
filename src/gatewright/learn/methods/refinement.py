"""Correcting an alignment for each population, by the events in and around its gate.

Alignment matches whole plots, so the largest population decides which examples count and how far
they move. A rare one beside it, such as eosinophils beside neutrophils, has next to no say.
"""

from dataclasses import replace

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.gates.histograms import BINS, blur, grid_points, hellinger_distance
from gatewright.learn.examples.binned_examples import BinnedExamples, normalize_weights
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.methods.align import Alignment, warp_images
from gatewright.learn.methods.crowding import crowding
from gatewright.learn.methods.doubtful_shifts import undo_doubtful_shifts

# Frames outside the aligned gate, over which events stop counting as the population's. The gate
# may have missed some.
_SURROUNDINGS = (0.015, 0.045)
# Examples. The next two go from their first value to their second over this range, since with few
# examples a mean that evens out the analyst's hand is worth more than the best match.
_FEW_TO_MANY = (3, 8)
# What the distance between two clouds of a population counts for, beside that between the plots.
_CLOUD_COST = (3, 6)
# An example's weight falls with this power of the sum. It is higher than alignment's, since the
# sum varies less between examples.
_WEIGHT_EXPONENT = (5, 7)

# Events. A cloud with this many is followed half of the way, since its centre is uncertain.
_HALF_TRUST_EVENTS = 20
# Frames. Up to the first, a shift corrects the alignment. From the second, the events in the gate
# may be the edge of another cloud, which is for the mixture to judge.
_FAR_SHIFT = (0.1, 0.15)
# Bins. Clouds are compared this smoothly, so that chance counts for little.
_CLOUD_BLUR = 1.5
# The share of the difference between two clouds that a shift removes. At the first the cloud has
# changed its shape or its make-up, and at the second it has moved.
_EXPLAINED = (0.1, 0.5)
# How many times more crowded a boundary is before that shift than after. At the first, nothing is
# gained by it.
_CLEARER = (1.0, 1.3)
# The share of that move that counts as error, so that a gate which went far is doubted.
_ERROR_SHARE = 0.5


def refine_alignment(
    alignment: Alignment, examples: BinnedExamples, new: PlotHistograms, may_follow: Floats
) -> Alignment:
    """Undo doubtful shifts, weigh the examples for each population, and centre gates on clusters.

    `may_follow` says for each population, from 0 to 1, how far its gate may follow its events.
    """
    chosen, proposal = alignment.examples, alignment.proposal
    fields, densities = undo_doubtful_shifts(alignment, examples, new.density)
    near, far = _SURROUNDINGS
    windows = np.clip((proposal.fields + far) / (far - near), 0, 1)
    own, shares = _clouds(new.density, windows)
    theirs, their_shares = _clouds(densities[:, None], windows)

    cost = np.interp(len(chosen), _FEW_TO_MANY, _CLOUD_COST)
    exponent = np.interp(len(chosen), _FEW_TO_MANY, _WEIGHT_EXPONENT)
    distances = alignment.distances[:, None] + cost * hellinger_distance(theirs, own)
    weights = normalize_weights(examples.example_weights[chosen] * distances**-exponent)
    refined = np.einsum("ek,ekyx->kyx", weights, fields)

    disagreement = proposal.disagreement
    if may_follow.any():
        their_events = their_shares * [[examples.histograms[e].events] for e in chosen]
        trust = (weights * _trust(their_events)).sum(axis=0) * _trust(shares * new.events)
        shifts = np.einsum("ek,eka->ka", weights, _centres(own) - _centres(theirs))
        expected = np.einsum("ek,eyx->kyx", weights / (their_shares + 1e-9), densities)
        explained = _explained(expected.astype(np.float32), shifts, new.density, windows)
        trust *= may_follow * np.interp(explained, _EXPLAINED, (0, 1))
        trust *= np.interp(np.hypot(*shifts.T), _FAR_SHIFT, (1, 0))
        centred = _move_each(refined, shifts * trust[:, None])
        clearer = crowding(refined, new.density) / crowding(centred, new.density)
        shares = np.interp(clearer, _CLEARER, (0, 1)) * ~proposal.keeps_static
        move = shares.astype(np.float32)[:, None, None] * (centred - refined)
        refined += move
        disagreement = np.maximum(disagreement, _ERROR_SHARE * np.abs(move))

    unchanged = proposal.keeps_static | ~weights.any(axis=0)
    refined[unchanged] = proposal.fields[unchanged]
    proposal = replace(proposal, fields=refined, disagreement=disagreement)
    return replace(alignment, proposal=proposal, weights=weights)


def _clouds(density: Floats, windows: Floats) -> tuple[Floats, Floats]:
    """The density in each window, scaled to sum to 1, and the share of all events that it holds."""
    inside = density * windows
    shares = inside.sum(axis=(-2, -1))
    return inside / (shares[..., None, None] + 1e-12), shares


def _centres(clouds: Floats) -> Floats:
    return np.asarray(clouds.reshape(*clouds.shape[:-2], -1) @ grid_points(BINS).T)


def _trust(events: Floats) -> Floats:
    return events / (events + _HALF_TRUST_EVENTS)


def _explained(expected: Floats, shifts: Floats, density: Floats, windows: Floats) -> Floats:
    """For each window, the share of the difference from `density` that shifting removes."""
    expected, own = blur(expected, _CLOUD_BLUR), _clouds(blur(density, _CLOUD_BLUR), windows)[0]
    before, after = (
        hellinger_distance(_clouds(each, windows)[0], own) ** 2
        for each in (expected, _move_each(expected, shifts))
    )
    return np.asarray(1 - after / (before + 1e-9))


def _move_each(images: Floats, shifts: Floats) -> Floats:
    """Move each image by its own x and y, in frames."""
    sources = np.empty((len(images), 2, BINS, BINS), np.float32)
    sources[:] = -shifts[:, :, None, None]
    return warp_images(np.ascontiguousarray(images[:, None]), sources)[:, 0]
