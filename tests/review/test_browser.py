"""The page in Chromium. These skip where there is no Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect
from review.pages import at, button, drag, name_it, saved, shown_count

import gatewright as gw


def test_from_raw_files_to_a_workspace_through_a_killed_server(
    new_page, serve, open_app, samples, tmp_path
):
    process, address = serve(samples, "-o", "study")
    page = new_page(address + "#page=draw")
    expect(page.locator(".workbench .title").first).to_have_text("FSC-A")
    for corner in [(0.2, 0.03), (0.45, 0.03), (0.48, 0.26), (0.22, 0.26)]:
        page.mouse.click(*at(page, *corner))
    page.keyboard.press("Enter")
    name_it(page, "Lymphocytes")

    page.get_by_label("New plot of Lymphocytes").click()
    page.get_by_label("Y channel").select_option("PE-Cy7-A")
    page.get_by_label("X channel").select_option("PE-A")
    page.get_by_label("X scale").select_option("arcsinh")
    expect(page.locator(".workbench .title")).to_have_text(["CD4", "CD8"])
    button(page, "Quadrants").click()
    page.mouse.click(*at(page, 0.6, 0.55))
    expect(page.locator(".tree li")).to_have_count(6)
    button(page, "Gate the rest").click()
    expect(page.locator(".tile .gate")).to_have_count(24)
    first = gw.load_run("study")
    assert first.gate("flow01", "CD4+ CD8-").axes[0].transform.cofactor == pytest.approx(150)
    assert first.samples["flow04"].counts["Lymphocytes"] > 1000

    page.locator(".tree").get_by_text("Lymphocytes").click()
    page.get_by_label("Edit flow04").click()
    drag(page, page.locator(".handle.moves").nth(2), by=(-60, 70))
    expect(page.locator("aside .badge")).to_have_text("Edited")
    saved(page)
    process.kill()
    expect(page.get_by_role("alert")).to_contain_text("has stopped")
    edited = gw.load_run("study").samples["flow04"]
    pairs = zip(
        edited.gates["Lymphocytes"].gate.shape.vertices,
        first.gate("flow04", "Lymphocytes").shape.vertices,
        strict=True,
    )
    assert [new != old for new, old in pairs] == [False, False, True, False]
    assert edited.counts["Lymphocytes"] < first.samples["flow04"].counts["Lymphocytes"]

    page = new_page(
        open_app(samples, output="study").server.address
        + "#page=edit&population=Lymphocytes&sample=flow04"
    )
    for path in ("Lymphocytes", "Lymphocytes/CD4+ CD8-"):
        expect(shown_count(page, path)).to_have_text(f"{edited.counts[path]:,}")
    button(page, "Learn from my corrections").click()
    expect(page.get_by_text("Learned from 2 corrected samples")).to_be_visible()
    learned = gw.load_run("study")
    assert learned.gate("flow04", "Lymphocytes") == edited.gates["Lymphocytes"].gate
    assert learned.gate("flow05", "Lymphocytes") != first.gate("flow05", "Lymphocytes")

    for words, file in (("Population table", "table.csv"), ("FlowJo workspace", "gated.wsp")):
        button(page, "Download").click()
        with page.expect_download() as download:
            button(page, words).click()
        download.value.save_as(tmp_path / file)
    assert list(pd.read_csv("table.csv")["count"]) == [row.count for row in learned.rows()]
    exported = [row.count for row in gw.apply("gated.wsp", samples).rows()]
    assert exported == pytest.approx([row.count for row in learned.rows()], rel=0.02, abs=3)


def test_the_grid_is_worst_first_follows_the_sheet_and_keys_work_through_it(
    new_page, open_app, run
):
    doses = {f"flow0{n}": dose for n, dose in enumerate(["10", "0.5", "0.05", "2", "0.5", "10"], 1)}
    typed = ["10", "0,5", "0.05", "2", "0,5", "10"]
    pd.DataFrame({"sample": doses.keys(), "dose": typed}).to_csv("sheet.csv", index=False)
    page = new_page(
        open_app(run, sheet="sheet.csv").server.address + "#page=grid&population=Lymphocytes"
    )
    table = gw.load_run(run).frequencies().query("population == 'Lymphocytes'")
    worst, names = (
        list(table.sort_values(["confidence", "sample"])["sample"]),
        page.locator(".tile header a"),
    )
    expect(names).to_have_text(worst)
    page.get_by_label("Sort").select_option("column:dose")
    expect(names).to_have_text(sorted(worst, key=lambda name: float(doses[name])))
    page.get_by_label("Where").select_option("dose")
    page.get_by_label("is", exact=True).select_option("0,5")
    chosen = [name for name in worst if doses[name] == "0.5"]
    expect(names).to_have_text(chosen)

    page.get_by_label(f"Edit {chosen[0]}").click()
    expect(page.locator("aside figcaption").last).to_have_text("flow01")
    for name in chosen:
        expect(page.locator("h1")).to_have_text(name)
        expect(button(page, "Accept and next")).to_be_enabled()
        page.keyboard.press("a")
    expect(page.locator(".tile .badge")).to_have_text(["Accepted"] * 2)
    page.keyboard.press("Control+z")
    expect(page.locator(".tile .badge.accepted")).to_have_count(1)
    accepted = gw.load_run(run).frequencies().query("origin == 'accepted'")
    assert list(accepted["sample"]) == chosen[:1]


def test_vertices_come_and_go_and_gates_move_copy_and_reset(new_page, tab, run):
    page = new_page(tab.server.address + "#page=edit&population=Lymphocytes&sample=flow04")
    vertices, start = page.locator(".handle.moves"), gw.load_run(run)

    def stored(sample="flow04"):
        saved(page)
        return gw.load_run(run).gate(sample, "Lymphocytes").shape.vertices

    expect(vertices).to_have_count(7)
    drag(page, page.locator(".handle.adds").nth(3), by=(10, -25))
    expect(vertices).to_have_count(8)
    eight = stored()
    vertices.nth(0).dblclick()
    expect(vertices).to_have_count(7)
    assert stored() == eight[1:]
    drag(page, page.locator(".body"), by=(15, 0))
    moves = {round(new[0] - old[0], 9) for new, old in zip(stored(), eight[1:], strict=True)}
    assert len(moves) == 1
    assert moves.pop() > 0

    page.keyboard.press("c")
    page.get_by_role("dialog").get_by_text("flow06").click()
    button(page, "Copy to 1 sample").click()
    assert stored("flow06") == stored()
    page.keyboard.press("r")
    assert stored() == start.gate("flow04", "Lymphocytes").shape.vertices


def test_a_drag_that_another_tab_overtook_is_refused_aloud(new_page, tab, run):
    address = tab.server.address + "#page=edit&population=Lymphocytes&sample=flow04"
    slow, quick = new_page(address), new_page(address)
    slow.locator(".body").hover()
    slow.mouse.down()
    slow.mouse.move(*at(slow, 0.6, 0.6), steps=3)
    drag(quick, quick.locator(".body"), by=(15, 0))
    expect(slow.locator("aside .badge")).to_have_text("Edited")
    slow.mouse.up()
    expect(slow.get_by_role("alert")).to_contain_text("another tab")
    assert len(gw.load_run(run).history) == 1
    expect(slow.locator(".workbench .gate")).to_have_attribute(
        "points", quick.locator(".workbench .gate").get_attribute("points")
    )


def test_names_stay_text(new_page, open_app, samples):
    hostile = "<img src=x onerror=alert(1)> & #1?"
    (samples / "flow01.fcs").rename(samples / f"{hostile}.fcs")
    page = new_page(open_app(samples).server.address + "#page=draw")
    button(page, "Ellipse").click()
    drag(page, at(page, 0.2, 0.05), by=(150, -120))
    name_it(page, f"={hostile}/")
    expect(page.locator("h1")).to_have_text(hostile)
    button(page, "History").click()
    expect(page.locator(".step")).to_contain_text(hostile)
    assert page.locator("img").count() == 1
    assert pd.read_csv("fcs-run/edits.csv")["population"][0].startswith("'=")


def test_a_flagged_sample_is_marked_everywhere_and_shows_its_evidence(
    new_page, open_app, flow_model, clogged
):
    flow_model.predict(clogged, run="run")
    page = new_page(open_app("run").server.address)
    tile = page.locator("[data-sample=flow04]")
    expect(tile).to_contain_text("Flagged sample: unsteady signal")
    expect(tile.locator(".badge")).to_have_text("0.50")
    button(page, "Select unflagged").click()
    expect(page.get_by_label("Select flow01")).to_be_checked()
    expect(tile.get_by_role("checkbox")).not_to_be_checked()

    tile.get_by_role("checkbox").check()
    button(page, "Accept").click()
    expect(tile.locator(".badge")).to_have_text("Accepted")
    tile.get_by_role("link", name="Flagged sample").click()
    expect(page.locator("[data-findings=flow04]")).to_contain_text("The signal was unsteady")
    expect(page.get_by_alt_text("The evidence in flow04")).to_be_visible()

    page.get_by_role("link", name="Sample checks 1 flagged").click()
    expect(page.get_by_alt_text("levels in every sample")).to_be_visible()
