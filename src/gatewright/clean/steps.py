"""What a clean-up step is, and the two ways in which the cohort steadies one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.gates.shapes import Polygon, Shape

COHORT_GATE = "unlike the other samples, so it has their usual gate"
OWN_GATE = "far from the other samples' gates, as if its voltages or stain had changed"
# Share of the parent. Two gates that differ by less are as good as one another.
_SAME_SHARE = 0.05
# Share of the parent. A sample this near the cohort's share has the usual make-up.
_USUAL_SHARE = 0.15
# Times the cohort's. A wider or narrower band comes of an odd sample, not of its instrument.
_WIDTHS = (0.75, 1.25)
# Share of an axis by which an edge that is to cut nothing stays clear of the events.
CLEARANCE = 0.02
# Share of an axis. Scatter further below zero is a fault of the electronics, and no cell.
LOWEST_SIZE = -0.1

Placed = tuple[Shape, tuple[str, ...]]
"""A shape and its flags."""


@dataclass(frozen=True)
class Skipped:
    """A step that a file cannot support, and why."""

    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class Step(ABC):
    """One population of the chain, on one sample's axes. Points are axes by events.

    Attributes
    ----------
    ends
        The least and the greatest position of all of the sample's events, by axes.
    """

    name: str
    axes: tuple[Axis, ...]
    ends: Floats

    @abstractmethod
    def measure(self, points: Floats) -> Floats | None:
        """The numbers that say where the gate goes, if these events show them clearly."""

    @abstractmethod
    def shape(self, measures: Floats) -> Shape:
        """The gate for such numbers."""

    @abstractmethod
    def place(self, points: Floats, usual: Floats | None) -> Placed | Skipped:
        """The sample's gate, given the median of the cohort's measures, if there is one."""

    def values(self, points: Floats) -> Floats:
        """Positions in instrument units."""
        return np.array([a.transform.inverse(p) for a, p in zip(self.axes, points, strict=True)])

    @property
    def beyond(self) -> Floats:
        """`ends`, moved outwards to where no event is."""
        return clear_of(self.ends)

    def polygon(self, vertices: Floats) -> Polygon:
        """The polygon through vertices in instrument units, as axes by vertices."""
        places = np.array(
            [a.transform.forward(v) for a, v in zip(self.axes, vertices, strict=True)]
        )
        return Polygon.through(np.where(np.isfinite(places), places, self.beyond[0][:, None]).T)


class Cut(Step):
    """An edge in the valley between two populations. Its last measure is the share that it keeps.

    A sample of odd make-up has its populations in the usual places, and one with another gain has
    them in the usual shares. So a valley in an odd place is believed only if its share is usual.
    """

    @abstractmethod
    def in_valley(self, points: Floats) -> Floats | None:
        """The edge's measures, if there is a valley for it."""

    @abstractmethod
    def beside_peak(self, points: Floats) -> Floats:
        """The edge's measures where neither the sample nor the cohort shows a valley."""

    def measure(self, points: Floats) -> Floats | None:
        edge = self.in_valley(points)
        return None if edge is None else np.append(edge, self.shape(edge).contains(points).mean())

    def place(self, points: Floats, usual: Floats | None) -> Placed:
        own = self.measure(points)
        if usual is None:
            return self.shape(self.beside_peak(points) if own is None else own), ()
        share = self.shape(usual).contains(points).mean()
        if own is None:
            is_odd = abs(share - usual[-1]) > 2 * _USUAL_SHARE
            return self.shape(usual), (COHORT_GATE,) if is_odd else ()
        if abs(own[-1] - share) <= _SAME_SHARE:
            return self.shape(own), ()
        if abs(own[-1] - usual[-1]) <= min(_USUAL_SHARE, abs(share - usual[-1])):
            return self.shape(own), (OWN_GATE,) if abs(own[-1] - share) > _USUAL_SHARE else ()
        is_odd = abs(own[-1] - share) > _USUAL_SHARE
        return self.shape(usual), (COHORT_GATE,) if is_odd else ()


class Band(Step):
    """A band about the main population. Its measures are two rows: centres, and widths.

    The centres are the sample's own, since they follow its gain. Widths stay near the cohort's.
    """

    @abstractmethod
    def measure(self, points: Floats, usual: Floats | None = None) -> Floats | None:
        """`usual` helps to choose among peaks."""

    def place(self, points: Floats, usual: Floats | None) -> Placed | Skipped:
        own = self.measure(points, usual)
        if own is None and usual is not None:
            return self.shape(usual), (COHORT_GATE,)
        if own is None:
            return Skipped(
                self.name, f"{self.axes[0].label} has too few raw values above its background"
            )
        if usual is not None:
            own[1] = own[1].clip(*np.multiply.outer(_WIDTHS, usual[1]))
        return self.shape(own), ()


def clear_of(ends: Floats) -> Floats:
    """The least and greatest positions, moved outwards to where no event is."""
    length = ends[1] - ends[0]
    return ends + np.multiply.outer([-1, 1], CLEARANCE * np.where(length > 0, length, 1))
