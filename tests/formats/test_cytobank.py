"""Cytobank's scales and compensations, read and written."""

import json
from dataclasses import replace

import numpy as np
import pytest
from builders import XY, sample_of, template_of
from lxml import etree

import gatewright as gw

SCALE = {"flag": 4, "argument": "5", "min": -5, "max": 1000, "bins": 256, "size": 256}
LINEAR = {**SCALE, "flag": 1, "argument": "1", "min": 1, "max": 200_000}
ARCSINH = (
    '<transformation id="t"><fasinh T="5.876005968219" M="0.434294481903" A="0"/></transformation>'
)
X = '<dimension transformation-ref="t" {}><fcs-dimension name="x"/></dimension>'
Y = '<dimension><fcs-dimension name="y"/></dimension>'


def experiment(path, kind, definition, geometry, operator="and"):
    custom = "<custom_info><cytobank>{}</cytobank></custom_info>".format
    fields = f"<gate_id>1</gate_id><definition>{definition}</definition>"
    path.write_text(
        f'<Gating-ML>{ARCSINH}<{kind} id="g">{custom(fields)}{geometry}</{kind}>'
        f'<BooleanGate id="s">{custom("<name>p</name><gate_set_id>1</gate_set_id>")}'
        f'<{operator}><gateReference ref="g"/></{operator}></BooleanGate></Gating-ML>'
    )
    return path


def written(gating, path):
    assert gw.export(gating, "cytobank", path) == {}
    blocks = etree.parse(path).xpath("//cytobank[gate_id]")
    return [(b.findtext("compensation_id"), json.loads(b.findtext("definition"))) for b in blocks]


@pytest.mark.parametrize("scale", [SCALE, {"x": SCALE}])
@pytest.mark.parametrize(("start", "expected"), [(-1, [1, 1, 0]), (-0.8, [0, 1, 0])])
def test_only_a_gate_past_the_scales_end_takes_the_events_beyond(tmp_path, scale, start, expected):
    geometry = X.format(f'min="{start}" max="2"')
    path = experiment(tmp_path / "a.xml", "RectangleGate", json.dumps({"scale": scale}), geometry)
    assert gw.apply(path, sample_of(x=[-500, 0, 500.0])).mask("s", "p").tolist() == expected


def test_the_public_case_of_a_gate_past_the_end(data):
    gating = gw.apply(data / "cases/cytobank_offscale.xml", data / "cases/offscale.fcs")
    assert next(gating.rows()).count == 1000


@pytest.mark.parametrize("to", ["gatingml", "cytobank", "wsp"])
def test_a_polygon_past_the_ends_is_exported_with_the_events_beyond(tmp_path, to):
    corners = "".join(
        f'<vertex><coordinate value="{x}"/><coordinate value="{y}"/></vertex>'
        for x, y in ((-1.2, 20_000), (3, -9000), (6.5, 230_000), (-1, 150_000))
    )
    definition = json.dumps({"scale": {"x": SCALE, "y": LINEAR}})
    path = experiment(tmp_path / "a.xml", "PolygonGate", definition, X.format("") + Y + corners)
    rng = np.random.default_rng(0)
    sample = sample_of(x=5 * np.sinh(rng.uniform(-5, 9, 9000)), y=rng.uniform(-1e5, 4e5, 9000))
    gating = gw.apply(path, sample)
    assert gw.export(gating, to, tmp_path / "b.xml") == {}
    again = gw.apply(tmp_path / "b.xml", tmp_path / "b_samples" if to == "wsp" else sample)
    assert (again.mask("s", "p") != gating.mask("s", "p")).sum() <= 2


@pytest.mark.parametrize(
    ("definition", "operator"),
    [
        ("{", "and"),
        (json.dumps({"scale": {"x": {**SCALE, "max": "?"}}}), "and"),
        (json.dumps({"scale": {"x": {"min": 0}}}), "and"),
        (json.dumps({"scale": {"x": SCALE}}), "or"),
    ],
)
def test_a_damaged_scale_or_set_is_skipped(tmp_path, definition, operator):
    path = experiment(
        tmp_path / "a.xml", "RectangleGate", definition, X.format('min="0"'), operator
    )
    assert list(gw.read_gates(path).template.skipped) == ["p"]


def test_scales_are_whole_and_open_edges_lie_just_past_them(tmp_path):
    gates = {
        "q": gw.Gate(gw.Quadrant((2, 2), (True, False)), XY),
        "r": gw.Gate(gw.Rectangle((2,), (np.inf,)), XY[:1]),
    }
    samples = [sample_of("a", x=[1, 50.0], y=[-7, 3.0]), sample_of("b", x=[980.0], y=[0.0])]
    (_, box), (_, interval) = written(gw.apply(template_of(gates), samples), tmp_path / "a.xml")
    x, y = box["scale"]["x"], box["scale"]["y"]
    assert x.keys() == y.keys() == SCALE.keys()
    assert interval["scale"] == x
    assert 980 < x["max"] < box["rectangle"]["x2"] == interval["range"]["x2"] < 1100
    assert -8 < box["rectangle"]["y1"] < y["min"] < -7


def test_our_scales_have_the_fields_of_cytobanks_own(data, flow, tmp_path):
    real = json.loads(etree.parse(data / "gatingml/cytobank/logtGml.xml").findtext(".//definition"))
    for _, ours in written(flow, tmp_path / "a.xml"):
        assert list(ours["scale"].get("x", ours["scale"])) == list(real["scale"]["x"])


def test_the_compensation_id_names_the_matrix_that_the_gate_uses(tmp_path):
    matrix = gw.Spillover(("x", "y"), ("x", "y"), ((1, 0.3), (0, 1)))
    gates = {
        name: gw.Gate(gw.Rectangle((0,), (1,)), (gw.Axis("y", compensation=compensation),))
        for name, compensation in (("none", None), ("file", "file"), ("given", matrix))
    }
    own = gw.Spillover(("x", "y"), ("x", "y"), ((1, 0.1), (0, 1)))
    sample = replace(sample_of(x=[1.0], y=[1.0]), spillover=own)
    found = written(gw.apply(template_of(gates), sample), tmp_path / "a.xml")
    assert [number for number, _ in found] == ["0", "-2", "1"]
    (listed,) = etree.parse(tmp_path / "a.xml").iter("{*}spectrumMatrix")
    assert listed.findtext(".//cytobank_compensation_id") == "1"
