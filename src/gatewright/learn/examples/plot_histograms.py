"""One sample's plot as histograms, and the network inputs made from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats, subsample
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS, density_image, histogram, shift_images, smooth_density

# Bins along each side of the squares that the aligner takes as one cell.
PATCH_BINS = 4
# The channels of `PlotHistograms.aligner_input`: three densities, four marginals, and a size.
ALIGNER_CHANNELS = 3 * PATCH_BINS**2 + 4 * PATCH_BINS + 1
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
        """Move the events along x and y. Those that leave the frame are lost."""
        return PlotHistograms(*shift_images(np.array([self.counts, self.ungated_counts]), bins))

    @cached_property
    def image(self) -> Floats:
        return density_image(self.density, self.events)

    @cached_property
    def aligner_input(self) -> Floats:
        """By y, x and channel: each square's densities and marginals, and the number of events."""
        own, whole, cells = self.image, self.ungated.image, BINS // PATCH_BINS
        squares = np.array([own[0], own[1], whole[0]]).reshape(3, cells, PATCH_BINS, cells, -1)
        along_x, along_y = (
            np.hstack([marginal.reshape(cells, -1) for marginal in pair])
            for pair in ((own[2, 0], whole[2, 0]), (own[3, :, 0], whole[3, :, 0]))
        )
        result = np.empty((cells, cells, ALIGNER_CHANNELS), np.float32)
        first, width = 3 * PATCH_BINS**2, 2 * PATCH_BINS
        result[..., :first] = squares.transpose(1, 3, 0, 2, 4).reshape(cells, cells, -1)
        result[..., first : first + width] = along_x
        result[..., first + width : -1] = along_y[:, None]
        result[..., -1] = np.log10(min(max(self.events, 10), 40_000)) / 2 - 1.5
        return result

    @property
    def ungated(self) -> "PlotHistograms":
        return self if self.counts is self.ungated_counts else self._ungated

    @cached_property
    def _ungated(self) -> "PlotHistograms":
        return PlotHistograms(self.ungated_counts, self.ungated_counts)


def bin_events(frame: Frame, points: Floats) -> Floats:
    """The histogram in a frame of at most `MAX_BINNED_EVENTS` of the events."""
    return histogram(frame.to_unit(subsample(points, MAX_BINNED_EVENTS)))
