"""What a simulated assay consists of, and the parts that its two kinds share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import Axis
from gatewright.data.compensation import Spillover
from gatewright.data.sample import Channel
from gatewright.gates.gate import Gate
from gatewright.gates.shapes import Polygon

Random = np.random.Generator


@dataclass(frozen=True)
class SimulatedSample:
    """One simulated sample: events by channels, and each population's gate by name."""

    events: Floats
    gates: Mapping[str, Gate]
    spillover: Spillover | None = None


@dataclass(frozen=True)
class Assay:
    """A panel, its tree as each population's parent by name, and how to acquire a sample.

    `acquire` takes the number of events, and how far populations move on their own.
    """

    channels: tuple[Channel, ...]
    parents: Mapping[str, str]
    acquire: Callable[[Random, int, float], SimulatedSample]


def draw_types(rng: Random, events: int, shares: Sequence[tuple[float, float]]) -> Indices:
    """Draw each event's type. Each of `shares` is a median share and its log-normal sigma."""
    sizes = np.array([usual * rng.lognormal(0, spread) for usual, spread in shares])
    return rng.choice(len(sizes), events, p=sizes / sizes.sum())


def own_moves(rng: Random, wander: float, shape: tuple[int, ...]) -> Floats:
    """Factors on each type's levels. Their own stream leaves the sample's other draws alone."""
    return rng.spawn(1)[0].lognormal(0, wander, shape)


def heavy_tailed_noise(rng: Random, size: int | tuple[int, ...]) -> Floats:
    """Noise of about unit spread, with the long tails that real populations have."""
    return np.clip(rng.standard_t(7, size), -7, 7) * 0.85


def jittered_polygon(
    rng: Random, axes: tuple[Axis, Axis], vertices: Sequence[tuple[float, float]], jitter: float
) -> Gate:
    """A polygon through instrument values, each vertex off by about `jitter` display units."""
    values = np.array(vertices).T
    places = [axis.transform.forward(row) for axis, row in zip(axes, values, strict=True)]
    return Gate(
        Polygon.through(np.transpose(places) + rng.normal(0, jitter, (len(vertices), 2))), axes
    )
