"""The commands that score and export a run."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import GATES_HELP, RunArgument, unfinished
from gatewright.cli.console import counted, finish, progress_bars, say, show_table
from gatewright.cli.summaries import indented, show_some


def evaluate(
    run: RunArgument,
    truth: Annotated[Path, Option(metavar="GATES", help=GATES_HELP)],
    min_events: Annotated[
        int, Option(min=0, help="Average over samples with at least this many true events.")
    ] = 0,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.csv", help="Also write each sample's scores."),
    ] = None,
) -> None:
    """Score a run against true gates: accuracy, precision, recall and F1 per population."""
    gating = gw.load_run(run)
    with progress_bars() as progress:
        scores = gw.evaluate(gating, truth=truth, progress=progress)
    means = scores.by_population(min_events=min_events)
    rows = [(indented(gating.strategy, path), *rest) for path, *rest in means.itertuples()]
    rows.append(("mean", *means.drop(columns="samples").mean(), None))
    show_table(["population", "accuracy", "precision", "recall", "F1", "samples"], rows)
    show_some(f"Not scored: {truth.name} has no '{path}'." for path in scores.unmatched)
    if output:
        scores.save(output)
    finish({**scores.failures, **unfinished(gating)})


def export(
    run: RunArgument,
    to: Annotated[
        Literal[
            "labels", "wsp", "gatingml", "cytobank", "fcs", "h5ad", "xlsx", "png", "svg", "pdf"
        ],
        Option(help="One file for wsp, cytobank, h5ad and xlsx; else a folder of one per sample."),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="PATH", help="Where to write.")],
    population: Annotated[
        str | None, Option(metavar="NAME", help="For fcs: only this population's events.")
    ] = None,
    workspace: Annotated[
        Path | None, Option(metavar="FILE.wsp", help="For wsp: the workspace to patch a copy of.")
    ] = None,
) -> None:
    """Write a run's results for other programs."""
    gating = gw.load_run(run)
    with progress_bars() as progress:
        failures = gw.export(
            gating, to, output, population=population, workspace=workspace, progress=progress
        )
    say(f"Exported {counted(len(gating.samples.keys() - failures.keys()), 'sample')} to {output}.")
    if any((file := gating.cohort.file(n)) and not file.path.exists() for n in failures):
        say(f"If the samples have moved, find them again: gatewright apply {run} FOLDER -o NEW_RUN")
    finish(failures | unfinished(gating))
