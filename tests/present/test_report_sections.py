"""What the report says, against what SciPy and pandas give for the same run."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import sample_of, template_of
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from scipy import stats
from studies import PERCENT, study

import gatewright as gw
from gatewright.present.lettering import significant
from gatewright.present.sections.page import Column, PageTable
from gatewright.stats.learning_curve import advice

STORED = Path(__file__).parents[1] / "stored"
VISITS = {"visit": ["pre", "post"] * 6, "donor": [f"D{n // 2}" for n in range(12)]}
CURVE = pd.DataFrame({"examples": [1, 2, 5, 8], "f1": [0.78, 0.9, 0.939, 0.94]})


@pytest.fixture
def page_of(tmp_path, monkeypatch):
    """Without the pictures of the checks, which are slow and have tests of their own."""
    monkeypatch.setattr("gatewright.present.sections.samples.png_of", lambda _: b"")

    def write(gating, **results):
        gw.report(replace(gating, results={**gating.results, **results}), tmp_path / "a.html")
        return html.parse(tmp_path / "a.html").getroot()

    return write


def text_of(page, name):
    return " ".join(" ".join(page.get_element_by_id(name).itertext()).split())


def rows_of(page, name):
    table = page.get_element_by_id(name).find(".//table")
    headings = [" ".join(each.text_content().split()) for each in table.iter("th")]
    cells = ([td.text_content().strip() for td in tr] for tr in table.find("tbody"))
    return [dict(zip(headings, row, strict=True)) for row in cells]


def test_a_comparison_is_told_tabulated_and_marked_as_scipy_has_it(page_of):
    gating = study(**VISITS)
    page = page_of(gating, **gw.compare(gating, by="visit").results)
    pre, post = PERCENT[::2], PERCENT[1::2]
    test, rows = stats.ttest_rel(post, pre), rows_of(page, "comparison-1")
    row = next(each for each in rows if each["Population"] == "a")
    assert (row["visit"], row["n"], row["n pre"]) == ("post", "6", "6")
    shown = [row["Mean"], row["Mean pre"], *row["95% interval points"].split(" to ")]
    expected = [post.mean(), pre.mean(), *test.confidence_interval()]
    assert list(map(float, shown)) == pytest.approx(expected, rel=0.005)
    q_values = [float(r["q"].lstrip("<")) for r in rows if r["q"][-1].isdigit()]
    assert q_values == sorted(q_values)
    assert len(page.find_class("small-q")) == sum(q < 0.05 for q in q_values) > 0
    told = f"a is higher in post: mean {post.mean():.1f}% against {pre.mean():.1f}% (n = 6 and 6"
    assert told in text_of(page, "found")
    assert "It includes samples that fail a check" in text_of(page, "doubts")
    assert re.findall(r"\w+_\w+", page.find(".//main").text_content()) == []
    assert [r["visit"] for r in rows_of(page, "frequencies")] == ["pre"] * 6 + ["post"] * 6


def test_the_summary_says_that_a_test_left_a_donor_out(page_of):
    gating = study(**VISITS | {"donor": [*VISITS["donor"][:-1], "D9"]})
    page = page_of(gating, **gw.compare(gating, by="visit", populations="a").results)
    assert "Some samples or donors are left out" in text_of(page, "doubts")
    assert "[1] Not in both groups: D5, D9." in text_of(page, "comparison-1")


def test_the_summary_gives_the_largest_difference_and_a_searchs_held_out_scores(page_of):
    gating = study(dose=["0", "1", "10"] * 4)
    results = gw.compare(gating, by="dose", populations="a").results
    title, tests = next(iter(results.items()))
    rows = tests.to_frame().assign(difference=[1.0, 9.0], q_value=[0.002, 0.04])
    search = gw.Table.of(
        ["target", "held_out_purity", "held_out_yield"], [["a", None, None], ["a", 0.9, 0.75]]
    )
    page = page_of(gating, **results | {title: gw.Table.from_frame(rows), "Search": search})
    assert re.search(
        r"higher in dose 10: .*0.040\). It also differs in dose 1\.", text_of(page, "found")
    )
    assert "isolate a (purity 90.0%, yield 75.0%)" in text_of(page, "found")


def test_another_runs_comparison_is_no_finding_of_this_one(page_of):
    gating = study(**VISITS)
    results = gw.compare(gating, by="visit", populations="a").results
    page = page_of(replace(gating, samples={"s00": gating.samples["s00"]}), **results)
    assert "another run" in text_of(page, "comparison-1")
    assert "higher" not in text_of(page, "found")


def test_the_results_of_an_older_release_still_show(page_of):
    header = ["population", "test", "difference", "hedges_g", "p_value", "q_value", "note"]
    values = [[group, f"s{n}", "CD3", n, "automatic"] for n, group in enumerate("AABB")]
    older = {
        "Comparison of percent_of_parent by arm": gw.Table.of(
            header, [["CD3", "Welch t", 2.0, None, 0.01, 0.02, ""]]
        ),
        "Values of percent_of_parent by arm": gw.Table.of(
            ["group", "unit", "population", "value", "gates"], values, kind="group values"
        ),
    }
    page = page_of(gw.load_run(STORED / "2/run"), **older)
    assert rows_of(page, "comparison-1")[0]["q"] == "0.020"
    assert "older release" in text_of(page, "doubts")
    assert rows_of(page, "result-1") == [{"a": "x", "b": "1.50"}]


def test_cross_validation_leads_with_the_runs_own_number_of_examples(page_of):
    gating = gw.load_run(STORED / "3/run")
    scores = gw.Table.of(["population", "f1"], [["Lymphocytes", 0.94]])
    curve = gw.Table.from_frame(CURVE, advice(CURVE), "learning curve")
    page = page_of(gating, **{"Cross-validation": scores, "Learning curve": curve})
    assert "models of 1 example, like this run's, score a mean F1 of 0.78" in text_of(page, "found")
    assert "would probably help" in text_of(page, "found")
    assert "add little" not in page.text_content()
    assert "models that learned from 8 or more examples" in text_of(page, "accuracy")


@pytest.mark.parametrize(("examples", "helps"), [(1, True), (4, True), (5, False), (20, False)])
def test_advice_rests_on_the_runs_own_place_on_the_curve(examples, helps):
    assert ("probably help" in advice(CURVE, examples)) == helps


def test_methods_name_locks_shares_and_exclusions_and_doubts_are_in_order(page_of, flow, tmp_path):
    sheet = {name: {"batch": "AB"[n % 2]} for n, name in enumerate(flow.cohort)}
    cohort = flow.cohort.with_sheet(sheet).select(list(sheet)[:4])
    model = gw.train(cohort.select(["flow01"]), gates=flow, method="static", lock=["CD3"])
    shared = [gw.Share("CD4 naive", by="batch")]
    model.predict(cohort, run=tmp_path / "run", lock=["Lymphocytes"], share=shared)
    gw.remove_samples(tmp_path / "run", "flow01")
    page = page_of(gw.load_run(tmp_path / "run"))
    methods = text_of(page, "provenance")
    assert "unless edited: Lymphocytes, CD3." in methods
    assert re.search("CD4 naive, .* once for each batch, on its pooled events", methods)
    assert [(r["Sample"], r["batch"]) for r in rows_of(page, "excluded")] == [("flow01", "A")]
    assert "1 sample is excluded: flow01" in text_of(page, "doubts")
    scores = [float(row["Its confidence"]) for row in rows_of(page, "check")]
    assert (scores, len(scores) > 1) == (sorted(scores), True)
    assert page.text_content().count("Confidence, from 0 to 1") == 1


def test_a_file_without_marker_names_is_drawn_with_the_others(page_of):
    def above(marker):
        return {"g": gw.Gate(gw.Rectangle((0,), (9,)), (gw.Axis("x", marker),))}

    samples = {name: sample_of(name, x=np.arange(5.0), y=np.arange(5.0)) for name in "ab"}
    gating = gw.apply(template_of(above("")), samples)
    own = gating.samples["a"]
    named = replace(own, gates={"g": replace(own.gates["g"], gate=above("CD3")["g"])})
    page = page_of(replace(gating, samples={**gating.samples, "a": named}))
    assert "CD3" in text_of(page, "sample-b")


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 60), min_size=1, max_size=60))
def test_a_wide_table_is_split_without_loss_and_each_part_names_its_rows(widths):
    columns = [Column.of(str(n), ["x" * width]) for n, width in enumerate(widths)]
    parts = [shown for shown, _ in PageTable(columns).blocks()]
    assert all(part[0] is columns[0] and sum(c.letters for c in part) <= 132 for part in parts)
    assert [column for part in parts for column in part[1:]] == columns[1:]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e12, max_value=1e12))
def test_a_number_is_shown_to_three_digits(value):
    assert float(significant(value).replace(",", "")) == pytest.approx(value, rel=0.0051)
