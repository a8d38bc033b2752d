"""The gates that a Gating-ML document defines, each on its own, before they form a tree."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from gatewright.data.axis import UNLIMITED, Axis, Compensation, Ratio
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.transforms import Arcsinh, Hyperlog, Linear, Log, Logicle, Transform
from gatewright.formats.gatingml.cytobank_scales import with_ends
from gatewright.formats.xml import (
    Element,
    attributes,
    bounds,
    child,
    children,
    coordinates,
    number,
    tag,
    truth,
    vertices,
)
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.shapes import Ellipse, Polygon, Quadrant, Rectangle

_GATES = ("RectangleGate", "PolygonGate", "EllipsoidGate", "QuadrantGate", "BooleanGate")


@dataclass(frozen=True, eq=False)
class Definition:
    """A gate, or why it cannot be read. A Boolean's operands are still ids.

    `part` is a quadrant's place among those of its element.
    """

    gate: Gate | str
    name: str
    parent: str
    element: Element
    part: int = 0


def custom_text(element: Element, name: str) -> str:
    """The text of a field in an element's own custom information."""
    found = child(child(element, "custom_info"), name)
    found = element.find(f"{{*}}custom_info/*/{{*}}{name}") if found is None else found
    return "" if found is None else found.text or ""


def read_definitions(root: Element) -> dict[str, Definition]:
    """Every gate by its id."""
    axes = _Axes(root)
    definitions: dict[str, Definition] = {}
    for element in root.iter(*(f"{{*}}{name}" for name in _GATES)):
        quadrants = list(children(element, "Quadrant"))
        for part, owner in enumerate(quadrants or [element]):
            settings = attributes(owner)
            identifier = settings.get("id", "")
            if not identifier or identifier in definitions:
                raise InputError(f"The gate on line {owner.sourceline} needs an id of its own.")
            gate: Gate | str
            try:
                gate = _quadrant(element, owner, axes) if quadrants else _gate(element, axes)
            except InputError as error:
                gate = str(error)
            name = settings.get("name") or custom_text(owner, "name") or identifier
            parent = attributes(element).get("parent_id", "")
            definitions[identifier] = Definition(gate, name, parent, element, part)
    return definitions


def _by_id(elements: Iterable[Element]) -> dict[str | None, Element]:
    found: dict[str | None, Element] = {}
    for each in elements:
        if (identifier := attributes(each).get("id")) in found and identifier:
            raise InputError(f"The {tag(each)} on line {each.sourceline} needs an id of its own.")
        found[identifier] = each
    return found


class _Axes:
    """Resolves a dimension's references."""

    def __init__(self, root: Element) -> None:
        self._transforms, self._matrices = (
            _by_id(root.iter(f"{{*}}{name}")) for name in ("transformation", "spectrumMatrix")
        )
        self._spillovers: dict[str, tuple[Spillover, dict[str, str]]] = {}

    def __call__(self, dimension: Element) -> Axis:
        settings = attributes(dimension)
        # Files older than the standard name no compensation, and mean none.
        reference = settings.get("compensation-ref", "uncompensated")
        compensation, detectors = self._compensation(reference)
        names, ratio = _names(dimension), None
        if (derived := child(dimension, "new-dimension")) is not None:
            formula = child(self._transform(attributes(derived)), "fratio")
            names, terms = _names(formula), attributes(formula)
            if len(names) != 2:
                raise InputError("A ratio needs two channels.")
            scale, above, below = (number(terms, term) for term in "ABC")
            ratio = Ratio(detectors.get(names[1], names[1]), scale, above, below)
        if not names:
            raise InputError("A dimension names no channel.")
        if "compensation-ref" not in settings and names[0].startswith("Comp-"):  # FlowJo's way.
            names[0], compensation = names[0].removeprefix("Comp-"), "file"
        axis = Axis(detectors.get(names[0], names[0]), compensation=compensation, ratio=ratio)
        if "transformation-ref" not in settings:
            return axis
        element = self._transform(settings)
        ends = attributes(element)
        limits = number(ends, "boundMin", UNLIMITED[0]), number(ends, "boundMax", UNLIMITED[1])
        if limits[0] > limits[1]:
            raise InputError(f"The scale '{ends.get('id')}' has its boundMin above its boundMax.")
        return replace(axis, transform=_scale(element), limits=limits)

    def _transform(self, settings: Mapping[str, str]) -> Element:
        reference = settings.get("transformation-ref")
        if reference not in self._transforms:
            raise InputError(f"The transformation '{reference}' is not defined.")
        return self._transforms[reference]

    def _compensation(self, reference: str) -> tuple[Compensation, dict[str, str]]:
        if reference in ("uncompensated", "FCS"):
            return "file" if reference == "FCS" else None, {}
        if reference not in self._matrices:
            raise InputError(f"The spectrum matrix '{reference}' is not defined.")
        if reference not in self._spillovers:
            self._spillovers[reference] = _matrix(self._matrices[reference])
        return self._spillovers[reference]


def _names(element: Element | None) -> list[str]:
    return [attributes(each).get("name", "") for each in children(element, "fcs-dimension")]


def _table(element: Element | None, row: str, cell: str) -> list[list[float]]:
    return [
        [number(attributes(each), "value") for each in children(line, cell)]
        for line in children(element, row)
    ]


def _matrix(element: Element) -> tuple[Spillover, dict[str, str]]:
    """The matrix, and a map from fluorochrome to detector.

    The map is empty unless the matrix is square and its rows were renamed after their detectors.
    """
    sources, detectors = (tuple(_names(child(element, n))) for n in ("fluorochromes", "detectors"))
    rows = tuple(map(tuple, _table(element, "spectrum", "coefficient")))
    if truth(attributes(element), "matrix-inverted-already"):
        inverse = Spillover(detectors, sources, rows)
        rows = tuple(map(tuple, np.linalg.pinv(inverse.rows).tolist()))
    if len(sources) != len(detectors) or set(sources) == set(detectors):
        return Spillover(sources, detectors, rows), {}
    return Spillover(detectors, detectors, rows), dict(zip(sources, detectors, strict=True))


def _scale(transformation: Element) -> Transform:
    element = child(transformation, "flin", "flog", "fasinh", "logicle", "hyperlog")
    if element is None:
        raise InputError(f"The scale '{attributes(transformation).get('id')}' is not supported.")
    settings = attributes(element)

    def numbers(names: str) -> list[float]:
        return [number(settings, name) for name in names]

    match tag(element):
        case "flin":
            top, negative = numbers("TA")
            return Linear(-negative, top)
        case "flog":
            top, decades = numbers("TM")
            return Log(top, decades)
        case "fasinh":
            top, decades, negative = numbers("TMA")
            return Arcsinh(top, decades, negative)
    top, width, decades, negative = numbers("TWMA")
    return (Logicle if tag(element) == "logicle" else Hyperlog)(top, width, decades, negative)


def _gate(element: Element, axis_of: _Axes) -> Gate:
    dimensions = list(children(element, "dimension"))
    axes = tuple(
        replace(axis_of(each), marker=custom_text(element, f"marker{place}"))
        for place, each in enumerate(dimensions, 1)
    )
    axes = with_ends(axes, _cytobank_definition(element)) if axes else axes
    inverted = not truth(attributes(element), "eventsInside", default=True)
    match tag(element):
        case "RectangleGate":
            ends = [bounds(each) for each in dimensions]
            box = Rectangle(tuple(low for low, _ in ends), tuple(high for _, high in ends))
            return Gate(box, axes, inverted)
        case "PolygonGate":
            return Gate(Polygon.through(vertices(element)), axes, inverted)
        case "EllipsoidGate":
            size = number(attributes(child(element, "distanceSquare")), "value")
            rows = _table(child(element, "covarianceMatrix"), "row", "entry")
            covariance = tuple(tuple(size * entry for entry in row) for row in rows)
            centre = tuple(coordinates(child(element, "mean")))
            return Gate(Ellipse(centre, covariance), axes, inverted)
    return Gate(_boolean(child(element, "and", "or", "not")), inverted=inverted)


def _cytobank_definition(element: Element) -> str:
    return element.findtext("{*}custom_info/{*}cytobank/{*}definition") or ""


def _boolean(operation: Element | None) -> Boolean:
    negated = operation is not None and tag(operation) == "not"
    groups: tuple[list[str], list[str]] = ([], [])
    for settings in map(attributes, children(operation, "gateReference")):
        complement = truth(settings, "use-as-complement")
        groups[complement != negated].append(settings.get("ref", ""))
    if negated and len(groups[0] + groups[1]) > 1:
        raise InputError("A NOT gate takes one population.")
    is_or = operation is not None and tag(operation) == "or"
    return Boolean("or" if is_or else "and", tuple(groups[0]), tuple(groups[1]))


def _quadrant(element: Element, quadrant: Element, axis_of: _Axes) -> Gate:
    dividers = _by_id(children(element, "divider"))
    axes, low, high = [], [], []
    for position in map(attributes, children(quadrant, "position")):
        if (divider := dividers.get(position.get("divider_ref"))) is None:
            raise InputError(f"The divider '{position.get('divider_ref')}' is not defined.")
        cuts = [number({"value": each.text or ""}, "value") for each in children(divider, "value")]
        if not cuts:
            raise InputError(f"The divider '{position.get('divider_ref')}' has no value.")
        place = number(position, "location")
        axes.append(axis_of(divider))
        low.append(max((cut for cut in cuts if cut <= place), default=-math.inf))
        high.append(min((cut for cut in cuts if cut > place), default=math.inf))
    box = Rectangle(tuple(low), tuple(high))
    # The definition's x and y are the dividers, in whatever order a quadrant names them.
    in_order = tuple(map(axis_of, dividers.values()))
    ended = dict(zip(in_order, with_ends(in_order, _cytobank_definition(element)), strict=True))
    return Gate(Quadrant.like(box) or box, tuple(ended[axis] for axis in axes))
