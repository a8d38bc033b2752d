"""The `remove` command."""

import shlex
from typing import Annotated

from typer import Argument, Option

import gatewright as gw
from gatewright.cli.arguments import RunArgument
from gatewright.cli.console import say
from gatewright.cli.summaries import show_not_gated
from gatewright.data.wording import some_of


def remove(
    run: RunArgument,
    names: Annotated[list[str], Argument(metavar="NAME...", help="The samples' names in the run.")],
    undo: Annotated[bool, Option("--undo", help="Bring back samples that were removed.")] = False,
) -> None:
    """Take samples out of a run. Their gates and edits are kept, so this can be undone."""
    found = gw.remove_samples(run, names, undo=undo)
    if undo:
        say(f"Brought back {some_of(found)}.")
        show_not_gated(gw.load_run(run))
    else:
        command = shlex.join(["gatewright", "remove", str(run), *found, "--undo"])
        say(f"Removed {some_of(found)}. To undo that: {command}")
