import numpy as np
import pandas as pd
import pytest
from builders import sample_of
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw
from gatewright.clean.stability import find_stability
from gatewright.clean.stable_gate import CLOCK_RESTARTS, stable_gate
from gatewright.formats.fcs.writer import write_sample
from gatewright.gates.membership import Membership

EVENTS = 12_000
TIMES = np.linspace(0, 60, EVENTS)


def acquired(*faults, times=TIMES, gain=0.2, seed=0):
    """Four dyes, of which two are multiplied by `gain` in each stretch of `faults`."""
    values = np.random.default_rng(seed).lognormal(6, 0.5, (4, EVENTS))
    for start, stop in faults:
        values[:2, start:stop] *= gain
    clock = {} if times is None else {"Time": times}
    return sample_of(**clock, **dict(zip("abcd", values, strict=True)))


def kept_by_gate(sample):
    membership = Membership(sample)
    membership.add("", {"Stable": stable_gate(sample).gate})
    return membership.mask("Stable")


def test_a_steady_sample_is_one_stretch_whatever_its_rate():
    stability = find_stability(acquired(times=TIMES**3))
    assert (stability.stretches, stability.faults) == (((0, EVENTS),), ())
    assert stability.traces.rate[0] > 100 * stability.traces.rate[-1]
    assert np.abs(stability.traces.level).max() < 0.1


@given(st.integers(0, 9000), st.integers(100, 3000), st.sampled_from([0.2, 5]), st.integers(0, 9))
def test_a_sudden_fault_is_found_to_the_event_and_the_gate_agrees(start, length, gain, seed):
    sample = acquired((start, start + length), gain=gain, seed=seed)
    stability = find_stability(sample)
    (fault,) = stability.faults
    # A calm of under 200 events at either end goes with the fault.
    assert abs(fault.start - start) <= 5 or (fault.start == 0 and start <= 205)
    assert abs(fault.stop - start - length) <= 5 or fault.stop == EVENTS <= start + length + 205
    assert fault.channel in "ab"
    assert (kept_by_gate(sample) == stability.mask()).all()


def test_a_start_that_settles_is_followed_to_its_end():
    sample = acquired((0, 1500), gain=np.linspace(3, 1, 1500))
    ((start, stop),) = find_stability(sample).stretches
    assert 1450 <= start <= 1900
    assert stop == EVENTS


def test_of_two_states_the_longer_is_the_steady_one():
    ((start, stop),) = find_stability(acquired((0, 5500))).stretches
    assert (start, stop) == (pytest.approx(5500, abs=5), EVENTS)


def test_brief_bursts_cost_a_large_file_little_more_than_their_events():
    rng, count = np.random.default_rng(0), 100_000
    values, in_burst = rng.lognormal(5, 0.5, (count, 2)), np.arange(count) % 900 < 40
    values[in_burst] *= 20
    table = pd.DataFrame(values, columns=["a", "b"]).assign(Time=np.arange(count) / 100)
    gating = gw.clean({"s": table})
    kept = gating.mask("s", "Stable")
    assert gating.samples["s"].counts["Stable"] == kept.sum()
    assert kept[in_burst].mean() < 0.02
    assert kept[~in_burst].mean() > 0.95
    assert gating.findings["s"][0].check == "unsteady signal"


def test_a_missing_time_is_named():
    sample = acquired(times=np.where(np.arange(len(TIMES)) == 9, np.nan, TIMES))
    assert "times are missing" in stable_gate(sample).flags[0]


def test_a_counter_is_no_detector():
    table = acquired().to_pandas().assign(number=np.arange(EVENTS))
    assert find_stability(gw.read_sample(table)).traces.channels == tuple("abcd")


@pytest.mark.parametrize("times", [TIMES + 1e6, TIMES[::-1], -TIMES])
def test_a_late_or_backward_clock_changes_nothing(times):
    lost = np.flatnonzero(~kept_by_gate(acquired((3000, 4000), times=times)))
    assert (lost[0], lost[-1], len(lost)) == pytest.approx((3000, 3999, 1000), abs=5)


def test_shuffled_events_are_put_in_order():
    table = acquired((3000, 4000)).to_pandas().sample(frac=1, random_state=0)
    lost = table.index[~kept_by_gate(gw.read_sample(table))]
    assert (lost.min(), lost.max()) == pytest.approx((3000, 3999), abs=5)


def test_a_coarse_clock_loses_whole_ticks_and_has_a_rate():
    sample = acquired((3000, 3700), times=np.arange(EVENTS) // 800)
    assert np.flatnonzero(~kept_by_gate(sample)).tolist() == list(range(2400, 4000))
    assert find_stability(sample).traces.rate == pytest.approx(800)


def test_a_clock_that_wraps_loses_the_same_times_of_each_lap_and_says_so():
    sample = acquired((1000, 2000), times=np.arange(EVENTS) % 6000)
    assert find_stability(sample).unsteady_share == pytest.approx(1 / 12, abs=0.001)
    kept = kept_by_gate(sample)
    assert not kept[1005:1995].any()
    assert kept.sum() == pytest.approx(10_000, abs=20)
    assert stable_gate(sample).flags == (CLOCK_RESTARTS,)


@pytest.mark.parametrize(("times", "why"), [(None, "no time channel"), (0 * TIMES, "not move")])
def test_without_a_clock_a_fault_is_seen_but_not_gated(times, why):
    sample = acquired((3000, 4000), times=times)
    assert len(find_stability(sample).faults) == 1
    assert kept_by_gate(sample).all()
    assert why in stable_gate(sample).flags[0]


def test_a_file_gives_the_stretches_of_its_table(tmp_path):
    sample = acquired((3000, 4000), (8000, 8500))
    write_sample(tmp_path / "s.fcs", sample)
    found = find_stability(gw.read_sample(tmp_path / "s.fcs")).stretches
    assert found == find_stability(sample).stretches
    assert len(found) == 3


def test_real_faults_are_cut_and_a_change_of_rate_is_not(data):
    def stretches(name):
        return find_stability(gw.read_sample(data / "raw" / name)).stretches

    ((start, stop),) = stretches("faults/peacoqc_091.fcs")
    assert (770 <= start <= 1200, stop) == (True, 10_000)
    ((start, stop),) = stretches("activation/samples/Activation_5.fcs")
    assert (start, 47_000 < stop < 49_800) == (0, True)
    assert stretches("activation/samples/Activation_27.fcs") == ((0, 50_000),)
