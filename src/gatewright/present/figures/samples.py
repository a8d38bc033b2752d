"""Which samples a figure shows, and how the sheet's columns group them."""

import re
from collections.abc import Iterable, Mapping

from gatewright.data.errors import InputError
from gatewright.data.names import natural_sort, text_key
from gatewright.data.wording import some_of
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import ROOT

Names = str | Iterable[str]
Where = Mapping[str, object]
"""For each of the sheet's columns, the value or the values that a sample must have."""


def listed(names: object) -> list[str]:
    """One name or several, without repeats."""
    several = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return list(dict.fromkeys(map(str, several)))


def path_of(gating: Gating, population: str | None) -> str:
    """A population's path. None is all events."""
    return gating.strategy[population].path if population else ROOT


def choose_samples(gating: Gating, samples: Names | None, where: Where | None) -> list[str]:
    """The named samples, or else all gated ones, as far as they have the values in `where`."""
    names = list(gating.samples) if samples is None else listed(samples)
    for name in names:
        gating.gated(name)
    for heading, values in (where or {}).items():
        column = gating.cohort.column(heading)
        known, wanted = _by_key(column.values()), _by_key(listed(values))
        if absent := [value for key, value in wanted.items() if key not in known]:
            present = some_of(natural_sort(known.values())) or "no values"
            raise InputError(
                f"No sample has '{absent[0]}' as its {heading}. The sheet has {present}."
            )
        names = [name for name in names if name in column and text_key(column[name]) in wanted]
    if not names:
        raise InputError("No gated sample meets all of these conditions. Leave one of them out.")
    return names


def group_samples(
    gating: Gating, names: list[str], heading: str | None, where: Where | None
) -> dict[str, list[str]]:
    """The samples by their value in a column, which is empty for those without one.

    Groups are in the order that `where` gives, by number if all have one, or in the sheet's order.
    """
    if heading is None:
        return {"": names}
    column = gating.cohort.column(heading)
    order = list(dict.fromkeys(column[name] for name in gating.cohort.sheet if name in column))
    if all(re.search(r"\d", value) for value in order):
        order = natural_sort(order)
    for other, values in (where or {}).items():
        if gating.cohort.column(other) == column:
            known = _by_key(order)
            order = [known[key] for key in _by_key(listed(values))]
    groups = {value: [n for n in names if column.get(n, "") == value] for value in (*order, "")}
    return {value: members for value, members in groups.items() if members}


def group_title(heading: str | None, value: str) -> str:
    """A bare number would not say what it measures, so it gets its column's name."""
    if not value:
        return f"no {heading}" if heading else ""
    return value if any(map(str.isalpha, value)) else f"{heading} {value}"


def _by_key(values: Iterable[str]) -> dict[str, str]:
    return {text_key(value): value for value in values}
