"""Opening whatever holds gates."""

import itertools
import os
import zipfile
from pathlib import Path
from typing import TypeAlias

from gatewright.data.errors import InputError
from gatewright.formats.samples import FilePath
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree

Gates: TypeAlias = FilePath | GateSet | LabelTree | Gating

_GATE_SUFFIXES = (".wsp", ".wspt", ".xml", ".gml", ".jo", ".flowjo", ".acs")
_MOST_SEARCHED = 100_000


def read_gates(gates: Gates) -> GateSet | LabelTree:
    """Read a FlowJo workspace, Gating-ML, a run, or a `gating_structure.csv`."""
    from gatewright.runs.run_folder import RUN_FILE
    from gatewright.runs.saving import gating_to_gate_set, load_run

    if isinstance(gates, GateSet | LabelTree):
        return gates
    if isinstance(gates, Gating):
        return gating_to_gate_set(gates, Path(gates.provenance.get("gates", "the gating")))
    path = Path(gates)
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.is_dir() or path.name == RUN_FILE:
        folder = path if path.is_dir() else path.parent
        if not (folder / RUN_FILE).exists() and (one := next(folder.glob("*.xml"), None)):
            raise InputError(f"{folder} is not a run. Give one of its files, such as {one}.")
        return gating_to_gate_set(load_run(folder), folder)
    if path.suffix.lower() in _GATE_SUFFIXES:
        return _read_xml(path)
    from gatewright.formats.tables.tree_file import read_tree_file

    return read_tree_file(path)


def is_gate_file(path: FilePath) -> bool:
    """Whether a file holds gates or a gate tree, and not events."""
    from gatewright.formats.tables.tree_file import has_tree_header

    path = Path(path)
    return path.is_file() and (path.suffix.lower() in _GATE_SUFFIXES or has_tree_header(path))


def locate_samples(gates: GateSet) -> list[Path]:
    """The listed samples' files: where they were saved, or else in or near the gates' folder."""
    folder = gates.source.parent
    nearby: dict[str, list[Path]] = {}
    for pattern in ("*", "*/*", "*/*/*"):
        for path in itertools.islice(folder.glob(pattern), _MOST_SEARCHED):
            nearby.setdefault(path.name.casefold(), []).append(path)
    found = []
    for listed in gates.listed:
        saved = folder / listed.location
        local = not listed.location.startswith(("//", "\\\\")) and os.path.isfile(saved)  # noqa: PTH113
        copies = nearby.get(listed.file_name.casefold())
        found += [saved] if local else [copies.pop(0)] if copies else []
    return found


def _read_xml(path: Path) -> GateSet:
    from gatewright.formats.flowjo.reader import OTHER_VERSION, SampleReader, read_workspace
    from gatewright.formats.gatingml.reader import read_gatingml
    from gatewright.formats.xml import parse_xml, tag

    if path.suffix.lower() == ".acs":
        raise InputError(f"{path.name} is an archive. Unzip it, and give the .wsp file inside.")
    if path.suffix.lower() in (".jo", ".flowjo") or zipfile.is_zipfile(path):
        raise InputError(f"{path.name} cannot be read. {OTHER_VERSION}")
    samples = SampleReader()
    root = parse_xml(path, samples.read_and_slim)
    try:
        if tag(root) == "Workspace":
            return read_workspace(root, path, samples)
        if tag(root) == "Gating-ML":
            return read_gatingml(root, path)
        raise InputError("It is neither a FlowJo workspace nor Gating-ML.")
    except InputError as error:
        raise InputError(f"{path.name} cannot be read. {error}") from None
