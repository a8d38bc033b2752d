"""The wording and the width of text in pictures."""

import math
import re
from functools import lru_cache

from matplotlib.textpath import TextToPath

from gatewright.present.fonts import FONT, font_for

# The height of a line, in font sizes.
LINE_HEIGHT = 1.2
# Characters of a sample's name in a legend or a title.
_MAX_NAME = 26
_SIGN = re.compile(r"(?<=\S)[-+\N{MINUS SIGN}](?=[\s,])")
# A smaller number gets an exponent. One event in 100 million is still a plain percentage.
_SMALLEST_PLAIN = 1e-6
_SMALLEST_PROBABILITY = 0.001


def text_width(text: str) -> float:
    """The width of the longest line, in font sizes."""
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


def short_name(name: str, most: int = _MAX_NAME) -> str:
    """Long names tend to differ at their ends, so it is the middle that is cut.

    A marker's sign stays, since quadrants differ in nothing else.
    """
    if len(name) <= most:
        return name
    start, end = most // 2 - 1, len(name) - (most + 1) // 2
    signs = "".join(each[0] for each in _SIGN.finditer(name) if start <= each.start() < end)[:4]
    return f"{name[:start]}…{signs}{' ' if signs else ''}{name[end:].lstrip()}"


def fit_name(name: str, width: float) -> str:
    """A name on one line, shortened until it is at most `width` font sizes wide."""
    name = " ".join(name.split())
    # No letter is narrower than a quarter of the font size.
    shortened = (short_name(name, most) for most in range(min(len(name), int(4 * width)), 3, -1))
    return next((each for each in shortened if text_width(each) <= width), short_name(name, 4))


def percentage(part: int, whole: int) -> str:
    """Three significant digits, without an exponent: `93.0%` or `0.00412%`.

    Nearly all gets as many more as tell it from all: `99.95%`.
    """
    if not whole:
        return "no events"
    share = 100 * part / whole
    text, decimals = significant(share), 1
    while part < whole and float(text) == 100:
        decimals += 1
        text = f"{share:.{decimals}f}"
    return f"{text}%"


def significant(value: float) -> str:
    """Three significant digits, or all before the point: `93.0`, `0.00412` or `12,345`."""
    rounded = abs(float(f"{value:.3g}"))
    if not _SMALLEST_PLAIN <= rounded < math.inf:
        return f"{value:.3g}" if value else "0"
    return f"{value:,.{max(2 - math.floor(math.log10(rounded)), 0)}f}"


def probability(value: float) -> str:
    """Two digits, or three where two would give 0.05 for a value on either side of it."""
    if value < _SMALLEST_PROBABILITY:
        return f"<{_SMALLEST_PROBABILITY}"
    return f"{value:#.3g}" if f"{value:.2g}" == "0.05" else f"{value:#.2g}"


def stated_probability(q_value: float) -> str:
    """`q = 0.012` or `q < 0.001`."""
    return f"q = {probability(q_value)}".replace("= <", "< ")


@lru_cache(maxsize=4096)
def _letter_width(letter: str) -> float:
    # Between two bars, so that the space on either side of the letter counts.
    measure = TextToPath().get_text_width_height_descent
    font = font_for(letter)
    return (
        measure(f"|{letter}|", font, False)[0] - measure("||", font, False)[0]
    ) / FONT.get_size()
