"""FlowJo's scale elements, read and written."""

import math
from dataclasses import replace
from functools import lru_cache

from gatewright.data.errors import InputError
from gatewright.data.transforms import (
    LN10,
    MAX_DECADES,
    Arcsinh,
    Biex,
    Hyperlog,
    Linear,
    Log,
    Logicle,
    Transform,
)
from gatewright.formats.xml import Element, attributes, number, tag

# The share of an axis that is left free beyond what it must show.
_MARGIN = 0.02


def read_scale(element: Element) -> Transform | None:
    """The scale, or `None` for a linear one that has no range."""
    return _read_scale(tag(element), tuple(attributes(element).items()))


@lru_cache(maxsize=1024)
def _read_scale(kind: str, pairs: tuple[tuple[str, str], ...]) -> Transform | None:
    settings = dict(pairs)

    def numbers(*names: str) -> tuple[float, ...]:
        return tuple(number(settings, name) for name in names)

    match kind:
        case "linear":
            top = number(settings, "maxRange", 0)
            return Linear(number(settings, "minRange", 0), top) if top else None
        case "log":
            offset, decades = numbers("offset", "decades")
            return Log(offset * 10 ** min(decades, MAX_DECADES), decades)
        case "fasinh":
            top, decades, negative = numbers("T", "M", "A")
            return Arcsinh(top, decades, negative)
        case "logicle" | "hyperlog":
            top, width, decades, negative = numbers("T", "W", "M", "A")
            return (Logicle if kind == "logicle" else Hyperlog)(top, width, decades, negative)
        case "biex":
            top, width, decades, negative = numbers("maxRange", "width", "pos", "neg")
            return Biex(top, width, decades, negative)
    raise InputError(f"The {kind} scale is not supported. Show the axis as biex in FlowJo.")


def scale_terms(scale: Transform) -> tuple[str, dict[str, float]]:
    """FlowJo's name and parameters for a scale."""
    match scale:
        case Linear():
            return "linear", {"minRange": scale.low, "maxRange": scale.high}
        case Log():
            return "log", {"offset": scale.top / 10**scale.decades, "decades": scale.decades}
        case Biex():
            terms = {
                "maxRange": scale.top,
                "neg": scale.negative_decades,
                "width": scale.width_basis,
            }
            return "biex", {"length": 256, **terms, "pos": scale.decades}
    terms = {"length": 256, "T": scale.top, "A": scale.negative_decades, "M": scale.decades}
    if isinstance(scale, Arcsinh):
        return "fasinh", {**terms, "maxRange": scale.top, "W": -(10**scale.decades)}
    return "logicle", {**terms, "W": scale.width}


def multiplied(scale: Transform, factor: float) -> Transform:
    """The same curve for values that are `factor` times as large."""
    if isinstance(scale, Linear):
        return Linear(scale.low * factor, scale.high * factor)
    return replace(scale, top=scale.top * factor)


def lengthened(scale: Transform, low: float, high: float) -> Transform:
    """A scale of about the same curve whose axis also shows the values `low` and `high`."""
    first, last = scale.forward([low, high]).tolist()
    first = min(first, 0) if math.isfinite(first) else 0  # A log scale has no place for zero.
    last = max(last, 1)
    if (first, last) == (0, 1):
        return scale
    if isinstance(scale, Biex):  # FlowJo's biex is a lookup table that ends with the axis.
        return lengthened(scale.nearest_logicle(), low, high)
    margin = _MARGIN * (last - first)
    if first < 0:
        first -= margin
    if last > 1:
        last += margin
    bottom, top = scale.inverse([first, last]).tolist()
    match scale:
        case Linear():
            return Linear(bottom, top)
        case Log():
            return Log(top, min(scale.decades * (last - first), MAX_DECADES))
        case Arcsinh():
            top = max(top, -bottom)  # Other readers want zero at most halfway up.
            decades, below = (math.asinh(abs(end) / scale.cofactor) / LN10 for end in (top, bottom))
            return Arcsinh(top, decades, below)
    length = scale.decades + scale.negative_decades
    below = scale.negative_decades - first * length
    decades = max(scale.decades + (last - 1) * length, below + 2 * scale.width)
    top = float(scale.inverse(1 + (decades - scale.decades) / length))
    return Logicle(top, scale.width, decades, below)
