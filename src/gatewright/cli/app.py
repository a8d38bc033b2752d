"""The `gatewright` command."""

import gc
import sys
from typing import Annotated

import typer

import gatewright
from gatewright.cli import (
    compare,
    compensate,
    demo,
    evaluate,
    export,
    gating,
    inspection,
    plot,
    remove,
    report,
    review,
    search,
    table,
    training,
    validation,
)
from gatewright.cli.console import escape_unprintable, say
from gatewright.data.errors import InputError

# Far above Python's default, since loading the libraries makes many objects and little garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    inspection.inspect,
    gating.clean,
    compensate.compensate,
    gating.apply,
    training.train,
    gating.predict,
    remove.remove,
    training.suggest,
    review.review,
    search.find_gates,
    evaluate.evaluate,
    validation.cross_validate,
    validation.consensus,
    table.table,
    compare.compare,
    plot.plot,
    report.report,
    export.export,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"gatewright {gatewright.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Learn a cytometry gate tree from a few gated samples, and gate the rest."""


def main(arguments: list[str] | None = None) -> None:
    # Collect garbage less often, for a quicker start.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    escape_unprintable()
    try:
        app(arguments, prog_name="gatewright")
    except (InputError, OSError) as error:
        say(f"Error: {error}", error=True)
        sys.exit(1)
