"""Exporting counts, percentages and marker medians as an Excel workbook."""

import math
from collections.abc import Iterable, Sequence

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell
from openpyxl.styles import Font

from gatewright.data.axis import Axis
from gatewright.data.channels import is_time
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.formats.atomic import atomic_path
from gatewright.formats.output import Output
from gatewright.gates.frequency import Frequency
from gatewright.gates.gating import Gating
from gatewright.gates.marker_values import common_names, marker_axes, medians

_WIDE_PAGES = {
    "Counts": "count",
    "% of parent": "percent_of_parent",
    "% of total": "percent_of_total",
}


def export_excel(gating: Gating, output: Output, progress: Progress) -> dict[str, str]:
    """Write the workbook. Returns why any sample has no medians."""
    path = output.file()

    def of_markers(sample: Sample) -> tuple[dict[str, Axis], dict[str, dict[str, float]]]:
        axes = marker_axes(sample, gating.samples[sample.name])
        axes = {name: axis for name, axis in axes.items() if not is_time(name)}
        return axes, medians(gating.membership(sample), axes)

    by_sample, failures = gating.process(of_markers, "Exporting", progress)
    book = openpyxl.Workbook(write_only=True)
    rows = {(row.sample, row.population): row for row in gating.rows()}
    paths = [population.path for population in gating.strategy]
    for title, field in _WIDE_PAGES.items():
        wide = (
            [s, *(getattr(rows.get((s, p)), field, None) for p in paths)] for s in gating.samples
        )
        _add_page(book, title, ["sample", *paths], wide)
    names = common_names({sample: axes for sample, (axes, _) in by_sample.items()})
    found = [
        (sample, path, {names[sample][marker]: value for marker, value in own[path].items()})
        for sample, (_, own) in by_sample.items()
        for path in filter(own.__contains__, paths)
    ]
    markers = list(dict.fromkeys(marker for _, _, row in found for marker in row))
    long = (
        [sample, population, *(_cell(row.get(m)) for m in markers)]
        for sample, population, row in found
    )
    _add_page(book, "Medians", ["sample", "population", *markers], long)
    _add_page(book, "Populations", Frequency._fields, rows.values())
    with atomic_path(path) as draft:
        book.save(draft)
    return failures


def _cell(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _add_page(
    book: openpyxl.Workbook, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    page = book.create_sheet(title)
    page.freeze_panes = "B2"
    page.column_dimensions["A"].width = 32

    def text(value: str, font: Font | None = None) -> Cell:
        cell = WriteOnlyCell(page, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type = "s"  # Else a name that starts with = would be a formula.
        if font:
            cell.font = font
        return cell

    page.append([text(heading, Font(bold=True)) for heading in header])
    for row in rows:
        page.append([text(value) if isinstance(value, str) else value for value in row])
