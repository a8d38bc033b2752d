"""Writing exports, and never over an input or over what someone else saved.

The checksum of each file that an export wrote is kept in a hidden folder beside the export. A file
is replaced only if it still has that checksum, and only by the same kind of export. A large file's
checksum covers its start, its size and its time of saving, so that gigabytes are not read again.
"""

import hashlib
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from gatewright.data.errors import InputError
from gatewright.data.names import text_key
from gatewright.data.threads import worker_pool
from gatewright.formats.atomic import atomic_path
from gatewright.gates.gating import Gating

HIDDEN_FOLDER = ".gatewright"
_PART_OF_RUN = re.compile(r"run\.(json|sqlite)|(populations|edits)\.csv", re.IGNORECASE)
# Up to this size a file is read whole, and so is recognised after copying too.
_MAX_READ_WHOLE = 64 << 20
_SAVED_AT = "@"
_Record = dict[str, tuple[str, str]]


class Output:
    """The file or folder that one export writes.

    Parameters
    ----------
    kind
        What is written there, in words that can follow "is" in a message: "a report".
    inputs
        Files that must not be replaced, whoever wrote them.
    removed
        Samples that are out of the run. Their files of an earlier export are deleted.
    """

    def __init__(
        self, path: Path, kind: str, inputs: Iterable[Path] = (), removed: Iterable[str] = ()
    ) -> None:
        self.path, self.kind, self._removed = path, kind, list(removed)
        self._inputs = list(inputs)
        self._claimed: dict[Path, None] = {}
        self._record_file = path.parent / HIDDEN_FOLDER / "outputs" / (path.name or "this folder")

    def file(self) -> Path:
        """The path, as one file that is safe to write."""
        self.claim([self.path])
        return self.path

    def sample_files(
        self, names: Iterable[str], ending: str, folder: Path | None = None
    ) -> dict[str, Path]:
        """For each sample, a file of its own that is safe to write, in the path or in `folder`."""
        folder = folder or self.path
        refuse_file(folder)
        files = {name: folder / file_name_for(name, ending) for name in names}
        owners: dict[str, str] = {}
        for name, file in files.items():
            if (other := owners.setdefault(text_key(file.name), name)) != name:
                raise InputError(f"'{other}' and '{name}' would both be written to {file}.")
        self.claim(files.values())
        for file in (folder / file_name_for(name, ending) for name in self._removed):
            is_stale = file not in self._claimed and self.kind_of(file) == self.kind
            if is_stale and file_id(file) not in self._input_ids:
                file.unlink()
        return files

    def claim(self, files: Iterable[Path]) -> None:
        """Reserve files for writing. Raises unless each is new, or an unmodified earlier export."""
        files = list(files)
        for file in files:
            if file.exists() and file_id(file) in self._input_ids:
                raise InputError(f"{file} is an input and would be overwritten. Write elsewhere.")
            if _PART_OF_RUN.fullmatch(file.name) and file.with_name("run.json").exists():
                raise InputError(f"{file} is part of a run. Write elsewhere.")
            if file.is_dir():
                raise InputError(f"{file} is a folder. Give the name of a file to write.")
        existing = [file for file in files if file.exists()]
        for file, kind in zip(existing, _for_each(self.kind_of, existing), strict=True):
            if kind != self.kind:
                what = f"is {kind}" if kind else "was saved or copied by another program"
                raise InputError(
                    f"{file} {what}, and would be lost. Write elsewhere, or delete it first."
                )
        self._claimed |= dict.fromkeys(files)

    def kind_of(self, file: Path) -> str | None:
        """The kind of export that wrote a file. None if none did, or if it has been modified."""
        kind, written = self._record.get(self._key(file), (None, ""))
        if kind and file.is_file() and _checksum(file, whole=_SAVED_AT not in written) == written:
            return kind
        return None

    def record(self, files: Iterable[Path] = ()) -> None:
        """Note the checksums of the claimed files, and of these, as they are now."""
        written = [file for file in (*self._claimed, *files) if file.is_file()]
        # Failing to write the record is safe: the next export here is then refused.
        with suppress(OSError):
            for file, checksum in zip(written, _for_each(_checksum, written), strict=True):
                self._record[self._key(file)] = self.kind, checksum
            if written:
                with atomic_path(self._record_file) as draft:
                    draft.write_bytes(TypeAdapter(_Record).dump_json(self._record))

    def _key(self, file: Path) -> str:
        return file.relative_to(self.path.parent).as_posix()

    @cached_property
    def _record(self) -> _Record:
        with suppress(OSError, ValueError):
            return TypeAdapter(_Record).validate_json(self._record_file.read_bytes())
        return {}

    @cached_property
    def _input_ids(self) -> set[tuple[int, int]]:
        stored = [file for path in self._inputs if path.is_dir() for file in path.glob("run.*")]
        return {file_id(path) for path in (*self._inputs, *stored) if path.exists()}


@contextmanager
def writing(gating: Gating, path: Path, kind: str, also: Iterable[Path] = ()) -> Iterator[Output]:
    """An export of a gating. Its samples and gate files, and `also`, count as inputs."""
    samples = filter(None, gating.cohort.paths.values())
    output = Output(path, kind, [*samples, *gating.provenance.sources, *also], gating.removed)
    try:
        yield output
    finally:
        output.record()


def _for_each(read: Callable[[Path], str | None], files: list[Path]) -> list[Any]:
    """Threads take longer to set up than one file takes to read."""
    if len(files) < 2:
        return list(map(read, files))
    with worker_pool() as pool:
        return list(pool.map(read, files))


def refuse_file(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder to write to.")


def file_name_for(sample: str, ending: str) -> str:
    return re.sub(r"^\.|[/\\\0]", "_", sample) + ending


def file_digest(path: Path) -> str:
    """The file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(path: Path, *, whole: bool = False) -> str:
    """A CRC and the size. Unless `whole`, a large file's time stands for all but its start."""
    status, checksum, block = path.stat(), 0, memoryview(bytearray(1 << 18))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(block):
            checksum = zlib.crc32(block[:size], checksum)
            if status.st_size > _MAX_READ_WHOLE and not whole:
                return f"{checksum:08x}-{status.st_size}{_SAVED_AT}{status.st_mtime_ns}"
    return f"{checksum:08x}-{status.st_size}"


def file_id(path: Path) -> tuple[int, int]:
    """The device and inode, which are the same for every path to one file."""
    status = path.stat()
    return status.st_dev, status.st_ino
