"""The `compare` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import (
    Manual,
    Metadata,
    RunArgument,
    unfinished,
)
from gatewright.cli.console import finish, say
from gatewright.cli.summaries import show_by_population, show_not_gated


def compare(
    run: RunArgument,
    by: Annotated[str, Option(metavar="COLUMN", help="The sheet's column that forms the groups.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.csv", help="The table to write.")
    ],
    metadata: Metadata = None,
    test: Annotated[
        Literal["welch", "student", "mann-whitney", "paired", "wilcoxon"],
        Option(
            help="With more than two groups, the corresponding ANOVA, Kruskal-Wallis or "
            "Friedman test is used."
        ),
    ] = "welch",
    measure: Annotated[
        str,
        Option(
            help="What to compare: percent_of_parent, percent_of_total, count, "
            "percent_of:ANCESTOR or median:MARKER."
        ),
    ] = "percent_of_parent",
    donor: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The sheet's column of donors, or 'none'. By default, a column called donor, "
            "subject, patient or the like.",
        ),
    ] = None,
    manual: Manual = None,
) -> None:
    """Test each population between groups of samples. The run keeps the sheet and the result."""
    from gatewright.runs.run import Run
    from gatewright.runs.sheets import read_sheet_for

    opened = Run(run)
    gating = opened.require().gating
    if sheet := read_sheet_for(opened.study, metadata) if metadata else None:
        gating = replace(gating, cohort=gating.cohort.with_sheet(sheet))
    comparison = gw.compare(gating, by=by, test=test, measure=measure, donor=donor, manual=manual)
    replace(comparison, inputs=(*comparison.inputs, *filter(None, [metadata]))).save(output)
    table = comparison.table.set_index("population")
    shown = table.filter(regex="^(manual_)?(test|contrast|difference|p_value|q_value|note)$")
    for column in shown.filter(like="_value"):
        shown = shown.assign(**{str(column): [f"{p:.2g}" if p == p else "" for p in shown[column]]})
    show_by_population(shown, gating)
    for note in comparison.notes:
        say(note)
    show_not_gated(gating)
    try:
        opened.keep_results(comparison.results, sheet)
    except OSError as error:  # The table is written, and a read-only run is no reason to fail.
        say(f"The run's report will not show this comparison. {error}")
    finish(unfinished(gating))
