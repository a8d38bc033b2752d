import hashlib
from dataclasses import replace

import numpy as np
import pytest
from builders import XY, blobs, template_of
from lxml import html

import gatewright as gw
from gatewright.present.sections import sample_plots

EVIL = '<script>alert("x")</script>'


def page_of(gating, path, **options):
    assert gw.report(gating, path, **options) == {}
    return html.parse(path).getroot()


def test_the_page_is_offline_and_holds_every_gate_count_and_checksum(flow, tmp_path):
    gw.save_run(flow, tmp_path / "truth")
    gating = gw.train(flow.cohort.select(["flow01"]), gates=tmp_path / "truth").predict(flow.cohort)
    page = page_of(gating, tmp_path / "a.html")
    assert all(link.startswith(("data:", "#")) for link in page.xpath("//@href | //@src"))
    plots = page.get_element_by_id("sample-flow03")
    assert len(plots.xpath(".//polygon[@stroke]")) == len(plots.find_class("manual")) == 7
    cells = page.xpath("//table[@class='heat']/tbody/tr[1]/td/text()")
    expected = gating.frequencies().query("sample == 'flow01'")["percent_of_parent"]
    assert [float(cell) for cell in cells[1:]] == pytest.approx(expected.tolist(), rel=0.005)
    assert (
        hashlib.sha256(flow.cohort["flow02"].path.read_bytes()).hexdigest() in page.text_content()
    )
    assert str(tmp_path) not in page.text_content()
    assert page.xpath("//h3/text()") == ["CD4 naive", "CD8 naive"]


def test_names_stay_text_everywhere(tmp_path):
    name = EVIL.replace("/", "")
    axes = (gw.Axis("x", EVIL),)
    gating = gw.apply(
        template_of({name: gw.Gate(gw.Rectangle((0,), (np.inf,)), axes)}),
        {EVIL: blobs(0, [(0, 0)])},
    )
    gating = replace(
        gating, results={EVIL: gw.Table.of([EVIL], [[EVIL]], EVIL)}, failures={"a": EVIL}
    )
    page = page_of(gating, tmp_path / "a.html", title=EVIL)
    assert page.xpath("//script") == []
    assert page.findtext(".//h1") == EVIL
    assert "<script" not in gating._repr_html_()


def test_a_missing_file_costs_only_its_own_plots(tmp_path):
    for name in "ab":
        blobs(0, [(0, 0)]).to_csv(tmp_path / f"{name}.csv", index=False)
    gating = gw.apply(template_of({"g": gw.Gate(gw.Rectangle((0, 0), (1, 1)), XY)}), tmp_path)
    (tmp_path / "a.csv").unlink()
    assert list(gw.report(gating, tmp_path / "a.html")) == ["a"]
    assert html.parse(tmp_path / "a.html").xpath("//div[@class='plots']/@id") == ["sample-b"]


@pytest.mark.parametrize(("to", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_pictures_save_as_vector_files(flow, tmp_path, to, start):
    gw.export(replace(flow, samples={"flow01": flow.samples["flow01"]}), to, tmp_path)
    assert (tmp_path / f"flow01.{to}").read_bytes().startswith(start)


def test_back_gating_and_the_heat_map_are_figures(flow):
    figure = gw.plot_backgating(flow, "flow01", "CD8 naive")
    assert [len(plot.lines[0].get_xdata()) for plot in figure.axes] == [
        flow.mask("flow01", "CD8 naive").sum()
    ] * 5
    assert gw.plot_frequencies(flow).axes[0].images[0].get_array().shape == (6, 7)


@pytest.mark.parametrize("name", ["run.json", "populations.csv"])
def test_a_report_never_replaces_its_run(flow, name, tmp_path):
    gw.save_run(flow, tmp_path)
    with pytest.raises(gw.InputError, match="part of a run"):
        gw.report(gw.load_run(tmp_path), tmp_path / name)


def test_a_study_too_large_for_a_page_says_which_plots_it_lacks(flow, tmp_path, monkeypatch):
    monkeypatch.setattr(sample_plots, "_MAX_PLOTS", 2 * len(flow.strategy.plots))
    page = page_of(flow, tmp_path / "a.html")
    assert len(page.find_class("plots")) == 2
    assert page.text_content().count("not on this page") == len(flow.samples) - 2
    for path in flow.cohort.paths.values():
        assert hashlib.sha256(path.read_bytes()).hexdigest() in page.text_content()
