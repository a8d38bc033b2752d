from dataclasses import replace

import numpy as np
import pytest
from builders import XY, blobs, mean_f1, tailored, template_of
from scipy import stats

import gatewright as gw
from gatewright.data.progress import silent
from gatewright.gates.histograms import BINS, grid_points
from gatewright.learn.clusters.boundaries import signed_distances
from gatewright.learn.clusters.following import choose_events
from gatewright.learn.clusters.student import Components, assign_events, estimate_components
from gatewright.learn.methods import mixture
from gatewright.learn.methods.auto import AutoMethod
from gatewright.learn.plot_model import CLUSTER, TAIL
from gatewright.learn.relearn import relearn

INF = float("inf")


@pytest.fixture(scope="module")
def blood():
    return gw.simulate_cohort("flow", samples=5, events=8000, seed=5, wander=0.4)


@pytest.fixture(scope="module")
def model(blood):
    return gw.train(blood.cohort.select(["flow01"]), gates=blood)


@pytest.mark.parametrize("axes", [1, 2, 5])
def test_posteriors_are_those_of_scipys_t_distribution(axes):
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(3, axes, axes))
    components = Components(
        np.array([0.2, 0.3, 0.5]), rng.normal(size=(3, axes)), roots @ roots.mT + np.eye(axes)
    )
    events = rng.normal(0, 2, (axes, 200)).astype(np.float32)
    each = zip(components.shares, components.means, components.covariances, strict=True)
    densities = np.array([w * stats.multivariate_t(m, c, df=6).pdf(events.T) for w, m, c in each])
    expected = densities / densities.sum(axis=0)
    assert assign_events(components, events)[0] == pytest.approx(expected, abs=1e-4)


def test_em_recovers_a_t_distribution():
    shape = np.array([[1.0, 0.6], [0.6, 2.0]])
    drawn = stats.multivariate_t([3, -1], shape, df=6, seed=0).rvs(20_000)
    events, weights = np.ascontiguousarray(drawn.T, np.float32), np.ones(20_000, np.float32)
    found = Components(np.ones(1), np.zeros((1, 2)), np.eye(2)[None])
    for _ in range(20):
        found = estimate_components(events, weights, *assign_events(found, events))
    assert found.means[0] == pytest.approx([3, -1], abs=0.03)
    assert found.covariances[0] == pytest.approx(shape, abs=0.06)


def test_votes_become_the_distance_to_their_boundary():
    radii = np.hypot(*(grid_points(BINS) - 0.5)).reshape(1, BINS, BINS)
    distances = signed_distances((0.3**2 - radii**2).astype(np.float32))
    assert distances == pytest.approx(np.clip(0.3 - radii, -0.15, 0.15), abs=0.3 / BINS)


def test_a_rare_population_is_kept_whole_and_weights_add_up():
    labels = (np.arange(100_000) % 1000 == 7)[None]
    chosen, weights = choose_events(labels)
    assert (labels[0, chosen].sum(), weights.sum()) == (100, pytest.approx(100_000))
    assert len(chosen) < 4000


@pytest.mark.parametrize("method", ["auto", "mixture"])
def test_gates_follow_populations_that_move_on_their_own(method):
    blood = gw.simulate_cohort("flow", samples=9, events=8000, seed=5, wander=0.4)
    example, others = blood.cohort.select(["flow02"]), blood.cohort.select(list(blood.cohort)[2:])
    aligned, followed = (
        mean_f1(gw.train(example, gates=blood, method=each).predict(others), blood)
        for each in ("align", method)
    )
    assert followed > max(aligned + 0.01, 0.97)


def test_auto_tells_a_cluster_from_a_tail_and_inspect_shows_it(cli, tmp_path):
    gates = {
        "apart": gw.Gate(gw.Rectangle((2, -2), (6, 2)), XY),
        "bright": gw.Gate(gw.Rectangle((-2, 0.9), (2, INF)), XY),
    }
    model = gw.train(blobs(0, [(0, 0), (4, 0)], 20_000), gates=template_of(gates))
    assert model.plots[0].gate_kinds == {"apart": CLUSTER, "bright": TAIL}
    model.save(tmp_path / "model")
    lines = cli("inspect", tmp_path / "model")[1].splitlines()
    assert [CLUSTER in line for line in lines if "apart" in line] == [True]
    assert [TAIL in line for line in lines if "bright" in line] == [True]


def test_stimulated_cells_do_not_drag_a_tail_gate():
    gates = template_of({"on": gw.Gate(gw.Rectangle((1.2, -INF), (INF, INF)), XY)})
    example = blobs(0, [(0, 0)], 20_000)
    stimulated = blobs(1, [(0, 0), (2, 0)], 20_000)
    aligned, followed = (
        gw.train(example, gates=gates, method=method).predict(stimulated).gate("sample1", "on")
        for method in ("align", "auto")
    )
    assert followed == aligned


def test_label_columns_are_never_markers(blood):
    sample = blood.cohort["flow01"]
    table = sample.to_pandas().assign(label=blood.mask("flow01", "Lymphocytes").astype(float))
    axes = [gw.Axis(name) for name in ("FSC-A", "SSC-A", "FSC-H")]
    gates = {
        "cells": gw.Gate(gw.Rectangle((45e3, 0), (110e3, 45e3)), tuple(axes[:2])),
        "cells/tall": gw.Gate(gw.Rectangle((50e3,), (INF,)), tuple(axes[2:])),
    }
    (mixture,) = gw.train(table, gates=template_of(gates)).plots[0].mixtures.values()
    assert [axis.channel for axis in mixture.markers] == ["FSC-H"]


@pytest.mark.parametrize("fault", ["absent", "scaled", "constant", "missing values"])
def test_a_faulty_other_marker_is_left_out(blood, model, fault):
    def lymphocytes(table):
        gating = model.predict(table, populations=["Lymphocytes"])
        return gating.mask("sample1", "Lymphocytes")

    table = blood.cohort["flow02"].to_pandas()[["FSC-A", "SSC-A", "FSC-H"]]
    without = table.drop(columns="FSC-H")
    faulty = {
        "absent": without,
        "scaled": table.assign(**{"FSC-H": table["FSC-H"] * 1000}),
        "constant": table.assign(**{"FSC-H": 5e4}),
        "missing values": table.assign(**{"FSC-H": table["FSC-H"].where(table.index % 3 > 0)}),
    }
    found, true = lymphocytes(faulty[fault]), blood.mask("flow02", "Lymphocytes")
    assert (found == lymphocytes(without)).all()
    assert 2 * (found & true).sum() / (found.sum() + true.sum()) > 0.95


def test_part_of_the_tree_gets_the_gates_that_the_whole_does(blood, model):
    sample = blood.cohort.select(["flow03"])
    whole, part = model.predict(sample), model.predict(sample, populations=["Lymphocytes"])
    assert part.gate("flow03", "Lymphocytes") == whole.gate("flow03", "Lymphocytes")


def test_a_saved_model_and_a_second_training_gate_the_same(blood, model, tmp_path):
    model.save(tmp_path)
    again = gw.train(blood.cohort.select(["flow01"]), gates=blood)
    expected = model.predict(blood.cohort).samples
    assert gw.load_model(tmp_path).predict(blood.cohort).samples == expected
    assert again.predict(blood.cohort).samples == expected


def test_learning_from_corrections_keeps_the_mixtures_and_adds_one():
    gate = {"on": gw.Gate(gw.Rectangle((2, -2), (6, 2)), XY)}
    moved = {"on": gw.Gate(gw.Rectangle((3, -2), (7, 2)), XY)}
    base = gw.train({"a": blobs(0, [(0, 0), (4, 0)])}, gates=template_of(gate))
    corrected = gw.read_cohort({"b": blobs(1, [(0, 0), (5, 0)])})
    mixtures = relearn(base, corrected, tailored({"b": moved}), silent).plots[0].mixtures
    assert (list(mixtures), mixtures["a"]) == (["a", "b"], base.plots[0].mixtures["a"])
    # A model of version 0.2 has none, and gets them from its histograms.
    older = replace(base, plots=(replace(base.plots[0], mixtures={}),))
    plot = relearn(older, corrected, tailored({"b": moved}), silent).plots[0]
    assert (list(plot.mixtures), plot.gate_kinds) == (["a", "b"], {"on": CLUSTER})


def test_skipping_mixtures_in_clear_valleys_changes_no_count(blood, monkeypatch):
    model = gw.train(blood.cohort.select(["flow01", "flow02"]), gates=blood)
    runs, follow = [], mixture.follow_clusters
    monkeypatch.setattr(mixture, "follow_clusters", lambda *given: runs.append(1) or follow(*given))
    quick, quick_runs = model.predict(blood.cohort).frequencies()["count"], len(runs)
    monkeypatch.setattr(AutoMethod, "clear_valley", 0)
    monkeypatch.setattr(AutoMethod, "confirmed", 0)
    thorough = model.predict(blood.cohort).frequencies()["count"]
    assert quick.tolist() == pytest.approx(thorough.tolist(), rel=0.002)
    assert 0 < quick_runs < len(runs) - quick_runs


def test_whether_a_gate_encloses_a_cluster_does_not_depend_on_the_seed(data):
    folder = data / "cohorts/gvhd"
    example = gw.read_sample(next(folder.glob("samples/gvhd11*")))
    for seed in range(4):
        model = gw.train([example], gates=folder / "gating_structure.csv", seed=seed)
        assert {kind for plot in model.plots for kind in plot.gate_kinds.values()} == {CLUSTER}
