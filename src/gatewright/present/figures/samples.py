"""Which samples a figure shows, and how the sheet's columns group them."""

from collections.abc import Iterable

from gatewright.data.errors import InputError
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import ROOT
from gatewright.stats.tables.conditions import Conditions, Values, as_list

Names = str | Iterable[str]
Where = Values


def listed(names: object) -> list[str]:
    """One name or several, without repeats."""
    return list(dict.fromkeys(as_list(names)))


def path_of(gating: Gating, population: str | None) -> str:
    """A population's path. None is all events."""
    return gating.strategy[population].path if population else ROOT


def choose_samples(
    gating: Gating, samples: Names | None, where: Where | None, exclude: Where | None = None
) -> list[str]:
    """The named samples, or else all gated ones, as far as they meet the conditions."""
    names = list(gating.samples) if samples is None else listed(samples)
    for name in names:
        gating.gated(name)
    kept = set(_conditions(gating).select(where or {}, exclude or {}))
    if not kept.intersection(names):
        raise InputError("None of the named samples meets the conditions. Name others, or none.")
    return [name for name in names if name in kept]


def group_samples(
    gating: Gating, names: list[str], column: str | None, where: Where | None
) -> dict[str, list[str]]:
    """The samples by their value in a column, which is empty for those without one.

    Groups are in the order that `where` gives, or else in that of a table.
    """
    if column is None:
        return {"": names}
    conditions = _conditions(gating)
    heading = conditions.heading(column)
    order = conditions.distinct(conditions.cells.index, heading)
    for other, values in (where or {}).items():
        if conditions.heading(other) == heading:
            order = [conditions.value(heading, each) for each in listed(values)]
    groups = conditions.grouped(names, [heading])
    return {value: groups[value,] for value in (*order, "") if (value,) in groups}


def group_title(heading: str | None, value: str) -> str:
    """A bare number would not say what it measures, so it gets its column's name."""
    if not value:
        return f"no {heading}" if heading else ""
    return value if any(map(str.isalpha, value)) else f"{heading} {value}"


def _conditions(gating: Gating) -> Conditions:
    return Conditions(gating.cohort.sheet, {name: name for name in gating.samples})
