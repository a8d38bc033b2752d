"""Writing files whole or not at all, and never over an input."""

import csv
import itertools
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gatewright.core.errors import InputError
from gatewright.core.gating import Gating


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A hidden file to write to, which takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}.partial{path.suffix}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def claim_folder(folder: Path, index: str, others: Iterable[str]) -> None:
    """Refuse a folder where writing would replace files that are not an earlier such output."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder to write to.")
    for name in others:
        if (folder / name).exists() and not (folder / index).exists():
            raise InputError(f"{folder / name} would be overwritten. Choose another folder.")


def protect_inputs(gating: Gating, targets: Iterable[Path]) -> None:
    """Refuse targets that are the gating's own samples or gate file."""
    inputs = [source.path for source in gating.cohort.sources.values() if source.path]
    inputs += [Path(gating.provenance["gates"])] if "gates" in gating.provenance else []
    identities = {_identity(path) for path in inputs if path.exists()}
    for target in targets:
        if target.exists() and _identity(target) in identities:
            raise InputError(f"{target} is an input and would be overwritten. Write elsewhere.")


def sample_files(gating: Gating, folder: Path, suffix: str) -> dict[str, Path]:
    """For each gated sample, a file of its own inside `folder`, named after it."""
    claim_folder(folder, "", ())
    files = {name: folder / (re.sub(r"^\.|[/\\\0]", "_", name) + suffix) for name in gating.samples}
    if len({path.name.casefold() for path in files.values()}) < len(files):
        raise InputError("Two samples would be written to one file. Give them distinct names.")
    protect_inputs(gating, files.values())
    return files


def as_text_cell(text: str) -> str:
    """Text for a CSV cell, with an apostrophe where a spreadsheet would see a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table atomically. `None` and NaN leave their cells empty."""
    with atomic_path(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        for row in itertools.chain([header], rows):
            writer.writerow(
                as_text_cell(c) if isinstance(c, str) else c if c == c else "" for c in row
            )


def replace_only_own_table(path: Path, header: Sequence[str]) -> None:
    """Refuse a path that holds anything but an earlier table with this header."""
    if path.exists():
        with path.open("rb") as file:
            if file.readline(1 << 16).rstrip() != ",".join(header).encode():
                raise InputError(f"{path} holds something else and would be lost. Write elsewhere.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
