"""Describing an example's populations as a mixture, and testing whether they are clusters."""

from collections.abc import Mapping

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.data.axis import Axis
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS
from gatewright.learn.clusters.boundaries import vote_in_bins
from gatewright.learn.clusters.example_mixture import ExampleMixture, to_unit_range
from gatewright.learn.clusters.following import MIN_WIDTH, follow_clusters, label_groups
from gatewright.learn.clusters.student import Components, assign_events, estimate_components

# Events. Fewer give no shape, and their mean would all but be an event, which no model holds.
_MIN_EVENTS = 15
# Events that justify one more component.
_EVENTS_A_COMPONENT = 100
# Components for a population, and for the rest of the parent, which holds more kinds of cell.
_MAX_INSIDE = 3
_MAX_OUTSIDE = 6
# Other markers used. Time grows with the square of their number.
_MAX_MARKERS = 6
# Rounds of EM within each population.
_ROUNDS = 8
# Events. A covariance is drawn towards its diagonal as if by so many, since few give a flat one.
_DIAGONAL_PRIOR = 10
# What a loss among the events outside a gate counts for. They are often few, and their F1 noisy.
_OUTSIDE_WEIGHT = 0.4


def describe_example(
    points: Floats,
    weights: Floats,
    labels: Mask,
    markers: Mapping[Axis, Floats],
    ranges: Floats,
) -> ExampleMixture | None:
    """The mixture of some of a parent's events, or `None` if there is nothing to tell apart.

    `ranges` has the ends of the plot's axes, and then those of `markers`.
    """
    groups = label_groups(labels)
    names, sizes = np.unique(groups, return_counts=True)
    members = [groups == name for name in names[sizes >= _MIN_EVENTS]]
    if len(members) < 2:
        return None
    events = to_unit_range(np.vstack([points, *markers.values()]), ranges)
    useful = _useful_markers(events[len(points) :], members)
    rows = [*range(len(points)), *(len(points) + each for each in useful)]
    events = events[rows]
    parts, owners = [], []
    for own in members:
        pattern = labels[:, own.argmax()]
        most = _MAX_INSIDE if pattern.any() else _MAX_OUTSIDE
        parts.append(_fit_components(np.ascontiguousarray(events[:, own]), weights[own], most))
        owners += [pattern] * len(parts[-1].shares)
    masses = [part.shares * weights[own].sum() for part, own in zip(parts, members, strict=True)]
    components = Components(
        np.concatenate(masses) / weights.sum(),
        np.concatenate([part.means for part in parts]),
        np.concatenate([part.covariances for part in parts]),
    )
    owned = np.transpose(owners)
    chances = follow_clusters(components, owned, events, weights, labels)
    # A gate that trims a halo off the one cluster loses little of itself, and all of the halo.
    sides, found = np.vstack([labels, ~labels]), np.vstack([chances, 1 - chances])
    lost = _f1_on_plot(points, weights, sides, sides) - _f1_on_plot(points, weights, found, sides)
    losses = np.maximum(lost[: len(labels)], _OUTSIDE_WEIGHT * lost[len(labels) :])
    losses[~owned.any(axis=1) | owned.all(axis=1)] = np.nan
    axes = tuple(list(markers)[each] for each in useful)
    return ExampleMixture(axes, ranges[rows], components, owned, losses)


def _useful_markers(values: Floats, members: list[Mask]) -> list[int]:
    """The markers on which some population differs most from the other events."""
    if not len(values):
        return []
    separations = [
        (values[:, own].mean(axis=1) - values[:, ~own].mean(axis=1)) ** 2
        / (values[:, own].var(axis=1) + values[:, ~own].var(axis=1) + MIN_WIDTH**2)
        for own in members
    ]
    return sorted(np.argsort(-np.max(separations, axis=0), kind="stable")[:_MAX_MARKERS].tolist())


def _fit_components(events: Floats, weights: Floats, most: int) -> Components:
    parts = _split_events(events, min(most, len(weights) // _EVENTS_A_COMPONENT + 1))
    posteriors, pulls = parts.astype(float), np.ones(parts.shape, np.float32)
    identity = np.eye(len(events))
    for _ in range(_ROUNDS):
        found = estimate_components(events, weights, posteriors, pulls)
        counts = posteriors.sum(axis=1)
        trust = (counts / (counts + _DIAGONAL_PRIOR))[:, None, None]
        covariances = found.covariances * (trust + (1 - trust) * identity)
        kept = counts >= min(_MIN_EVENTS, counts.max())
        components = Components(
            found.shares[kept], found.means[kept], covariances[kept] + MIN_WIDTH**2 * identity
        )
        posteriors, pulls = assign_events(components, events)
    return components


def _split_events(events: Floats, count: int) -> Mask:
    """Parts by events. The widest part is halved across its length, which needs no seed."""
    parts = [np.ones(events.shape[1], dtype=bool)]
    while len(parts) < count:
        widest = int(np.argmax([events[:, each].var(axis=1).sum() * each.sum() for each in parts]))
        centred = events - events[:, parts[widest]].mean(axis=1, keepdims=True)
        own = centred[:, parts[widest]]
        beyond = np.linalg.eigh(own @ own.T)[1][:, -1] @ centred > 0
        halves = [parts[widest] & beyond, parts[widest] & ~beyond]
        if not all(half.any() for half in halves):
            break
        parts[widest : widest + 1] = halves
    return np.array(parts)


def _f1_on_plot(points: Floats, weights: Floats, chances: Floats, labels: Mask) -> Floats:
    """Each population's F1 if every bin of the plot goes the way that its events vote."""
    unit = Frame.around([points]).to_unit(points)
    votes = vote_in_bins(unit, weights, chances, np.zeros(1))
    columns, rows = np.minimum(unit * BINS, BINS - 1).astype(int)
    inside = votes[:, rows, columns] > 0
    return np.asarray(
        2 * (inside & labels) @ weights / (inside @ weights + labels @ weights + 1e-9), float
    )
