"""Several samples: how they are weighed and aligned, and whether their gates hold on the next."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

import gatewright as gw
from gatewright.learn.plot_model import HELD_STILL


def donor(seed, events=3000, shift=0.0, share=0.2, dim=False):
    """The target is bright on `a` and, less clearly, on `b`. In a `dim` donor, `a` has failed."""
    rng = np.random.default_rng(seed)
    is_target = rng.random(events) < share
    values = rng.normal(size=(events, 3)) + np.outer(is_target, [0 if dim else 6, 5, 0])
    return pd.DataFrame(values + shift, columns=list("abc")).assign(label=is_target.astype(int))


@pytest.fixture(scope="module")
def shifted():
    donors = {f"d{n}": donor(n, shift=shift) for n, shift in enumerate((-2.5, 0, 2.5))}
    return donors, gw.find_gates(donors, target="label=1")


def test_gates_follow_each_samples_shift(shifted):
    donors, found = shifted
    target = found.targets["1"]
    for name, events in donors.items():
        kept = found.mask(name, "1")
        scores = [
            score(events["label"], kept) for score in (precision_score, recall_score, f1_score)
        ]
        assert target.by_sample[name] == pytest.approx(scores, abs=1e-3)
        assert scores[-1] > 0.98
    assert target.survey.shifts[:, 0] == pytest.approx([-2.5, 0, 2.5], abs=0.3)
    assert target.held_out[-1].f > 0.98
    assert "held-out samples" in target.summary[0]


def test_a_new_sample_gets_the_average_gates_from_the_run_and_from_gatingml(shifted, tmp_path):
    donors, found = shifted
    gw.save_search(found, tmp_path)
    everyone = pd.concat(donors.values())
    for gates in (found, tmp_path, tmp_path / "gates.xml"):
        kept = gw.apply(gates, {"new": everyone}).mask("new", "1")
        assert f1_score(everyone["label"], kept) == pytest.approx(
            found.targets["1"].unmoved.f, abs=2e-3
        )
    assert found.targets["1"].unmoved.f < 0.97


def test_a_response_is_not_taken_for_a_shift():
    donors = {f"d{n}": donor(n, share=share) for n, share in enumerate((0.02, 0.5, 0.98))}
    found = gw.find_gates(donors, target="label=1")
    assert not found.targets["1"].shifted_markers
    assert set(gw.train(donors, gates=found).plots[0].gate_kinds.values()) != {HELD_STILL}


def test_a_small_sample_counts_as_much_as_a_large_one():
    donors = {"large": donor(0, 20_000, share=0.1), "small": donor(1, 500, share=0.5, dim=True)}
    target = gw.find_gates(donors, target="label=1").targets["1"]
    assert target.abundance == pytest.approx(
        np.mean([d["label"].mean() for d in donors.values()]), abs=0.005
    )
    assert target.by_sample["small"].f > 0.97
    assert target.worst_sample == min(donors, key=lambda name: target.by_sample[name].f)


def test_a_clear_divide_is_gated_before_thresholds_through_a_continuum():
    rng = np.random.default_rng(0)
    lineage = rng.random(6000) < 0.6
    values = rng.normal(size=(6000, 5)) + np.outer(lineage, [0, 0, 0, 9, -7])
    events = pd.DataFrame(values, columns=["CCR7", "CD45RA", "CD38", "CD4", "CD8"])
    mask = lineage & (events["CCR7"] > 0.5) & (events["CD45RA"] < 0)
    target = gw.find_gates(events, target=mask).targets["target"]
    pairs = [{target.axes[marker].label for marker in step.pair} for step in target.steps]
    assert pairs == [{"CD4", "CD8"}, {"CCR7", "CD45RA"}]


def test_a_small_target_among_lookalikes_is_not_cut_to_fit_the_noise():
    def events(seed):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(4000, 8))).add_prefix("m")
        return frame, (frame["m0"] > 1.9) & (rng.random(4000) < 0.65)

    (fit, mask), (new, truth) = events(0), events(1)
    kept = gw.apply(gw.find_gates(fit, target=mask), {"new": new}).mask("new", "target")
    assert f1_score(truth, kept) > f1_score(truth, new["m0"] > 1.9) - 0.03
