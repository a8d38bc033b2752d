"""Opening samples and cohorts, from files or from memory."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import NDArray

from gatewright.data.adjustments import ALL_MARKERS, adjust_sample, unmatched
from gatewright.data.cohort import Cohort
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError, suggestion
from gatewright.data.names import TABLE, sample_name
from gatewright.data.sample import Adjustments, Sample, SampleFile
from gatewright.data.scales import named_scale
from gatewright.data.transforms import Transform
from gatewright.data.units import named_transform
from gatewright.formats.fcs.reader import read_fcs
from gatewright.formats.sample_names import find_files, name_files
from gatewright.formats.spillover import read_spillover
from gatewright.formats.tables.sample_sheet import read_sample_sheet

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

FilePath: TypeAlias = str | os.PathLike[str]
SampleLike: TypeAlias = "FilePath | Sample | pd.DataFrame | AnnData"
Samples: TypeAlias = "Cohort | SampleLike | Iterable[SampleLike] | Mapping[str, SampleLike]"

_LABEL_TABLE_ENDINGS = [
    f"{infix}.{suffix}"
    for infix in ("", "_labels", ".labels")
    for suffix in ("csv", "csv.gz", "parquet")
]


def read_sample(source: SampleLike, *, dataset: int = 0, name: str | None = None) -> Sample:
    """Open one sample.

    Parameters
    ----------
    source
        An FCS file, a CSV or Parquet table, an h5ad file, a DataFrame, an AnnData or a `Sample`.
    dataset
        Which of an FCS file's data sets to read, counted from 0.
    name
        By default, the file's name without its extensions, or `"sample"` for a table in memory.

    Returns
    -------
    Sample
        An FCS file's events are read only when they are asked for.

    Examples
    --------
    >>> _ = gw.simulate_cohort(samples=1, events=500, folder="fcs")
    >>> sample = gw.read_sample("fcs/flow01.fcs")
    >>> sample.name, len(sample)
    ('flow01', 500)
    """
    if isinstance(source, Sample):
        return replace(source, name=name or source.name)
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return open_sample(name or sample_name(path.name), SampleFile(path, dataset))
    if hasattr(source, "var_names") and hasattr(source, "obs"):
        from gatewright.formats.tables.h5ad import sample_from_anndata

        return sample_from_anndata(source, name or "sample")
    if not hasattr(source, "columns"):
        raise InputError(f"A {type(source).__name__} is not a sample. Give a DataFrame or a path.")
    from gatewright.formats.tables.events import sample_from_frame

    return sample_from_frame(source, name or "sample")


def open_sample(name: str, file: SampleFile) -> Sample:
    path = file.path
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path, or put the file back.")
    if path.suffix.lower() == ".h5ad":
        from gatewright.formats.tables.h5ad import read_h5ad

        sample = read_h5ad(path, name)
    elif TABLE.search(path.name):
        from gatewright.formats.tables.events import read_table

        sample = read_table(path, name)
    else:
        sample = read_fcs(path, name, file.dataset)
        sample = replace(sample, annotations=_LabelsBeside(path, len(sample)))
    return adjust_sample(replace(sample, path=path, dataset=file.dataset), file.adjustments)


def read_cohort(
    samples: Samples,
    *,
    rename: Mapping[str, str] | None = None,
    scales: Mapping[str, Transform | str] | None = None,
    compensation: Spillover | FilePath | None = None,
    transformed: Mapping[str, Transform | str] | None = None,
    sheet: FilePath | None = None,
) -> Cohort:
    """Gather samples without reading their events.

    Parameters
    ----------
    samples
        Files, folders, patterns, samples or DataFrames, a mapping of names to samples, or a
        `Cohort`.
    rename
        New marker names, by the marker or channel name that the samples have.
    scales
        Scales such as `"arcsinh:5"`, by marker or channel; `"*"` stands for all markers. They
        are used where the gates have no scale of their own.
    compensation
        A spillover matrix, or a table of one, in place of any other. Its headings are
        detectors, with or without `-A`, or markers.
    transformed
        The transform that the stored values have been through, by marker or channel; `"*"`
        stands for all markers. Give `"arcsinh:COFACTOR"`, `"logicle:WIDTH"` (for values on a
        0 to 1 axis), `"log10"`, `"none"` for raw values, or a scale such as `Logicle`. It is
        undone on reading, so that gates carry over between tables and FCS files. Transformed
        values count as compensated, unless `compensation` is given.
    sheet
        A CSV or xlsx sample sheet, with a row per sample.

    Returns
    -------
    Cohort
        The samples by name. Files of the same name get their folders' names as a prefix.

    Examples
    --------
    >>> _ = gw.simulate_cohort(samples=2, events=500, folder="fcs")
    >>> list(gw.read_cohort("fcs", rename={"CD8": "CD8a"}))
    ['flow01', 'flow02']

    A table of arcsinh values is read back in instrument units:

    >>> import pandas as pd
    >>> table = pd.DataFrame({"CD4": [0.8814, 5.2983]})
    >>> cohort = gw.read_cohort({"donor1": table}, transformed={"*": "arcsinh:5"})
    >>> cohort["donor1"].to_numpy().round().tolist()
    [[5.0], [500.0]]
    """
    if not (compensation is None or isinstance(compensation, Spillover)):
        compensation = read_spillover(Path(compensation))
    parsed = {n: named_scale(s) if isinstance(s, str) else s for n, s in (scales or {}).items()}
    declared = {
        name: named_transform(each) if isinstance(each, str) else each
        for name, each in (transformed or {}).items()
    }
    adjustments = Adjustments(rename or {}, parsed, compensation, declared)
    sources: dict[str, Sample | SampleFile] = {}
    for name, source in _named_sources(samples):
        if name in sources:
            raise InputError(f"Two samples are called '{name}'. Give them distinct names.")
        if isinstance(source, SampleFile):
            sources[name] = replace(source, adjustments=source.adjustments.then(adjustments))
        else:
            sources[name] = adjust_sample(read_sample(source, name=name), adjustments)
    if not sources:
        raise InputError("No samples were given.")
    cohort = Cohort(sources, open_sample, samples.sheet if isinstance(samples, Cohort) else {})
    if declared.keys() - {ALL_MARKERS}:
        _refuse_unknown_names(declared, cohort)
    return cohort.with_sheet(read_sample_sheet(Path(sheet), cohort.paths)) if sheet else cohort


def _refuse_unknown_names(declared: Iterable[str], cohort: Cohort) -> None:
    """Refuse a transform for an unknown marker. A typo would leave values in the wrong units."""
    if names := unmatched(declared, cohort, ()):
        first = next(iter(cohort.values()))
        hint = suggestion(names[0], (channel.label for channel in first.channels))
        raise InputError(f"No sample has '{names[0]}', whose transform was declared.{hint}")


def _named_sources(samples: Samples) -> Iterable[tuple[str, "SampleFile | SampleLike"]]:
    if isinstance(samples, Cohort):
        return samples.sources.items()
    if isinstance(samples, Mapping):
        return [
            (str(name), SampleFile(Path(each)) if isinstance(each, str | os.PathLike) else each)
            for name, each in samples.items()
        ]
    single = isinstance(samples, str | os.PathLike | Sample) or hasattr(samples, "shape")
    given: list[SampleLike] = [samples] if single else list(samples)  # type: ignore[arg-type]
    paths = [
        path for each in given if isinstance(each, str | os.PathLike) for path in find_files(each)
    ]
    loaded = [
        (each.name if isinstance(each, Sample) else f"sample{number}", each)
        for number, each in enumerate(given, 1)
        if not isinstance(each, str | os.PathLike)
    ]
    return [*((name, SampleFile(path)) for path, name in name_files(paths).items()), *loaded]


class _LabelsBeside(Mapping[str, NDArray[Any]]):
    """The columns of a table beside an FCS file, read only if labels are asked for."""

    def __init__(self, fcs: Path, events: int) -> None:
        self._fcs, self._events = fcs, events

    @cached_property
    def _columns(self) -> dict[str, NDArray[Any]]:
        stems = (sample_name(self._fcs.name), self._fcs.name)
        paths = (self._fcs.with_name(s + end) for s in stems for end in _LABEL_TABLE_ENDINGS)
        columns: dict[str, NDArray[Any]] = {}
        for path in filter(Path.is_file, paths):
            for heading, values in self._read(path).items():
                earlier = columns.setdefault(heading, values)
                if earlier is not values and (earlier.astype(str) != values.astype(str)).any():
                    raise InputError(
                        f"{path.name} and another table beside {self._fcs.name} differ in the "
                        f"column '{heading}'. Remove the one that is not meant."
                    )
        return columns

    def _read(self, path: Path) -> dict[str, NDArray[Any]]:
        from gatewright.formats.tables.events import read_columns

        columns = dict(read_columns(path))
        if rows := {len(values) for values in columns.values()} - {self._events}:
            raise InputError(
                f"{path.name} has {rows.pop():,} rows, and {self._fcs.name} {self._events:,} "
                "events. Labels need a row for every event, in the file's order."
            )
        return columns

    def __getitem__(self, heading: str) -> NDArray[Any]:
        return self._columns[heading]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)
