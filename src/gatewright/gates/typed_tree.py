"""A tree of gates that is typed in code, in instrument units."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gatewright.data.adjustments import adjust_sample
from gatewright.data.arguments import explains_arguments
from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel, name_key
from gatewright.data.errors import InputError
from gatewright.data.matrices import is_unmixed
from gatewright.data.sample import Adjustments, Sample
from gatewright.data.sample_axes import default_axis
from gatewright.data.scales import UNMIXED_SCALE, as_scales
from gatewright.data.transforms import Transform
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gating import PlacedGate
from gatewright.gates.shapes import Ellipse, Polygon, Quadrant, Rectangle, Shape, number_rows
from gatewright.gates.strategy import ROOT, Population, Strategy
from gatewright.gates.unit_check import refuse_other_axis_units

Bounds: TypeAlias = Mapping[str, tuple[float | None, float | None]]
Names: TypeAlias = str | Sequence[str]


@dataclass(frozen=True, eq=False)
class _TypedGate:
    """`points` has a column per marker. `shape` makes the shape from them, in display units."""

    population: Population
    markers: tuple[str, ...]
    points: Floats
    shape: Callable[[Floats], Shape | Boolean]
    outside: bool = False

    def on(self, axes: tuple[Axis, ...]) -> Gate:
        shown = self.points.copy()
        for column, axis in zip(shown.T, axes, strict=True):
            is_finite = np.isfinite(column)
            column[is_finite] = axis.transform.forward(column[is_finite])
        try:
            return Gate(self.shape(shown), axes, self.outside)
        except InputError:
            raise InputError(
                f"'{self.population.name}' reaches 0 or less on a log scale. Keep it above 0, or "
                "give the Tree other `scales`."
            ) from None


class Tree:
    """A tree of gates, typed in instrument units. Pass it wherever `gates` is asked for.

    Channels go by marker or detector, and values are compensated with each sample's matrix. Each
    method adds a population, or replaces the one of that name and parent, and returns the tree.

    Parameters
    ----------
    scales
        Scales such as `"arcsinh:150"`, by marker; `"*"` stands for all markers. A polygon's edges
        are straight on these, and an ellipse is round. By default, each channel's usual scale.

    Examples
    --------
    >>> tree = gw.Tree().range("T cells", "CD3", low=1500)
    >>> tree.rectangle("Helper", {"CD4": (1500, None), "CD8": (None, 1500)}, parent="T cells")
    T cells
      Helper
    >>> gw.apply(tree, gw.simulate_cohort(samples=2, events=500).cohort)
    <Gating: 2 populations, 2 samples>
    """

    def __init__(self, *, scales: Mapping[str, Transform | str] | None = None) -> None:
        self.strategy = Strategy(())
        self._scales = as_scales(scales or {})
        self._gates: dict[str, _TypedGate] = {}

    def __repr__(self) -> str:
        return repr(self.strategy) or "<Tree: no gates>"

    @explains_arguments
    def range(
        self,
        name: str,
        marker: str,
        low: float | None = None,
        high: float | None = None,
        *,
        parent: str | None = None,
    ) -> Self:
        """Add a gate on one marker.

        Parameters
        ----------
        name, marker
            The population's name, and the marker or detector.
        low, high
            The gate holds values from `low` up to but not including `high`. `None` is an open end.
        parent
            A population of the tree. By default, all events.

        Returns
        -------
        Tree
            The same tree.

        Examples
        --------
        >>> gw.Tree().range("T cells", "CD3", low=1500)
        T cells
        """
        return self.rectangle(name, {marker: (low, high)}, parent=parent)

    @explains_arguments
    def rectangle(
        self, name: str, bounds: Bounds, *, parent: str | None = None, outside: bool = False
    ) -> Self:
        """Add a gate with a range on each marker.

        Parameters
        ----------
        name
            The population's name.
        bounds
            `(low, high)` by marker, with x first. `None` is an open end.
        parent
            A population of the tree. By default, all events.
        outside
            Take the parent's events that are outside the shape.

        Returns
        -------
        Tree
            The same tree.

        Examples
        --------
        >>> gw.Tree().rectangle("Helper", {"CD4": (1500, None), "CD8": (None, 1500)})
        Helper
        """
        corners = _corners(name, bounds)
        return self._add(name, parent, bounds, corners, Rectangle.between, outside)

    @explains_arguments
    def polygon(
        self,
        name: str,
        x: str,
        y: str,
        vertices: ArrayLike,
        *,
        parent: str | None = None,
        outside: bool = False,
    ) -> Self:
        """Add a polygon gate.

        Parameters
        ----------
        name, x, y
            The population's name, and the markers or detectors of the two axes.
        vertices
            Three or more `(x, y)` pairs.
        parent
            A population of the tree. By default, all events.
        outside
            Take the parent's events that are outside the shape.

        Returns
        -------
        Tree
            The same tree.

        Examples
        --------
        >>> gw.Tree().polygon("Cells", "FSC-A", "SSC-A", [(3e4, 0), (15e4, 0), (15e4, 9e4)])
        Cells
        """
        corners = number_rows(vertices)
        if corners.shape[1:] != (2,) or len(corners) < 3 or not np.isfinite(corners).all():
            raise InputError(f"'{name}' needs three or more vertices, each a pair of numbers.")
        return self._add(name, parent, (x, y), corners, Polygon.through, outside)

    @explains_arguments
    def ellipse(
        self,
        name: str,
        bounds: Bounds,
        *,
        tilt: float = 0.0,
        parent: str | None = None,
        outside: bool = False,
    ) -> Self:
        """Add the ellipse that, on the plot, touches the four sides of a rectangle.

        Parameters
        ----------
        name
            The population's name.
        bounds
            `(low, high)` for each of two markers, with x first.
        tilt
            Between -1 and 1, like a correlation. Near 1, it is narrow and rises from left to right.
        parent
            A population of the tree. By default, all events.
        outside
            Take the parent's events that are outside the shape.

        Returns
        -------
        Tree
            The same tree.

        Examples
        --------
        >>> gw.Tree().ellipse("Cells", {"FSC-A": (4e4, 12e4), "SSC-A": (5e3, 5e4)}, tilt=0.3)
        Cells
        """
        corners = _corners(name, bounds)
        if len(bounds) != 2 or not np.isfinite(corners).all() or not -1 < tilt < 1:
            raise InputError(
                f"'{name}' needs both bounds on each of two markers, and a tilt between -1 and 1."
            )
        return self._add(name, parent, bounds, corners, partial(_ellipse_within, tilt), outside)

    @explains_arguments
    def quadrants(
        self, dividers: Mapping[str, float], *, names: Sequence[str] = (), parent: str | None = None
    ) -> Self:
        """Add the four populations that two dividers form.

        Parameters
        ----------
        dividers
            The threshold of each of two markers, with x first. An event on one counts as above it.
        names
            Four names, clockwise from the top left, as FlowJo's Q1 to Q4. By default they are made
            of the markers and signs.
        parent
            A population of the tree. By default, all events.

        Returns
        -------
        Tree
            The same tree.

        Examples
        --------
        >>> gw.Tree().quadrants({"CD4": 1500, "CD8": 1500})
        CD4-CD8+
        CD4+CD8+
        CD4+CD8-
        CD4-CD8-
        """
        crossing = number_rows([list(dividers.values())] if isinstance(dividers, Mapping) else ())
        if crossing.shape != (1, 2) or not np.isfinite(crossing).all():
            raise InputError("Quadrants need two thresholds, as in {'CD4': 1500, 'CD8': 800}.")
        (x, y), sides = dividers, [(False, True), (True, True), (True, False), (False, False)]
        names = list(names) or [f"{x}{'-+'[right]}{y}{'-+'[top]}" for right, top in sides]
        if not len(names) == len(set(names)) == len(sides):
            raise InputError("Quadrants need four different names, clockwise from the top left.")
        parent = self._path(parent)
        for name, above in zip(names, sides, strict=True):
            self._add(name, parent, dividers, crossing, partial(_quadrant, above))
        return self

    @explains_arguments
    def boolean(
        self,
        name: str,
        *,
        all_of: Names = (),
        any_of: Names = (),
        none_of: Names = (),
        parent: str | None = None,
    ) -> Self:
        """Add a population that combines others.

        Parameters
        ----------
        name
            The population's name.
        all_of, any_of, none_of
            Populations of the tree. An event must be in all of them, in at least one, or in none.
            `any_of` goes alone, and the other two may go together.
        parent
            A population of the tree. By default, all events.

        Returns
        -------
        Tree
            The same tree.

        Examples
        --------
        >>> gw.Tree().range("T cells", "CD3", low=1500).boolean("Others", none_of="T cells")
        T cells
        Others
        """
        every, some, excluded = (tuple(self.strategy.paths(p)) for p in (all_of, any_of, none_of))
        if some and (every or excluded):
            raise InputError(
                f"'{name}' mixes `any_of` with other terms. Make that a population of its own."
            )
        boolean = Boolean("or", some) if some else Boolean("and", every, excluded)
        population = Population.gated_by(Gate(boolean), name, self._path(parent))
        return self._put(_TypedGate(population, (), np.empty((0, 0)), lambda _: boolean))

    def gate_set(self) -> GateSet:
        """The gates as they are now, in the form that the other sources of gates take."""
        if not self._gates:
            raise InputError("The Tree has no gates. Add one, as in tree.range('T', 'CD3', 1500).")
        draw = partial(_draw, tuple(self._gates.values()), self._scales)
        return GateSet(Path("the typed tree"), draw=draw)

    def _path(self, name: str | None) -> str:
        return self.strategy[name].path if name else ROOT

    def _add(
        self,
        name: str,
        parent: str | None,
        markers: Iterable[str],
        points: Floats,
        shape: Callable[[Floats], Shape],
        outside: bool = False,
    ) -> Self:
        markers = tuple(markers)
        if not all(isinstance(each, str) for each in (name, *markers)):
            raise InputError("A gate needs its name first, and its markers' names, all as text.")
        if len(set(map(name_key, markers))) < len(markers):
            raise InputError(f"'{name}' has one marker on two axes. Give two different ones.")
        population = Population(name, self._path(parent), tuple(map(Axis, markers)))
        return self._put(_TypedGate(population, markers, points, shape, outside))

    def _put(self, gate: _TypedGate) -> Self:
        gates = {**self._gates, gate.population.path: gate}
        self.strategy = Strategy(each.population for each in gates.values())
        self._gates = gates
        return self


def _draw(gates: Sequence[_TypedGate], scales: Mapping[str, Transform], sample: Sample) -> GateTree:
    """The gates on a sample's channels and scales. A marker that it lacks is likely a typo."""
    shown = adjust_sample(sample, Adjustments(scales=scales))

    @cache
    def axis_of(marker: str) -> Axis:
        scale = scales.get(marker, scales.get("*", UNMIXED_SCALE))
        dye = Axis(marker, transform=scale, compensation=sample.spillover)
        return dye if is_unmixed(dye) else default_axis(shown, find_channel(shown, Axis(marker)))

    drawn = [each.on(tuple(map(axis_of, each.markers))) for each in gates]
    # A table's axes take their range from it, which would hide that its values are transformed.
    typed = [replace(g, axes=tuple(replace(a, table_range=None) for a in g.axes)) for g in drawn]
    refuse_other_axis_units(sample, {axis: None for gate in typed for axis in gate.axes}, typed)
    return GateTree.of((t.population, PlacedGate(g)) for t, g in zip(gates, drawn, strict=True))


def _corners(name: str, bounds: Bounds) -> Floats:
    """The lower bounds and then the upper ones, with open ends as infinities."""
    ends = number_rows(list(bounds.values()) if isinstance(bounds, Mapping) else ())
    if ends.shape[1:] != (2,):
        raise InputError(f"'{name}' needs (low, high) by marker, as in {{'CD4': (1500, None)}}.")
    corners = np.where(np.isnan(ends), (-math.inf, math.inf), ends).T
    if not (corners[0] < corners[1]).all() or np.isinf(corners).all():
        raise InputError(f"'{name}' needs at least one bound, and each low below its high.")
    return corners


def _quadrant(above: tuple[bool, bool], crossing: Floats) -> Quadrant:
    x, y = crossing[0].tolist()
    return Quadrant((x, y), above)


def _ellipse_within(tilt: float, corners: Floats) -> Ellipse:
    with np.errstate(invalid="ignore"):
        half = (corners[1] - corners[0]) / 2
        covariance = np.outer(half, half) * [[1, tilt], [tilt, 1]]
    return Ellipse(tuple(corners.mean(axis=0).tolist()), tuple(map(tuple, covariance.tolist())))
