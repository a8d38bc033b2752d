"""Opening the run to review, or starting one on a folder of samples."""

from collections.abc import Mapping
from pathlib import Path

from gatewright.clean.checks.measuring import measure_ungated
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.transforms import Transform
from gatewright.formats.gate_files import is_gate_file
from gatewright.formats.samples import FilePath, read_cohort
from gatewright.formats.tables.pages import TableLike
from gatewright.learn.sample_changes import rename_markers
from gatewright.learn.storage import MODEL_FILE
from gatewright.runs.intake import take_in
from gatewright.runs.run import Run


def open_run(
    source: Path,
    output: FilePath | None,
    sheet: TableLike | None,
    rename: Mapping[str, str] | None,
    compensation: Spillover | TableLike | None,
    transformed: Mapping[str, Transform | str] | None = None,
) -> Run:
    """Open or start a run. A folder that was reviewed before gets its run back, even if moved."""
    run = Run(source)
    if not run.folder.exists():
        _refuse_model_or_gate_file(source)
        samples = read_cohort(
            source, rename=rename, compensation=compensation, transformed=transformed
        )
        run = Run(output or f"{_folder_name(source)}-run")
        # Different folders can have the same name, so check that the default run is this one's.
        if (
            not output
            and run.study.records
            and len(take_in(run.study, samples).new) == len(samples)
        ):
            raise InputError(f"{run.path} is a run of other samples. Name a folder with -o.")
        run.add_files(samples, sheet, measure_ungated)
    elif output or compensation is not None or transformed:
        raise InputError(
            "-o, --compensation and --transformed go with a folder of samples, not a run."
        )
    else:
        if sheet is not None:
            run.set_sheet(sheet)
        if rename:
            run.edit(lambda study: rename_markers(study, rename))
    return run


def _folder_name(source: Path) -> str:
    """For a pattern such as `study/**/*.fcs`, the folder that it starts in."""
    return next(each for each in (source, *source.parents) if each.exists()).resolve().name


def _refuse_model_or_gate_file(source: Path) -> None:
    if (source / MODEL_FILE).exists():
        raise InputError(f"{source} is a model. Review the run that `gatewright predict` makes.")
    if is_gate_file(source):
        raise InputError(
            f"{source} holds gates and no run. Make one: gatewright apply {source} FOLDER -o RUN"
        )
