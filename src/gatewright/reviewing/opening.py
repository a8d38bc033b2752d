"""From what the user named to a run to review: the run itself, or a new one on raw samples."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from gatewright.core.cohort import Cohort
from gatewright.core.compensation import Spillover
from gatewright.core.errors import InputError
from gatewright.core.gating import GatedSample, Gating
from gatewright.core.sample import Adjustments
from gatewright.core.strategy import ROOT, Strategy
from gatewright.formats.gate_files import is_gate_file
from gatewright.formats.run_document import Run, RunWriter
from gatewright.formats.run_folder import RUN_FILE, RunFolder
from gatewright.formats.run_tables import TableWriter
from gatewright.formats.samples import FilePath, open_sample, read_cohort


def run_to_review(
    source: Path,
    output: FilePath | None,
    sheet: FilePath | None,
    rename: Mapping[str, str] | None,
    compensation: Spillover | FilePath | None,
) -> RunFolder:
    """A folder of samples that was reviewed before gets its run again, with any new files."""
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
            gating = earlier.gating if earlier else None
            gating = _with_samples(gating, samples, folder) if samples else folder.read().gating
            if sheet:
                gating = replace(gating, cohort=read_cohort(gating.cohort, sheet=sheet))
            run = replace(earlier, gating=gating) if earlier else Run(gating)
            RunWriter(folder.path).write(run, folder.file)
            TableWriter(folder.path).write(gating, earlier.gating if earlier else None)
    return folder


def _refuse_other_things(source: Path) -> None:
    if (source / "model.json").exists():
        raise InputError(f"{source} is a model. Review the run that `gatewright predict` makes.")
    if is_gate_file(source):
        raise InputError(
            f"{source} holds gates and no run. Make one: gatewright apply {source} FOLDER -o RUN"
        )


def _with_samples(gating: Gating | None, samples: Cohort, folder: RunFolder) -> Gating:
    gating = gating or Gating(Strategy(()), samples.select([]), {})
    known = {name: file for name in gating.samples if (file := gating.cohort.file(name))}
    given = {name: file for name in known if (file := samples.file(name))}
    if (known and not given) or any(
        known[n].path.resolve() != f.path.resolve() for n, f in given.items()
    ):
        raise InputError(f"{folder.path} is a run of other samples. Name another folder with -o.")
    if any(
        file.adjustments not in (known[n].adjustments, Adjustments()) for n, file in given.items()
    ):
        raise InputError(
            f"{folder.path} was started with another --rename or --compensation. Leave them out, "
            "or name another folder with -o."
        )
    new = samples.select(name for name in samples if name not in gating.samples)
    events, failures = new.process(len, "")
    if not events and not gating.samples:
        raise InputError("\n".join(failures.values()))
    adjustments = next(iter(given.values()), None) and next(iter(known.values())).adjustments
    sources = {
        name: replace(file, adjustments=adjustments or file.adjustments)
        for name in events
        if (file := new.file(name))
    }
    return replace(
        gating,
        cohort=Cohort({**gating.cohort.sources, **sources}, open_sample, gating.cohort.sheet),
        samples={**gating.samples, **{n: GatedSample({}, {ROOT: e}) for n, e in events.items()}},
        failures={n: why for n, why in {**gating.failures, **failures}.items() if n not in events},
    )
