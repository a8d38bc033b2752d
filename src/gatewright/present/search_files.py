"""Saving a gate search: a run, with Gating-ML, tables, figures and sort sheets in its folder."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from gatewright.formats.atomic import atomic_path
from gatewright.formats.gatingml.writer import write_gatingml
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath
from gatewright.formats.tables.csv_writer import write_csv
from gatewright.gates.results import Cell, Table
from gatewright.present.search_plots import plot_clusters, plot_search
from gatewright.present.sort_sheet import in_instrument_units, plain, sheet_names, write_sheets
from gatewright.runs.folder import SEARCH_FILES, SEARCH_RESULT
from gatewright.runs.saving import check_run_folder, save_run
from gatewright.search.evidence import Evidence
from gatewright.search.found import FoundGates

_SCORES = ("purity", "yield", "f")
# Significant digits of a vertex in the table.
_DIGITS = 7


def save_search(found: FoundGates, folder: FilePath) -> None:
    """Save found gates as a run, with Gating-ML, tables, figures and sort sheets in its folder.

    Parameters
    ----------
    found
        The result of `find_gates`.
    folder
        The run's folder, which is made if need be. A run with reviewed gates is refused.

    Examples
    --------
    >>> truth = gw.simulate_cohort(samples=1, events=1000)
    >>> found = gw.find_gates(truth.cohort, target="CD3", gates=truth, max_steps=1, restarts=2)
    >>> gw.save_search(found, "search")
    """
    check_run_folder(folder, keeps_edits=False)
    with ExitStack() as stack:
        paths = {
            name: stack.enter_context(writing(found, Path(folder) / name, SEARCH_RESULT)).file()
            for name in (*SEARCH_FILES, *sheet_names(found).values())
        }
        steps = _step_table(found)
        save_run(replace(found, results={"Gate search": steps}), folder)
        write_csv(paths["steps.csv"], steps.header, steps.rows)
        _write_tables(found, paths)
        _write_average_gates(found, paths["gates.xml"])
        for name, plot, dpi in ("steps", plot_search, 110), ("heat_map", plot_clusters, 170):
            with atomic_path(paths[f"{name}.png"]) as draft:
                plot(found).savefig(draft, dpi=dpi, pil_kwargs={"compress_level": 1})
        write_sheets(found, paths["sort_sheet.pdf"])


def _step_table(found: FoundGates) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for target in found.targets.values():
        for index, quality in enumerate(target.by_step):
            is_last = index == len(target.steps) - 1
            held_out = target.held_out[-1] if is_last else (None,) * len(_SCORES)
            rows.append((*_step_cells(target, index), *quality, *held_out))
    header = ["target", "step", "x", "y", *_SCORES, *(f"held_out_{each}" for each in _SCORES)]
    note = "After each of these gates, and for the whole series on held-out data."
    return replace(Table.of(header, rows, note), basis=found.basis())


def _step_cells(target: Evidence, index: int) -> tuple[Cell, ...]:
    return target.name, index + 1, *(target.axes[m].label for m in target.steps[index].pair)


def _write_tables(found: FoundGates, paths: Mapping[str, Path]) -> None:
    targets = found.targets.values()
    points = [(t.name, beta, q.purity, q.yield_) for t in targets for beta, q in t.curve.items()]
    write_csv(paths["curve.csv"], ["target", "beta", "purity", "yield"], points)
    corners = [
        (*_step_cells(target, index), *(Decimal(plain(each, _DIGITS)) for each in vertex))
        for target in targets
        for index, (step, polygon) in enumerate(zip(target.steps, target.polygons, strict=True))
        for vertex in in_instrument_units(polygon, [target.axes[m] for m in step.pair])
    ]
    write_csv(paths["vertices.csv"], ["target", "step", "x", "y", "x_value", "y_value"], corners)
    scores = [(t.name, name, *quality) for t in targets for name, quality in t.by_sample.items()]
    write_csv(paths["by_sample.csv"], ["target", "sample", *_SCORES], scores)


def _write_average_gates(found: FoundGates, path: Path) -> None:
    """The gates of the sort sheet, under the first sample's parent gates."""
    name, gated = next(iter(found.samples.items()))
    gates = {each: placed.for_any_sample for each, placed in gated.gates.items()}
    average = replace(found, samples={name: replace(gated, gates=gates)})
    write_gatingml(average, found.cohort[name], path)
