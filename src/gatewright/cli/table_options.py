"""Options that `table` and `compare` share."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import pairs

MEASURES_HELP = (
    "count, parent_count, percent_of_parent, percent_of_grandparent, percent_of_total, "
    "percent_of:ANCESTOR, median:MARKER, mean:MARKER, geometric_mean:MARKER, robust_cv:MARKER, a "
    "percentile such as p95:MARKER, per_volume:VOLUME or per_volume:BEADS:CONCENTRATION."
)

TableOutput = Annotated[
    Path, Option("--output", "-o", metavar="FILE", help="The table to write: .csv or .xlsx.")
]
OnlyPopulations = Annotated[
    list[str] | None,
    Option("--population", metavar="NAME", help="Use only this population. Can be repeated."),
]
Where = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Use only the samples with this value. Can be repeated."),
]
Exclude = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Leave out these samples, as in sample=A7."),
]
Subtract = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Give the excess over the control that has this value."),
]
Average = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Take samples that differ only in this column for replicates."),
]
MinEvents = Annotated[
    int,
    Option(metavar="N", help="Leave blank a percentage or marker statistic of fewer events."),
]
FigureFile = Annotated[
    Path | None, Option("--figure", metavar="FILE", help="Also draw it: .pdf, .svg or .png.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Compute marker statistics on this Dask scheduler's workers."),
]


def sheet_values(given: list[str] | None, option: str) -> dict[str, list[str]]:
    """Repeated `COLUMN=VALUE` options, as each column's values."""
    from gatewright.data.channels import name_key

    columns: dict[str, str] = {}
    values: dict[str, list[str]] = {}
    for each in given or ():
        ((column, value),) = pairs([each], option).items()
        if column.endswith(("!", "<", ">")):  # Headings are matched without their punctuation.
            raise gw.InputError(
                f"{option} takes only COLUMN=VALUE, not '{each}'. Repeat it for several values, or "
                "leave some out with --exclude."
            )
        values.setdefault(columns.setdefault(name_key(column), column), []).append(value)
    return values


def prepare(output: Path, figure: Path | None, scheduler: str | None) -> None:
    """Refuse a wrong kind of file before the work."""
    from gatewright.formats.tables.frames import check_table_name

    check_table_name(output)
    if figure:
        from gatewright.present.chart_panels import check_figure_name

        check_figure_name(figure)
    if scheduler:  # What goes wrong there is told once, in our own words.
        logging.getLogger("distributed.client").disabled = True
