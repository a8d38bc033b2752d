"""In Chromium: no edit is lost, doubled or misreported, whatever the tabs, keys and network do."""

import json
import os
import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from review.pages import at, button, drag, saved

import gatewright as gw
from gatewright.review.routes import learning
from gatewright.runs.run import Run

EDITOR = "#page=edit&population=Lymphocytes&sample=flow04"


def vertices(run, sample="flow04"):
    return gw.load_run(run).gate(sample, "Lymphocytes").shape.vertices


def actions(run):
    return [step.action for step in gw.load_run(run).history]


def hold(page, key, times):
    """Shift and a key that repeats. Playwright marks each press after the first as a repeat."""
    page.keyboard.down("Shift")
    for _ in range(times):
        page.keyboard.down(key)
        page.wait_for_timeout(15)


def release(page, key):
    page.keyboard.up(key)
    page.keyboard.up("Shift")
    saved(page)


@pytest.fixture
def editor(new_page, tab):
    """Opens a tab on one gate."""

    def open_editor():
        page = new_page(tab.server.address + EDITOR)
        expect(page.locator(".handle.moves")).to_have_count(7)
        return page

    return open_editor


def test_a_held_key_in_a_tab_that_is_behind_erases_nothing(editor, run):
    ours, behind = editor(), editor()
    polls = []
    behind.route("**/pulse?*", lambda route: polls.append(route))
    drag(ours, ours.locator(".handle.moves").nth(2), by=(-30, 30))
    saved(ours)
    dragged = vertices(run)

    hold(behind, "ArrowRight", 3)
    expect(behind.get_by_role("alert")).to_contain_text("this change was not made")
    behind.unroute("**/pulse?*")
    expect(behind.locator("aside .badge")).to_have_text("Edited")
    hold(behind, "ArrowRight", 10)
    release(behind, "ArrowRight")
    assert (vertices(run), len(actions(run))) == (dragged, 1)

    hold(behind, "ArrowRight", 1)
    release(behind, "ArrowRight")
    moves = {round(new[0] - old[0], 9) for new, old in zip(vertices(run), dragged, strict=True)}
    assert (len(moves), min(moves) > 0) == (1, True)


def test_a_run_of_nudges_is_one_sentence_and_one_undo(editor, run):
    page, start = editor(), vertices(run)
    hold(page, "ArrowRight", 1)
    release(page, "ArrowRight")
    step = vertices(run)[0][0] - start[0][0]
    hold(page, "ArrowRight", 12)
    release(page, "ArrowRight")
    assert vertices(run)[0][0] - start[0][0] == pytest.approx(13 * step)
    button(page, "History").click()
    expect(page.locator(".step p")).to_have_text(
        ["Edited Lymphocytes on flow04.", "Lymphocytes on flow04 was moved to higher FSC-A."]
    )
    button(page, "Close").click()
    page.keyboard.press("Control+z")
    expect(page.get_by_text("Undid: Edited")).to_be_visible()
    assert vertices(run) == start


def test_undo_asks_before_it_takes_another_tabs_step_and_that_tab_is_told(editor, run):
    first, second = editor(), editor()
    drag(second, second.locator(".body"), by=(15, 0))
    saved(second)
    second.reload()
    first.keyboard.press("Control+z")
    expect(first.get_by_role("dialog")).to_contain_text("made in another tab")
    assert len(actions(run)) == 1
    button(first, "Undo it anyway").click()
    expect(second.locator(".pinned")).to_contain_text("taken back in another tab: Edited Lymph")
    assert actions(run)[-1].startswith("Undid")


def test_copy_names_what_it_replaces_and_checks_its_source(editor, tab, run):
    tab.shift("flow05", "Lymphocytes")
    page, before = editor(), vertices(run, "flow05")
    expect(button(page, "Copy to")).to_be_enabled()
    page.keyboard.press("c")
    dialog = page.get_by_role("dialog", name="Copy Lymphocytes from flow04")
    dialog.get_by_text("flow05").click()
    expect(dialog).to_contain_text("Replaces the corrected Lymphocytes on flow05.")
    tab.shift("flow04", "Lymphocytes")
    button(page, "Copy to 1 sample").click()
    expect(page.get_by_role("alert")).to_contain_text("flow04 was changed in another tab")
    assert vertices(run, "flow05") == before


def test_an_edit_whose_reply_is_lost_is_found_to_be_saved_once(editor, run):
    page = editor()
    page.route("**/reshape", lambda route: (route.fetch(), route.abort()), times=2)
    drag(page, page.locator(".body"), by=(15, 0))
    expect(page.locator("aside .badge")).to_have_text("Edited")
    saved(page)
    expect(page.get_by_role("alert")).to_have_count(0)
    page.route("**/revert", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("Control+z")
    expect(page.get_by_text("Undid: Edited")).to_be_visible()
    assert len(actions(run)) == 2


def test_learn_starts_once_and_cancel_leaves_nothing_queued(editor, tab, run, monkeypatch):
    starts = []

    def endless(study, progress):
        starts.append(study)
        while True:
            progress("Waiting", 0, 1)
            threading.Event().wait(0.01)

    monkeypatch.setattr(learning, "learn_from_corrections", endless)
    tab.shift("flow05", "Lymphocytes")
    page = editor()
    button(page, "Learn from").dblclick()
    button(page, "Learn from").press("Enter")
    button(page, "Undo").press("Enter")
    button(page, "Cancel").click()
    expect(page.get_by_text("Cancelled. Nothing was changed.")).to_be_visible()
    saved(page)
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert (len(starts), len(actions(run))) == (1, 1)


def test_a_double_click_makes_four_quadrants(editor, run):
    page, before = editor(), len(gw.load_run(run).strategy)
    button(page, "Quadrants").click()
    page.mouse.dblclick(*at(page, 0.6, 0.55))
    expect(page.locator(".tree li")).to_have_count(before + 5)
    saved(page)
    assert len(gw.load_run(run).strategy) == before + 4


def test_a_workspace_with_old_gates_is_announced_and_the_note_stays(
    new_page, open_app, flow, samples
):
    gw.export(replace(flow, cohort=gw.read_cohort(samples)), "wsp", "study.wsp")
    gw.apply("study.wsp", samples, run="run")
    (samples / "flow03.fcs").unlink()
    page, downloads = new_page(open_app("run").server.address), []
    page.on("download", lambda download: downloads.append(download))
    button(page, "Download").click()
    button(page, "FlowJo workspace").click()
    warning = "for flow03 are the old ones from study.wsp"
    expect(page.get_by_role("dialog", name="Before you use run.wsp")).to_contain_text(warning)
    assert not downloads
    with page.expect_download():
        button(page, "Download anyway").click()
    page.reload()
    expect(page.locator(".pinned")).to_contain_text(warning)


class TestALargeRun:
    @pytest.fixture
    def tab(self, open_app, run, samples):
        study, records = Run(run).study, {}
        for number in range(150):
            record, file = study.records[f"flow0{number % 6 + 1}"], samples / f"s{number}.fcs"
            os.link(record.file.path, file)
            records[file.stem] = replace(record, file=replace(record.file, path=file))
        Run("large").finish_job(replace(study, records=records))
        return open_app("large")

    def test_is_paged_and_only_an_edited_sample_is_fetched_again(self, new_page, tab):
        page = new_page(tab.server.address + "#page=grid&population=Lymphocytes&sort=name")
        expect(page.locator(".tile")).to_have_count(60)
        asked, replies = tab.shifted("s1", "Lymphocytes"), []
        page.on("response", lambda reply: "density" in reply.url or replies.append(reply))
        tab.do("reshape", **asked)
        expect(page.locator("[data-sample=s1] .badge")).to_have_text("Edited")
        sent = json.dumps([each.json() for each in replies if "json" in str(each.headers)])
        assert [name for name in ("s1", "s2", "s149") if f'"{name}"' in sent] == ["s1"]

    def test_keeps_its_filters_page_and_scroll_through_reload_and_back(self, new_page, tab):
        page = new_page(tab.server.address + "#page=grid&population=Lymphocytes")
        page.get_by_label("Sort").select_option("name")
        page.get_by_label("Show").select_option("unreviewed")
        button(page, "Next page").click()
        tile = page.get_by_label("Edit s90", exact=True)
        tile.scroll_into_view_if_needed()
        expect(tile.locator(".gate")).to_be_visible()
        top = page.evaluate("document.querySelector('main').scrollTop")
        assert top > 1000
        for leave in (page.reload, lambda: (tile.click(), saved(page), page.go_back())):
            leave()
            expect(page.locator(".tile header a").first).to_have_text("s60")
            expect(page.get_by_label("Show")).to_have_value("unreviewed")
            expect(page.locator("main")).to_have_js_property("scrollTop", top)
