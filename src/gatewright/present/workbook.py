"""The xlsx export: counts, percentages and every marker's medians."""

import pandas as pd

from gatewright.data.progress import Progress
from gatewright.formats.output import Output
from gatewright.formats.tables.excel import Page, write_workbook
from gatewright.formats.tables.frames import page_of
from gatewright.gates.frequency import Frequency
from gatewright.gates.gating import Gating
from gatewright.stats.tables.measure_names import EVERY_MARKER, Measure
from gatewright.stats.tables.measures import measure_populations

_WIDE_PAGES = {
    "Counts": Measure("count"),
    "% of parent": Measure("percent_of_parent"),
    "% of total": Measure("percent_of_total"),
}


def export_workbook(gating: Gating, output: Output, progress: Progress) -> dict[str, str]:
    """Write the workbook. Returns why any sample has no medians."""
    path = output.file()
    measures = [*_WIDE_PAGES.values(), Measure("median", EVERY_MARKER)]
    measured = measure_populations(gating, measures, progress=progress)
    pages: dict[str, Page] = {
        title: page_of(measured.grids[measure].reset_index(names="sample", allow_duplicates=True))
        for title, measure in _WIDE_PAGES.items()
    }
    counts = measured.grids[Measure("count")]
    cells = pd.MultiIndex.from_product([counts.index, counts.columns], names=Frequency._fields[:2])
    medians = pd.DataFrame(
        {m.subject: grid.to_numpy().ravel() for m, grid in measured.grids.items() if m.subject},
        cells,
    )
    is_read = counts.notna().to_numpy().ravel() & ~cells.isin(measured.failures, level="sample")
    pages["Medians"] = page_of(medians[is_read].reset_index(allow_duplicates=True))
    pages["Populations"] = [Frequency._fields, *gating.rows()]
    if gating.removed:
        pages["Left out"] = [
            ("sample", "reason"),
            *((n, r or "removed") for n, r in gating.removed.items()),
        ]
    write_workbook(path, pages)
    return measured.failures
