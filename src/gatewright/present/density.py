"""Events as coloured dots. Figures, the report and the review app all get their pixels here."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import matplotlib
import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats, Indices, kernel
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import blur, centres

HIGHLIGHT = "#d81b60"
Pixels = NDArray[np.uint8]
Colouring = Literal["pseudocolour", "muted", "black"]

# The palette: nothing, a histogram's fill, the shades of density, and the highlight. Few shades
# keep a PNG small. Where dots overlap, the later colour shows.
_SHADES = 24
_FILL, _FIRST_SHADE, _HIGHLIGHTED = 1, 2, 2 + _SHADES
HISTOGRAM_FILL = "#a9bdd0"
# The share of a plot's height that its tallest peak reaches. Gate labels go above it.
PEAK_HEIGHT = 0.8
# As a share of the side. Dots stay this far inside, or the border would hide a pile on the edge.
_INSET = 0.007
# The hottest colour needs at least this many times the density of a lone event.
_MIN_CONTRAST = 25


def dot_size(events: float) -> float:
    """A dot's diameter as a share of the plot's side. The fewer the events, the larger."""
    return float(np.interp(math.log10(max(events, 1)), [2, 3, 4.5], [0.015, 0.0095, 0.004]))


@dataclass(frozen=True, eq=False)
class Density:
    """Events in a frame, counted in square bins.

    On one axis, `heights` is their histogram in the unit square, and the bins below it are filled.
    """

    counts: Floats
    heights: Floats | None = None

    @classmethod
    def of(
        cls, frame: Frame, points: Floats, bins: int, weights: Floats | None = None
    ) -> "Density":
        columns, rows = np.minimum(
            (np.nan_to_num(frame.to_unit(points), copy=False) * bins).astype(np.int32), bins - 1
        )
        counts = np.bincount(rows * bins + columns, weights, bins**2)
        square = counts.reshape(bins, bins).astype(np.float32)
        return cls(square) if len(points) == 2 else cls.of_columns(square)

    @classmethod
    def of_columns(cls, counts: Floats) -> "Density":
        """One axis makes a histogram."""
        heights = cls(counts).smoothed().sum(axis=0)
        heights *= PEAK_HEIGHT / max(heights.max(), 1e-9)
        return cls((centres(len(counts))[:, None] < heights).astype(np.float32), heights)

    @cached_property
    def events(self) -> float:
        return float(self.counts.sum())

    @property
    def bandwidth(self) -> float:
        """The smoothing, in bins. It is wider for fewer events."""
        share = np.clip(0.055 * max(self.events, 1) ** (-1 / 6), 0.008, 0.025)
        return max(float(share) * len(self.counts), 0.5)

    def smoothed(self) -> Floats:
        return blur(self.counts, self.bandwidth)

    @cached_property
    def shades(self) -> Floats:
        """The square root of the density: 0 at a lone event, and 1 in the densest cloud."""
        if self.heights is not None or not len(self._filled):
            return 0.5 * (self.counts > 0).astype(np.float32)
        smooth = np.sqrt(self.smoothed())
        lone = math.sqrt(self.counts.take(self._filled).min() / (2 * math.pi)) / self.bandwidth
        # Not the maximum: a pile at zero or on an edge would leave every cloud blue.
        high = np.sort(smooth.take(self._filled))[round(0.99 * (len(self._filled) - 1))]
        top = max(float(high), lone * math.sqrt(_MIN_CONTRAST))
        return ((smooth - lone) / (top - lone)).clip(0, 1)

    @cached_property
    def _filled(self) -> Indices:
        return np.flatnonzero(self.counts > 0)

    def pixels(
        self, width: int, height: int, dot: float | None = None, highlighted: Floats | None = None
    ) -> Pixels:
        """A picture with a dot for each bin that has events, as places in the `palette`.

        Its first row is the top. `highlighted` events are given in the unit square.
        """
        bins, side = len(self.counts), min(width, height)
        if self.heights is not None:
            tops = np.interp(centres(width), centres(bins), self.heights)
            picture = (_FILL * (centres(height)[:, None] < tops)).astype(np.uint8)
        else:
            picture = np.zeros((height, width), np.uint8)
            rows, columns = np.divmod(self._filled, bins)
            shades = self.shades.take(self._filled)
            colours = (_FIRST_SHADE + (_SHADES - 0.01) * shades).astype(np.uint8)
            # A dot is no smaller than a bin, or clouds would show the grid.
            size = max(round(side * (dot or dot_size(self.events))), -(-max(width, height) // bins))
            _stamp(picture, (columns + 0.5) / bins, (rows + 0.5) / bins, colours, size)
        if highlighted is not None:
            x, y = np.nan_to_num(highlighted).astype(float)
            size = max(round(side * dot_size(len(x))), 1)
            _stamp(picture, x, y, np.full(len(x), _HIGHLIGHTED, np.uint8), size)
        return picture[::-1]


@cache
def palette(colouring: Colouring) -> Pixels:
    """Red, green, blue and opacity for each value in `Density.pixels`."""
    name, first, last = {
        "pseudocolour": ("turbo", 0.06, 0.95),
        "muted": ("Greys", 0.35, 0.65),
        "black": ("Greys", 0.92, 0.92),
    }[colouring]
    shades = matplotlib.colormaps[name](np.linspace(first, last, _SHADES), bytes=True)
    colours = f"ffffff00{HISTOGRAM_FILL[1:]}ff{shades.tobytes().hex()}{HIGHLIGHT[1:]}ff"
    return np.frombuffer(bytes.fromhex(colours), np.uint8).reshape(-1, 4)


@kernel
def _stamp(picture: Pixels, xs: Floats, ys: Floats, colours: Pixels, size: int) -> None:
    """Draw discs that are `size` pixels wide, on whole pixels so that their edges are sharp."""
    height, width = picture.shape
    inset = round(_INSET * min(width, height))
    size = min(size, min(width, height) - 2 * inset)
    middle = (size - 1) / 2
    for dot in range(len(xs)):
        left = min(max(round(xs[dot] * width - size / 2), inset), width - size - inset)
        bottom = min(max(round(ys[dot] * height - size / 2), inset), height - size - inset)
        for row in range(size):
            for column in range(size):
                if (row - middle) ** 2 + (column - middle) ** 2 <= size**2 / 4:
                    place = bottom + row, left + column
                    picture[place] = max(picture[place], colours[dot])
