"""The table of a study: its populations' measures beside the sample sheet and the sample checks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gatewright.data.errors import InputError
from gatewright.data.names import natural_sort
from gatewright.data.progress import Progress, silent
from gatewright.formats.samples import FilePath
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gating import Gating
from gatewright.runs.cluster import Scheduler
from gatewright.runs.saving import load_run
from gatewright.stats.tables.background import Control, match_controls
from gatewright.stats.tables.conditions import (
    Conditions,
    Values,
    as_list,
    only_samples,
    with_given_sheet,
)
from gatewright.stats.tables.long import RunPart, long_table
from gatewright.stats.tables.measure_names import parse_measures
from gatewright.stats.tables.measures import measure_populations
from gatewright.stats.tables.result import PopulationTable

Runs = Gating | FilePath | Sequence[Gating | FilePath] | Mapping[str, Gating | FilePath]


def table(
    runs: Runs,
    measures: str | Sequence[str] = "percent_of_parent",
    *,
    sheet: TableLike | None = None,
    populations: str | Sequence[str] = (),
    where: Values | None = None,
    exclude: Values | None = None,
    subtract: Values | None = None,
    by: str | Sequence[str] = (),
    average: str | Sequence[str] = (),
    min_events: int = 0,
    scheduler: "Scheduler | None" = None,
    progress: Progress = silent,
) -> PopulationTable:
    """Tabulate measures of each sample's populations, with the sample sheet and quality flags.

    Parameters
    ----------
    runs
        A gating or a run's folder, a list of those, or a mapping from names to them.
    measures
        Any of `"count"`, `"parent_count"`, `"percent_of_parent"`, `"percent_of_grandparent"`,
        `"percent_of_total"` and `"percent_of:ANCESTOR"`; `"median:MARKER"`, `"mean:MARKER"`,
        `"geometric_mean:MARKER"`, `"robust_cv:MARKER"` and percentiles such as `"p95:MARKER"`,
        where `*` is every marker; `"per_volume:VOLUME"` and `"per_volume:BEADS:CONCENTRATION"`,
        where the last part is a number or a column of the sheet.
    sheet
        A CSV or xlsx sample sheet. By default, each run's own.
    populations
        The names or paths of the populations to include. By default, all.
    where, exclude
        Keep only the samples with these values in these columns, or leave them out:
        `{"visit": ["Day 0", "Day 7"]}`.
    subtract
        The column and value that mark controls, such as `{"stim": "none"}`. Each measure becomes
        its excess over the control. A missing or ambiguous control is refused.
    by
        For `subtract`: the columns that a sample shares with its control, such as donor and visit.
    average
        For `subtract`: columns in which a group's controls may differ, and still be averaged.
    min_events
        Leave blank a percentage of fewer events than this, and a marker statistic of fewer.
    scheduler
        A Dask scheduler's address or a client, whose workers compute the marker statistics.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    PopulationTable
        Its `long` and `wide()` are DataFrames, with the samples in natural order.

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> list(gw.table(gating, ["count", "median:CD4"]).long)
    ['sample', 'population', 'count', 'median:CD4', 'flags', 'population_flags']
    """
    if not subtract and (by or average):
        raise InputError(
            "`by=...` and `average=...` go only with `subtract=...`, to find a sample's control."
        )
    wanted, where, exclude = parse_measures(measures), where or {}, exclude or {}
    gatings = {name: with_given_sheet(each, sheet) for name, each in _open_runs(runs).items()}
    paths = _paths(gatings, as_list(populations))
    prefixes = {run: f"{run}/" if len(gatings) > 1 else "" for run in gatings}
    conditions = _conditions(gatings, prefixes)
    chosen = set(conditions.select(where, exclude))
    control = Control.of(conditions, subtract) if subtract else None
    parts = []
    for run, gating in gatings.items():
        names = {prefixes[run] + name: name for name in natural_sort(gating.samples)}
        keys = [key for key in names if key in chosen]
        if not keys or not paths[run]:
            continue
        samples, background = [names[key] for key in keys], None
        if control:
            eligible = [k for k in conditions.select(where, exclude, control.heading) if k in names]
            shared, averaged = conditions.headings_of(by), conditions.headings_of(average)
            matched = match_controls(conditions, control, keys, eligible, shared, averaged, "by")
            background = matched.renamed(names)
        needed = only_samples(gating, background.needed if background else samples)
        measured = measure_populations(needed, wanted, paths[run], min_events, scheduler, progress)
        if background:
            background.subtract_from(measured, gating.findings)
            measured.notes.insert(0, background.note)
        parts.append(RunPart(run, prefixes[run], gating, samples, paths[run], measured))
    if not parts:
        raise InputError("None of the chosen samples is in a run with these populations.")
    for measure in wanted:
        if all(measure in part.measured.unavailable for part in parts):
            raise InputError(parts[0].measured.unavailable[measure])
    long, columns, orders = long_table(parts, conditions)
    return PopulationTable(
        long,
        columns,
        str(control or ""),
        orders,
        tuple(dict.fromkeys(note for part in parts for note in part.notes())),
        {p.prefix + name: why for p in parts for name, why in p.measured.failures.items()},
        gatings,
        (Path(sheet),) if isinstance(sheet, str | Path) else (),
    )


def _open_runs(runs: Runs) -> dict[str, Gating]:
    """The gatings, named after their folders, with the folder above where those names repeat."""
    if not isinstance(runs, Mapping):
        given: list[Any] = list(runs) if isinstance(runs, list | tuple) else [runs]
        places = [
            Path(f"run{number}") if isinstance(each, Gating) else Path(each).resolve()
            for number, each in enumerate(given, 1)
        ]
        if repeated := [str(place) for place, uses in Counter(places).items() if uses > 1]:
            raise InputError(f"{repeated[0]} is given twice. Give each run once.")
        depth = 1
        while len({place.parts[-depth:] for place in places}) < len(places):
            depth += 1
        runs = {"/".join(p.parts[-depth:]): each for p, each in zip(places, given, strict=True)}
    gatings = {n: each if isinstance(each, Gating) else load_run(each) for n, each in runs.items()}
    if not any(gating.samples for gating in gatings.values()):
        raise InputError("There is no gated sample to tabulate. Give a run that has some.")
    return gatings


def _conditions(gatings: Mapping[str, Gating], prefixes: Mapping[str, str]) -> Conditions:
    """The runs' sheets as one. A prefix tells apart the samples of several runs."""
    sheet = {prefixes[r] + n: row for r, g in gatings.items() for n, row in g.cohort.sheet.items()}
    return Conditions(sheet, {prefixes[r] + n: n for r, g in gatings.items() for n in g.samples})


def _paths(gatings: Mapping[str, Gating], names: Sequence[str]) -> dict[str, list[str]]:
    """Each run's populations among `names`, or all of them. A name must be in some run."""
    chosen: dict[str, set[str]] = {run: set() for run in gatings}
    for name in names:
        having = [
            run for run, g in gatings.items() if any(name in (p.path, p.name) for p in g.strategy)
        ]
        for run in having or gatings:
            chosen[run].add(gatings[run].strategy[name].path)
    return {
        run: [each.path for each in gating.strategy if not names or each.path in chosen[run]]
        for run, gating in gatings.items()
    }
