"""Creating a run's SQLite store, either empty or from a run of an older format."""

import shutil

from gatewright.formats.atomic import atomic_path, unused_path
from gatewright.formats.output import file_digest
from gatewright.runs.database import TABLE_DIGESTS, Snapshot
from gatewright.runs.folder import RunFolder
from gatewright.runs.older_formats import is_older_output, older_undo_steps
from gatewright.runs.store import Store
from gatewright.runs.study import Study
from gatewright.runs.tables import Tables, table_digest


def create_store(folder: RunFolder, study: Study) -> Snapshot:
    """Create the store with `study` in it. An older run stays valid until `run.json` is written."""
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
    """The digests of the CSV files that an older release wrote, to tell them from edited ones."""
    contents = Tables().contents(study.gating)
    digests = [table_digest(each) for each in contents.values() if each]
    paths = (folder.path / name for name in contents)
    return " ".join(digests + [file_digest(p) for p in paths if p.is_file() and is_older_output(p)])
