"""Giving a folder its store: an empty one, or one with the study of an older run."""

import hashlib
import shutil

from gatewright.formats.atomic import atomic_path, unused_path
from gatewright.formats.output import file_digest
from gatewright.runs.folder import RunFolder
from gatewright.runs.older_formats import is_older_output, older_undo_steps
from gatewright.runs.store import TABLE_DIGESTS, Snapshot, Store
from gatewright.runs.study import Study
from gatewright.runs.tables import Tables


def create_store(folder: RunFolder, study: Study) -> Snapshot:
    """`study` is what an older run there holds, if any. It stays whole until the last line."""
    is_older = folder.run_file.is_file()
    with atomic_path(folder.store_file) as draft:
        store = Store(draft, folder.path)
        store.create()
        with store.transaction() as transaction:
            if is_older:
                for time, before, after in older_undo_steps(folder.path, study):
                    transaction.keep_undo(time, before, after)
                transaction.set_state(TABLE_DIGESTS, _digests_of_tables(folder, study))
            revision = transaction.write(Snapshot(Study()), study)
    if is_older:
        for output, files in folder.derived_files(study.records):
            output.record(filter(is_older_output, files))
        kept = folder.run_file.with_stem(f"run-format-{folder.format_version()}")
        with atomic_path(unused_path(kept)) as draft:
            shutil.copyfile(folder.run_file, draft)
    folder.write_run_file()
    return Snapshot(study, revision)


def _digests_of_tables(folder: RunFolder, study: Study) -> str:
    """Of the tables as the older release wrote them, to tell them from ones that were edited."""
    contents = Tables().contents(study.gating)
    digests = [hashlib.sha256(each).hexdigest() for each in contents.values() if each]
    paths = (folder.path / name for name in contents)
    return " ".join(digests + [file_digest(p) for p in paths if p.is_file() and is_older_output(p)])
