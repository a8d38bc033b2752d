"""Cytobank's scales, which have two ends. Events beyond an end pile up on it."""

import json
import math
from dataclasses import replace

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.transforms import Arcsinh, Transform

Span = tuple[float, float]
"""The least and greatest value, in instrument units."""

_CHANNELS = 256
# An open edge is written this share of the scale past its end.
_PAST_THE_END = 0.02


def with_ends(axes: tuple[Axis, ...], definition: str) -> tuple[Axis, ...]:
    """The axes, ending where the scales in a gate's JSON definition do."""
    try:
        scales = json.loads(definition).get("scale", {}) if definition.strip() else {}
        # A range's one scale may stand alone.
        sides = [scales] if "flag" in scales else [scales.get(side, {}) for side in "xy"]
        spans = [
            (float(side["min"]), float(side["max"])) if side.keys() & {"min", "max"} else None
            for side in sides
        ]
        if not all(span[0] < span[1] for span in spans if span):
            raise ValueError
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        raise InputError("The scales in its Cytobank definition are damaged.") from None
    ended = list(axes)
    for place, (axis, span) in enumerate(zip(axes, spans, strict=False)):
        if span:
            low, high = axis.transform.forward(span).tolist()
            ended[place] = replace(axis, limits=(low, high))
    return tuple(ended)


def span_of(values: Floats) -> Span:
    """Round ends that hold zero and every finite value, so that no event piles up."""
    finite = values[np.isfinite(values)]
    return -_rounded_up(-finite.min(initial=0)), _rounded_up(finite.max(initial=0)) or 1.0


def _rounded_up(value: float) -> float:
    """The next higher number that has two significant digits."""
    if value <= 0:
        return 0.0
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{(math.floor(value / step) + 1) * step:.3g}")


def past_the_ends(scale: Transform, span: Span) -> Floats:
    """The positions at which open edges are written."""
    ends = scale.forward(span)
    return ends + np.ptp(ends) * np.array([-_PAST_THE_END, _PAST_THE_END])


def scale_definition(scale: Transform, span: Span) -> dict[str, object]:
    flag, argument = (4, f"{scale.cofactor:g}") if isinstance(scale, Arcsinh) else (1, "1")
    ends = {"min": span[0] + 0.0, "max": span[1]}
    return {"flag": flag, "argument": argument, **ends, "bins": _CHANNELS, "size": _CHANNELS}
