"""Each cluster's median on each marker, for the heat map that goes with found gates."""

from collections.abc import Iterable, Mapping

import numpy as np

from gatewright.data.arrays import Floats, Indices, subsample
from gatewright.data.sample import Sample
from gatewright.gates.labels import categories, columns_called
from gatewright.search.targets import MAX_TARGETS, LabelledEvents, Targets

OTHER_EVENTS = "other events"
# Events of a cluster in all samples together. More would hardly move its medians.
_MEDIAN_EVENTS = 1000


def cluster_events(
    sample: Sample, targets: Targets, labelled: LabelledEvents, kept: Indices, samples: int
) -> dict[str, Indices]:
    """A few of each cluster's events, as places in `kept`.

    The clusters are all values of the targets' column, or else the targets and the other events.
    """
    names, codes = (
        [*labelled.names, OTHER_EVENTS],
        labelled.labels[kept] % (len(labelled.names) + 1),
    )
    columns = [column for heading in targets.columns for column in columns_called(sample, heading)]
    if len(columns) == 1:
        values, numbers = categories(columns[0][labelled.events[kept]])
        if 2 < len(values) <= MAX_TARGETS:
            names, codes = values, numbers
    most = _MEDIAN_EVENTS // samples + 1
    found = {name: np.flatnonzero(codes == code) for code, name in enumerate(names) if name}
    return {name: subsample(events, most) for name, events in found.items() if len(events)}


def medians_of(samples: Iterable[Mapping[str, Floats]]) -> dict[str, Floats]:
    """From each sample's markers by events for each cluster."""
    parts: dict[str, list[Floats]] = {}
    for clusters in samples:
        for name, values in clusters.items():
            parts.setdefault(name, []).append(values)
    return {name: np.median(np.hstack(each), axis=1) for name, each in parts.items()}
