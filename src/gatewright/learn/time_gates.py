"""Gates drawn against time, which span each sample's own run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.channels import is_time
from gatewright.data.matching import Identity
from gatewright.gates.gate import Gate
from gatewright.gates.shapes import Rectangle, Shape
from gatewright.learn.examples.sections import extent

ALL_TIMES = (-math.inf, math.inf)
# A share of the run. The gate reaches this far beyond each end, so that rounding loses no event.
_MARGIN = 0.02


@dataclass(frozen=True)
class TimeGate:
    """A gate on time, of which only the other axis is learned.

    Attributes
    ----------
    marks_fault
        Whether its events are thrown away, as a clog's are. It is then empty in other samples.
    cuts
        The gates that leave out part of an example's run, each with the sample that it belongs to.
    """

    marks_fault: bool = False
    cuts: tuple[tuple[Gate, Identity], ...] = ()

    def across(self, times: Floats, shape: Shape, axes: Sequence[Axis]) -> Rectangle:
        """The gate for a run at these times, with the range that `shape` has on the other axis."""
        start, end = (float(times.min()), float(times.max())) if len(times) else (0.0, 1.0)
        margin = _MARGIN * ((end - start) or abs(end) or 1)
        last = start - margin / 2 if self.marks_fault else end + margin
        return with_times(shape, axes, (start - margin, last))


def time_axis(axes: Sequence[Axis]) -> int | None:
    """The index of the time axis, on a plot that has just one."""
    found = [index for index, axis in enumerate(axes) if is_time(axis.channel)]
    return found[0] if len(found) == 1 and len(axes) <= 2 else None


def without_time(axes: Sequence[Axis]) -> tuple[Axis, ...]:
    return tuple(axis for axis in axes if not is_time(axis.channel))


def with_times(shape: Shape, axes: Sequence[Axis], times: tuple[float, float]) -> Rectangle:
    """The box between two times, from a range on the other axis or a shape on all of `axes`."""
    bounds = [
        times if is_time(axis.channel) else extent(shape, min(index, shape.dimensions - 1))
        for index, axis in enumerate(axes)
    ]
    return Rectangle.between(np.transpose(bounds))


def other_range(gate: Gate) -> Rectangle:
    """The range that a gate on time and one other axis has on that axis."""
    low, high = extent(gate.geometry, int(is_time(gate.axes[0].channel)))
    return Rectangle((low,), (high,))
