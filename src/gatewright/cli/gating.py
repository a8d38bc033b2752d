"""The commands that learn gates and make runs."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import gatewright as gw
from gatewright.cli.arguments import (
    GATES_HELP,
    Compensation,
    Pictures,
    Populations,
    Rename,
    RunOutput,
    SampleArguments,
    Scales,
    open_cohort,
)
from gatewright.cli.console import counted, finish, progress_bars, say
from gatewright.cli.summaries import show_gating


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
        gating = gw.apply(
            gates, open_cohort(samples, rename, scale, compensation), progress=progress
        )
    _save(gating, output, pictures)


def train(
    samples: SampleArguments,
    gates: Annotated[Path, Option("--gates", metavar="GATES", help=GATES_HELP)],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The folder to write.")],
    method: Annotated[
        Literal["unet", "unito", "static"],
        Option(help="A small U-Net, the UNITO paper's recipe, or the examples' average gate."),
    ] = "unet",
    population: Populations = None,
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
    model: Annotated[Path, Argument(metavar="MODEL", help="A folder that `train` wrote.")],
    samples: SampleArguments,
    output: RunOutput,
    population: Populations = None,
    rename: Rename = None,
    compensation: Compensation = None,
    pictures: Pictures = False,
) -> None:
    """Gate new samples with a learned model."""
    gw.check_run_folder(output)
    with progress_bars() as progress:
        gating = gw.load_model(model).predict(
            open_cohort(samples, rename, None, compensation),
            populations=population or (),
            progress=progress,
        )
    _save(gating, output, pictures)


def _save(gating: "gw.Gating", output: Path, pictures: bool) -> None:
    failures = dict(gating.failures)
    if gating.samples:  # A run in which everything failed must not replace a good one.
        gw.save_run(gating, output)
        if pictures:
            with progress_bars() as progress:
                failures |= gw.export(gating, "png", output / "pictures", progress=progress)
        show_gating(gating)
        gated = f"{len(gating.samples):,} of {counted(len(gating.cohort), 'sample')}"
        say(f"Gated {gated}. Counts are in {output / 'populations.csv'}.")
    finish(failures)
