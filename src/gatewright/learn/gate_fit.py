"""How a gate sits on a plot's events, measured alike for a prediction and for the examples."""

from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.histograms import BINS, hellinger_distance
from gatewright.learn.examples.binned_examples import BinnedExamples, normalize_weights
from gatewright.learn.examples.plot_histograms import PlotHistograms

# Frames. Events about this near to a boundary count as lying on it.
_BOUNDARY_WIDTH = 0.012
# Added to every Hellinger distance, so that a perfect match has a finite weight.
_MIN_DISTANCE = 0.03


def sum_inside(fields: Floats, image: Floats) -> Floats:
    """For each population, the image's sum over its gate. A bin on the boundary counts in part."""
    return sum_weighted(np.clip(0.5 + fields * BINS, 0, 1), image)


def sum_on_boundary(fields: Floats, image: Floats) -> Floats:
    """For each population, the image's sum along its boundary."""
    return sum_weighted(np.exp(-0.5 * (fields / _BOUNDARY_WIDTH) ** 2), image)


def sum_weighted(weights: Floats | Mask, image: Floats) -> Floats:
    """The image's sum under each population's weights, for one plot or for several."""
    return np.asarray(np.einsum("...kyx,...yx->...k", weights, image))


@dataclass(frozen=True, eq=False)
class ExampleFit:
    """How the analyst's gates sit on the examples. Arrays are examples by populations.

    Attributes
    ----------
    shares
        The share of the parent that is inside the gate.
    crowding
        The events on the boundary, as a share of those inside.
    """

    examples: BinnedExamples
    shares: Floats
    crowding: Floats

    @classmethod
    def of(cls, examples: BinnedExamples) -> "ExampleFit":
        shares = sum_inside(examples.fields, examples.densities)
        on_boundary = sum_on_boundary(examples.fields, examples.densities)
        return cls(examples, shares, on_boundary / (shares + 1e-6))

    def ungated_distances(self, new: PlotHistograms) -> Floats:
        """The Hellinger distance from the whole sample to each example's."""
        return hellinger_distance(self.examples.ungated_densities, new.ungated.density)

    def usual_crowding(self, new: PlotHistograms, ungated_distances: Floats) -> Floats:
        """For each population, the crowding in the examples that are most like this sample."""
        distances = hellinger_distance(self.examples.densities, new.density)
        distances += ungated_distances + _MIN_DISTANCE
        weights = normalize_weights(self.examples.example_weights / distances[:, None] ** 2)
        return np.asarray((weights * self.crowding).sum(axis=0))
