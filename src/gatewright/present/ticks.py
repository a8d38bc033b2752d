"""Axis ticks in instrument units, as cytometrists read them."""

import numpy as np
from matplotlib.axis import Axis as MatplotlibAxis
from matplotlib.ticker import MaxNLocator

from gatewright.core.transforms import Linear, Transform

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MINUS = "\N{MINUS SIGN}"
# Labels keep this share of the axis between them; decades crowd together near zero.
_LABEL_ROOM = 0.08


def set_ticks(axis: MatplotlibAxis, transform: Transform, low: float, high: float) -> None:
    """Tick the stretch from `low` to `high`, which are in display units."""
    labels = {} if isinstance(transform, Linear) else _decades(transform, low, high)
    if len(labels) < 2:
        values = np.array(MaxNLocator(5).tick_values(*transform.inverse([low, high])))
        ticks = zip(transform.forward(values).tolist(), map(_short, values), strict=True)
        labels = {place: label for place, label in ticks if low <= place <= high}
    axis.set_ticks(list(labels), list(labels.values()))


def _decades(transform: Transform, low: float, high: float) -> dict[float, str]:
    candidates = [(0.0, "0")] + [
        (sign * 10.0**power, f"{_MINUS * (sign < 0)}10{str(power).translate(_SUPERSCRIPTS)}")
        for power in range(12, -5, -1)
        for sign in (1, -1)
    ]
    labels: dict[float, str] = {}
    for value, label in candidates:
        place = float(transform.forward(value))
        clear = all(abs(place - other) > _LABEL_ROOM * (high - low) for other in labels)
        if clear and low <= place <= high:
            labels[place] = label
    return labels


def _short(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e4, "K")):
        if abs(value) >= size:
            return f"{value / (1e3 if suffix == 'K' else size):g}{suffix}".replace("-", _MINUS)
    return f"{value:g}".replace("-", _MINUS)
