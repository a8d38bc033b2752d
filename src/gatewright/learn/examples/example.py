"""One gated sample's events and labels on one plot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask
from gatewright.data.positions import BLOCK_EVENTS
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import histogram
from gatewright.gates.shapes import Shape
from gatewright.learn.clusters.example_mixture import ExampleMixture
from gatewright.learn.examples.plot_histograms import PlotHistograms, bin_events


@dataclass(frozen=True, eq=False)
class Example:
    """A bounded, shuffled draw of a parent's events, with their populations.

    Attributes
    ----------
    points
        Axes by events, in display units.
    weights
        How many of the parent's events each stands for. Rare populations are kept whole.
    labels
        Populations by events.
    drawn_shapes
        Each population's shape on the plot's axes, where the sample came with shapes.
    has_population
        Whether the sample has each population at all.
    ungated
        Some of the whole sample's events, or `None` if the parent is the whole sample.
    places
        Each event's index among the parent's, if it was read from a sample.
    mixture
        Its clusters, if they have been described.
    traced
        By population, the polygons that have been traced around its labels alone.
    """

    sample: str
    points: Floats
    weights: Floats
    labels: Mask
    drawn_shapes: tuple[Shape | None, ...]
    has_population: tuple[bool, ...]
    ungated: Floats | None = None
    places: Indices | None = None
    mixture: ExampleMixture | None = None
    traced: dict[int, Shape | None] = field(default_factory=dict, init=False)

    @classmethod
    def draw(
        cls,
        sample: str,
        read: Callable[[Indices], Floats],
        labels: Mask,
        drawn_shapes: Sequence[Shape | None],
        has_population: Sequence[bool],
        max_events: int,
        rng: np.random.Generator,
    ) -> "Example":
        """Draw about `max_events` events. `read` gets only their indices in the parent."""
        # Most of the budget is spread evenly, and a fifth is set aside for rare populations.
        base_chance = 0.8 * max_events / max(labels.shape[1], 1)
        rare: list[tuple[Mask, float]] = []
        for members in (*labels, ~labels.any(axis=0)):
            share = 0.2 * max_events / (len(labels) + 1) / (np.count_nonzero(members) or 1)
            if share > base_chance:
                rare.append((np.asarray(members), share))
        is_drawn = np.empty(labels.shape[1], dtype=bool)
        for start in range(0, len(is_drawn), BLOCK_EVENTS):
            part = slice(start, start + BLOCK_EVENTS)
            lots = rng.random(len(is_drawn[part]))
            is_drawn[part] = lots < base_chance
            for members, share in rare:
                is_drawn[part] |= members[part] & (lots < share)
        in_order = np.flatnonzero(is_drawn)
        shuffle = rng.permutation(len(in_order))
        kept, points = in_order[shuffle], read(in_order).take(shuffle, axis=1)
        chances = np.full(len(kept), base_chance)
        for members, share in rare:
            chances = np.maximum(chances, members[kept] * share)
        weights = (1 / np.minimum(chances, 1)).astype(np.float32)
        return cls(
            sample,
            points,
            weights,
            labels[:, kept],
            tuple(drawn_shapes),
            tuple(has_population),
            places=kept,
        )

    @cached_property
    def events(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def population_sizes(self) -> Floats:
        """Each population's number of events."""
        return self.weights.astype(np.float64) @ self.labels.T

    @cached_property
    def label_groups(self) -> Indices:
        """A number for each event, equal for events that are in the same populations."""
        return np.unique(np.packbits(self.labels, axis=0), axis=1, return_inverse=True)[1].ravel()

    def histograms(self, frame: Frame) -> PlotHistograms:
        counts = histogram(frame.to_unit(self.points), self.weights)
        return PlotHistograms(
            counts, counts if self.ungated is None else bin_events(frame, self.ungated)
        )


def frame_around(examples: Sequence[Example]) -> Frame:
    clouds = [example.points for example in examples if example.events]
    dimensions = len(examples[0].points)
    frame = Frame.around(clouds) if clouds else Frame((0,) * dimensions, (1,) * dimensions)
    # One example's parent may be tight or sparse, and other samples lie well outside it.
    ungated = [e.ungated for e in examples if e.ungated is not None and e.ungated.size]
    return frame.widen_towards(ungated) if ungated else frame
