"""The sample sheet: adding one, and typing in it."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field, NonNegativeInt

from gatewright.data.channels import name_key
from gatewright.data.errors import BusyError, InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sheet import find_heading, sheet_headings
from gatewright.data.wording import counted
from gatewright.review.messages import Action, Answer, Message
from gatewright.review.routes.compensation import WithUpload
from gatewright.review.routing import App, Routes
from gatewright.review.uploads import Uploads
from gatewright.runs import sheets
from gatewright.runs.changes import flag_regrouped
from gatewright.runs.study import Study
from gatewright.runs.tree_edits import checked_name

# Rows on a page, and names in each list of what did not match.
_MAX_SHOWN = 100

routes = Routes()


class SheetRow(Message):
    sample: str
    cells: list[str]


class SomeNames(Message):
    """The first few of `total` names."""

    names: list[str]
    total: int


class SheetPage(Message):
    """`without_row` are samples that have no cell, and `without_sample` rows that name none."""

    headings: list[str]
    rows: list[SheetRow]
    page_size: int
    without_row: SomeNames
    without_sample: SomeNames


class OnColumn(Action):
    column: str


class TypedCell(Message):
    """`former` is what the user saw in the cell."""

    sample: str
    former: str
    text: Annotated[str, Field(max_length=1000)]


class TypeCells(OnColumn):
    cells: list[TypedCell]


@routes.get("/sheet")
def sheet(app: App, skip: NonNegativeInt = 0) -> SheetPage:
    study = app.session.state.study
    headings, names = sheet_headings(study.sheet), list(study.gating.samples)
    blank = [name for name in names if not any(study.sheet.get(name, {}).values())]
    waiting = sheets.waiting_rows(study)
    return SheetPage(
        headings=headings,
        rows=[
            SheetRow(sample=name, cells=[sheets.cell_of(study, name, each) for each in headings])
            for name in names[skip : skip + _MAX_SHOWN]
        ],
        page_size=_MAX_SHOWN,
        without_row=SomeNames(names=blank[:_MAX_SHOWN], total=len(blank)),
        without_sample=SomeNames(names=waiting[:_MAX_SHOWN], total=len(waiting)),
    )


@routes.task("/add-sheet", "Reading the sheet")
def add_sheet(request: WithUpload, app: App, progress: Progress) -> Answer:
    file, report = Uploads(app.session.run.path)[request.upload], []

    def add(study: Study) -> tuple[Study, str]:
        given = sheets.read_sheet_for(study, file)
        matched = given.keys() & study.records.keys()
        replaced = sum(
            sheets.cell_of(study, name, heading) not in ("", cell)
            for name in matched
            for heading, cell in given[name].items()
        )
        report.append(f"{len(matched):,} of the {counted(len(given), 'row')} name a sample.")
        if replaced:
            report.append(f"It replaced {counted(replaced, 'cell')}. Undo brings them back.")
        return sheets.with_sheet(study, given), f"Added the sheet {file.name}"

    answer = _change_sheet(request, app, add, progress)
    return Answer(notices=report + answer.notices)


@routes.action("/add-column")
def add_column(request: OnColumn, app: App) -> Answer:
    def add(study: Study) -> tuple[Study, str]:
        heading = checked_name(request.column, "column")
        if not name_key(heading):
            raise InputError("A column's name needs a letter or a digit.")
        if name_key(heading) in map(name_key, ["sample", *sheet_headings(study.sheet)]):
            raise InputError(f"The sheet has a column '{heading}' already.")
        blank = dict.fromkeys(study.gating.samples, "")
        return sheets.with_cells(study, heading, blank), f"Added the column {heading}"

    return _change_sheet(request, app, add)


@routes.action("/delete-column")
def delete_column(request: OnColumn, app: App) -> Answer:
    def delete(study: Study) -> tuple[Study, str]:
        heading = find_heading(request.column, sheet_headings(study.sheet))
        return sheets.without_column(study, heading), f"Deleted the column {heading}"

    return _change_sheet(request, app, delete)


@routes.action("/type-cells")
def type_cells(request: TypeCells, app: App) -> Answer:
    def fill(study: Study) -> tuple[Study, str]:
        heading, cells = find_heading(request.column, sheet_headings(study.sheet)), {}
        for each in request.cells:
            study.gating.gated(each.sample)
            if not (text := " ".join(each.text.split())).isprintable():
                raise InputError("A cell cannot hold control characters.")
            now = " ".join(sheets.cell_of(study, each.sample, heading).split())
            if now not in (" ".join(each.former.split()), text):
                raise BusyError(
                    f"The {heading} of {each.sample} was changed to '{now}' in another tab or "
                    "program, so this change was not made."
                )
            cells[each.sample] = text
        whose = next(iter(cells)) if len(cells) == 1 else counted(len(cells), "sample")
        return sheets.with_cells(study, heading, cells), f"Typed the {heading} of {whose}"

    return _change_sheet(request, app, fill)


def _change_sheet(
    request: Action,
    app: App,
    change: Callable[[Study], tuple[Study, str]],
    progress: Progress = silent,
) -> Answer:
    def edit(study: Study) -> tuple[Study, str]:
        new, action = change(study)
        return flag_regrouped(study, new), action

    return app.session.change(request, edit, progress=progress, is_blind=True)
