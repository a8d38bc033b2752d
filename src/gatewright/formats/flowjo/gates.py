"""The gate of one node of a FlowJo tree."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.transforms import Linear
from gatewright.formats.xml import Element, attributes, child, children, number, tag, vertices
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.shapes import Ellipse, Polygon, Quadrant, Rectangle, Shape

NODES = ("Population", "AndNode", "OrNode", "NotNode")
DISPLAY_CHANNELS = 256
# Marks a polygon whose stored count is ours, from exact geometry, and not FlowJo's.
EXACT = "gatewrightExact"
_MAX_GRID = 1 << 20


def read_gate(node: Element, axis_named: Callable[[str], Axis], paths: Mapping[str, str]) -> Gate:
    """A node's gate. `paths` maps FlowJo's unescaped population paths to ours."""
    if tag(node) != "Population":
        return _boolean(node, paths)
    element = child(child(node, "Gate"))
    if element is None:
        raise InputError("It has no gate; a plug-in may have made it.")
    dimensions = list(children(element, "dimension"))
    axes = tuple(axis_named(attributes(child(each)).get("name", "")) for each in dimensions)
    shape: Shape
    match tag(element):
        case "RectangleGate":
            box = _rectangle(dimensions, axes)
            shape = Quadrant.like(box) or box
        case "PolygonGate" if len(axes) == 2:
            shape = _polygon(element, axes)
        case "EllipsoidGate":
            shape = _ellipse(vertices(child(element, "edge")) / DISPLAY_CHANNELS)
        case other:
            raise InputError(f"{other} is not supported. Redraw it as a polygon or rectangle.")
    return Gate(shape, axes, inverted=element.get("eventsInside") == "0")


def _boolean(node: Element, paths: Mapping[str, str]) -> Gate:
    names = [each.get("name", "") for each in children(child(node, "Dependents"), "Dependent")]
    if unknown := [name for name in names if name not in paths]:
        raise InputError(f"It combines '{unknown[0]}', which this sample does not have.")
    operands = tuple(paths[name] for name in names)
    if tag(node) == "NotNode":
        return Gate(Boolean("and", complements=operands))
    return Gate(Boolean("and" if tag(node) == "AndNode" else "or", operands))


def _on_axis(axis: Axis, values: Floats) -> Floats:
    # A log scale has no place for zero, and FlowJo draws such a vertex at the axis's start.
    return np.nan_to_num(axis.transform.forward(values), neginf=0.0, posinf=1.0)


def _rectangle(dimensions: list[Element], axes: tuple[Axis, ...]) -> Rectangle:
    low, high = [], []
    for dimension, axis in zip(dimensions, axes, strict=True):
        settings = attributes(dimension)
        values = np.array([number(settings, "min", -math.inf), number(settings, "max", math.inf)])
        start, end = np.where(np.isinf(values), values, _on_axis(axis, values)).tolist()
        low.append(min(start, end))
        high.append(max(start, end))
    return Rectangle(tuple(low), tuple(high))


def _polygon(element: Element, axes: tuple[Axis, ...]) -> Polygon:
    pairs = zip(axes, vertices(element).T, strict=True)
    grid = int(min(number(attributes(element), "gateResolution", 0), _MAX_GRID))
    # Stored counts follow the grid on curved scales, and exact geometry on two linear ones.
    curved = any(not isinstance(axis.transform, Linear) for axis in axes)
    places = np.column_stack([_on_axis(axis, values) for axis, values in pairs])
    return Polygon.through(places, max(grid, 0) if curved and not element.get(EXACT) else 0)


def _ellipse(edge: Floats) -> Ellipse:
    """From the two ends of each of its diameters."""
    if len(edge) != 4 or not np.isfinite(edge).all():
        raise InputError("An ellipse needs four finite edge points.")
    radii = [(edge[0] - edge[1]) / 2, (edge[2] - edge[3]) / 2]
    minor, major = sorted(radii, key=lambda radius: math.hypot(*radius))
    # Edge points are rounded to whole channels, so only the longer radius gives a direction.
    across = np.array([-major[1], major[0]]) * math.hypot(*minor) / (math.hypot(*major) or 1)
    covariance = np.outer(major, major) + np.outer(across, across)
    return Ellipse(tuple(edge.mean(axis=0).tolist()), tuple(map(tuple, covariance.tolist())))
