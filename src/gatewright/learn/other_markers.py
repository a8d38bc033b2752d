"""Reading the markers that help to place a plot's gates, but that a sample may do without."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import Axis
from gatewright.data.channels import is_time, same_channel
from gatewright.data.errors import InputError
from gatewright.data.matrices import matrix_doubt
from gatewright.data.positions import Positions
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import resolve_axis
from gatewright.gates.scale_check import Spread, is_other_scale
from gatewright.learn.clusters.example_mixture import ReadMarkers

# Events read to see whether a marker is on the examples' scale.
_CHECKED_EVENTS = 1000


def markers_beside(plot_axes: Iterable[Axis], gated_axes: Iterable[Axis]) -> list[Axis]:
    """One axis for each channel that the tree gates on and the plot does not.

    Only gated channels are taken. Any other column may be a label, a cluster number or an empty
    detector, and nobody has said on what scale it is to be read.
    """
    taken = list(plot_axes)
    own = len(taken)
    for axis in gated_axes:
        if not (is_time(axis.channel) or any(same_channel(axis, each) for each in taken)):
            taken.append(axis)
    return taken[own:]


class OtherMarkers:
    """A sample's events on a model's axes, without those that it lacks or has on another scale.

    `bind` gives an axis the matrix that applies to the sample.
    """

    def __init__(
        self, sample: Sample, bind: Callable[[Axis], Axis], spreads: Mapping[Axis, Spread]
    ) -> None:
        self._sample, self._bind, self._spreads = sample, bind, spreads
        self._positions = Positions(sample, finite=False)
        self._own: dict[Axis, Axis | None] = {}

    def reader(self, parent: Indices) -> ReadMarkers:
        """Reads events by their places among `parent`."""
        return lambda axes, places: self._read(axes, parent[places])

    def _read(self, axes: Iterable[Axis], events: Indices) -> dict[Axis, Floats]:
        usable = {axis: own for axis in axes if (own := self._own_axis(axis))}
        rows = self._positions.read(list(usable.values()), events, np.float32)
        return {a: row for a, row in zip(usable, rows, strict=True) if not np.isnan(row).any()}

    def _own_axis(self, axis: Axis) -> Axis | None:
        if axis not in self._own:
            try:
                self._own[axis] = self._checked_axis(axis)
            except InputError:
                self._own[axis] = None
        return self._own[axis]

    def _checked_axis(self, axis: Axis) -> Axis | None:
        own = resolve_axis(self._sample, self._bind(axis))
        events = np.arange(0, len(self._sample), -(-len(self._sample) // _CHECKED_EVENTS) or 1)
        found, expected = Spread.of(self._positions.read([own], events)[0]), self._spreads.get(axis)
        if not (found and expected) or found.low == found.high or is_other_scale(found, expected):
            return None
        return None if matrix_doubt(self._sample, own) else own
