"""Searching for a cluster of exported cells: on their own files, beneath their own gates.

An h5ad export may come back subset, reordered and rescaled. Its labels are put on the files by
position, so nothing that was done to its values matters. Only if a file is gone are those used.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.event_labels import POSITION, SAMPLE, PlacedLabels
from gatewright.data.matching import Identity
from gatewright.data.names import text_key
from gatewright.data.positions import missing_channel
from gatewright.data.sample import Sample, SampleFile
from gatewright.data.wording import some_of
from gatewright.formats.gate_files import files_near
from gatewright.formats.samples import open_sample, read_cohort
from gatewright.formats.tables.export_record import ExportRecord, read_record
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gating import Gating
from gatewright.runs.gate_sources import Gates
from gatewright.search.targets import Target, as_texts, given_mask


@dataclass(frozen=True, eq=False)
class SearchInput:
    """The arguments of `find_gates` that an export affects.

    `dropped` are the channels that the files have, and that were removed from the export.
    `markers` are the export's names for detectors, which a file may not have.
    """

    cohort: Cohort
    target: Target
    gates: Gates | None
    parent: str | None
    dropped: Sequence[str] = ()
    notes: Sequence[str] = ()
    markers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Traced:
    """An export's `cells` of one sample, and the `whole` sample if it was found."""

    cells: Sample
    record: ExportRecord
    tree: GateTree
    whole: Sample | None


def trace_exports(given: SearchInput) -> SearchInput:
    """Put the samples that exported cells came from in their place, with labels and gates."""
    cohort, tables = given.cohort, dict(_exported_cells(given.cohort))
    if not tables:
        return given
    known = given.gates.cohort if isinstance(given.gates, Gating) else None
    finder = partial(_whole_sample, known=known, near=cache(files_near))
    traced = {}
    for name, cells in tables.items():
        record, exported_as = _record_of(cells)
        whole = finder(cells, record, exported_as)
        traced[name] = _Traced(cells, record, record.tree(exported_as), whole)
    first = next(iter(traced.values()))
    parent = _parent(given, list(traced.values()))
    for each in traced.values():
        if each.whole is None and given.gates is None:
            _refuse_unusable(each, parent)
    labels = {n: _labels(t.cells, t.whole) for n, t in traced.items() if t.whole is not None}
    sources = {name: _source(traced[name]) for name in labels}
    opener = partial(_open_labelled, labels, cohort.open_file)
    sources |= {n: _labelled(labels, s) for n, s in sources.items() if isinstance(s, Sample)}
    dropped = _dropped_channels(first)
    return SearchInput(
        Cohort({**cohort.sources, **sources}, opener, cohort.sheet),
        _placed_masks(given.target, traced, labels),
        _gate_set(traced) if given.gates is None else given.gates,
        parent,
        dropped,
        _notes(traced, parent, dropped),
        dict(first.cells.channel_names),
    )


def _exported_cells(cohort: Cohort) -> Iterator[tuple[str, Sample]]:
    for name, source in cohort.sources.items():
        if isinstance(source, Sample) or source.path.suffix.lower() == ".h5ad":
            with suppress(InputError, OSError):  # Reported when the search reads it.
                if (sample := cohort[name]).extract and len(sample):
                    yield name, sample


def _record_of(cells: Sample) -> tuple[ExportRecord, str]:
    """The export's record, and its name for the one sample that these cells are from."""
    record = read_record(cells.extract.record if cells.extract else "")
    names = set(map(str, cells.annotations.get(SAMPLE, np.empty(0)).tolist()))
    if POSITION not in cells.annotations or not names or not names <= record.samples.keys():
        raise InputError(
            f"{cells.title} no longer says where each cell came from, so its gates could not be "
            f"put on the files. Keep the columns '{SAMPLE}' and '{POSITION}' of `obs` as exported."
        )
    if len(names) > 1:
        raise InputError(
            f"{cells.title} holds cells of several samples. Give the h5ad file or the AnnData "
            "itself, without a name of its own."
        )
    return record, names.pop()


def _whole_sample(
    cells: Sample,
    record: ExportRecord,
    name: str,
    known: Cohort | None,
    near: Callable[[Path], Mapping[str, list[Path]]],
) -> Sample | None:
    """The sample in `known`, or its file: where it was, or in or below the export's folder."""
    exported, folder = record.samples[name], cells.path.parent if cells.path else Path.cwd()

    def candidates() -> Iterator[Sample | SampleFile]:
        if known and name in known:
            yield known.sources[name]
        if exported.path:
            identity = record.identity(name)
            for path in filter(
                None, [exported.path.beside(folder.absolute()), identity.local_file]
            ):
                yield record.file(name, path)
            yield from (
                record.file(name, p) for p in near(folder).get(text_key(identity.title), ())
            )

    for each in candidates():
        with suppress(InputError, OSError):
            sample = each if isinstance(each, Sample) else open_sample(cells.name, each)
            ours, theirs = sample.acquisition, exported.acquisition
            # A run of an early format has no fingerprint.
            if ours.has_same_events(theirs) or not (theirs.fingerprint or ours.conflict(theirs)):
                return replace(sample, name=cells.name)
    return None


def _parent(given: SearchInput, traced: Sequence[_Traced]) -> str | None:
    """The exported population, unless one below it is asked for."""
    populations = list(dict.fromkeys(each.record.population for each in traced))
    if given.parent and given.gates is not None:
        return given.parent
    if given.parent:
        path = traced[0].tree.strategy[given.parent].path
        if outside := [top for top in populations if top and not f"{path}/".startswith(f"{top}/")]:
            raise InputError(
                f"Only the cells of '{outside[0]}' were exported, so gates cannot start from "
                f"'{path}'. Leave out `parent=...`, or export that population."
            )
        return path
    if len(populations) > 1:
        names = some_of([each or "all events" for each in populations])
        raise InputError(f"The files hold different populations: {names}. Export the same one.")
    return populations[0] or None


def _refuse_unusable(traced: _Traced, parent: str | None) -> None:
    """Refuse cells that cannot stand in for their file."""
    cells, tree = traced.cells, traced.tree
    lineage = tree.strategy.leading_to([parent] if parent else [])
    axes = {axis: None for each in lineage for axis in each.axes}
    try:
        lacking = [axis.label for axis in axes if _lacks(cells, axis)]
        cause = lacking and f"it lacks {some_of(lacking)}, which the gates of '{parent}' need"
    except InputError:
        cause = f"its values are not compensated as the gates of '{parent}' are"
    was_known = any(axis.table_range is None for each in tree.strategy for axis in each.axes)
    if was_known and all(each.transform is None for each in cells.channels):
        cause = "neither X nor a layer still has the exported values"
    if cause:
        location = traced.record.identity(_record_of(cells)[1]).location
        remedy = (
            f"Put {location} back, or in the folder of the h5ad file."
            if location
            else "It was in memory, so pass the gating that was exported as `gates`."
        )
        raise InputError(
            f"{cells.title} cannot be searched: the sample that it came from was not found, and "
            f"{cause}. {remedy}"
        )


def _labels(cells: Sample, whole: Sample) -> PlacedLabels:
    return PlacedLabels(cells.annotations, len(whole), cells.title, whole.title)


def _source(traced: _Traced) -> Sample | SampleFile:
    """The whole sample, with the names, scales and matrix that were asked for."""
    asked, whole = traced.cells.adjustments, traced.whole or traced.cells
    source = Cohort({whole.name: whole.file or whole}, open_sample)
    return read_cohort(
        source, rename=asked.rename, scales=asked.scales, compensation=asked.spillover
    ).sources[whole.name]


def _open_labelled(
    labels: Mapping[str, PlacedLabels],
    open_file: Callable[[str, SampleFile], Sample],
    name: str,
    file: SampleFile,
) -> Sample:
    return _labelled(labels, open_file(name, file))


def _labelled(labels: Mapping[str, PlacedLabels], sample: Sample) -> Sample:
    return replace(sample, annotations=labels[sample.name]) if sample.name in labels else sample


def _placed_masks(
    target: Target, traced: Mapping[str, _Traced], labels: Mapping[str, PlacedLabels]
) -> Target:
    """A mask over the export's rows, or one for each sample's, as masks over the files' events."""
    if as_texts(target):
        return target
    masks = {name: given_mask(target, each.cells) for name, each in traced.items()}
    placed = {name: labels[name].place(m) if name in labels else m for name, m in masks.items()}
    return {**target, **placed} if isinstance(target, Mapping) else placed


def _gate_set(traced: Mapping[str, _Traced]) -> GateSet | None:
    first = next(iter(traced.values()))
    if not first.tree.gates:
        return None
    listed = (ListedSample.of(Identity.of(t.whole or t.cells), t.tree) for t in traced.values())
    source, stored = first.cells.path or Path("the AnnData"), first.record.workspace
    return GateSet(source, tuple(listed), workspace=stored.find(source.parent) if stored else None)


def _dropped_channels(traced: _Traced) -> list[str]:
    dropped = {each.name: each for each in (traced.whole.channels if traced.whole else ())}
    for name, channel in list(dropped.items()):
        with suppress(InputError):
            find_channel(traced.cells, Axis(name, channel.marker))
            del dropped[name]
    return list(dropped)


def _lacks(cells: Sample, axis: Axis) -> bool:
    # A population in `obs` may have a marker's name, and is not that marker saved as text.
    return bool(missing_channel(replace(cells, annotations={}), [axis]))


def _notes(traced: Mapping[str, _Traced], parent: str | None, dropped: Sequence[str]) -> list[str]:
    notes = [f"The gates go beneath '{parent}'."] if parent else []
    if dropped:
        notes.append(
            "Channels that were dropped from the export are used only if `markers=...` names them."
        )
    if lost := [name for name, each in traced.items() if each.whole is None]:
        notes.append(
            f"No file was found for {some_of(lost)}, so the counts are of exported cells only."
        )
    exported = sum(t.record.samples[_record_of(t.cells)[1]].exported for t in traced.values())
    if (removed := exported - sum(len(each.cells) for each in traced.values())) > 0:
        notes.append(
            f"{removed:,} of the {exported:,} exported cells have been removed. Purity is among "
            "the others, and is too high if cells were removed by kind and not at random."
        )
    return notes
