"""Handing a gating to other programs and to people."""

from importlib import import_module
from pathlib import Path
from typing import Literal

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.formats.samples import FilePath
from gatewright.gates.gating import Gating

Format = Literal[
    "labels", "wsp", "gatingml", "cytobank", "fcs", "h5ad", "xlsx", "png", "svg", "pdf"
]

_SUFFIXES = {"wsp": ".wsp", "cytobank": ".xml", "h5ad": ".h5ad", "xlsx": ".xlsx"}
_PICTURES: tuple[Format, ...] = ("png", "svg", "pdf")
# Each writer's libraries load only when it is used.
_WRITERS: dict[str, tuple[str, str]] = {
    "labels": ("formats.tables.labels", "export_labels"),
    "wsp": ("formats.flowjo.writer", "export_workspace"),
    "gatingml": ("formats.gatingml.writer", "export_gatingml"),
    "cytobank": ("formats.gatingml.cytobank", "export_cytobank"),
    "fcs": ("formats.fcs.export", "export_fcs"),
    "h5ad": ("formats.tables.h5ad_export", "export_h5ad"),
    "xlsx": ("formats.tables.excel", "export_excel"),
} | dict.fromkeys(_PICTURES, ("present.pictures", "export_pictures"))


def export(
    gating: Gating,
    to: Format,
    path: FilePath,
    *,
    population: str | None = None,
    workspace: FilePath | None = None,
    progress: Progress = silent,
) -> dict[str, str]:
    """Write a gating in another format. Returns why any sample or population was left out.

    Parameters
    ----------
    to
        A file for `"wsp"`, `"cytobank"`, `"h5ad"` and `"xlsx"`. A folder with a file per sample
        for `"labels"`, `"gatingml"`, `"fcs"` and the pictures `"png"`, `"svg"` and `"pdf"`.
    population
        For `"fcs"`: write only this population's events, and no label channels.
    workspace
        For `"wsp"`: patch a copy of this workspace, and not of the one the gates came from.
    """
    if to not in _WRITERS:
        raise InputError(f"There is no format '{to}'. Choose {', '.join(_WRITERS)}.")
    if population and to != "fcs":
        raise InputError("--population goes only with --to fcs.")
    if workspace and to != "wsp":
        raise InputError("--workspace goes only with --to wsp.")
    suffix = Path(path).suffix.lower()
    if suffix in (".wsp", ".h5ad", ".xlsx", ".csv", ".fcs") and suffix != _SUFFIXES.get(to, suffix):
        raise InputError(f"A {to} export is no {suffix} file. End its name in {_SUFFIXES[to]}.")
    options: dict[str, object] = {
        "population": population,
        "workspace": workspace and Path(workspace),
    }
    options["suffix"] = to if to in _PICTURES else None
    module, function = _WRITERS[to]
    writer = getattr(import_module(f"gatewright.{module}"), function)
    return writer(gating, Path(path), progress, **{k: v for k, v in options.items() if v})
