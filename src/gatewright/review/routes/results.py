"""Tables and comparisons. pandas, SciPy and Matplotlib load only when one is asked for."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, NonNegativeInt

from gatewright.data.errors import InputError, QuestionError
from gatewright.data.progress import Progress
from gatewright.gates.gating import Gating
from gatewright.review.downloads import Download, gaps
from gatewright.review.messages import Action, Advice, Answer, Message
from gatewright.review.routing import App, Routes

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Format = Literal["csv", "xlsx", "pdf", "svg", "png"]
Values = dict[str, list[str]]

# What the page shows of a table. A download has all of it.
_MAX_ROWS = 300
_MAX_COLUMNS = 60
# The page is narrow, so what is looked for comes first.
_COMPARED_FIRST = ("population", "contrast", "difference", "p_value", "q_value", "n", "reference_n")
_COMPARED = "^(test|(reference_)?(mean|median)|difference_(low|high)|overall_q_value|note)$"

routes = Routes()


class Analysis(Message):
    """What tables and comparisons take. A table's `by` is `within` here, as in a comparison."""

    populations: list[str] = Field(default_factory=list)
    where: Values = Field(default_factory=dict)
    exclude: Values = Field(default_factory=dict)
    subtract: Values = Field(default_factory=dict)
    within: list[str] = Field(default_factory=list)
    average: list[str] = Field(default_factory=list)
    min_events: NonNegativeInt = 0
    donor: str | None = None
    test: Literal["welch", "student", "mann-whitney", "paired", "wilcoxon"] | None = None


class ResultRequest(Action):
    """With a `format`, the result is a file. Without, it is for the page."""

    options: Analysis
    format: Format | None = None


class TableRequest(ResultRequest):
    measures: list[str]
    wide: bool = False
    against: str | None = None
    split: str | None = None


class CompareRequest(ResultRequest):
    measure: str
    by: str
    reference: str | None = None


class PossibleAnswer(Message):
    """`options` are those of the request, with the choice made."""

    words: str
    options: Analysis


class Question(Message):
    problem: str
    choices: list[PossibleAnswer]


class ShownRows(Message):
    """The first rows and columns of a table."""

    header: list[str]
    cells: list[list[str | float | None]]
    total_rows: int
    total_columns: int


class Result(Answer):
    question: Question | None = None
    rows: ShownRows | None = None
    notes: list[Advice] = Field(default_factory=list)
    picture: str | None = None
    file: Download | None = None


@routes.task("/table", "Making the table")
def table(request: TableRequest, app: App, progress: Progress) -> Result:
    from gatewright.present.response_plots import plot_response
    from gatewright.stats.tables.table import table as tabulate

    gating, options = gated(app), request.options
    shared = options.model_dump(exclude={"within", "average", "donor", "test"})
    if options.subtract:
        shared |= {"by": options.within, "average": options.average}
    try:
        found = tabulate(
            gating, request.measures or "percent_of_parent", **shared, progress=progress
        )
    except QuestionError as error:
        return _asking(error, options)
    draw = None
    if request.against:
        draw = partial(plot_response, found, against=request.against, split=request.split)
    if request.format:
        save = partial(found.save, wide=request.wide)
        return _file(app, gating, f"-table.{request.format}", save, draw, found.failures)
    frame = found.wide() if request.wide else found.long
    last = [each for each in frame if each in found.orders or str(each).endswith("flags")]
    return Result(
        rows=_rows(frame[[*frame.columns.drop(last), *last]], gating),
        notes=_notes(gating, found.notes, found.failures),
        picture=app.downloads.show(draw) if draw else None,
        notices=[],
    )


@routes.task("/compare", "Comparing groups")
def compare(request: CompareRequest, app: App, progress: Progress) -> Result:
    from gatewright.present.group_plots import plot_comparison
    from gatewright.stats.groups.comparison import compare as compare_groups

    gating, options = gated(app), request.options
    given = options.model_dump(exclude=None if options.subtract else {"within"})
    given |= {"by": request.by, "reference": request.reference, "measure": request.measure}
    try:
        found = compare_groups(gating, **given, progress=progress)
    except QuestionError as error:
        return _asking(error, options)
    draw = partial(plot_comparison, found.values)
    if request.format:
        return _file(app, gating, f"-comparison.{request.format}", found.save, draw, found.failures)
    progress("Drawing", 0, 0)
    picture, notes = app.downloads.show(draw), _notes(gating, found.notes, found.failures)
    try:
        app.session.run.keep_results(found.results)
    except (InputError, OSError) as error:
        notes.append(f"The run's report will not show this comparison. {error}")
    rows = _rows(found.table[[*_COMPARED_FIRST, *found.table.filter(regex=_COMPARED)]], gating)
    return Result(rows=rows, notes=notes, picture=picture, notices=[])


def gated(app: App) -> Gating:
    if not len((gating := app.session.state.study.gating).strategy):
        raise InputError("Draw a gate, or clean up, first.")
    return gating


def _asking(error: QuestionError, options: Analysis) -> Result:
    def chosen(answer: Mapping[str, Any]) -> Analysis:
        merged = options.model_dump() | dict(answer)
        merged["where"] = options.where | answer.get("where", {})
        merged["exclude"] = dict(options.exclude)
        for column, values in answer.get("exclude", {}).items():
            merged["exclude"][column] = [*options.exclude.get(column, ()), *values]
        return Analysis(**merged)

    choices = [
        PossibleAnswer(words=words, options=chosen(each)) for words, each in error.answers.items()
    ]
    return Result(question=Question(problem=error.problem, choices=choices), notices=[])


def _lacking(gating: Gating, failures: Mapping[str, str]) -> list[str]:
    return [*gaps(gating, "table", {}), *failures.values()]


def _notes(gating: Gating, own: Iterable[str], failures: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys([*own, *_lacking(gating, failures)]))


def _file(
    app: App,
    gating: Gating,
    ending: str,
    save: Callable[[Path], None],
    draw: "Callable[[], Figure] | None",
    failures: Mapping[str, str],
) -> Result:
    notices = _lacking(gating, failures)
    if ending.endswith((".csv", ".xlsx")):
        return Result(file=app.downloads.save(ending, save, notices), notices=[])
    if draw is None:
        raise InputError("Choose the column to plot the table against.")
    return Result(file=app.downloads.save_figure(gating, ending, draw, notices), notices=[])


def _rows(frame: "pd.DataFrame", gating: Gating) -> ShownRows:
    from gatewright.formats.tables.frames import page_of

    shown, short = frame.iloc[:_MAX_ROWS, :_MAX_COLUMNS], gating.strategy.short_names
    if "population" in shown:
        shown = shown.assign(population=shown["population"].map(short))
    header, *rows = page_of(shown)
    return ShownRows(
        header=[_short_heading(str(each), short) for each in header],
        cells=[[_cell(cell) for cell in row] for row in rows],
        total_rows=len(frame),
        total_columns=len(frame.columns),
    )


def _short_heading(heading: str, short: Mapping[str, str]) -> str:
    """A wide table's headings are `POPULATION`, or `POPULATION | MEASURE`."""
    path, bar, measure = heading.partition(" | ")
    return short.get(path, path) + bar + measure


def _cell(cell: object) -> str | float | None:
    return cell if cell is None or isinstance(cell, int | float) else str(cell)
