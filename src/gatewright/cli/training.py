"""The `train` and `suggest` commands."""

from pathlib import Path
from typing import Annotated

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import (
    GATES_HELP,
    Compensation,
    GatesOption,
    Lock,
    Method,
    Populations,
    Rename,
    SampleArguments,
    Scales,
    Transformed,
    open_cohort,
)
from gatewright.cli.console import finish, progress_bars, say, show_table
from gatewright.data.wording import counted


def train(
    samples: SampleArguments,
    gates: GatesOption,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The folder to write.")],
    method: Method = "auto",
    population: Populations = None,
    lock: Lock = None,
    epochs: Annotated[
        int | None,
        Option(min=1, help="The most epochs for unito, or the number of batches for the U-Net."),
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same model.")] = 0,
    rename: Rename = None,
    scale: Scales = None,
    compensation: Compensation = None,
    transformed: Transformed = None,
) -> None:
    """Learn a gate tree from gated samples."""
    gw.check_model_folder(output)
    with progress_bars() as progress:
        model = gw.train(
            open_cohort(samples, rename, scale, compensation, transformed),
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


def suggest(
    samples: SampleArguments,
    gates: Annotated[Path | None, Option("--gates", metavar="GATES", help=GATES_HELP)] = None,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="Count this model's examples as already gated."),
    ] = None,
    number: Annotated[int, Option("-n", min=1, help="How many samples to name.")] = 3,
    rename: Rename = None,
    scale: Scales = None,
    compensation: Compensation = None,
    transformed: Transformed = None,
) -> None:
    """Name the samples most worth gating by hand."""
    cohort = open_cohort(samples, rename, scale, compensation, transformed)
    with progress_bars() as progress:
        learned = gw.load_model(model) if model else None
        found = gw.suggest(cohort, gates=gates, model=learned, n=number, progress=progress)
    show_table(["sample", "stands for"], [(n, len(others)) for n, others in found.samples.items()])
    finish(found.failures)
