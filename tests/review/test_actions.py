"""The server's side of the page's promises, and the page's types."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gatewright as gw
from gatewright.review.typescript import typescript


def test_the_pages_types_are_those_of_the_routes():
    generated = Path(__file__).parents[2] / "frontend/src/generated.ts"
    assert generated.read_text() == typescript(), "Run `npm run types` in frontend/."


def test_an_action_that_is_sent_again_gives_its_outcome_and_is_not_done_again(tab, run):
    asked = tab.shifted("flow04", "CD3") | {"id": "once"}
    tab.do("reshape", **asked)
    tab.revert()
    tab.do("reshape", **asked)
    assert len(gw.load_run(run).history) == 2


def test_a_cancel_that_overtakes_its_task_still_stops_it(tab, run):
    tab.shift("flow04", "CD3")
    tab.do("cancel", job="late")
    assert "Cancelled" in tab.attempt("learn", id="late")[1]["error"]
    assert len(gw.load_run(run).history) == 1


def test_quadrants_that_are_asked_for_twice_are_made_once(tab, run):
    window = tab.panel("flow01", "CD4")["window"]["id"]
    outline = {"kind": "quadrant", "points": [[0.5, 0.5]]}
    asked = {"sample": "flow01", "parent": "", "name": "", "window": window, "outline": outline}
    assert [tab.attempt("draw", **asked)[0] for _ in range(2)] == [200, 409]


def test_another_tabs_step_is_undone_only_on_purpose(open_app, tab, run):
    other = open_app(tab.server, "second")
    tab.shift("flow04", "CD3")
    step = other.look()["undo"]
    assert (step["by"], tab.look()["undo"]["by"]) == ("another tab", None)
    assert other.attempt("revert", time=step["time"])[0] == 409
    other.do("revert", time=step["time"], insists=True)
    assert len(tab.get("pulse", tab=tab.name, since=tab.revision)["news"]) == 1


def test_nudges_are_one_step_until_anything_else_is_done(open_app, tab, run):
    def nudge(by, population="CD3"):
        by.do("reshape", **by.shifted("flow04", population, 0.01), isNudge=True)
        return gw.load_run(run)

    start, _, twice = gw.load_run(run), nudge(tab), nudge(tab)
    (change,) = (each for step in twice.history for each in step.changes)
    assert (change.before.gate, change.after.gate) == tuple(
        each.gate("flow04", "CD3") for each in (start, twice)
    )
    assert len(pd.read_csv(run / "edits.csv")) == 1
    assert len(nudge(tab, "CD4").history) == 2
    tab.revert()
    assert len(nudge(tab).history) == 4
    assert len(nudge(open_app(tab.server, "second")).history) == 5


def test_what_is_kept_up_to_date_edit_by_edit_is_what_the_table_says(tab, run):
    rng = np.random.default_rng(0)
    rows, since = {}, None
    for _ in range(10):
        sample, population = f"flow0{rng.integers(1, 7)}", str(rng.choice(["CD3", "CD4", "CD8"]))
        if (kind := rng.integers(3)) == 0:
            tab.shift(sample, population, 0.01)
        elif kind == 1:
            tab.do("accept", population=population, samples=[sample])
        else:
            tab.do("reset", population=population, sample=sample)
        reply = tab.get("standings", population="CD4", **({"since": since} if rows else {}))
        assert not rows or {each["sample"] for each in reply["rows"]} <= {sample}
        rows, since = rows | {each["sample"]: each for each in reply["rows"]}, reply["revision"]
    table = gw.load_run(run).frequencies()
    for each in tab.look()["populations"]:
        own = table[table["population"] == each["path"]]
        assert each["median"] == pytest.approx(own["percent_of_parent"].median())
        assert each["reviewed"] == own["origin"].isin(["edited", "accepted"]).sum()
    assert tab.look()["corrected"] == table.query("origin == 'edited'")["sample"].nunique()
    for row in table[table["population"].str.endswith("/CD4")].itertuples():
        panel, line = tab.panel(row.sample, "CD4"), rows[row.sample]
        assert line["percent"] == pytest.approx(row.percent_of_parent)
        assert (line["state"], line["confidence"]) == (panel["state"], panel["confidence"])


def test_an_accepted_plot_is_open_again_while_it_lacks_a_new_population(tab):
    tab.do("accept", population="Lymphocytes", samples=["flow02"])
    box = [[0.7, 0.7], [0.9, 0.9]]
    assert tab.draw("flow01", "", "Large", "rectangle", box, x="FSC-A", y="SSC-A")[0] == 200
    for population, state in (("Lymphocytes", "open"), ("Large", "ungated")):
        line = tab.get("standings", population=population)["rows"][1]
        assert (line["state"], tab.panel("flow02", population)["state"]) == (state, state)


def test_a_copy_of_one_population_names_and_replaces_only_that(tab, run):
    tab.shift("flow05", "CD8", 0.01)
    asked, before = (
        {"sample": "flow04", "population": "CD4"},
        gw.load_run(run).gate("flow05", "CD8"),
    )
    for whole_plot, corrected in ((False, []), (True, ["CD8"])):
        lost = tab.get("copy-preview", **asked, whole_plot=whole_plot)["replaces"]
        assert lost.get("flow05", []) == corrected
    tab.do("copy", **asked, samples=["flow05"])
    assert gw.load_run(run).gate("flow05", "CD8") == before
