"""A comparison's rows, and the very values that each row was computed from."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gatewright.data.arrays import Floats, Mask
from gatewright.data.names import natural_sort
from gatewright.stats.groups.design import Design
from gatewright.stats.groups.group_tests import (
    PAIRED_TESTS,
    RANK_TESTS,
    TEST_NAMES,
    compare_all,
    compare_two,
    q_values,
)

Row = dict[str, Any]
_VALUE_COLUMNS = ["population", "contrast", "group", "unit", "value"]


def tabulate_contrasts(grid: pd.DataFrame, design: Design) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`Comparison.table` and `Comparison.values`, from a grid of samples by populations."""
    keys = pd.DataFrame(list(design.cells.values()), list(design.cells), ["group", "unit"])
    means = grid.reindex(keys.index).groupby([keys["group"], keys["unit"]]).mean()
    units = natural_sort(set(keys["unit"]))
    every = pd.MultiIndex.from_product([design.groups, units])
    enrolled = dict(
        zip(design.groups, every.isin(means.index).reshape(-1, len(units)), strict=True)
    )
    rows, points = [], []
    for path, column in means.reindex(every).items():
        values = dict(zip(design.groups, column.to_numpy().reshape(-1, len(units)), strict=True))
        population = _Population(str(path), design, np.array(units, object), enrolled, values)
        rows += population.rows()
        points += population.points()
    table = pd.DataFrame(rows)
    table["q_value"] = q_values(table["p_value"].to_numpy(float))
    if "overall_p_value" in table:
        overall = table.drop_duplicates("population").set_index("population")["overall_p_value"]
        adjusted = pd.Series(q_values(overall.to_numpy(float)), overall.index)
        table["overall_q_value"] = table["population"].map(adjusted)
    columns = ["population", "contrast", "group"]
    tested = pd.DataFrame(points, columns=_VALUE_COLUMNS)
    return table, tested.merge(table[[*columns, "q_value"]], how="left", on=columns)


class _Population:
    """One population's values. Each group has one for every unit, which is NaN if it has none."""

    def __init__(
        self,
        path: str,
        design: Design,
        units: "np.ndarray[Any, Any]",
        enrolled: Mapping[str, Mask],
        values: Mapping[str, Floats],
    ) -> None:
        self._path, self._design, self._units = path, design, units
        self._enrolled, self._values = enrolled, values
        self._known = {group: ~np.isnan(own) for group, own in values.items()}
        self._paired = design.test in PAIRED_TESTS
        in_reference = self._known[design.reference]
        # For each other group, the units that its contrast takes from the reference and from it.
        self._used = {
            group: (own & in_reference,) * 2 if self._paired else (in_reference, own)
            for group, own in self._known.items()
            if group != design.reference
        }

    def rows(self) -> list[Row]:
        overall, overall_note = self._overall() if len(self._used) > 1 else ({}, "")
        tested = {group: own for group, (_, own) in self._used.items()}
        tested[self._design.reference] = np.any([own for own, _ in self._used.values()], axis=0)
        by_group: Row = {}
        for group in self._design.groups:
            own = self._values[group][tested[group]]
            by_group |= {f"mean_{group}": _centre(np.mean, own), f"n_{group}": len(own)}
        return [self._row(group, overall, overall_note) | by_group for group in self._used]

    def points(self) -> list[tuple[object, ...]]:
        """The tested values. The reference's appear once, unless contrasts pair different ones."""
        reference = self._design.reference
        subsets = [own for own, _ in self._used.values() if own.any()]
        is_shared = all((own == subsets[0]).all() for own in subsets)
        columns = []
        for group in self._design.groups:
            if group != reference:
                of_reference, own = self._used[group]
                if not is_shared:
                    columns.append((self._contrast(group), reference, of_reference))
                columns.append((self._contrast(group), group, own))
            elif is_shared and subsets:
                columns.append(("", reference, subsets[0]))
        return [
            (self._path, contrast, group, unit, value)
            for contrast, group, used in columns
            for unit, value in zip(self._units[used], self._values[group][used], strict=True)
        ]

    def _contrast(self, group: str) -> str:
        return f"{group} - {self._design.reference}"

    def _row(self, group: str, overall: Row, overall_note: str) -> Row:
        test, reference = self._design.test, self._design.reference
        sides = dict(zip((reference, group), self._used[group], strict=True))
        base, own = (self._values[side][used] for side, used in sides.items())
        outcome, why = compare_two(test, base, own)
        blank = np.any([self._enrolled[side] & ~self._known[side] for side in sides], axis=0)
        dropped = np.any([self._enrolled[side] & ~used for side, used in sides.items()], axis=0)
        notes = [
            f"{what}: {', '.join(self._units[which])}."
            for what, which in (("No value", blank), ("Not in both groups", dropped & ~blank))
            if which.any()
        ]
        row: Row = {
            "population": self._path,
            "contrast": self._contrast(group),
            "group": group,
            "reference": reference,
            "test": "" if why else TEST_NAMES[test][0],
            "n": len(own),
            "reference_n": len(base),
        }
        for centre in (np.mean, np.median) if test in RANK_TESTS else (np.mean,):
            name = centre.__name__
            row |= {name: _centre(centre, own), f"reference_{name}": _centre(centre, base)}
        return {
            **row,
            **outcome._asdict(),
            "q_value": math.nan,
            **overall,
            "left_out": "; ".join(self._units[dropped]),
            "note": " ".join(filter(None, [*notes, why, overall_note])),
        }

    def _overall(self) -> tuple[Row, str]:
        """The test over the groups of two or more values. If paired, of the donors in them all."""
        used = {group: own for group, own in self._known.items() if own.sum() > 1}
        too_small = [group for group in self._known if group not in used]
        if self._paired and used:
            in_all: Mask = np.logical_and.reduce(list(used.values()))
            used = dict.fromkeys(used, in_all)
        groups = [self._values[group][own] for group, own in used.items()]
        statistic = p_value = math.nan
        if len(groups) > 2 and min(map(len, groups)) > 1:
            statistic, p_value = compare_all(self._design.test, groups)
        is_tested = not math.isnan(p_value)
        row = {
            "overall_test": TEST_NAMES[self._design.test][1] if is_tested else "",
            "overall_n": len(groups[0]) if self._paired and groups else sum(map(len, groups)),
            "overall_statistic": statistic,
            "overall_p_value": p_value,
            "overall_q_value": math.nan,
        }
        if not is_tested:
            row["overall_n"] = math.nan
        note = f"The overall test leaves out {', '.join(too_small)}."
        return row, note if too_small and is_tested else ""


def _centre(centre: Any, values: Floats) -> float:
    return float(centre(values)) if len(values) else math.nan
