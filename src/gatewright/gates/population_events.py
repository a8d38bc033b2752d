"""A population's events as rows under marker names, for a DataFrame or an AnnData."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel
from gatewright.data.errors import InputError
from gatewright.data.event_labels import POSITION, SAMPLE
from gatewright.data.matrices import is_unmixed
from gatewright.data.positions import Positions
from gatewright.data.sample import Sample
from gatewright.data.scales import UNMIXED_SCALE
from gatewright.data.transforms import Log, Symmetric, Transform
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.marker_values import common_names, marker_axes

if TYPE_CHECKING:
    import pandas as pd

Values = Literal["raw", "compensated", "transformed"]

# Values in a block of rows: few enough that it stays in the processor's cache between steps.
_BLOCK_VALUES = 1 << 16


def check_subsample(events: int | None, seed: int) -> None:
    is_whole = all(isinstance(each, int | np.integer) for each in (events or 1, seed))
    if not is_whole or (events is not None and events < 1) or seed < 0:
        raise InputError("`events=...` must be a whole number from 1, and the seed one from 0.")


def draw_events(members: Indices, most: int | None, seed: int, sample: str) -> Indices:
    """At most so many events, at random and in file order. Other samples do not affect the draw."""
    if most is None or len(members) <= most:
        return members
    rng = np.random.default_rng([seed, zlib.crc32(sample.encode(errors="replace"))])
    return members[np.sort(rng.choice(len(members), most, replace=False, shuffle=False))]


def axis_weights(sample: Sample, axes: Sequence[Axis]) -> Floats:
    """The matrix that takes a row of stored values to these untransformed axes."""
    return np.column_stack(list(map(Positions(sample).weights_of, axes)))


def row_blocks(
    sample: Sample, axes: Sequence[Axis], weights: Floats, events: Indices
) -> Iterator[Floats]:
    """The events on untransformed axes, as blocks of rows. `weights` is from `axis_weights`."""
    rows = None if sample.has_curved_channels else sample.store.float_rows
    positions, size = Positions(sample, finite=False), _BLOCK_VALUES // len(axes) + 1
    for start in range(0, len(events), size):
        some = events[start : start + size]
        if rows is not None:
            first, last = int(some[0]), int(some[-1])
            stored = rows[first : last + 1] if last - first < len(some) else rows[some]
            # In a product of matrices, one missing value would spread along its whole row.
            if np.isfinite(stored).all():
                yield stored.astype(float) @ weights
                continue
        yield positions.read(axes, some).T


def display_scales(sample: Sample, gated: GatedSample, axes: Sequence[Axis]) -> list[Transform]:
    """Each axis's scale: that of its first gate if it holds negative values, or the usual one."""
    drawn: dict[str, Transform] = {}
    for axis in (axis for placed in gated.gates.values() for axis in placed.gate.axes):
        # With a gain of its own, an axis is not in the units of the values that are given out.
        if isinstance(axis.transform, Symmetric) and not axis.ratio and axis.gain in (None, 1):
            drawn.setdefault(axis.channel, axis.transform)

    def usual(axis: Axis) -> Transform:
        if is_unmixed(axis):
            return UNMIXED_SCALE
        return sample.channels[find_channel(sample, axis)].scale

    return [drawn.get(axis.channel) or usual(axis) for axis in axes]


def on_scale(scale: Transform, values: Floats) -> Floats:
    """Values below a log scale go on its lower end, since clustering cannot use infinities."""
    shown = scale.forward(values)
    return np.maximum(shown, 0) if isinstance(scale, Log) else shown


def events_frame(
    gating: Gating,
    sample: str | None,
    population: str | None,
    values: Values,
    events: int | None,
    seed: int,
) -> "pd.DataFrame":
    """`Gating.events`."""
    import pandas as pd

    if values not in get_args(Values):
        raise InputError(f"`values` is one of {', '.join(get_args(Values))}, not '{values}'.")
    check_subsample(events, seed)
    path = gating.strategy[population].path if population else None
    having = [name for name, each in gating.samples.items() if not path or path in each.gates]
    if sample is None and not having:
        raise InputError(next(iter(gating.failures.values()), "No sample has been gated."))
    frames, axes, scales = {}, {}, {}
    for name in having if sample is None else [sample]:
        gated = gating.gated(name)
        opened = gating.cohort[name]
        gating.check_file(opened)
        members = np.flatnonzero(gating.mask(name, path)) if path else np.arange(len(opened))
        chosen = draw_events(members, events, seed, name)
        axes[name] = marker_axes(opened, gated, opened.channels if values == "raw" else ())
        scales[name] = display_scales(opened, gated, list(axes[name].values()))
        rows = _read_rows(opened, axes[name], chosen, raw=values == "raw")
        frames[name] = pd.DataFrame(rows, pd.Index(chosen, name=POSITION), copy=False)
    shared: dict[str, Transform] = {}
    for name, own in common_names(axes).items():
        frame = frames[name]
        if values == "transformed":  # A marker has one scale, so that samples can be compared.
            for column, scale in enumerate(map(shared.setdefault, own.values(), scales[name])):
                frame[column] = on_scale(scale, frame[column].to_numpy())
        frames[name] = frame.set_axis(list(own.values()), axis="columns")
    return pd.concat(frames, names=[SAMPLE]) if sample is None else frames[sample]


def _read_rows(sample: Sample, named: Mapping[str, Axis], events: Indices, *, raw: bool) -> Floats:
    axes = list(named.values())
    if raw:
        return np.column_stack([sample.values(find_channel(sample, a), events) for a in axes])
    blocks = row_blocks(sample, axes, axis_weights(sample, axes), events)
    return np.concatenate([np.empty((0, len(axes))), *blocks])
