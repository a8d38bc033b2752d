"""Changing the tree and the samples in the app."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect
from review.pages import button, saved

import gatewright as gw
from gatewright.formats.fcs.writer import write_sample


@pytest.fixture
def week2(flow, tmp_path):
    """A folder beside the run's samples, whose one file calls CCR7 by its CD number."""
    (folder := tmp_path / "week2").mkdir()
    sample = flow.cohort["flow06"]
    channels = [replace(c, marker="CD197") if c.marker == "CCR7" else c for c in sample.channels]
    write_sample(folder / "odd.fcs", replace(sample, channels=tuple(channels)))
    return folder


@pytest.fixture
def small_run(flow_model, samples, tmp_path):
    for number in (4, 5, 6):
        (samples / f"flow0{number}.fcs").unlink()
    flow_model.predict(samples, run=tmp_path / "run")
    return tmp_path / "run"


def test_a_missing_marker_leads_to_its_mapping_and_not_to_a_flag(open_app, small_run, week2):
    tab = open_app(small_run)
    added = tab.do("add-samples", paths=[f' "{week2}" '], like=None)["notices"]
    tab.look()
    tab.shift("flow01", "CD4", 0.01)
    learned = tab.do("learn")["notices"]
    for text in (added[-1], learned[-1], tab.panel("odd", "CD4 naive")["flags"][0]):
        assert "Samples page" in text
        assert "--rename" not in text
    first = tab.get("members", take=1)
    assert (first["total"], first["rows"][0]["missing"]) == (4, [{"old": "CD197", "new": "CCR7"}])
    # As `review RUN --rename` does.
    open_app(small_run, rename={"CD197": "CCR7"})
    assert tab.get("members", show="problems")["total"] == 0


def test_bad_requests_change_nothing(open_app, small_run, samples, tmp_path):
    tab = open_app(small_run)
    (tmp_path / "empty").mkdir()
    refused = [
        ("add-samples", {"paths": [str(tmp_path / "empty")], "like": None}, "holds no FCS"),
        ("add-samples", {"paths": [str(tmp_path / "typo.fcs")], "like": None}, "typo.fcs"),
        ("add-samples", {"paths": [str(samples)], "like": None}, "already"),
        ("add-samples", {"paths": [" "], "like": None}, "Give the path"),
        ("exclude", {"samples": ["flow01"], "reason": " "}, "reason"),
        ("bring-back", {"samples": ["flow01"]}, "is in the run"),
        ("map-marker", {"old": "CD4", "new": "CD8", "samples": None}, "already"),
        ("move", {"population": "CD4", "parent": "CD4 naive"}, "under itself"),
    ]
    for path, body, cause in refused:
        status, answer = tab.attempt(path, **body)
        assert (status, cause in answer["error"]) == (400, True), answer
    assert not gw.load_run(small_run).history
    other = open_app(tab.server, "second")
    other.do("move", population="CD8", parent="")
    assert tab.attempt("move", population="CD4", parent="")[0] == 409


def test_the_samples_page(open_app, small_run, week2, new_page, flow):
    page = new_page(open_app(small_run).server.address + "#page=samples")
    odd = page.locator("tr[data-sample=odd]")
    button(page, "Add samples").click()
    page.get_by_label("week2").check()
    button(page, "Add and gate").click()
    expect(odd).to_contain_text("Incomplete")
    expect(page.locator(".failures")).to_contain_text("missing in 1 sample")
    button(page, "CCR7: is it CD197?").click()
    button(page, "Map and gate again").click()
    expect(odd).to_contain_text("7 of 7")
    expect(page.locator(".failures")).to_have_count(0)
    odd.get_by_role("checkbox").check()
    button(page, "Exclude…").click()
    page.get_by_label("Reason").fill("<b>wrong</b> lot")
    page.keyboard.press("Enter")
    expect(odd).to_contain_text("<b>wrong</b> lot")
    page.get_by_label("Show").select_option("out")
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(1)
    assert gw.load_run(small_run).removed == {"odd": "<b>wrong</b> lot"}
    page.get_by_label("Select this page").check()
    button(page, "Bring back").click()
    expect(page.get_by_text("No sample fits")).to_be_visible()
    page.get_by_label("Show").select_option("")
    page.get_by_label("flow02", exact=True).check()
    button(page, "Remove").click()
    expect(page.locator("tr[data-sample=flow02]")).to_contain_text("Removed")
    assert list(gw.load_run(small_run).samples) == ["flow01", "flow03", "odd"]


def test_a_models_plot_gets_other_axes_and_another_parent(open_app, small_run, new_page):
    before = gw.load_run(small_run)
    path = before.strategy["CD4"].path
    page = new_page(open_app(small_run).server.address + f"#page=grid&population={path}")
    button(page, "Axes…").click()
    expect(button(page, "Change in every sample")).to_be_disabled()
    page.get_by_label("X scale").select_option("arcsinh")
    expect(page.get_by_text("holds the same events")).to_be_visible()
    button(page, "Change in every sample").click()
    expect(page.locator("dialog")).to_have_count(0)
    after = gw.load_run(small_run)
    assert after.gate("flow03", path).axes[0].transform.kind == "arcsinh"
    counts = before.samples["flow03"].counts
    assert after.samples["flow03"].counts == pytest.approx(counts, abs=3)
    button(page, "Move…").click()
    page.get_by_role("radio", name="Lymphocytes").check()
    page.locator("dialog .primary").click()
    expect(page.locator("[aria-current=true][data-population='Lymphocytes/CD4']")).to_be_visible()
    button(page, "Axes…").click()
    page.get_by_label("Y channel").select_option("")
    expect(page.get_by_text("only a start")).to_be_visible()
    button(page, "Change in every sample").click()
    expect(page.locator(".workbench")).to_be_visible()
    saved(page)
    after = gw.load_run(small_run)
    assert {len(after.gate(name, "CD4").axes) for name in after.samples} == {1}
    assert after.strategy["CD4 naive"].parent == "Lymphocytes/CD4"
