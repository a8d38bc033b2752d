"""Gates in instrument units, and putting them on a sample's own channels and scales."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np

from gatewright.data.adjustments import adjust_sample
from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel, name_key
from gatewright.data.errors import InputError, MissingChannelError
from gatewright.data.matrices import is_unmixed
from gatewright.data.sample import Adjustments, Sample
from gatewright.data.sample_axes import default_axis
from gatewright.data.scales import UNMIXED_SCALE
from gatewright.data.transforms import Transform
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.shapes import Ellipse, Quadrant, Shape, number_rows
from gatewright.gates.strategy import Population
from gatewright.gates.unit_check import refuse_other_axis_units

Bounds: TypeAlias = Mapping[str, tuple[float | None, float | None]]


@dataclass(frozen=True, eq=False)
class TypedGate:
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


def draw_on(
    gates: Sequence[TypedGate],
    scales: Mapping[str, Transform],
    sample: Sample,
    detectors: Callable[[], Mapping[str, str]] = dict,
) -> GateTree:
    """The gates on a sample's channels and scales. A marker that it lacks is likely a typo.

    `detectors` says where the other samples have each marker, for a file that does not name it.
    """
    shown = adjust_sample(sample, Adjustments(scales=scales))

    @cache
    def axis_of(marker: str) -> Axis:
        scale = scales.get(marker, scales.get("*", UNMIXED_SCALE))
        dye = Axis(marker, transform=scale, compensation=sample.spillover)
        if is_unmixed(dye):
            return dye
        try:
            return default_axis(shown, find_channel(shown, Axis(marker)))
        except MissingChannelError:
            if not (detector := detectors().get(name_key(marker))):
                raise
        index = find_channel(shown, Axis(detector, marker))
        naming = Adjustments(rename={detector: marker}, scales=scales)
        return default_axis(adjust_sample(sample, naming), index)

    drawn = [each.on(tuple(map(axis_of, each.markers))) for each in gates]
    # A table's axes take their range from it, which would hide that its values are transformed.
    typed = [replace(g, axes=tuple(replace(a, table_range=None) for a in g.axes)) for g in drawn]
    refuse_other_axis_units(sample, {axis: None for gate in typed for axis in gate.axes}, typed)
    return GateTree.of((t.population, PlacedGate(g)) for t, g in zip(gates, drawn, strict=True))


def box_corners(name: str, bounds: Bounds) -> Floats:
    """The lower bounds and then the upper ones, with open ends as infinities."""
    ends = number_rows(list(bounds.values()) if isinstance(bounds, Mapping) else ())
    if ends.shape[1:] != (2,):
        raise InputError(f"'{name}' needs (low, high) by marker, as in {{'CD4': (1500, None)}}.")
    corners = np.where(np.isnan(ends), (-math.inf, math.inf), ends).T
    if not (corners[0] < corners[1]).all() or np.isinf(corners).all():
        raise InputError(f"'{name}' needs at least one bound, and each low below its high.")
    return corners


def quadrant_at(above: tuple[bool, bool], crossing: Floats) -> Quadrant:
    x, y = crossing[0].tolist()
    return Quadrant((x, y), above)


def ellipse_within(tilt: float, corners: Floats) -> Ellipse:
    with np.errstate(invalid="ignore"):
        half = (corners[1] - corners[0]) / 2
        covariance = np.outer(half, half) * [[1, tilt], [tilt, 1]]
    return Ellipse(tuple(corners.mean(axis=0).tolist()), tuple(map(tuple, covariance.tolist())))
