"""The files that the page may choose compensation controls from. It can name no others."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gatewright.data.names import natural_key, sample_name
from gatewright.data.sample import SampleFile
from gatewright.review.uploads import Uploads
from gatewright.runs.study import Study

IN_RUN = "Samples of this run"
UPLOADED = "Uploaded"
# An FMO or isotype control has several dyes, and a bare "control" is as often a healthy donor.
_NAMED_AS_CONTROL = re.compile(
    r"(?<![a-z])(comps?|compensations?|comp[\W_]?beads?|single[\W_]?(stain|colou?r)[a-z]*"
    r"|unstained|reference group)(?![a-z])",
    re.IGNORECASE,
)
# The samples' folders whose neighbours are listed, the neighbours, and the files of each.
_MAX_SAMPLE_FOLDERS = 10
_MAX_NEIGHBOURS = 50
_MAX_FILES = 500


@dataclass(frozen=True)
class Candidate:
    """`place` is its folder in words. `is_likely` says that it is named as controls are."""

    name: str
    place: str
    file: SampleFile
    is_likely: bool


def find_candidates(study: Study, uploads: Uploads) -> dict[str, Candidate]:
    """The run's samples, the uploads, and the FCS files in and beside the samples' folders."""
    files = {name: record.file for name, record in study.records.items() if record.file}
    found = {
        f"sample:{name}": Candidate(name, IN_RUN, file, _is_likely(file.path))
        for name, file in files.items()
    }
    for path in sorted(uploads.controls(), key=lambda each: natural_key(each.parent.name)):
        name = sample_name(path.name)
        found[f"upload:{path.parent.name}"] = Candidate(name, UPLOADED, SampleFile(path), False)
    own = {file.path for file in files.values()}
    for folder in _neighbours(list(dict.fromkeys(file.path.parent for file in files.values()))):
        for path in (each for each in _fcs_files(folder) if each not in own):
            name, place = sample_name(path.name), f"Folder {folder.parent.name}/{folder.name}"
            found[f"file:{path}"] = Candidate(name, place, SampleFile(path), _is_likely(path))
    return found


def _is_likely(path: Path) -> bool:
    return any(_NAMED_AS_CONTROL.search(each) for each in (path.stem, path.parent.name))


def _neighbours(folders: list[Path]) -> list[Path]:
    """These folders and their parents, with the folders in each. Likely names come first."""
    near = dict.fromkeys(f for each in folders[:_MAX_SAMPLE_FOLDERS] for f in (each, each.parent))
    inside = (entry for folder in near for entry in _entries(folder) if entry.is_dir())
    likely = sorted(inside, key=lambda f: not re.search("comp|control|stain", f.name.lower()))
    return list(dict.fromkeys([*near, *likely]))[:_MAX_NEIGHBOURS]


def _fcs_files(folder: Path) -> Iterator[Path]:
    files = (each for each in _entries(folder) if each.suffix.lower() in (".fcs", ".lmd"))
    return islice(files, _MAX_FILES)


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):  # Someone else's folder, which may not be read.
        return sorted(folder.glob("[!.]*"), key=lambda each: natural_key(each.name))
    return []
