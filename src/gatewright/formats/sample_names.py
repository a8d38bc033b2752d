"""Finding sample files, and naming the samples after them."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.data.names import FCS, TABLE, natural_key, natural_sort, sample_name, text_key

_NOT_SAMPLES = {"gating_structure", "samples", "metadata", "populations", "readme"}
_TABLE_OF_RUN = re.compile(r"(populations|quality|edits)(-edited.*)?\.csv")


def find_files(entry: str | os.PathLike[str]) -> list[Path]:
    """The sample files that a file, folder or pattern stands for."""
    path = Path(os.path.expanduser(entry))  # noqa: PTH111
    if path.is_dir():
        if found := _samples_in(path):
            return found
        raise InputError(
            f"{path} holds no FCS files or tables. For subfolders, give '{path}/**/*.fcs'."
        )
    if path.exists() or not re.search(r"[*?[]", str(path)):
        return [path]
    matches = map(Path, natural_sort(glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if found := [p for each in matches for p in (_samples_in(each) if each.is_dir() else [each])]:
        return found
    raise InputError(f"No file matches {entry}.")


def _samples_in(folder: Path) -> list[Path]:
    """The folder's FCS files. Tables beside those are sheets or labels, not samples."""
    files = [p for p in folder.iterdir() if not p.name.startswith(".") and not p.is_dir()]
    if (folder / "run.json").exists():
        files = [path for path in files if not _TABLE_OF_RUN.fullmatch(path.name)]
    files.sort(key=lambda path: natural_key(path.name))
    return [path for path in files if FCS.search(path.name)] or [
        path
        for path in files
        if TABLE.search(path.name) and sample_name(path.name).casefold() not in _NOT_SAMPLES
    ]


def name_files(paths: Iterable[Path]) -> dict[Path, str]:
    """Names that collide take their folders as a prefix, as many as tell them apart."""
    unique = dict.fromkeys(Path(os.path.abspath(path)) for path in paths)  # noqa: PTH100
    names = {path: sample_name(path.name) for path in unique}
    twins = Counter((path.parent, text_key(name)) for path, name in names.items())
    names = {p: p.name if twins[p.parent, text_key(n)] > 1 else n for p, n in names.items()}
    for level in range(max((len(path.parents) for path in names), default=0) - 1):
        # Within one folder, its name would tell nothing apart.
        uses = Counter(key for key, _ in {(text_key(n), p.parent) for p, n in names.items()})
        for path, name in names.items():
            if uses[text_key(name)] > 1 and level < len(path.parents) - 1:
                names[path] = f"{path.parents[level].name}_{name}"
    return names
