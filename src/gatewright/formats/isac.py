"""Writing the XML that Gating-ML and FlowJo share: ISAC's namespaces and gate geometry."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from lxml import etree

from gatewright.formats.atomic import atomic_path
from gatewright.formats.xml import Element
from gatewright.gates.shapes import Ellipse, Polygon, Rectangle

NAMESPACES = {
    "gating": "http://www.isac-net.org/std/Gating-ML/v2.0/gating",
    "transforms": "http://www.isac-net.org/std/Gating-ML/v2.0/transformations",
    "data-type": "http://www.isac-net.org/std/Gating-ML/v2.0/datatypes",
}
_NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")

Settings = Mapping[str, object]


def qualified(name: str) -> str:
    prefix, _, local = name.rpartition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}" if prefix else name


def add(
    parent: Element, name: str, settings: Settings | None = None, text: object = None
) -> Element:
    """Append an element. Names may have ISAC's prefixes; a setting of `None` is left out."""
    element = etree.SubElement(parent, qualified(name))
    update(element, settings or {})
    element.text = None if text is None else _NOT_IN_XML.sub(" ", str(text))
    return element


def add_each(parent: Element, name: str, setting: str, numbers: Iterable[float]) -> None:
    """Append an element for each number. Quicker than `add` for a large matrix."""
    full_name, key = qualified(name), qualified(setting)
    for number in numbers:
        etree.SubElement(parent, full_name).set(key, str(number))


def update(element: Element, settings: Settings) -> None:
    for key, value in settings.items():
        if value is not None:
            element.set(qualified(key), _NOT_IN_XML.sub(" ", str(value)))


def element_name(shape: Rectangle | Polygon | Ellipse) -> str:
    kinds = {"rectangle": "RectangleGate", "polygon": "PolygonGate", "ellipse": "EllipsoidGate"}
    return f"gating:{kinds[shape.kind]}"


def add_geometry(
    gate: Element, shape: Rectangle | Polygon | Ellipse, dimensions: Sequence[Element]
) -> None:
    """Give a gate, whose `dimensions` are in place, its coordinates."""

    def add_point(name: str, values: Sequence[float]) -> None:
        point = add(gate, name)
        for value in values:
            add(point, "gating:coordinate", {"data-type:value": value})

    if isinstance(shape, Rectangle):
        for dimension, low, high in zip(dimensions, shape.low, shape.high, strict=True):
            # The standard wants at least one bound on a dimension.
            least = low if math.isfinite(low) else None if math.isfinite(high) else -1e30
            update(
                dimension,
                {"gating:min": least, "gating:max": high if math.isfinite(high) else None},
            )
    elif isinstance(shape, Polygon):
        for vertex in shape.vertices:
            add_point("gating:vertex", vertex)
    else:
        add_point("gating:mean", shape.centre)
        matrix = add(gate, "gating:covarianceMatrix")
        for values in shape.covariance:
            row = add(matrix, "gating:row")
            for value in values:
                add(row, "gating:entry", {"data-type:value": value})
        add(gate, "gating:distanceSquare", {"data-type:value": 1})


def write_xml(root: Element, path: Path) -> None:
    with atomic_path(path) as draft, draft.open("wb") as file:
        etree.ElementTree(root).write(
            file, encoding="UTF-8", xml_declaration=True, pretty_print=True
        )
