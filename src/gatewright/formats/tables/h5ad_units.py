"""Finding an export's values in instrument units, after other programs have worked on it.

Clustering often overwrites `X`, and sometimes the layer too. So the export keeps a copy of a few
cells' values, its probes, and a matrix is trusted only if it agrees with those that are left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.data.errors import InputError
from gatewright.data.event_labels import POSITION, SAMPLE
from gatewright.data.sample import ALL_EVENTS, ArrayStore, Channel, Sample
from gatewright.data.transforms import UNCHANGED, Linear
from gatewright.data.units import looks_transformed, value_range
from gatewright.formats.recorded_units import with_recorded_units
from gatewright.formats.tables.export_record import read_record

# The keys in `uns` of each channel's units, and of the record of the samples with the probes.
UNITS_KEY = "gatewright_units"
CELLS_KEY = "gatewright_cells"
TRANSFORMED_LAYER = "transformed"
# In display units. A layer is in single precision, and a scale is up to about ten units long.
_LAYER_TOLERANCE = 1e-5


def dense(matrix: Any) -> Floats:
    """An array from a dense, sparse or backed matrix."""
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


def in_recorded_units(sample: Sample, table: Any, *, as_is: bool) -> Sample:
    """The sample with the recorded units, or with unknown ones if no matrix is in those.

    An `X` that was changed and still looks untransformed, as after normalising, is kept.
    """
    try:
        channels = with_recorded_units(sample.channels, str(table.uns[UNITS_KEY]))
    except InputError as error:
        raise InputError(f"{sample.name} cannot be read: {error}") from None
    columns = [sample.store.column(index, ALL_EVENTS) for index in range(len(channels))]
    rows, exported = _probes(sample, table)
    is_intact = len(rows) and _agree(np.column_stack([each[rows] for each in columns]), exported)
    if not is_intact and _looks_transformed(sample, channels, is_changed=bool(len(rows))):
        intact = _intact_copies(table, channels, rows, exported) if len(rows) and not as_is else ()
        if not (columns := next(iter(intact), [])):
            unknown = (replace(c, transform=None, scale=UNCHANGED, gain=1) for c in channels)
            return replace(sample, channels=tuple(unknown))
    # Divide the gains out again, since FlowJo's gates are on the values as an FCS file stores them.
    stored = [v if c.gain == 1 else v / c.gain for v, c in zip(columns, channels, strict=True)]
    return replace(sample, channels=channels, store=ArrayStore(stored))


def _looks_transformed(sample: Sample, channels: Sequence[Channel], *, is_changed: bool) -> bool:
    """Channels on linear scales may be small anyway, so they count only if `X` is known changed."""
    curved = [i for i, each in enumerate(channels) if not isinstance(each.scale, Linear)]
    judged = curved or (range(len(channels)) if is_changed else ())
    ranges = list(filter(None, (value_range(sample, index) for index in judged)))
    return all(map(looks_transformed, ranges)) if ranges else is_changed


def _intact_copies(
    table: Any, channels: Sequence[Channel], rows: Indices, exported: Floats
) -> Iterator[list[Floats]]:
    """The columns of each matrix that has the exported values, plain or on their scales."""
    matrices = [*table.layers.values(), table.X]
    if table.raw is not None and table.var_names.isin(table.raw.var_names).all():
        matrices.append(table.raw[:, table.var_names].X)
    yield from (list(dense(m).T) for m in matrices if _agree(dense(m[rows]), exported))
    scales = [each.scale for each in channels]
    shown = np.column_stack([s.forward(v) for s, v in zip(scales, exported.T, strict=True)])
    for matrix in matrices:
        if _agree(dense(matrix[rows]), shown, _LAYER_TOLERANCE):
            pairs = zip(scales, dense(matrix).T, strict=True)
            yield [scale.inverse(values).astype(np.float32) for scale, values in pairs]


def _agree(found: Floats, expected: Floats, tolerance: float = 0) -> bool:
    return np.allclose(found, expected, rtol=1e-6, atol=tolerance, equal_nan=True)


def _probes(sample: Sample, table: Any) -> tuple[Indices, Floats]:
    """The rows that are probes, and their exported values. None, if columns have been added."""
    none: tuple[Indices, Floats] = np.empty(0, int), np.empty((0, 0))
    if not (sample.extract and {SAMPLE, POSITION} <= sample.annotations.keys()):
        return none
    record, stored = read_record(sample.extract.record), table.uns[CELLS_KEY]
    try:
        columns = [record.channels.index(each.name) for each in sample.channels]
        names, cells = list(record.samples), np.asarray(stored["probe_cells"]).tolist()
        probes = {(names[number], position): n for n, (number, position) in enumerate(cells)}
        values = np.asarray(stored["probe_values"])[:, columns]
    except (LookupError, TypeError, ValueError):
        return none
    samples, positions = sample.annotations[SAMPLE], sample.annotations[POSITION]
    near = np.flatnonzero(np.isin(positions, [position for _, position in probes]))
    keys = zip(samples[near].tolist(), positions[near].tolist(), strict=True)
    found = np.array([probes.get(key, -1) for key in keys], int)
    return near[found >= 0], values[found[found >= 0]]
