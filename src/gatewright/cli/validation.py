"""The `cross-validate` and `consensus` commands."""

from pathlib import Path
from typing import Annotated

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import (
    GATES_HELP,
    Compensation,
    GatesOption,
    Metadata,
    Method,
    Rename,
    SampleArguments,
    Scales,
    Transformed,
    open_cohort,
)
from gatewright.cli.console import finish, progress_bars, say, show_table
from gatewright.cli.summaries import show_by_population, show_some


def cross_validate(
    samples: SampleArguments,
    gates: GatesOption,
    metadata: Metadata = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Hold out whole groups, such as donors or sites.")
    ] = None,
    folds: Annotated[
        int, Option(min=2, help="The number of folds, if there are enough samples.")
    ] = 5,
    method: Method = "auto",
    min_events: Annotated[
        int, Option(min=0, help="Score samples with at least this many true events.")
    ] = 20,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same folds.")] = 0,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="RUN", help="Save the held-out gates and results as a run."
        ),
    ] = None,
    rename: Rename = None,
    scale: Scales = None,
    compensation: Compensation = None,
    transformed: Transformed = None,
) -> None:
    """Score a method on gated samples that it did not see, and say if more examples would help."""
    if output:
        gw.check_run_folder(output, keeps_edits=False)
    cohort = gw.read_cohort(
        open_cohort(samples, rename, scale, compensation, transformed), sheet=metadata
    )
    with progress_bars() as progress:
        validation = gw.cross_validate(
            cohort,
            gates=gates,
            by=by,
            folds=folds,
            method=method,
            min_events=min_events,
            seed=seed,
            progress=progress,
        )
    gating = validation.gating
    show_by_population(validation.by_population, gating)
    show_some(validation.notes)
    say("")
    show_table(["examples", "mean F1"], validation.curve.itertuples(index=False))
    say(validation.advice)
    if output:
        gw.save_run(gating, output)
    finish({**gating.failures, **validation.scores.failures})


def consensus(
    samples: SampleArguments,
    gates: Annotated[
        list[Path],
        Option(
            "--gates",
            metavar="GATES",
            help=f"One person's gates. Repeat the option for each person. {GATES_HELP}",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    rename: Rename = None,
    scale: Scales = None,
    compensation: Compensation = None,
    transformed: Transformed = None,
) -> None:
    """Join several people's gatings by majority vote. A tie leaves the event out."""
    gw.check_run_folder(output, keeps_edits=False)
    cohort = open_cohort(samples, rename, scale, compensation, transformed)
    with progress_bars() as progress:
        voted = gw.consensus(cohort, gates=gates, progress=progress)
    voted.save(output)
    say("F1 against the consensus of the others:")
    show_by_population(voted.agreement, voted.gating)
    for note in voted.notes:
        say(note)
    say(f"The consensus is in {output}. To learn from it, train with --gates {output}.")
    finish(voted.gating.failures)
