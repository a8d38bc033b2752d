"""Opening whatever holds gates."""

from pathlib import Path
from typing import TypeAlias

from gatewright.core.errors import InputError
from gatewright.core.gate_set import GateSet
from gatewright.core.gating import Gating
from gatewright.core.labels import LabelTree
from gatewright.formats.samples import FilePath

Gates: TypeAlias = FilePath | GateSet | LabelTree | Gating

XML_SUFFIXES = (".wsp", ".wspt", ".xml")


def read_gates(gates: Gates) -> GateSet | LabelTree:
    """Read a FlowJo workspace, a run, or a `gating_structure.csv`."""
    from gatewright.formats.runs import RUN_FILE, as_gate_set, load_run

    if isinstance(gates, GateSet | LabelTree):
        return gates
    if isinstance(gates, Gating):
        return as_gate_set(gates, Path(gates.provenance.get("gates", "the gating")))
    path = Path(gates)
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.is_dir() or path.name == RUN_FILE:
        folder = path if path.is_dir() else path.parent
        return as_gate_set(load_run(folder), folder)
    if path.suffix.lower() in XML_SUFFIXES:
        return _read_xml(path)
    from gatewright.formats.tree_file import read_tree_file

    return read_tree_file(path)


def is_gate_file(path: FilePath) -> bool:
    """Whether a file holds gates or a gate tree, and not events."""
    from gatewright.formats.tree_file import has_tree_header

    path = Path(path)
    return path.is_file() and (path.suffix.lower() in XML_SUFFIXES or has_tree_header(path))


def _read_xml(path: Path) -> GateSet:
    from gatewright.formats.flowjo.reader import read_workspace
    from gatewright.formats.xml import parse_xml, tag

    root = parse_xml(path)
    try:
        if tag(root) == "Workspace":
            return read_workspace(root, path)
        raise InputError("It is not a FlowJo workspace.")
    except InputError as error:
        raise InputError(f"{path.name} cannot be read. {error}") from None
