"""Keeping a study's sample sheet as samples and sheets are added."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from gatewright.data.channels import name_key
from gatewright.data.errors import InputError
from gatewright.data.sheet import Row, Sheet, merge_sheets
from gatewright.data.sheet_matching import SPECIFIC, NamedRow, SampleNames, match_rows
from gatewright.formats.tables.pages import TableLike
from gatewright.formats.tables.sample_sheet import read_named_rows
from gatewright.runs.intake import Intake
from gatewright.runs.study import Study


def read_sheet_for(study: Study, table: TableLike, batch: Collection[str] | None = None) -> Sheet:
    """A sheet by the study's names. `batch` are the samples that it came with, if any."""
    paths = _paths(study)
    return match_rows(read_named_rows(table, paths), paths, batch, study.sheet)


def with_sheet(study: Study, sheet: Sheet) -> Study:
    """The study with a sheet merged into its own."""
    return _replace_sheet(study, merge_sheets(study.sheet, sheet))


def cell_of(study: Study, sample: str, heading: str) -> str:
    """A cell as it was typed, however its row spells the heading."""
    row = study.sheet.get(sample, {})
    return row.get(_own_spelling(row, heading), "")


def with_cells(study: Study, heading: str, cells: Mapping[str, str]) -> Study:
    """The study with these samples' cells in one column. Rows and columns keep their order."""
    sheet = dict(study.sheet)
    for name, cell in cells.items():
        row = sheet.get(name, {})
        sheet[name] = {**row, _own_spelling(row, heading): cell}
    return _replace_sheet(study, sheet)


def without_column(study: Study, heading: str) -> Study:
    rows = {
        name: {own: cell for own, cell in row.items() if name_key(own) != name_key(heading)}
        for name, row in study.sheet.items()
    }
    return _replace_sheet(study, {name: row for name, row in rows.items() if row})


def _own_spelling(row: Row, heading: str) -> str:
    if heading in row:
        return heading
    return next((own for own in row if name_key(own) == name_key(heading)), heading)


def with_rows_for(intake: Intake, given: Sheet) -> Study:
    """The study with sheet rows for its new samples, from its own sheet and from `given`."""
    study = _attach_waiting_rows(intake.study, intake.new)
    if not given:
        return study
    paths = _paths(study)
    own = {intake.names[name]: row for name, row in given.items() if name in intake.names}
    others = [NamedRow(name, row) for name, row in given.items() if name not in intake.names]
    rest = match_rows(others, paths, set(intake.names.values()), study.sheet)
    return with_sheet(study, {**rest, **own})


def without_samples(study: Study, names: Collection[str]) -> Study:
    """Drop these samples and their rows, which a later sample of the same name would inherit."""
    records = {name: record for name, record in study.records.items() if name not in names}
    sheet = {name: row for name, row in study.sheet.items() if name not in names}
    return _replace_sheet(replace(study, records=records), sheet)


def _attach_waiting_rows(study: Study, new: Collection[str]) -> Study:
    """Match new samples to rows that were in the sheet before those samples were acquired."""
    earlier = replace(study, records={n: r for n, r in study.records.items() if n not in new})
    if not (waiting := waiting_rows(earlier)) or not new:
        return study
    paths = {name: path for name, path in _paths(study).items() if name in new}
    known = SampleNames(_paths(earlier))
    names_repeat = any(known.lookup(path.name) for path in paths.values() if path)
    # If batches reuse file names, a row with a bare file name could belong to any of them.
    arrived = SampleNames(paths)
    usable = dict.fromkeys(
        key
        for key in waiting
        if not names_repeat or max(arrived.lookup(key).values(), default=0) >= SPECIFIC
    )
    rows = [NamedRow(key, study.sheet[key]) for key in usable]
    sheet = {f"./{k}" if k in new else k: row for k, row in study.sheet.items() if k not in usable}
    try:
        sheet |= match_rows(rows, paths)
    except InputError:  # The samples get no row, and the job's notes say so.
        sheet |= {f"./{row.name}" if row.name in new else row.name: row.cells for row in rows}
    return _replace_sheet(study, sheet)


def waiting_rows(study: Study) -> list[str]:
    """The rows that name no sample yet."""
    return [key for key in study.sheet if key not in study.records]


def _paths(study: Study) -> dict[str, Path | None]:
    """Removed samples come last, since a message gives the first as its example."""
    records = sorted(study.records.items(), key=lambda entry: entry[1].removed)
    return {name: record.file.path if record.file else None for name, record in records}


def _replace_sheet(study: Study, sheet: Sheet) -> Study:
    return study if sheet == study.sheet else replace(study, sheet=sheet)
