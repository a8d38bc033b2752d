"""Files that the page sends. Each gets a new folder in the run, so none replaces another."""

import re
import unicodedata
from pathlib import Path
from typing import Literal

from gatewright.data.errors import InputError
from gatewright.formats.atomic import explaining_write_errors

UploadKind = Literal["control", "table"]

# Megabytes. A control rarely has more than 30, and a sheet of 10,000 samples about 2.
MAX_MEGABYTES: dict[UploadKind, int] = {"control": 200, "table": 20}
_SUFFIXES = {"control": (".fcs", ".lmd"), "table": (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")}
# Bytes of a name. File systems allow 255.
_MAX_NAME_BYTES = 200
_NOT_PORTABLE = re.compile(r'[/\\:*?"<>|]|^(?=(|con|prn|aux|nul|com\d|lpt\d)\.)', re.IGNORECASE)
_PARTIAL = ".partial"


class Uploads:
    """A file arrives in parts, since a request is small. It gets its name once it is whole."""

    def __init__(self, run: Path) -> None:
        self.folder = run / "uploads"

    def receive(
        self, kind: UploadKind, name: str, size: int, number: int | None, offset: int, part: bytes
    ) -> int:
        """Add a part of a file. The first part has no `number`, and is given one."""
        name = _checked_name(kind, name, size)
        with explaining_write_errors(self.folder):
            number = self._start() if number is None else number
            draft = self.folder / str(number) / _PARTIAL
            if not draft.is_file() or draft.stat().st_size != offset or offset + len(part) > size:
                raise InputError(f"Part of {name} did not arrive. Choose the file again.")
            with draft.open("ab") as file:
                file.write(part)
            if offset + len(part) == size:
                draft.rename(draft.with_name(name))
        return number

    def __getitem__(self, number: int) -> Path:
        if not (files := list((self.folder / str(number)).glob("[!.]*"))):
            raise InputError("That file is no longer there. Choose it again.")
        return files[0]

    def controls(self) -> list[Path]:
        files = self.folder.glob("*/[!.]*")
        return [file for file in files if file.suffix.lower() in _SUFFIXES["control"]]

    def _start(self) -> int:
        self.folder.mkdir(exist_ok=True)
        taken = (int(each.name) for each in self.folder.iterdir() if each.name.isdecimal())
        number = max(taken, default=0) + 1
        (self.folder / str(number)).mkdir()
        (self.folder / str(number) / _PARTIAL).touch()
        return number


def _checked_name(kind: UploadKind, given: str, size: int) -> str:
    """The name to store a file under. Raises if the file is of the wrong kind or size."""
    printable = "".join(c for c in given if not unicodedata.category(c).startswith("C"))
    name = _NOT_PORTABLE.sub("_", printable)
    if not name.lower().endswith(_SUFFIXES[kind]):
        *others, last = _SUFFIXES[kind]
        endings = f"{', '.join(others)} or {last}"
        raise InputError(f"Choose a file that ends in {endings}, not {name}.")
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise InputError(f"The name {name[:40]}... is too long. Give the file a shorter one.")
    if not size:
        raise InputError(f"{name} is empty. Save it again.")
    if size > MAX_MEGABYTES[kind] << 20:
        raise InputError(
            f"{name} has {size / 2**20:,.0f} MB, and the limit is {MAX_MEGABYTES[kind]} MB."
        )
    return name
