"""Writing files whole or not at all, and never over an input or a person's work."""

import csv
import errno
import io
import itertools
import os
import re
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.gates.gating import Gating

_STORED = re.compile(r"(run|model)\.json|(populations|edits)\.csv|.*\.safetensors", re.IGNORECASE)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A hidden file to write to, which takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}.partial{path.suffix}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        with suppress(OSError):  # Some network drives do not let times be set.
            os.utime(draft, ns=(draft.stat().st_atime_ns, _signed_time(draft)))
        draft.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        remedy = "Nothing is lost. Make room, and try again."
        raise OSError(
            error.errno, f"{path} could not be written: {error.strerror}. {remedy}"
        ) from None
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(*folders: Path) -> None:
    """Remove the JSON drafts that a killed writer left. No other writer may be at work."""
    for folder in folders:
        for draft in folder.glob(f".{'[0-9a-f]' * 12}.partial.json"):
            draft.unlink(missing_ok=True)


def _signed_time(path: Path) -> int:
    """The file's modification time, with its microseconds made a checksum of the rest.

    Any other program that saves the file breaks the checksum, whatever the format. That tells an
    untouched export, which may be replaced, from one that was edited in FlowJo or Excel since.
    """
    status = path.stat()
    seconds = status.st_mtime_ns // 10**9
    return seconds * 10**9 + 1000 * (zlib.crc32(b"%d %d" % (seconds, status.st_size)) % 999_999 + 1)


def is_untouched_output(path: Path) -> bool:
    return path.is_file() and path.stat().st_mtime_ns == _signed_time(path)


def refuse_to_replace(targets: Iterable[Path]) -> None:
    """Refuse targets that exist and are anything but our own output, untouched."""
    for target in targets:
        if target.is_dir():
            raise InputError(f"{target} is a folder. Give the name of a file to write.")
        if target.exists() and not is_untouched_output(target):
            raise InputError(
                f"{target} was saved or copied by another program, and would be lost. Write "
                "elsewhere, or delete it first."
            )


def unused_path(
    path: Path, is_free: Callable[[Path], bool] = lambda path: not path.exists()
) -> Path:
    """The path, or else the first free one with a number added."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(filter(is_free, itertools.chain([path], numbered)))


def claim_folder(folder: Path, index: str = "", others: Iterable[str] = ()) -> None:
    """Refuse a folder where writing would replace files that are not an earlier such output."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder to write to.")
    for name in others:
        if (folder / name).exists() and not (folder / index).exists():
            raise InputError(f"{folder / name} would be overwritten. Choose another folder.")


def gate_sources(gating: Gating) -> set[Path]:
    """The files that a gating's gates stem from."""
    return {Path(gating.provenance[k]) for k in ("gates", "workspace") if k in gating.provenance}


def protect_inputs(gating: Gating, targets: Iterable[Path], also: Iterable[Path] = ()) -> None:
    """Refuse targets that are the gating's own samples or gate file."""
    inputs = [source.path for source in gating.cohort.sources.values() if source.path]
    inputs += [*gate_sources(gating), *also]
    inputs += [file for path in inputs if path.is_dir() for file in path.glob("*.json")]
    identities = {_identity(path) for path in inputs if path.exists()}
    for target in targets:
        if target.exists() and _identity(target) in identities:
            raise InputError(f"{target} is an input and would be overwritten. Write elsewhere.")


def protect(gating: Gating, targets: Sequence[Path], also: Iterable[Path] = ()) -> None:
    """Refuse to export over an input, or over anything but an earlier, untouched export."""
    if existing := [target for target in targets if target.exists()]:
        protect_inputs(gating, existing, also)
        refuse_to_replace(existing)
        for target in existing:
            indexed = any(target.with_name(n).exists() for n in ("run.json", "model.json"))
            if indexed and _STORED.fullmatch(target.name):
                raise InputError(f"{target} is part of a run or model. Write elsewhere.")


def file_name_for(sample: str, suffix: str) -> str:
    return re.sub(r"^\.|[/\\\0]", "_", sample) + suffix


def sample_files(
    gating: Gating, folder: Path, suffix: str, names: Iterable[str] | None = None
) -> dict[str, Path]:
    """For each gated sample, a file of its own inside `folder` that is safe to write."""
    claim_folder(folder)
    files = {n: folder / file_name_for(n, suffix) for n in names or gating.samples}
    if len({path.name.casefold() for path in files.values()}) < len(files):
        raise InputError("Two samples would be written to one file. Give them distinct names.")
    protect(gating, list(files.values()))
    return files


def _as_text_cell(text: str) -> str:
    """Text for a CSV cell, with an apostrophe where a spreadsheet would see a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Rows of a table. `None` and NaN leave their cells empty."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_as_text_cell(c) if isinstance(c, str) else c if c == c else "" for c in row]
        for row in rows
    )
    return text.getvalue()


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_path(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        file.writelines(lines)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_lines(path, [csv_text([header]), csv_text(rows)])


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
