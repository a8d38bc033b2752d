"""Reading a FlowJo 10 workspace: each sample's own tree."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from gatewright.core.errors import InputError
from gatewright.core.gate_set import GateSet, GateTree, ListedSample
from gatewright.core.gating import PlacedGate
from gatewright.core.strategy import ROOT, Population, Strategy, child_path
from gatewright.formats.flowjo.axes import SampleAxes
from gatewright.formats.flowjo.gates import NODES, read_gate
from gatewright.formats.xml import Element, child, children

_TELLING_KEYWORDS = ("$DATE", "$BTIM", "$ETIM", "GUID", "$WELLID", "WELL ID", "$PLATEID")


def read_workspace(root: Element, path: Path) -> GateSet:
    """The gates of a parsed workspace."""
    listed = tuple(map(_listed_sample, children(child(root, "SampleList"), "Sample")))
    return GateSet(path, listed)


def population_nodes(
    node: Element | None, parent: str = ROOT, flowjo_parent: str = ""
) -> Iterator[tuple[Element, Population, str]]:
    """Every node below this one, its place in our tree, and its path as FlowJo writes it."""
    for each in children(child(node, "Subpopulations"), *NODES):
        name = each.get("name", "")
        yield each, Population(name, parent), flowjo_parent + name
        yield from population_nodes(each, child_path(parent, name), f"{flowjo_parent}{name}/")


def _listed_sample(sample: Element) -> ListedSample:
    keywords = {
        each.get("name", "").upper(): each.get("value", "").strip()
        for each in children(child(sample, "Keywords"), "Keyword")
    }
    node, data_set = child(sample, "SampleNode"), child(sample, "DataSet")
    if node is None:
        raise InputError("A sample has no SampleNode. Save the workspace again in FlowJo 10.")
    axes = SampleAxes(sample, keywords)
    return ListedSample(
        unquote("" if data_set is None else data_set.get("uri", "")).removeprefix("file:"),
        _tree(node, axes),
        (node.get("name", ""), keywords.get("$FIL", "")),
        _count(keywords.get("$TOT", "")) or _count(node.get("count", "")) or None,
        {key: keywords[key] for key in _TELLING_KEYWORDS if key in keywords},
        axes.spillover,
    )


def _count(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _tree(sample_node: Element, axes: SampleAxes) -> GateTree:
    nodes = list(population_nodes(sample_node))
    paths = {flowjo_path: place.path for _, place, flowjo_path in nodes}
    populations, gates, skipped = [], {}, {}
    for node, place, _ in nodes:
        try:
            gate = read_gate(node, axes.__getitem__, paths)
        except InputError as error:
            skipped[place.path] = str(error)
            populations.append(place)
        else:
            gates[place.path] = PlacedGate(gate, stored_count=_count(node.get("count", "")))
            populations.append(Population.gated_by(gate, place.name, place.parent))
    return GateTree.without_broken_branches(Strategy(populations), gates, skipped)
