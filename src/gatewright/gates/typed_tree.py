"""A tree of gates that is typed in code, in instrument units."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gatewright.data.arguments import explains_arguments
from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import name_key
from gatewright.data.errors import InputError
from gatewright.data.scales import as_scales
from gatewright.data.transforms import Transform
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.gate_set import GateSet
from gatewright.gates.shapes import Polygon, Rectangle, Shape, number_rows
from gatewright.gates.strategy import ROOT, Population, Strategy
from gatewright.gates.typed_gates import (
    Bounds,
    TypedGate,
    box_corners,
    draw_on,
    ellipse_within,
    quadrant_at,
)

Names: TypeAlias = str | Sequence[str]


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
        self._gates: dict[str, TypedGate] = {}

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
        corners = box_corners(name, bounds)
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
        corners = box_corners(name, bounds)
        if len(bounds) != 2 or not np.isfinite(corners).all() or not -1 < tilt < 1:
            raise InputError(
                f"'{name}' needs both bounds on each of two markers, and a tilt between -1 and 1."
            )
        return self._add(name, parent, bounds, corners, partial(ellipse_within, tilt), outside)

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
            self._add(name, parent, dividers, crossing, partial(quadrant_at, above))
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
        return self._put(TypedGate(population, (), np.empty((0, 0)), lambda _: boolean))

    def gate_set(self) -> GateSet:
        """The gates as they are now, in the form that the other sources of gates take."""
        if not self._gates:
            raise InputError("The Tree has no gates. Add one, as in tree.range('T', 'CD3', 1500).")
        draw = partial(draw_on, tuple(self._gates.values()), self._scales)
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
        return self._put(TypedGate(population, markers, points, shape, outside))

    def _put(self, gate: TypedGate) -> Self:
        gates = {**self._gates, gate.population.path: gate}
        self.strategy = Strategy(each.population for each in gates.values())
        self._gates = gates
        return self
