"""Giving an example its mixture, while its sample is open or from its events alone."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.gates.frame import Frame
from gatewright.gates.scale_check import Spread
from gatewright.learn.clusters.describing import describe_example
from gatewright.learn.clusters.example_mixture import ReadMarkers, no_markers
from gatewright.learn.clusters.following import choose_events
from gatewright.learn.examples.example import Example


def with_mixture(
    example: Example, markers: Mapping[Axis, Spread], read: ReadMarkers = no_markers
) -> Example:
    """The example with its clusters described, on the plot's axes and the useful `markers`."""
    if not example.events:
        return example
    chosen, sizes = choose_events(example.labels)
    values: dict[Axis, Floats] = {}
    if example.places is not None:
        values = read(list(markers), example.places[chosen])
    frame = Frame.around([example.points], margin=0)
    ranges = [
        *zip(frame.low, frame.high, strict=True),
        *((markers[axis].low, markers[axis].high) for axis in values),
    ]
    mixture = describe_example(
        example.points[:, chosen],
        sizes * example.weights[chosen],
        example.labels[:, chosen],
        values,
        np.array(ranges),
    )
    return replace(example, mixture=mixture)
