"""Axis ticks in instrument units, as cytometrists read them."""

from collections.abc import Iterable

import numpy as np
from matplotlib.ticker import MaxNLocator

from gatewright.data.arrays import Floats
from gatewright.data.transforms import Arcsinh, Linear, Transform
from gatewright.present.lettering import LINE_HEIGHT, text_width

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MINUS = "\N{MINUS SIGN}"
# The size of the letters on pages, as a share of the axis.
PAGE_FONT = 0.042
# Font sizes between two labels.
_SPACE = 0.45
# As shares of the axis: the narrowest decade that is subdivided, and the least gap between ticks.
_MIN_DECADE = 0.055
_MIN_TICK_GAP = 0.008
# In the order in which they get a label, since the small ones crowd around zero.
_DECADES = {0.0: "0"} | {
    sign * 10.0**power: f"{_MINUS if sign < 0 else ''}10{str(power).translate(_SUPERSCRIPTS)}"
    for power in range(12, -5, -1)
    for sign in (1, -1)
}


def ticks(
    transform: Transform, low: float, high: float, font: float = PAGE_FONT, *, upright: bool = False
) -> dict[float, str]:
    """Return tick labels by their position, from `low` to `high` in display units.

    The labels do not touch if their `font` size is this share of the axis. On an `upright` axis it
    is their height that counts, and otherwise their width.
    """

    def spaced(values: Iterable[float], labels: Iterable[str]) -> tuple[dict[float, str], bool]:
        """The labels that have room, and whether all do."""
        kept: dict[float, str] = {}
        reaches: dict[float, float] = {}
        places = transform.forward(list(values)).tolist()
        within = [each for each in zip(places, labels, strict=True) if low <= each[0] <= high]
        for place, label in within:
            extent = LINE_HEIGHT if upright else text_width(label)
            reach = (extent + _SPACE) / 2 * font * (high - low)
            if all(abs(place - other) >= reach + theirs for other, theirs in reaches.items()):
                kept[place], reaches[place] = label, reach
        return kept, len(kept) == len(within)

    if _has_decades(transform, low, high):
        return spaced(_DECADES, _DECADES.values())[0]
    for steps in (6, 5, 4, 3, 2):
        values = _round_values(transform, low, high, steps)
        labels, all_fit = spaced(values.tolist(), _short(values))
        if all_fit:
            break
    return labels


def minor_ticks(transform: Transform, low: float, high: float, labelled: Iterable[float]) -> Floats:
    """Return the positions of the small ticks between the `labelled` ones, in display units."""
    major = np.sort(list(labelled))
    if _has_decades(transform, low, high):
        starts = np.array(list(_DECADES)[1:])
        places = transform.forward(starts[:, None] * np.arange(1, 11))
        with np.errstate(invalid="ignore"):  # A log scale has no place for zero or less.
            widths = np.abs(places[:, -1] - places[:, 0]) / (high - low)
        # A narrow decade beside zero keeps only the tick at its end.
        places = np.append(places[widths > _MIN_DECADE, :-1], places[widths > _MIN_TICK_GAP, -1])
    elif len(major) > 1:
        first, second = transform.inverse(major[:2])
        is_doubled = f"{second - first:.1e}".startswith("2.0")
        step = (second - first) / (4 if is_doubled else 5)
        places = transform.forward(first + step * np.arange(-5, 5 * len(major) + 5))
    else:
        return np.empty(0)
    places = np.unique(places[(low <= places) & (places <= high)].round(12))
    return places[(np.abs(places[:, None] - major) > 1e-6 * (high - low)).all(axis=1)]


def _has_decades(transform: Transform, low: float, high: float) -> bool:
    """False for a linear scale, and for a stretch of another that is too short or nearly linear."""
    if isinstance(transform, Linear):
        return False
    places = transform.forward(list(_DECADES))
    within = places[(low <= places) & (places <= high)]
    return len(within) > 1 and bool(np.ptp(within) > 0.25 * (high - low))


def _round_values(transform: Transform, low: float, high: float, steps: int) -> Floats:
    ends = np.nan_to_num(transform.inverse([low, high])).clip(-1e30, 1e30)
    return np.array(MaxNLocator(steps, steps=[1, 2, 2.5, 5, 10]).tick_values(*ends))


def _short(values: Floats) -> list[str]:
    """Evenly spaced values in one unit: `0`, `50K`, `100K`."""
    largest, step = np.abs(values).max(), values[1] - values[0]
    unit, suffix = (1e6, "M") if largest >= 2e6 else (1e3, "K") if largest >= 1e4 else (1, "")
    return [
        f"{value / unit:.10g}{suffix}".replace("-", _MINUS) if abs(value) > step / 1e6 else "0"
        for value in values
    ]


def scale_name(scale: Transform) -> str:
    """A scale with its settings, such as `arcsinh, cofactor 150`."""
    if isinstance(scale, Arcsinh):
        return f"arcsinh, cofactor {scale.cofactor:.6g}"
    settings = {} if isinstance(scale, Linear) else vars(scale)
    terms = [
        f"{name.replace('_', ' ')} {value:.7g}"
        for name, value in settings.items()
        if isinstance(value, int | float) and value
    ]
    return ", ".join([scale.kind.replace("biex", "biexponential"), *terms])
