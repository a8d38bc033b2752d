"""Finding a run's sample files after the run has been moved or copied."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.formats.documents import StoredPath
from gatewright.formats.samples import open_sample
from gatewright.runs.study import SampleRecord

# Files opened per folder to check that it holds the run's samples. One match is enough.
_MAX_FILES_CHECKED = 8


def relocate(
    records: Mapping[str, SampleRecord], paths: Mapping[str, StoredPath], run: Path
) -> dict[str, SampleRecord]:
    """The new records of the samples that have moved with the run.

    It is decided for a folder at a time, so that a copy never reads some files of the original.
    """
    folders: dict[Path, dict[str, SampleRecord]] = {}
    for name, path in paths.items():
        record, beside = records[name], path.beside(run)
        if record.file and beside != record.file.path:
            moved = replace(record, file=replace(record.file, path=beside))
            folders.setdefault(record.file.path.parent, {})[name] = moved
    return {
        name: record
        for former, moved in folders.items()
        if _has_moved(former, list(moved.values()))
        for name, record in moved.items()
    }


def _has_moved(former: Path, moved: Sequence[SampleRecord]) -> bool:
    """Whether a folder of samples moved with the run.

    Names are not enough: the run alone may have moved, to a project whose files have the same ones.
    """
    present = [each for each in moved if each.file and each.file.path.is_file()]
    if not present or not former.exists():
        return bool(present)
    return any(map(is_in_its_file, present[:_MAX_FILES_CHECKED]))


def is_in_its_file(record: SampleRecord) -> bool:
    if not (record.file and record.gated):
        return False
    try:
        return not open_sample("", record.file).acquisition.conflict(record.gated.acquisition)
    except (InputError, OSError):
        return False
