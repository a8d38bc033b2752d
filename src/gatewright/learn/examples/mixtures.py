"""Giving an example its mixture, while its sample is open or from its events alone."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import Axis
from gatewright.gates.frame import Frame
from gatewright.gates.scale_check import Spread
from gatewright.learn.clusters.describing import describe_example
from gatewright.learn.clusters.example_mixture import (
    MAX_CLUSTER_LOSS,
    ExampleMixture,
    ReadMarkers,
    no_markers,
)
from gatewright.learn.clusters.following import choose_events
from gatewright.learn.examples.example import Example

# EM can settle badly on one choice of events, and a cluster would then pass for a tail. So a gate
# that is lost gets further tries, on the events that lie between those already used.
_STARTS = (0, 1 / 3, 2 / 3)


def with_mixture(
    example: Example, markers: Mapping[Axis, Spread], read: ReadMarkers = no_markers
) -> Example:
    """The example with its clusters described, on the plot's axes and the useful `markers`."""
    if not example.events:
        return example
    tried = []
    for start in _STARTS:
        chosen, sizes = choose_events(example.labels, start)
        if not (mixture := _describe(example, chosen, sizes, markers, read)):
            break
        tried.append(mixture)
        if len(chosen) == len(example.weights) or not (mixture.losses > MAX_CLUSTER_LOSS).any():
            break
    best = min(tried, key=lambda each: np.nansum(each.losses), default=None)
    return replace(example, mixture=best)


def _describe(
    example: Example,
    chosen: Indices,
    sizes: Floats,
    markers: Mapping[Axis, Spread],
    read: ReadMarkers,
) -> ExampleMixture | None:
    values: dict[Axis, Floats] = {}
    if example.places is not None:
        values = read(list(markers), example.places[chosen])
    frame = Frame.around([example.points], margin=0)
    ranges = [
        *zip(frame.low, frame.high, strict=True),
        *((markers[axis].low, markers[axis].high) for axis in values),
    ]
    return describe_example(
        example.points[:, chosen],
        sizes * example.weights[chosen],
        example.labels[:, chosen],
        values,
        np.array(ranges),
    )
