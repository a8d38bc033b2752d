"""Short reprs, for values that a notebook shows."""

import dataclasses
from typing import Any

# Items of a tuple that are shown. The rest are counted.
_MAX_ITEMS = 6
# A list or dictionary that takes more is only counted.
_MAX_CHARACTERS = 200


def short_repr(value: Any) -> str:
    """A dataclass without the fields that have their defaults, and with numbers rounded."""
    shown = [
        f"{each.name}={_short(getattr(value, each.name))}"
        for each in dataclasses.fields(value)
        if each.repr and getattr(value, each.name) != each.default
    ]
    return f"{type(value).__name__}({', '.join(shown)})"


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, dict | list) and len(repr(value)) > _MAX_CHARACTERS:
        return f"<{len(value):,} items>"
    if type(value) is tuple:
        items = [*map(_short, value[:_MAX_ITEMS])]
        items += [f"and {len(value) - _MAX_ITEMS} more"] if len(value) > _MAX_ITEMS else []
        return f"({', '.join(items)}{',' if len(value) == 1 else ''})"
    # A scale's own repr is part of the digests that runs store, so it stays in full.
    return short_repr(value) if hasattr(value, "forward") else repr(value)
