"""Reading a FlowJo 10 workspace: each sample's own tree, and its groups' gates."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from gatewright.data.acquisition import FINGERPRINT_KEYWORD, Acquisition
from gatewright.data.errors import InputError
from gatewright.formats.flowjo.axes import SampleAxes
from gatewright.formats.flowjo.gates import NODES, read_gate
from gatewright.formats.xml import Element, child, children
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gating import PlacedGate
from gatewright.gates.strategy import ROOT, Population, child_path

OTHER_VERSION = (
    "Only FlowJo 10 workspaces can be read. Open it in FlowJo 10 (from FlowJo 9, save it as XML "
    "first; from FlowJo 11, export it for version 10), and save it as a .wsp file."
)
GROUP_GATE = "sample is not in the workspace, group's gate used"


class SampleReader:
    """Reads each `Sample` element once."""

    def __init__(self) -> None:
        self._read: dict[Element, tuple[ListedSample, SampleAxes]] = {}

    def __getitem__(self, sample: Element) -> tuple[ListedSample, SampleAxes]:
        if sample not in self._read:
            self._read[sample] = _listed_sample(sample)
        return self._read[sample]

    def read_and_slim(self, sample: Element) -> None:
        """Drop what has been read. As elements, a large panel's matrix takes a megabyte."""
        with suppress(InputError):  # Said once the file is known to be a workspace.
            self[sample]
            for bulky in list(children(sample, "spilloverMatrix", "Keywords")):
                bulky.clear()


def read_workspace(root: Element, path: Path, samples: SampleReader | None = None) -> GateSet:
    """The gates of a parsed workspace."""
    if root.get("version", "20").partition(".")[0] in ("1", "2", "3"):
        raise InputError(OTHER_VERSION)
    reader = samples or SampleReader()
    read = {each: reader[each] for each in children(child(root, "SampleList"), "Sample")}
    template = _group_tree(root, {element: axes for element, (_, axes) in read.items()})
    return GateSet(path, tuple(listed for listed, _ in read.values()), template, workspace=path)


def population_nodes(
    node: Element | None, parent: str = ROOT, flowjo_parent: str = ""
) -> Iterator[tuple[Element, Population, str]]:
    """Every node below this one, its place in our tree, and its path as FlowJo writes it."""
    for each in children(child(node, "Subpopulations"), *NODES):
        name = each.get("name", "")
        yield each, Population(name, parent), flowjo_parent + name
        yield from population_nodes(each, child_path(parent, name), f"{flowjo_parent}{name}/")


def keywords_of(sample: Element) -> dict[str, str]:
    return {
        each.get("name", "").upper(): each.get("value", "").strip()
        for each in children(child(sample, "Keywords"), "Keyword")
    }


def _listed_sample(sample: Element) -> tuple[ListedSample, SampleAxes]:
    keywords = keywords_of(sample)
    node, data_set = child(sample, "SampleNode"), child(sample, "DataSet")
    if node is None:
        raise InputError("A sample has no SampleNode. Save the workspace again in FlowJo 10.")
    axes = SampleAxes(sample, keywords)
    events = _count(keywords.get("$TOT", "")) or _count(node.get("count", "")) or None
    listed = ListedSample(
        unquote("" if data_set is None else data_set.get("uri", "")).removeprefix("file:"),
        lambda: _tree(node, axes),
        (node.get("name", ""), keywords.get("$FIL", "")),
        Acquisition.from_keywords(events, keywords, keywords.get(FINGERPRINT_KEYWORD, "")),
        axes.spillover,
    )
    return listed, axes


def _count(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _tree(top: Element, axes: SampleAxes) -> GateTree:
    nodes = list(population_nodes(top))
    paths = {flowjo_path: place.path for _, place, flowjo_path in nodes}

    def placed(node: Element) -> PlacedGate | str:
        try:
            gate = read_gate(node, axes.__getitem__, paths)
        except InputError as error:
            return str(error)
        return PlacedGate(gate, stored_count=_count(node.get("count", "")))

    return GateTree.of((place, placed(node)) for node, place, _ in nodes)


def _group_tree(root: Element, samples: Mapping[Element, SampleAxes]) -> GateTree | None:
    """What a new sample would get in FlowJo: the gates of the one group that has any."""
    groups = children(child(root, "Groups"), "GroupNode")
    gated = [group for group in groups if next(population_nodes(group), None)]
    if len(gated) != 1:
        return None
    numbers = {each.get("sampleID") for each in gated[0].iter("SampleRef")}
    members = (
        s for s in samples if any(d.get("sampleID") in numbers for d in children(s, "DataSet"))
    )
    if (member := next(members, None)) is None:
        return None
    tree = _tree(gated[0], samples[member].for_any_sample())
    gates = {path: PlacedGate(each.gate, flags=(GROUP_GATE,)) for path, each in tree.gates.items()}
    return replace(tree, gates=gates)
