from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import XY, blobs, label_tree, mean_f1, tailored, template_of

import gatewright as gw

TREE = label_tree("low", "high")


def drifted(seed, shift):
    frame = blobs(seed, [(shift, 0), (3 + shift, 0)])
    return frame.assign(low=frame["x"] < 1.5 + shift, high=frame["x"] >= 1.5 + shift)


EXAMPLES = {f"e{n}": drifted(n, shift) for n, shift in enumerate([-0.6, 0, 0.6])}
NEW = {"a": drifted(7, 0.8), "b": drifted(8, -0.8)}


@pytest.fixture(scope="module")
def unet():
    return gw.train(EXAMPLES, gates=TREE, method="unet", epochs=80)


@pytest.fixture(scope="module")
def static():
    return gw.train(EXAMPLES, gates=TREE, method="static")


def test_the_static_gate_is_the_examples_average(static):
    assert static.gates["high"].shape.low[0] == pytest.approx(1.5, abs=0.05)


def test_the_unet_follows_a_drift_that_the_static_gate_cannot(unet, static):
    assert mean_f1(static.predict(NEW), TREE) < 0.97
    assert mean_f1(unet.predict(NEW), TREE) > 0.99


def test_disjoint_siblings_stay_disjoint_and_leave_no_gap(unet):
    gating = unet.predict(NEW)
    assert (gating.mask("a", "low") ^ gating.mask("a", "high")).all()


def test_the_same_seed_gives_the_same_gates_and_another_does_not():
    def gates(seed):
        model = gw.train(EXAMPLES, gates=TREE, method="unet", epochs=3, seed=seed)
        return model.plots[0].arrays["unet.head.weight"].tolist(), model.predict(NEW).samples

    assert gates(1) == gates(1) != gates(2)


def test_a_saved_model_predicts_the_same(unet, static, tmp_path):
    static.save(tmp_path)
    unet.save(tmp_path)
    assert gw.load_model(tmp_path).predict(NEW).samples == unet.predict(NEW).samples
    (weights,) = tmp_path.glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(gw.InputError, match="damaged"):
        gw.load_model(tmp_path)


def test_the_papers_recipe_learns_a_convex_gate(monkeypatch):
    monkeypatch.setattr("gatewright.learn.nn.unito_network._WIDTHS", (16, 16, 16, 16, 16))
    examples = {"e0": EXAMPLES["e0"]}
    model = gw.train(examples, gates=TREE, method="unito", populations=["high"], epochs=25)
    gating = model.predict(examples)
    assert isinstance(gating.gate("e0", "high").shape, gw.Polygon)
    assert mean_f1(gating, TREE) > 0.9
    assert "learning rate" in model.notes[0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda frame: frame.drop(columns="y"), "has no marker 'y'"),
        (
            lambda frame: frame.assign(x=np.sinh(frame["x"]) * 150),
            "is on a different scale.*'x' runs",
        ),
        (lambda frame: frame.assign(x=frame["x"] / 1000), "is on a different scale"),
        (lambda frame: frame.assign(y=1.0), "has the same value.*'y'"),
        (
            lambda frame: frame.assign(y=frame["y"].where(frame.index != 4)),
            "has a missing.*event 5",
        ),
    ],
)
def test_a_bad_sample_is_named_and_the_others_are_gated(static, spoil, cause):
    gating = static.predict({"bad": spoil(NEW["a"]), "good": NEW["b"]})
    assert list(gating.samples) == ["good"]
    assert pd.Series(gating.failures["bad"]).str.contains(f"^bad {cause}").all()


def test_a_bad_example_is_named_and_the_others_are_learned_from():
    spoiled = {"bad": NEW["a"].assign(low=2), "raw": NEW["b"].assign(x=NEW["b"]["x"] * 1e4)}
    model = gw.train(EXAMPLES | spoiled, gates=TREE, method="static")
    assert model.examples == tuple(EXAMPLES)
    assert "Labels must be 0 or 1" in model.failures["bad"]
    assert "different scale" in model.failures["raw"]


@pytest.mark.parametrize("events", [0, 1, 5])
def test_a_nearly_empty_sample_is_a_result(unet, events):
    table = unet.predict(NEW["a"][:events]).frequencies()
    assert table["count"].sum() == events


def test_a_population_that_no_example_has_is_empty_and_flagged_with_its_branch():
    examples = {name: frame.assign(none=0, below=0) for name, frame in EXAMPLES.items()}
    tree = label_tree("low", "none")
    tree = replace(tree, strategy=gw.Strategy([*tree.strategy, gw.Population("below", "none", XY)]))
    table = gw.train(examples, gates=tree, epochs=5).predict(NEW["a"]).frequencies()
    assert table["count"].gt(0).tolist() == [True, False, False]
    assert table["flags"].str.contains("no example has this population").tolist() == [
        False,
        True,
        True,
    ]


def test_part_of_a_tree_needs_only_its_own_channels(flow):
    model = gw.train(flow.cohort, gates=flow, method="static")
    scatter = flow.cohort["flow01"].to_pandas()[["FSC-A", "FSC-H", "SSC-A"]]
    gating = model.predict({"flow01": scatter}, populations=["Single cells"])
    assert [population.name for population in gating.strategy] == ["Lymphocytes", "Single cells"]
    assert gating.samples["flow01"].counts[""] == 8000
    assert (
        "no marker" in model.predict(scatter).samples["sample1"].skipped[model.strategy["CD4"].path]
    )


def test_each_new_sample_is_compensated_with_its_own_matrix_or_refused(flow):
    model = gw.train(flow.cohort, gates=flow, method="static")
    sample = flow.cohort["flow02"]
    assert model.predict(sample).gate("flow02", "CD4").axes[0].compensation == "file"
    assert (
        "no spillover matrix" in model.predict(replace(sample, spillover=None)).failures["flow02"]
    )


def test_ranges_booleans_and_inverted_gates_come_through_training():
    gates = {
        "range": gw.Gate(gw.Rectangle((1.5,), (np.inf,)), XY[:1]),
        "outside": gw.Gate(gw.Ellipse((0, 0), ((1, 0), (0, 1))), XY, inverted=True),
        "both": gw.Gate(gw.Boolean("and", ("range", "outside"))),
        "both/upper": gw.Gate(gw.Quadrant((0, 0), (True, True)), XY),
    }
    model = gw.train(EXAMPLES["e1"], gates=template_of(gates), method="static")
    assert mean_f1(model.predict(NEW), template_of(gates)) == 1


def test_examples_may_draw_a_gate_on_other_scales_and_exchanged_axes():
    scaled = (gw.Axis("y", transform=gw.Linear(0, 10)), gw.Axis("x", transform=gw.Linear(0, 100)))
    gates = tailored(
        {
            "e0": {"a": gw.Gate(gw.Rectangle((1, -1), (4, 0.5)), XY)},
            "e1": {"a": gw.Gate(gw.Rectangle((-0.1, 0.01), (0.05, 0.04)), scaled)},
        }
    )
    model = gw.train({name: EXAMPLES[name] for name in ("e0", "e1")}, gates=gates, method="static")
    shape = model.gates["a"].shape
    assert (*shape.low, *shape.high) == pytest.approx((1, -1, 4, 0.5))


def test_atlas_trains_from_its_workspace_across_donors_without_marker_names(data):
    atlas = data / "cohorts/atlas"
    examples = [atlas / "samples/412C_mLN_026.fcs", atlas / "samples/423_Donor_Liver_022.fcs"]
    model = gw.train(examples, gates=atlas / "workspace.wsp", epochs=20)
    assert model.strategy["T cells"].axes[1].marker == "CD3"
    assert mean_f1(model.predict(atlas / "samples"), atlas / "workspace.wsp") > 0.85


def test_a_matrix_that_flowjo_spells_otherwise_is_still_the_files_own(data):
    folder = data / "flowjo/OMIP021"
    model = gw.train(
        folder / "Donor1.fcs", gates=folder / "OMIP021_samples_FlowJo.wsp", method="static"
    )
    assert {axis.compensation for each in model.strategy for axis in each.axes} == {None, "file"}


@pytest.mark.parametrize("method", ["auto", "unet", "static"])
def test_a_log_axis_with_events_at_or_below_zero_is_learned(method):
    rng = np.random.default_rng(0)
    tables = {
        name: pd.DataFrame(
            rng.normal(0, 30, (4000, 2)) + rng.choice([0, 3000], (4000, 1)), columns=["x", "y"]
        )
        for name in "ab"
    }
    axes = tuple(gw.Axis(name, transform=gw.Log()) for name in "xy")
    gates = template_of({"bright": gw.Gate(gw.Ellipse((0.57, 0.57), ((0.01, 0), (0, 0.01))), axes)})
    model = gw.train({"a": tables["a"]}, gates=gates, method=method, epochs=10)
    assert model.predict(tables).mask("b", "bright").tolist() == list(tables["b"]["x"] > 1000)
