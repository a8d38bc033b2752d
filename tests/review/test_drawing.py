"""Looking at plots and drawing gates, in Chromium."""

import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect
from review.pages import at, button, drag, name_it, saved

import gatewright as gw
from gatewright.gates.frame import Frame
from gatewright.present.panels import HIGHLIGHT
from gatewright.review.windows import Window, widen_window

SQUARE = [(0.3, 0.3), (0.7, 0.3), (0.7, 0.7), (0.3, 0.7)]


@pytest.fixture
def open_tables(open_app, tmp_path, monkeypatch):
    """Starts a run on samples given as columns, and gives a tab on it."""
    monkeypatch.chdir(tmp_path)

    def start(**samples):
        (tmp_path / "tables").mkdir()
        for name, columns in samples.items():
            pd.DataFrame(columns).to_csv(f"tables/{name}.csv", index=False)
        return open_app("tables", output="run")

    return start


@pytest.fixture
def page(tab, new_page):
    """A new plot of flow01's lymphocytes, with an edit that could be undone."""
    tab.shift("flow01", "Lymphocytes", by=0.01)
    return new_page(tab.server.address + "#page=draw&population=Lymphocytes&sample=flow01")


def click(page, *corners):
    for corner in corners:
        page.mouse.click(*at(page, *corner))


def titles(page):
    return page.locator(".workbench .title")


def vertices(page):
    return page.locator(".sketch circle")


def test_a_pile_on_a_log_axis_is_shown_with_whether_the_gate_takes_it(open_tables, new_page):
    random = np.random.default_rng(0)
    cd4 = np.append(random.normal(-200, 30, 300), random.lognormal(8, 0.3, 1700))
    tab = open_tables(only={"CD4": cd4, "CD8": random.lognormal(8, 0.3, 2000)})
    page = new_page(tab.server.address + "#page=draw")
    page.get_by_label("X scale").select_option("log")
    note = page.locator('.workbench [data-edge="x low"] text')
    expect(note).to_have_text("◂ 15% on the edge")
    band, frame = (page.locator(each).bounding_box() for each in (".pile-band", ".frame"))
    pile = (band["x"] + band["width"] / 2 - frame["x"]) / frame["width"]
    assert pile > 0.02, "there is room to draw on either side of it"

    click(page, (pile + 0.005, 0.001), (0.999, 0.001), (0.999, 0.999), (pile + 0.005, 0.999))
    page.keyboard.press("Enter")
    name_it(page, "Cells")
    expect(note).to_contain_text("the gate takes none")
    outside = gw.load_run("run").samples["only"].counts["Cells"]
    drag(page, page.locator(".body"), by=(-6, 0))
    expect(note).to_contain_text("Cells takes all")
    assert gw.load_run("run").samples["only"].counts["Cells"] == outside + 300


def test_no_window_hides_a_cluster_and_a_zoom_says_what_it_leaves_out(open_tables, new_page):
    random = np.random.default_rng(0)
    samples = {
        name: {"CD4": random.normal(2, 0.2, 1000), "CD8": random.normal(2, 0.2, 1000)}
        for name in "abcde"
    }
    samples["d"]["CD8"][:30] += 6  # The shared window is fitted to a, c and e.
    tab = open_tables(**samples)
    tab.draw("a", "", "Cells", "rectangle", [[1, 1], [3, 3]], x="CD4", y="CD8")
    tab.do("copy", sample="a", population="Cells", samples=list("bcde"))
    page = new_page(tab.server.address + "#page=grid&population=Cells")
    expect(page.locator("[data-sample=d] .widened")).to_be_visible()
    expect(page.locator("[data-sample=d] .scale")).to_contain_text("8")
    expect(page.locator(".widened")).to_have_count(1)

    page.get_by_label("Edit d").click()
    expect(page.locator(".workbench .widened")).to_be_visible()
    expect(page.locator(".workbench .pile")).to_have_count(0)
    page.keyboard.press("+")
    expect(page.locator('[data-edge="y high"] text')).to_have_text(
        "3% on the edge ▸the gate takes none"
    )


def test_a_population_is_looked_at_and_back_gated_without_drawing(page, run):
    page.get_by_label("X channel").select_option("SSC-A")
    page.get_by_label("Y channel").select_option("FSC-A")
    page.get_by_label("Y channel").select_option("SSC-A")
    page.get_by_label("Highlight").select_option("Lymphocytes")
    page.reload()
    expect(titles(page)).to_have_text(["FSC-A", "SSC-A"])
    expect(page.locator(".workbench image")).to_have_attribute("href", re.compile("highlight="))

    button(page, "Back-gate").click()
    plot = page.get_by_role("dialog").locator(".plot").last
    address = page.url.partition("#")[0] + plot.locator("image").get_attribute("href")
    pixels = np.array(Image.open(io.BytesIO(page.request.get(address).body())).convert("RGB"))
    coloured = (pixels == list(bytes.fromhex(HIGHLIGHT[1:]))).all(axis=2)
    spots = 400 * np.argwhere(coloured)[:, ::-1] / len(pixels)
    corners = re.split("[ ,]", plot.locator(".gate").get_attribute("points"))
    gate = shapely.Polygon(np.array(corners, float).reshape(-1, 2))
    assert shapely.contains_xy(gate.buffer(6), spots).all()
    assert shapely.MultiPoint(spots).convex_hull.area > gate.area / 2
    assert len(gw.load_run(run).history) == 1


def test_while_drawing_keys_work_on_the_vertices_and_not_on_the_run(page, run):
    click(page, *SQUARE)
    page.keyboard.press("Control+z")
    expect(vertices(page)).to_have_count(3)
    page.keyboard.down("Control")
    for _ in range(8):  # A held key repeats.
        page.keyboard.down("z")
    page.keyboard.up("z")
    expect(vertices(page)).to_have_count(0)
    for _ in range(4):
        page.keyboard.press("y")
    page.keyboard.up("Control")
    expect(vertices(page)).to_have_count(4)
    saved(page)
    assert len(gw.load_run(run).history) == 1

    page.keyboard.press("Escape")
    page.keyboard.press("Control+z")
    expect(page.get_by_text("Edited Lymphocytes on flow01")).to_be_visible()


def test_a_zoom_and_a_cancelled_name_keep_the_vertices(page, tab, run):
    page.get_by_label("X channel").select_option("FSC-A")
    page.get_by_label("Y channel").select_option("SSC-A")
    expect(titles(page)).to_have_text(["FSC-A", "SSC-A"])
    window = tab.get("plot", sample="flow01", parent="Lymphocytes", x="FSC-A", y="SSC-A")
    low, high = np.transpose([(a["low"], a["high"]) for a in window["panel"]["window"]["axes"]])
    click(page, *SQUARE[:3])
    page.keyboard.press("+")
    expect(vertices(page).last).to_have_attribute("cx", re.compile(r"^(200|199\.9)"))
    click(page, (0.1, 0.5))
    page.keyboard.press("Enter")
    button(page, "Cancel").click()
    expect(vertices(page)).to_have_count(4)
    page.keyboard.press("Enter")
    name_it(page, "Kept")
    drawn = (np.array(gw.load_run(run).gate("flow01", "Kept").shape.vertices) - low) / (high - low)
    assert drawn == pytest.approx(np.array([*SQUARE[:3], (0.5, 0.7)]), abs=0.01)


def test_a_crossing_edge_is_shown_at_once_and_the_name_field_has_the_focus(page):
    crossing = page.locator(".crossing")
    click(page, *SQUARE[:3])
    expect(crossing).to_have_count(0)
    page.mouse.move(*at(page, 0.5, 0.1))
    expect(crossing).to_be_visible()
    click(page, (0.5, 0.1))
    page.keyboard.press("Enter")
    expect(page.locator(".hint")).to_contain_text("edges cross")
    expect(page.get_by_role("dialog")).to_have_count(0)

    page.keyboard.press("Control+z")
    click(page, SQUARE[3])
    page.mouse.dblclick(*at(page, *SQUARE[0]), delay=60)
    page.keyboard.type("Square\n")
    expect(page.locator(".counts")).to_contain_text("Square")

    page.locator(".handle.moves").first.hover()
    page.mouse.down()
    page.mouse.move(*at(page, 0.99, 0.5), steps=2)
    expect(crossing).to_be_visible()


def test_a_double_click_makes_one_set_of_quadrants(page, run):
    before, sent = len(gw.load_run(run).strategy), []
    page.on("request", lambda request: "api/draw" in request.url and sent.append(request))
    button(page, "Quadrants").click()
    page.mouse.dblclick(*at(page, 0.5, 0.5))
    expect(page.locator(".counts")).to_be_visible()
    saved(page)
    assert len(sent) == 1
    assert len(gw.load_run(run).strategy) == before + 4


def test_a_side_drawn_past_the_edge_stays_open_until_it_is_dragged_in(page, run):
    page.get_by_label("Y channel").select_option("")
    button(page, "Range").click()
    drag(page, at(page, 0.5, 0.5), by=(page.locator(".frame").bounding_box()["width"] / 1.9, 0))
    name_it(page, "Bright")
    assert gw.load_run(run).gate("flow01", "Bright").shape.high == (np.inf,)
    drag(page, page.locator(".handle").last, by=(-40, 0))
    expect(page.locator(".handle[stroke-dasharray]")).to_have_count(0)
    saved(page)
    assert np.isfinite(gw.load_run(run).gate("flow01", "Bright").shape.high).all()


def test_a_loading_plot_says_so_and_the_tools_fit_a_laptop(page):
    held = []
    expect(page.locator(".workbench .plot")).to_have_attribute("aria-busy", "false")
    page.route("**/density?*", lambda route: held.append(route))
    with page.expect_request("**/density?*"):
        page.get_by_label("X channel").select_option("FSC-A")
    expect(page.locator(".workbench .status")).to_have_text("Loading…")
    page.unroute_all()
    expect(page.locator(".workbench .status")).to_have_count(0)
    expect(page.locator(".workbench image")).to_have_css("image-rendering", "pixelated")

    bar = page.get_by_role("toolbar")
    for width in (1440, 1280):
        page.set_viewport_size({"width": width, "height": 720})
        assert len({each.bounding_box()["y"] for each in bar.get_by_role("button").all()}) == 1
        assert bar.evaluate("bar => bar.scrollWidth <= bar.clientWidth")


def test_mass_data_starts_on_dna_and_goes_on_to_antibodies(open_tables, new_page):
    channels = "Time Pd102Di Y89Di_BC1 Ce140Di_Beads Nd145Di_CD4 Er170Di_CD3 Ir191Di Ir193Di"
    random = np.random.default_rng(0)
    tab = open_tables(only={name: random.gamma(9, 50, 300) for name in channels.split()})
    page = new_page(tab.server.address + "#page=draw")
    expect(titles(page)).to_have_text(["Ir191Di", "Ir193Di"])
    button(page, "Ellipse").click()
    drag(page, at(page, 0.1, 0.1), by=(300, -300))
    name_it(page, "Cells")
    page.get_by_label("New plot of Cells").click()
    expect(titles(page)).to_have_text(["Er170Di_CD3", "Nd145Di_CD4"])


@pytest.mark.parametrize(
    ("file", "clean_up", "markers"),
    [
        ("mass/catalyst_1.fcs", ["Ir191Di", "Ir193Di"], ["Yb173Di", "Ho165Di"]),
        ("mass/helios.fcs", ["Ir191Di", "Ir193Di"], ["Er170Di", "Nd144Di"]),
        ("activation/samples/Activation_1.fcs", ["FSC-A", "SSC-A"], ["Alexa Fluor 488-A", "PE-A"]),
    ],
)
def test_first_axes_of_real_files(data, open_app, tmp_path, file, clean_up, markers):
    (tmp_path / "fcs").mkdir()
    shutil.copy(data / "raw" / file, tmp_path / "fcs" / "only.fcs")
    tab = open_app(tmp_path / "fcs", output=tmp_path / "run")
    first = tab.get("first-axes", sample="only", parent="")
    assert list(first.values()) == clean_up
    tab.draw("only", "", "Cells", "rectangle", [[0, 0], [9, 9]], **first)
    assert list(tab.get("first-axes", sample="only", parent="Cells").values()) == markers


@given(st.integers(0, 999), st.floats(-50, 50), st.integers(25, 400))
def test_a_widened_window_holds_any_cluster(seed, offset, size):
    points = np.random.default_rng(seed).normal(0.5, 0.05, (2, 2000))
    points[seed % 2, :size] += offset
    window = Window((gw.Axis("x"), gw.Axis("y")), Frame((0, 0), (1, 1)))
    frame = widen_window(window, points).frame
    inside = ((frame.low < points.T) & (frame.high > points.T)).all(axis=1)
    assert inside[size:].all()
    assert inside[:size].mean() >= 0.85
