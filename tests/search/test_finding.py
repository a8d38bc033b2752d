import flowkit
import numpy as np
import pandas as pd
import pytest
from builders import mean_f1
from sklearn.metrics import f1_score, precision_score, recall_score

import gatewright as gw
from gatewright.search import pooling

MARKERS = list("abcdefgh")


def table(seed=0, events=12_000):
    """Normal noise, in which T is a box on three markers and U a slanted band on two others."""
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(events, 8)), columns=MARKERS)
    t = (frame["a"] > 0.3) & (frame["c"] < 0) & (frame["f"] > 0)
    u = (frame["a"] > 0.3) & (frame["b"] + frame["d"] > 1.2) & ~t
    return frame.assign(label=np.select([t, u], ["T", "U"], "other"))


FIT, TEST = table(), table(1)


def on_new_events(found, name, frame=TEST):
    return gw.apply(found, {"new": frame}).mask("new", name)


def used(evidence):
    return [evidence.axes[marker].label for step in evidence.steps for marker in step.pair]


@pytest.fixture(scope="module")
def found():
    return gw.find_gates(FIT, target="label=T")


def test_the_defining_markers_are_found_in_no_more_steps_than_needed(found):
    target = found.targets["T"]
    assert len(target.steps) == 2
    assert f1_score(TEST["label"] == "T", on_new_events(found, "T")) > 0.99
    assert {name for name, loss in target.contributions.items() if loss > 0.1} == set("acf")
    assert {"a+", "c-", "f+"} <= set(
        target.phenotype.replace("(dim)", "+").replace("c+", "c-").split()
    )
    assert all(target.stability.markers[name] == 1 for name in "acf")


def test_reported_figures_are_those_of_the_gating_and_hold_on_new_events():
    def noisy(frame, seed):
        return frame["a"] + np.random.default_rng(seed).normal(0, 0.5, len(frame)) > 1.2

    result = gw.find_gates(FIT[MARKERS], target=noisy(FIT, 2))
    target, kept = result.targets["target"], result.mask("sample1", "target")
    expected = [score(noisy(FIT, 2), kept) for score in (precision_score, recall_score, f1_score)]
    assert target.fitted == pytest.approx(expected, abs=1e-3)
    assert target.held_out[-1].f == pytest.approx(
        f1_score(noisy(TEST, 3), on_new_events(result, "target")), abs=0.025
    )
    purities, yields, _ = zip(*target.curve.values(), strict=True)
    assert purities[0] < purities[-1]
    assert yields[0] > yields[-1]


def test_the_same_seed_gives_the_same_gates(found):
    assert gw.find_gates(FIT, target="LABEL = t").samples["sample1"].gates[
        "t step 1"
    ].gate == found.gate("sample1", "T step 1")


def test_limits_are_kept():
    def search(**limits):
        return gw.find_gates(FIT, target="label=U", **limits).targets["U"]

    assert len(search(max_steps=1).steps) == 1
    assert len(set(used(search(max_markers=3)))) == 3
    assert "b" not in used(search(forbid=["b"]))
    assert set(used(search(markers=["a", "b", "h"]))) <= set("abh")
    assert len(set(names := used(search(reuse=False, max_steps=4)))) == len(names)
    assert {len(step.polygon.vertices) for step in search(max_vertices=4).steps} == {4}


def test_a_purity_floor_is_met_or_the_best_is_given():
    mask = FIT["a"] + np.random.default_rng(2).normal(0, 0.5, len(FIT)) > 1.2
    pure = gw.find_gates(FIT[MARKERS], target=mask, purity=0.9)
    assert not pure.unmet
    assert 0.9 <= precision_score(mask, pure.mask("sample1", "target")) < 0.98
    hopeless = gw.find_gates(FIT[MARKERS], target=mask, purity=0.9, forbid=["a"])
    assert "cannot be had at 90.0% purity" in hopeless.unmet["target"]


def test_several_targets_share_an_upper_gate_and_no_event():
    rng = np.random.default_rng(0)
    on = rng.random((12_000, 4)) < 0.5
    kinds = [(on == pattern).all(axis=1) for pattern in ((1, 1, 1, 0), (1, 1, 0, 1), (0, 0, 0, 1))]
    labels, values = np.select(kinds, ["T4", "T8", "B"], "other"), rng.normal(4 * on, 0.8)
    frame = pd.DataFrame(values, columns=MARKERS[:4]).assign(cluster=labels)
    result = gw.find_gates(frame, target="cluster=*")
    assert set(result.targets) == {"T4", "T8", "B"}
    assert len({paths[0] for paths in result.step_paths.values()}) < 3
    assert (
        min(f1_score(labels == name, result.mask("sample1", name)) for name in result.targets)
        > 0.96
    )
    anywhere = pd.DataFrame(rng.uniform(-3, 7, (200_000, 4)), columns=MARKERS[:4])
    assert (
        sum(on_new_events(result, name, anywhere).astype(int) for name in result.targets).max() == 1
    )


def test_a_rare_target_survives_the_subsampling(monkeypatch):
    monkeypatch.setattr(pooling, "_OTHER_EVENTS", 3000)
    frame = table(events=200_000)[MARKERS]
    mask = (frame[["a", "b", "c", "d"]] > 1.04).all(axis=1)
    result = gw.find_gates(frame, target=mask)
    assert mask.mean() < 0.0006
    assert f1_score(mask, result.mask("sample1", "target")) > 0.93
    assert result.targets["target"].abundance == pytest.approx(mask.mean(), rel=0.1)


def test_useless_channels_are_left_out_and_named():
    extra = {
        "Time": np.arange(len(FIT)),
        "Event #": np.arange(len(FIT)),
        "flat": 1.5,
        "a2": FIT["a"],
    }
    frame = FIT.assign(**extra, is_t=(FIT["label"] == "T").astype(int))
    (note,) = gw.find_gates(frame, target="label=T").notes
    for text in (
        "Time (time)",
        "Event # (an event number)",
        "flat (constant)",
        "a2 (a copy of a)",
        "is_t (a label)",
    ):
        assert text in note


def test_a_target_with_two_modes_is_warned_of():
    result = gw.find_gates(FIT[MARKERS], target=FIT["e"].abs() > 1.5)
    assert "several modes on e." in result.notes[-1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "label=TT"}, "'TT' has 0 events.*Closest: 'T'"),
        ({"target": FIT.index < 3}, "has 3 events"),
        ({"target": FIT.index >= 0}, "Every event is the target"),
        ({"target": [True, False]}, "for each of the 12,000 events"),
        ({"target": "lable=T"}, "no column 'lable'. Closest: 'label'"),
        ({"target": "T"}, "needs `gates="),
        ({"target": "label=T", "markers": ["a"]}, "Fewer than two markers"),
        ({"target": "label=T", "forbid": ["z"]}, "no marker 'z'"),
        ({"target": "label=T", "markers": ["z*"]}, r"no marker that fits 'z\*'"),
        ({"target": "label=T", "purity": 95}, "purity is a share"),
    ],
)
def test_bad_requests_get_a_message(options, cause):
    with pytest.raises(gw.InputError, match=cause):
        gw.find_gates(FIT, **options)


def test_targets_with_one_value_go_by_their_columns_and_an_empty_one_is_unmet():
    frame = FIT.assign(t=FIT["label"] == "T", u=FIT["label"] == "U", none=0)
    result = gw.find_gates(frame, target=["t=1", "u=1", "none=1"], max_steps=1)
    assert (set(result.targets), list(result.unmet)) == ({"t=1", "u=1"}, ["none=1"])


def test_cluster_numbers_are_no_marker_but_odd_names_and_wild_values_are_fine(tmp_path):
    frame = FIT.rename(columns={"a": "MHC class", "c": "$x^$"})
    frame["res_0.5"] = np.where(FIT["label"] == "T", FIT.index % 2, 2 + FIT.index % 5)
    frame.loc[5, "f"] = 1e30
    result = gw.find_gates(frame, target="label=T", forbid="h", restarts=2)
    assert result.notes[0] == "Left out: h (forbidden), res_0.5 (a label)."
    assert result.targets["T"].phenotype.count(" ") == 3
    assert result.targets["T"].fitted.f > 0.99
    gw.save_search(result, tmp_path)
    gw.save_run(gw.find_gates(FIT, target="label=U", max_steps=1), tmp_path)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {
        "run.json",
        "run.sqlite",
        "populations.csv",
    }


def test_a_found_gate_never_takes_the_place_of_a_drawn_one(flow):
    result = gw.find_gates(flow.cohort, target="CD4", gates=flow, parent="CD3", max_steps=1)
    assert list(result.strategy)[-1].name == "CD4 (found)"


def test_the_share_of_a_target_that_the_parent_leaves_out_is_named(flow):
    one = flow.cohort.select(["flow01"])
    result = gw.find_gates(one, target="CD3", gates=flow, parent="Single cells", max_steps=1)
    assert not any("outside" in note for note in result.notes)
    mask = flow.mask("flow01", "CD4") | ~flow.mask("flow01", "Lymphocytes")
    result = gw.find_gates(one, target=mask, gates=flow, parent="CD3", max_steps=1)
    share = np.mean(~flow.mask("flow01", "CD3")[mask])
    assert any(f"{share:.1%} of 'target' lies outside 'CD3'" in note for note in result.notes)


def test_a_cause_that_all_samples_share_is_given_once(flow):
    with pytest.raises(gw.InputError) as raised:
        gw.find_gates(flow.cohort, target="nosuch", gates=flow)
    assert str(raised.value).count("nosuch") == 1


def test_clusters_are_listed_by_their_numbers():
    frame = FIT.head(1500).assign(cluster=lambda f: np.where(f["a"] > 0, "c7", "c10"))
    frame.loc[frame["a"] < -1, "cluster"] = "c2"
    medians = gw.find_gates(frame, target="cluster=c7", max_steps=1).cluster_medians()
    assert list(medians.index) == ["c7", "c2", "c10"]


def test_events_are_held_out_where_one_sample_has_the_target():
    result = gw.find_gates([FIT, TEST.assign(label="other")], target="label=T", max_steps=1)
    assert result.targets["T"].held_out_unit == "events"


def test_a_non_finite_value_is_named():
    with pytest.raises(gw.InputError, match="non-finite value in 'b' at event 8"):
        gw.find_gates(FIT.assign(b=FIT["b"].where(FIT.index != 7)), target="label=T")


def test_found_gates_hang_under_a_parent_and_train_a_model(flow):
    result = gw.find_gates(
        flow.cohort.select(["flow01"]), target="CD8 naive", gates=flow, parent="Single cells"
    )
    assert result.strategy.lineage(result.strategy["CD8 naive"].path)[:2] == [
        "Lymphocytes",
        "Single cells",
    ]
    assert mean_f1(result, flow) > 0.97
    adapted, fixed = (
        gw.train(result.cohort, gates=result).predict(flow.cohort),
        gw.apply(result, flow.cohort),
    )
    assert mean_f1(adapted, flow) > mean_f1(fixed, flow)


@pytest.mark.parametrize("convex", [True, False])
def test_gatefinder_uses_each_marker_once_until_none_is_left(convex):
    result = gw.find_gates(
        FIT, target="label=T", method="gatefinder", max_steps=9, convex=convex, restarts=2
    )
    assert sorted(used(result.targets["T"])) == MARKERS
    assert result.targets["T"].fitted.purity > 0.95


def test_gatefinder_ends_at_its_best_step():
    result = gw.find_gates(FIT, target=FIT["a"] > 1, method="gatefinder")
    assert len(result.targets["target"].steps) == 1


def test_gatefinder_gives_the_r_packages_gates_on_its_own_example(data):
    result = gw.find_gates(
        data / "search/lps.csv.gz", target="label=1", method="gatefinder", max_steps=2
    )
    target = result.targets["1"]
    assert [each.f for each in target.by_step] == pytest.approx([0.895, 0.901], abs=0.0005)
    assert "CD33" in used(target)[:2]


def test_the_command_writes_a_run_gatingml_a_figure_and_a_sheet(cli, tmp_path):
    FIT.to_csv(tmp_path / "fit.csv", index=False)
    TEST.to_csv(tmp_path / "test.csv", index=False)
    run = tmp_path / "run"
    status, printed = cli("find-gates", tmp_path / "fit.csv", "--target", "label=U", "-o", run)
    assert (status, "held-out events" in printed) == (0, True)
    assert (run / "sort_sheet.pdf").read_bytes().startswith(b"%PDF")
    assert (run / "sort_sheet_U.pdf").read_bytes() == (run / "sort_sheet.pdf").read_bytes()
    assert list(pd.read_csv(run / "steps.csv")["held_out_f"].notna()) == [False, False, True]
    ours = gw.apply(run / "gates.xml", tmp_path / "test.csv").mask("test", "U")
    oracle = flowkit.parse_gating_xml(str(run / "gates.xml")).gate_sample(
        flowkit.Sample(TEST[MARKERS], "test")
    )
    assert (oracle.get_gate_membership("U") != ours).sum() <= 1
    assert f1_score(TEST["label"] == "U", ours) > 0.9
