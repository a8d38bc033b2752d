"""Reading a FlowJo 10 workspace: each sample's own tree, and its groups' gates."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from gatewright.data.acquisition import FINGERPRINT_KEYWORD, Acquisition
from gatewright.data.axis import UNLIMITED
from gatewright.data.channels import is_time
from gatewright.data.errors import InputError
from gatewright.formats.flowjo.axes import Axes, Matrix, SampleAxes
from gatewright.formats.flowjo.gates import NODES, read_gate
from gatewright.formats.flowjo.templates import TemplateAxes
from gatewright.formats.xml import FLOWJO_7, Element, attributes, child, children, tag
from gatewright.formats.xml_shelf import Shelf
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.strategy import ROOT, Population, child_path

OTHER_VERSION = (
    "Only FlowJo 10 workspaces can be read. Open it in FlowJo 10 (from FlowJo 9, save it as XML "
    "first; from FlowJo 11, export it for version 10), and save it as a .wsp file."
)
GROUP_GATE = "sample is not in the workspace, group's gate used"
NO_RANGE = "axis has no range in the workspace, so no events pile up on its ends"


class SampleReader:
    """Reads each sample as it is parsed, and shelves it until its gates are asked for.

    Attributes
    ----------
    shelf
        Has the samples and the listed matrices. Unless it is `to_write`, a sample lacks its plots'
        settings and its matrix, which would take longer to parse again than its gates.
    """

    def __init__(self, *, to_write: bool = False) -> None:
        self.shelf = Shelf(to_write=to_write)
        self._read: dict[Element, tuple[ListedSample, Matrix, str | None]] = {}

    def read_and_slim(self, entry: Element) -> None:
        """Take a sample or a matrix from the parser."""
        if tag(entry) != "Sample":
            self.shelf.put(entry)
            return
        with suppress(InputError):  # Raised later, once the workspace's version has been checked.
            self.listed(entry)

    def listed(self, sample: Element) -> ListedSample:
        if sample not in self._read:
            self._read[sample] = self._list(sample)
            if not self.shelf.to_write:
                etree.strip_elements(sample, "{*}Graph", "{*}spilloverMatrix")
            self.shelf.put(sample)
        return self._read[sample][0]

    def first_axes(self, numbers: set[str | None]) -> SampleAxes | None:
        """The axes of the first sample that has one of these `sampleID`s."""
        members = (sample for sample, (*_, number) in self._read.items() if number in numbers)
        return next((self._open(sample)[1] for sample in members), None)

    def _open(self, sample: Element) -> tuple[Element, SampleAxes]:
        whole = self.shelf.copy_of(sample)
        axes = SampleAxes(whole, keywords_of(whole), self._read[sample][1])
        return next(children(whole, "SampleNode")), axes

    def _list(self, sample: Element) -> tuple[ListedSample, Matrix, str | None]:
        keywords = keywords_of(sample)
        node, data_set = child(sample, "SampleNode"), attributes(child(sample, "DataSet"))
        if node is None:
            raise InputError("A sample has no SampleNode. Save the workspace again in FlowJo 10.")
        matrix = SampleAxes(sample, keywords).matrix
        events = _count(keywords.get("$TOT", "")) or _count(node.get("count", "")) or None
        listed = ListedSample(
            unquote(data_set.get("uri", "")).removeprefix("file:"),
            lambda: _tree(*self._open(sample)),
            (node.get("name", ""), keywords.get("$FIL", "")),
            Acquisition.from_keywords(events, keywords, keywords.get(FINGERPRINT_KEYWORD, "")),
            matrix.spillover,
        )
        return listed, matrix, data_set.get("sampleID")


def read_workspace(root: Element, path: Path, samples: SampleReader) -> GateSet:
    """The gates of a workspace that was parsed with `samples`."""
    _check_version(root)
    listed = tuple(map(samples.listed, children(child(root, "SampleList"), "Sample")))
    template = _group_tree(root, samples, has_samples=bool(listed))
    return GateSet(path, listed, template, workspace=path)


def _check_version(root: Element) -> None:
    """Refuse a workspace that is not from FlowJo 10.

    The format version alone cannot tell: FlowJo 7 writes 1.6, FlowJo 9 2.0, and FlowJo 10.0 1.7.
    """
    program, layout = root.get("flowJoVersion", ""), root.get("version", "20")
    major = program.partition(".")[0]
    if major == "10" or layout.partition(".")[0] not in ("1", "2", "3"):
        return
    if major == "7":
        raise InputError(FLOWJO_7.format(program))
    if not layout.startswith(("1.7", "1.8")):
        raise InputError(OTHER_VERSION)


def population_nodes(
    node: Element | None, parent: str = ROOT, flowjo_parent: str = ""
) -> Iterator[tuple[Element, Population, str]]:
    """Every node below this one, its place in our tree, and its path as FlowJo writes it."""
    for each in children(child(node, "Subpopulations")):
        name = each.get("name", "")
        # A plug-in's population has a kind of its own, but a count like any other.
        if tag(each) not in NODES and not (name and tag(each) != "Statistic" and each.get("count")):
            continue
        yield each, Population(name, parent), flowjo_parent + name
        yield from population_nodes(each, child_path(parent, name), f"{flowjo_parent}{name}/")


def keywords_of(sample: Element) -> dict[str, str]:
    return {
        each.get("name", "").upper(): each.get("value", "").strip()
        for each in children(child(sample, "Keywords"), "Keyword")
    }


def _count(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _tree(top: Element, axes: Axes) -> GateTree:
    nodes = list(population_nodes(top))
    paths: dict[str, list[str]] = {}
    for _, place, flowjo_path in nodes:
        paths.setdefault(flowjo_path, []).append(place.path)

    def placed(node: Element) -> PlacedGate | str:
        try:
            gate = read_gate(node, axes, paths)
        except InputError as error:
            return str(error)
        endless = any(axis.limits == UNLIMITED and not is_time(axis.channel) for axis in gate.axes)
        flags = (NO_RANGE,) if endless else ()
        return PlacedGate(gate, flags=flags, stored_count=_count(node.get("count", "")))

    return GateTree.of((place, placed(node)) for node, place, _ in nodes)


def _group_tree(root: Element, samples: SampleReader, *, has_samples: bool) -> GateTree | None:
    """What a new sample would get in FlowJo: the gates of the one group that has any."""
    groups = children(child(root, "Groups"), "GroupNode")
    gated = [group for group in groups if next(population_nodes(group), None)]
    if len(gated) > 1 and not has_samples:
        names = ", ".join(f"'{group.get('name')}'" for group in gated)
        raise InputError(
            f"It is a template with gates in several groups: {names}. Keep the one that is meant, "
            "or add the samples in FlowJo and save it as a workspace."
        )
    if len(gated) != 1:
        return None
    numbers = {each.get("sampleID") for each in gated[0].iter("SampleRef")}
    if not has_samples:
        for matrix in children(child(root, "Matrices")):
            samples.shelf.take(matrix)
        tree, flags = _tree(gated[0], TemplateAxes(root)), []
    elif member := samples.first_axes(numbers):
        tree, flags = _tree(gated[0], member.for_any_sample()), [GROUP_GATE]
    else:
        return None
    gates = {path: PlacedGate(p.gate, flags=(*flags, *p.flags)) for path, p in tree.gates.items()}
    return replace(tree, gates=gates)
