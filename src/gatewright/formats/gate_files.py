"""Opening a file of gates, whatever its format."""

import itertools
import zipfile
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.data.matching import Identity
from gatewright.data.names import natural_key, path_keys, shared_folders, text_key
from gatewright.formats.samples import FilePath
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.labels import LabelTree

_GATE_SUFFIXES = (".wsp", ".wspt", ".xml", ".gml", ".jo", ".flowjo", ".acs")
# Per folder level, so that a gate file at the top of a large drive does not cause a long search.
_MAX_PATHS_SEARCHED = 100_000


def read_gate_file(path: Path) -> GateSet | LabelTree:
    """Read a FlowJo workspace, Gating-ML, a folder of Gating-ML files, or a tree of labels."""
    if path.is_dir():
        return _read_gatingml_folder(path)
    if path.suffix.lower() in _GATE_SUFFIXES:
        return _read_xml(path)
    from gatewright.formats.tables.tree_file import read_tree_file

    return read_tree_file(path)


def is_gate_file(path: FilePath) -> bool:
    """Tell a file of gates from a file of events.

    Parameters
    ----------
    path
        The file. It is judged by its extension, or by its header if it is a table.

    Returns
    -------
    bool
        True for a workspace, Gating-ML or a gate tree. False for a folder or a missing file.

    Examples
    --------
    >>> _ = gw.export(gw.simulate_cohort(samples=2, events=500, folder="fcs"), "wsp", "study.wsp")
    >>> gw.is_gate_file("study.wsp"), gw.is_gate_file("fcs/flow01.fcs")
    (True, False)
    """
    from gatewright.formats.tables.tree_file import has_tree_header

    path = Path(path)
    return path.is_file() and (path.suffix.lower() in _GATE_SUFFIXES or has_tree_header(path))


def locate_samples(gates: GateSet) -> list[Path]:
    """Find the files of the samples that a gate file lists.

    Each is looked for at its saved path, and then by name in the gate file's folder and up to two
    levels below it.

    Parameters
    ----------
    gates
        The gates, from `read_gates`.

    Returns
    -------
    list of pathlib.Path
        The files, in the gate file's order. Samples that are not found are left out.

    Examples
    --------
    >>> _ = gw.export(gw.simulate_cohort(samples=2, events=500, folder="fcs"), "wsp", "study.wsp")
    >>> [path.name for path in gw.locate_samples(gw.read_gates("study.wsp"))]
    ['flow01.fcs', 'flow02.fcs']
    """
    nearby = files_near(gates.source.parent)
    found: list[Path] = []
    for identity in (listed.identity for listed in gates.listed):
        copies = nearby.get(identity.path[0], [])
        if saved := identity.local_file:
            found.append(saved)
        elif copies:
            shared = [shared_folders(identity.path, path_keys(each.absolute())) for each in copies]
            found.append(copies.pop(shared.index(max(shared))))
    return found


def files_near(folder: Path) -> dict[str, list[Path]]:
    """The paths in a folder and up to two levels below it, by the `text_key` of their names."""
    nearby: dict[str, list[Path]] = {}
    for pattern in ("*", "*/*", "*/*/*"):
        for path in itertools.islice(folder.glob(pattern), _MAX_PATHS_SEARCHED):
            nearby.setdefault(text_key(path.name), []).append(path)
    return nearby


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


def _read_gatingml_folder(folder: Path) -> GateSet:
    """A folder that `export` wrote: each file has the gates of one sample."""
    listed = []
    for file in sorted(folder.glob("[!.]*.xml"), key=lambda path: natural_key(path.name)):
        gates = _read_xml(file)
        if gates.listed or not gates.template:
            raise InputError(f"{folder} is not a run. Give one of its files, such as {file}.")
        made_for = gates.made_for or Identity(names=(file.stem,))
        listed.append(ListedSample.of(made_for, gates.template))
    if not listed:
        raise InputError(f"{folder} is not a run, and holds no Gating-ML files.")
    return GateSet(folder, tuple(listed), GateSet.shared_tree(listed))
