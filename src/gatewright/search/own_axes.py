"""A search's axes are one sample's. Each sample has its own matrix, and may lack their names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from gatewright.data.axis import Axis
from gatewright.data.cohort import Cohort
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.matrices import applied_matrix, general_compensation, refuse_other_compensation
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import resolve_axis
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.unit_check import refuse_other_axis_units
from gatewright.search.targets import Targets


def with_marker_names(first: Sample, cohort: Cohort, known: Mapping[str, str]) -> Sample:
    """An FCS file that names no stain, with the names of the next sample that does.

    Failing that, it gets those that are `known`, by detector.
    """
    if not first.keywords or _stains(first):
        return first
    names = next(filter(None, map(_stains, _readable_fcs(cohort))), known)
    channels = (replace(c, marker=names.get(c.name, c.marker)) for c in first.channels)
    return replace(first, channels=tuple(channels))


def own_axes(sample: Sample, axes: Sequence[Axis], targets: Targets) -> list[Axis]:
    """The search's axes on one sample's channels, compensated as that sample's own gates are."""
    try:
        own = [resolve_axis(sample, axis) for axis in axes]
    except InputError as error:
        raise InputError(f"{error} Or leave the marker out with `forbid=...`.") from None
    refuse_other_axis_units(sample, own)
    if not isinstance(targets.source, GateSet):
        refuse_other_compensation(sample, own)
        return own
    tree = targets.source.tree_for(sample)
    matrix = GatedSample(tree.gates, {}).compensation
    if isinstance(matrix, Spillover) and not targets.parent:
        # With no parent gates to agree with, the file's own matrix lets the gates fit a new file.
        matrix = general_compensation(sample, Axis("", compensation=matrix))
    own = [
        resolve_axis(sample, replace(a, compensation=matrix)) if a.compensation else a for a in own
    ]
    _refuse_mixed(sample, zip(axes, own, strict=True), (a for p in tree.strategy for a in p.axes))
    return own


def _stains(sample: Sample) -> dict[str, str]:
    return {name: marker for name, marker in sample.channel_names if marker and marker != name}


def _readable_fcs(cohort: Cohort) -> Iterator[Sample]:
    for name in cohort:
        with suppress(InputError, OSError):  # Reported when the search reads it.
            if (sample := cohort[name]).keywords:
                yield sample


def _refuse_mixed(
    sample: Sample, pairs: Iterable[tuple[Axis, Axis]], drawn: Iterable[Axis]
) -> None:
    """Refuse to pool compensated values with raw ones. Each pair is the first's axis and ours."""
    by_channel = {axis.channel: axis for axis in drawn if not axis.ratio}
    for usual, own in pairs:
        if isinstance(usual.compensation, Spillover) and not usual.compensation.is_identity:
            refuse_other_compensation(sample, [own])
        elif not own.compensation and own.channel in by_channel:
            matrix = applied_matrix(sample, by_channel[own.channel])
            if matrix and not matrix.is_identity:
                raise InputError(
                    f"The gates of {sample.title} are on compensated '{own.label}', and those of "
                    "the first sample are not. Compensate them alike, or search them apart."
                )
