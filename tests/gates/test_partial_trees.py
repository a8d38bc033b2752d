"""Samples that have only part of the tree, or another tree."""

from dataclasses import replace

import numpy as np
import pytest
from builders import XY, above, blobs, label_tree, tailored

import gatewright as gw


@pytest.fixture
def without_cd45ra(flow):
    sample = flow.cohort["flow03"]
    channels = tuple(
        replace(c, marker="CD27") if c.marker == "CD45RA" else c for c in sample.channels
    )
    return replace(sample, channels=channels, path=None)


@pytest.mark.parametrize("way", ["predict", "apply"])
def test_a_tube_that_lacks_a_marker_gets_the_other_branches(flow, flow_model, without_cd45ra, way):
    gate = flow_model.predict if way == "predict" else lambda sample: gw.apply(flow, sample)
    gated, whole = (
        gate(each).samples["flow03"] for each in (without_cd45ra, flow.cohort["flow03"])
    )
    assert [path.split("/")[-1] for path in gated.skipped] == ["CD4 naive", "CD8 naive"]
    assert all("has no marker 'CD45RA'" in reason for reason in gated.skipped.values())
    assert gated.counts == {p: n for p, n in whole.counts.items() if p not in gated.skipped}


def test_the_command_names_what_it_skipped_and_the_run_exports(cli, flow, flow_model, tmp_path):
    flow_model.save(tmp_path / "model")
    file, run = flow.cohort["flow03"].path, tmp_path / "run"
    status, printed = cli("predict", tmp_path / "model", file, "-o", run, "--rename", "CD45RA=CD27")
    assert (status, printed.count("naive' in flow03")) == (0, 2)
    for to in ("wsp", "gatingml", "labels", "xlsx", "h5ad", "fcs", "png"):
        assert gw.export(gw.load_run(run), to, tmp_path / to) == {}
    assert len(gw.export(gw.load_run(run), "cytobank", tmp_path / "cytobank")) == 2
    assert gw.report(gw.load_run(run), tmp_path / "report.html") == {}


def test_cytobank_gets_the_gates_that_a_tube_has(flow, without_cd45ra, tmp_path):
    gating = gw.apply(flow, [without_cd45ra, flow.cohort["flow01"]])
    (said,) = gw.export(gating, "cytobank", tmp_path / "a.xml").values()
    assert said.startswith("flow03 has no gate for CD4 naive and CD8 naive")
    again = gw.apply(tmp_path / "a.xml", gating.cohort)
    assert again.mask("flow03", "CD4").sum() == pytest.approx(
        gating.mask("flow03", "CD4").sum(), abs=2
    )


def test_labels_are_traced_where_the_table_has_the_axes():
    events = blobs(0, [(0, 0), (5, 0)])
    both = [*label_tree("a").strategy, *label_tree("b", axes=(gw.Axis("z"),)).strategy]
    tree = replace(label_tree(), strategy=gw.Strategy(both))
    gated = gw.apply(tree, events.assign(a=events["x"] > 2.5)).samples["sample1"]
    assert (list(gated.gates), list(gated.skipped)) == (["a"], ["b"])


def test_a_sample_with_none_of_the_markers_is_refused(flow):
    model = gw.train(flow.cohort, gates=flow, method="static", populations=["Single cells"])
    assert "has no marker" in model.predict(blobs(0, [(0, 0)])).failures["sample1"]


def test_booleans_may_differ_between_samples(tmp_path):
    def both(*operands):
        return gw.Gate(gw.Boolean("and", operands))

    samples = {"a": blobs(0, [(0, 0)]), "b": blobs(1, [(0, 0)])}
    x, y = above(0), above(0, XY[1])
    truth = tailored(
        {"a": {"p": x, "q": both("p")}, "b": {"p": x, "r": y, "r/s": x, "q": both("r/s")}}
    )
    gating = gw.apply(truth, samples)
    assert np.array_equal(gating.mask("b", "q"), (samples["b"] >= 0).all(axis=1))
    for each in (truth, gating):
        assert set(gw.evaluate(gating, truth=each).by_sample["f1"]) == {1}
    for to in ("labels", "gatingml", "wsp"):
        assert gw.export(gating, to, tmp_path / to) == {}


def test_cohorts_and_trees_behave_as_containers(flow):
    assert flow.cohort.get("nobody", 1) == 1
    assert flow.cohort.get("flow01").name == "flow01"
    for key in ("CD4", flow.strategy["CD4"].path, flow.strategy["CD4"]):
        assert key in flow.strategy
    assert "CD9" not in flow.strategy
    for container in (flow.cohort, flow.strategy):
        for error in (KeyError, gw.InputError):
            with pytest.raises(error, match=r"^There is no"):
                container["CD9"]
