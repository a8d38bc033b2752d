"""Faults of staining and of the cells. A response to a stimulus is none.

A response makes more cells bright and leaves the dimmest where they were. A fault moves the
negatives, dims the positives, or brightens the same cells as before.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.quality.acquisition import MOST
from gatewright.quality.findings import Finding
from gatewright.quality.measurements import QUANTILES, MarkerLevels, Measurements
from gatewright.quality.outliers import Column, Peers

# Natural logarithms of a ratio of brightness. Donors and lots of antibody differ by less.
_LEVEL_CHANGE = np.log(2.2)
_DYE_CHANGE = np.log(5)
_CLEAR_POSITIVES = np.log(20)
# Times the standard deviation of the typical marker. Each sample has dozens of chances to differ.
_COMMON_SPREADS = 6
# Share of the step from the 95th percentile to the 99th: twice the latter's error in 2,000 cells.
_TOP_ERROR = 0.25
# Share of the samples that can be a study's controls, or its strongest responders.
_GROUP = 0.2
# Share of the way from a sample's negatives to the usual positives. Below it there are none.
_NO_POSITIVES = 0.5
# Share of the cells. If no more than this have turned positive, no new cells have responded.
_SAME_SHARE = 0.03
# A transformed marker's usual range stands for this many natural logarithms: about 3 decades.
_TRANSFORMED_RANGE = 4
# Share of the cells that is alive: too few in any sample, and too few if the others have more.
_MOSTLY_DEAD = 0.3
_UNDER_HALF = 0.5
_LIVE_CHANGE = 0.2
# Markers. Fewer say nothing about a sample as a whole.
_MIN_MARKERS = 4
_LOW, _QUARTER, _MEDIAN = map(QUANTILES.index, (0.03, 0.25, 0.5))
_TENTH, _TWENTIETH, _TOP = map(QUANTILES.index, (0.9, 0.95, 0.99))


@dataclass(frozen=True)
class Levels:
    """One marker's quantiles by sample, on a scale where a ratio of brightness is a distance.

    The scale is an arcsinh that is linear across the usual negatives. Values that are transformed
    already are only stretched.
    """

    column: Column[MarkerLevels]
    values: Floats
    unit: float
    is_raw: bool

    @classmethod
    def of(cls, column: Column[MarkerLevels]) -> "Levels":
        values = np.array([each.quantiles for each in column.values])
        usual, floors = column.usual(values), [each.floor for each in column.values if each.floor]
        if not floors:
            return cls(column, values, (usual[_TOP] - usual[_LOW]) / _TRANSFORMED_RANGE or 1, False)
        return cls(column, values, 2 * max(-usual[_LOW], *floors), True)

    def scaled(self, values: Floats) -> Floats:
        return np.arcsinh(values / self.unit) if self.is_raw else values / self.unit


def marker_levels(peers: Peers) -> list[Levels]:
    """A file that names no markers goes by the others' names. Raw and transformed stay apart."""
    names = {each.detector: label for m in peers.everyone for label, each in m.markers.items()}

    def pick(is_raw: bool, measured: Measurements) -> Iterator[tuple[str, MarkerLevels]]:
        for label, each in measured.markers.items():
            if bool(each.floor) == is_raw:
                name = label if each.detector else names.get(label, label)
                yield label if name in measured.markers else name, each

    return [Levels.of(c) for raw in (True, False) for c in peers.columns(partial(pick, raw))]


def dye_levels(peers: Peers) -> list[Levels]:
    """Each viability dye, before the dead cells are left out."""
    columns = peers.columns(lambda m: [(m.dye, m.dye_levels)] if m.dye_levels else [])
    return list(map(Levels.of, columns))


def unusual_levels(peers: Peers) -> Iterator[tuple[str, Finding]]:
    markers = [(each, each.scaled(each.values)) for each in marker_levels(peers)]
    yield from _dim_throughout(peers, [each for each, _ in markers if each.is_raw])
    # Samples that differ in most markers, as tissues do, may differ in one that happens to agree.
    spreads = [each.column.spread(scaled[:, k]) for each, scaled in markers for k in (_LOW, _TOP)]
    least = max(_LEVEL_CHANGE, _COMMON_SPREADS * float(np.median(spreads or 0)))
    if len(peers.samples) + len(peers.examples) == 2:  # Two say little of how samples differ.
        differences = [np.ptp(scaled[:, k]) for _, scaled in markers for k in (_LOW, _TOP)]
        least = max(2 * _LEVEL_CHANGE, _COMMON_SPREADS * float(np.median(differences or 0)))
    for levels, scaled in markers:
        column, usual = levels.column, levels.column.usual(levels.values)
        # Where the share of positives varies, as with a stimulus, a sample may well have none.
        varies = _COMMON_SPREADS * np.mean([column.spread(each) for each in scaled.T[_MEDIAN:]])
        # The dimmest few alone come and go with a small population, such as red cells for CD45.
        # No population is further below zero than the negatives, though.
        low = column.stand_apart(scaled[:, _LOW], least, _GROUP)
        quarter = np.abs(scaled[:, _QUARTER] - levels.scaled(usual)[_QUARTER]) > _LEVEL_CHANGE
        low &= quarter | ((levels.values[:, _LOW] < usual[_LOW]) & (usual[_LOW] < 0))
        chance = _TOP_ERROR * np.diff(levels.scaled(usual)[_TWENTIETH:]).item()
        top = column.stand_apart(scaled[:, _TOP], max(least, float(varies) + chance), _GROUP)
        # A tenth of the cells that is steadily bright in the others does not come and go.
        top |= np.all([column.stand_above(-e, least, _GROUP) for e in scaled.T[_TENTH:]], axis=0)
        top |= _lacks_positives(column, scaled)
        for name, row in column.samples(low | top):
            if finding := _judge_levels(levels, levels.values[row], usual, low[row], top[row]):
                yield name, finding


def _lacks_positives(column: Column[MarkerLevels], scaled: Floats) -> Mask:
    """However much brightness varies, a population that nearly all samples have is not absent."""
    negatives = max(float(column.usual(scaled[:, _LOW])), 0)
    usual = float(column.usual(scaled[:, _TWENTIETH] - negatives))
    lacks = scaled[:, _TOP] - negatives < _NO_POSITIVES * usual
    few = scaled[:, _TWENTIETH] - negatives < _NO_POSITIVES * usual
    is_rare = few.sum() <= max(1, _GROUP / 2 * len(few)) and not lacks[: column.examples].any()
    return np.asarray(lacks & (is_rare and len(lacks) > 2 and usual > _CLEAR_POSITIVES))


def _dim_throughout(peers: Peers, markers: list[Levels]) -> Iterator[tuple[str, Finding]]:
    """Markers vary less together than one by one, so a weak laser or cocktail shows sooner so."""
    shifts: dict[Measurements, list[float]] = {}
    for levels in markers:
        tops = levels.scaled(levels.values[:, _TOP])
        own = (tops - levels.column.usual(tops)).tolist()
        for measured, shift in zip(levels.column.owners, own, strict=True):
            shifts.setdefault(measured, []).append(shift)
    medians = {each: median(own) for each, own in shifts.items() if len(own) >= _MIN_MARKERS}
    for column in peers.columns(lambda m: [("", medians[m])] if m in medians else []):
        dimmer = -np.array(column.values)
        if len(dimmer) > 2:
            for name, row in column.samples(column.stand_above(dimmer, _LEVEL_CHANGE, _GROUP)):
                reason = f"Its typical marker is {np.exp(dimmer[row]):.1f} times dimmer than usual."
                labels = tuple(peers.samples[name].markers)[:1]
                yield name, Finding("unusual marker levels", reason, labels)


def _judge_levels(
    levels: Levels, own: Floats, usual: Floats, low_moved: bool, top_moved: bool
) -> Finding | None:
    label = levels.column.label

    def moved(which: str, at: int) -> Finding:
        reason = (
            f"The {which} cells for {label} are at {_number(own[at])}, where "
            f"{_number(usual[at])} is usual."
        )
        return Finding("unusual marker levels", reason, (label,))

    if top_moved and own[_TOP] < usual[_TOP]:
        ours, theirs = levels.scaled(own), levels.scaled(usual)
        if ours[_TOP] - max(ours[_LOW], 0) < _NO_POSITIVES * (theirs[_TOP] - max(ours[_LOW], 0)):
            reason = f"No cells are bright for {label}, though some are in the other samples."
            return Finding("missing stain", reason, (label,))
        return moved("brightest", _TOP)
    if top_moved and _same_cells_brighter(levels, own, usual):
        return moved("brightest", _TOP)
    return moved("dimmest", _LOW) if low_moved and not _all_responded(levels, own, usual) else None


def _same_cells_brighter(levels: Levels, own: Floats, usual: Floats) -> bool:
    """Whether the values are the usual ones times a gain, or the usual share is positive."""
    ours, theirs = levels.scaled(own), levels.scaled(usual)
    if levels.is_raw and usual[_TOP] > 0:
        with_gain = levels.scaled(usual * own[_TOP] / usual[_TOP])
        if np.abs(ours - with_gain).max() < (ours[_TOP] - theirs[_TOP]) / 2:
            return True
    middle = (theirs[_LOW] + theirs[_TOP]) / 2
    negative, usually = (np.interp(middle, each, QUANTILES) for each in (ours, theirs))
    return bool(abs(negative - usually) < min(_SAME_SHARE, (1 - usually) / 4))


def _all_responded(levels: Levels, own: Floats, usual: Floats) -> bool:
    """Whether even the dimmest cells have risen, each by its own amount. Background adds evenly."""
    if own[_LOW] < usual[_LOW]:
        return False
    if levels.is_raw:
        return bool(own[_QUARTER] - own[_LOW] > 2 * (usual[_QUARTER] - usual[_LOW]))
    return bool(own[_LOW] > (usual[_LOW] + usual[_TOP]) / 2 > usual[_MEDIAN])


def mostly_dead(peers: Peers) -> Iterator[tuple[str, Finding]]:
    found: dict[str, Finding] = {}
    # A gate that follows the cells may have followed the dead ones, so the dye is judged too.
    for levels in dye_levels(peers):
        dye, scaled = levels.column, levels.scaled(levels.values)
        dimmer_quarter = scaled[:, _QUARTER]
        for name, _ in dye.samples(dye.stand_above(dimmer_quarter, _DYE_CHANGE, MOST)):
            reason = f"Over three quarters of the cells are bright for {dye.label}."
            found[name] = Finding("mostly dead cells", reason, (dye.label,))
    for column in peers.columns(lambda m: [] if m.live_share is None else [("", m.live_share)]):
        shares = np.array(column.values)
        fewer = column.stand_above(-shares, _LIVE_CHANGE, MOST)
        for name, row in column.samples((shares < _MOSTLY_DEAD) | (fewer & (shares < _UNDER_HALF))):
            reason = f"Only {shares[row]:.0%} of the cells are alive."
            found[name] = Finding("mostly dead cells", reason, (peers.samples[name].dye,))
    yield from found.items()


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
