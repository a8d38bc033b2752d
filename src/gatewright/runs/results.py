"""Keeping a study's stored results only while its gates and sheet are unchanged."""

from collections.abc import Mapping
from dataclasses import replace

from gatewright.data.errors import InputError
from gatewright.gates.results import Table
from gatewright.runs.study import Study


def add_results(study: Study, results: Mapping[str, Table]) -> Study:
    """Add results. Raises if they are of other counts, and drops old ones of another sheet."""
    bases = [table.basis for table in results.values() if table.basis]
    if any(basis.counts != study.gating.basis().counts for basis in set(bases)):
        raise InputError("These results are not of the run's present gates. Compute them again.")
    sheets = {basis.sheet for basis in bases if basis.sheet}
    kept = {
        title: table
        for title, table in study.results.items()
        if not (sheets and table.basis and table.basis.sheet) or table.basis.sheet in sheets
    }
    return replace(study, results={**kept, **results})


def resting_on_sheet(results: Mapping[str, Table], study: Study) -> dict[str, Table]:
    """Tie results to the study's sheet, after the sheet that they used was merged into it."""
    sheet = study.gating.basis(study.sheet).sheet
    return {
        title: replace(table, basis=table.basis and replace(table.basis, sheet=sheet))
        for title, table in results.items()
    }


def drop_outdated_results(old: Study, new: Study, *, gates_moved: bool) -> Study:
    """The new study without the results that were computed from earlier gates or sheets.

    A result without a `basis` is dropped when either changes, unless it came with that change.
    """
    sheet_changed, are_old = new.sheet is not old.sheet, new.results is old.results
    if not new.results or not (gates_moved or sheet_changed):
        return new
    if gates_moved and are_old:
        return replace(new, results={})
    now = new.gating.basis(new.sheet)

    def is_current(title: str, table: Table) -> bool:
        if table.basis is None:
            return not are_old and (gates_moved or title not in old.results)
        on_this_sheet = table.basis.sheet in ("", now.sheet) or not now.sheet
        return table.basis.counts == now.counts and on_this_sheet

    current = {title: table for title, table in new.results.items() if is_current(title, table)}
    return replace(new, results=current)
