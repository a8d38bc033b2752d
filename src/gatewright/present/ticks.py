"""Axis ticks in instrument units, as cytometrists read them."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from gatewright.data.transforms import Linear, Transform

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MINUS = "\N{MINUS SIGN}"
# As a share of the axis. Without it, the decades near zero would overprint each other.
_MIN_LABEL_GAP = 0.08


def ticks(
    transform: Transform, low: float, high: float, gap: float = _MIN_LABEL_GAP
) -> dict[float, str]:
    """Return tick labels by their position, from `low` to `high` in display units."""
    labels = {} if isinstance(transform, Linear) else _decades(transform, low, high, gap)
    if len(labels) < 2:
        values = np.array(MaxNLocator(5).tick_values(*transform.inverse([low, high])))
        places = zip(transform.forward(values).tolist(), map(_short, values), strict=True)
        labels = {place: label for place, label in places if low <= place <= high}
    return labels


def _decades(transform: Transform, low: float, high: float, gap: float) -> dict[float, str]:
    candidates = [(0.0, "0")] + [
        (sign * 10.0**power, f"{_MINUS if sign < 0 else ''}10{str(power).translate(_SUPERSCRIPTS)}")
        for power in range(12, -5, -1)
        for sign in (1, -1)
    ]
    labels: dict[float, str] = {}
    for value, label in candidates:
        place = float(transform.forward(value))
        clear = all(abs(place - other) > gap * (high - low) for other in labels)
        if clear and low <= place <= high:
            labels[place] = label
    return labels


def _short(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e4, "K")):
        if abs(value) >= size:
            return f"{value / (1e3 if suffix == 'K' else size):g}{suffix}".replace("-", _MINUS)
    return f"{value:g}".replace("-", _MINUS)
