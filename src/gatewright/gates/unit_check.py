"""Refusing a sample in transformed units when its gates are in raw units, or the reverse.

If both declare their units, values are converted and nothing is checked. Otherwise a sample is
refused only if most of its markers look wrong, since biology can change any one of them.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel, is_time
from gatewright.data.errors import InputError
from gatewright.data.matrices import is_unmixed
from gatewright.data.sample import Sample
from gatewright.data.scales import is_marker_channel
from gatewright.data.transforms import UNCHANGED, Linear
from gatewright.data.units import MAX_TRANSFORMED, looks_transformed, value_range
from gatewright.gates.gate import Gate
from gatewright.gates.scale_check import Spread, is_other_scale

Ends = tuple[float, float]
# To count as raw, values must be at least this many times as large as the transformed ones.
_MIN_RAW_RATIO = 10
_DECLARE_SAMPLE = (
    "Say how its values were transformed, as in `read_cohort(transformed={'*': 'arcsinh:5'})`, "
    "or that they are raw: `read_cohort(transformed={'*': 'none'})`."
)
_DECLARE_SOURCE = (
    "If they were drawn on a transformed table, make them again with its transform declared, as "
    "in `read_cohort(transformed={'*': 'arcsinh:5'})`. They then fit raw files too."
)


def refuse_other_units(sample: Sample, gates: Sequence[Gate], *, is_own: bool = False) -> None:
    """Refuse a sample whose units differ from the gates'. `is_own` if they were drawn on it."""
    axes = dict.fromkeys(axis for gate in gates for axis in gate.axes)
    if is_own:
        refuse_redeclared(sample, gates)
        axes = {axis: None for axis in axes if not axis.table_range}
    refuse_other_axis_units(sample, axes, gates)
    if not is_own:
        _refuse_tiny_gates(sample, gates)


def refuse_redeclared(sample: Sample, gates: Iterable[Gate]) -> None:
    """Refuse the sample's own gates, if they were drawn before its transform was declared."""
    if sample.adjustments.transformed:
        axes = (axis for gate in gates for axis in gate.axes if axis.table_range)
        for axis in dict.fromkeys(axes):
            if (index := _channel(sample, axis)) is not None and sample.channels[index].is_curved:
                raise InputError(
                    f"{sample.title} has a gate on '{axis.label}' that was drawn before its "
                    "transform was declared. Leave out `read_cohort(transformed=...)`, or make "
                    "the gates again with it, in a new run."
                )


def refuse_other_axis_units(
    sample: Sample, axes: Iterable[Axis], gates: Sequence[Gate] = ()
) -> None:
    """Refuse a sample whose units differ from the axes'. Edges of `gates` are further evidence."""
    undeclared = any(channel.transform is None for channel in sample.channels)
    faults: dict[bool, list[str]] = {True: [], False: []}
    for axis in axes:
        index = _channel(sample, axis) if undeclared or axis.table_range else None
        if index is None or not (axis.table_range or sample.channels[index].transform is None):
            continue
        if (found := value_range(sample, index)) and found[0] < found[1]:
            faults[is_marker_channel(axis.channel)].append(_fault(axis, found, gates))
    for own in faults.values():
        if own and 2 * sum(map(bool, own)) > len(own):
            raise InputError(
                f"{sample.title} is on a different scale from the gates: {next(filter(None, own))}"
            )


def _fault(axis: Axis, found: Ends, gates: Sequence[Gate]) -> str:
    here = f"'{axis.label}' runs from {found[0]:.4g} to {found[1]:.4g} here"
    if drawn := axis.table_range:
        smaller, larger = sorted((found, drawn), key=_magnitude)
        min_raw = max(_MIN_RAW_RATIO * _magnitude(smaller), MAX_TRANSFORMED)
        is_other = looks_transformed(smaller) and _magnitude(larger) > min_raw
        if not (is_other or is_other_scale(Spread(*found), Spread(*drawn))):
            return ""
        there = f"from {drawn[0]:.4g} to {drawn[1]:.4g} where they were drawn"
        return f"{here}, and {there}. {_DECLARE_SOURCE}"
    scale, edge = (
        axis.transform,
        max((_farthest_edge(g, axis) for g in gates if axis in g.axes), default=0),
    )
    if not isinstance(scale, Linear):
        is_other = looks_transformed(found)
    elif scale != UNCHANGED and not is_marker_channel(axis.channel):
        # Scatter fills its axis, unless it was saved as channel numbers.
        is_other = is_other_scale(Spread(*found), Spread(scale.low, scale.high))
    else:
        is_other = looks_transformed(found) and edge > MAX_TRANSFORMED * _MIN_RAW_RATIO
    return f"{here}, and they are in instrument units. {_DECLARE_SAMPLE}" if is_other else ""


def _refuse_tiny_gates(sample: Sample, gates: Sequence[Gate]) -> None:
    """Refuse gates that are so small that they must have been drawn on transformed values.

    Other programs' files do not state their units, but a polygon's or ellipse's size shows them.
    """
    plotted = [g for g in gates if any(is_marker_channel(axis.channel) for axis in g.axes)]
    closed = [gate for gate in plotted if gate.shape.kind in ("polygon", "ellipse")]
    if not closed or any(not isinstance(a.transform, Linear) for g in closed for a in g.axes):
        return
    tiny = ""
    for gate in plotted:
        for axis in (each for each in gate.axes if is_marker_channel(each.channel)):
            edge = _farthest_edge(gate, axis)
            index = _channel(sample, axis) if edge <= MAX_TRANSFORMED else None
            if index is None or axis.table_range or sample.channels[index].log_step:
                return
            found = value_range(sample, index)
            if not found or _magnitude(found) < _MIN_RAW_RATIO * max(edge, MAX_TRANSFORMED / 2):
                return
            if gate in closed:
                tiny = f"'{axis.label}' reaches {found[1]:.4g} here, and its gate {edge:.4g}"
    if tiny:
        raise InputError(
            f"{sample.title} is on a different scale from the gates: {tiny}. {_DECLARE_SOURCE}"
        )


def _channel(sample: Sample, axis: Axis) -> int | None:
    """The index of the axis's channel, or None. A missing channel is reported elsewhere."""
    if not (axis.ratio or is_unmixed(axis) or is_time(axis.channel)):
        with suppress(InputError):
            return find_channel(sample, axis)
    return None


def _farthest_edge(gate: Gate, axis: Axis) -> float:
    """The largest absolute value among the gate's edges on an axis, with the scale undone."""
    if len(gate.axes) > 2:
        return math.inf
    places = gate.geometry.outline([-math.inf] * 2, [math.inf] * 2)[:, gate.axes.index(axis)]
    with np.errstate(over="ignore"):
        return float(np.abs(axis.transform.inverse(places[np.isfinite(places)])).max(initial=0))


def _magnitude(ends: Ends) -> float:
    return max(map(abs, ends))
