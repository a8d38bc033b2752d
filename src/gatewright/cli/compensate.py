"""The `compensate` command."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gatewright as gw
from gatewright.cli.arguments import pairs
from gatewright.cli.console import finish, progress_bars, say, show_table


def compensate(
    controls: Annotated[
        list[str],
        Argument(
            metavar="CONTROL...",
            help="Single stains and any unstained tube: FCS files, folders or patterns.",
        ),
    ],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="MATRIX.csv",
            help="The matrix to write. Its plots go beside it, in MATRIX.png.",
        ),
    ],
    detector: Annotated[
        list[str] | None,
        Option(
            metavar="CONTROL=DETECTOR",
            help="A control's own detector, or 'unstained'. Repeat the option for each control.",
        ),
    ] = None,
    spectral: Annotated[
        bool | None,
        Option(
            "--spectral/--conventional",
            help="A row per dye, or a square matrix. By default the detectors decide.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Make a spillover matrix from single-stain controls."""
    from gatewright.clean.controls.assignment import DetectorError
    from gatewright.formats.output import Output
    from gatewright.present.spillover_plots import write_figure

    given = pairs(detector, "--detector")
    try:
        with progress_bars() as progress:
            result = gw.compensate(controls, detectors=given, spectral=spectral, progress=progress)
    except DetectorError as error:
        option = shlex.quote(f"{error.control}=DETECTOR")
        raise gw.InputError(
            f"{error.problem} Leave it out, or say which is its own: --detector {option}."
        ) from None
    figure = Output(output.parent / f"{output.stem}.png", "a compensation figure", result.inputs)
    figure.file()  # Refused now, so that a new matrix never lies beside an old picture.
    result.save(output)
    write_figure(result, figure)

    show_table(
        ["control", "detector", "chosen by", "positives", "stain index", "negatives", "flags"],
        (_row(name, control) for name, control in result.controls.items()),
    )
    for note in result.notes:
        say(note)
    say(f"The matrix is in {output}, and its plots in {figure.path}.")
    say(f"To use it: --compensation {shlex.quote(str(output))}")
    finish(result.failures)


def _row(name: str, control: "gw.Control") -> list[str | int | None]:
    index = None if control.stain_index is None else round(min(control.stain_index, 1e6))
    return [
        name,
        control.detector or f"({control.role})",
        control.chosen_by,
        control.positives,
        index,
        "own" if control.negatives_from == name else control.negatives_from,
        ", ".join(control.flags),
    ]
