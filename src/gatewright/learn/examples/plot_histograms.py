"""All that alignment knows of one sample's plot."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats, subsample
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS, density_image, histogram, smooth_density

ALIGNER_CHANNELS = 8
# More events than this do not change a 64 x 64 picture.
MAX_BINNED_EVENTS = 100_000


@dataclass(frozen=True, eq=False)
class PlotHistograms:
    """Histograms of the parent's events, and of its ancestor's, the whole sample, on the same axes.

    The ancestor still shows where negative cells lie when the parent is sparse or has none.
    """

    counts: Floats
    ungated_counts: Floats

    @classmethod
    def of(cls, frame: Frame, parent: Floats, ungated: Floats) -> "PlotHistograms":
        counts = bin_events(frame, parent)
        return cls(counts, counts if ungated is parent else bin_events(frame, ungated))

    @cached_property
    def events(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def density(self) -> Floats:
        return smooth_density(self.counts, self.events)

    @cached_property
    def median(self) -> Floats:
        """The parent's median along x and y, in bins."""
        sums = (np.cumsum(np.append(0, self.counts.sum(axis=axis))) for axis in (0, 1))
        return np.array([np.interp(each[-1] / 2, each, range(len(each))) for each in sums])

    def reframe(self, old: Frame, new: Frame) -> "PlotHistograms":
        """In a wider frame. Each bin's events are shared among the bins that it overlaps."""
        edges = np.linspace(0, 1, BINS + 1)
        x, y = (
            np.diff(
                np.clip(np.subtract.outer((start + edges * ratio) * BINS, range(BINS)), 0, 1),
                axis=0,
            )
            for start, ratio in zip(
                (new.origin - old.origin) / old.size, new.size / old.size, strict=True
            )
        )
        both = self.counts, self.ungated_counts
        return PlotHistograms(*((y @ counts @ x.T).astype(np.float32) for counts in both))

    def shift(self, bins: Floats) -> "PlotHistograms":
        from scipy import ndimage

        both = self.counts, self.ungated_counts
        return PlotHistograms(*(ndimage.shift(counts, bins[::-1], order=1) for counts in both))

    @cached_property
    def image(self) -> Floats:
        return density_image(self.counts, self.events)

    @cached_property
    def aligner_input(self) -> Floats:
        """Densities, marginals along x, marginals along y, and the number of events."""
        own, ungated_image = self.image, self.ungated.image
        size = np.full_like(own[0], np.log10(np.clip(self.events, 10, 40_000)) / 2 - 1.5)
        return np.array(
            [
                own[0],
                own[1],
                ungated_image[0],
                own[2],
                ungated_image[2],
                own[3],
                ungated_image[3],
                size,
            ]
        )

    @cached_property
    def ungated(self) -> "PlotHistograms":
        return PlotHistograms(self.ungated_counts, self.ungated_counts)


def bin_events(frame: Frame, points: Floats) -> Floats:
    return histogram(frame.to_unit(subsample(points, MAX_BINNED_EVENTS)))


def swap_xy(aligner_input: Floats) -> Floats:
    """Pictures' layers with x and y exchanged."""
    return aligner_input[..., [0, 1, 2, 5, 6, 3, 4, 7], :, :].swapaxes(-1, -2)
