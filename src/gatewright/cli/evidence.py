"""The commands that defend a gating and answer a study's question with it."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import (
    GATES_HELP,
    Compensation,
    GatesOption,
    Metadata,
    Method,
    Rename,
    RunArgument,
    SampleArguments,
    Scales,
    open_cohort,
    unfinished,
)
from gatewright.cli.console import finish, progress_bars, say, show_table
from gatewright.cli.summaries import indented

if TYPE_CHECKING:
    import pandas as pd

Manual = Annotated[
    Path | None, Option(metavar="GATES", help="Gates drawn by hand, to show beside the run's.")
]


def cross_validate(
    samples: SampleArguments,
    gates: GatesOption,
    metadata: Metadata = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Hold out whole groups, such as donors or sites.")
    ] = None,
    folds: Annotated[int, Option(min=2, help="The most folds.")] = 5,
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
) -> None:
    """Score a method on gated samples that it did not see, and say if more examples would help."""
    if output:
        gw.check_run_folder(output, keeps_edits=False)
    cohort = gw.read_cohort(open_cohort(samples, rename, scale, compensation), sheet=metadata)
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
    _show_by_population(validation.by_population, gating)
    say("")
    show_table(["examples", "mean F1"], validation.curve.itertuples(index=False))
    say(validation.advice)
    if output:
        gw.save_run(gating, output)
    finish({**gating.failures, **validation.scores.failures})


def consensus(
    samples: SampleArguments,
    gates: Annotated[
        list[Path], Option("--gates", metavar="GATES", help=f"Once a person. {GATES_HELP}")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    rename: Rename = None,
) -> None:
    """Join several people's gatings by majority vote. A tie leaves the event out."""
    gw.check_run_folder(output, keeps_edits=False)
    with progress_bars() as progress:
        voted = gw.consensus(
            open_cohort(samples, rename, None, None), gates=gates, progress=progress
        )
    voted.save(output)
    say("F1 against the consensus of the others:")
    _show_by_population(voted.agreement, voted.gating)
    for note in voted.notes:
        say(note)
    say(f"The consensus is in {output}. To learn from it, train with --gates {output}.")
    finish(voted.gating.failures)


def compare(
    run: RunArgument,
    by: Annotated[str, Option(metavar="COLUMN", help="The sheet's column that forms the groups.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.csv", help="The table to write.")
    ],
    metadata: Metadata = None,
    test: Annotated[
        Literal["welch", "student", "mann-whitney", "paired", "wilcoxon"],
        Option(help="With more than two groups, its counterpart."),
    ] = "welch",
    measure: Annotated[
        str, Option(help="Or percent_of_total, count, percent_of:ANCESTOR or median:MARKER.")
    ] = "percent_of_parent",
    donor: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column of donors, or 'none'. Found by its name."),
    ] = None,
    manual: Manual = None,
) -> None:
    """Test each population between groups of samples. The run keeps the result for its report."""
    gating = gw.load_run(run)
    comparison = gw.compare(
        gating, by=by, sheet=metadata, test=test, measure=measure, donor=donor, manual=manual
    )
    comparison.save(output)
    table = comparison.table.set_index("population")
    shown = table.filter(regex="^(manual_)?(test|contrast|difference|p_value|q_value|note)$")
    for column in shown.filter(like="_value"):
        shown = shown.assign(**{str(column): [f"{p:.2g}" if p == p else "" for p in shown[column]]})
    _show_by_population(shown, gating)
    for note in comparison.notes:
        say(note)
    gw.keep_results(run, comparison.results)
    finish(unfinished(gating))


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


def _show_by_population(table: "pd.DataFrame", gating: "gw.Gating") -> None:
    rows = [(indented(gating.strategy, path), *rest) for path, *rest in table.itertuples()]
    show_table(["population", *(str(column).replace("_", " ") for column in table)], rows)
