"""What we write, read by other programs and by ourselves."""

import os
from dataclasses import replace
from importlib.resources import files

import anndata
import flowio
import flowkit
import numpy as np
import openpyxl
import pandas as pd
import pytest
from builders import XY, blobs, sample_of, tailored, template_of
from lxml import etree

import gatewright as gw
from gatewright.formats.fcs.writer import preamble

ODD_GATES = {
    "=cmd()": gw.Gate(gw.Rectangle((-1.5,), (np.inf,)), XY[:1]),
    "=cmd()/<b>": gw.Gate(gw.Ellipse((0, 0), ((1, 0.3), (0.3, 0.6))), XY),
    "=cmd()/out": gw.Gate(gw.Polygon(((0, 0), (3, 0.5), (1, 3))), XY, inverted=True),
    "=cmd()/out/Q": gw.Gate(gw.Quadrant((0.2, 0.1), (True, False)), XY),
    "=cmd()/both": gw.Gate(gw.Boolean("and", ("=cmd()/<b>", "=cmd()/out"))),
    "=cmd()/not": gw.Gate(gw.Boolean("and", complements=("=cmd()/<b>",))),
}


@pytest.fixture(scope="module")
def odd():
    return gw.apply(
        template_of(ODD_GATES), {"a": blobs(0, [(0, 0), (2, 2)]), "b": blobs(1, [(0, 0)])}
    )


@pytest.fixture(scope="module")
def mass(tmp_path_factory):
    return gw.simulate_cohort(
        "mass", samples=2, events=5000, folder=tmp_path_factory.mktemp("mass")
    )


@pytest.fixture(scope="module")
def atlas(data):
    folder = data / "cohorts/atlas"
    return gw.apply(folder / "workspace.wsp", folder / "samples/423*")


@pytest.fixture(scope="module")
def predicted(data):
    folder = data / "cohorts/atlas"
    model = gw.train(folder / "samples/412C*", gates=folder / "workspace.wsp", method="static")
    return model.predict(folder / "samples/423*")


@pytest.fixture(params=["flow", "mass", "odd", "predicted"])
def gating(request):
    return request.getfixturevalue(request.param)


def counts(gating):
    return {(row.sample, row.population): row.count for row in gating.rows()}


def assert_same_counts(found, expected):
    assert found == pytest.approx({key: expected[key] for key in found}, abs=2, rel=0.001)


@pytest.mark.filterwarnings("ignore:WSP references")
def test_flowkit_reproduces_our_counts_from_the_workspace(gating, tmp_path):
    assert gw.export(gating, "wsp", tmp_path / "a.wsp") == {}
    paths = {n: s.path or tmp_path / f"a_samples/{n}.fcs" for n, s in gating.cohort.items()}
    samples = {name: flowkit.Sample(str(path)) for name, path in paths.items()}
    workspace = flowkit.Workspace(str(tmp_path / "a.wsp"), list(samples.values()))
    found = {}
    for name, sample in samples.items():
        workspace.analyze_samples(sample_id=sample.id, use_mp=False)
        for row in workspace.get_gating_results(sample.id).report.itertuples():
            found[name, "/".join([*row.gate_path[1:], row.gate_name])] = row.count
    assert found.keys() == counts(gating).keys()
    assert_same_counts(found, counts(gating))
    again = gw.apply(tmp_path / "a.wsp", paths)
    assert_same_counts(counts(again), counts(gating))
    assert {(r.sample, r.population): r.stored_count for r in again.rows()} == counts(gating)


def test_a_patched_workspace_keeps_all_else_and_gains_new_samples(data, predicted, tmp_path):
    source = data / "cohorts/atlas/workspace.wsp"
    new = gw.read_sample(data / "cohorts/atlas/samples/428_Donor_Lung_029.fcs").to_pandas()[:5000]
    model = gw.train(predicted.cohort, gates=predicted, method="static")
    gw.export(model.predict({"new": new}), "wsp", tmp_path / "a.wsp")
    before, after = (
        etree.parse(p, etree.XMLParser(remove_blank_text=True))
        for p in (source, tmp_path / "a.wsp")
    )
    added = after.findall("SampleList/Sample")[-1]
    order = ["DataSet", "Transformations", "Keywords", "SampleNode"]
    assert [element.tag for element in added] == order
    added.getparent().remove(added)
    (reference,) = after.findall(f".//SampleRef[@sampleID='{added[0].get('sampleID')}']")
    reference.getparent().remove(reference)
    assert list(map(etree.tostring, before.getroot())) == list(map(etree.tostring, after.getroot()))


def test_gates_that_did_not_change_are_not_rewritten(data, atlas, tmp_path):
    def gates(path):
        tree = etree.parse(path, etree.XMLParser(remove_blank_text=True))
        return [etree.tostring(gate) for gate in tree.iter("Gate")]

    gw.export(atlas, "wsp", tmp_path / "a.wsp")
    assert gates(tmp_path / "a.wsp") == gates(data / "cohorts/atlas/workspace.wsp")


def assert_valid(path):
    schema = etree.XMLSchema(file=str(files("flowkit") / "_resources/Gating-ML.v2.0.xsd"))
    schema.assertValid(etree.parse(path))


@pytest.mark.parametrize("which", ["flow", "mass", "odd", "predicted", "atlas"])
def test_gatingml_is_valid_and_gives_our_counts_in_flowkit(request, which, tmp_path):
    gating = request.getfixturevalue(which)
    name = list(gating.samples)[1]
    sample, path = gating.cohort[name], tmp_path / f"{name}.xml"
    assert gw.export(gating, "gatingml", tmp_path) == {}
    assert_valid(path)
    ours = {key: count for key, count in counts(gating).items() if key[0] == name}
    again = counts(gw.apply(path, sample))
    assert_same_counts({key: again[key] for key in ours}, ours)
    oracle = (
        flowkit.Sample(str(sample.path))
        if sample.path
        else flowkit.Sample(sample.to_pandas(), name)
    )
    theirs = flowkit.parse_gating_xml(str(path)).gate_sample(oracle).report["count"]
    assert sorted(theirs) == pytest.approx(sorted(again.values()), abs=1)


def test_every_conformance_gate_survives_being_written(data, tmp_path):
    gating = gw.apply(data / "gatingml/gml/gml_all_gates.xml", data / "gatingml/data1.fcs")
    gw.export(gating, "gatingml", tmp_path / "a.xml")
    assert_valid(tmp_path / "a.xml")
    assert counts(gw.apply(tmp_path / "a.xml", gating.cohort)) == counts(gating)


def test_cytobank_keeps_each_files_own_gates(gating, tmp_path):
    assert gw.export(gating, "cytobank", tmp_path / "a.xml") == {}
    assert_valid(tmp_path / "a.xml")
    again = gw.apply(tmp_path / "a.xml", gating.cohort)
    for (sample, path), count in counts(gating).items():
        found = again.samples[sample].counts[again.strategy[gating.strategy[path].name].path]
        assert found == pytest.approx(count, abs=2, rel=0.001)


@pytest.mark.parametrize("to", ["wsp", "cytobank"])
def test_a_gate_that_the_other_program_lacks_is_named(to, tmp_path):
    ratio = gw.Gate(gw.Rectangle((0,), (1,)), (gw.Axis("x", ratio=gw.Ratio("y")),))
    gating = gw.apply(template_of({"ratio": ratio, "b": ODD_GATES["=cmd()"]}), blobs(0, [(0, 0)]))
    assert list(gw.export(gating, to, tmp_path / "a.xml")) == ["ratio"]
    written = gw.read_gates(tmp_path / "a.xml")
    assert list((written.template or written.listed[0].tree).gates) == ["b"]


def test_fcs_holds_a_population_or_labels_and_keeps_the_matrix(flow, tmp_path):
    sample, mask = flow.cohort["flow02"], flow.mask("flow02", "CD4")
    gw.export(flow, "fcs", tmp_path / "some", population="CD4")
    gw.export(flow, "fcs", tmp_path / "all")
    some, everything = (
        flowio.FlowData(str(tmp_path / f"{n}.fcs")) for n in ("some/flow02_CD4", "all/flow02")
    )
    assert (some.as_array() == sample.to_numpy()[mask]).all()
    assert (everything.as_array()[:, everything.pnn_labels.index("CD4 gate")] == mask).all()
    assert gw.read_sample(tmp_path / "some/flow02_CD4.fcs").spillover == sample.spillover


def test_label_channels_are_never_taken_for_markers(tmp_path, data):
    folder = data / "cohorts/atlas"
    model = gw.train(folder / "samples/423*", gates=folder / "workspace.wsp", method="static")
    run = model.predict(folder / "samples/412C_Blood*")  # It has no marker names.
    gw.export(run, "fcs", tmp_path)
    assert_same_counts(counts(gw.apply(run, tmp_path)), counts(run))


@pytest.mark.parametrize("to", ["wsp", "gatingml", "cytobank"])
def test_a_matrix_that_spells_detectors_otherwise_is_kept(data, to, tmp_path):
    folder = data / "flowjo/OMIP021"
    sample = folder / "Donor1.fcs"
    model = gw.train(sample, gates=folder / "OMIP021_samples_FlowJo.wsp", method="static")
    run, target = model.predict(sample), tmp_path / ("a.wsp" if to == "wsp" else "a.xml")
    assert gw.export(run, to, target) == {}
    assert counts(gw.apply(target, sample)) == pytest.approx(counts(run), abs=2, rel=0.005)


def test_a_file_without_a_matrix_does_not_borrow_another_gates(data, tmp_path):
    sample = data / "gatingml/data1.fcs"
    run = gw.apply(data / "gatingml/gml/gml_all_gates.xml", sample)
    gw.export(run, "wsp", tmp_path / "a.wsp")
    found = counts(gw.apply(tmp_path / "a.wsp", sample))
    assert found == pytest.approx({key: counts(run)[key] for key in found}, abs=3, rel=0.02)


def test_a_name_that_another_sample_has_is_refused_or_added_and_never_mixed_up(flow, tmp_path):
    gw.export(flow, "wsp", tmp_path / "a.wsp")
    gw.export(flow, "fcs", tmp_path, population="CD3")
    other = (tmp_path / "flow02_CD3.fcs").rename(tmp_path / "flow01.fcs")
    assert "the file of that name" in gw.apply(tmp_path / "a.wsp", other).failures["flow01"]
    run = gw.train(flow.cohort, gates=tmp_path / "a.wsp", method="static").predict(other)
    assert gw.export(run, "wsp", tmp_path / "b.wsp") == {}
    assert len(gw.read_gates(tmp_path / "b.wsp").listed) == len(flow.samples) + 1
    with pytest.raises(gw.InputError, match="End its name in"):
        gw.export(run, "wsp", tmp_path / "b.xlsx")


def test_fcs_over_100_megabytes_has_its_offsets_in_the_text():
    start = preamble({"$TOT": "1"}, 200_000_000)
    assert start[26:42].split() == [b"0", b"0"]
    fields = start[64:].decode().split("\f")
    assert int(fields[fields.index("$ENDDATA") + 1]) == len(start) + 200_000_000 - 1


def test_h5ad_holds_compensated_events_and_labels(flow, tmp_path):
    gw.export(flow, "h5ad", tmp_path / "a.h5ad")
    table = anndata.read_h5ad(tmp_path / "a.h5ad")
    second = table[table.obs["sample"] == "flow02"]
    oracle = flowkit.Sample(str(flow.cohort["flow02"].path))
    oracle.apply_compensation(oracle.metadata["spillover"])
    assert np.allclose(second.X, oracle.get_events(source="comp"), rtol=1e-5, atol=1e-2)
    assert second.obs["CD8 naive"].tolist() == flow.mask("flow02", "CD8 naive").tolist()
    assert list(table.var_names[-2:]) == ["CD45RA", "CCR7"]


def test_h5ad_takes_any_name_and_skips_a_sample_that_cannot_be_compensated(tmp_path):
    gates = dict.fromkeys(
        ["sample", "sample_", "_index", "."], gw.Gate(gw.Rectangle((1,), (9,)), XY[:1])
    )
    singular = gw.Spillover(("x", "y"), ("x", "y"), ((1, 1), (1, 1)))
    good = sample_of("a", x=[0, 2.0], y=[5, 6.0])
    gating = gw.apply(template_of(gates), [good, replace(good, name="b", spillover=singular)])
    assert list(gw.export(gating, "h5ad", tmp_path / "a.h5ad")) == ["b"]
    assert anndata.read_h5ad(tmp_path / "a.h5ad").obs.iloc[1].tolist() == [True] * 4 + ["a", 1]


def test_a_detector_is_one_column_however_samples_name_its_marker(tmp_path):
    samples = [
        replace(sample_of(name, x=[2.0]), channels=(gw.Channel("x", marker),))
        for name, marker in (("a", ""), ("b", "HLA-DR"), ("c", "HLADR"))
    ]
    gating = gw.apply(template_of({"p": gw.Gate(gw.Rectangle((1,), (9,)), XY[:1])}), samples)
    gw.export(gating, "h5ad", tmp_path / "a.h5ad")
    gw.export(gating, "xlsx", tmp_path / "a.xlsx")
    assert anndata.read_h5ad(tmp_path / "a.h5ad").to_df().to_dict("list") == {"HLA-DR": [2] * 3}
    assert pd.read_excel(tmp_path / "a.xlsx", "Medians").iloc[:, 2:].to_dict("list") == {
        "HLA-DR": [2] * 3
    }


def test_h5ad_leaves_missing_what_a_sample_lacks(tmp_path):
    gate = gw.Gate(gw.Rectangle((1,), (9,)), XY[:1])
    samples = [sample_of("a", x=[0, 2.0], y=[5, 6.0]), sample_of("b", z=[7.0] * 9, x=[3.0] * 9)]
    gating = gw.apply(tailored({"a": {"p": gate}, "b": {"p": gate, "p/q": gate}}), samples)
    gw.export(gating, "h5ad", tmp_path / "a.h5ad")
    table = anndata.read_h5ad(tmp_path / "a.h5ad")
    np.testing.assert_array_equal(table.X[1:3], [[2, 6, np.nan], [3, np.nan, 7]])
    assert list(table.obs_names) == list(map(str, range(11)))
    assert table.obs.iloc[:3].astype(object).fillna("").to_numpy().tolist() == [
        [False, "", "a", 0],
        [True, "", "a", 1],
        [True, True, "b", 0],
    ]


def test_excel_has_counts_percentages_and_medians_and_names_stay_text(odd, tmp_path):
    gw.export(odd, "xlsx", tmp_path / "a.xlsx")
    pages = pd.read_excel(tmp_path / "a.xlsx", sheet_name=None, index_col=0)
    events = odd.cohort["a"].to_pandas().query("x >= -1.5")
    assert pages["Counts"].loc["a", "=cmd()"] == len(events)
    assert pages["% of total"].loc["a", "=cmd()"] == pytest.approx(len(events) / 40)
    assert pages["Medians"].iloc[0]["y"] == pytest.approx(events["y"].median())
    assert openpyxl.load_workbook(tmp_path / "a.xlsx")["Counts"]["B1"].data_type == "s"


@pytest.mark.parametrize("to", ["wsp", "xlsx", "labels", "fcs"])
def test_an_export_replaces_its_own_file_but_not_one_saved_since(odd, to, tmp_path):
    target = tmp_path / "out"
    assert gw.export(odd, to, target) == gw.export(odd, to, target) == {}
    file = next(target.iterdir()) if target.is_dir() else target
    file.write_bytes(b"edited")
    with pytest.raises(gw.InputError, match="saved or copied by another program"):
        gw.export(odd, to, target)
    assert file.read_bytes() == b"edited"


def test_the_users_workspace_is_never_the_target(flow, tmp_path):
    gw.export(flow, "wsp", tmp_path / "a.wsp")
    os.link(tmp_path / "a.wsp", tmp_path / "b.wsp")
    with pytest.raises(gw.InputError, match="is an input"):
        gw.export(gw.apply(tmp_path / "a.wsp", flow.cohort), "wsp", tmp_path / "b.wsp")


def test_events_between_two_channels_stay_on_their_side_of_an_exported_outline(tmp_path):
    x, y = np.mgrid[:64, :64].reshape(2, -1).astype(float)
    axes = tuple(gw.Axis(name, transform=gw.Linear(0, 64)) for name in "xy")
    shape = gw.Polygon.through([(0.1, 0.2), (0.9, 0.3), (0.4, 0.8)], 32, (True, True))
    sample = sample_of(x=x, y=y)
    gating = gw.apply(template_of({"p": gw.Gate(shape, axes)}), sample)
    gw.export(gating, "gatingml", tmp_path / "s.xml")
    assert (gw.apply(tmp_path / "s.xml", sample).mask("s", "p") == gating.mask("s", "p")).all()
