"""The registry of exports: handing a gating to other programs and to people."""

from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Literal

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath
from gatewright.gates.gating import Gating

Format = Literal[
    "labels", "wsp", "gatingml", "cytobank", "fcs", "h5ad", "xlsx", "png", "svg", "pdf"
]


@dataclass(frozen=True)
class _Export:
    """An export's writer, given by name so that its libraries load only when it is used.

    `suffix` is set if it writes a single file. Otherwise it writes a file for each sample.
    """

    module: str
    function: str
    suffix: str = ""
    options: dict[str, str] = field(default_factory=dict)


_EXPORTS: dict[str, _Export] = {
    "labels": _Export("formats.tables.labels", "export_labels"),
    "wsp": _Export("formats.flowjo.writer", "export_workspace", ".wsp"),
    "gatingml": _Export("formats.gatingml.writer", "export_gatingml"),
    "cytobank": _Export("formats.gatingml.cytobank", "export_cytobank", ".xml"),
    "fcs": _Export("formats.fcs.export", "export_fcs"),
    "h5ad": _Export("formats.tables.h5ad_export", "export_h5ad", ".h5ad"),
    "xlsx": _Export("present.workbook", "export_workbook", ".xlsx"),
    **{
        kind: _Export("present.picture_export", "export_pictures", options={"suffix": kind})
        for kind in ("png", "svg", "pdf")
    },
}
_KNOWN_SUFFIXES = (".wsp", ".h5ad", ".xlsx", ".csv", ".fcs")


def export(
    gating: Gating,
    to: Format,
    path: FilePath,
    *,
    population: str | None = None,
    events: int | None = None,
    seed: int = 0,
    workspace: FilePath | None = None,
    progress: Progress = silent,
) -> dict[str, str]:
    """Write a gating in another format.

    Only an earlier export of the same kind is replaced, and only if nobody has saved it since.

    Parameters
    ----------
    gating
        What to write.
    to
        One file is written for `"wsp"`, `"cytobank"`, `"h5ad"` and `"xlsx"`. A folder with a file
        per sample is written for `"labels"`, `"gatingml"`, `"fcs"`, `"png"`, `"svg"` and `"pdf"`.
        The last three also draw each flagged sample's findings, in the subfolder `checks`.
    path
        That file or folder.
    population
        For `"fcs"` and `"h5ad"`: write only this population's events. FCS files then have no label
        channels.
    events, seed
        For `"h5ad"`: write at most this many events of each sample, at random with this seed.
    workspace
        For `"wsp"`: patch a copy of this workspace. By default it is
        `gating.provenance.workspace`, and a new one is made if that file is not there.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    dict
        Why any sample or population was left out, by its name.

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500, folder="fcs")
    >>> gw.export(gating, "wsp", "study.wsp")
    {}
    """
    if to not in _EXPORTS:
        raise InputError(f"There is no format '{to}'. Choose {', '.join(_EXPORTS)}.")
    if not gating.samples:
        raise InputError("There is no gated sample to export.")
    chosen, path = _EXPORTS[to], Path(path)
    options: dict[str, object] = dict(chosen.options)
    kind = f"a {to} export"
    if population:
        if to not in ("fcs", "h5ad"):
            raise InputError("`population=...` goes only with `to='fcs'` or h5ad.")
        options["population"], kind = population, f"{kind} of {gating.strategy[population].path}"
    if events is not None:
        if to != "h5ad":
            raise InputError("`events=...` goes only with `to='h5ad'`.")
        options |= {"events": events, "seed": seed}
    if workspace:
        if to != "wsp":
            raise InputError("`workspace=...` goes only with `to='wsp'`.")
        options["workspace"] = Path(workspace)
    suffix = path.suffix.lower()
    if chosen.suffix and suffix in _KNOWN_SUFFIXES and suffix != chosen.suffix:
        raise InputError(f"A {to} export is no {suffix} file. End its name in {chosen.suffix}.")
    write = getattr(import_module(f"gatewright.{chosen.module}"), chosen.function)
    with writing(gating, path, kind, [Path(workspace)] if workspace else []) as output:
        return write(gating, output, progress, **options)


def missing_workspace_note(gating: Gating) -> str | None:
    """Return a warning if the workspace that the gates came from is gone, and else None."""
    source = gating.provenance.workspace
    if source is None or source.is_file():
        return None
    return (
        f"{source} is no longer there, so this is a new workspace, without its groups and layouts. "
        "To patch a copy of it instead, export with `workspace=...`."
    )
