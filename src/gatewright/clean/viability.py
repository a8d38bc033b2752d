"""Live cells: which channel has the viability dye, and where its dead cells begin."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gatewright.clean.density import Density, Peak
from gatewright.clean.steps import CLEARANCE, LOWEST_SIZE, Cut, Skipped, Step
from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel, name_key
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError, MissingChannelError, suggestion
from gatewright.data.panel import axes_and_ends, is_mass, is_transformed, metal, scatter
from gatewright.data.sample import Sample
from gatewright.data.sorting import quantiles
from gatewright.gates.shapes import Polygon, Rectangle, Shape

LIVE = "Live"


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({pattern})(?![a-z])", re.IGNORECASE)


# Names that mean nothing else.
VIABILITY = _words(
    r"viab[a-z]*|via|live|dead|live.?dead[a-z]*|l[/_.-]?d|zombie[a-z]*|ghost|fv[ds]|vivid|aqua"
    r"|cis-?pt|cisplatin|viakrome|viadye|viobility"
)
# These also name detectors, whatever is on them. So they count only as a marker's name.
_NUCLEAR = _words(r"7-?aad|dapi|pi(?![-\d]\d?k|\d)|propidium|sytox|draq ?7|to-?pro|helix ?np")
# These are bright in live cells.
_VITAL = _words(r"calcein|fda")
_PULSE = re.compile(r"[-_ ](a|h|w|area|height|width)$", re.IGNORECASE)
_NOT_AREA = re.compile(r"[-_ ](h|w|height|width)$", re.IGNORECASE)

# Share of the events' range on the axis: about half the spread of live cells.
_BANDWIDTH = 0.02
# Times the live peak's upper flank. Dead cells are brighter; large live cells and G2 are not.
_MIN_CONTRAST = 3.0
# Likewise, where there is no valley to go by. Monocytes take up several times as much dye.
_CONTRAST = 8.0
# Standard deviations above the live peak, where there is no valley.
_SPREADS = 4.0
# Share of the valley's floor, from its live end. Dead cells are a peak, and live ones have a tail.
_ALONG_FLOOR = 0.9
# Times the dim cells' forward scatter. Monocytes have about 1.4, and dead cells under 1.
_LARGER = 1.2
# Share of the way from the dim cells' size to the large ones'. Few of the large are smaller.
_SIZE_SPLIT = 0.25
# Times the dim cells' brightness. Even large cells are dead if they are brighter.
_LARGE_CONTRAST = 15.0
# Standard deviations above the peak of large live cells.
_LARGE_SPREADS = 3.0
# Share of events. Fewer below a valley are an artefact of compensation, not the live cells.
_MIN_LIVE = 0.03
# Ion counts. Live cells take up this much cisplatin or rhodium.
_LIVE_COUNTS = 20.0


def live_step(sample: Sample, named: str | None) -> Step | Skipped:
    """The step on the channel that is `named`, or else on the only one that is surely a dye's."""
    dye = _named_channel(sample, named) if named else _recognised_channel(sample)
    if isinstance(dye, str):
        return Skipped(LIVE, dye)
    if is_transformed(sample, dye):
        label = sample.channels[dye].label
        return Skipped(LIVE, f"'{label}' looks transformed already. Say how it was transformed")
    mass = is_mass(sample)
    size = (
        metal(sample, "Ir191", "Ir193")
        if mass
        else scatter(sample, "forward", "area", "any", "height")
    )
    shown = [dye] if size in (None, dye) else [dye, size or 0]
    return Live(LIVE, *axes_and_ends(sample, *shown), mass)


def check_named_dye(cohort: Cohort, name: str) -> None:
    """Refuse a name that no sample has, which is a slip and no reason to skip the step."""
    problem = ""
    for each in cohort:
        found = cohort.attempt(lambda sample: _named_channel(sample, name), each)
        if isinstance(found, int):
            return
        problem = problem or (f"{each}: {found}" if isinstance(found, str) else found.reason)
    if problem:
        raise InputError(problem + "." * (problem[-1] not in ".?"))


def _named_channel(sample: Sample, name: str) -> int | str:
    try:
        index = find_channel(sample, Axis(name))
    except MissingChannelError:
        names = [each for pair in sample.channel_names for each in pair if each]
        return f"the file has no channel or marker '{name}'.{suggestion(name, names)}".rstrip(".")
    if _VITAL.search(label := sample.channels[index].label):
        raise InputError(
            f"{sample.title}: '{label}' is bright in live cells, and Live keeps the dim ones. Name "
            "a dye for dead cells, or draw this gate in review."
        )
    return index


def _recognised_channel(sample: Sample) -> int | str:
    """The channel, or why there is none."""
    sure, possible = _dyes_by_name(sample.channel_names)
    # Cisplatin of natural abundance shows on several isotopes, and most on this one.
    platinum = metal(sample, "Pt195")
    if platinum in sure and all("Pt" in sample.channels[index].name for index in sure):
        return platinum or 0
    if len(sure) == 1:
        return sure[0]
    names = " or ".join(f"'{sample.channels[index].name}'" for index in sure or possible)
    if sure:
        return f"the viability dye could be on {names}. Name its channel with `viability=...`"
    perhaps = f", though {names} may have one" if possible else ""
    return (
        f"no viability dye was recognised{perhaps}. If there is one, name it with `viability=...`"
    )


@lru_cache(maxsize=64)
def _dyes_by_name(channels: tuple[tuple[str, str], ...]) -> tuple[list[int], list[int]]:
    """The channels that surely have a viability dye, and those that may."""
    sure, possible = [], []
    for index, (name, marker) in enumerate(channels):
        is_own = bool(marker) and name_key(marker) != name_key(name) and not _PULSE.search(marker)
        if _VITAL.search(label := marker if is_own else f"{name} {marker}"):
            continue
        if VIABILITY.search(label) or (is_own and _NUCLEAR.search(label)):
            sure.append(index)
        elif _NUCLEAR.search(label) or re.fullmatch(r"[\d\W_]*((Pt|Rh)[\d\W_]*(D[id] ?)?)+", label):
            possible.append(index)
    return [i for i in sure if not _NOT_AREA.search(channels[i][0])] or sure, possible


@dataclass(frozen=True, eq=False)
class Live(Cut):
    """Dim for a dye that enters dead cells. The second axis, if any, is a measure of size.

    The measures are the edge for small cells, the edge for large ones, and the size between them.
    """

    is_mass: bool

    def in_valley(self, points: Floats) -> Floats | None:
        if large := self._large_live_cells(points):
            peak, size = large
            small = points[0, points[1] < size]
            edge = self._valley(small) or self._beside_peak(small)
            return np.array([edge, max(edge, peak.mode + _LARGE_SPREADS * peak.above), size])
        cut = self._valley(points[0])
        return None if cut is None else np.array([cut, cut, np.median(points[-1])])

    def beside_peak(self, points: Floats) -> Floats:
        edge = self._beside_peak(points[0])
        return np.array([edge, edge, np.median(points[-1])])

    def shape(self, measures: Floats) -> Shape:
        small, large, size = measures[:3].tolist()
        if len(self.axes) == 1:
            return Rectangle((-np.inf,), (small,))
        (left, bottom), (_, top) = self.beyond.tolist()
        left, bottom = min(left, small - CLEARANCE), max(bottom, LOWEST_SIZE)
        size = float(np.clip(size, bottom, top))
        edge = dict.fromkeys([(small, bottom), (small, size), (large, size), (large, top)])
        return Polygon.through([(left, bottom), *edge, (left, top)])

    def _valley(self, places: Floats) -> float | None:
        density, scale = self._density(places), self.axes[0].transform
        peaks, gaps = density.peaks, {}
        for live, dead, (start, end) in zip(peaks, peaks[1:], density.valleys, strict=False):
            edge = start + _ALONG_FLOOR * (end - start)
            if (
                scale.inverse(dead.mode) > _MIN_CONTRAST * self._brightness(live)
                and scale.inverse(edge) > _LIVE_COUNTS * self.is_mass
                and np.mean(places < edge) >= _MIN_LIVE
            ):
                gaps[edge] = dead.mode - live.mode
        return max(gaps, key=gaps.__getitem__, default=None)

    def _beside_peak(self, places: Floats) -> float:
        live = self._density(places).highest
        bright = max(_CONTRAST * self._brightness(live), _LIVE_COUNTS * self.is_mass)
        return max(live.mode + _SPREADS * live.above, float(self.axes[0].transform.forward(bright)))

    def _large_live_cells(self, points: Floats) -> tuple[Peak, float] | None:
        """A peak that is brighter for its cells' size, and the size that parts it from the dimmest.

        Cells shrink as they die, so a peak of larger ones is monocytes or granulocytes.
        """
        if self.is_mass or len(points) == 1:
            return None
        density = self._density(points[0])
        groups = np.searchsorted([sum(floor) / 2 for floor in density.valleys], points[0])
        sizes = [
            (peak, float(np.median(points[1, groups == number])))
            for number, peak in enumerate(density.peaks)
            if np.mean(groups == number) >= _MIN_LIVE
        ]
        for peak, size in sizes[:0:-1]:
            dim, dim_size = sizes[0]
            small, large = self.axes[1].transform.inverse([dim_size, size])
            contrast = self.axes[0].transform.inverse(peak.mode) / self._brightness(dim)
            if large > _LARGER * small > 0 and contrast < _LARGE_CONTRAST:
                return peak, dim_size + _SIZE_SPLIT * (size - dim_size)
        return None

    def _brightness(self, peak: Peak) -> float:
        """Negatives lie about zero, so their brightness is their spread."""
        flanks = self.axes[0].transform.inverse([peak.mode - peak.below, peak.mode + peak.below])
        return float(np.abs(flanks).max())

    def _density(self, places: Floats) -> Density:
        # The pile at the foot of a log amplifier is the lower half of the peak beside it.
        if not self.is_mass and (above := places > self.ends[0, 0]).any():
            places = places[above]
        low, high = quantiles(places, [0.001, 0.999])
        return Density(places, _BANDWIDTH * ((high - low) or 1))
