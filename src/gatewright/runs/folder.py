"""A run's folder: its lock, its format, and the files that are derived from its study."""

import hashlib
import json
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gatewright.data.errors import BusyError, InputError
from gatewright.formats.atomic import (
    atomic_path,
    explaining_write_errors,
    remove_drafts,
    unused_path,
)
from gatewright.formats.documents import from_later_release, refusing_damage
from gatewright.formats.output import (
    HIDDEN_FOLDER,
    Output,
    file_digest,
    file_name_for,
    refuse_file,
)
from gatewright.runs.database import FORMAT_VERSION
from gatewright.runs.tables import TABLE_FILES, table_digest

RUN_FILE = "run.json"
STORE_FILE = "run.sqlite"
SEARCH_FILES = (
    "gates.xml",
    "steps.csv",
    "curve.csv",
    "vertices.csv",
    "by_sample.csv",
    "steps.png",
    "heat_map.png",
    "sort_sheet.pdf",
)
# The same sheets, each named after its target.
SORT_SHEETS = "sort_sheet_*.pdf"
SEARCH_RESULT = "a result of a gate search"
CHECK_PICTURES = "checks"
PICTURE = "a png export"
_WAIT_SECONDS = 3

TableContents = Mapping[str, list[str] | None]


class RunFolder:
    """`run.json` marks the folder as a run and states its format. Formats 1 and 2 are all in it."""

    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name in (RUN_FILE, STORE_FILE) and path.is_file() else path
        self.run_file, self.store_file = self.path / RUN_FILE, self.path / STORE_FILE

    def exists(self) -> bool:
        return self.run_file.is_file() or self.store_file.is_file()

    def format_version(self) -> int:
        if not self.run_file.is_file():
            return FORMAT_VERSION
        content = self.run_file.read_bytes()
        with refusing_damage(self.run_file):
            version = int(json.loads(content)["format_version"])
        if version > FORMAT_VERSION:
            raise from_later_release(self.run_file)
        return version

    def write_run_file(self) -> None:
        """Earlier releases read this too, and so know not to replace the run."""
        with atomic_path(self.run_file) as draft:
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, "store": STORE_FILE}))

    def refuse_foreign_files(self) -> None:
        """Refuse a folder in which a new run would replace someone's files."""
        refuse_file(self.path)
        for file in () if self.exists() else (self.path / name for name in TABLE_FILES):
            if file.exists():
                raise InputError(f"{file} would be overwritten. Choose another folder.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. The lock ends with its process, however that ends."""
        self.refuse_foreign_files()
        hidden = self.path / HIDDEN_FOLDER
        made = next((each for each in (self.path, hidden) if not each.exists()), None)
        try:
            with explaining_write_errors(self.path):
                hidden.mkdir(parents=True, exist_ok=True)
                lock = FileLock(hidden / "lock").acquire(_WAIT_SECONDS)
        except Timeout:
            raise BusyError(
                f"Another Gatewright is writing to {self.path}. Try again when it has finished."
            ) from None
        try:
            with lock:
                remove_drafts(self.path, (".sqlite", ".json"))
                yield
        finally:
            if made and not self.exists():  # Nothing came of it, so nothing is left behind.
                shutil.rmtree(hidden, ignore_errors=True)
                with suppress(OSError):
                    made.rmdir()

    @contextmanager
    def replacing_tables(self, contents: TableContents, ours: Collection[str]) -> Iterator[str]:
        """Replace the tables if the block succeeds. It starts only if they can be replaced.

        A table whose digest is not among `ours` was saved by someone, and is moved aside. The
        block is given the digests that the tables may have from then on, to store.
        """
        new = {name: table_digest(each) for name, each in contents.items() if each}
        digests = list(new.values())
        with ExitStack() as drafts:
            for name, content in contents.items():
                path = self.path / name
                with explaining_write_errors(path):
                    if path.is_file():
                        if (digest := file_digest(path)) == new.get(name):
                            continue
                        path.replace(path)  # On Windows this fails while Excel has the file open.
                        if digest in ours:
                            digests.append(digest)
                        else:
                            path.rename(unused_path(path.with_stem(f"{path.stem}-edited")))
                    if content is None:
                        path.unlink(missing_ok=True)
                    else:
                        with drafts.enter_context(atomic_path(path)).open("wb") as draft:
                            draft.writelines(map(str.encode, content))
            yield " ".join(digests)

    def tables_differ(self, contents: TableContents, ours: Collection[str]) -> bool:
        """Whether a table is missing, or is an older one of ours. An edited one may stay."""
        for name, content in contents.items():
            path = self.path / name
            digest = file_digest(path) if path.is_file() else None
            if content and digest in (None, *ours) and digest != table_digest(content):
                return True
        return False

    def derived_files(self, samples: Collection[str]) -> Iterator[tuple[Output, list[Path]]]:
        """The pictures of these samples, and a search's files, as far as they exist."""
        pictures = self.path / "pictures"
        files = [pictures / file_name_for(n, ".png") for n in samples] if pictures.is_dir() else []
        # Every sample has a part in what is usual, so any change can outdate a check's picture.
        files += (pictures / CHECK_PICTURES).glob("*.png")
        yield Output(pictures, PICTURE), list(filter(Path.is_file, files))
        searched = [*(self.path / name for name in SEARCH_FILES), *self.path.glob(SORT_SHEETS)]
        for path in filter(Path.is_file, searched):
            yield Output(path, SEARCH_RESULT), [path]

    def remove_derived_files(self, samples: Collection[str], inputs: Collection[Path]) -> None:
        """Remove what shows these samples' former gates, unless someone has edited it."""
        for output, files in self.derived_files(samples):
            for file in files:
                if output.kind_of(file) and file.resolve() not in inputs:
                    with explaining_write_errors(file):
                        file.unlink()

    def checksum(self) -> str:
        """The SHA-256 of the file that holds the study."""
        return file_digest(self.store_file if self.store_file.is_file() else self.run_file)


def checksum(path: Path | None) -> str:
    """The SHA-256 of a file, a run or a folder of Gating-ML. Empty if there is none."""
    if path and RunFolder(path).exists():
        return RunFolder(path).checksum()
    if path and path.is_dir():
        digests = [f"{file.name} {file_digest(file)}" for file in sorted(path.glob("*.xml"))]
        return hashlib.sha256(ascii(digests).encode()).hexdigest()
    return file_digest(path) if path and path.is_file() else ""
