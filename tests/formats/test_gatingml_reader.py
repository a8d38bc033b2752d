import numpy as np
import pytest
from builders import sample_of

import gatewright as gw

RANGE = """<RectangleGate id="{}" {}>
<dimension min="{}"><fcs-dimension name="x"/></dimension></RectangleGate>"""


def applied(tmp_path, body, samples=None):
    (tmp_path / "gates.xml").write_text(f"<Gating-ML>{body}</Gating-ML>")
    return gw.apply(tmp_path / "gates.xml", samples or sample_of(x=[0, 1, 2, 3.0]))


def test_all_conformance_results_are_exact(data):
    folder, checked = data / "gatingml", set()
    truth = {p.stem[8:]: np.loadtxt(p).astype(bool) for p in folder.glob("truth/Results_*")}
    for path in folder.glob("gml/*.xml"):
        gating = gw.apply(path, folder / "data1.fcs")
        for population in gating.strategy:
            name = {"ParRectangle1": "ParQuadRect"}.get(population.name, population.name)
            if name in truth:
                assert (gating.mask("data1", population.path) == truth[name]).all(), (path, name)
                checked.add(name)
    assert len(checked) == 51


def test_floreada_gives_each_file_its_own_tree(data):
    folder = data / "cohorts/cellcounts"
    gating = gw.apply(folder / "workspace.xml", folder / "samples")
    assert len(gating.samples) == 8
    assert gating.strategy["CD19+"].path == "SingletsFSC/Cells/CD45+/CD19+"
    assert len({gating.gate(name, "Cells") for name in gating.samples}) > 1
    name = next(iter(gating.samples))
    assert isinstance(gating.gate(name, "CD45+").axes[0].transform, gw.Logicle)
    assert all(row.count for row in gating.rows())


def test_cytobanks_gate_sets_become_a_tree(data):
    tree = gw.read_gates(data / "gatingml/cytobank/logtGml.xml").template
    assert [p.path for p in tree.strategy] == [
        "cd3",
        *(f"cd3/tsub {q}" for q in ("UR", "UL", "LL", "LR")),
    ]
    assert tree.gates["cd3/tsub UL"].gate.shape.above == (False, True)


def test_flowjos_older_export_has_compensated_channels_by_prefix(data):
    gating = gw.apply(data / "gatingml/FlowSOM/manualGating.xml", data / "flowjo/FlowSOM/68983.fcs")
    counts = [row.count for row in gating.rows()]
    assert (len(counts), counts[0]) == (15, pytest.approx(19212, rel=0.002))
    assert min(counts) > 0


def test_bounds_pile_events_up_and_an_inverted_matrix_is_used_as_given(tmp_path):
    names = '<fcs-dimension name="{}"/><fcs-dimension name="{}"/>'
    row = '<spectrum><coefficient value="{}"/><coefficient value="{}"/></spectrum>'
    body = f"""
    <transformation id="t" boundMax="0.5"><flin T="4" A="0"/></transformation>
    <spectrumMatrix id="m" matrix-inverted-already="true">
      <fluorochromes>{names.format("F", "G")}</fluorochromes>
      <detectors>{names.format("x", "y")}</detectors>{row.format(1, 0)}{row.format(-2, 1)}
    </spectrumMatrix>
    <RectangleGate id="a"><dimension transformation-ref="t" min="0.4" max="0.6">
      <fcs-dimension name="x"/></dimension></RectangleGate>
    <RectangleGate id="b"><dimension compensation-ref="m" min="0.5">
      <fcs-dimension name="F"/></dimension></RectangleGate>"""
    gating = applied(tmp_path, body, sample_of(x=[0, 1, 2, 3.0], y=[0, 0, 1, 1.0]))
    assert gating.mask("s", "a").tolist() == [0, 0, 1, 1]
    assert gating.mask("s", "b").tolist() == [0, 1, 0, 1]


def test_a_broken_gate_costs_its_branch(tmp_path):
    body = (
        RANGE.format("a", "", "one")
        + RANGE.format("b", 'parent_id="a"', 1)
        + RANGE.format("c", "", 1)
    )
    gated = applied(tmp_path, body).samples["s"]
    assert (list(gated.gates), list(gated.skipped)) == (["c"], ["a", "a/b"])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (RANGE.format("a", 'parent_id="b"', 1) + RANGE.format("b", 'parent_id="a"', 1), "cycle"),
        (RANGE.format("a", 'parent_id="z"', 1), "'z' is referred to"),
        (RANGE.format("a", "", 1) * 2, "an id of its own"),
        ("", "no gates"),
        ("<a>" * 5000, "not XML"),
    ],
)
def test_a_broken_document_is_refused(tmp_path, body, cause):
    with pytest.raises(gw.InputError, match=f"gates.xml.*{cause}"):
        applied(tmp_path, body)


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "secret").write_text("1")
    doctype = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    (tmp_path / "a.xml").write_text(
        f"{doctype}<Gating-ML>&e;{RANGE.format('a', '', 1)}</Gating-ML>"
    )
    with pytest.raises(gw.InputError, match="entities"):
        gw.read_gates(tmp_path / "a.xml")


SCALED = """<transformation id="t" {}>{}</transformation><RectangleGate id="a">
<dimension transformation-ref="t" min="0.4"><fcs-dimension name="x"/></dimension></RectangleGate>"""
NOT = '<BooleanGate id="a"><not>{}</not></BooleanGate>'


@pytest.mark.parametrize(
    "body",
    [
        SCALED.format("", '<logicle T="4" M="4" A="0"/>'),
        SCALED.format("", '<flin T="4"/>'),
        SCALED.format('boundMin="1" boundMax="0"', '<flin T="4" A="0"/>'),
        RANGE.format("a", "", ""),
        RANGE.format("a", "", 1).replace("min=", "mim="),
        RANGE.format("a", "", 1).replace("min=", 'compensation-ref="" min='),
        RANGE.format("a", 'eventsInside="no"', 1),
        NOT.format('<gateReference ref="c" use-as-complement="yes"/>'),
        NOT.format('<gateReference ref="c"/>' * 2),
    ],
)
def test_a_missing_or_damaged_setting_never_takes_a_default(tmp_path, body):
    gated = applied(tmp_path, body + RANGE.format("c", "", 1)).samples["s"]
    assert (list(gated.gates), list(gated.skipped)) == (["c"], ["a"])
