"""The queue, the map and the plots' details, without a browser."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import gatewright as gw
from gatewright.gates.gate import Boolean
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.review.queue import queue_of
from gatewright.review.tally import Tally

# Each plot's gates, and the plots that must come before it. Either combines B and C.
PLOTS = {"A": "", "A/B A/C": "A", "A/B/D": "A;A/B A/C", "E": "", "Either/F": "A;A/B A/C"}
PATHS = " ".join(PLOTS).split()


@cache
def gates():
    own = {
        path: gw.Gate(gw.Rectangle((0,), (1,)), (gw.Axis(plot),))
        for plot in PLOTS
        for path in plot.split()
    }
    return own | {"Either": gw.Gate(Boolean("or", ("A/B", "A/C")), ())}


def gating_with(doubts):
    """A sample for each mapping of its flagged gates to their confidence."""
    populations = [
        gw.Population.gated_by(gate, *path.rpartition("/")[::-2]) for path, gate in gates().items()
    ]
    samples = {
        name: GatedSample(
            {
                path: PlacedGate(gate, "predicted", own.get(path, 1), ("doubt",) * (path in own))
                for path, gate in gates().items()
            },
            dict.fromkeys(["", *gates()], 1),
        )
        for name, own in doubts.items()
    }
    return gw.Gating(gw.Strategy(populations), gw.Cohort({}, open_file=None), samples)


@given(
    st.fixed_dictionaries(
        dict.fromkeys("xyz", st.dictionaries(st.sampled_from(PATHS), st.floats(0, 1)))
    )
)
def test_the_queue_reaches_every_doubtful_plot_once_and_always_heads_for_the_worst(doubts):
    left = {
        (name, plot): min(scores)
        for name, own in doubts.items()
        for plot in PLOTS
        if (scores := [own[path] for path in plot.split() if path in own])
    }
    while True:
        gating = gating_with(doubts)
        queue = queue_of(gating.strategy, Tally.of(gating), "doubtful", 1)
        assert (queue.plots, queue.samples) == (len(left), len({name for name, _ in left}))
        if not left:
            break
        name, path, _ = queue.first[0]
        plot = next(each for each in PLOTS if path in each.split())
        assert doubts[name][path] == left[name, plot]
        assert not any((name, above) in left for above in PLOTS[plot].split(";"))
        branch = [plot, *(each for each in PLOTS if plot in PLOTS[each].split(";"))]
        assert min(left.get((name, each), 2) for each in branch) == min(left.values())
        del left[name, plot]
        doubts[name] = {each: c for each, c in doubts[name].items() if each not in plot.split()}
    assert not queue.first


def test_a_plot_that_is_not_doubtful_comes_after_those_that_are():
    gating = gating_with({"x": {}, "y": {"E": 0.99}})
    sure = gating.samples["x"]
    unsure = {**sure.gates, "A": replace(sure.gates["A"], confidence=0.9)}
    gating = replace(gating, samples={**gating.samples, "x": replace(sure, gates=unsure)})
    queue = queue_of(gating.strategy, Tally.of(gating), "unreviewed", 2)
    assert (queue.plots, [each[:2] for each in queue.first]) == (10, [("y", "E"), ("x", "A")])


def test_the_map_is_the_table_worst_first_in_pages_and_by_batch(open_app, run):
    batches = {f"flow0{number}": batch for number, batch in enumerate("aaabb", 1)}
    pd.DataFrame(batches.items(), columns=["sample", "batch"]).to_csv("sheet.csv", index=False)
    tab = open_app(run, sheet="sheet.csv")
    tab.shift("flow05", "CD3", 2)
    table = gw.load_run(run).frequencies().query("origin == 'predicted'")
    pages = [tab.get("map", most=4, skip=skip) for skip in (0, 4)]
    paths, rows = pages[0]["populations"], pages[0]["rows"] + pages[1]["rows"]
    assert (pages[0]["total"], len(rows), rows[0]["name"]) == (6, 6, "flow05")

    def confidences(rows):
        return {
            (row["name"], path): cell["confidence"]
            for row in rows
            for path, cell in zip(paths, row["cells"], strict=True)
            if cell["confidence"] is not None
        }

    assert confidences(rows) == table.set_index(["sample", "population"])["confidence"].to_dict()
    groups = tab.get("map", most=4, by="batch")["rows"]
    means = table.groupby([table["sample"].map(batches).fillna(""), "population"])["confidence"]
    assert confidences(groups) == pytest.approx(means.mean().to_dict())
    assert (groups[0]["name"], groups[0]["samples"]) == ("b", 2)
    assert [row["name"] for row in tab.get("map", most=4, find="W03")["rows"]] == ["flow03"]
    assert "batch" in tab.http.get("batch?sample=flow06&column=batch").json()["error"]


def test_a_zoomed_histogram_keeps_its_height_beside_a_pile_and_has_minor_ticks(open_app, tmp_path):
    random = np.random.default_rng(0)
    values = np.append(random.normal(2, 0.3, 9000), random.normal(8, 0.3, 1000))
    (tmp_path / "tables").mkdir()
    pd.DataFrame({"CD4": values, "CD8": values[::-1]}).to_csv(tmp_path / "tables/a.csv")
    tab, where = (
        open_app(tmp_path / "tables", output=tmp_path / "run"),
        {"sample": "a", "parent": ""},
    )
    window = tab.get("plot", **where, x="CD4")["panel"]["window"]["id"]
    window = tab.get("zoomed", **where, window=window, factor=0.4, x=8, y=0)["panel"]["window"]
    picture = tab.http.get("density", params=where | {"window": window["id"], "bins": 200})
    heights = (np.array(Image.open(io.BytesIO(picture.content))) > 0).mean(axis=0)
    assert heights[80:120].max() > 0.4
    places, labels = zip(*sorted(window["axes"][0]["ticks"]), strict=True)
    assert labels.count("") > len(labels) / 2
    assert np.ptp(np.diff(places)) < 1e-9
