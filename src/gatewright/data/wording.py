"""Counts and lists in messages."""

from collections.abc import Collection
from itertools import islice

# Longer lists are cut short, so that a message stays readable.
_MAX_NAMES_SHOWN = 4


def counted(number: int, noun: str) -> str:
    """`1 sample`, or `1,200 samples`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def some_of(names: Collection[str]) -> str:
    """`a, b and c`, or the first few and the number of the others."""
    shown = list(islice(names, _MAX_NAMES_SHOWN))
    if len(names) > len(shown):
        shown.append(counted(len(names) - len(shown), "other"))
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
