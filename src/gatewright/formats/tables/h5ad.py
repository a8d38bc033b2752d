"""Reading AnnData objects and h5ad files."""

import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from gatewright.data.errors import InputError
from gatewright.data.sample import ALL_EVENTS, ArrayStore, Sample
from gatewright.data.transforms import UNCHANGED, Linear
from gatewright.data.units import looks_transformed, value_range
from gatewright.formats.recorded_units import with_recorded_units
from gatewright.formats.tables.events import table_channel

# The key in `uns` under which the export records each channel's units.
UNITS_KEY = "gatewright_units"


def anndata_module() -> ModuleType:
    try:
        import anndata
    except ImportError:
        raise InputError(
            f"h5ad files need AnnData. Install it: {sys.executable} -m pip install anndata"
        ) from None
    return anndata


def read_h5ad(path: Path, name: str) -> Sample:
    anndata = anndata_module()
    try:
        table = anndata.read_h5ad(path)
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path.name} is truncated or not h5ad ({error}). Save it again."
        ) from None
    return sample_from_anndata(table, name)


def sample_from_anndata(table: Any, name: str) -> Sample:
    """`X` as the events, and `obs` as annotations. `var` may name each `channel` and `marker`."""
    if table.X is None or not table.n_vars:
        raise InputError(f"{name} has no values in X. Put the events there.")
    values = table.X.toarray() if hasattr(table.X, "toarray") else np.asarray(table.X)
    names, markers = (
        table.var.get(column, table.var_names).astype(object).fillna("").astype(str)
        for column in ("channel", "marker")
    )
    pairs = zip(names, markers, strict=True)
    channels = tuple(table_channel(n, "" if m == n else m.strip()) for n, m in pairs)
    annotations = {str(heading): column.to_numpy() for heading, column in table.obs.items()}
    sample = Sample(name, channels, ArrayStore(list(values.T)), annotations=annotations)
    return _in_recorded_units(sample, table.uns[UNITS_KEY]) if UNITS_KEY in table.uns else sample


def _in_recorded_units(sample: Sample, record: object) -> Sample:
    """Apply the recorded units, unless `X` looks as if it was transformed after the export."""
    try:
        channels = with_recorded_units(sample.channels, str(record))
    except InputError as error:
        raise InputError(f"{sample.name} cannot be read: {error}") from None
    curved = [i for i, each in enumerate(channels) if not isinstance(each.scale, Linear)]
    ranges = list(filter(None, (value_range(sample, index) for index in curved)))
    if ranges and all(map(looks_transformed, ranges)):
        unknown = (replace(c, transform=None, scale=UNCHANGED, gain=1) for c in channels)
        return replace(sample, channels=tuple(unknown))
    # Divide the gains out again, since FlowJo's gates are on the values as an FCS file stores them.
    columns = [sample.store.column(index, ALL_EVENTS) for index in range(len(channels))]
    stored = [v if c.gain == 1 else v / c.gain for v, c in zip(columns, channels, strict=True)]
    return replace(sample, channels=channels, store=ArrayStore(stored))
