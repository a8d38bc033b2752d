"""In Chromium: the overview, the queue, batches, and that the page says what is true."""

import re
import threading
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from review.pages import button, drag, saved, shown_count

import gatewright as gw
from gatewright.learn import follow_up


def place(page):
    """The sample and population that the editor is on."""
    route = dict(parse_qsl(page.url.partition("#")[2]))
    return route["sample"], route["population"].split("/")[-1]


def press(page, key):
    """Press a key that leads to another plot, and wait until that is shown."""
    before = page.url
    page.keyboard.press(key)
    page.wait_for_function("before => location.href != before", arg=before)
    if "page=edit" in page.url:
        sample, population = place(page)
        expect(page.locator("h1")).to_have_text(sample)
        expect(page.locator(".tree footer h2")).to_have_text(population)
        expect(button(page, "Accept and next")).to_be_enabled()


def placed(run, sample, population):
    gating = gw.load_run(run)
    return gating.samples[sample].gates[gating.strategy[population].path]


@pytest.fixture
def two_plots(flow_model, clogged):
    """A run in which flow04 has a clog, and only the top two plots are gated."""
    flow_model.predict(clogged, run="run", populations=["Single cells"])
    return "run"


def test_start_walks_by_keyboard_to_a_true_end_and_follows_other_tabs(
    new_page, open_app, two_plots
):
    tab = open_app(two_plots)
    for sample in ("flow01", "flow02", "flow03", "flow05", "flow06"):
        tab.do("accept", population="Lymphocytes", samples=[sample])
    tab.do("accept", population="Single cells", samples=["flow01", "flow03", "flow06"])
    tab.shift("flow02", "Lymphocytes", 2)
    page = new_page(tab.server.address)
    expect(page.locator("h1")).to_have_text("3 doubtful plots in 2 samples")
    expect(page.locator(".worst .tile header a")).to_have_text(["flow02", "flow04"])
    expect(page.locator(".worst .reasons").first).to_contain_text("Single cells: empty parent")
    expect(page.locator(".worst .tile image")).to_have_count(2)
    expect(page.locator("[data-findings=flow04]")).to_contain_text("The signal was unsteady")
    expect(page.locator("[data-row=flow04] .cell.flagged")).to_have_text(["50", "50"])

    press(page, "s")
    assert place(page) == ("flow02", "Single cells")
    press(page, "n")
    assert place(page) == ("flow04", "Lymphocytes")
    press(page, "n")  # Its child waits for it.
    expect(page.get_by_text("but for 3 plots at or below those you skipped")).to_be_visible()
    expect(button(page, "Start")).to_be_visible()

    press(page, "s")
    press(page, "n")
    press(page, "p")
    assert place(page) == ("flow02", "Single cells")
    for _ in range(8):  # All but the first are repeats.
        page.keyboard.down("a")
        page.wait_for_timeout(40)
    page.keyboard.up("a")
    expect(page.locator(".stepper span")).to_have_text("2 plots left")
    tab.do("accept", population="Single cells", samples=["flow04"])
    page.reload()
    expect(page.locator("h1")).to_have_text("flow04")
    tab.shift("flow05", "Lymphocytes", 2)
    expect(page.locator(".counts")).to_be_visible()
    press(page, "a")
    assert place(page) == ("flow05", "Single cells")
    press(page, "a")
    expect(page.locator("h1")).to_have_text("Every gate is reviewed")
    expect(page.locator(".next-steps")).to_contain_text("Download the results")
    assert set(gw.load_run(two_plots).frequencies()["origin"]) == {"accepted", "edited"}


def test_the_end_of_a_filtered_plot_says_what_is_unreviewed(new_page, open_app, two_plots):
    address = open_app(two_plots).server.address
    page = new_page(address + "#page=edit&population=Lymphocytes&find=flow04")
    expect(page.locator(".stepper span")).to_have_text("1 of 1")
    expect(button(page, "Accept and next")).to_be_enabled()
    press(page, "a")
    expect(page.locator(".toasts")).to_contain_text(
        "Lymphocytes is unreviewed in 5 more. Still unreviewed in the run: 11 plots."
    )


def test_children_are_judged_again_and_a_new_population_is_not_accepted(new_page, tab, run):
    page = new_page(tab.server.address + "#page=grid&population=Lymphocytes/Single cells")
    tile = page.locator("[data-sample=flow02]")
    expect(tile).to_have_class(re.compile(" open "))
    tab.shift("flow02", "Lymphocytes", 2)
    expect(tile.locator(".badge.flagged")).to_have_text("0.00")
    button(page, "Select unflagged").click()
    expect(page.get_by_label("Select flow01")).to_be_checked()
    expect(tile.get_by_role("checkbox")).not_to_be_checked()
    button(page, "Accept").click()
    tile = page.locator("[data-sample=flow01]")
    expect(tile.locator(".badge")).to_have_text("Accepted")

    x, y = (axis.channel for axis in gw.load_run(run).gate("flow03", "Single cells").axes)
    box = [[0.5, 0.02], [0.9, 0.2]]
    assert tab.draw("flow03", "Lymphocytes", "Pairs", "rectangle", box, x=x, y=y)[0] == 200
    expect(tile.locator(".badge")).to_have_text("Unreviewed")
    expect(tile).to_contain_text("Pairs: not placed on this sample yet")
    expect(tile.get_by_role("checkbox")).to_have_count(0)
    button(page, "Gate the rest").click()
    expect(tile.locator(".gate")).to_have_count(2)
    expect(tile.get_by_role("checkbox")).to_be_visible()
    assert [placed(run, "flow01", p).origin for p in ("Single cells", "Pairs")] == [
        "accepted",
        "predicted",
    ]


def test_learn_leaves_a_locked_gate_and_reset_unlearns_as_a_task(
    new_page, open_app, flow_model, samples, monkeypatch
):
    flow_model.predict(samples, run="run", populations=["Single cells"], lock=["Single cells"])
    tab, first = open_app("run"), gw.load_run("run")
    for population in ("Lymphocytes", "Single cells"):
        tab.shift("flow04", population, 0.04)
    page = new_page(tab.server.address)
    button(page, "Learn from").click()
    expect(page.get_by_text("Learned from 1 corrected sample")).to_be_visible()
    learned = gw.load_run("run")
    assert learned.gate("flow05", "Single cells") == first.gate("flow05", "Single cells")
    assert learned.gate("flow05", "Lymphocytes") != first.gate("flow05", "Lymphocytes")

    seen, learn_again = threading.Event(), follow_up.learn_again
    monkeypatch.setattr(follow_up, "learn_again", lambda *a: seen.wait(30) and learn_again(*a))
    page.locator("[data-row=flow04] .cell.edited").first.click()
    button(page, "Reset").click()
    expect(page.get_by_role("dialog", name="Resetting")).to_contain_text("Cancel")
    seen.set()
    was = first.samples["flow04"]
    expect(shown_count(page, "Lymphocytes")).to_have_text(f"{was.counts['Lymphocytes']:,}")
    expect(page.locator("aside .badge")).to_have_text(re.compile(r"\d\.\d\d"))
    for sample in ("flow04", "flow05"):
        assert gw.load_run("run").gate(sample, "Lymphocytes") == first.gate(sample, "Lymphocytes")


def test_a_gate_and_its_complement_stay_disjoint_and_a_batch_is_corrected_at_once(
    new_page, open_app, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tables").mkdir()
    for seed, name in enumerate("abcde"):
        events = np.random.default_rng(seed).uniform(1, 3, (2000, 2))
        events[0] = 3.2
        pd.DataFrame(events, columns=["CD25", "CD127"]).to_csv(f"tables/{name}.csv", index=False)
    pd.DataFrame({"sample": list("abcde"), "Batch": [1, 1, 1, 1, 2]}).to_csv(
        "sheet.csv", index=False
    )
    tab, axes = open_app("tables", output="run", sheet="sheet.csv"), {"x": "CD25", "y": "CD127"}
    tab.draw("a", "", "All", "rectangle", [[0.9, 0.9], [3.1, 3.1]], **axes)
    for name, side in (("non-Treg", 0.95), ("Treg", 3.05)):
        outline = [[2, 0.95], [2.2, 2], [2, 3.05], [side, 3.05], [side, 0.95]]
        tab.draw("a", "All", name, "polygon", outline, **axes)
    for population in ("All", "Treg"):
        tab.do("copy", sample="a", population=population, samples=list("bcde"), wholePlot=True)
    tab.shift("c", "Treg", 0.05)
    before = gw.load_run("run")

    page = new_page(tab.server.address + "#page=edit&population=All/non-Treg&sample=a")
    expect(page.locator('.tree [data-population="All"] .share')).to_have_text("99.95%")
    page.locator(".body:not(.chosen)").click()
    drag(page, page.locator(".handle.moves").nth(1), by=(-80, 0))
    saved(page)
    counts = gw.load_run("run").samples["a"].counts
    assert counts["All/Treg"] > before.samples["a"].counts["All/Treg"] + 100
    assert counts["All/Treg"] + counts["All/non-Treg"] == counts["All"]
    expect(shown_count(page, "All/non-Treg")).to_have_text(f"{counts['All/non-Treg']:,}")

    page.keyboard.press("w")
    dialog = page.get_by_role("dialog", name="Copy Treg from a")
    expect(dialog).to_contain_text("Keeps the corrected non-Treg and Treg on c.")
    dialog.get_by_label("Leave out").uncheck()
    expect(dialog).to_contain_text("Replaces the corrected non-Treg and Treg on c.")
    dialog.get_by_label("Leave out").check()
    button(page, "Copy to 2 samples").click()
    saved(page)
    after = gw.load_run("run")
    assert [n for n in "abcde" if after.gate(n, "Treg") == after.gate("a", "Treg")] == list("abd")
    assert [n for n in "abcde" if after.samples[n] == before.samples[n]] == list("ce")
    assert not (after.mask("d", "Treg") & after.mask("d", "non-Treg")).any()
