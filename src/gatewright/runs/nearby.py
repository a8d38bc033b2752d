"""Sample files that lie beside a run's own, and that it does not have."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.data.names import natural_key
from gatewright.formats.sample_names import find_files
from gatewright.runs.folder import RUN_FILE
from gatewright.runs.study import Study

# Folders that are looked into. A project on a slow network drive may have thousands.
_MAX_FOLDERS = 200


def nearby_folders(study: Study) -> dict[Path, int]:
    """The samples' folders and those beside them, each with its number of new files."""
    known = {record.file.path for record in study.records.values() if record.file}
    kinds, own = {path.suffix.lower() for path in known}, sorted({path.parent for path in known})
    folders = dict.fromkeys(own)
    for above in islice(dict.fromkeys(folder.parent for folder in own), _MAX_FOLDERS):
        with suppress(OSError):
            beside = (each for each in above.iterdir() if not each.name.startswith("."))
            folders |= dict.fromkeys(sorted(beside, key=lambda each: natural_key(each.name)))
    found = {}
    for folder in islice(folders, _MAX_FOLDERS):
        with suppress(InputError, OSError):
            if folder.is_dir() and not (folder / RUN_FILE).exists():
                files = (each for each in find_files(folder) if each.suffix.lower() in kinds)
                found[folder] = sum(each not in known for each in files)
    return {folder: count for folder, count in found.items() if count}
