"""Reading XML safely, without regard to namespace prefixes."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree

from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError

MAX_XML_BYTES = 2 << 30
FLOWJO_7 = (
    "FlowJo {} saved it, which does not store the scales that gates were drawn on. Open it in "
    "FlowJo 10, check its gates, and save it there. FlowJo 10 no longer divides a channel by its "
    "gain, so gates can move."
)

PARSER_SETTINGS: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "remove_blank_text": True,
}
# Where a workspace has its bulk, from the inside out.
_LISTS = (["SampleList", "Workspace"], ["Matrices", "Workspace"])

Element = etree._Element


def parse_xml(path: Path, on_entry: Callable[[Element], None] | None = None) -> Element:
    """The root element. Entities are refused and nothing is fetched.

    `on_entry` gets each sample and matrix of a workspace's lists as soon as it is whole, and may
    empty it.
    """
    if path.stat().st_size > MAX_XML_BYTES:
        raise InputError(f"{path.name} is over {MAX_XML_BYTES >> 30} GB. Split it.")
    try:
        with path.open("rb") as file:
            found = etree.iterparse(
                file, tag=("{*}Sample", "{*}spilloverMatrix"), **PARSER_SETTINGS
            )
            for _, element in found:
                if on_entry and list(map(tag, element.iterancestors())) in _LISTS:
                    _refuse_entities(element, path)
                    on_entry(element)
    except (etree.XMLSyntaxError, OSError) as error:
        if _lacks_namespaces(error) and (version := _flowjo_version(path)).startswith("7."):
            raise InputError(f"{path.name} cannot be read. {FLOWJO_7.format(version)}") from None
        raise InputError(
            f"{path.name} is truncated or not XML ({error}). Save or copy it again."
        ) from None
    _refuse_entities(found.root, path)
    return found.root


def _refuse_entities(element: Element, path: Path) -> None:
    doctype: Any = element.getroottree().docinfo.internalDTD
    if doctype is not None and doctype.entities():
        raise InputError(f"{path.name} declares entities, which no gate file needs. Remove them.")


def _lacks_namespaces(error: Exception) -> bool:
    """FlowJo 7.5 uses prefixes that it never declares, so even its intact files fail to parse."""
    return getattr(error, "code", None) == etree.ErrorTypes.NS_ERR_UNDEFINED_NAMESPACE


def _flowjo_version(path: Path) -> str:
    with path.open("rb") as file:
        starts = etree.iterparse(
            file, events=("start",), resolve_entities=False, no_network=True, recover=True
        )
        return next((str(root.get("flowJoVersion", "")) for _, root in starts), "")


def tag(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def children(element: Element | None, *names: str) -> Iterator[Element]:
    """The children with any of these names, or all of them."""
    if element is None:
        return iter(())
    return element.iterchildren(*(f"{{*}}{name}" for name in names or "*"))


def child(element: Element | None, *names: str) -> Element | None:
    return next(children(element, *names), None)


def attributes(element: Element | None) -> dict[str, str]:
    pairs = () if element is None else element.items()
    return {str(name).rpartition("}")[2]: str(value) for name, value in pairs}


def number(values: dict[str, str], name: str, default: float | None = None) -> float:
    """An attribute as a number. The default is for a missing attribute, never a damaged one."""
    if name not in values and default is not None:
        return default
    try:
        if not math.isnan(value := float(values.get(name, ""))):
            return value
    except ValueError:
        pass
    raise InputError(f"The attribute '{name}' is missing or not a number.")


def truth(values: dict[str, str], name: str, *, default: bool = False) -> bool:
    """An attribute that is true or false."""
    text = values.get(name, str(default)).strip().lower()
    if text not in ("1", "true", "0", "false"):
        raise InputError(f"The attribute '{name}' is neither true nor false.")
    return text in ("1", "true")


def bounds(dimension: Element) -> tuple[float, float]:
    """A rectangle's `min` and `max` on one dimension. An open end is infinite."""
    values = attributes(dimension)
    if not values.keys() & {"min", "max"}:
        raise InputError("One of its dimensions has neither a 'min' nor a 'max'.")
    return number(values, "min", -math.inf), number(values, "max", math.inf)


def coordinates(element: Element | None) -> list[float]:
    """The values of an element's `coordinate` children."""
    return [number(attributes(each), "value") for each in children(element, "coordinate")]


def vertices(element: Element | None) -> Floats:
    """An element's `vertex` children, by their two coordinates."""
    found = [coordinates(vertex) for vertex in children(element, "vertex")]
    if {len(vertex) for vertex in found} != {2}:
        raise InputError("Each of its vertices needs two coordinates.")
    return np.array(found)
