"""The gate of one node of a FlowJo tree."""

import math
from collections.abc import Mapping

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import UNLIMITED
from gatewright.data.errors import InputError
from gatewright.data.transforms import UNCHANGED, Linear, Log, Transform
from gatewright.formats.flowjo.axes import Axes
from gatewright.formats.xml import (
    Element,
    attributes,
    bounds,
    child,
    children,
    number,
    tag,
    truth,
    vertices,
)
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.shapes import Ellipse, Polygon, Quadrant, Rectangle, Shape

NODES = ("Population", "AndNode", "OrNode", "NotNode")
# FlowJo's default resolution: the number of steps, or channels, along an axis.
DISPLAY_CHANNELS = 256
# Marks a polygon whose stored count is ours, from exact geometry, and not FlowJo's.
EXACT = "gatewrightExact"
_MAX_GRID = 1 << 20


def read_gate(node: Element, axes: Axes, paths: Mapping[str, list[str]]) -> Gate:
    """A node's gate. `paths` maps FlowJo's unescaped population paths to ours."""
    if tag(node) in NODES[1:]:
        return _boolean(node, paths)
    element = child(child(node, "Gate"))
    if element is None or tag(node) != "Population":
        raise InputError("It has no gate; a plug-in may have made it.")
    dimensions = list(children(element, "dimension"))
    names = [attributes(child(each)).get("name", "") for each in dimensions]
    shown = tuple(axes[name] for name in names)
    shape: Shape
    match tag(element):
        case "RectangleGate":
            box = _rectangle(dimensions, names, axes)
            shape = Quadrant.like(box) or box
        case "PolygonGate" if len(names) == 2:
            shape = _polygon(element, names, axes)
        case "EllipsoidGate":
            if any(axis.limits == UNLIMITED for axis in shown):
                raise InputError("An ellipse is saved in screen units, and its axis has no range.")
            shape = _ellipse(vertices(child(element, "edge")) / DISPLAY_CHANNELS)
        case other:
            raise InputError(f"{other} is not supported. Redraw it as a polygon or rectangle.")
    return Gate(shape, shown, inverted=not truth(attributes(element), "eventsInside", default=True))


def _boolean(node: Element, paths: Mapping[str, list[str]]) -> Gate:
    names = [each.get("name", "") for each in children(child(node, "Dependents"), "Dependent")]
    if unknown := [name for name in names if name not in paths]:
        raise InputError(f"It combines '{unknown[0]}', which this sample does not have.")
    if unclear := [name for name in names if len(paths[name]) > 1]:
        raise InputError(f"It combines '{unclear[0]}', which could be either of two populations.")
    operands = tuple(paths[name][0] for name in names)
    if tag(node) == "NotNode":
        return Gate(Boolean("and", complements=operands))
    return Gate(Boolean("and" if tag(node) == "AndNode" else "or", operands))


def _on_axis(scale: Transform, values: Floats) -> Floats:
    # A log scale has no place for zero, and FlowJo draws such a vertex at the axis's start.
    places = scale.forward(values)
    return np.where(np.isfinite(places), places, places > 0)


def _rectangle(dimensions: list[Element], names: list[str], axes: Axes) -> Rectangle:
    low, high = [], []
    for dimension, name in zip(dimensions, names, strict=True):
        values = np.array(bounds(dimension))
        is_open = np.isinf(values)
        edges = _in_single_precision(values) if axes.is_log_amplified(name) else values
        places = _on_axis(axes.drawn_scale(name) or UNCHANGED, edges)
        start, end = np.where(is_open, values, places).tolist()
        low.append(min(start, end))
        high.append(max(start, end))
    return Rectangle(tuple(low), tuple(high))


def _in_single_precision(edges: Floats) -> Floats:
    """The least values that still reach these edges when rounded to 32 bits, as FlowJo's are.

    With a log amplifier many events can lie exactly on an edge, so the rounding changes counts.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = edges.astype(np.float32)
        above = np.where(nearest < edges, np.nextafter(nearest, np.float32(np.inf)), nearest)
        return (above.astype(float) + np.nextafter(above, np.float32(-np.inf))) / 2


def _polygon(element: Element, names: list[str], axes: Axes) -> Polygon:
    places, nearest = [], []
    for name, values in zip(names, vertices(element).T, strict=True):
        if (scale := axes.drawn_scale(name)) is None:
            raise InputError(
                f"The template has no scale for '{name}', on which a polygon's edges depend. "
                "Add a sample to its group in FlowJo, and save it as a workspace."
            )
        places.append(_on_axis(scale, values))
        # FlowJo's counts show that it rounds to the nearest channel on these, and down on biex.
        nearest.append(isinstance(scale, Linear | Log))
    if element.get(EXACT) or any(axes[name].limits == UNLIMITED for name in names):
        return Polygon.through(np.column_stack(places))
    grid = number(attributes(element), "gateResolution", DISPLAY_CHANNELS)
    if not 1 <= grid <= _MAX_GRID:
        raise InputError(f"Its gateResolution is not 1 to {_MAX_GRID:,}.")
    return Polygon.through(np.column_stack(places), int(grid), (nearest[0], nearest[1]))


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
