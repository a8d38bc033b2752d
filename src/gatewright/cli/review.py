"""The `review` command."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gatewright as gw
from gatewright.cli.arguments import Compensation, Metadata, Rename, Transformed, pairs
from gatewright.cli.console import say


def review(
    run: Annotated[
        Path, Argument(metavar="RUN|FOLDER", help="A run, or a folder of samples to start one on.")
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="RUN",
            help="For a folder of samples: the run to write. By default, FOLDER-run.",
        ),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="By default, any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
    metadata: Metadata = None,
    rename: Rename = None,
    compensation: Compensation = None,
    transformed: Transformed = None,
) -> None:
    """Check and correct gates in the browser, worst first, or draw a new tree."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        gw.review(
            run,
            output=output,
            port=port,
            browser=browser,
            sheet=metadata,
            rename=pairs(rename, "--rename"),
            compensation=compensation,
            transformed=pairs(transformed, "--transformed"),
        ) as server,
    ):
        say(f"Open {server.address}")
        say(f"Edits are saved in {server.run} as you make them. Press Ctrl-C to stop.")
        server.wait()
