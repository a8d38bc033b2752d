"""The markers that a run's tree needs and a sample lacks, with what the sample may call them."""

from contextlib import suppress
from typing import NamedTuple

from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel, likely_name
from gatewright.data.errors import InputError, MissingChannelError
from gatewright.runs.study import Study


class MissingMarker(NamedTuple):
    """`likely` is the sample's name for what may be the same marker, or empty."""

    marker: str
    likely: str


def missing_markers(study: Study, name: str) -> list[MissingMarker]:
    """Reads the file only of a sample that lacks populations. One that cannot be read has none."""
    record = study.records[name]
    is_whole = record.current and record.current.gates.keys() >= study.strategy.by_path.keys()
    if is_whole or not record.file:
        return []
    with suppress(InputError, OSError):
        sample, found, missing = study.cohort([name])[name], set(), dict[str, Axis]()
        gated = record.current.gates if record.current else {}
        for population in study.strategy:
            for axis in (each for each in population.axes if not each.ratio):
                try:
                    found.add(sample.channels[find_channel(sample, axis)].label)
                except MissingChannelError:
                    if population.path not in gated:
                        missing.setdefault(axis.label, axis)
        return [MissingMarker(n, likely_name(sample, a, found) or "") for n, a in missing.items()]
    return []
