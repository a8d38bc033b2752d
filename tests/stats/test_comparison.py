import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from studies import FRAMES, PERCENT, study

import gatewright as gw
from gatewright.data.group_order import group_order
from gatewright.stats.groups.group_tests import compare_all, compare_two


def comparison_of(columns, **options):
    return gw.compare(study(**columns), **{"by": "arm", "populations": "a"} | options)


def compared(columns, **options):
    comparison = comparison_of(columns, **{"populations": ()} | options)
    return comparison.table.set_index("population"), " ".join(comparison.notes)


def first_row(columns, **options):
    return comparison_of(columns, **options).table.iloc[0]


TWO, THREE = {"arm": list("AB") * 6}, {"arm": list("ABC") * 4}
PAIRS = np.arange(12) // 2
# Three donors at two visits, each with an unstimulated and a stimulated tube.
TRIAL = {
    "PTID": np.repeat(["P1", "P2", "P3"], 4),
    "arm": ["pre", "pre", "post", "post"] * 3,
    "stim": ["none", "SEB"] * 6,
}
ORACLES = {
    "welch": (
        lambda a, b: stats.ttest_ind(b, a, equal_var=False),
        lambda *groups: stats.f_oneway(*groups, equal_var=False),
    ),
    "student": (lambda a, b: stats.ttest_ind(b, a), stats.f_oneway),
    "mann-whitney": (lambda a, b: stats.mannwhitneyu(b, a), stats.kruskal),
    "paired": (lambda a, b: stats.ttest_rel(b, a), None),
    "wilcoxon": (lambda a, b: stats.wilcoxon(b, a), stats.friedmanchisquare),
}


@pytest.mark.parametrize("test", ORACLES)
@settings(max_examples=4)
@given(order=st.permutations(range(15)), reference=st.sampled_from("ABC"))
def test_unbalanced_and_incomplete_designs_give_scipys_statistics(test, order, reference):
    donors, arms = zip(*np.array([*itertools.product("vwxyz", "ABC")])[order[:12]], strict=True)
    found = comparison_of({"arm": arms, "donor": donors}, test=test, reference=reference)
    wide = pd.Series(PERCENT, [list(donors), list(arms)]).unstack()
    is_paired, (two, many) = test in ("paired", "wilcoxon"), ORACLES[test]
    assert sorted(found.table["group"]) == sorted({*"ABC"} - {reference})
    for row in found.table.itertuples():
        both = wide[[reference, row.group]]
        a, b = (own.dropna() for _, own in (both.dropna() if is_paired else both).items())
        assert (row.reference_n, row.n) == (len(a), len(b))
        assert (row.reference_mean, row.mean) == pytest.approx((a.mean(), b.mean()))
        unpaired = both.index[both.count(axis=1) == 1] if is_paired else []
        assert row.left_out == "; ".join(unpaired)
        drawn = found.values[found.values["contrast"].isin(["", row.contrast])]
        for group, own in ((reference, a), (row.group, b)):
            points = drawn[drawn["group"] == group].set_index("unit")["value"]
            assert points.to_dict() == pytest.approx(own.to_dict())
        if len(a) < 2:
            assert np.isnan(row.p_value)
            continue
        expected = two(a, b)
        assert (row.statistic, row.p_value) == pytest.approx(tuple(expected)[:2])
        if test in ("mann-whitney", "wilcoxon"):
            shift = (b - a).median() if is_paired else b.median() - a.median()
            assert row.difference_low <= row.difference == pytest.approx(shift)
        else:
            assert row.difference == pytest.approx(b.mean() - a.mean())
            interval = row.difference_low, row.difference_high
            assert interval == pytest.approx(tuple(expected.confidence_interval()))
    if many:
        groups = (own.dropna() for _, own in (wide.dropna() if is_paired else wide).items())
        overall = found.table.loc[0, ["overall_statistic", "overall_p_value"]].tolist()
        assert overall == pytest.approx(tuple(many(*groups))[:2])


def test_q_values_are_over_all_contrasts_and_overall_ones_over_populations():
    table = compared(THREE)[0].dropna(subset="p_value")
    adjust = stats.false_discovery_control
    assert table["q_value"].tolist() == pytest.approx(adjust(table["p_value"]))
    once = table.query("group == 'B'")
    assert once["overall_q_value"].tolist() == pytest.approx(adjust(once["overall_p_value"]))


@given(st.integers(0, 1000))
def test_repeated_measures_is_the_f_test_of_nested_linear_models(seed):
    values = np.random.default_rng(seed).normal(size=(3, 5))
    donors, groups = np.tile(np.eye(5), (3, 1)), np.repeat(np.eye(3), 5, axis=0)[:, 1:]
    without, full = (
        np.linalg.lstsq(x, values.ravel())[1][0] for x in (donors, np.hstack([donors, groups]))
    )
    f = ((without - full) / 2) / (full / 8)
    assert compare_all("paired", list(values)) == pytest.approx((f, stats.f.sf(f, 2, 8)))


def test_an_effect_size_is_hedges_and_blank_for_two_pairs():
    first, last = np.array([1.0, 2, 3]), np.array([3.0, 4, 5])
    assert compare_two("student", first, last)[0].hedges_g == pytest.approx(2 * 0.8)
    of_two = compare_two("paired", first[:2], np.array([3.0, 7]))[0]
    assert (of_two.difference, np.isnan(of_two.hedges_g), of_two.p_value < 1) == (3.5, True, True)
    constant, why = compare_two("paired", first / 10, last / 10)
    assert (np.isnan(constant.p_value), "no spread" in why) == (True, True)


@pytest.mark.parametrize(
    ("given", "ordered"),
    [
        ("Day 14|Day 0|Day 28|day7", "Day 0|day7|Day 14|Day 28"),
        ("Day 0|Day -7|Day -14", "Day -14|Day -7|Day 0"),
        ("Stim-10|Stim-2", "Stim-2|Stim-10"),
        ("0,5|1,000|0|5e-03|20", "0|5e-03|0,5|20|1,000"),
        ("pre|post", "pre|post"),
        ("Screening|2 weeks|1 week|1 month", "Screening|1 week|2 weeks|1 month"),
        ("24 h|0h|30 min|Day 2|4 hours", "0h|30 min|4 hours|24 h|Day 2"),
        ("1 µM|100 nM|0|10nM|PMA|.5 uM", "0|10nM|100 nM|.5 uM|PMA|1 µM"),
        ("D0|D-1|D7|D-7|W12", "D-7|D-1|D0|D7|W12"),
        ("20/12/2023|15/01/2024|03/02/2024", "20/12/2023|15/01/2024|03/02/2024"),
    ],
)
def test_groups_are_in_order_of_their_numbers_or_else_of_the_sheet(given, ordered):
    assert group_order(given.split("|")) == ordered.split("|")


def test_the_run_keeps_the_order_of_its_sheet(cli, flow, tmp_path):
    rows = [f"flow0{n},{'pre' if n > 3 else 'post'}" for n in range(6, 0, -1)]
    (sheet := tmp_path / "s.csv").write_text("\n".join(["sample,visit", *rows]))
    gw.apply(flow, flow.cohort, sheet=sheet, run=tmp_path / "run")
    assert cli("compare", tmp_path / "run", "--by", "visit", "-o", tmp_path / "a.csv")[0] == 0
    assert set(pd.read_csv(tmp_path / "a.csv")["contrast"]) == {"post - pre"}


@pytest.mark.parametrize("heading", ["PTID", "USUBJID", "PID", "donor_code", "Subject ID"])
def test_the_usual_names_of_donors_are_found(heading):
    row = first_row(TWO | {heading: PAIRS})
    assert (row["test"], row["n"]) == ("Paired t", 6)
    assert row["p_value"] == pytest.approx(stats.ttest_rel(PERCENT[::2], PERCENT[1::2]).pvalue)


def test_a_remark_on_one_replicate_does_not_make_it_another_condition():
    row = first_row(TRIAL | {"stim": ["SEB"] * 12, "remark": ["clog", *[""] * 11]})
    means = PERCENT.reshape(3, 2, 2).mean(axis=2)
    assert row["p_value"] == pytest.approx(stats.ttest_rel(*means.T).pvalue)


def test_a_test_that_is_named_is_the_one_that_is_run():
    row = first_row(TWO | {"mouse": PAIRS + 1}, test="welch")
    expected = stats.ttest_ind(PERCENT[::2], PERCENT[1::2], equal_var=False)
    assert (row["test"], row["n"], row["p_value"]) == ("Welch t", 6, pytest.approx(expected.pvalue))


def test_donors_who_drop_out_do_not_undo_the_pairing():
    row = first_row({"arm": [*"A" * 9, *"BBB"], "donor": [*range(9), 0, 1, 2]})
    assert row[["test", "n", "left_out"]].tolist() == ["Paired t", 3, "3; 4; 5; 6; 7; 8"]


def test_traits_and_batches_are_not_taken_for_donors():
    columns = TWO | {"smoker": list("yynn") * 3, "batch": np.arange(12) // 4}
    found = comparison_of(columns)
    assert (found.donor, found.table.loc[0, "n"]) == ("", 6)
    assert "pool all values of smoker and batch" in " ".join(found.notes)


def test_tubes_are_chosen_subtracted_or_averaged_only_as_asked():
    tubes = PERCENT.reshape(3, 2, 2)
    for options, values in [
        ({"where": {"stim": "seb"}}, tubes[..., 1]),
        ({"subtract": {"stim": "none"}}, tubes[..., 1] - tubes[..., 0]),
        ({"subtract": {"stim": "none"}, "where": {"stim": "SEB"}}, tubes[..., 1] - tubes[..., 0]),
        ({"average": "stim"}, tubes.mean(axis=2)),
    ]:
        row = first_row(TRIAL, **options)
        expected = stats.ttest_rel(values[:, 1], values[:, 0])
        assert (row["contrast"], row["n"]) == ("post - pre", 3)
        assert row[["statistic", "p_value"]].tolist() == pytest.approx(tuple(expected))


def test_comparisons_of_other_samples_are_kept_side_by_side():
    results = [comparison_of(TRIAL, where={"stim": each}).results for each in ("none", "SEB")]
    assert len(results[0] | results[1]) == 4
    header = {"contrast", "n", "reference_mean", "difference_low", "q_value"}
    assert header < set(next(iter(results[0].values())).header)


def test_a_donors_repeats_are_averaged_unless_told_otherwise():
    columns = TWO | {"donor": [f"{n % 2}-{n // 4}" for n in range(12)], "rep": PAIRS % 2}
    means = PERCENT.reshape(3, 2, 2).mean(axis=1)
    table, notes = compared(columns)
    assert table.loc["a", "p_value"] == pytest.approx(
        stats.ttest_ind(*means.T, equal_var=False).pvalue
    )
    assert (table.loc["a", "n_A"], "averaged" in notes) == (3, True)
    assert first_row(columns, donor="none")["n_A"] == 6


def test_other_measures():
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


def test_whatever_is_left_out_is_named():
    names = [*list(FRAMES)[:-1], "ghost"]
    table, notes = compared({"sample": names, "arm": ["solo", "NA", *"aBAbABABAB"]})
    assert "no gated sample: ghost" in notes
    assert "no arm and are left out: s01, s11" in notes
    assert table.loc["a", "contrast"].tolist() == ["solo - a", "B - a"]
    assert table.loc["a", "note"].tolist() == ["Too few values to test.", ""]
    table = table.query("group == 'B'")
    assert table.loc["a", ["n_a", "n_B"]].tolist() == [5, 4]
    assert "All values are the same" in table.loc["none", "note"]
    assert "No value: s02" in table.loc["none/below", "note"]
    assert table.loc[["none", "none/below"], "p_value"].isna().all()


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"arm": "A"}, {}, "forms 1 groups"),
        (TWO, {"test": "paired"}, "needs donors"),
        ({"arms": "A"}, {}, "Closest: 'arms'"),
        (TWO, {"reference": "C"}, "Choose from A and B"),
        (TWO, {"measure": "median:*"}, "Name one marker"),
        (TWO | {"code": PAIRS}, {}, "pass `donor='code'`"),
        (TWO | {"donor": PAIRS, "mouse": range(12)}, {}, "donor or mouse"),
        (TWO | {"donor": ["01", "1", *PAIRS[2:] + 10]}, {}, "has both '0?1' and '0?1'"),
        (TWO | {"donor": ["D 7", "d-07", *PAIRS[2:]]}, {}, "spell them alike"),
        (TWO | {"mouse": PAIRS + 1}, {}, "numbered afresh"),
        ({"diagnosis": TWO["arm"], "patient": PAIRS + 1}, {"by": "diagnosis"}, "numbered afresh"),
        (TRIAL | {"stim": ["", "SEB"] * 6}, {}, r"differ in stim \(SEB and a blank cell\)"),
        (TRIAL | {"stim": ["NA", "SEB"] * 6}, {"subtract": {"stim": "NA"}}, "count as missing"),
        (TRIAL, {}, r"PTID=P1 arm=pre differ in stim \(none and SEB\)"),
        (TRIAL, {"subtract": {"stim": "none"}, "within": "PTID"}, r"within=\['PTID', 'arm'\]"),
    ],
)
def test_an_impossible_or_ambiguous_comparison_says_why(columns, options, cause):
    with pytest.raises(gw.InputError, match=cause):
        comparison_of(columns, **options)


def test_automatic_and_manual_gates_reach_the_same_conclusion_on_the_dose_response(
    data, cli, tmp_path
):
    folder = data / "cohorts/activation"
    tree = folder / "gating_structure.csv"
    model = gw.train(folder / "samples/Activation_2[5-7].*", gates=tree)
    gw.save_run(model.predict(folder / "samples"), tmp_path / "run")
    options = ["--metadata", folder / "samples.csv", "--by", "OVA_Conc", "--manual", tree]
    assert cli("compare", tmp_path / "run", *options, "-o", tmp_path / "a.csv")[0] == 0
    cd69 = pd.read_csv(tmp_path / "a.csv").query("population.str.contains('CD69') and group == 0.5")
    assert len(cd69) == 2
    assert (cd69[["q_value", "manual_q_value"]] < 0.05).all(axis=None)
    assert cd69["difference"].tolist() == pytest.approx(
        cd69["manual_difference"].tolist(), rel=0.25
    )
    assert "Comparison of percent_of_parent by OVA_Conc" in gw.load_run(tmp_path / "run").results
