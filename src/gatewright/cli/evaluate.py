"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import GATES_HELP, RunArgument, unfinished
from gatewright.cli.console import finish, progress_bars, show_table
from gatewright.cli.summaries import indented, show_some


def evaluate(
    run: RunArgument,
    truth: Annotated[
        str,
        Option(
            metavar="GATES|COLUMN=VALUE",
            help=f"{GATES_HELP} Or the events with a value in a column; COLUMN=* takes each value.",
        ),
    ],
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE.h5ad",
            help="A clustered export or a table that has the column, if the samples do not.",
        ),
    ] = None,
    population: Annotated[
        str | None, Option(metavar="NAME", help="Score only this population.")
    ] = None,
    min_events: Annotated[
        int, Option(min=0, help="Average over samples with at least this many true events.")
    ] = 0,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.csv", help="Also write each sample's scores."),
    ] = None,
) -> None:
    """Score a run against true gates: accuracy, precision, recall and F1 per population."""
    from gatewright.stats.scores import rarity_notes  # Here, so that --help stays quick.

    gating = gw.load_run(run)
    with progress_bars() as progress:
        scores = gw.evaluate(
            gating, truth=truth, labels=labels, population=population, progress=progress
        )
    means = scores.by_population(min_events=min_events)
    rows = [(indented(gating.strategy, path), *rest) for path, *rest in means.itertuples()]
    rows.append(("mean", *means.drop(columns="samples").mean(), None))
    show_table(["population", "accuracy", "precision", "recall", "F1", "samples"], rows)
    show_some(f"Not scored: {scores.truth.name} has no '{path}'." for path in scores.unmatched)
    show_some(rarity_notes(scores, min_events))
    if output:
        scores.save(output)
    finish({**scores.failures, **unfinished(gating)})
