"""Keeping a study's sample sheet as samples and sheets are added."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.data.sheet import Sheet, merge_sheets
from gatewright.data.sheet_matching import SPECIFIC, NamedRow, SampleNames, match_rows
from gatewright.formats.tables.sample_sheet import read_named_rows
from gatewright.runs.intake import Intake
from gatewright.runs.study import Study


def with_sheet_file(study: Study, path: Path, batch: Collection[str] | None = None) -> Study:
    """The study with a sheet merged into its own. `batch` are the samples that came with it."""
    paths = _paths(study)
    new = match_rows(read_named_rows(path, paths), paths, batch, study.sheet)
    covered = [*study.members, *_waiting(study)] if batch is None else batch
    return _with_sheet(study, merge_sheets(study.sheet, new, covered))


def with_rows_for(intake: Intake, given: Sheet) -> Study:
    """The study with rows for its new samples: those that waited, and the `given` cohort's."""
    study = _attach_waiting_rows(intake.study, intake.new)
    if not given:
        return study
    paths = _paths(study)
    own = {intake.names[name]: row for name, row in given.items() if name in intake.names}
    others = [NamedRow(name, row) for name, row in given.items() if name not in intake.names]
    rest = match_rows(others, paths, set(intake.names.values()), study.sheet)
    return _with_sheet(study, merge_sheets(study.sheet, {**rest, **own}, intake.names.values()))


def without_samples(study: Study, names: Collection[str]) -> Study:
    """The study without these samples. Their rows wait for them, under their files' paths."""
    paths = _paths(study)

    def key(name: str) -> str:
        path = paths[name] if name in names else None
        return f"{path.parent.name}/{path.name}" if path else name

    records = {name: record for name, record in study.records.items() if name not in names}
    return _with_sheet(replace(study, records=records), {key(n): r for n, r in study.sheet.items()})


def _attach_waiting_rows(study: Study, new: Collection[str]) -> Study:
    """A sheet may list samples before they are acquired."""
    earlier = replace(study, records={n: r for n, r in study.records.items() if n not in new})
    if not (waiting := _waiting(earlier)) or not new:
        return study
    paths = {name: path for name, path in _paths(study).items() if name in new}
    known = SampleNames(_paths(earlier))
    names_repeat = any(known.lookup(path.name) for path in paths.values() if path)
    # Where batches reuse file names, a bare one does not say which batch its row is of.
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
    except InputError:  # The samples then have no row, which is said.
        sheet |= {f"./{row.name}" if row.name in new else row.name: row.cells for row in rows}
    return _with_sheet(study, sheet)


def _waiting(study: Study) -> list[str]:
    """The rows that name no sample yet."""
    return [key for key in study.sheet if key not in study.records]


def _paths(study: Study) -> dict[str, Path | None]:
    return {
        name: record.file.path if record.file else None for name, record in study.records.items()
    }


def _with_sheet(study: Study, sheet: Sheet) -> Study:
    return study if sheet == study.sheet else replace(study, sheet=sheet)
