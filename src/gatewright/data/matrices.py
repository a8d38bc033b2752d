"""Which spillover matrix applies to a sample's axis.

The user's matrix comes first, then the gate's, then the file's own. Values that are already
compensated get none. A matrix that cannot be applied is an error, and is never silently ignored.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache

from gatewright.data.axis import Axis, Compensation
from gatewright.data.channels import (
    detector_key,
    find_channel,
    has_compensated_name,
    is_mass,
    name_key,
    split_pulse,
)
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError, MissingChannelError, suggestion
from gatewright.data.sample import Channel, Sample
from gatewright.data.scales import is_marker_channel
from gatewright.data.wording import some_of

NO_MATRIX = "drawn on compensated values, but the file has no spillover matrix"
UNKNOWN_COMPENSATION = "drawn on a table that may be compensated, file's matrix not applied"
# A spectral matrix has many more detectors than dyes. One with this few more has lost rows.
_MAX_LOST_ROWS = 3


def is_unmixed(axis: Axis) -> bool:
    """Whether the axis is a dye of a spectral matrix, and so not a channel of the file."""
    matrix = axis.compensation
    return (
        isinstance(matrix, Spillover)
        and axis.channel not in matrix.detectors
        and axis.channel in matrix.sources
    )


def has_no_row(sample: Sample, axis: Axis) -> bool:
    """Whether the axis's matrix reads its channel, but gives it no compensated value."""
    matrix = sample.spillover if isinstance(axis.compensation, str) else axis.compensation
    if not matrix or len(matrix.sources) == len(matrix.detectors):
        return False
    own = respell_matrix(sample, matrix)
    return axis.channel in own.detectors and axis.channel not in own.sources


def takes_compensation(channel: Channel) -> bool:
    """Whether the channel measures fluorescence."""
    return is_marker_channel(channel.name) and not is_mass(channel.name)


def respell_matrix(sample: Sample, matrix: Spillover) -> Spillover:
    """The matrix with its detectors named as in the sample. Those that it lacks are unchanged."""
    names = {
        name: sample.channels[column].name
        for name, column in zip(matrix.detectors, _columns(sample, matrix), strict=True)
        if column is not None and name != sample.channels[column].name
    }
    if not names:
        return matrix
    sources, detectors = (
        tuple(names.get(name, name) for name in each) for each in (matrix.sources, matrix.detectors)
    )
    return replace(matrix, sources=sources, detectors=detectors)


def with_given_matrix(sample: Sample, matrix: Spillover) -> Sample:
    """The sample with the user's matrix, or with a `spillover_fault` if that does not fit it."""
    try:
        matrix.check_diagonal()
        own = respell_matrix(sample, matrix)
    except InputError as error:
        return replace(sample, spillover=None, spillover_fault=str(error))
    if fault := _missing_row(sample, own):
        return replace(sample, spillover=None, spillover_fault=fault)
    pairs = zip(matrix.detectors, _columns(sample, matrix), strict=True)
    if not (missing := [name for name, column in pairs if column is None]):
        return replace(sample, spillover=own, spillover_fault="")
    fault = (
        f"The matrix that was given names {some_of(missing)}, which the file has as no detector or "
        f"marker.{suggestion(missing[0], (each.name for each in sample.channels))} Head the "
        "matrix's columns with the file's detectors."
    )
    return replace(sample, spillover=None, spillover_fault=fault)


def usual_compensation(sample: Sample, index: int) -> Compensation:
    """The compensation for a new gate on a channel, chosen to carry over to other samples."""
    channel, matrix = sample.channels[index], sample.spillover
    if sample.spillover_fault or (matrix and sample.adjustments.spillover and channel.compensated):
        return "file" if is_marker_channel(channel.name) else None
    if has_compensated_name(channel.name):  # The prefix already marks the axis as compensated.
        return None
    covered = matrix is not None and _source_row(sample, matrix, index) is not None
    return "file" if covered or _counts_as_compensated(channel) else None


def compensation_on(sample: Sample, axis: Axis) -> Compensation:
    """The compensation that this sample needs for an axis that was drawn on another sample."""
    compensation = axis.compensation
    if not compensation and has_compensated_name(axis.channel):
        is_raw = not has_compensated_name(sample.channels[find_channel(sample, axis)].name)
        compensation = "file" if is_raw else None
    if compensation and sample.adjustments.spillover:
        return sample.spillover or "file"  # Without a usable matrix, "file" raises when read.
    return compensation


def general_compensation(sample: Sample, axis: Axis) -> Compensation:
    """The axis's compensation, as `"file"` if it is the sample's own, so others use their own."""
    compensation, own = axis.compensation, sample.spillover
    if compensation and sample.adjustments.spillover:
        return own or "file"
    if compensation == "file":
        is_done = any(map(_counts_as_compensated, sample.channels))
        return "file" if own or sample.spillover_fault or is_done else None
    if isinstance(compensation, Spillover) and own:
        ours, theirs = (respell_matrix(sample, matrix) for matrix in (own, compensation))
        return "file" if ours.is_close_to(theirs) else compensation
    return compensation


def applied_matrix(sample: Sample, axis: Axis) -> Spillover | None:
    """The matrix applied on this axis, with the sample's detector names, or None if none is."""
    found = _resolve(sample, axis)
    return respell_matrix(sample, found[0]) if isinstance(found, tuple) else None


def unmixing_weights(sample: Sample, axis: Axis) -> dict[int, float]:
    """The axis's value as a weighted sum of channels, by their index."""
    found = _resolve(sample, axis)
    if not isinstance(found, tuple):
        return {found: 1.0}
    matrix, row = found
    try:
        weights = matrix.unmixing[row].tolist()
    except InputError as error:
        raise InputError(f"{sample.title}: {error}") from error
    pairs = zip(_columns(sample, matrix), weights, strict=True)
    return {column: weight for column, weight in pairs if column is not None}


def matrix_doubt(sample: Sample, axis: Axis) -> str:
    """A flag if the axis may be compensated differently from when it was drawn. Else empty."""
    if axis.compensation == "file" and not (sample.spillover or sample.spillover_fault):
        channel = sample.channels[find_channel(sample, axis)]
        if takes_compensation(channel) and not _counts_as_compensated(channel):
            return NO_MATRIX
    elif axis.table_range and not axis.compensation and (matrix := sample.spillover):
        covered = _source_row(sample, matrix, find_channel(sample, axis)) is not None
        if covered and not matrix.is_identity:
            return UNKNOWN_COMPENSATION
    return ""


def refuse_missing_matrix(sample: Sample, axes: Iterable[Axis]) -> None:
    """Refuse a sample without a matrix, for axes on which the examples were compensated."""
    if any(matrix_doubt(sample, axis) == NO_MATRIX for axis in axes):
        raise InputError(
            f"{sample.title} has no spillover matrix, and the examples were compensated. Export "
            "it with its matrix, or give one with `read_cohort(compensation=...)`."
        )


def refuse_other_compensation(sample: Sample, axes: Collection[Axis]) -> None:
    """Refuse a sample that has a matrix if the cohort's first sample has none, or the reverse.

    `axes` are those of the first sample.
    """
    for axis in axes:
        own = (
            None
            if axis.compensation
            else applied_matrix(sample, replace(axis, compensation="file"))
        )
        if (own and not own.is_identity) or matrix_doubt(sample, axis) == NO_MATRIX:
            ours, theirs = ("a", "none") if own else ("no", "one")
            raise InputError(
                f"{sample.title} has {ours} spillover matrix for '{axis.label}', and the first "
                f"sample has {theirs}. Give one matrix for all with "
                "`read_cohort(compensation=...)`."
            )


def refuse_unused_matrix(sample: Sample, axes: Iterable[Axis]) -> None:
    """Raise if the user's matrix names the gates' detectors, but would not be applied to them."""
    if not (sample.adjustments.spillover and (matrix := sample.spillover)):
        return
    used = {axis: applied_matrix(sample, axis) for axis in axes}
    left = [axis for axis, applied in used.items() if not applied]
    for axis in left:
        if axis.compensation and axis.channel in matrix.detectors:
            raise InputError(
                f"The matrix that was given for {sample.title} has a column for '{axis.channel}' "
                "and no row, so that channel cannot be compensated. Add its row."
            )
    detectors = {split_pulse(name)[0] for name in matrix.detectors}
    meant = {axis.channel: None for axis in left if split_pulse(axis.channel)[0] in detectors}
    if meant and not any(used.values()):
        raise InputError(
            f"The matrix that was given would do nothing to {sample.title}: the gates on "
            f"{some_of(meant)} were drawn on uncompensated values, or on channels that it does "
            "not name. Leave out `read_cohort(compensation=...)`, or use gates on the "
            "compensated channels."
        )


def _missing_row(sample: Sample, matrix: Spillover) -> str:
    """A message if the matrix lacks the row of a detector that may be stained. Otherwise empty.

    Such a matrix would pass as spectral, and that dye's light would be shared among the others.
    """
    rowless = {*matrix.detectors} - {*matrix.sources}
    has_markers = any(each.marker for each in sample.channels if each.name in matrix.detectors)
    stained = [c for c in sample.channels if c.name in rowless and (c.marker or not has_markers)]
    if len(rowless) > _MAX_LOST_ROWS or not stained:
        return ""
    stain = f", which has '{stained[0].marker}' on it" if has_markers else ""
    return (
        f"The matrix that was given has a column and no row for '{stained[0].name}'{stain}. "
        "Add its row, or remove its column."
    )


def _counts_as_compensated(channel: Channel) -> bool:
    """Compensation comes before transformation, so a declared transform implies compensation."""
    if channel.compensated is None:
        return channel.transform is not None and takes_compensation(channel)
    return channel.compensated


def _resolve(sample: Sample, axis: Axis) -> tuple[Spillover, int] | int:
    """The matrix and the axis's row in it, or the channel's index if no matrix applies."""
    matrix = sample.spillover if isinstance(axis.compensation, str) else axis.compensation
    if matrix and is_unmixed(axis):
        _refuse_missing_detectors(sample, axis, matrix, is_source=True)
        return matrix, matrix.sources.index(axis.channel)
    index = find_channel(sample, axis)
    channel = sample.channels[index]
    if channel.compensated and not _corrects_export(axis, channel):
        _refuse_compensated_channel(sample, axis, channel)
        return index
    if axis.compensation == "file" and sample.spillover_fault and is_marker_channel(channel.name):
        raise InputError(f"{sample.title} cannot be compensated. {sample.spillover_fault}")
    if matrix is None:
        return index
    row = _source_row(sample, matrix, index)
    if row is not None or is_marker_channel(channel.name):
        _refuse_missing_detectors(sample, axis, matrix, is_source=row is not None)
    return index if row is None else (matrix, row)


def _corrects_export(axis: Axis, channel: Channel) -> bool:
    """Whether the axis has a second matrix, made for already compensated `FJComp-` channels."""
    matrix = axis.compensation
    return (
        isinstance(matrix, Spillover)
        and has_compensated_name(channel.name)
        and name_key(channel.name) in map(name_key, matrix.sources)
    )


def _refuse_compensated_channel(sample: Sample, axis: Axis, channel: Channel) -> None:
    if axis.compensation and sample.adjustments.spillover:
        raise InputError(
            f"{sample.title} is compensated already in '{channel.name}', so the matrix that was "
            "given cannot replace its own. Leave out `read_cohort(compensation=...)`, or give "
            "the original file."
        )
    if not (axis.compensation or axis.table_range or has_compensated_name(axis.channel)):
        raise InputError(
            f"{sample.title} is compensated already in '{channel.name}', and the gate on "
            f"'{axis.label}' was drawn on uncompensated values. Give the original file."
        )


def _refuse_missing_detectors(
    sample: Sample, axis: Axis, matrix: Spillover, *, is_source: bool
) -> None:
    """Refuse a sample that lacks one of the matrix's detectors.

    This applies even if the axis is not in the matrix (`is_source` is false), since its channel
    may be the missing detector under another spelling.
    """
    columns = _columns(sample, matrix)
    if None not in columns:
        return
    exported = set() if is_source else {detector_key(each.name) for each in sample.channels}
    for name, column in zip(matrix.detectors, columns, strict=True):
        if column is None and name_key(name) not in exported:
            raise (MissingChannelError if is_source else InputError)(
                f"{sample.title} lacks the detector '{name}' of the spillover matrix, which "
                f"compensating '{axis.label}' needs. Export the file with all of its channels, or "
                "give a matrix for those that it has with `read_cohort(compensation=...)`."
            )


def _source_row(sample: Sample, matrix: Spillover, index: int) -> int | None:
    """The row of the dye that a channel measures."""
    columns = _columns(sample, matrix)
    name = matrix.detectors[columns.index(index)] if index in columns else None
    return matrix.sources.index(name) if name in matrix.sources else None


def _columns(sample: Sample, matrix: Spillover) -> tuple[int | None, ...]:
    """The channel of each of the matrix's detectors."""
    try:
        return _match_headings(sample.channel_names, matrix.detectors)
    except InputError as error:
        raise InputError(f"{sample.title}: {error}") from None


@lru_cache(maxsize=256)
def _match_headings(
    names: tuple[tuple[str, str], ...], headings: tuple[str, ...]
) -> tuple[int | None, ...]:
    """The channel index for each heading of a matrix, or None.

    A heading is matched by detector, or else by marker or by detector without its `-A`. Area is
    preferred to height and width.
    """
    columns: list[int | None] = []
    for heading in headings:
        key = name_key(heading)
        found = [i for i, (name, _) in enumerate(names) if name == heading]
        found = found or [i for i, (name, _) in enumerate(names) if name_key(name) == key]
        if not found:
            found = [
                index
                for index, (name, marker) in enumerate(names)
                if key in (name_key(marker), split_pulse(name)[0])
                and not has_compensated_name(name)
            ]
            if len({split_pulse(names[index][0])[0] for index in found}) == 1:
                found = [i for i in found if split_pulse(names[i][0])[1] == "a"] or found
        if len(found) > 1 or (found and found[0] in columns):
            candidates = some_of([names[index][0] for index in found])
            raise InputError(
                f"The spillover matrix's '{heading}' is no one channel of its own: it fits "
                f"{candidates}. Head each of the matrix's columns with another detector."
            )
        columns.append(found[0] if found else None)
    return tuple(columns)
