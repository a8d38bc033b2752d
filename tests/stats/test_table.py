import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from builders import XY, sample_of, template_of
from scipy import stats
from studies import FRAMES, GATES, PERCENT, study

import gatewright as gw

DOCS = Path(__file__).parents[2] / "docs"
TRIAL = {
    "donor": np.repeat(["D1", "D2", "D3"], 4),
    "day": [0, 0, 7, 7] * 3,
    "stim": ["none", "SEB"] * 6,
}
UNSTIMULATED = {"subtract": {"stim": "none"}, "populations": "a"}


def test_every_measure_is_what_pandas_and_scipy_give():
    def measures(events):
        a = events.query("x >= 0")
        b = a.query("y >= 0")
        c = b.query("x >= 1")
        low, high = c["y"].quantile([0.1587, 0.8413])
        return {
            "count": len(c),
            "parent_count": len(b),
            "percent_of_parent": 100 * len(c) / len(b),
            "percent_of_grandparent": 100 * len(c) / len(a),
            "percent_of_total": 100 * len(c) / len(events),
            "percent_of:a": 100 * len(c) / len(a),
            "median:y": c["y"].median(),
            "mean:x": c["x"].mean(),
            "geometric_mean:y": stats.gmean(c["y"]),
            "robust_cv:y": 100 * (high - low) / 2 / c["y"].median(),
            "p97.5:y": c["y"].quantile(0.975),
            "per_volume:uL": len(c) / 12.5,
            "per_volume:a:500": 500 * len(c) / len(a),
            "per_volume:a:uL": 12.5 * len(c) / len(a),
        }

    expected = pd.DataFrame(map(measures, FRAMES.values()))
    found = gw.table(study(uL="12,5"), list(expected), populations="c").long
    pd.testing.assert_frame_equal(found[list(expected)], expected, check_dtype=False)


def test_the_table_agrees_with_the_runs_own_counts(flow):
    columns = ["count", "parent_count", "percent_of_parent", "percent_of_total"]
    found = gw.table(flow, columns).long[["sample", "population", *columns]]
    pd.testing.assert_frame_equal(found, flow.frequencies()[list(found)], check_dtype=False)


def test_a_blank_value_has_its_reason():
    measures = ["count", "percent_of_parent", "median:x", "geometric_mean:y"]
    rows = gw.table(study(), measures, min_events=50, where={"sample": "s00"}).long
    rows = rows.set_index("population")
    assert 0 < rows.loc["a/b/c", "count"] < 50 < rows.loc["a/b", "count"]
    assert rows[measures].notna().astype(int).T.to_dict("list") == {
        "a": [1, 1, 1, 0],
        "a/b": [1, 1, 1, 1],
        "a/b/c": [1, 1, 0, 0],
        "none": [1, 1, 0, 0],
        "none/below": [1, 0, 0, 0],
    }
    reasons = rows["population_flags"]
    assert reasons["a"] == "no geometric_mean:y: values at or below zero"
    assert "no median:x: under 50 events" in reasons["a/b/c"]
    assert reasons["none/below"] == "empty parent"
    assert set(rows["flags"]) == {study().quality().loc[0, "flags"]} != {""}


def test_a_label_column_is_no_marker_but_one_that_is_named_like_a_population_is():
    gate = gw.Gate(gw.Rectangle((0,), (9,)), XY[:1])
    sample = sample_of(x=[1.0, 3.0], CD4=[0.5, 1.5], t_cells=[1, 0])
    gating = gw.apply(template_of({"CD4": gate, "T cells": gate}), [sample])
    medians = gw.table(gating, "median:*").long.filter(like="median:")
    assert medians.iloc[0].to_dict() == {"median:x": 2, "median:CD4": 1}


@pytest.mark.parametrize(("third", "values"), [("CD4", [2, 2, 2]), ("CD8", [np.nan, 2, np.nan])])
def test_an_unnamed_detector_has_the_marker_that_the_others_agree_on(third, values):
    samples = [
        replace(sample_of(n, x=[1.0], y=[2.0]), channels=(gw.Channel("x"), gw.Channel("y", marker)))
        for n, marker in (("s1", ""), ("s2", "CD4"), ("s3", third))
    ]
    gating = gw.apply(template_of({"p": gw.Gate(gw.Rectangle((0,), (9,)), XY[:1])}), samples)
    found = gw.table(gating, "median:cd4")
    np.testing.assert_array_equal(found.long["median:cd4"], values)
    assert "s1" in found.notes[0]


def test_each_sample_loses_the_mean_of_its_own_controls():
    tubes = PERCENT.reshape(3, 2, 2)
    matched = gw.table(study(**TRIAL), by=["donor", "day"], where={"stim": "SEB"}, **UNSTIMULATED)
    assert matched.long["percent_of_parent"].tolist() == pytest.approx(np.diff(tubes).ravel())
    pooled = tubes - tubes[..., :1].mean(axis=1, keepdims=True)
    replicates = {"donor": TRIAL["donor"], "replicate": TRIAL["day"], "stim": TRIAL["stim"]}
    for columns, options in ((TRIAL, {"average": "day"}), (replicates, {})):
        found = gw.table(study(**columns), by="donor", **options, **UNSTIMULATED)
        assert found.long["percent_of_parent"].tolist() == pytest.approx(pooled.ravel())
        assert "Replicate controls are averaged" in found.notes[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"by": "donor", **UNSTIMULATED},
            "donor=D1 could be any of s00 and s02, which differ in day",
        ),
        (
            {"by": ["donor", "day"], "exclude": {"sample": "s04"}, **UNSTIMULATED},
            "no gated control .stim=none. for donor=D2 day=0.*leave out s05",
        ),
        ({"by": "stim", **UNSTIMULATED}, "cannot also form the groups"),
        ({"subtract": {"stim": "unstim"}}, "Choose from none and SEB"),
        ({"by": "donor"}, "only with `subtract="),
        ({"where": {"day": 0}, "exclude": {"day": "0.0"}}, "No gated sample is left"),
        ({"measures": "mode:x"}, "no measure 'mode:x'"),
        ({"measures": "median:z"}, "no marker 'z'"),
        ({"measures": "percent_of:c"}, "no populations below"),
        ({"measures": "per_volume:a"}, "per_volume:a:CONCENTRATION"),
        ({"measures": "per_volume:a:1,000"}, "no thousands separator"),
        ({"measures": "per_volume:day"}, "'day' for s00 has '0'"),
        ({"populations": "d"}, "no population 'd'"),
    ],
)
def test_what_is_missing_or_ambiguous_is_refused(options, cause):
    with pytest.raises(gw.InputError, match=cause):
        gw.table(study(**TRIAL), **options)


def test_runs_are_stacked_or_joined_by_specimen():
    gates = template_of({"p": gw.Gate(gw.Rectangle((0,), (99,)), XY[:1])})
    other = gw.apply(gates, {n: FRAMES["s00"].rename(columns={"y": "z"}) for n in ("t10", "t9")})
    sheet = {"t9": {"Donor": "d2", "day": "7"}, "t10": {"Donor": "D4", "day": "7"}}
    runs = {"one": study(**TRIAL), "two": replace(other, cohort=other.cohort.with_sheet(sheet))}
    options = {"populations": ["a", "p"], "where": {"day": 7}}
    found = gw.table(runs, ["count", "median:z"], exclude={"stim": "none"}, **options)
    assert found.long["sample"].tolist() == ["s03", "s07", "s11", "t9", "t10"]
    assert found.long["median:z"].notna().tolist() == [False] * 3 + [True] * 2
    assert len(found.wide()) == 5
    joined = found.wide("donor").set_index("donor")
    assert joined.loc["D2", ["day", "one: sample", "two: sample"]].tolist() == [7, "s07", "t9"]
    assert joined.loc["D2", "one: a | count"] == (FRAMES["s07"]["x"] >= 0).sum()
    assert joined["two: p | count"].notna().to_dict() == {"D1": 0, "D2": 1, "D3": 0, "D4": 1}
    with pytest.raises(gw.InputError, match="several samples for donor=D1: s02 and s03"):
        gw.table(runs, **options).wide("donor")


def test_the_sheets_cells_stay_what_they_were(tmp_path):
    columns = {"count": "=1+1", "id": "007", "mouse": ["1.1", "1.10"] * 6, "day": -7, "IL2": "+"}
    found = gw.table(study(**columns), "count", populations="a")
    found.save(tmp_path / "a.csv")
    found.save(tmp_path / "a.xlsx", wide=True)
    count = (FRAMES["s01"]["x"] >= 0).sum()
    header, _, row, *_ = (tmp_path / "a.csv").read_text().splitlines()
    assert header.startswith("sample,population,count_in_sheet,id,mouse,day,IL2,count,flags")
    assert row.startswith(f"s01,a,'=1+1,007,1.10,-7,+,{count},")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx")["Table"][3]
    assert [cell.value for cell in cells[:7]] == ["s01", "=1+1", "007", "1.10", -7, "+", count]
    assert cells[1].data_type == "s"


def test_a_missing_file_keeps_its_counts_and_no_input_is_overwritten(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("s00", "s01"):
        FRAMES[name].to_csv(f"{name}.csv", index=False)
    gw.apply(GATES, "s0*.csv", run="run")
    Path("s01.csv").unlink()
    measures = ["--measure", "count", "--measure", "median:*", "--population", "a"]
    status, printed = cli("table", "run", *measures, "-o", "table.csv")
    assert (status, "s01.csv" in printed) == (1, True)
    written = pd.read_csv("table.csv")
    assert written[["count", "median:x", "median:y"]].count().tolist() == [2, 1, 1]
    assert "is an input" in cli("table", "run", "-o", "s00.csv")[1]
    assert "given twice" in cli("table", "run", "./run", "-o", "table.csv")[1]
    assert "--exclude" in cli("table", "run", "--where", "sample!=s00", "-o", "table.csv")[1]


def test_the_models_in_the_manual_find_what_was_put_in(tmp_path, monkeypatch):
    pytest.importorskip("statsmodels")
    monkeypatch.chdir(tmp_path)
    rng, gating = np.random.default_rng(0), study()
    template, samples, sheet = gating.samples["s00"], {}, {}
    for donor, level in enumerate(rng.normal(30, 5, 40)):
        months = rng.exponential(12 * np.exp(0.2 * (level - 30)))
        about = {"donor": donor, "arm": "AB"[donor % 2], "age": rng.integers(30, 70)}
        about |= {"months": round(min(months, 36), 2), "died": int(months < 36)}
        for day in (0, 7, 14):
            percent = level + 0.5 * day * (donor % 2) + rng.normal()
            counts = {**template.counts, "": 10_000, "a": round(100 * percent)}
            samples[f"{donor}-{day}"] = replace(template, counts=counts, measurements=None)
            sheet[f"{donor}-{day}"] = {h: str(cell) for h, cell in (about | {"day": day}).items()}
    gating = replace(gating, samples=samples, cohort=gating.cohort.with_sheet(sheet))
    gw.table(gating, populations="a").save("table.csv")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (DOCS / "tables.md").read_text(), re.DOTALL):
        exec(code, names)
    assert names["mixed"].params["day:arm[T.B]"] == pytest.approx(0.5, abs=0.1)
    assert names["cox"].params[0] == pytest.approx(-0.2, abs=0.1)


def test_the_tutorial_goes_from_raw_files_to_a_dose_response(data, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for source in [*(data / "raw/activation").iterdir(), data / "cohorts/activation/samples.csv"]:
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, source.name)
    section = (DOCS / "tutorial.md").read_text().split("## A dose response")[1].split("\n## ")[0]
    for command in re.findall(r"^ +gatewright (.*)", section.replace("\\\n", ""), re.MULTILINE):
        assert cli(*shlex.split(command))[0] == 0
    means = pd.read_csv("response.csv").pivot_table("percent_of_parent", "population", "OVA_Conc")
    stated = [row.split("|") for row in re.findall(r"CD69` \|(.*)\|", section)]
    np.testing.assert_allclose(means, np.array(stated, float), atol=0.1)
    assert Path("response.pdf").read_bytes().startswith(b"%PDF")
