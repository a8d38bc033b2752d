"""A cluster of exported cells gives gates for the raw files, whatever was done to the export."""

import shutil
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from builders import above, tailored

import gatewright as gw
from gatewright.clean.checks.measuring import thinned

QUICK = {"max_steps": 1, "restarts": 2}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two samples with gates of their own, under a matrix that is not their files'."""
    folder = tmp_path_factory.mktemp("study")
    truth = gw.simulate_cohort(samples=2, events=2500, folder=folder / "fcs")
    matrix = truth.cohort["flow01"].spillover.to_pandas()
    matrix.iloc[0, 2] += 0.3
    return gw.apply(truth, gw.read_cohort(folder / "fcs", compensation=matrix))


@pytest.fixture(scope="module")
def exported(study):
    cells = gw.to_anndata(study, "CD3", events=600)
    cells.obs["cluster"] = np.where(cells[:, "CD8"].X.ravel() > 1000, "killer", "other")
    return cells


def shuffled(cells):
    return cells[np.random.default_rng(0).permutation(len(cells))[:900]].copy()


def scaled(cells):
    cells.X = cells.layers["transformed"].copy()
    cells.X = (cells.X - cells.X.mean(axis=0)) / cells.X.std(axis=0)
    return cells


def scaled_with_its_layer(cells):
    cells.layers["transformed"] = scaled(cells).X
    return cells


def markers_only(cells):
    return cells[:, ["CD8", "CD4"]].copy()


def assert_isolates_killers(found, study):
    raw = gw.apply(found, list(study.cohort.paths.values()))
    assert not raw.failures
    for name in study.samples:
        is_killer = study.mask(name, "CD3") & (study.events(name)["CD8"] > 1000).to_numpy()
        assert (raw.mask(name, "CD3") == study.mask(name, "CD3")).all()
        assert (raw.mask(name, "killer") != is_killer).sum() < 0.03 * is_killer.sum()
    assert raw.strategy["killer"].parent == study.strategy["CD3"].path


@pytest.mark.parametrize("change", [shuffled, lambda c: markers_only(scaled_with_its_layer(c))])
def test_gates_go_on_the_raw_files_beneath_their_parents(study, exported, change, tmp_path):
    change(exported.copy()).write_h5ad(tmp_path / "a.h5ad")
    found = gw.find_gates(tmp_path / "a.h5ad", target="cluster=killer", **QUICK)
    assert found.cohort.paths == study.cohort.paths
    assert ("300 of the 1,200" in " ".join(found.notes)) == (change is shuffled)
    gw.save_run(found, tmp_path / "found")
    assert_isolates_killers(tmp_path / "found", study)


def test_a_mask_over_the_rows_is_a_target_and_dropped_markers_are_not_used(study, exported):
    cells = shuffled(exported)[:, ["CD3", "CD4", "CCR7"]]
    found = gw.find_gates(cells, target=cells.obs["cluster"] == "killer", **QUICK)
    assert {a.label for a in found.gate("flow01", "target").axes} < {"CD3", "CD4", "CCR7"}
    assert found.targets["target"].abundance == pytest.approx(
        (cells.obs.cluster == "killer").mean()
    )


@pytest.fixture
def without_files(study, exported, tmp_path):
    """The export, as if its files had never been where it says."""
    cells = exported.copy()
    record = cells.uns["gatewright_cells"]
    record["record"] = record["record"].replace("/fcs/flow", "/gone/flow")
    return cells


def test_without_the_files_the_layer_serves(study, without_files, tmp_path):
    shuffled(scaled(without_files)).write_h5ad(tmp_path / "a.h5ad")
    found = gw.find_gates(tmp_path / "a.h5ad", target="cluster=killer", **QUICK)
    assert "exported cells only" in " ".join(found.notes)
    gw.save_run(found, tmp_path / "found")
    assert_isolates_killers(tmp_path / "found", study)


def test_files_are_found_near_the_export_by_their_events(study, without_files, tmp_path):
    without_files.write_h5ad(tmp_path / "a.h5ad")
    (tmp_path / "raw").mkdir()
    for name in study.samples:
        shutil.copy(study.cohort["flow01"].path, tmp_path / "raw" / f"{name}.fcs")
    found = gw.find_gates(tmp_path / "a.h5ad", target="cluster=killer", **QUICK)
    assert [path.name for path in found.cohort.paths.values()] == ["flow01.fcs", "a.h5ad"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (scaled_with_its_layer, "neither X nor a layer"),
        (markers_only, "it lacks FSC-A"),
        (lambda c: anndata.AnnData(c.X, c.obs[["cluster"]], c.var, c.uns), "Keep the columns"),
    ],
)
def test_cells_that_cannot_lead_to_gates_are_refused_with_the_cause(without_files, change, message):
    with pytest.raises(gw.InputError, match=message):
        gw.find_gates(change(without_files), target="cluster=killer")


def test_a_parent_above_the_exported_cells_is_refused(exported):
    with pytest.raises(gw.InputError, match="Only the cells of"):
        gw.find_gates(exported, target="cluster=killer", parent="Lymphocytes")


def test_an_export_reads_back_as_its_samples(study, exported, tmp_path):
    sheet = {"flow01": {"donor": "a"}, "flow02": {"donor": "b"}}
    gating = replace(study, cohort=study.cohort.with_sheet(sheet))
    gw.export(gating, "h5ad", tmp_path / "a.h5ad", population="CD3")
    gw.apply(gw.Tree().range("p", "CD8", 1000), tmp_path / "a.h5ad", run=tmp_path / "run")
    run = gw.load_run(tmp_path / "run")
    assert run.cohort.sheet == sheet
    for name in sheet:
        assert (run.mask(name, "p") == (study.events(name, "CD3")["CD8"] >= 1000)).all()


def test_a_column_is_scored_on_the_labelled_events_only(study, exported):
    from sklearn.metrics import precision_recall_fscore_support

    obs = shuffled(exported).obs
    scores = gw.evaluate(study, truth="cluster=killer", labels=obs, population="CD8").by_sample
    for row, (name, own) in zip(
        scores.itertuples(), obs.groupby("sample", observed=True), strict=True
    ):
        found = study.mask(name, "CD8")[own["event_index"]]
        expected = precision_recall_fscore_support(own.cluster == "killer", found, average="binary")
        assert (row.precision, row.recall, row.f1) == pytest.approx(expected[:3])
        assert row.events == len(own)
    for truth, options, message in (
        ("cluster=killer", {"labels": obs}, "population="),
        ("cluster=kiler", {"labels": obs, "population": "CD8"}, "No event has"),
        ("cluster=CD8", {}, "`labels=...`"),
        ("cluster=CD8", {"labels": obs.assign(event_index=2500)}, "from 0 to 2,499"),
        ("cluster=CD8", {"labels": pd.concat([obs, obs])}, "several rows"),
    ):
        with pytest.raises(gw.InputError, match=message):
            gw.evaluate(study, truth=truth, **options)


def test_labels_of_another_acquisition_are_refused(study, exported):
    swapped = gw.read_cohort({"flow01": thinned(study.cohort["flow02"], 1000)})
    with pytest.raises(gw.InputError, match="not the acquisition"):
        gw.read_cohort(swapped, labels=exported)


def test_a_table_beside_a_file_may_label_some_events(study, tmp_path):
    path = shutil.copy(study.cohort["flow01"].path, tmp_path)
    rows = np.random.default_rng(0).permutation(2500)[:1000]
    is_t = study.mask("flow01", "CD3")
    pd.DataFrame({"event_index": rows, "T": is_t[rows] * 1}).to_csv(tmp_path / "flow01.csv")
    found = gw.find_gates(path, target="T=1", max_steps=2, restarts=2)
    assert found.targets["1"].abundance == pytest.approx(is_t[rows].mean())
    tree = pd.DataFrame([{"Parent_Gate": None, "Gate": "T", "X_axis": "CD3", "Y_axis": "SSC-A"}])
    traced = gw.apply(tree, path)
    assert (traced.mask("flow01", "T") == is_t).mean() > 0.95
    assert gw.evaluate(traced, truth=tree).by_sample["events"].tolist() == [1000]


def test_each_sample_is_searched_under_the_matrix_of_its_own_gates(study):
    """As in a workspace that has a matrix for each sample."""
    gates = {}
    for name, spill in (("flow01", 0), ("flow02", 0.6)):
        matrix = study.cohort[name].spillover.to_pandas()
        matrix.iloc[0, 2] += spill
        own = gw.Spillover(matrix.index, matrix.columns, matrix)
        gates[name] = {"T": above(1500, gw.Axis("FITC-A", "CD3", compensation=own))}
    gating = gw.apply(tailored(gates), list(study.cohort.paths.values()))
    cells = gw.to_anndata(gating, "T", events=500)
    found = gw.find_gates(cells, target=cells[:, "CD8"].X.ravel() > 1000, **QUICK)
    for name in gates:
        axis = next(a for a in found.gate(name, "target").axes if a.label == "CD8")
        assert axis.compensation == gates[name]["T"].axes[0].compensation
    assert found.targets["target"].fitted.f > 0.99


def test_no_name_is_in_both_obs_and_var_and_populations_read_back_under_their_own(study, exported):
    assert not set(exported.obs) & set(exported.var_names)
    is_cd4 = exported.obs["CD4 population"].to_numpy()
    assert is_cd4.any()
    assert (gw.read_sample(exported).annotations["CD4"] == is_cd4).all()


def test_barcodes_beads_and_pulse_shapes_are_not_offered_for_clustering():
    names = ["CD3", "CD4", "CD8", "BC1", "140Ce_Bead", "Center", "Width", "Event_length"]
    table = pd.DataFrame(np.random.default_rng(0).random((50, len(names))), columns=names)
    tree = gw.Tree()
    tree.range("T", "CD3", low=0.5)
    var = gw.to_anndata(gw.apply(tree, table)).var
    assert list(var.index[var["is_marker"]]) == names[:3]
