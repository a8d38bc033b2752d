"""Our workspaces beside those that FlowJo saved, as nobody has opened ours in FlowJo."""

import copy
import os
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pytest
from builders import XY, blobs, fcs_bytes, fcs_keywords, sample_of, template_of
from lxml import etree

import gatewright as gw
from gatewright.formats.flowjo.locations import is_elsewhere, uri_of
from gatewright.formats.xml import attributes, child, children, tag
from gatewright.runs import tree_edits

# By reason: what we write and FlowJo never does, and what FlowJo always writes and we do not.
ONLY_OURS = {
    "Tells our reader that the stored count is from exact geometry.": "PolygonGate@gatewrightExact",
}
ONLY_FLOWJOS = {
    "A plot's fonts, smoothing and window. CytoML's writer does without them.": (
        "Graph/GraphEnvironment Graph/GraphSettings"
    ),
    "How a group's name is shown, and its keyword columns.": (
        "Group@fontStyle Group@foreground Group@key Group/Keywords"
    ),
    "Our group has no gates to keep in step across samples.": "Group@synchronized",
    "The state of FlowJo's main window.": (
        "Workspace/Columns Workspace/TextTraits Workspace/WindowPosition "
        "Workspace@drawColumnBorders Workspace@drawRowBorders Workspace@groupPaneHeight"
    ),
    "Editors that would be empty.": (
        "Workspace/Exports Workspace/LayoutEditor Workspace/SOPS Workspace/Scripts "
        "Workspace/TableEditor"
    ),
    "Without the time, the same gates give the same file.": (
        "Workspace@clientTimestamp Workspace@modDate"
    ),
    "A hint for schema validators, which the namespaces do not need.": (
        "Workspace@XMLSchema-instance:schemaLocation"
    ),
}

MATRIX = gw.Spillover(("x", "y"), ("x", "y"), ((1, 0.3), (0, 1)))
TRIANGLE = gw.Polygon(((0.1, 0.1), (0.6, 0.2), (0.3, 0.7)))
BOX = gw.Gate(gw.Rectangle((0, 0), (1, 1)), XY)
GATES = {
    "not": gw.Gate(gw.Boolean("and", complements=("a",))),
    "a": BOX,
    "a/b": gw.Gate(gw.Rectangle((0.5,), (np.inf,)), XY[:1]),
    "c": gw.Gate(TRIANGLE, XY),
    "and": gw.Gate(gw.Boolean("and", ("a", "c"))),
    "or": gw.Gate(gw.Boolean("or", ("a", "c"))),
    "not/d": BOX,
}


def parsed(path):
    return etree.parse(path, etree.XMLParser(remove_blank_text=True)).getroot()


def exported(gates, samples, path, **options):
    gating = gw.apply(template_of(gates), samples)
    assert gw.export(gating, "wsp", path, **options) == {}
    return gating, parsed(path)


def features(roots):
    """By kind of element: the attributes and children that any has, that all have, and orders."""
    found, orders = defaultdict(list), set()
    for root in roots:
        for element in (e for e in root.iter(etree.Element) if is_about_gates(e)):
            kind, below = tag(element), list(dict.fromkeys(map(tag, children(element))))
            found[kind].append(
                {f"{kind}@{a}" for a in element.attrib} | {f"{kind}/{b}" for b in below}
            )
            orders |= {(kind, *pair) for pair in combinations(below, 2)}
    short = {
        kind: [{without_address(f) for f in own} for own in each] for kind, each in found.items()
    }
    return short, orders


def without_address(feature):
    start, _, rest = feature.partition("{")
    address, _, name = rest.partition("}")
    return f"{start}{address.rpartition('/')[2]}:{name}" if rest else feature


def is_about_gates(element):
    """Layouts and tables reuse the names of elements for other things."""
    tops = [tag(each) for each in (element, *element.iterancestors())][-2:-1]
    return tops in ([], ["SampleList"], ["Groups"], ["Matrices"])


def test_each_difference_from_flowjos_own_workspaces_has_a_reason(data, flow, tmp_path):
    scales = [gw.Log(100, 3), gw.Arcsinh(100, 2), gw.Logicle(100, 0.5, 3), gw.Biex()]
    roots = [exported(GATES, blobs(0, [(0, 0)]), tmp_path / "plain.wsp")[1]]
    for scale in scales:
        axes = tuple(replace(axis, transform=scale, compensation=MATRIX) for axis in XY)
        gates = {"p": gw.Gate(TRIANGLE, axes)}
        raw = gw.read_cohort(blobs(0, [(9, 9)]), transformed={"*": "none"})
        roots.append(exported(gates, raw, tmp_path / f"{scale.kind}.wsp")[1])
    gw.export(flow, "wsp", tmp_path / "flow.wsp")
    ours, our_orders = features([*roots, parsed(tmp_path / "flow.wsp")])
    saved = (path for path in data.rglob("*.wsp") if b'version="20.0"' in path.read_bytes()[:200])
    theirs, their_orders = features(map(parsed, saved))
    only_ours, only_theirs = set(), set()
    for kind, each in ours.items():
        only_ours |= set.union(*each) - set().union(*theirs.get(kind, []))
        only_theirs |= set.intersection(*theirs.get(kind, [set()])) - set.intersection(*each)
    assert only_ours == {name for names in ONLY_OURS.values() for name in names.split()}
    assert only_theirs == {name for names in ONLY_FLOWJOS.values() for name in names.split()}
    reversed_orders = {(kind, second, first) for kind, first, second in our_orders - their_orders}
    # Sibling populations come in the order in which they were drawn.
    assert {kind for kind, *_ in reversed_orders & their_orders} <= {"Subpopulations"}


def shape_of(root, name):
    (node,) = root.xpath(f"SampleList//*[@name='{name}'][Gate]")
    return etree.tostring(child(node, "Gate")[0])


def test_a_not_node_holds_a_copy_of_its_operands_gate(tmp_path):
    _, root = exported(GATES, blobs(0, [(0, 0)]), tmp_path / "a.wsp")
    assert shape_of(root, "not") == shape_of(root, "a")
    ids = [attributes(gate)["id"] for gate in root.iter("Gate")]
    assert len(set(ids)) == len(ids)
    node = next(root.iter("NotNode"))
    own, below = map(attributes, node.iter("Gate"))
    assert below["parent_id"] == own["id"]


def test_a_patch_renews_copies_and_voids_only_the_statistics_that_changed(tmp_path):
    events = blobs(0, [(0, 0)])
    _, root = exported(GATES, events, tmp_path / "a.wsp")
    for node in root.xpath("SampleList//*[@count]"):
        below = child(node, "Subpopulations")
        below = etree.SubElement(node, "Subpopulations") if below is None else below
        etree.SubElement(below, "Statistic", name="Median", value="1")
    root.getroottree().write(tmp_path / "b.wsp")
    file = next((tmp_path / "a_samples").iterdir())
    (gated,) = gw.apply(tmp_path / "b.wsp", file).samples.values()
    moved = replace(gated.gates["a"].gate, shape=gw.Rectangle((0.2, 0.2), (0.6, 0.6)))
    gates = gated.plain_gates | {"a": moved}
    _, patched = exported(gates, file, tmp_path / "c.wsp", workspace=tmp_path / "b.wsp")
    assert shape_of(patched, "not") == shape_of(patched, "a") != shape_of(root, "a")
    stale = {node.get("name") for node in patched.xpath("//Statistic[@value='NaN']/../..")}
    assert stale == {"a", "b", "not", "d", "and", "or"}


def test_each_matrix_is_listed_once(tmp_path):
    other = replace(MATRIX, rows=((1, 0.1), (0, 1)))
    samples = [
        replace(sample_of(name, x=[1.0], y=[1.0]), spillover=matrix)
        for name, matrix in (("a", MATRIX), ("b", other), ("c", MATRIX))
    ]
    gate = replace(BOX, axes=tuple(replace(axis, compensation="file") for axis in XY))
    _, root = exported({"p": gate}, samples, tmp_path / "a.wsp")
    listed = [etree.tostring(each) for each in root.find("Matrices")]
    used = [etree.tostring(each) for each in root.iterfind("SampleList/*/{*}spilloverMatrix")]
    assert used == [*listed, listed[0]]


def test_arcsinh_has_flowjos_width(tmp_path):
    gate = gw.Gate(gw.Rectangle((1,), (2,)), (gw.Axis("x", transform=gw.Arcsinh.with_cofactor(5)),))
    _, root = exported({"p": gate}, sample_of(x=[-3, 900.0]), tmp_path / "a.wsp")
    terms = attributes(next(root.iter("{*}fasinh")))
    assert float(terms["W"]) == pytest.approx(-(10 ** float(terms["M"])))


@pytest.mark.parametrize(
    "scale",
    [gw.Logicle(1000), gw.Hyperlog(1000), gw.Log(1000), gw.Biex(1000), gw.Arcsinh(1000)],
    ids=lambda scale: scale.kind,
)
@pytest.mark.parametrize("edges", [(0.9, 1.1), (-0.2, 0.1), (1.05, 1.6), (-0.7, -0.1)])
def test_an_axis_is_as_long_as_its_gates(tmp_path, scale, edges):
    sample = sample_of(x=scale.inverse(np.linspace(-0.903, 1.901, 300)))
    gate = gw.Gate(gw.Rectangle(edges[:1], edges[1:]), (gw.Axis("x", transform=scale),))
    gating, _ = exported({"p": gate}, sample, tmp_path / "a.wsp")
    again = gw.apply(tmp_path / "a.wsp", tmp_path / "a_samples")
    assert (again.mask("s", "p") == gating.mask("s", "p")).all()


def test_a_channel_with_a_gain_is_shown_as_stored(tmp_path):
    keywords = fcs_keywords(["x", "y"], 3, P1G=4)
    events = np.array([[2, 0], [6, 0], [9, 0]], "<f4")
    (tmp_path / "s.fcs").write_bytes(fcs_bytes(keywords, events.tobytes()))
    gate = gw.Gate(gw.Rectangle((0.1,), (0.2,)), (gw.Axis("x", transform=gw.Linear(0, 10)),))
    _, root = exported({"p": gate}, tmp_path / "s.fcs", tmp_path / "a.wsp")
    assert {float(scale.get("gain")) for scale in root.iter("{*}linear")} == {1}
    assert gw.apply(tmp_path / "a.wsp", tmp_path / "s.fcs").mask("s", "p").tolist() == [0, 1, 0]


@pytest.mark.parametrize("folder", ["file:/C:/My%20data", "file:////server/share", "file:/gone"])
def test_another_computers_path_is_kept_and_a_stale_one_is_mended(flow, tmp_path, folder):
    gw.export(flow, "wsp", tmp_path / "a.wsp")
    root = parsed(tmp_path / "a.wsp")
    real = [each.get("uri") for each in root.iter("DataSet")]
    saved = [f"{folder}/{uri.rpartition('/')[2]}" for uri in real]
    for each, uri in zip(root.iter("DataSet"), saved, strict=True):
        each.set("uri", uri)
    root.getroottree().write(tmp_path / "b.wsp")
    gw.export(gw.apply(tmp_path / "b.wsp", flow.cohort), "wsp", tmp_path / "c.wsp")
    found = [each.get("uri") for each in parsed(tmp_path / "c.wsp").iter("DataSet")]
    is_kept = "server" in folder or ("C:" in folder and os.name != "nt")
    assert found == (saved if is_kept else real)


def test_paths_are_written_as_flowjo_writes_them():
    assert uri_of(PureWindowsPath(r"C:\My data\a.fcs")) == "file:/C:/My%20data/a.fcs"
    assert uri_of(PureWindowsPath(r"\\server\share\a.fcs")) == "file:////server/share/a.fcs"
    assert uri_of(PurePosixPath("/data/a.fcs")) == "file:/data/a.fcs"
    assert not is_elsewhere("file:///data/a.fcs")


def test_events_that_pile_up_do_not_cross_an_edge_near_the_axis_start(tmp_path):
    axis = gw.Axis("x", transform=gw.Linear(0, 262144))
    gate = gw.Gate(gw.Rectangle((20 / 262144,), (0.5,)), (axis,))
    exported({"p": gate}, sample_of(x=[0, 10, 30.0]), tmp_path / "a.wsp")
    again = gw.apply(tmp_path / "a.wsp", tmp_path / "a_samples")
    assert again.mask("s", "p").tolist() == [0, 0, 1]


@pytest.mark.parametrize("parent", ["c", "drawn"])
def test_groups_tables_and_layouts_follow_a_moved_population(tmp_path, parent):
    below = gw.Gate(gw.Boolean("or", ("a/b", "c")))
    gates = {"a": BOX, "a/b": BOX, "a/b/e": BOX, "c": GATES["c"], "or": below}
    _, root = exported(
        gates, {"s": blobs(0, [(0, 0)]), "t": blobs(1, [(0, 0)])}, tmp_path / "a.wsp"
    )
    for node in root.xpath("SampleList//Population"):
        node.set("owningGroup", "All Samples")
    root.find("Groups/GroupNode").append(copy.deepcopy(root.find(".//Subpopulations")))
    etree.SubElement(etree.SubElement(root, "TableEditor"), "TColumn", analysisPath="a/b/e")
    layouts = etree.SubElement(root, "LayoutEditor")
    for number, path in (("1", "a/b"), ("1", "a/bb"), ("2", "a/b")):
        etree.SubElement(layouts, "DataLayer", path=path, sampleID=number)
    root.getroottree().write(tmp_path / "b.wsp")
    gating = gw.apply(template_of(gates | {"drawn": BOX}), tmp_path / "a_samples/s.fcs")
    gating, _, paths = tree_edits.move(gating, "a/b", parent)
    provenance = replace(gating.provenance, moved=tuple(paths.items()))
    gating = replace(gating, provenance=provenance)
    gw.export(gating, "wsp", tmp_path / "c.wsp", workspace=tmp_path / "b.wsp")

    patched, read = parsed(tmp_path / "c.wsp"), gw.read_gates(tmp_path / "c.wsp")
    in_group = {"a", "c", "c/b", "c/b/e", "or"} if parent == "c" else {"a", "c"}
    assert (set(read.template.gates), read.template.skipped) == (in_group, {})
    assert [set(each.tree.gates) for each in read.listed] == [{*gating.strategy.by_path}, {*gates}]
    assert patched.xpath("//TColumn/@analysisPath") == [f"{parent}/b/e"]
    assert patched.xpath("//DataLayer/@path") == [f"{parent}/b", "a/bb", "a/b"]
    assert patched.xpath("//Sample[2]//*[@owningGroup='All Samples']/@name") == ["a", "c"]
    for node in patched.xpath("//Population[@name='b']"):
        own, above = (attributes(each.find("Gate")) for each in (node, node.xpath("../..")[0]))
        assert own["parent_id"] == above["id"]


def test_groups_and_tables_follow_a_renamed_and_a_deleted_population(tmp_path):
    gates = {"a": BOX, "a/b": BOX, "c": GATES["c"]}
    _, root = exported(gates, {"s": blobs(0, [(0, 0)])}, tmp_path / "a.wsp")
    root.find("Groups/GroupNode").append(copy.deepcopy(root.find(".//Subpopulations")))
    etree.SubElement(etree.SubElement(root, "TableEditor"), "TColumn", analysisPath="a/b")
    root.getroottree().write(tmp_path / "b.wsp")
    gating = gw.apply(template_of({"z": BOX, "z/b": BOX}), tmp_path / "a_samples/s.fcs")
    provenance = replace(gating.provenance, moved=(("a", "z"), ("a/b", "z/b")), deleted=("c",))
    gating = replace(gating, provenance=provenance)
    gw.export(gating, "wsp", tmp_path / "c.wsp", workspace=tmp_path / "b.wsp")

    read = gw.read_gates(tmp_path / "c.wsp")
    assert set(read.template.gates) == set(read.listed[0].tree.gates) == {"z", "z/b"}
    assert parsed(tmp_path / "c.wsp").xpath("//TColumn/@analysisPath") == ["z/b"]
