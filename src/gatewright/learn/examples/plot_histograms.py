"""One sample's plot as histograms, and the network inputs made from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats, subsample
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS, density_image, histogram, smooth_density

# The channels of `PlotHistograms.aligner_input`.
ALIGNER_CHANNELS = 8
# Events. More than this hardly change a 64 x 64 histogram.
MAX_BINNED_EVENTS = 100_000


@dataclass(frozen=True, eq=False)
class PlotHistograms:
    """Histograms of the parent's events and of the whole, ungated sample, on the same axes.

    The ungated events still show where negative cells lie when the parent is sparse or has none.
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
        """Rebin into another frame. Each bin's events are shared among the bins it overlaps."""
        edges = np.linspace(0, 1, BINS + 1)

        def overlaps(start: float, ratio: float) -> Floats:
            """Along one axis, the share of each old bin that falls in each new bin."""
            new_edges = (start + edges * ratio) * BINS
            return np.diff(np.clip(np.subtract.outer(new_edges, range(BINS)), 0, 1), axis=0)

        x, y = map(overlaps, (new.origin - old.origin) / old.size, new.size / old.size)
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
        """Channels: densities, marginals along x, marginals along y, and the number of events."""
        own, whole = self.image, self.ungated.image
        size = np.full_like(own[0], np.log10(np.clip(self.events, 10, 40_000)) / 2 - 1.5)
        return np.array([own[0], own[1], whole[0], own[2], whole[2], own[3], whole[3], size])

    @cached_property
    def ungated(self) -> "PlotHistograms":
        return PlotHistograms(self.ungated_counts, self.ungated_counts)


def bin_events(frame: Frame, points: Floats) -> Floats:
    """The histogram in a frame of at most `MAX_BINNED_EVENTS` of the events."""
    return histogram(frame.to_unit(subsample(points, MAX_BINNED_EVENTS)))


def swap_xy(aligner_input: Floats) -> Floats:
    """Exchange x and y in the aligner's input channels."""
    return aligner_input[..., [0, 1, 2, 5, 6, 3, 4, 7], :, :].swapaxes(-1, -2)
