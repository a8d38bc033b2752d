import numpy as np
import pandas as pd
import pytest
from builders import XY, template_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gatewright as gw
from gatewright.stats.group_tests import run_test

GATES = template_of(
    {
        "a": gw.Gate(gw.Rectangle((0,), (99,)), XY[:1]),
        "a/b": gw.Gate(gw.Rectangle((0,), (99,)), XY[1:]),
        "a/b/c": gw.Gate(gw.Rectangle((1,), (99,)), XY[:1]),
        "none": gw.Gate(gw.Rectangle((90,), (99,)), XY[:1]),
        "none/below": gw.Gate(gw.Rectangle((0,), (99,)), XY[1:]),
    }
)
FRAMES = {
    f"s{n:02d}": pd.DataFrame(
        np.random.default_rng(n).normal((0.3 * (n % 2), 0), 1, (400, 2)), columns=["x", "y"]
    )
    for n in range(12)
}
PERCENT = np.array([100 * (frame["x"] >= 0).mean() for frame in FRAMES.values()])


@pytest.fixture
def compared(tmp_path):
    gating = gw.apply(GATES, FRAMES)

    def run(columns, **options):
        pd.DataFrame({"sample": list(FRAMES)} | columns).to_csv(tmp_path / "sheet.csv", index=False)
        comparison = gw.compare(gating, by="arm", sheet=tmp_path / "sheet.csv", **options)
        return comparison.table.set_index("population"), " ".join(comparison.notes)

    return run


TWO, THREE = {"arm": list("AB") * 6}, {"arm": list("ABC") * 4}


@pytest.mark.parametrize(
    ("columns", "test", "oracle"),
    [
        (TWO, "welch", lambda a, b: stats.ttest_ind(b, a, equal_var=False)),
        (TWO, "student", lambda a, b: stats.ttest_ind(b, a)),
        (TWO, "mann-whitney", lambda a, b: stats.mannwhitneyu(b, a)),
        (TWO | {"donor": np.arange(12) // 2}, "paired", lambda a, b: stats.ttest_rel(b, a)),
        (TWO | {"Subject ID": np.arange(12) // 2}, "welch", lambda a, b: stats.ttest_rel(b, a)),
        (TWO | {"donor": np.arange(12) // 2}, "mann-whitney", lambda a, b: stats.wilcoxon(b, a)),
        (THREE, "student", stats.f_oneway),
        (THREE, "welch", lambda *groups: stats.f_oneway(*groups, equal_var=False)),
        (THREE, "mann-whitney", stats.kruskal),
        (THREE | {"donor": np.arange(12) // 3}, "wilcoxon", stats.friedmanchisquare),
    ],
)
def test_statistics_are_scipys(compared, columns, test, oracle):
    table, _ = compared(columns, test=test)
    arms = np.array(columns["arm"])
    expected = oracle(*(PERCENT[arms == arm] for arm in np.unique(arms)))
    assert table.loc["a", ["statistic", "p_value"]].tolist() == pytest.approx(tuple(expected)[:2])
    tested = table.dropna(subset="p_value")
    assert tested["q_value"].tolist() == pytest.approx(
        stats.false_discovery_control(tested["p_value"])
    )
    assert (
        table.loc["a", "difference_low"]
        <= table.loc["a", "difference"]
        <= table.loc["a", "difference_high"]
    )


@given(st.integers(0, 1000))
def test_repeated_measures_is_the_f_test_of_nested_linear_models(seed):
    values = np.random.default_rng(seed).normal(size=(3, 5))
    donors, groups = np.tile(np.eye(5), (3, 1)), np.repeat(np.eye(3), 5, axis=0)[:, 1:]
    without, full = (
        np.linalg.lstsq(x, values.ravel())[1][0] for x in (donors, np.hstack([donors, groups]))
    )
    f = ((without - full) / 2) / (full / 8)
    assert run_test("paired", list(values))[1:3] == pytest.approx((f, stats.f.sf(f, 2, 8)))


def test_effect_sizes():
    first, last = np.array([1.0, 2, 3]), np.array([3.0, 4, 5])
    outcome = run_test("student", [first, last])
    assert outcome[3:6] == pytest.approx((2, *stats.ttest_ind(last, first).confidence_interval()))
    assert outcome.hedges_g == pytest.approx(2 * 0.8)


def test_a_donors_repeats_are_averaged_unless_told_otherwise(compared):
    columns = TWO | {"donor": [f"{n % 2}-{n // 4}" for n in range(12)]}
    means = PERCENT.reshape(3, 2, 2).mean(axis=1)
    table, notes = compared(columns)
    assert table.loc["a", "p_value"] == pytest.approx(
        stats.ttest_ind(*means.T, equal_var=False).pvalue
    )
    assert (table.loc["a", "n_A"], "averaged" in notes) == (3, True)
    assert compared(columns, donor="none")[0].loc["a", "n_A"] == 6


def test_other_measures(compared):
    first_arm = list(FRAMES.values())[::2]
    of_ancestor = [
        100 * len(f.query("x >= 1 and y >= 0")) / len(f.query("x >= 0")) for f in first_arm
    ]
    assert compared(TWO, measure="percent_of:a")[0].loc["a/b/c", "mean_A"] == pytest.approx(
        np.mean(of_ancestor)
    )
    medians = [frame.query("x >= 0")["y"].median() for frame in first_arm]
    assert compared(TWO, measure="median:y")[0].loc["a", "mean_A"] == pytest.approx(
        np.mean(medians)
    )


def test_whatever_is_left_out_is_named(compared):
    names = [*list(FRAMES)[:-1], "ghost"]
    table, notes = compared({"sample": names, "arm": ["solo", "NA", *"aBAbABABAB"]})
    assert "no gated sample: ghost" in notes
    assert "no arm and are left out: s01, s11" in notes
    assert table.loc["a", "note"] == "Fewer than two values in: solo."
    assert table.loc["a", ["n_a", "n_B"]].tolist() == [5, 4]
    assert "All values are the same" in table.loc["none", "note"]
    assert "No value: s00" in table.loc["none/below", "note"]
    assert table.loc[["none", "none/below"], "p_value"].isna().all()


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"arm": "A"}, {}, "forms 1 groups"),
        (TWO, {"test": "paired"}, "needs donors"),
        ({"arms": "A"}, {}, "Closest: 'arms'"),
    ],
)
def test_an_impossible_comparison_says_why(compared, columns, options, cause):
    with pytest.raises(gw.InputError, match=cause):
        compared(columns, **options)


def test_automatic_and_manual_gates_reach_the_same_conclusion_on_the_dose_response(
    data, cli, tmp_path
):
    folder = data / "cohorts/activation"
    tree = folder / "gating_structure.csv"
    model = gw.train(folder / "samples/Activation_2[5-7].*", gates=tree)
    gw.save_run(model.predict(folder / "samples"), tmp_path / "run")
    options = ["--metadata", folder / "samples.csv", "--by", "OVA_Conc", "--manual", tree]
    assert cli("compare", tmp_path / "run", *options, "-o", tmp_path / "a.csv")[0] == 0
    cd69 = pd.read_csv(tmp_path / "a.csv").query("population.str.contains('CD69')")
    assert len(cd69) == 2
    assert (cd69[["q_value", "manual_q_value"]] < 0.05).all(axis=None)
    assert cd69["difference"].tolist() == pytest.approx(
        cd69["manual_difference"].tolist(), rel=0.25
    )
    assert "Comparison of percent_of_parent by OVA_Conc" in gw.load_run(tmp_path / "run").results
