"""Letting an example's components settle on a new sample's events."""

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask
from gatewright.learn.clusters.student import Components, assign_events, estimate_components

# Events that a mixture is fitted to. More would cost time, and hardly move a boundary.
_EVENTS = 3000
# Events kept of each population however rare it is, if it has so many.
_MIN_GROUP_EVENTS = 300
# Rounds of EM. Clusters settle in fewer, and more only let components wander.
_ROUNDS = 12
# Of a component's own width. Once no centre moves further in a round, the rounds end.
_SETTLED = 0.05
# Events. A component's centre is drawn towards the example's, plus the common shift, as if by
# so many.
_MEAN_PRIOR = 15
# Events, and a share of the component's own. Its shape is drawn towards the example's by both.
_SHAPE_PRIOR = 60
_SHAPE_PRIOR_SHARE = 0.5
# The weight of the example's abundances. It is small, since they are what the study measures.
_SHARE_PRIOR = 0.01
# Events. A component with this many has half a say in the shift that all have in common.
_HALF_SAY_EVENTS = 50
# Of an axis's range. No component is narrower, or one would collapse onto a pile at zero.
MIN_WIDTH = 0.015


def label_groups(labels: Mask) -> Indices:
    """A number for each column, equal for those that are in the same populations."""
    # Beyond 64 siblings the numbers wrap, and an odd base keeps them distinct in practice.
    powers = np.cumprod(np.full(len(labels), 3, np.uint64))
    return np.asarray(powers @ labels)


def choose_events(labels: Mask, start: float = 0) -> tuple[Indices, Floats]:
    """A few thousand events that include the rare populations, and how many each stands for.

    They are evenly spaced, and the first lies at `start` of that spacing.
    """
    groups, chosen, weights = label_groups(labels), [], []
    for group in np.unique_counts(groups).values:  # It sorts, where `unique` hashes slowly.
        members = np.flatnonzero(groups == group)
        wanted = min(max(_EVENTS * len(members) // len(groups), _MIN_GROUP_EVENTS), len(members))
        offset = int(start * len(members))
        chosen.append(members[(np.arange(wanted) * len(members) + offset) // wanted])
        weights.append(np.full(wanted, len(members) / wanted, np.float32))
    order = np.argsort(np.concatenate(chosen))
    return np.concatenate(chosen)[order], np.concatenate(weights)[order]


def follow_clusters(
    example: Components, members: Mask, events: Floats, weights: Floats, labels: Mask
) -> Floats:
    """Each event's chance of being in each population, starting from rough `labels`."""
    allowed = label_groups(members)[:, None] == label_groups(labels)
    shift = _starting_shift(example, events, allowed)
    start = Components(example.shares, example.means + shift, example.covariances)
    posteriors, pulls = assign_events(start, events, allowed | ~allowed.any(axis=0))
    means, widths = start.means, np.sqrt(example.variances)
    for _ in range(_ROUNDS):
        found = estimate_components(events, weights, posteriors, pulls)
        settled = _draw_towards(example, found, posteriors.sum(axis=1))
        posteriors, pulls = assign_events(settled, events)
        if (np.abs(settled.means - means) < _SETTLED * widths).all():
            break
        means = settled.means
    return np.asarray(members @ posteriors)


def _starting_shift(example: Components, events: Floats, allowed: Mask) -> Floats:
    """How far each axis has moved, judged from the populations as they are first labelled."""
    moved, say = np.zeros(len(events)), np.full(len(events), 1e-9)
    rows = [row.tobytes() for row in allowed]
    for row in dict.fromkeys(rows):
        own = np.array([each == row for each in rows])
        inside = events[:, allowed[own.argmax()]]
        if count := inside.shape[1]:
            shares = example.shares[own] / example.shares[own].sum()
            centre = shares @ example.means[own]
            variance = shares @ (example.variances[own] + (example.means[own] - centre) ** 2)
            weight = count / (count + _HALF_SAY_EVENTS) / variance
            moved += weight * (inside.mean(axis=1) - centre)
            say += weight
    return moved / say


def _draw_towards(example: Components, found: Components, counts: Floats) -> Components:
    """The components that were found, kept near the example's where they have few events."""
    say = (counts / (counts + _HALF_SAY_EVENTS))[:, None] / example.variances
    shift = (say * (found.means - example.means)).sum(axis=0) / (say.sum(axis=0) + 1e-9)
    trust = (counts / (counts + _MEAN_PRIOR))[:, None]
    means = trust * found.means + (1 - trust) * (example.means + shift)
    trust = (counts / (counts * (1 + _SHAPE_PRIOR_SHARE) + _SHAPE_PRIOR))[:, None, None]
    own = found.covariances + MIN_WIDTH**2 * np.eye(means.shape[1])
    shares = found.shares + _SHARE_PRIOR * example.shares
    return Components(shares, means, trust * own + (1 - trust) * example.covariances)
