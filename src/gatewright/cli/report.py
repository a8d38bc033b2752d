"""The `report` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import (
    Manual,
    RunArgument,
    unfinished,
)
from gatewright.cli.console import finish, progress_bars, say


def report(
    run: RunArgument,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.html", help="The page to write.")
    ],
    manual: Manual = None,
    include: Annotated[
        list[Path] | None,
        Option(
            metavar="RUN", help="Also show another run's results, such as a cross-validation's."
        ),
    ] = None,
    title: Annotated[str, Option(help="The page's heading.")] = "Gating report",
) -> None:
    """Write one offline HTML page of a run's gates, frequencies and results."""
    gating = gw.load_run(run)
    others = {
        name: table for each in include or () for name, table in gw.load_run(each).results.items()
    }
    with progress_bars() as progress:
        whole = replace(gating, results={**others, **gating.results})
        failures = gw.report(whole, output, manual=manual, title=title, progress=progress)
    say(f"The report is in {output}.")
    finish(failures | unfinished(gating))
