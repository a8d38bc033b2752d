"""The `clean`, `apply` and `predict` commands, which add samples to a run."""

import itertools
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gatewright as gw
from gatewright.cli.arguments import (
    GATES_HELP,
    Compensation,
    Lock,
    Metadata,
    Pictures,
    Populations,
    Rename,
    RunOutput,
    SampleArguments,
    Scales,
    Transformed,
    open_cohort,
    pairs,
)
from gatewright.cli.console import finish, progress_bars, say
from gatewright.cli.summaries import show_doubts, show_findings, show_gating
from gatewright.data.wording import counted

Fresh = Annotated[
    bool, Option("--fresh", help="Restart the run with only these samples. Edits are kept.")
]
Clean = Annotated[
    bool, Option("--clean", help="Put each sample's steady stretches above the tree, as Stable.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Gate on this Dask scheduler's workers.")
]


def clean(
    samples: SampleArguments,
    output: RunOutput,
    viability: Annotated[
        str | None,
        Option(metavar="CHANNEL", help="The dye for dead cells, if its name does not say so."),
    ] = None,
    fresh: Fresh = False,
    metadata: Metadata = None,
    rename: Rename = None,
    scale: Scales = None,
    compensation: Compensation = None,
    transformed: Transformed = None,
    pictures: Pictures = False,
    scheduler: Scheduler = None,
) -> None:
    """Gate raw samples as Stable/Cells/Singlets/Live with no example, and add them to a run."""
    gw.check_run_folder(output)
    with progress_bars() as progress:
        cohort = open_cohort(samples, rename, scale, compensation, transformed)
        gating = gw.clean(
            cohort,
            viability=viability,
            sheet=metadata,
            run=output,
            fresh=fresh,
            scheduler=scheduler,
            progress=progress,
        )
    _show(gating, output, pictures)


def apply(
    gates: Annotated[Path, Argument(metavar="GATES", help=GATES_HELP)],
    samples: SampleArguments,
    output: RunOutput,
    fresh: Fresh = False,
    clean: Clean = False,
    metadata: Metadata = None,
    rename: Rename = None,
    scale: Scales = None,
    compensation: Compensation = None,
    transformed: Transformed = None,
    pictures: Pictures = False,
) -> None:
    """Gate samples with existing gates, exactly as they were drawn, and add them to a run."""
    gw.check_run_folder(output)
    with progress_bars() as progress:
        cohort = open_cohort(samples, rename, scale, compensation, transformed)
        gating = gw.apply(
            gates, cohort, clean=clean, sheet=metadata, run=output, fresh=fresh, progress=progress
        )
    _show(gating, output, pictures)


def predict(
    model: Annotated[
        Path,
        Argument(metavar="MODEL", help="A folder that `train` wrote, or a run that has a model."),
    ],
    samples: SampleArguments,
    output: RunOutput,
    fresh: Fresh = False,
    clean: Clean = False,
    population: Populations = None,
    lock: Lock = None,
    metadata: Metadata = None,
    share: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Place this population's gate once for each group of samples. "
            "Use '*' for all populations.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For --share: the sheet's column that forms the groups."),
    ] = None,
    on: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=VALUE",
            help="Place shared gates on these control samples. Give it once for all, "
            "or once for each --share.",
        ),
    ] = None,
    percentile: Annotated[
        list[float] | None,
        Option(
            metavar="NUMBER",
            help="For --on: set the threshold at this percentile of the control. By default as "
            "in the examples' controls, or else 99.9. Give it once, or once for each --share.",
        ),
    ] = None,
    rename: Rename = None,
    compensation: Compensation = None,
    transformed: Transformed = None,
    pictures: Pictures = False,
    scheduler: Scheduler = None,
) -> None:
    """Gate samples with a learned model, add them to a run, and name those to check first.

    Only samples that are new, changed or unfinished are gated. A different model gates all again.
    """
    gw.check_run_folder(output)
    cohort = open_cohort(samples, rename, None, compensation, transformed)
    with progress_bars() as progress:
        gating = gw.load_model(model).predict(
            cohort,
            populations=population or (),
            lock=lock or (),
            share=_shares(share or [], by, on or [], percentile or []),
            clean=clean,
            sheet=metadata,
            run=output,
            fresh=fresh,
            scheduler=scheduler,
            progress=progress,
        )
    _show(gating, output, pictures)


def _shares(
    populations: list[str], by: str | None, on: list[str], percentiles: list[float]
) -> list["gw.Share"]:
    if (by or on) and not populations:
        raise gw.InputError("--by and --on need --share, with a population or '*'.")
    if len(on) not in (0, 1, len(populations)):
        raise gw.InputError("Give --on once, or once for each --share.")
    if percentiles and not on:
        raise gw.InputError("--percentile needs --share and --on, which names the controls.")
    if len(percentiles) not in (0, 1, len(populations)):
        raise gw.InputError("Give --percentile once, or once for each --share.")
    controls = [pairs([each], "--on").popitem() for each in on]
    return [
        gw.Share(name, by, control, percentile)
        for name, control, percentile in zip(
            populations, itertools.cycle(controls or [None]), itertools.cycle(percentiles or [None])
        )
    ]


def _show(gating: "gw.Gating", output: Path, pictures: bool) -> None:
    failures = dict(gating.failures)
    if gating.samples:
        if pictures:
            with progress_bars() as progress:
                failures |= gw.export(gating, "png", output / "pictures", progress=progress)
        show_gating(gating)
        everyone = counted(len(gating.samples) + len(gating.failures), "sample")
        table = output / "populations.csv"
        say(f"Gated {len(gating.samples):,} of {everyone}. Counts are in {table}.")
        for note in gating.notes:
            say(note)
        show_doubts(gating)
        show_findings(gating, output / "quality.csv")
    finish(failures)
