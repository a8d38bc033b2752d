from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import XY, blobs, label_tree, mean_f1, tailored
from scipy import stats
from sklearn import metrics

import gatewright as gw
from gatewright.learn.examples import collection
from gatewright.stats.held_out import held_out_splits
from gatewright.stats.votes import f1_against_others

DRIFTS = np.linspace(-0.9, 0.9, 6)
FRAMES = {
    f"s{n}": blobs(n, [(x, 0), (3 + x, 0)], shares=[0.2 + n / 10, 0.8 - n / 10])
    for n, x in enumerate(DRIFTS)
}


def simulated_person(offset, extra=None):
    """Someone who draws each sample's threshold this far off the valley."""

    def gates(drift):
        high = gw.Gate(gw.Rectangle((1.5 + drift + offset, -9), (9, 9)), XY)
        return {"high": high, "high/upper": gw.Gate(gw.Rectangle((offset,), (9,)), XY[1:])} | (
            extra or {}
        )

    return tailored({name: gates(drift) for name, drift in zip(FRAMES, DRIFTS, strict=True)})


def test_cross_validation_scores_every_sample_once_beside_the_static_gate():
    validation = gw.cross_validate(FRAMES, gates=simulated_person(0), folds=3)
    rows = validation.scores.by_sample.query("population == 'high'")
    assert list(rows["sample"]) == list(FRAMES)
    high = validation.by_population.loc["high"]
    assert high["gain"] == pytest.approx(high["f1"] - high["static_f1"])
    assert high["gain"] > 0.01
    assert high["correlation"] == pytest.approx(
        stats.pearsonr(rows["percent"], rows["true_percent"])[0]
    )
    assert high["bias"] == pytest.approx(100 * ((rows["count"] - rows["true_count"]) / 4000).mean())
    assert validation.curve["examples"].tolist() == [1, 2, 3, 4]
    assert validation.advice.startswith("From 3 to 4 examples")


def test_a_donor_is_never_on_both_sides_and_a_sample_without_one_is_named(tmp_path):
    (tmp_path / "sheet.csv").write_text("name,donor\ns0,A\ns1,A\ns2,B\ns3,B\ns4,C\n")
    cohort = gw.read_cohort(FRAMES, sheet=tmp_path / "sheet.csv")
    splits, failures = held_out_splits(cohort, simulated_person(0), "donor", 5, 0)
    assert sorted(tests for _, tests in splits) == [["s0", "s1"], ["s2", "s3"], ["s4"]]
    assert all(len({*examples, *tests}) == len(examples + tests) == 5 for examples, tests in splits)
    assert list(failures) == ["s5"]
    with pytest.raises(gw.InputError, match="at least two gated samples"):
        gw.cross_validate(FRAMES["s0"].assign(a=1), gates=label_tree("a"))


def test_the_majority_wins_a_tie_leaves_out_and_the_odd_one_agrees_least():
    people = {"a": simulated_person(0), "b": simulated_person(0.1), "c": simulated_person(0.9)}
    voted = gw.consensus(FRAMES, gates=people)
    sample, x = voted.gating.cohort["s0"], FRAMES["s0"]["x"]
    assert (voted.votes.membership(sample).mask("high") == (x >= 0.7)).all()
    tied = gw.consensus(FRAMES, gates=[people["a"], people["c"]])
    assert (tied.votes.membership(sample).mask("high") == (x >= 1.5)).all()
    assert voted.agreement.loc["high"].idxmin() == "c"
    assert voted.agreement.loc["high", "model"] > 0.95
    assert (
        mean_f1(gw.train(FRAMES, gates=voted.gating, method="align").predict(FRAMES), people["b"])
        > 0.98
    )


def test_the_consensus_command_names_differing_trees_and_its_folder_trains_a_model(
    cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name, frame in FRAMES.items():
        frame.to_csv(f"{name}.csv", index=False)
    extra = {"own": gw.Gate(gw.Rectangle((0,), (1,)), XY[:1])}
    for name, person in {"ann": simulated_person(0), "bob": simulated_person(0.2, extra)}.items():
        gw.save_run(gw.apply(person, "s?.csv"), name)
    status, printed = cli("consensus", "s?.csv", "--gates", "ann", "--gates", "bob", "-o", "all")
    assert (status, "Left out 'own'. It is not in ann." in printed) == (0, True)
    assert list(pd.read_csv("all/agreement.csv")) == ["population", "ann", "bob", "model"]
    assert pd.read_csv("all/labels/s0.csv")["high"].sum() == (FRAMES["s0"]["x"] >= 0.8).sum()
    assert cli("consensus", "s?.csv", "--gates", "ann", "--gates", "bob", "-o", "bob")[0] == 1
    assert cli("cross-validate", "s?.csv", "--gates", "all", "--folds", 2, "-o", "held")[0] == 0
    assert cli("report", "all", "--include", "held", "-o", "a.html")[0] == 0
    assert all(
        text in (tmp_path / "a.html").read_text() for text in ("Agreement", "Learning curve")
    )


def test_held_out_gates_are_those_of_train_and_predict_and_files_are_read_little(flow, monkeypatch):
    reads, read = [], collection.read_examples
    cohort = flow.cohort.select(list(flow.cohort)[:3])
    with monkeypatch.context() as patch:
        patch.setattr(collection, "read_examples", lambda *a, **k: reads.append(1) or read(*a, **k))
        validation = gw.cross_validate(cohort, gates=flow)
    assert len(reads) == len(cohort)
    examples, tests = held_out_splits(cohort, gw.read_gates(flow), None, 5, 0)[0][0]
    plain = gw.train(cohort.select(examples), gates=flow).predict(cohort.select(tests))
    ours, theirs = (each.samples[tests[0]] for each in (validation.gating, plain))
    assert ours.counts == theirs.counts
    assert vars(ours.measurements) == vars(theirs.measurements)
    again = gw.evaluate(validation.gating, truth=flow).by_sample
    pd.testing.assert_frame_equal(validation.scores.by_sample, again)


def test_agreement_counts_a_tie_as_half_whether_or_not_votes_are_kept(monkeypatch):
    people = {"a": simulated_person(0), "b": simulated_person(0.4), "c": simulated_person(0.9)}
    a, b, c = (FRAMES["s0"]["x"] >= 0.6 + offset for offset in (0, 0.4, 0.9))
    truth = (1.0 * b + c) / 2
    for room in (0, 1 << 20):
        monkeypatch.setattr("gatewright.stats.votes._MAX_BALLOT_BYTES", room)
        found = gw.consensus({"s0": FRAMES["s0"]}, gates=people).agreement.loc["high", "a"]
        assert found == pytest.approx(2 * truth[a].sum() / (a.sum() + truth.sum()))


def test_each_sample_is_voted_on_by_those_who_gated_it_and_for_what_all_of_them_drew(tmp_path):
    def person(offset, samples, without_child=()):
        high = gw.Gate(gw.Rectangle((1 + offset,), (9,)), XY[:1])
        child = {"high/upper": gw.Gate(gw.Rectangle((offset,), (9,)), XY[1:])}
        return tailored(
            {s: {"high": high} | ({} if s in without_child else child) for s in samples}
        )

    people = {
        "a": person(0, ["s0", "s1", "s2", "s3"]),
        "b": person(0.2, ["s0", "s1", "s2"], without_child=["s2"]),
        "c": person(0.4, ["s0", "s2"]),
    }
    voted = gw.consensus({name: FRAMES[name] for name in ("s0", "s1", "s2", "s3")}, gates=people)
    voted.save(tmp_path)
    labels = {name: pd.read_csv(tmp_path / f"labels/{name}.csv") for name in ("s0", "s1", "s2")}
    assert all((each["high"] == (FRAMES[s]["x"] >= 1.2)).all() for s, each in labels.items())
    assert [list(each) for each in labels.values()] == [["high", "upper"]] * 2 + [["high"]]
    assert voted.gating.failures["s3"].startswith("Only a gated s3")
    assert voted.notes == (
        "c did not gate s1, where the vote is among the others.",
        "b has no 'high/upper' for s2. Draw it there.",
    )
    assert voted.agreement.notna().all(axis=None)
    with pytest.raises(gw.InputError, match="d gated none of the samples"):
        gw.consensus(FRAMES, gates=people | {"d": person(0, ["other"])})


@pytest.mark.parametrize("voters", range(2, 8))
def test_agreement_on_packed_votes_is_scikit_learns_f1_with_ties_weighted_half(voters):
    *votes, model = np.random.default_rng(voters).random((voters + 1, 203)) < 0.45
    found = f1_against_others(list(np.packbits(votes, axis=1)), np.packbits(model))
    for voter, own in enumerate(votes):
        share = (np.sum(votes, axis=0) - own) / (voters - 1)
        truth = np.concatenate([share > 0.5, share >= 0.5])
        expected = [metrics.f1_score(truth, np.tile(each, 2)) for each in (own, model)]
        assert found[:, voter] == pytest.approx(expected)


def test_an_odd_example_spoils_no_other_and_what_is_not_scored_is_named():
    def gates(number):
        high = gw.Gate(gw.Rectangle((1.5 + DRIFTS[number],), (9,)), XY[:1])
        if number == 0:
            high = replace(high, axes=XY[1:])
        empty = gw.Gate(gw.Rectangle((50,), (60,)), XY[:1])
        return {"High" if number == 1 else "high": high, "empty": empty}

    person = tailored({name: gates(number) for number, name in enumerate(FRAMES)})
    assert list(gw.train(FRAMES, gates=person, method="static").failures) == ["s0"]
    validation = gw.cross_validate(FRAMES, gates=person, method="align")
    rows = validation.scores.by_sample.query("population == 'high' and sample != 's0'")
    assert rows["f1"].min() > 0.95
    assert [note[:37] for note in validation.notes] == [
        "Not scored: 'High' was never both lea",
        "Not scored: 'empty' has under 20 true",
        "Not used as an example: s0 has 'high'",
    ]
    with pytest.raises(gw.InputError, match="No population has 5,000 true events"):
        gw.cross_validate(FRAMES, gates=person, method="static", folds=2, min_events=5000)


def test_samples_on_scales_of_their_own_are_read_once(monkeypatch):
    def gates(number):
        axes = (replace(XY[0], transform=gw.Linear(-5, 6 + number)),)
        return {"high": gw.Gate(gw.Rectangle((0.55,), (2,)), axes)}

    reads, read = [], collection.read_examples
    monkeypatch.setattr(
        collection, "read_examples", lambda *a, **k: reads.append(1) or read(*a, **k)
    )
    person = tailored({name: gates(number) for number, name in enumerate(FRAMES)})
    gw.cross_validate(FRAMES, gates=person, method="static")
    assert len(reads) == len(FRAMES)
