import numpy as np
import pytest
from builders import mean_f1

import gatewright as gw
from gatewright.simulate.plot_pairs import Wander


@pytest.fixture(scope="module")
def mass():
    return gw.simulate_cohort("mass", samples=12, events=10_000)


def test_mass_samples_have_the_instruments_marks(mass):
    events = mass.cohort["mass01"].to_pandas()
    assert len(mass.strategy) == 9
    assert (events["Event_length"] % 1 == 0).all()
    assert (events["Nd144Di"] == 0).mean() > 0.2
    shares = mass.frequencies().groupby("population")["percent_of_total"].median()
    assert 0.1 < shares[mass.strategy["Eosinophils"].path] < 3


def test_flow_samples_need_their_own_compensation(flow):
    assert len(flow.strategy) == 7
    assert len({sample.spillover for sample in flow.cohort.values()}) == 6


def test_one_static_gate_does_not_suit_every_sample(mass):
    static = gw.train(mass.cohort, gates=mass, method="static")
    assert 0.65 < mean_f1(static.predict(mass.cohort), mass) < 0.93


def test_the_seed_decides_the_events():
    def events(seed):
        return gw.simulate_cohort(samples=1, events=50, seed=seed).cohort["flow01"].to_numpy()

    assert np.array_equal(events(3), events(3))
    assert not np.array_equal(events(3), events(4))


@pytest.mark.parametrize("kind", ["flow", "mass"])
def test_populations_that_wander_keep_their_events_and_their_gates_follow(kind):
    still, moved = (
        gw.simulate_cohort(kind, samples=1, events=5000, wander=wander) for wander in (0, 0.3)
    )
    name = f"{kind}01"
    assert (still.cohort[name].to_numpy() != moved.cohort[name].to_numpy()).any()
    sizes = [gating.frequencies()["count"].to_numpy() for gating in (still, moved)]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.15, abs=30)


@pytest.mark.parametrize("seed", range(5))
def test_a_place_in_a_wandering_cluster_goes_where_the_cluster_went(seed):
    clusters = np.zeros((2, 12))
    clusters[:, :4], clusters[:, 11] = [(0, 0, 0.05, 0.05), (1, 0, 0.05, 0.05)], (0.99, 0.01)
    moves = np.random.default_rng(seed).normal(0, 0.1, (2, 2))
    wander = Wander(clusters, moves, np.ones((2, 2)))
    centres = clusters[:, :2].T
    np.testing.assert_allclose(wander(centres), centres + moves.T, atol=1e-4)
    np.testing.assert_allclose(wander.applied_to(clusters)[:, :2], centres.T + moves)
