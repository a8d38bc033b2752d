"""The `table` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gatewright as gw
from gatewright.cli import table_options as options
from gatewright.cli.arguments import Metadata, unfinished
from gatewright.cli.console import finish, progress_bars, say
from gatewright.data.wording import counted


def table(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Folders that hold runs.")],
    output: options.TableOutput,
    measure: Annotated[
        list[str] | None,
        Option(
            metavar="M",
            help=f"A column to give, by default percent_of_parent: {options.MEASURES_HELP} "
            "The marker '*' is all of them. Can be repeated.",
        ),
    ] = None,
    population: options.OnlyPopulations = None,
    metadata: Metadata = None,
    where: options.Where = None,
    exclude: options.Exclude = None,
    subtract: options.Subtract = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="For --subtract: a column that a sample shares with its control. Can be repeated.",
        ),
    ] = None,
    average: options.Average = None,
    min_events: options.MinEvents = 0,
    wide: Annotated[
        bool, Option("--wide", help="Write a row per sample, and a column per population.")
    ] = False,
    join: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Write the runs side by side, with a row for each value of these columns.",
        ),
    ] = None,
    figure: options.FigureFile = None,
    against: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For --figure: the x axis, such as the dose or the day."),
    ] = None,
    split: Annotated[
        str | None, Option(metavar="COLUMN", help="For --figure: draw a line for each value.")
    ] = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Tabulate each sample's populations, with the sheet's columns and the quality flags."""
    if bool(figure) != bool(against) or (split and not figure):
        raise gw.InputError("A figure needs both --figure FILE and --against COLUMN, its x axis.")
    options.prepare(output, figure, scheduler)
    with progress_bars() as progress:
        found = gw.table(
            runs,
            measure or "percent_of_parent",
            sheet=metadata,
            populations=population or (),
            where=options.sheet_values(where, "--where"),
            exclude=options.sheet_values(exclude, "--exclude"),
            subtract=options.sheet_values(subtract, "--subtract"),
            by=by or (),
            average=average or (),
            min_events=min_events,
            scheduler=scheduler,
            progress=progress,
        )
    drawing = gw.plot_response(found, against=against, split=split) if against else None
    found.save(output, wide=wide, join=join or ())
    samples = len(found.long.filter(["run", "sample"]).drop_duplicates())
    populations = counted(found.long["population"].nunique(), "population")
    say(f"Wrote {populations} of {counted(samples, 'sample')} to {output}.")
    for note in found.notes:
        say(note)
    if figure and drawing:
        from gatewright.present.chart_panels import save_figure

        with found.writing(figure, "a figure") as drawn:
            save_figure(drawing, drawn)
        say(f"The figure is in {figure}.")
    stopped = {name: why for g in found.gatings.values() for name, why in unfinished(g).items()}
    finish({**found.failures, **stopped})
