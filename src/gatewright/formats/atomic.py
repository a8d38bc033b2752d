"""Writing a file whole or not at all."""

import errno
import itertools
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# Random bytes in a draft's name, so that two writers do not collide.
_DRAFT_NAME_BYTES = 6


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A hidden file to write to, which takes the place of `path` only once it is complete."""
    draft = path.with_name(f".{secrets.token_hex(_DRAFT_NAME_BYTES)}.partial{path.suffix}")
    try:
        with explaining_write_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def explaining_write_errors(path: Path) -> Iterator[None]:
    """Say in plain words that the disk is full, or that the file is locked or read-only."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(disk_full_message(path, error.strerror)) from None
        if isinstance(error, PermissionError) or error.errno == errno.EROFS:
            raise OSError(read_only_message(path)) from None
        raise


def disk_full_message(path: Path, cause: object) -> str:
    return f"{path} could not be written: {cause}. Nothing is lost. Make room, and try again."


def read_only_message(path: Path) -> str:
    return (
        f"{path} could not be written: it is read-only, or open in another program such as Excel. "
        "Close it there, or work on a copy."
    )


def remove_drafts(folder: Path, suffixes: tuple[str, ...]) -> None:
    """Remove drafts left by a killed writer. Call only while nothing else is writing there."""
    for suffix in suffixes:
        for draft in folder.glob(f".{'[0-9a-f]' * 2 * _DRAFT_NAME_BYTES}.partial{suffix}*"):
            draft.unlink(missing_ok=True)


def unused_path(
    path: Path, is_free: Callable[[Path], bool] = lambda path: not path.exists()
) -> Path:
    """The path, or else the first free one with a number added."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(filter(is_free, itertools.chain([path], numbered)))
