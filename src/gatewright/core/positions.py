"""Where a sample's events lie on axes: read, compensated and transformed in one pass."""

from collections.abc import Iterable, Sequence

import numpy as np

from gatewright.core.arrays import Floats, Indices
from gatewright.core.axis import UNLIMITED, Axis
from gatewright.core.channels import find_channel, is_unmixed, name_key
from gatewright.core.errors import InputError
from gatewright.core.sample import Sample
from gatewright.core.transforms import UNCHANGED

# A block of a mapped file stays in the processor's cache while each channel is picked from it.
_BLOCK_EVENTS = 1 << 14


def read_positions(
    sample: Sample, axes: Iterable[Axis], *, finite: bool = True
) -> dict[Axis, Floats]:
    """Every event's position on each axis, in display units. No other channel is read.

    A value that is not a finite number is refused if `finite`.
    """
    positions: dict[Axis, Floats] = {axis: np.empty(len(sample)) for axis in dict.fromkeys(axes)}
    _fill(list(positions.values()), sample, list(positions), None, finite)
    return positions


def read_values(sample: Sample, axes: Sequence[Axis], events: Indices) -> Floats:
    """Some events' positions, as axes by events, in single precision."""
    values = np.empty((len(axes), len(events)), np.float32)
    _fill(list(values), sample, axes, events, finite=True)
    return values


def _fill(
    targets: list[Floats],
    sample: Sample,
    axes: Sequence[Axis],
    events: Indices | None,
    finite: bool,
) -> None:
    recipes = [_channel_weights(sample, axis) for axis in axes]
    divisors = {}
    for axis in axes:
        if axis.ratio:
            divisors[axis] = len(recipes)
            below = Axis(axis.ratio.denominator, compensation=axis.compensation, gain=axis.gain)
            recipes.append(_channel_weights(sample, below))
    mixer, count = _Mixer(recipes), len(sample if events is None else events)
    for start in range(0, count if axes else 0, _BLOCK_EVENTS):
        part = slice(start, min(start + _BLOCK_EVENTS, count))
        with np.errstate(all="ignore"):
            block = _read_block(
                sample, mixer.columns, part if events is None else events[part], finite
            )
            mixed = mixer.mix(block)
            for axis, target, values in zip(axes, targets, mixed, strict=False):
                if ratio := axis.ratio:
                    divisor = mixed[divisors[axis]] - ratio.denominator_offset
                    values = ratio.scale * (values - ratio.numerator_offset) / divisor
                target[part] = (
                    values if axis.transform == UNCHANGED else axis.transform.forward(values)
                )
                if axis.limits != UNLIMITED:
                    np.clip(target[part], *axis.limits, out=target[part])


class _Mixer:
    """Weighted sums of channels. Those of several channels share one matrix product."""

    def __init__(self, recipes: list[dict[int, float]]) -> None:
        sums = [recipe for recipe in recipes if len(recipe) > 1]
        summed = sorted({column for recipe in sums for column in recipe})
        self.columns = list(dict.fromkeys([*summed, *(c for recipe in recipes for c in recipe)]))
        self._weights = np.array([[recipe.get(column, 0) for column in summed] for recipe in sums])
        self._recipes = [[(self.columns.index(c), w) for c, w in each.items()] for each in recipes]

    def mix(self, block: Floats) -> list[Floats]:
        sums = iter(self._weights @ block[: self._weights.shape[1]] if self._weights.size else ())
        return [
            next(sums) if len(terms) > 1 else block[terms[0][0]] * terms[0][1]
            for terms in self._recipes
        ]


def _read_block(
    sample: Sample, columns: list[int], events: slice | Indices, finite: bool
) -> Floats:
    numbers = range(events.start, events.stop) if isinstance(events, slice) else events
    block = np.empty((len(columns), len(numbers)))
    for row, column in enumerate(columns):
        block[row] = sample.store.column(column, events)
        if sample.channels[column].log_step:
            block[row] = sample.channels[column].linearise(block[row])
    if finite and not np.isfinite(block).all():
        row, event = np.argwhere(~np.isfinite(block))[0]
        raise InputError(
            f"{sample.title} has a missing or non-finite value in "
            f"'{sample.channels[columns[row]].label}' at event {numbers[event] + 1:,}. "
            "Remove such events, or save the file again with plain numbers."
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
    if not is_unmixed(axis):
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
