"""Subtracting each group's control, such as its unstimulated tube."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gatewright.data.errors import InputError, QuestionError
from gatewright.data.wording import some_of
from gatewright.stats.tables.conditions import Conditions, Values, as_list, describe_group
from gatewright.stats.tables.measures import Measured


@dataclass(frozen=True)
class Control:
    """What marks a sample as a control: a value in a column of the sheet."""

    heading: str
    value: str

    @classmethod
    def of(cls, conditions: Conditions, subtract: Values) -> "Control":
        given = [(column, each) for column, values in subtract.items() for each in as_list(values)]
        if len(given) != 1:
            raise InputError("`subtract=...` takes one column and one value, such as stim=none.")
        heading = conditions.heading(given[0][0])
        return cls(heading, conditions.value(heading, given[0][1]))

    def __str__(self) -> str:
        return f"{self.heading}={self.value}"


@dataclass(frozen=True)
class Background:
    """The controls of each sample, whose mean is subtracted from it, and a note that says so."""

    controls: Mapping[str, Sequence[str]]
    note: str

    @property
    def needed(self) -> list[str]:
        """The samples and their controls."""
        tubes = (control for own in self.controls.values() for control in own)
        return list(dict.fromkeys([*self.controls, *tubes]))

    def renamed(self, names: Mapping[str, str]) -> "Background":
        controls = {names[key]: [names[tube] for tube in own] for key, own in self.controls.items()}
        return Background(controls, self.note)

    def subtract_from(self, measured: Measured, flagged: Collection[str] = ()) -> None:
        """Replace the grids with their excess over the controls, for the samples in `controls`."""
        for measure, grid in measured.grids.items():
            names = [name for name in grid.index if name in self.controls]
            levels = {
                tubes: grid.loc[list(tubes)].mean().to_numpy()
                for tubes in {tuple(self.controls[name]) for name in names}
            }
            rows = np.reshape(
                [levels[tuple(self.controls[n])] for n in names], grid.loc[names].shape
            )
            background = pd.DataFrame(rows, names, grid.columns)
            has_value = grid.loc[names].notna()
            measured.remark(has_value & background.isna(), f"no {measure.name} in the control")
            doubtful = [n for n in names if any(tube in flagged for tube in self.controls[n])]
            measured.remark(has_value.loc[doubtful], "its control is flagged")
            measured.grids[measure] = grid.loc[names] - background


def match_controls(
    conditions: Conditions,
    control: Control,
    samples: Sequence[str],
    eligible: Sequence[str],
    by: Sequence[str],
    average: Collection[str],
    option: str,
) -> Background:
    """Find each sample's controls among `eligible`. Refuses a missing or an ambiguous control.

    Several controls in one group are replicates, and are averaged, unless the sheet tells them
    apart as it does the group's other samples. `option` is what the caller calls `by`.
    """
    if control.heading in by:
        raise QuestionError(
            f"'{control.heading}' tells controls from the other samples, so it cannot also form "
            "the groups.",
            f"Give `{option}=...` the columns that a sample shares with its control.",
            {"Do not match by it": {"within": [each for each in by if each != control.heading]}},
        )
    cells = conditions.cells
    for heading in by:
        if blank := [name for name in samples if not cells.at[name, heading]]:
            raise QuestionError(
                f"There is no {heading} for {some_of(blank)}, and so no control to subtract.",
                "Fill in the sheet, choose the others with `where=...`, or leave these out with "
                f"`exclude={{'sample': {blank[0]!r}}}`.",
                _leaving_out(conditions, blank),
            )
    tubes = [name for name in eligible if cells.at[name, control.heading] == control.value]
    controls, groups = conditions.grouped(tubes, by), conditions.grouped(samples, by)
    if lacking := [key for key in groups if key not in controls]:
        others = f" The controls are {some_of(tubes)}." if tubes else ""
        if blank := [name for name in cells.index if not cells.at[name, control.heading]]:
            others += f" The sheet has no {control.heading} for {some_of(blank)}."
        without = [name for key in lacking for name in groups[key]]
        raise QuestionError(
            f"There is no gated control ({control}) for "
            f"{some_of([describe_group(by, key) for key in lacking])}.{others}",
            f"Check `{option}=...` and the sheet, or leave out {some_of(without)} with "
            "`exclude=...`.",
            _leaving_out(conditions, without),
        )
    used = {key: controls[key] for key in groups}
    if found := conditions.first_difference(used, [*by, control.heading, *average]):
        key, heading, kinds = found
        raise QuestionError(
            f"The control for {describe_group(by, key)} could be any of {some_of(used[key])}, "
            f"which differ in {heading} ({some_of(kinds)}).",
            f"Match by it too, with `{option}={[*by, heading]!r}`, "
            f"or take their mean, with `average={heading!r}`.",
            {
                f"Use the control with the same {heading}": {"within": [*by, heading]},
                "They are repeats: average them": {"average": [*average, heading]},
            },
        )
    note = f"Values are the excess over the control ({control})"
    note += f" with the same {' and '.join(by)}." if by else "."
    if any(len(controls[key]) > 1 for key in groups):
        note += " Replicate controls are averaged."
    return Background({name: controls[key] for key, own in groups.items() for name in own}, note)


def _leaving_out(conditions: Conditions, samples: Sequence[str]) -> dict[str, dict[str, object]]:
    heading = conditions.heading("sample")
    cells = conditions.distinct(samples, heading)
    return {f"Leave out {some_of(samples)}": {"exclude": {heading: cells}}}
