"""Finding the light in a control that the other tubes lack.

Brightness alone does not show a dye: autofluorescent cells can outshine it. But they are in the
other tubes too, so an event counts as stained only if those tubes have none like it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from gatewright.clean.controls.tubes import Tube
from gatewright.data.arrays import Floats, Indices, Mask, subsample

# Events of a tube searched for neighbours. The second size is tried only for a rare stain.
_POOL_EVENTS = (10_000, 50_000)
# Events tested in a tube, spaced evenly in log rank so that the brightest are all among them.
_TESTED_EVENTS = 500
# Neighbours in its own tube before one in another, which chance gives 1 event in 1,000.
_NEIGHBOURS = 10
# Noise deviations at which the scale of distances turns from linear to logarithmic.
_COFACTOR = 5
# Arcsinh units, or a factor of 1.5: unstained tubes differ by less.
_MIN_GAP = 0.4
# Tubes to compare with. A vote of five outweighs a duplicate and a stray full stain.
_MAX_COMPARED = 5
# Events that make a stain, and the rank that sets its top: fewer may be aggregates or carry-over.
_MIN_STAINED = 15
# Shares of the widest gap to other tubes from which an event is the dye's alone, and is stained.
# An autofluorescent cell stays nearer to the other tubes' cells, however much dye it has.
_PURE_SHARE = 0.7
_STAINED_SHARE = 0.5
# Ratio of tube sizes that is allowed for. Beyond it the neighbours would outnumber a rare stain.
_MAX_SIZE_RATIO = 4
# Share of the top from which events are used. Dimmer ones add more background than signal.
_BRIGHT_SHARE = 0.15
# Median angles from the dye's line within which an event is the dye's: about 9 in 10 are.
_CONE_WIDTH = 2.5
# Share of its light that puts an event off the line. One dye's spectrum varies far less.
_OFF_LINE_SHARE = 0.2
# Backgrounds added to that, so that noise puts no dim event off the line.
_OFF_LINE_BACKGROUNDS = 3
# The brightest unstained events, whose median gives the spectrum of autofluorescence.
_AUTOFLUORESCENT_EVENTS = 50
# Bright events whose median is steady to a fourteenth of their spread.
_ENOUGH_BRIGHT = 300
# Share of the bright events' level down to which more are taken. Background grows threefold.
_DIMMEST_SHARE = 1 / 3
# Share of a spectrum that other dyes leave unexplained, under which it is their mixture.
_MIXTURE_RESIDUAL = 0.03
# Share of a mixture that its second dye must have. With less it is a duplicate of the first.
_SECOND_DYE_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Stain:
    """A tube's dye.

    Attributes
    ----------
    amounts
        Each event's light along the dye's line, in noise deviations.
    bright
        The events that are bright with this dye and nothing else.
    off_line_share
        The share of the stained events that lie off that line, as those with another dye do.
    off_scale_share
        The share of the bright events that were lost at a detector's limit.
    """

    amounts: Floats
    bright: Mask
    off_line_share: float
    off_scale_share: float


def find_stain(
    tube: Tube, others: Sequence[Tube], unstained: Sequence[Tube], noise: Floats
) -> Stain | None:
    """The tube's stain, or None if it looks like the unstained tubes or most of the others."""
    for size in _POOL_EVENTS:
        stain = _search(tube, others, unstained, noise, size)
        if stain or len(tube.values) <= size:
            return stain
    return None


def _search(
    tube: Tube, others: Sequence[Tube], unstained: Sequence[Tube], noise: Floats, size: int
) -> Stain | None:
    def pool_of(each: Tube) -> Floats:
        return subsample(each.values.T, size).T / noise

    pool = pool_of(tube)
    pool = pool[np.argsort(-np.linalg.norm(pool, axis=1))]
    ranks = np.unique(np.geomspace(1, len(pool), _TESTED_EVENTS).astype(int))
    tested, stands_for = pool[ranks - 1], np.diff(ranks, prepend=0)
    compared = others[:: max(len(others) // _MAX_COMPARED, 1)][:_MAX_COMPARED]
    gaps = _gaps(tested, pool, list(map(pool_of, compared)), list(map(pool_of, unstained)))
    if np.count_nonzero(gaps > _MIN_GAP) < _MIN_STAINED:
        return None

    # The purest events are those least like other tubes', and need not be the brightest.
    widest = np.sort(gaps)[-_MIN_STAINED]
    pure = gaps >= max(_PURE_SHARE * widest, _MIN_GAP)
    lengths = np.linalg.norm(tested, axis=1)
    pure &= lengths >= _BRIGHT_SHARE * lengths[pure][_MIN_STAINED - 1]
    line = _quantile(tested[pure] / lengths[pure, None], 0.5, stands_for[pure])
    line /= np.linalg.norm(line)
    along, across = _split(tested, line)
    least = float(_quantile(along[pure], 0.05, stands_for[pure]))
    cone = _CONE_WIDTH * _quantile(np.arctan2(across, along)[pure], 0.5, stands_for[pure])

    amounts, distances = _split(tube.values / noise, line)
    background = max(float(np.quantile(distances, 0.1)), np.sqrt(len(noise)))
    # The cone was measured on the brightest events. Alone it would cut into dimmer ones' noise.
    on_line = np.arctan2(distances - _OFF_LINE_BACKGROUNDS * background, amounts) <= cone
    stained = gaps >= max(_STAINED_SHARE * widest, _MIN_GAP)
    # A marker with a long tail has few events near its top, so clearly stained ones join them.
    enough = np.sort(amounts[on_line])[-_ENOUGH_BRIGHT:].min(initial=least)
    least = max(enough, _DIMMEST_SHARE * least, min(least, along[gaps > _MIN_GAP].min()))
    bright = (amounts >= least) & on_line
    if np.count_nonzero(bright) < _MIN_STAINED:
        return None
    allowed = _OFF_LINE_SHARE * np.maximum(along, least) + _OFF_LINE_BACKGROUNDS * background
    if len(ordinary := tested[gaps < _MIN_GAP][:_AUTOFLUORESCENT_EVENTS]):
        # Dye on an autofluorescent cell lies off the line too, but towards the unstained cells.
        glow = np.median(
            ordinary / np.maximum(np.linalg.norm(ordinary, axis=1), 1)[:, None], axis=0
        )
        glow -= (glow @ line) * line
        towards = np.maximum(tested @ glow, 0) / max(np.linalg.norm(glow), np.finfo(float).tiny)
        across = np.sqrt(np.maximum(across**2 - towards**2, 0))
    off_line = np.average((across > allowed)[stained], weights=stands_for[stained])
    lost = len(tube.off_scale)
    share_lost = lost / (lost + int(np.count_nonzero(amounts >= least)))
    return Stain(amounts, bright, float(off_line), share_lost)


def _gaps(
    tested: Floats, pool: Floats, others: Sequence[Floats], unstained: Sequence[Floats]
) -> Floats:
    """How much further each tested event is from other tubes' events than from its neighbours."""
    most = _MAX_SIZE_RATIO * _NEIGHBOURS
    own = np.sort(np.partition(_squared_distances(tested, pool), most, axis=1)[:, : most + 1])

    def gap_to(theirs: Floats) -> Floats:
        # A smaller tube has its nearest event further away.
        rank = int(np.clip(_NEIGHBOURS * len(pool) / len(theirs), _NEIGHBOURS, most))
        squares = _squared_distances(tested, theirs).min(axis=1) - own[:, rank]
        # Beside tubes without negatives an unstained event is new too, but brighter nowhere.
        brighter = (tested > np.quantile(theirs, 0.25, axis=0) + _COFACTOR).any(axis=1)
        return np.sqrt(np.maximum(squares, 0)) * brighter

    gaps = list(map(gap_to, unstained))
    if others:
        gaps.append(np.sort(list(map(gap_to, others)), axis=0)[len(others) // 2])
    return np.min(gaps, axis=0) if gaps else np.zeros(len(tested))


def is_mixture(name: str, spectra: Mapping[str, Floats]) -> bool:
    """Whether a control's spectrum is the sum of two or more of the other controls'."""
    units = {each: spectrum / np.linalg.norm(spectrum) for each, spectrum in spectra.items()}
    own = units.pop(name)
    # A near twin would share the weight with its own duplicate, and both would seem mixtures.
    if len(units) < 2 or any(np.linalg.norm(own - u) < _SECOND_DYE_SHARE for u in units.values()):
        return False
    weights, residual = nnls(np.column_stack(list(units.values())), own)
    return bool(residual < _MIXTURE_RESIDUAL and np.sort(weights)[-2] > _SECOND_DYE_SHARE)


def _quantile(values: Floats, share: float, weights: Indices) -> Floats:
    return np.quantile(values, share, axis=0, weights=weights, method="inverted_cdf")


def _squared_distances(events: Floats, others: Floats) -> Floats:
    a, b = (np.arcsinh(each / _COFACTOR).astype(np.float32) for each in (events, others))
    return (a * a).sum(axis=1)[:, None] + ((b * b).sum(axis=1) - 2 * a @ b.T)


def _split(events: Floats, line: Floats) -> tuple[Floats, Floats]:
    """Each event's distance along a unit vector, and from it."""
    along = events @ line
    return along, np.sqrt(np.maximum((events * events).sum(axis=1) - along**2, 0))
