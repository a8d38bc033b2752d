"""The order and the values of a sheet's groups, such as visits and doses."""

import re
from collections.abc import Iterable

from gatewright.data.names import natural_key
from gatewright.data.sheet import split_numbers

Parts = tuple[str, list[float]]
"""A cell's words and its numbers."""

_MU = "\N{GREEK SMALL LETTER MU}"
_PREFIXES = {"p": 1, "n": 10**3, "u": 10**6, _MU: 10**6, "m": 10**9}
_MINUTES = {
    "min minute": 1,
    "h hr hrs hour": 60,
    "d day": 1440,
    "w wk wks week": 10_080,
    "mo month": 43_830,
    "yr yrs year": 525_960,
}
# Each unit's kind and size. A lone `m` could be minutes, months or molar.
_UNITS = {
    **{unit: ("time", size) for units, size in _MINUTES.items() for unit in units.split()},
    **{
        prefix + base: (base, size)
        for prefix, size in _PREFIXES.items()
        for base in ("m", "g", "g/ml", "g/kg")
    },
}
# Its numbers do not say which is the month.
_DATE = re.compile(r"\d\d?([./-])\d\d?\1\d{4}|\d\d?/\d\d?/\d\d")


def group_order(cells: Iterable[str]) -> list[str]:
    """The distinct cells in their order, except that those which differ only in numbers are sorted.

    `Screening, Day 14, Day 7` becomes `Screening, Day 7, Day 14`, and `pre, post` stays.
    """
    parts = split_series(cells)
    series: dict[str, list[str]] = {}
    for cell in sorted(parts, key=lambda cell: (parts[cell][1], natural_key(cell)), reverse=True):
        series.setdefault(parts[cell][0], []).append(cell)
    return [series[words].pop() for words, _ in parts.values()]


def split_series(cells: Iterable[str]) -> dict[str, Parts]:
    """`split_numbers` of each distinct cell, so that those of one series have the same words.

    `10 nM` and `1 µM` are one series, whose numbers are in its smallest unit. So is a bare `0`.
    """
    parts = {cell: _split(cell) for cell in dict.fromkeys(cells)}
    kinds = {words for words, _ in parts.values()}
    for cell, (words, numbers) in parts.items():
        if words.endswith("-#") and (unsigned := f"{words[:-2]}#") in kinds:  # `D-7` beside `D7`.
            parts[cell] = unsigned, [*numbers[:-1], -numbers[-1]]
    units = {
        cell: unit
        for cell, (words, numbers) in parts.items()
        if len(numbers) == 1 and (unit := _UNITS.get(re.sub(r"(?<=\w{3})s$", "", words.strip("#"))))
    }
    smallest = dict(sorted(set(units.values()), reverse=True))
    for cell, (kind, size) in units.items():
        parts[cell] = f"in {kind}", [parts[cell][1][0] * size / smallest[kind]]
    bare = {cell: numbers for cell, (words, numbers) in parts.items() if words == "#"}
    others = {words for words, numbers in parts.values() if len(numbers) == 1} - {"#"}
    if len(others) == 1 and all(numbers == [0] for numbers in bare.values()):
        parts |= dict.fromkeys(bare, (min(others), [0.0]))
    return parts


def _split(cell: str) -> Parts:
    if _DATE.fullmatch(cell):
        return cell, []
    return split_numbers(re.sub(r"(?<![^ ])\.(?=\d)", "0.", cell))
