"""Where a sample's events lie on axes: read, compensated and transformed in one pass."""

from collections.abc import Iterable

import numpy as np

from gatewright.core.arrays import Floats
from gatewright.core.axis import UNLIMITED, Axis
from gatewright.core.channels import find_channel, name_key
from gatewright.core.errors import InputError
from gatewright.core.sample import Sample

# A block of a mapped file stays in the processor's cache while each channel is picked from it.
_BLOCK_EVENTS = 1 << 14


def read_positions(sample: Sample, axes: Iterable[Axis]) -> dict[Axis, Floats]:
    """Every event's position on each axis, in display units. No other channel is read."""
    recipes = {axis: _channel_weights(sample, axis) for axis in dict.fromkeys(axes)}
    columns = sorted({column for recipe in recipes.values() for column in recipe})
    mixed = [axis for axis, recipe in recipes.items() if len(recipe) > 1]
    mixing = np.array([[recipes[axis].get(column, 0) for column in columns] for axis in mixed])
    positions: dict[Axis, Floats] = {axis: np.empty(len(sample)) for axis in recipes}
    plan = [
        (axis, positions[axis], mixed.index(axis) if axis in mixed else None, recipe)
        for axis, recipe in recipes.items()
    ]
    for start in range(0, len(sample), _BLOCK_EVENTS):
        events = slice(start, min(start + _BLOCK_EVENTS, len(sample)))
        block = _read_block(sample, columns, events)
        unmixed = mixing @ block if mixed else block
        for axis, target, row, recipe in plan:
            if row is None:
                ((column, weight),) = recipe.items()
                values = block[columns.index(column)] * weight
            else:
                values = unmixed[row]
            target[events] = axis.transform.forward(values)
            if axis.limits != UNLIMITED:
                np.clip(target[events], *axis.limits, out=target[events])
    return positions


def _read_block(sample: Sample, columns: list[int], events: slice) -> Floats:
    block = np.empty((len(columns), events.stop - events.start))
    for row, column in enumerate(columns):
        with np.errstate(invalid="ignore", over="ignore"):
            block[row] = sample.store.column(column, events)
            if sample.channels[column].log_step:
                block[row] = sample.channels[column].linearise(block[row])
    if not np.isfinite(block).all():
        row, event = np.argwhere(~np.isfinite(block))[0]
        raise InputError(
            f"{sample.title} has a missing or non-finite value in "
            f"'{sample.channels[columns[row]].label}' at event {events.start + event + 1:,}. "
            "Remove such events, or export the file again."
        )
    return block


def _channel_weights(sample: Sample, axis: Axis) -> dict[int, float]:
    """The axis's value as a weighted sum of the sample's channels."""
    return {
        column: weight * (sample.channels[column].gain if axis.gain is None else axis.gain)
        for column, weight in _unmixing_weights(sample, axis).items()
    }


def _unmixing_weights(sample: Sample, axis: Axis) -> dict[int, float]:
    matrix = sample.spillover if isinstance(axis.compensation, str) else axis.compensation
    if matrix is None:
        return {find_channel(sample, axis): 1.0}
    sources = [name_key(source) for source in matrix.sources]
    source = name_key(axis.channel)
    # An unmixed fluorochrome is no channel of the file; any other source is matched like one.
    if source not in sources or source in map(name_key, matrix.detectors):
        column = find_channel(sample, axis)
        source = name_key(sample.channels[column].name)
        if source not in sources:
            return {column: 1.0}
    columns = {name_key(channel.name): index for index, channel in enumerate(sample.channels)}
    if missing := [name for name in matrix.detectors if name_key(name) not in columns]:
        raise InputError(
            f"{sample.title} lacks the detector '{missing[0]}', which compensating "
            f"'{axis.label}' needs. Export the file with all of its channels."
        )
    try:
        weights = matrix.unmixing[sources.index(source)]
    except InputError as error:
        raise InputError(f"{sample.title}: {error}") from error
    pairs = zip(matrix.detectors, weights.tolist(), strict=True)
    return {columns[name_key(name)]: weight for name, weight in pairs}
