"""Cells and Singlets on a flow or spectral cytometer's scatter."""

from dataclasses import dataclass

import numpy as np

from gatewright.clean.density import Density, Peak, core
from gatewright.clean.steps import LOWEST_SIZE, Band, Cut, Skipped, Step
from gatewright.data.arrays import Floats
from gatewright.data.panel import axes_and_ends, channel_named, scatter
from gatewright.data.sample import ALL_EVENTS, Sample
from gatewright.data.sorting import ascending_order, median, quantiles
from gatewright.gates.shapes import Polygon, Shape

CELLS = "Cells"
SINGLETS = "Singlets"

# Natural-log units of scatter: about half the spread of lymphocytes.
_BANDWIDTH = 0.06
# Share of the large events' scatter. All that is smaller counts as one pile.
_SMALLEST = 0.02
# Natural-log units. One kind of cell varies less in forward scatter, and fragments more.
_WIDEST_CELLS = 0.22
# Share of the cells' forward scatter. Debris peaks below it, and shrunken dead cells above.
_LARGEST_DEBRIS = 0.55
# Share of all events. A smaller peak is aggregates or beads, and sets no gate.
_MIN_CELLS = 0.02
# Share of the peak's forward scatter. Without a valley, only what is smaller is surely debris.
_SURELY_DEBRIS = 0.4
# Share of the range. Events above it are saturated, whatever an instrument's last value is.
_SATURATED = 0.995
# Events at the very same greatest value. So many mark a limit that is short of the stated range.
_PILE = 5

# The singlets' ridge bends, so it is measured in parts between these quantiles of size.
_PARTS = (0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 1)
# Events that a part needs. A smaller one borrows from its neighbours.
_PART_EVENTS = 40
# Standard deviations from the ridge to the doublets' edge. It costs 0.1% of a normal population.
_DOUBLET_SPREADS = 3.0
# Natural-log units of pulse width. A pair is seldom under 10% wider than one cell, or a cell 50%.
_DOUBLET_WIDTHS = (0.1, 0.4)
# Natural-log units. Monocytes are up to this much wider than lymphocytes of the same height.
_LARGE_CELLS = 0.25
# Natural-log units, against height and against width. No doublet is narrower than the ridge, so
# that edge cuts only noise.
_OTHER_SIDE = (0.7, 3.0)
# Events: plenty to tell a height from a width.
_GROWTH_EVENTS = 2000


def flow_steps(sample: Sample) -> list[Step | Skipped]:
    return [_cells(sample), _singlets(sample)]


def _cells(sample: Sample) -> Step | Skipped:
    forward, side = (scatter(sample, each, "area", "any", "height") for each in ("forward", "side"))
    if forward is None or side is None:
        lacking = "forward" if forward is None else "side"
        return Skipped(CELLS, f"the file has no {lacking} scatter channel")
    axes, ends = axes_and_ends(sample, forward, side)
    piled = (_is_piled(sample, forward), _is_piled(sample, side))
    return Cells(CELLS, axes, ends, piled)


def _is_piled(sample: Sample, index: int) -> bool:
    is_curved = sample.channels[index].is_curved
    values = sample.values(index) if is_curved else sample.store.column(index, ALL_EVENTS)
    return bool(np.count_nonzero(values == values.max(initial=0)) >= _PILE)


def _singlets(sample: Sample) -> Step | Skipped:
    for direction in ("forward", "side"):
        area = scatter(sample, direction, "area")
        height, width = scatter(sample, direction, "height"), scatter(sample, direction, "width")
        plain = scatter(sample, direction, "any")
        if area is not None and height is not None:
            # Some of BD's exports have the names of height and width the wrong way round.
            if width is not None and _growth(sample, area, height) < 0.5 < _growth(
                sample, area, width
            ):
                height = width
            return Singlets(SINGLETS, *axes_and_ends(sample, area, height), by_width=False)
        if width is None and direction == "forward":
            width = channel_named(sample, r"(pulse[ _]?)?width")
        size = next((each for each in (height, plain, area) if each is not None), None)
        if size is not None and width is not None:
            return Singlets(SINGLETS, *axes_and_ends(sample, size, width), by_width=True)
    return Skipped(SINGLETS, "the file has no scatter with two of area, height and width")


def _growth(sample: Sample, area: int, other: int) -> float:
    """The power of the area as which a channel grows: about 1 for height, and 0 for width."""
    events = slice(None, None, max(-(-len(sample) // _GROWTH_EVENTS), 1))
    values = np.array([sample.values(area, events), sample.values(other, events)])
    logs = np.log(values[:, (values > 0).all(axis=0)])
    if logs.shape[1] < _PART_EVENTS:
        return np.nan
    small, large = (median(half) for half in np.array_split(logs[:, logs[0].argsort()], 2, axis=1))
    return float((large[1] - small[1]) / (large[0] - small[0] or np.nan))


@dataclass(frozen=True, eq=False)
class Cells(Cut):
    """Larger than debris on forward scatter, and saturated on neither scatter.

    `piled` says on which axes events pile up at their greatest value.
    """

    piled: tuple[bool, bool]

    def in_valley(self, points: Floats) -> Floats | None:
        sizes = self._log_sizes(points[0])
        density = Density(sizes, _BANDWIDTH)
        peaks, smallest = density.peaks, float(quantiles(sizes, 0.002))
        cut = None
        for peak, following, floor in zip(peaks, peaks[1:], density.valleys, strict=False):
            valley = sum(floor) / 2
            is_small = peak.mode - following.mode < np.log(_LARGEST_DEBRIS)
            if not _is_fragments(peak, smallest) or np.mean(sizes > valley) < _MIN_CELLS:
                break
            if is_small:
                cut = self.axes[0].transform.forward(np.exp([valley]))
            # Beyond the highest peak, a broad one is large cells and what follows is aggregates.
            if following is density.highest:
                break
        return cut

    def beside_peak(self, points: Floats) -> Floats:
        density = Density(self._log_sizes(points[0]), _BANDWIDTH)
        peak = next(each for each in density.peaks if each.height > density.highest.height / 10)
        size = min(np.exp(peak.mode) * _SURELY_DEBRIS, np.exp(peak.mode - 3 * peak.below))
        return self.axes[0].transform.forward([size])

    def shape(self, measures: Floats) -> Shape:
        # An axis ends at 1, but some instruments store values beyond the range that they state.
        limits = np.where(self.piled, self.ends[1], np.where(self.ends[1] <= 1, 1, self.beyond[1]))
        right, top = limits - (1 - _SATURATED) * (limits - self.ends[0].clip(LOWEST_SIZE))
        left, bottom = measures[0], max(self.beyond[0, 1], LOWEST_SIZE)
        corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
        return Polygon.through([*corners, (left, (bottom + top) / 2)])

    def _log_sizes(self, places: Floats) -> Floats:
        sizes = self.axes[0].transform.inverse(places)
        if self.piled[0] and (unsaturated := places < self.ends[1, 0]).any():
            sizes = sizes[unsaturated]
        return np.log(sizes.clip(max(_SMALLEST * float(quantiles(sizes, 0.98)), 1e-9)))


def _is_fragments(peak: Peak, smallest: float) -> bool:
    """Debris is of any size, or is cut off by the trigger. Lymphocytes are neither."""
    is_cut_off = peak.mode - smallest < 2.5 * _BANDWIDTH
    return is_cut_off or (peak.below + peak.above) / 2 > _WIDEST_CELLS


@dataclass(frozen=True, eq=False)
class Singlets(Band):
    """A pulse no wider than that of most events of its height.

    The axes are area and height, or a size and the width if `by_width`. A pair of cells has about
    the height of one, so at each height most events are single. A third row of measures has the
    heights at which the ridge was measured. All are logarithms.
    """

    by_width: bool

    def measure(self, points: Floats, usual: Floats | None = None) -> Floats | None:
        values = self.values(points)
        x, y = np.log(values[:, (values > 0).all(axis=0)])
        sizes, widths = (x, y) if self.by_width else (y, x - y)
        if len(sizes) < _PART_EVENTS:
            return None
        order = ascending_order(sizes, len(sizes))
        ends = (np.array(_PARTS) * len(order)).astype(int)
        starts = ends[:-1].clip(max=len(order) - _PART_EVENTS)
        parts = [order[a : max(b, a + _PART_EVENTS)] for a, b in zip(starts, ends[1:], strict=True)]
        knots = np.array([median(sizes[part]) for part in parts])
        centres = np.array([core(widths[part])[0] for part in parts])
        offsets = widths - np.interp(sizes, knots, centres)
        spreads = np.array([core(offsets[part])[1] for part in parts])
        # Doublets crowd the largest sizes, and would widen the band just where it matters.
        spreads = spreads.clip(max=1.25 * median(spreads))
        return np.array([centres, (_DOUBLET_SPREADS * spreads).clip(*_DOUBLET_WIDTHS), knots])

    def shape(self, measures: Floats) -> Shape:
        centres, reach, knots = measures
        least, most = self.values(self.beyond.T)[0 if self.by_width else 1]
        sizes = np.exp(knots)
        sizes = np.array(
            [min(max(least, sizes[0] / 100), sizes[0] / 2), *sizes, max(most, sizes[-1])]
        )
        # The tallest pulses show how wide large single cells are. Some of those are less tall.
        edges = centres + reach
        large = np.minimum(edges[len(edges) // 2 :].max(), centres + _LARGE_CELLS)
        wide = np.pad(np.maximum(edges, large), 1, "edge")
        narrow = np.full(3, centres.min() - _OTHER_SIDE[self.by_width])
        sizes = np.append(sizes, [sizes[-1], np.exp(knots.mean()), sizes[0]])
        widths = np.exp(np.append(wide, narrow))
        return self.polygon(np.array([sizes, widths] if self.by_width else [sizes * widths, sizes]))
