"""Choosing a control's positive events, and negative ones with the same autofluorescence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from gatewright.clean.controls.stains import Stain
from gatewright.clean.controls.tubes import Tube
from gatewright.data.arrays import Floats, Indices, subsample

# Positive events that are fitted. With more, the error is no longer that of counting.
_MAX_POSITIVES = 5_000
# Share of the bright events that is kept: the densest on scatter, so no doublets or debris.
_CORE_SHARE = 0.7
# Events. A smaller population is kept whole, since it needs every one.
_SMALL_POPULATION = 50
# Distances from the 5th to the 20th percentile that reach from the 10th to a normal 99.7th.
_CLUSTER_REACH = 5
# Negatives taken for each positive, so that a few positives still get a steady background.
_MATCHES = 10
# Log units of scatter, or about 20%. Negatives further from the positives are other particles.
_SAME_SCATTER = 0.2
# Share of the positives' light that a negative may have. Such events lie on the dye's line too.
_NEGATIVE_SHARE = 0.5
# Share of the positives' light from which the typical negative is just a dimmer positive.
_CLEAR_SHARE = 0.25
# Events. The median of fewer is too unsteady for a background.
_MIN_NEGATIVES = 30
# Other stained tubes searched for a background. One of three is dark in any detector.
_BACKGROUNDS = 3
# Standard deviations in a median absolute deviation, for a normal distribution.
_MAD_TO_SD = 1.4826


@dataclass(frozen=True, eq=False)
class Populations:
    """Positive and negative events by detectors.

    Attributes
    ----------
    background
        The dimmest such particles in any tube. A marker's own negatives may be faintly stained.
    negatives_from
        The tube that gave the negatives.
    matched
        Whether the negatives are the same kind of particle as the positives, and clearly dimmer.
    """

    positives: Floats
    negatives: Floats
    background: Floats
    negatives_from: str
    matched: bool

    @cached_property
    def spectrum(self) -> Floats:
        """What the dye adds to each detector."""
        return np.median(self.positives, axis=0) - np.median(self.negatives, axis=0)

    def stain_index(self, detector: int) -> float:
        """The positives' height above the background, over twice its standard deviation."""
        # The lower half, which a marker's dim positives do not widen.
        low, middle = np.quantile(self.background[:, detector], [0.25, 0.5])
        height = np.median(self.positives[:, detector]) - middle
        return float(height / (2 * _MAD_TO_SD * (middle - low))) if middle > low else np.inf


def choose_populations(
    tube: Tube, stain: Stain, unstained: Mapping[str, Tube], others: Sequence[Tube], noise: Floats
) -> Populations:
    """Negatives come from the tube itself where it has them, and else from an unstained one."""
    bright = subsample(np.flatnonzero(stain.bright), _MAX_POSITIVES)
    # Light of any other source adds to the sum over all detectors, for the same amount of dye.
    peak = np.argmax(np.median(tube.values[bright], axis=0) / noise)
    weights = np.where(np.arange(len(noise)) == peak, 0, 1 / noise)
    impurity = tube.values[bright] @ weights / np.maximum(tube.values[bright, peak], noise[peak])
    lowest, allowance = _low_cluster(impurity)
    positive = _core(tube, bright[impurity <= lowest + allowance])
    level, places = np.median(stain.amounts[positive]), tube.scatter[positive]
    dim = np.flatnonzero((stain.amounts < _NEGATIVE_SHARE * level) & ~stain.bright)
    enough = len(dim) >= _MIN_NEGATIVES
    if not enough:
        dim = np.argsort(stain.amounts)[: max(len(stain.amounts) // 10, _MIN_NEGATIVES)]
    chosen, alike = _nearest(tube.scatter[dim], places)
    positives, negatives = tube.values[positive], tube.values[dim[chosen]]
    source, matched = tube.sample.name, enough and alike
    blanks = {name: _same_particles(blank, places) for name, blank in unstained.items()}
    if not matched or np.median(stain.amounts[dim[chosen]]) > _CLEAR_SHARE * level:
        # The tail of one stained population is no second population.
        matched &= len(dim) > len(positive) / 4
        if name := next((name for name, events in blanks.items() if len(events)), None):
            source, negatives, matched = name, blanks[name], True
    # The negatives must lose their autofluorescent cells just as the positives did.
    extra = negatives @ weights - lowest * negatives[:, peak]
    least, own_allowance = _low_cluster(extra)
    allowance = max(own_allowance, allowance * float(np.median(positives[:, peak])))
    negatives = negatives[extra <= least + allowance]
    backgrounds = [*blanks.values(), *(_same_particles(o, places) for o in others[:_BACKGROUNDS])]
    background = min(filter(len, [negatives, *backgrounds]), key=lambda e: np.median(e[:, peak]))
    return Populations(positives, negatives, background, source, matched)


def _low_cluster(values: Floats) -> tuple[float, float]:
    """Where the lowest cluster of values starts, and how far above that it reaches."""
    if len(values) < _SMALL_POPULATION:
        return float(values.min()), float(2 * np.ptp(values))
    low, start, high = np.quantile(values, [0.05, 0.1, 0.2]).tolist()
    return start, _CLUSTER_REACH * (high - low)


def _same_particles(tube: Tube, places: Floats) -> Floats:
    """The tube's events that lie at these places on scatter. Empty if it has none there."""
    if tube.scatter.shape[1] != places.shape[1]:
        return tube.values[:0]
    chosen, alike = _nearest(tube.scatter, places)
    return tube.values[chosen] if alike else tube.values[:0]


def _core(tube: Tube, events: Indices) -> Indices:
    places = tube.scatter[events]
    if len(events) < _SMALL_POPULATION or not places.size:
        return events
    reach = KDTree(places).query(places, k=[min(len(events) // 5, 100)])[0][:, 0]
    return events[reach <= np.quantile(reach, _CORE_SHARE)]


def _nearest(candidates: Floats, places: Floats) -> tuple[Indices, bool]:
    """The candidates nearest on scatter to each place, and whether those are near."""
    if not places.size:
        return subsample(np.arange(len(candidates)), _MAX_POSITIVES), True
    distances, found = KDTree(candidates).query(places, k=_MATCHES)
    alike = np.median(distances) < _SAME_SCATTER and len(np.unique(found)) >= _MIN_NEGATIVES
    return subsample(found.T.ravel(), 2 * _MAX_POSITIVES), bool(alike)
