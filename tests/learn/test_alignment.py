import itertools
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from builders import XY, blobs, label_tree, mean_f1, tailored, template_of

import gatewright as gw
from gatewright.gates.labels import LabelTree

CROWD = [(0, 0), (3.5, 0), (0, 3.5), (3.5, 3.5)]
SIDES = list(itertools.product([False, True], repeat=2))
POSITIVE = {"on": gw.Gate(gw.Rectangle((1.7, -np.inf), (np.inf, np.inf)), XY)}


def shifted(seed, x=0.0, y=0.0, centres=CROWD, **options):
    return blobs(seed, np.add(centres, (x, y)), 8000, **options)


def responding(seed, share, x=0.0):
    return shifted(seed, x, centres=[(0, 0), (3.5, 0), (0, 3.5)], shares=[0.8 - share, share, 0.2])


def edge(gating, sample):
    return gating.gate(sample, "on").shape.low[0]


def test_the_weights_ship_and_are_small():
    assert 0 < len((files("gatewright.learn.nn") / "aligner.safetensors").read_bytes()) < 5_000_000


@pytest.mark.parametrize("kind", ["flow", "mass"])
def test_three_examples_gate_a_simulated_cohort(kind):
    truth = gw.simulate_cohort(kind, samples=9, events=10_000, seed=3)
    examples, new = (
        truth.cohort.select(list(truth.cohort)[part]) for part in (slice(3), slice(3, None))
    )
    ours, static = (
        mean_f1(gw.train(examples, gates=truth, method=m).predict(new), truth)
        for m in ("auto", "static")
    )
    assert 1 - ours < (1 - static) / 2
    assert ours > {"flow": 0.98, "mass": 0.94}[kind]  # Dim examples barely resolve eosinophils.


def test_shapes_keep_their_kind_and_follow_a_shift():
    gates = {f"Q{n}": gw.Gate(gw.Quadrant((1.7, 1.7), above), XY) for n, above in enumerate(SIDES)}
    gates |= {
        "Q0/ellipse": gw.Gate(gw.Ellipse((0, 0), ((1, 0), (0, 1))), XY),
        "Q1/range": gw.Gate(gw.Rectangle((-1,), (1,)), XY[:1]),
        "Q2/box": gw.Gate(gw.Rectangle((2.5, -1), (4.5, 1)), XY),
        "Q3/polygon": gw.Gate(
            gw.Polygon(((2.4, 2.5), (4.5, 2.3), (4.8, 4), (3.5, 4.8), (2.3, 4.2))), XY
        ),
        "either": gw.Gate(gw.Boolean("or", ("Q1", "Q2"))),
    }
    gating = gw.train(shifted(0), gates=template_of(gates)).predict({"new": shifted(1, 0.7, -0.6)})
    found = {path: gating.gate("new", path).shape for path in gates}
    assert {path: type(shape) for path, shape in found.items()} == {
        p: type(g.shape) for p, g in gates.items()
    }
    assert (found["Q1/range"].dimensions, len(found["Q3/polygon"].vertices)) == (1, 5)
    (crossing,) = {found[f"Q{n}"].crossing for n in range(4)}
    assert crossing == pytest.approx((2.4, 1.1), abs=0.3)
    assert (sum(gating.mask("new", f"Q{n}").astype(int) for n in range(4)) == 1).all()
    assert found["Q0/ellipse"].centre == pytest.approx((0.7, -0.6), abs=0.3)


@pytest.mark.parametrize("examples", [1, 3])
def test_a_population_that_vanishes_or_expands_does_not_drag_its_gate(examples):
    model = gw.train([responding(n, 0.07) for n in range(examples)], gates=template_of(POSITIVE))
    gating = model.predict({"none": responding(7, 0), "most": responding(8, 0.75)})
    assert [edge(gating, name) for name in gating.samples] == pytest.approx([1.7, 1.7], abs=0.25)


def test_a_gate_held_still_ignores_its_cells_but_follows_the_negatives():
    def stimulated(seed, level, x=0.0):
        return shifted(seed, x, centres=[(0, 0), (level, 0), (0, 3.5)])

    model = gw.train(
        [stimulated(0, 2.2), stimulated(1, 3), stimulated(2, 3.8)], gates=template_of(POSITIVE)
    )
    gating = model.predict({"brighter": stimulated(3, 4.6), "drifted": stimulated(4, 3, x=1.2)})
    assert gating.gate("brighter", "on").shape == model.gates["on"].shape
    assert edge(gating, "drifted") == pytest.approx(2.9, abs=0.4)


def test_locked_gates_never_move():
    frames = [shifted(n, n) for n in (0, 1)]
    for trained, asked in ((["on"], []), ([], ["on"])):
        gating = gw.train(frames[0], gates=template_of(POSITIVE), lock=trained).predict(
            {"s": frames[1]}, lock=asked
        )
        assert edge(gating, "s") == pytest.approx(1.7)


class TestSharing:
    @pytest.fixture
    def study(self, tmp_path):
        rows = ["sample,donor,tube", "a0,A,FMO", "a1,A,full", "b0,B,fmo", "b1,b,full", "c1,C,full"]
        (tmp_path / "sheet.csv").write_text("\n".join(rows))
        drifts = {"a0": 0, "a1": 1, "b0": 1, "b1": 0, "c1": 0, "unlisted": 0}
        for seed, (name, drift) in enumerate(drifts.items()):
            responding(seed, 0.2, drift).to_csv(tmp_path / f"{name}.tsv", sep="\t", index=False)
        gw.train(responding(9, 0.2), gates=template_of(POSITIVE)).save(tmp_path / "model")
        return tmp_path

    def test_a_gate_placed_on_a_control_serves_its_donor(self, study, cli):
        options = [
            "--metadata",
            study / "sheet.csv",
            "--share",
            "on",
            "--by",
            "Donor",
            "--on",
            "tube=FMO",
        ]
        status, printed = cli(
            "predict", study / "model", study / "*.tsv", "-o", study / "run", *options
        )
        gating = gw.load_run(study / "run")
        assert edge(gating, "a1") == edge(gating, "a0") == pytest.approx(1.7, abs=0.2)
        assert edge(gating, "b1") == edge(gating, "b0") == pytest.approx(2.7, abs=0.35)
        assert status == 1
        assert "group 'C' has no usable control" in printed
        assert "unlisted.tsv cannot share 'on': the sample sheet gives it no 'Donor'" in printed

    def test_a_batch_shares_the_gate_of_its_pooled_events(self, study):
        cohort = gw.read_cohort(study / "[ab]?.tsv", sheet=study / "sheet.csv")
        gating = gw.load_model(study / "model").predict(cohort, share=[gw.Share("*", by="tube")])
        assert edge(gating, "a0") == edge(gating, "b0")
        assert edge(gating, "a1") == edge(gating, "b1")
        with pytest.raises(gw.InputError, match=r"no column 'tub'. Closest: 'tube'"):
            gw.load_model(study / "model").predict(cohort, share=[gw.Share("on", by="tub")])


def test_confidence_falls_with_its_reason_and_names_the_sample_to_check():
    lower = gw.Gate(gw.Rectangle((-9, -9), (9, 1.7)), XY)
    model = gw.train(shifted(0), gates=template_of(POSITIVE | {"on/lower": lower}))
    smeared = blobs(2, [(1.7, 1.7)], 8000, spread=0.6)
    gating = model.predict({"usual": shifted(1), "smeared": smeared, "sparse": shifted(3)[:12]})
    rows = gating.frequencies().set_index(["sample", "population"])
    assert (rows.loc["usual", "confidence"] > 0.95).all()
    assert set(rows.loc["usual", "flags"]) == {""}
    assert "unlike every example" in rows.loc[("smeared", "on"), "flags"]
    assert "doubtful parent" in rows.loc[("smeared", "on/lower"), "flags"]
    assert "too few events" in rows.loc[("sparse", "on/lower"), "flags"]
    assert [row.sample for row in gating.to_check()] == ["smeared", "sparse"]


def test_examples_that_disagree_are_a_reason():
    gates = {
        name: {"on": gw.Gate(gw.Rectangle((low, -9), (9, 9)), XY)}
        for name, low in (("a", 2.9), ("b", 4.1))
    }
    gating = gw.train({"a": shifted(0), "b": shifted(1)}, gates=tailored(gates)).predict(shifted(2))
    assert "disagree" in next(gating.rows()).flags


def test_auto_trains_no_network():
    frames = [
        shifted(n, n / 5).assign(on=lambda frame, n=n: frame["x"] > 0.5 + n / 5) for n in range(5)
    ]
    (plot,) = gw.train(frames, gates=label_tree("on")).plots
    assert (plot.method, plot.arrays) == ("auto", {})


def test_a_population_without_events_borrows_its_counterparts_gate():
    z = (gw.Axis("y"), gw.Axis("z"))
    tree = [gw.Population(n, "", XY) for n in ("CD4", "CD8")]
    tree += [gw.Population(f"CD69+ {n}", n, z) for n in ("CD4", "CD8")]

    def tube(seed, responders):
        frame, rng = blobs(seed, [(0, 0), (4, 0)]), np.random.default_rng(seed + 9)
        cd8 = frame["x"] > 2
        frame["z"] = rng.uniform(0, 1, len(frame)) + 1.2 * (
            rng.random(len(frame)) < np.where(cd8, 0.02, responders)
        )
        return frame.assign(
            **{
                "CD4": ~cd8,
                "CD8": cd8,
                "CD69+ CD4": frame["z"] > 1.1,
                "CD69+ CD8": frame["z"] > 1.1,
            }
        )

    labels = LabelTree(label_tree().source, gw.Strategy(tree))
    gating = gw.train(tube(0, 0), gates=labels).predict(tube(1, 0.3))
    assert mean_f1(gating, labels) > 0.97
    assert "gate borrowed" in gating.samples["sample1"].gates["CD4/CD69+ CD4"].flags[0]


def test_unstimulated_examples_reproduce_the_dose_response(data):
    folder = data / "cohorts/activation"
    cohort = gw.read_cohort(folder / "samples/Activation_2[5-9]*", sheet=folder / "samples.csv")
    cohort = gw.read_cohort([*cohort.values(), folder / "samples/Activation_31.csv.gz"])
    model = gw.train(
        cohort.select(["Activation_25", "Activation_26"]), gates=folder / "gating_structure.csv"
    )
    scores = gw.evaluate(model.predict(cohort), truth=folder / "gating_structure.csv").by_sample
    cd69 = scores[scores["population"].str.contains("CD69")]
    assert cd69["count"].corr(cd69["true_count"]) > 0.98
    assert cd69["count"].sum() == pytest.approx(cd69["true_count"].sum(), rel=0.2)


def test_suggestions_cover_each_kind_of_sample_and_skip_the_examples(cli, tmp_path):
    for batch, (drift, size) in enumerate([(0, 4), (1.2, 3), (-1.2, 2)]):
        for number in range(size):
            shifted(10 * batch + number, drift).to_csv(
                tmp_path / f"b{batch}_{number}.csv", index=False
            )
    pd.DataFrame(
        [["", "on", "x", "y"]], columns=["Parent_Gate", "Gate", "X_axis", "Y_axis"]
    ).to_csv(tmp_path / "gating_structure.csv")
    before = gw.suggest(tmp_path, gates=tmp_path / "gating_structure.csv").samples
    assert [(name[:2], len(others)) for name, others in before.items()] == [
        ("b0", 4),
        ("b1", 3),
        ("b2", 2),
    ]
    gw.train(tmp_path / "b0_0.csv", gates=template_of(POSITIVE)).save(tmp_path / "model")
    status, printed = cli("suggest", tmp_path, "--model", tmp_path / "model", "-n", 2)
    assert (status, [line[:2] for line in printed.splitlines()[2:]]) == (0, ["b1", "b2"])


@pytest.mark.parametrize("drift", [1.5, 3.5, -4])
def test_a_gate_follows_a_drift_past_its_own_width_and_out_of_the_frame(drift):
    diamond = np.array([(-1.5, 0), (0, -1.5), (1.5, 0), (0, 1.5)])
    gates = template_of({"cells": gw.Gate(gw.Polygon.through(diamond), XY)})
    events = pd.DataFrame(np.random.default_rng(0).normal(0, 0.5, (8000, 2)), columns=["x", "y"])
    gating = gw.train(events[:4000], gates=gates).predict({"new": events[4000:] + drift})
    found = np.array(gating.gate("new", "cells").shape.vertices)
    assert found == pytest.approx(diamond + drift, abs=0.35)


def test_a_median_that_moved_with_abundance_is_no_drift():
    centres, right = [(0, 0), (2, 0), (4, 0)], gw.Rectangle((1, -np.inf), (np.inf, np.inf))
    example, new = (blobs(0, centres, 8000, 0.3, p) for p in ([0.2, 0.6, 0.2], [0.6, 0.3, 0.1]))
    model = gw.train(example, gates=template_of({"on": gw.Gate(right, XY)}))
    assert model.predict({"new": new}).gate("new", "on").shape.low[0] == pytest.approx(1, abs=0.3)


def test_a_parent_that_differs_by_itself_moves_a_threshold_less_than_a_whole_sample_does():
    axes = (gw.Axis("z"),)
    gates = {"bright": gw.Gate(gw.Rectangle((1.7,), (np.inf,)), axes), "bright/on": POSITIVE["on"]}

    def sample(seed, parent_shift, others_shift):
        parent = shifted(seed, parent_shift)[:400].assign(z=3.5)
        both = pd.concat([parent, shifted(seed + 1, others_shift, 0.6 * (seed > 0)).assign(z=0.0)])
        return both.assign(z=both["z"] + np.random.default_rng(seed).normal(0, 0.3, len(both)))

    model = gw.train(sample(0, 0, 0), gates=template_of(gates), method="align")
    gating = model.predict({"alone": sample(2, 0.4, 0), "all": sample(2, 0.4, 0.4)})
    alone, together = (gating.gate(n, "bright/on").shape.low[0] - 1.7 for n in ("alone", "all"))
    assert together == pytest.approx(0.4, abs=0.1)
    assert alone < 0.6 * together
