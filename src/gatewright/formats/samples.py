"""Opening samples and cohorts, from files or from memory."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from gatewright.data.adjustments import ALL_MARKERS, adjust_sample, unmatched
from gatewright.data.cohort import Cohort
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError, suggestion
from gatewright.data.names import TABLE, sample_name
from gatewright.data.sample import Adjustments, Sample, SampleFile
from gatewright.data.scales import as_scales
from gatewright.data.sheet import Sheet
from gatewright.data.transforms import Transform
from gatewright.data.units import named_transform
from gatewright.formats.fcs.reader import read_fcs
from gatewright.formats.flowkit import FlowKitSample, flowkit_name, sample_from_flowkit
from gatewright.formats.label_tables import LabelsBeside, LabelTable
from gatewright.formats.sample_names import find_files, name_files
from gatewright.formats.spillover import read_spillover
from gatewright.formats.tables.pages import TableLike
from gatewright.formats.tables.sample_sheet import read_sample_sheet

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

FilePath: TypeAlias = str | os.PathLike[str]
SampleLike: TypeAlias = "FilePath | Sample | pd.DataFrame | AnnData | FlowKitSample"
Samples: TypeAlias = "Cohort | SampleLike | Iterable[SampleLike] | Mapping[str, SampleLike]"


def read_sample(source: SampleLike, *, dataset: int = 0, name: str | None = None) -> Sample:
    """Open one sample.

    Parameters
    ----------
    source
        An FCS file, a CSV or Parquet table, an h5ad file, a DataFrame, an AnnData, a `Sample`, or
        FlowKit's sample.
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
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        return open_sample(name or sample_name(path.name), SampleFile(path, dataset))
    return _in_memory(source, name or _own_name(source) or "sample", as_is=False)


def _own_name(source: object) -> str:
    if isinstance(source, Sample):
        return source.name
    return flowkit_name(source) if isinstance(source, FlowKitSample) else ""


def _in_memory(source: Any, name: str, as_is: bool) -> Sample:
    if isinstance(source, Sample):
        return replace(source, name=name)
    if isinstance(source, FlowKitSample):
        return sample_from_flowkit(source, name)
    if hasattr(source, "var_names") and hasattr(source, "obs"):
        from gatewright.formats.tables.h5ad import sample_from_anndata

        return sample_from_anndata(source, name, as_is=as_is)
    if not hasattr(source, "columns"):
        remedy = (
            "Give its `cohort`." if hasattr(source, "cohort") else "Give a DataFrame or a path."
        )
        raise InputError(f"This {type(source).__name__} is not a sample. {remedy}")
    from gatewright.formats.tables.events import sample_from_frame

    return sample_from_frame(source.to_pandas() if hasattr(source, "to_pandas") else source, name)


def open_sample(name: str, file: SampleFile) -> Sample:
    path = file.path
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path, or put the file back.")
    if path.suffix.lower() == ".h5ad":
        from gatewright.formats.tables.h5ad import read_h5ad

        sample = read_h5ad(path, name, file.dataset, as_is=bool(file.adjustments.transformed))
    elif TABLE.search(path.name):
        from gatewright.formats.tables.events import read_table

        sample = read_table(path, name)
    else:
        sample = read_fcs(path, name, file.dataset)
        sample = replace(sample, annotations=LabelsBeside(path, len(sample)))
    return adjust_sample(replace(sample, path=path, dataset=file.dataset), file.adjustments)


def read_cohort(
    samples: Samples,
    *,
    rename: Mapping[str, str] | None = None,
    scales: Mapping[str, Transform | str] | None = None,
    compensation: Spillover | TableLike | None = None,
    transformed: Mapping[str, Transform | str] | None = None,
    sheet: TableLike | None = None,
    labels: "TableLike | AnnData | None" = None,
) -> Cohort:
    """Gather samples without reading their events.

    Parameters
    ----------
    samples
        Files, folders, patterns, samples or tables in memory, a mapping of names to those, or a
        `Cohort`. An h5ad export gives the samples that it has events of.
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
        A sample sheet, as a CSV or xlsx file or a DataFrame, with a row per sample.
    labels
        Columns that label some or all events, in place of the samples' own: an h5ad export, or a
        table with the columns `sample` and `event_index`, which counts from 0.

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
        compensation = read_spillover(compensation)
    declared, names = (
        as_scales(transformed or {}, named_transform),
        {} if rename is None else rename,
    )
    if not hasattr(names, "items") or not all(isinstance(n, str) for p in names.items() for n in p):
        raise InputError(
            "`rename` is a dictionary of new names by old ones, as in {'CD8': 'CD8a'}."
        )
    adjustments = Adjustments(dict(names), as_scales(scales or {}), compensation, declared)
    sources: dict[str, Sample | SampleFile] = {}
    for name, source in _named_sources(samples, as_is=bool(declared)):
        if name in sources:
            raise InputError(f"Two samples are called '{name}'. Give them distinct names.")
        if isinstance(source, SampleFile):
            sources[name] = replace(source, adjustments=source.adjustments.then(adjustments))
        else:
            sources[name] = adjust_sample(replace(source, name=name), adjustments)
    if not sources:
        raise InputError("No samples were given.")
    if isinstance(samples, Cohort):
        cohort = samples.with_sources(sources)
    else:
        cohort = Cohort(sources, open_sample)
        cohort = cohort.with_sheet(_exported_sheet(cohort))
    if declared.keys() - {ALL_MARKERS}:
        _refuse_unknown_names(declared, cohort)
    if sheet is not None:
        cohort = cohort.with_sheet(read_sample_sheet(sheet, cohort.paths))
    return cohort if labels is None else _with_labels(cohort, LabelTable.read(labels))


def _with_labels(cohort: Cohort, labels: LabelTable) -> Cohort:
    sources = {
        n: labels.attach(s) if isinstance(s, Sample) else s for n, s in cohort.sources.items()
    }
    return Cohort(sources, partial(labels.open_with, cohort.open_file), cohort.sheet)


def _refuse_unknown_names(declared: Iterable[str], cohort: Cohort) -> None:
    """Refuse a transform for an unknown marker. A typo would leave values in the wrong units."""
    if names := unmatched(declared, cohort, ()):
        first = next(iter(cohort.values()))
        hint = suggestion(names[0], (channel.label for channel in first.channels))
        raise InputError(f"No sample has '{names[0]}', whose transform was declared.{hint}")


def _named_sources(samples: Samples, *, as_is: bool) -> Iterator[tuple[str, Sample | SampleFile]]:
    """`as_is` takes an export's `X` whatever was done to it, since that has been declared."""
    if isinstance(samples, Cohort):
        yield from samples.sources.items()
        return
    if isinstance(samples, Mapping):
        for name, each in samples.items():
            if isinstance(each, str | os.PathLike):
                yield str(name), SampleFile(Path(each))
            else:
                yield str(name), _in_memory(each, str(name), as_is)
        return
    is_list = isinstance(samples, Iterable) and not isinstance(samples, str)
    # A table has two dimensions. A column of paths, or a NumPy array of them, has one.
    is_list = is_list and len(getattr(samples, "shape", ())) < 2
    given: list[SampleLike] = list(samples) if is_list else [samples]  # type: ignore[arg-type]
    paths = [
        path for each in given if isinstance(each, str | os.PathLike) for path in find_files(each)
    ]
    for path, name in name_files(paths).items():
        yield from _samples_in_file(path, as_is) or [(name, SampleFile(path))]
    for number, each in enumerate(given, 1):
        if not isinstance(each, str | os.PathLike):
            sample = _in_memory(each, _own_name(each) or f"sample{number}", as_is)
            yield from _samples_in_table(sample) or [(sample.name, sample)]


def _samples_in_file(path: Path, as_is: bool) -> list[tuple[str, SampleFile]]:
    """The samples of one of our h5ad exports. Empty for any other file."""
    if path.suffix.lower() == ".h5ad":
        from gatewright.formats.tables.h5ad import is_export, open_export

        with suppress(InputError):  # Reported when the file is used.
            samples = open_export(path, as_is=as_is)[1] if is_export(path) else {}
            return [(name, SampleFile(path, number)) for name, (number, _) in samples.items()]
    return []


def _samples_in_table(table: Sample) -> list[tuple[str, Sample]]:
    """The samples of an export in memory. Empty for any other table, or one already split."""
    if not table.extract or table.dataset:
        return []
    from gatewright.formats.tables.h5ad import exported_samples, some_rows

    return [
        (name, replace(some_rows(table, name, rows), dataset=number))
        for name, (number, rows) in exported_samples(table).items()
    ]


def _exported_sheet(cohort: Cohort) -> Sheet:
    """The rows that an export kept of its samples' sheet."""
    sheet: dict[str, Mapping[str, str]] = {}
    for name, source in cohort.sources.items():
        if source.dataset and (isinstance(source, Sample) or source.path.suffix.lower() == ".h5ad"):
            from gatewright.formats.tables.export_record import read_record

            with suppress(InputError, KeyError):  # A sample that cannot be read is reported later.
                if (extract := cohort[name].extract) and (
                    row := read_record(extract.record).samples[name].sheet
                ):
                    sheet[name] = row
    return sheet
