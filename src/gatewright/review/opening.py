"""From what the user named to a run to review: the run itself, or a new one on raw samples."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from gatewright.data.cohort import Cohort
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.sample import Adjustments, SampleFile
from gatewright.formats.samples import FilePath, open_sample, read_cohort
from gatewright.gates.gating import GatedSample, Gating
from gatewright.gates.strategy import ROOT, Strategy
from gatewright.runs.gate_sources import is_gate_file
from gatewright.runs.run_document import Run, RunWriter
from gatewright.runs.run_folder import RUN_FILE, RunFolder
from gatewright.runs.tables import TableWriter


def run_to_review(
    source: Path,
    output: FilePath | None,
    sheet: FilePath | None,
    rename: Mapping[str, str] | None,
    compensation: Spillover | FilePath | None,
) -> RunFolder:
    """A folder of samples that was reviewed before gets its run again, even if it has moved."""
    folder = RunFolder(source.parent if source.name == RUN_FILE else source)
    samples = None
    if not folder.file.is_file():
        _refuse_other_things(source)
        samples = read_cohort(source, rename=rename, compensation=compensation)
        folder = RunFolder(output or f"{source.resolve().name}-run")
    elif output or rename or compensation:
        raise InputError("-o, --rename and --compensation go with a folder of samples, not a run.")
    if samples or sheet:
        with folder.locked():
            earlier = folder.read() if folder.file.exists() else None
            run = earlier or Run(Gating(Strategy(()), Cohort({}, open_sample), {}))
            gating = _with_samples(run.gating, samples, folder) if samples else run.gating
            if sheet:
                gating = replace(gating, cohort=read_cohort(gating.cohort, sheet=sheet))
            RunWriter(folder.path).write(replace(run, gating=gating), folder.file)
            TableWriter(folder.path).write(gating, earlier.gating if earlier else None)
    return folder


def _refuse_other_things(source: Path) -> None:
    if (source / "model.json").exists():
        raise InputError(f"{source} is a model. Review the run that `gatewright predict` makes.")
    if is_gate_file(source):
        raise InputError(
            f"{source} holds gates and no run. Make one: gatewright apply {source} FOLDER -o RUN"
        )


def _with_samples(gating: Gating, samples: Cohort, folder: RunFolder) -> Gating:
    known, given = _files(gating.cohort), _files(samples)
    adjustments = next(iter((known or given).values())).adjustments
    if next(iter(given.values())).adjustments not in (adjustments, Adjustments()):
        raise InputError(
            f"{folder.path} was started with another --rename or --compensation. Leave them out, "
            "or name another folder with -o."
        )
    given = {name: replace(file, adjustments=adjustments) for name, file in given.items()}
    gating = replace(gating, cohort=Cohort(known | given, open_sample, gating.cohort.sheet))
    both = [name for name in given if name in known]
    moved = [name for name in both if known[name].path.resolve() != given[name].path.resolve()]
    # A file that has moved is known by giving the same counts.
    _, unlike = gating.cohort.select(moved).process(lambda s: gating.membership(s) and None, "")
    if unlike or (known and not both) or any(known[name].path.exists() for name in moved):
        raise InputError(f"{folder.path} is a run of other samples. Name another folder with -o.")
    events, failures = gating.cohort.select(n for n in given if n not in known).process(len, "")
    if not events and not gating.samples:
        raise InputError("\n".join(failures.values()))
    gated = {**gating.samples, **{n: GatedSample({}, {ROOT: e}) for n, e in events.items()}}
    failures = {n: why for n, why in {**gating.failures, **failures}.items() if n not in gated}
    cohort = gating.cohort.select(name for name in gating.cohort if name in gated)
    return replace(gating, cohort=cohort, samples=gated, failures=failures)


def _files(cohort: Cohort) -> dict[str, SampleFile]:
    return {name: file for name in cohort if (file := cohort.file(name))}
