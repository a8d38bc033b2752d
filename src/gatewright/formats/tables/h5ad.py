"""Reading AnnData objects and h5ad files."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from gatewright.data.errors import InputError
from gatewright.data.sample import ArrayStore, Channel, Sample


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
    channels = tuple(Channel(n, m.strip() * (m != n)) for n, m in zip(names, markers, strict=True))
    annotations = {str(heading): column.to_numpy() for heading, column in table.obs.items()}
    return Sample(name, channels, ArrayStore(list(values.T)), annotations=annotations)
