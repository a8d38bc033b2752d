"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import gatewright as gw
from gatewright.cli.console import say

GATES_HELP = "A FlowJo workspace, Gating-ML, a run, or a gating_structure.csv for labelled events."

SampleArguments = Annotated[
    list[str], Argument(metavar="SAMPLE...", help="FCS files or tables, folders or patterns.")
]
RunArgument = Annotated[Path, Argument(metavar="RUN", help="A folder that holds a run.")]
RunOutput = Annotated[Path, Option("--output", "-o", metavar="RUN", help="The folder to write.")]
GatesOption = Annotated[Path, Option("--gates", metavar="GATES", help=GATES_HELP)]
Metadata = Annotated[
    Path | None, Option(metavar="SHEET", help="A CSV or xlsx sample sheet, with a row per sample.")
]
# A copy of the names in learn/methods/registry.py, which is too slow to import for --help.
Method = Annotated[
    Literal["auto", "align", "mixture", "unet", "unito", "static"],
    Option(
        help="How gates are placed. auto uses pretrained alignment, and lets a gate that "
        "encloses a cluster follow it."
    ),
]
Rename = Annotated[
    list[str] | None,
    Option(metavar="OLD=NEW", help="Rename a marker or channel of the samples. Can be repeated."),
]
Scales = Annotated[
    list[str] | None,
    Option(
        "--scale",
        metavar="MARKER=SCALE",
        help="The scale to use if the gates give none: linear, log, arcsinh:5, logicle or biex. "
        "Use '*' for all markers.",
    ),
]
Compensation = Annotated[
    Path | None,
    Option(metavar="MATRIX.csv", help="Use this spillover matrix instead of any other."),
]
Transformed = Annotated[
    list[str] | None,
    Option(
        metavar="MARKER=TRANSFORM",
        help="What was done to a table's values: arcsinh:COFACTOR, logicle:WIDTH, log10 or none. "
        "'*' is all markers.",
    ),
]
Populations = Annotated[
    list[str] | None,
    Option("--population", metavar="NAME", help="Use only this population and those above it."),
]
Lock = Annotated[
    list[str] | None, Option(metavar="NAME", help="Never move this population's gate.")
]
Pictures = Annotated[
    bool, Option("--pictures", help="Also draw each sample's gates, in RUN/pictures.")
]
Manual = Annotated[
    Path | None, Option(metavar="GATES", help="Gates drawn by hand, to show beside the run's.")
]


def unfinished(gating: "gw.Gating") -> dict[str, str]:
    """As failures, the samples that a stopped job left out of a run."""
    return {name: gating.failures[name] for name in gating.unfinished}


def pairs(given: list[str] | None, option: str) -> dict[str, str]:
    """Repeated `NAME=VALUE` options as a mapping."""
    parsed = {}
    for each in given or ():
        name, _, value = (part.strip() for part in each.partition("="))
        if not name or not value:
            raise gw.InputError(f"{option} needs two parts joined by '=', not '{each}'.")
        parsed[name] = value
    return parsed


def open_cohort(
    samples: list[str],
    rename: list[str] | None,
    scale: list[str] | None,
    compensation: Path | None,
    transformed: list[str] | None = None,
) -> "gw.Cohort":
    names, scales = pairs(rename, "--rename"), pairs(scale, "--scale")
    if names or scales:
        from gatewright.data.adjustments import unmatched

        for name in unmatched([*names, *scales], gw.read_cohort(samples), names.values()):
            say(f"No sample has '{name}', so its --rename or --scale does nothing.")
    declared = pairs(transformed, "--transformed")
    return gw.read_cohort(
        samples, rename=names, scales=scales, compensation=compensation, transformed=declared
    )
