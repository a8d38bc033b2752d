"""Finding sample files, naming them and opening them."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from gatewright.core.channels import renamed
from gatewright.core.cohort import Cohort
from gatewright.core.errors import InputError
from gatewright.core.sample import Sample, SampleFile
from gatewright.formats.fcs import read_fcs

if TYPE_CHECKING:
    import pandas as pd

FilePath: TypeAlias = str | os.PathLike[str]
SampleLike: TypeAlias = "FilePath | Sample | pd.DataFrame"
Samples: TypeAlias = "Cohort | SampleLike | Iterable[SampleLike] | Mapping[str, SampleLike]"

_FCS = re.compile(r"\.(fcs|lmd)$", re.IGNORECASE)
_TABLE = re.compile(r"\.(csv|tsv|txt|parquet|pq)(\.gz)?$", re.IGNORECASE)
_NOT_SAMPLES = {"gating_structure", "samples", "metadata", "populations", "readme"}


def sample_name(file_name: str) -> str:
    """A file's name without the extensions of a sample. Other dots stay: `A1.001.fcs`."""
    return _FCS.sub("", _TABLE.sub("", file_name))


def read_sample(source: SampleLike, *, dataset: int = 0, name: str | None = None) -> Sample:
    """Open an FCS file, a CSV or Parquet table, or a DataFrame.

    Parameters
    ----------
    dataset
        Which of an FCS file's data sets to read.
    name
        By default, the file's name without its extensions.
    """
    if isinstance(source, Sample):
        return replace(source, name=name or source.name)
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return open_sample(name or sample_name(path.name), SampleFile(path, dataset))
    from gatewright.formats.tables import sample_from_frame

    return sample_from_frame(source, name or "sample")


def open_sample(name: str, file: SampleFile) -> Sample:
    if not file.path.is_file():
        raise InputError(f"There is no file {file.path}. Check the path, or put the file back.")
    if _TABLE.search(file.path.name):
        from gatewright.formats.tables import read_table

        sample = read_table(file.path, name)
    else:
        sample = read_fcs(file.path, name, file.dataset)
    return renamed(sample, file.rename)


def read_cohort(samples: Samples, *, rename: Mapping[str, str] | None = None) -> Cohort:
    """Gather samples without reading their events.

    Parameters
    ----------
    samples
        Files, folders, patterns, samples or DataFrames, or a mapping of names to samples.
    rename
        New marker names, by the marker or channel name that the samples have.
    """
    if isinstance(samples, Cohort) and not rename:
        return samples
    sources: dict[str, Sample | SampleFile] = {}
    for name, source in _named_sources(samples):
        if name in sources:
            raise InputError(f"Two samples are called '{name}'. Give them distinct names.")
        if isinstance(source, SampleFile):
            sources[name] = replace(source, rename={**source.rename, **(rename or {})})
        else:
            sources[name] = renamed(read_sample(source, name=name), rename or {})
    if not sources:
        raise InputError("No samples were given.")
    return Cohort(sources, open_sample)


def _named_sources(samples: Samples) -> Iterable[tuple[str, "SampleFile | SampleLike"]]:
    if isinstance(samples, Cohort):
        return samples.sources.items()
    if isinstance(samples, Mapping):
        return [
            (str(name), SampleFile(Path(each)) if isinstance(each, str | os.PathLike) else each)
            for name, each in samples.items()
        ]
    single = isinstance(samples, str | os.PathLike | Sample) or hasattr(samples, "shape")
    given: list[SampleLike] = [samples] if single else list(samples)  # type: ignore[list-item, arg-type]
    paths = [
        path for each in given if isinstance(each, str | os.PathLike) for path in _expand(each)
    ]
    loaded = [
        (each.name if isinstance(each, Sample) else f"sample{number}", each)
        for number, each in enumerate(given, 1)
        if not isinstance(each, str | os.PathLike)
    ]
    return [*((name, SampleFile(path)) for path, name in _file_names(paths).items()), *loaded]


def _expand(entry: FilePath) -> list[Path]:
    path = Path(entry).expanduser()
    if path.is_dir():
        if found := _samples_in(path):
            return found
        raise InputError(
            f"{path} holds no FCS files or tables. For subfolders, give '{path}/**/*.fcs'."
        )
    if path.exists() or not re.search(r"[*?[]", str(path)):
        return [path]
    matches = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if found := [p for each in matches for p in (_samples_in(each) if each.is_dir() else [each])]:
        return found
    raise InputError(f"No file matches {entry}.")


def _samples_in(folder: Path) -> list[Path]:
    """The folder's FCS files. Tables beside those are sheets or labels, not samples."""
    files = sorted(p for p in folder.iterdir() if not p.name.startswith(".") and not p.is_dir())
    return [path for path in files if _FCS.search(path.name)] or [
        path
        for path in files
        if _TABLE.search(path.name) and sample_name(path.name).casefold() not in _NOT_SAMPLES
    ]


def _file_names(paths: list[Path]) -> dict[Path, str]:
    """Names that collide take their folders as a prefix, as many as tell them apart."""
    unique = {path.resolve(): Path(os.path.abspath(path)) for path in paths}.values()  # noqa: PTH100
    names = {path: sample_name(path.name) for path in unique}
    twins = Counter((path.parent, name.casefold()) for path, name in names.items())
    names = {p: p.name if twins[p.parent, n.casefold()] > 1 else n for p, n in names.items()}
    for level in range(max((len(path.parents) for path in names), default=0) - 1):
        uses = Counter(name.casefold() for name in names.values())
        for path, name in names.items():
            if uses[name.casefold()] > 1 and level < len(path.parents) - 1:
                names[path] = f"{path.parents[level].name}_{name}"
    return names
