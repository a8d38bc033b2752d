"""The `compare` command."""

from dataclasses import replace
from textwrap import shorten
from typing import Annotated, Literal

from typer import Option

import gatewright as gw
from gatewright.cli import table_options as options
from gatewright.cli.arguments import Manual, Metadata, RunArgument, unfinished
from gatewright.cli.console import finish, progress_bars, say
from gatewright.cli.summaries import show_by_population, show_not_gated

_SHOWN = "^(manual_|overall_)?(contrast|difference|q_value)$|^(n|p_value|note)$"
# A note that names many donors is cut to this many letters. The file has all of it.
_MAX_NOTE_LETTERS = 70


def compare(
    run: RunArgument,
    by: Annotated[str, Option(metavar="COLUMN", help="The sheet's column that forms the groups.")],
    output: options.TableOutput,
    metadata: Metadata = None,
    reference: Annotated[
        str | None,
        Option(
            metavar="VALUE",
            help="The group to compare the others with. By default, the lowest numbered or else "
            "the first in the sheet.",
        ),
    ] = None,
    test: Annotated[
        Literal["welch", "student", "mann-whitney", "paired", "wilcoxon"] | None,
        Option(help="By default, paired if most donors are in several groups, and else welch."),
    ] = None,
    measure: Annotated[
        str, Option(metavar="M", help=f"What to compare: {options.MEASURES_HELP}")
    ] = "percent_of_parent",
    population: options.OnlyPopulations = None,
    donor: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The sheet's column of donors, or 'none'. By default, a column called donor, "
            "subject, PTID or the like.",
        ),
    ] = None,
    where: options.Where = None,
    exclude: options.Exclude = None,
    subtract: options.Subtract = None,
    within: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="For --subtract: a column that a sample shares with its control. By default, the "
            "donor and the group.",
        ),
    ] = None,
    average: options.Average = None,
    min_events: options.MinEvents = 0,
    manual: Manual = None,
    figure: options.FigureFile = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Test each population between groups of samples. The run keeps the sheet and the result."""
    from gatewright.runs.run import Run
    from gatewright.runs.sheets import read_sheet_for

    options.prepare(output, figure, scheduler)
    opened = Run(run)
    gating = opened.require().gating
    if sheet := read_sheet_for(opened.study, metadata) if metadata else None:
        gating = replace(gating, cohort=gating.cohort.with_sheet(sheet))
    with progress_bars() as progress:
        comparison = gw.compare(
            gating,
            by=by,
            reference=reference,
            test=test,
            measure=measure,
            populations=population or (),
            donor=donor,
            where=options.sheet_values(where, "--where"),
            exclude=options.sheet_values(exclude, "--exclude"),
            subtract=options.sheet_values(subtract, "--subtract"),
            within=within or (),
            average=average or (),
            min_events=min_events,
            manual=manual,
            scheduler=scheduler,
            progress=progress,
        )
    comparison = replace(comparison, inputs=(*comparison.inputs, *filter(None, [metadata])))
    comparison.save(output)
    _show(comparison)
    show_not_gated(gating)
    try:
        opened.keep_results(comparison.results, sheet)
    except OSError as error:  # The table is written, and a read-only run is no reason to fail.
        say(f"The run's report will not show this comparison. {error}")
    if figure:
        from gatewright.formats.output import writing
        from gatewright.present.chart_panels import save_figure

        with writing(gating, figure, "a figure", comparison.inputs) as drawn:
            save_figure(gw.plot_comparison(comparison.values), drawn)
        say(f"The figure is in {figure}.")
    finish(comparison.failures | unfinished(gating))


def _show(comparison: "gw.Comparison") -> None:
    table = comparison.table.set_index("population")
    shown = table.filter(regex=_SHOWN).copy()
    shown["n"] = [f"{a}, {b}" for a, b in zip(table["n"], table["reference_n"], strict=True)]
    shown["note"] = [shorten(note, _MAX_NOTE_LETTERS, placeholder=" ...") for note in table["note"]]
    for column in shown.filter(like="_value"):
        shown[column] = [f"{p:.2g}" if p == p else "" for p in shown[column]]
    show_by_population(shown, comparison.gating)
    for note in comparison.notes:
        say(note)
