"""AnnData objects and h5ad files, in and out."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from gatewright.core.errors import InputError
from gatewright.core.gating import Gating
from gatewright.core.progress import Progress
from gatewright.core.readout import marker_values
from gatewright.core.sample import ArrayStore, Channel, Sample
from gatewright.formats.output import atomic_path, protect


def _anndata() -> ModuleType:
    try:
        import anndata
    except ImportError:
        raise InputError(
            f"h5ad files need AnnData. Install it: {sys.executable} -m pip install anndata"
        ) from None
    return anndata


def read_h5ad(path: Path, name: str) -> Sample:
    anndata = _anndata()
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


def export_h5ad(gating: Gating, path: Path, progress: Progress) -> dict[str, str]:
    """Write all samples' compensated events, with a column of `obs` per population."""
    import pandas as pd

    anndata = _anndata()
    protect(gating, [path])
    # HDF5 would read a slash in a name as a folder.
    headings = {p: name.replace("/", "|") for p, name in gating.strategy.short_names.items()}

    def read(sample: Sample) -> tuple[pd.DataFrame, pd.DataFrame]:
        membership = gating.membership(sample)
        values = marker_values(sample, gating.samples[sample.name])
        events = pd.DataFrame({name: column.astype(np.float32) for name, column in values.items()})
        masks = {headings[p]: membership.mask(p) for p in headings if p in membership.events}
        return events, pd.DataFrame(masks, dtype="boolean" if len(masks) < len(headings) else bool)

    results, failures = gating.process(read, "Exporting", progress)
    if results:
        events, labels = (
            pd.concat(p, ignore_index=True) for p in zip(*results.values(), strict=True)
        )
        owners = np.repeat(np.arange(len(results)), [len(each) for each, _ in results.values()])
        sheet = pd.DataFrame([gating.cohort.sheet.get(name, {}) for name in results], dtype=object)
        for heading, cells in sheet.assign(sample=list(results)).items():
            unique = str(heading).replace("/", "|") + "_" * (heading in labels)
            labels[unique] = pd.Categorical(cells.astype(object))[owners]
        labels.index = pd.Index(labels.index.astype(str), dtype=object)
        markers = pd.DataFrame(index=pd.Index(events.columns, dtype=object))
        with atomic_path(path) as draft:
            anndata.AnnData(events.to_numpy(np.float32), labels, markers).write_h5ad(draft)
    return failures
