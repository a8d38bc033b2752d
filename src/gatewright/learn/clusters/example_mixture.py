"""One example's clusters on one plot, as a model keeps them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats, Indices, Mask
from gatewright.data.axis import Axis
from gatewright.learn.clusters.student import Components

# F1. A gate encloses a cluster if the mixture reproduces it on the examples to within this.
MAX_CLUSTER_LOSS = 0.08

ReadMarkers = Callable[[Sequence[Axis], Indices], dict[Axis, Floats]]
"""Reads some of a parent's events on other axes. It leaves out any that the sample cannot give."""


def no_markers(axes: Sequence[Axis], events: Indices) -> dict[Axis, Floats]:
    return {}


@dataclass(frozen=True, eq=False)
class ExampleMixture:
    """Components that each lie wholly inside or outside each of the plot's populations.

    Its axes are the plot's own, followed by `markers`.

    Attributes
    ----------
    markers
        The other axes that help to tell the populations apart.
    ranges
        The low and high end of each axis, in display units. They are 0 and 1 to the components.
    members
        Populations by components: whether the component is part of the population.
    losses
        For each population, the F1 that is lost when the mixture is let loose on the example
        itself. It is near 0 for a cluster, and NaN if there were too few events to say.
    """

    markers: tuple[Axis, ...]
    ranges: Floats
    components: Components
    members: Mask
    losses: Floats

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        own = {"ranges": self.ranges, "members": self.members, "losses": self.losses}
        return own | vars(self.components)

    @classmethod
    def from_arrays(
        cls, markers: tuple[Axis, ...], arrays: Mapping[str, NDArray[Any]]
    ) -> "ExampleMixture":
        components = Components(arrays["shares"], arrays["means"], arrays["covariances"])
        return cls(markers, arrays["ranges"], components, arrays["members"], arrays["losses"])


def encloses_cluster(mixtures: Iterable[ExampleMixture], populations: int) -> Mask:
    """For each population, whether its gate encloses a cluster, and does not cut a tail."""
    return typical_losses(mixtures, populations) <= MAX_CLUSTER_LOSS


def typical_losses(mixtures: Iterable[ExampleMixture], populations: int) -> Floats:
    """Each population's median loss over the examples, or NaN if none has one."""
    losses = np.reshape([mixture.losses for mixture in mixtures], (-1, populations))
    known = (column[~np.isnan(column)] for column in losses.T)
    return np.array([np.median(each) if len(each) else np.nan for each in known])


def to_unit_range(values: Floats, ranges: Floats) -> Floats:
    """Events in units of each axis's range. Far outliers and infinities are brought near."""
    unit = (values - ranges[:, :1]) / (ranges[:, 1:] - ranges[:, :1])
    return np.ascontiguousarray(np.clip(unit, -1, 2), np.float32)
