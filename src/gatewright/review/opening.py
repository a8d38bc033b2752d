"""From what the user named to a run to review: the run itself, or a new one on raw samples."""

from collections.abc import Mapping
from pathlib import Path

from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.transforms import Transform
from gatewright.formats.gate_files import is_gate_file
from gatewright.formats.samples import FilePath, read_cohort
from gatewright.learn.storage import MODEL_FILE
from gatewright.runs.intake import take_in
from gatewright.runs.run import Run


def run_to_review(
    source: Path,
    output: FilePath | None,
    sheet: FilePath | None,
    rename: Mapping[str, str] | None,
    compensation: Spillover | FilePath | None,
    transformed: Mapping[str, Transform | str] | None = None,
) -> Run:
    """A folder of samples that was reviewed before gets its run again, even if it has moved."""
    run = Run(source)
    if not run.folder.exists():
        _refuse_other_things(source)
        samples = read_cohort(
            source, rename=rename, compensation=compensation, transformed=transformed
        )
        run = Run(output or f"{source.resolve().name}-run")
        # Many folders have one name, so a run that was not asked for must be this folder's.
        if (
            not output
            and run.study.records
            and len(take_in(run.study, samples).new) == len(samples)
        ):
            raise InputError(f"{run.path} is a run of other samples. Name a folder with -o.")
        run.add_files(samples)
    elif output or rename or compensation or transformed:
        raise InputError(
            "-o, --rename, --compensation and --transformed go with a folder of samples, not a run."
        )
    if sheet:
        run.set_sheet(Path(sheet))
    return run


def _refuse_other_things(source: Path) -> None:
    if (source / MODEL_FILE).exists():
        raise InputError(f"{source} is a model. Review the run that `gatewright predict` makes.")
    if is_gate_file(source):
        raise InputError(
            f"{source} holds gates and no run. Make one: gatewright apply {source} FOLDER -o RUN"
        )
