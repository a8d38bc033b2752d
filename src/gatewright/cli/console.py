"""Messages, tables and progress bars. Users' names are always printed as plain text."""

import errno
import io
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import typer

from gatewright.data.options import with_flags
from gatewright.data.progress import Progress, silent
from gatewright.data.wording import some_of
from gatewright.gates.results import Cell

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str, *, error: bool = False) -> None:
    """Print a line. If the reader has gone, as after `| head`, the command still finishes."""
    stream = sys.stderr if error else sys.stdout
    try:
        print(_CONTROL.sub(" ", with_flags(text)), file=stream, flush=True)
    except OSError as failure:
        if failure.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second.
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def escape_unprintable() -> None:
    """Print escape codes for letters that the console lacks, such as Greek in cp1252."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def show_table(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Aligned columns that never cut a name short, so that the output can be searched."""
    rows = list(rows)
    numeric = [any(isinstance(row[i], int | float) for row in rows) for i in range(len(header))]
    lines = [list(header), *([_text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        say("  ".join(c.rjust(w) if right else c.ljust(w) for c, w, right in cells).rstrip())


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.3f}"
    return f"{cell:,}" if isinstance(cell, int) else (cell or "").replace("\n", " ")


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show a progress bar for each task, if there is a terminal."""
    # What goes wrong on a cluster is told once, in our own words.
    logging.getLogger("distributed.client").disabled = True
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def report(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task)
            bars.update(tasks[task], completed=done, total=total)

        yield report


def finish(failures: Mapping[str, str]) -> None:
    """Name what failed, and end with status 1 if anything did."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in failures.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        # A reason names a file, and several batches may each have a file of that name.
        is_plain = all(name in reason for name in names)
        whose = "" if is_plain else f" This concerns {some_of(names)}."
        say(f"Error: {reason}{whose}", error=True)
    if failures:
        raise typer.Exit(1)
