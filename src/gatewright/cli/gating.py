"""The commands that learn gates and make runs."""

import itertools
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gatewright as gw
from gatewright.cli.arguments import (
    GATES_HELP,
    Compensation,
    GatesOption,
    Lock,
    Metadata,
    Method,
    Pictures,
    Populations,
    Rename,
    RunOutput,
    SampleArguments,
    Scales,
    open_cohort,
    pairs,
)
from gatewright.cli.console import counted, finish, progress_bars, say, show_table
from gatewright.cli.summaries import show_doubts, show_gating, show_kept


def apply(
    gates: Annotated[Path, Argument(metavar="GATES", help=GATES_HELP)],
    samples: SampleArguments,
    output: RunOutput,
    rename: Rename = None,
    scale: Scales = None,
    compensation: Compensation = None,
    pictures: Pictures = False,
) -> None:
    """Gate samples with existing gates, exactly as they were drawn."""
    gw.check_run_folder(output)
    with progress_bars() as progress:
        cohort = open_cohort(samples, rename, scale, compensation)
        gating = gw.apply(gates, cohort, run=output, progress=progress)
    _show(gating, output, pictures)


def train(
    samples: SampleArguments,
    gates: GatesOption,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The folder to write.")],
    method: Method = "auto",
    population: Populations = None,
    lock: Lock = None,
    epochs: Annotated[
        int | None, Option(min=1, help="Bound training: epochs for unito, batches for the U-Net.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same model.")] = 0,
    rename: Rename = None,
    scale: Scales = None,
    compensation: Compensation = None,
) -> None:
    """Learn a gate tree from gated samples."""
    gw.check_model_folder(output)
    with progress_bars() as progress:
        model = gw.train(
            open_cohort(samples, rename, scale, compensation),
            gates=gates,
            method=method,
            populations=population or (),
            lock=lock or (),
            epochs=epochs,
            seed=seed,
            progress=progress,
        )
    model.save(output)
    for note in model.notes:
        say(note)
    learned = counted(len(model.strategy), "population")
    examples = counted(len(model.examples), "sample")
    say(f"Learned {learned} from {examples}. The model is in {output}.")
    finish(model.failures)


def predict(
    model: Annotated[
        Path,
        Argument(metavar="MODEL", help="A folder that `train` wrote, or a run, for its model."),
    ],
    samples: SampleArguments,
    output: RunOutput,
    population: Populations = None,
    lock: Lock = None,
    metadata: Metadata = None,
    share: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Place this population's gate once a group. '*' is all."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="The sheet's column that forms the groups.")
    ] = None,
    on: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="The controls to place on: once, or once a --share."),
    ] = None,
    rename: Rename = None,
    compensation: Compensation = None,
    pictures: Pictures = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Gate on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Gate new samples with a learned model, and name those to check first.

    The same command again gates only the samples that are new, changed or unfinished.
    """
    gw.check_run_folder(output)
    if scheduler:  # What goes wrong there is told once, in our own words.
        logging.getLogger("distributed.client").disabled = True
    cohort = gw.read_cohort(open_cohort(samples, rename, None, compensation), sheet=metadata)
    with progress_bars() as progress:
        gating = gw.load_model(model).predict(
            cohort,
            populations=population or (),
            lock=lock or (),
            share=_shares(share or [], by, on or []),
            run=output,
            scheduler=scheduler,
            progress=progress,
        )
    _show(gating, output, pictures)


def _shares(populations: list[str], by: str | None, on: list[str]) -> list["gw.Share"]:
    if (by or on) and not populations:
        raise gw.InputError("--by and --on need --share, with a population or '*'.")
    if len(on) not in (0, 1, len(populations)):
        raise gw.InputError("Give --on once, or once for each --share.")
    controls = [pairs([each], "--on").popitem() for each in on]
    return [
        gw.Share(name, by, each)
        for name, each in zip(populations, itertools.cycle(controls or [None]))
    ]


def suggest(
    samples: SampleArguments,
    gates: Annotated[Path | None, Option("--gates", metavar="GATES", help=GATES_HELP)] = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="A model to add examples to.")
    ] = None,
    number: Annotated[int, Option("-n", min=1, help="How many samples to name.")] = 3,
    rename: Rename = None,
    scale: Scales = None,
    compensation: Compensation = None,
) -> None:
    """Name the samples most worth gating by hand."""
    cohort = open_cohort(samples, rename, scale, compensation)
    with progress_bars() as progress:
        learned = gw.load_model(model) if model else None
        found = gw.suggest(cohort, gates=gates, model=learned, n=number, progress=progress)
    show_table(["sample", "stands for"], [(n, len(others)) for n, others in found.samples.items()])
    finish(found.failures)


def _show(gating: "gw.Gating", output: Path, pictures: bool) -> None:
    failures = dict(gating.failures)
    if gating.samples:
        if pictures:
            with progress_bars() as progress:
                failures |= gw.export(gating, "png", output / "pictures", progress=progress)
        show_gating(gating)
        gated = f"{len(gating.samples):,} of {counted(len(gating.cohort), 'sample')}"
        say(f"Gated {gated}. Counts are in {output / 'populations.csv'}.")
        show_kept(gating, output)
        show_doubts(gating)
    finish(failures)
