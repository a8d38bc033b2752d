"""The `export` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import RunArgument, unfinished
from gatewright.cli.console import finish, progress_bars, say
from gatewright.cli.summaries import show_not_gated
from gatewright.data.wording import counted


def export(
    run: RunArgument,
    to: Annotated[
        Literal[
            "labels", "wsp", "gatingml", "cytobank", "fcs", "h5ad", "xlsx", "png", "svg", "pdf"
        ],
        Option(
            help="The format. wsp, cytobank, h5ad and xlsx write one file. The others write a "
            "folder with a file per sample."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="PATH", help="Where to write.")],
    population: Annotated[
        str | None, Option(metavar="NAME", help="For fcs and h5ad: write only its events.")
    ] = None,
    events: Annotated[
        int | None,
        Option(metavar="N", help="For h5ad: write at most N events of each sample, at random."),
    ] = None,
    seed: Annotated[int, Option(help="The same seed takes the same --events.")] = 0,
    workspace: Annotated[
        Path | None,
        Option(metavar="FILE.wsp", help="For wsp: put the gates in a copy of this workspace."),
    ] = None,
) -> None:
    """Write a run's results for other programs."""
    from gatewright.present.exports import missing_workspace_note

    gating = gw.load_run(run)
    with progress_bars() as progress:
        failures = gw.export(
            gating,
            to,
            output,
            population=population,
            events=events,
            seed=seed,
            workspace=workspace,
            progress=progress,
        )
    say(f"Exported {counted(len(gating.samples.keys() - failures.keys()), 'sample')} to {output}.")
    if to == "wsp" and not workspace and (note := missing_workspace_note(gating)):
        say(note)
    show_not_gated(gating)
    for left_out in gating.removal_notes:
        say(left_out)
    if any((file := gating.cohort.file(n)) and not file.path.exists() for n in failures):
        say(f"If the samples have moved, find them again: gatewright review FOLDER -o {run}")
    finish(failures | unfinished(gating))
