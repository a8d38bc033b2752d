"""From raw files to tables and figures, through the app's routes and once in Chromium."""

import base64
import io
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from review.pages import at, button, drag, name_it, saved
from review.raw_files import (
    CONTROLS,
    DETECTORS,
    MATRIX,
    POSITIVE,
    SPILLOVER,
    write_raw_folder,
)
from scipy import stats

import gatewright as gw
from gatewright.learn.matrix_change import MATRIX_CHANGED
from gatewright.review.advice import for_the_page
from gatewright.review.uploads import Uploads

LIVE = "Stable/Cells/Singlets/Live"
THRESHOLD = 2000
AS_MESSAGE = {"sources": DETECTORS, "detectors": DETECTORS, "rows": SPILLOVER.tolist()}
SHEET = "file,arm,cage\n" + "".join(
    f"{name}.fcs,{'AB'[place // 3]},c{place % 3}\n" for place, name in enumerate(POSITIVE)
)


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    return write_raw_folder(tmp_path_factory.mktemp("project") / "raw")


@pytest.fixture
def tab(open_app, raw, tmp_path):
    return open_app(raw, output=tmp_path / "run")


def upload(tab, name, content, kind="table"):
    number, half = None, len(content) // 2
    for offset, part in ((0, content[:half]), (half, content[half:])):
        where = {"kind": kind, "name": name, "size": len(content), "upload": number}
        text = base64.b64encode(part).decode()
        number = tab.do("upload", **where, offset=offset, content=text)["upload"]
    return number


def download(tab, made):
    return tab.http.get(tab.server.address + made["download"]).content


def draw_positives(tab, raw, parent=""):
    scale = gw.read_sample(raw / "s1.fcs").channels[5].scale
    edge = float(scale.forward(np.array([THRESHOLD]))[0])
    points = [[edge, 0], [5, 0]]
    status, answer = tab.draw("s1", parent, "Positive", "rectangle", points, x="FL2-A", y="")
    assert status == 200, answer


def is_positive(raw, name, spillover):
    values = gw.read_sample(raw / f"{name}.fcs").to_numpy()[:, 4:]
    return np.linalg.solve(spillover.T, values.T)[1] >= THRESHOLD


def counts(tab):
    return {name: each.counts for name, each in gw.load_run(tab.server.run).samples.items()}


def test_a_matrix_counts_drawn_gates_again_and_is_one_step(tab, raw, open_app):
    draw_positives(tab, raw)
    tab.do("learn")
    before = counts(tab)
    assert before["s1"]["Positive"] == is_positive(raw, "s1", np.eye(3)).sum()
    files = [each for each in tab.get("compensation")["files"] if each["isLikely"]]
    assert [each["name"] for each in files] == CONTROLS
    made = tab.do("make-matrix", controls={each["key"]: "" for each in files})["proposal"]
    np.testing.assert_allclose(made["matrix"]["rows"], SPILLOVER, atol=0.005)

    tab.do("apply-matrix", matrix=made["matrix"], controls=made["samples"])
    after, rows = gw.load_run(tab.server.run), np.array(made["matrix"]["rows"])
    assert list(after.samples) == list(POSITIVE)
    assert after.samples["s1"].counts["Positive"] == is_positive(raw, "s1", rows).sum()
    assert after.samples["s1"].gates["Positive"].flags == (MATRIX_CHANGED,)
    for name in POSITIVE:
        assert np.mean(after.mask(name, "Positive") == is_positive(raw, name, rows)) > 0.99

    again = open_app(raw, output=tab.server.run)
    assert [each["name"] for each in again.look()["samples"]] == list(POSITIVE)
    again.revert()
    assert counts(tab) == before
    assert again.get("compensation")["source"] == "none"


def test_a_matrix_file_survives_a_round_trip_and_a_wrong_one_changes_nothing(tab):
    content = download(tab, tab.do("export-matrix", matrix=AS_MESSAGE))
    read = tab.do("read-matrix", upload=upload(tab, "matrix.csv", content))["proposal"]
    assert read["matrix"]["rows"] == SPILLOVER.tolist()
    names = ["FL1-A", "FL2-A", "PE-A"]
    other = AS_MESSAGE | {"sources": names, "detectors": names}
    status, answer = tab.attempt("apply-matrix", matrix=other, controls=CONTROLS)
    assert status == 400
    assert "PE-A" in answer["error"]
    assert tab.look()["undo"] is None
    tab.do("exclude-controls", controls=CONTROLS)
    assert list(counts(tab)) == list(POSITIVE)


def test_controls_come_from_a_neighbouring_folder_or_an_upload(open_app, raw, tmp_path):
    for folder, names in (("samples", ["s1"]), ("controls", CONTROLS[:2])):
        (tmp_path / folder).mkdir()
        for name in names:
            shutil.copy(raw / f"{name}.fcs", tmp_path / folder)
    tab = open_app(tmp_path / "samples", output=tmp_path / "run")
    number = upload(tab, "FL1 too.fcs", (raw / "Comp FL3.fcs").read_bytes(), "control")
    files = tab.get("compensation")["files"]
    controls = {each["key"]: "" for each in files if each["name"] != "s1"}
    assert tab.do("make-matrix", controls=controls)["doubt"]["key"] == f"upload:{number}"
    made = tab.do("make-matrix", controls=controls | {f"upload:{number}": "FL3-A"})["proposal"]
    np.testing.assert_allclose(made["matrix"]["rows"], SPILLOVER, atol=0.005)
    assert not made["samples"]
    unlisted = controls | {f"file:{raw / 'Unstained.fcs'}": ""}
    assert "that are listed" in tab.attempt("make-matrix", controls=unlisted)[1]["error"]


def test_cleaning_up_goes_above_a_drawn_tree_and_can_gain_a_dye(tab, raw):
    tab.do("apply-matrix", matrix=AS_MESSAGE, controls=CONTROLS)
    draw_positives(tab, raw)
    tab.do("learn")
    before = counts(tab)
    tab.do("clean-up")
    assert "Stable/Cells/Singlets/Positive" in counts(tab)["s4"]
    assert "name it on the Clean up page" in tab.get("clean-up-state")["notes"][0]

    tab.do("clean-up", viability="FL3-A")
    run = gw.load_run(tab.server.run)
    files = [raw / f"{name}.fcs" for name in POSITIVE]
    plain = gw.clean(gw.read_cohort(files, compensation=MATRIX), viability="FL3-A")
    for name, gated in plain.samples.items():
        assert gated.counts.items() < run.samples[name].counts.items()
    wanted = plain.mask("s1", LIVE) & is_positive(raw, "s1", SPILLOVER)
    assert np.array_equal(run.mask("s1", f"{LIVE}/Positive"), wanted)
    assert run.samples["s1"].gates[f"{LIVE}/Positive"].origin == "edited"
    assert not tab.look()["populations"][-1]["fixed"]

    tab.do("move", population=LIVE, parent="Stable/Cells")
    assert "has been moved" in tab.attempt("clean-up")[1]["error"]
    for _ in range(3):
        tab.revert()
    assert counts(tab) == before


def test_a_later_matrix_places_the_clean_up_gates_again(tab, raw):
    tab.do("clean-up", viability="FL3-A")
    tab.do("apply-matrix", matrix=AS_MESSAGE, controls=CONTROLS)
    files = [raw / f"{name}.fcs" for name in POSITIVE]
    plain = gw.clean(gw.read_cohort(files, compensation=MATRIX), viability="FL3-A")
    assert counts(tab) == {name: each.counts for name, each in plain.samples.items()}


def test_a_predicted_run_takes_a_matrix_but_no_clean_up(open_app, run, flow, flow_model, samples):
    tab, own = open_app(run), flow.cohort["flow01"].spillover
    status, answer = tab.attempt("clean-up")
    assert (status, "come from a model" in answer["error"]) == (400, True)
    weaker = (np.array(own.rows) + np.eye(len(own.rows))) / 2
    matrix = {"sources": own.sources, "detectors": own.detectors, "rows": weaker.tolist()}
    tab.do("apply-matrix", matrix=matrix, controls=[])
    cohort = gw.read_cohort(samples, compensation=gw.Spillover.square(own.detectors, weaker))
    assert counts(tab) == {n: each.counts for n, each in flow_model.predict(cohort).samples.items()}


def test_a_sheet_is_matched_corrected_and_taken_back(tab):
    text = SHEET.replace("s6.fcs", "s66.fcs")
    tab.do("add-sheet", upload=upload(tab, "sheet.csv", text.encode()))
    sheet = tab.get("sheet")
    assert sheet["withoutSample"]["names"] == ["s66.fcs"]
    assert set(sheet["withoutRow"]["names"]) == {*CONTROLS, "s6"}

    tab.do("type-cells", column="arm", cells=[{"sample": "s1", "former": "A", "text": " C "}])
    stale = [{"sample": "s1", "former": "A", "text": "D"}]
    assert tab.attempt("type-cells", column="arm", cells=stale)[0] == 409
    assert tab.attempt("add-column", column="ARM")[0] == 400
    assert list(gw.load_run(tab.server.run).cohort.sheet["s1"].values()) == ["s1.fcs", "C", "c0"]
    tab.do("delete-column", column="cage")
    assert tab.get("sheet")["headings"] == ["file", "arm"]
    tab.revert()
    tab.revert()
    assert tab.get("sheet") == sheet


def test_open_questions_are_choices_and_results_agree_with_scipy(tab, raw):
    tab.do("apply-matrix", matrix=AS_MESSAGE, controls=CONTROLS)
    draw_positives(tab, raw)
    tab.do("learn")
    tab.do("add-sheet", upload=upload(tab, "sheet.csv", SHEET.replace("B", "=B").encode()))
    percents = [100 * each["Positive"] / each[""] for each in counts(tab).values()]
    first, second = np.reshape(percents, (2, 3))

    asked = {"by": "arm", "measure": "percent_of_parent"}
    question = tab.do("compare", **asked, options={})["question"]
    truths = stats.ttest_rel(second, first), stats.ttest_ind(second, first, equal_var=False)
    for choice, truth in zip(question["choices"], truths, strict=True):
        made = tab.do("compare", **asked, options=choice["options"], format="csv")["file"]
        (row,) = pd.read_csv(io.BytesIO(download(tab, made))).itertuples()
        assert (row.p_value, row.group) == (pytest.approx(truth.pvalue), "'=B")

    asked = {"measures": ["percent_of_parent"], "wide": True}
    question = tab.do("table", **asked, options={"subtract": {"arm": ["A"]}})["question"]
    assert question["choices"][0]["words"] == "Use the control with the same cage"
    rows = tab.do("table", **asked, options=question["choices"][0]["options"])["rows"]
    excess = [row[rows["header"].index("Positive")] for row in rows["cells"]]
    assert excess == pytest.approx([0, 0, 0, *(second - first)])

    nobody = {"where": {"arm": ["A"]}, "exclude": {"arm": ["A"]}}
    assert "--" not in tab.attempt("table", **asked, options=nobody)[1]["error"]
    for kind in ("events", "histograms", "markers"):
        made = tab.do("figure", kind=kind, markers=["FL2-A"], sample="s1", format="svg")["file"]
        assert b"FL2-A</text>" in download(tab, made)


@given(st.text(max_size=30))
def test_an_upload_stays_in_its_own_folder_under_any_name(tmp_path_factory, stem):
    uploads = Uploads(tmp_path_factory.mktemp("run"))
    numbers = [uploads.receive("table", f"{stem}.csv", 1, None, 0, each) for each in (b"a", b"b")]
    assert [uploads[each].read_bytes() for each in numbers] == [b"a", b"b"]
    assert {uploads[each].resolve().parents[1] for each in numbers} == {uploads.folder.resolve()}


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [("a.csv", 21 << 20, "limit is 20 MB"), ("a.pdf", 9, "ends in .csv"), ("a.csv", 0, "empty")],
)
def test_a_wrong_upload_is_refused_at_its_first_part(tmp_path, name, size, cause):
    with pytest.raises(gw.InputError, match=cause):
        Uploads(tmp_path).receive("table", name, size, None, 0, b"")
    assert not list(tmp_path.iterdir())


def test_a_pattern_starts_a_run_that_is_named_after_its_folder(
    open_app, raw, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert open_app(raw / "s1*.fcs").server.run.name == "raw-run"


def test_advice_names_a_page_and_leaves_names_alone():
    assert for_the_page("a--b has none. Give one with --metadata.") == (
        "a--b has none. Give one on the Sample sheet page."
    )
    assert for_the_page("It is done. Leave out --compensation, or stop.") == "It is done."


def test_a_newcomer_goes_from_raw_files_to_figures(tab, raw, new_page, tmp_path):
    page = new_page(tab.server.address)

    def fetched(name):
        with page.expect_download() as started:
            page.get_by_role("button", name=name, exact=True).click()
        saved(page)
        return started.value.path()

    page.get_by_role("link", name="Compensate, if the files need it").click()
    blank = shutil.copy(raw / "Unstained.fcs", tmp_path / "blank.fcs")
    page.get_by_label("Upload controls").set_input_files(blank)
    button(page, "Make a matrix from 5 controls").click()
    expect(page.get_by_alt_text("Each control, before and after")).to_be_visible()
    matrix = pd.read_csv(fetched("Download the matrix"), index_col=0)
    np.testing.assert_allclose(matrix, SPILLOVER, atol=0.005)
    button(page, "Apply to 6 samples").click()
    button(page, "Next: Clean up").click()
    expect(button(page, "Clean up 6 samples")).to_be_disabled()
    page.get_by_label("Viability dye").select_option("FL3-A")
    button(page, "Clean up 6 samples").click()
    button(page, "Next: Draw gates").click()

    expect(page.get_by_role("heading", name="New plot of Live")).to_be_visible()
    expect(page.locator(".workbench .title")).to_have_text(["FL1-A", "FL2-A"])
    button(page, "Rectangle").click()
    (left, top), (right, bottom) = at(page, 0.01, 0.99), at(page, 0.99, 0.6)
    drag(page, (left, top), by=(right - left, bottom - top))
    name_it(page, "Positive")
    button(page, "Gate the rest").click()
    expect(page.locator(".steps .done")).to_have_count(3)
    saved(page)

    page.locator(".steps").get_by_text("Sample sheet").click()
    (tmp_path / "sheet.csv").write_text(SHEET.replace("s6.fcs", "<b>s6</b>"))
    page.get_by_label("Upload a sheet").set_input_files(tmp_path / "sheet.csv")
    expect(page.locator("main .warning")).to_contain_text(["(1): s6", "(1): <b>s6</b>"])
    page.get_by_label("arm of s6").click()
    for key in ("B", "Tab", "c", "2", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("6 of 6 samples described")).to_be_visible()
    expect(page.get_by_label("Undo")).to_have_attribute("title", "Undo: Typed the cage of s6")
    button(page, "Next: Results").click()

    page.get_by_role("link", name="Compare groups").click()
    page.get_by_label("Populations").last.select_option(f"{LIVE}/Positive")
    button(page, "Compare").click()
    button(page, "Samples with the same cage are one donor's").click()
    expect(page.get_by_alt_text("The figure")).to_be_visible()
    (row,) = pd.read_csv(fetched("CSV")).itertuples()
    assert (row.n, row.difference) == (3, pytest.approx(30, abs=3))
    assert pd.read_excel(fetched("Excel"))["p_value"][0] == pytest.approx(row.p_value)
    assert fetched("PDF").read_bytes().startswith(b"%PDF")
    assert "n counts each cage once" in fetched("Report").read_text()

    page.get_by_role("link", name="Figures").click()
    button(page, "Draw the figure").click()
    expect(page.get_by_alt_text("The figure")).to_be_visible()
    assert "Positive" in fetched("SVG").read_text()
