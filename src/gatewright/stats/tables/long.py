"""Laying out measures with a row for each sample and population, beside the sheet and the flags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from gatewright.data.channels import name_key
from gatewright.data.wording import some_of
from gatewright.gates.frequency_rows import SAMPLE_FLAG
from gatewright.gates.gating import Gating
from gatewright.stats.tables.conditions import Conditions
from gatewright.stats.tables.measures import Measured

_FLAG_COLUMNS = ("flags", "population_flags")
# A number that loses nothing as a float, unlike `007` or a long barcode.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d\d?)?")


@dataclass(frozen=True)
class RunPart:
    """One run's share of a table. `prefix` goes before its samples' names if there are others."""

    run: str
    prefix: str
    gating: Gating
    samples: list[str]
    paths: list[str]
    measured: Measured

    def rows(self) -> pd.DataFrame:
        """Indexed by the sample's name with its prefix."""
        cells = [(name, path) for name in self.samples for path in self.paths]
        checks = {row.sample: row.flags for row in self.gating.quality_rows()}
        of_gates = {
            (row.sample, row.population): [
                flag for flag in row.flags.split("; ") if flag and not flag.startswith(SAMPLE_FLAG)
            ]
            for row in self.gating.rows(self.samples, self.paths)
        }
        values = {
            measure.name: grid.reindex(index=self.samples, columns=self.paths).to_numpy().ravel()
            for measure, grid in self.measured.grids.items()
        }
        columns = {
            "run": self.run,
            "sample": [name for name, _ in cells],
            "population": [path for _, path in cells],
            **values,
            "flags": [checks[name] for name, _ in cells],
            "population_flags": [
                "; ".join([*of_gates.get(cell, ["no gate"]), *self.measured.remarks.get(cell, ())])
                for cell in cells
            ],
        }
        return pd.DataFrame(columns, [self.prefix + name for name, _ in cells])

    def notes(self) -> list[str]:
        gating, sheet = self.gating, self.gating.cohort.sheet
        notes = [f"There is no {m.name}. {why}" for m, why in self.measured.unavailable.items()]
        naming = {
            "have no row in the sheet": [n for n in self.samples if sheet and n not in sheet],
            "fail a check, and are included": [n for n in self.samples if n in gating.findings],
            "were not gated, and have no rows": list(gating.failures),
        }
        notes += [f"These samples {what}: {some_of(own)}." for what, own in naming.items() if own]
        notes += gating.removal_notes
        return [f"{self.run}: {n}" if self.prefix else n for n in (*self.measured.notes, *notes)]


def long_table(
    parts: Sequence[RunPart], conditions: Conditions
) -> tuple[pd.DataFrame, tuple[str, ...], dict[str, list[object]]]:
    """The table, the names of its measures, and the order of each sheet column's values."""
    rows = pd.concat(part.rows() for part in parts)
    measures = tuple(dict.fromkeys(each.name for part in parts for each in part.measured.grids))
    identity = ["run", "sample", "population"] if parts[0].prefix else ["sample", "population"]
    taken = set(map(name_key, (*identity, *measures, *_FLAG_COLUMNS)))
    columns, orders = {name: rows[name] for name in identity}, {}
    for heading in conditions.headings:
        values = _typed(conditions.distinct(conditions.cells.index, heading))
        name = f"{heading}_in_sheet" if name_key(heading) in taken else heading
        columns[name] = conditions.cells[heading].loc[rows.index].map(values)
        orders[name] = list(values.values())
    columns |= {name: rows[name] for name in (*measures, *_FLAG_COLUMNS)}
    return pd.DataFrame(columns).reset_index(drop=True), measures, orders


def _typed(texts: Sequence[str]) -> dict[str, object]:
    """A column's cells as numbers, if they all are and stay distinct: `1.1` and `1.10` do not."""
    numbers = {float(text): text for text in texts if _PLAIN_NUMBER.fullmatch(text)}
    if len(numbers) < len(texts):
        return {text: text for text in texts}
    return {
        text: int(number) if number.is_integer() else number for number, text in numbers.items()
    }
