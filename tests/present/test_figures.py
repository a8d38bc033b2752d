"""Figures for a manuscript, from the API and from `plot`."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from builders import XY, sample_of, template_of
from lxml import etree
from matplotlib.image import imread
from matplotlib.patches import FancyArrowPatch

import gatewright as gw
from gatewright.present.drawing import Dots

DOSES = ["10", "0", "2", "10", "0", "2"]
STIMULI = ["peptide"] * 3 + ["$DMSO$"] * 3


@pytest.fixture(scope="module")
def study(flow):
    cells = zip(flow.samples, DOSES, STIMULI, strict=True)
    sheet = {name: {"dose": dose, "stimulus": stimulus} for name, dose, stimulus in cells}
    return replace(flow, cohort=flow.cohort.with_sheet(sheet))


@pytest.fixture(scope="module")
def plain():
    """Two samples on axes that show their values as they are, with gates of several kinds."""
    rng = np.random.default_rng(0)
    columns = {"a": rng.normal(50, 9, (3, 600)), "b": rng.normal(70, 9, (3, 400))}
    gates = {
        "wedge": gw.Gate(gw.Polygon(((20, 20), (90, 20), (20, 60))), XY),
        "high": gw.Gate(gw.Rectangle((60,), (np.inf,)), XY[1:]),
        "none": gw.Gate(gw.Rectangle((500,), (600,)), (gw.Axis("z"),)),
    }
    samples = {n: sample_of(n, x=x, y=y, z=z) for n, (x, y, z) in columns.items()}
    return gw.apply(template_of(gates), samples), columns


def texts(holder):
    return [" ".join(text.get_text().split()) for text in holder.texts]


def dots_of(plot):
    return next(each for each in plot.artists if isinstance(each, Dots))


def test_events_are_binned_as_numpy_bins_them_and_painted_where_they_lie(plain):
    gating, columns = plain
    ranges = {"z": (0, 120), "x": (10, 130)}
    figure = gw.plot_events(gating, None, "z", "x", samples="b", ranges=ranges, style="dots")
    (plot,), (x, _, z) = figure.axes, columns["b"]
    counts = dots_of(plot).density.counts
    expected, *_ = np.histogram2d(x, z, len(counts), [ranges["x"], ranges["z"]])
    assert np.abs(counts - expected).sum() <= 2
    picture = imread(io.BytesIO(figure._repr_png_()))[::-1, :, 0]
    across, up = plot.transData.transform(np.c_[z, x]).astype(int).T
    assert (picture[up, across] < 0.3).mean() > 0.97


def test_gates_on_the_axes_are_drawn_in_either_order_with_their_true_share(plain):
    gating, columns = plain
    (plot,) = gw.plot_events(gating, None, "y", "x", samples="a").axes
    wedge, high = (patch.get_xy() for patch in plot.patches)
    assert wedge[:3] == pytest.approx(np.array([(20, 20), (20, 90), (60, 20)]))
    assert high[:, 0].min() == pytest.approx(60)
    assert high[:, 1].min() < plot.get_ylim()[0]
    assert texts(plot)[1] == f"high {(columns['a'][1] >= 60).mean():.1%}"


def test_on_another_scale_an_outline_curves_to_hold_the_same_events(plain):
    gating, columns = plain
    (plot,) = gw.plot_events(gating, gate="wedge", samples="a", scales={"x": "log"}).axes
    x, y, _ = columns["a"]
    inside = plot.patches[0].get_path().contains_points(np.c_[gw.Log().forward(x), y])
    assert (inside == gating.mask("a", "wedge")).all()


def test_a_grid_follows_the_sheet_and_shares_its_axes(study):
    figure = gw.plot_events(study, gate="CD4", rows="stimulus", columns="dose")
    assert texts(figure) == ["CD3", "dose 0", "dose 2", "dose 10", "peptide", "$DMSO$"]
    ordered = sorted(figure.axes, key=lambda p: (-round(p.bbox.y0), p.bbox.x0))
    assert [plot.get_title("left")[-1] for plot in ordered] == list("231564")
    assert len({(plot.get_xlim(), plot.get_ylim()) for plot in figure.axes}) == 1


def test_replicates_each_get_a_plot_and_where_sets_the_order(study):
    figure = gw.plot_events(study, "CD3", "CD4", columns="dose", where={"Dose": [10, 0]})
    assert texts(figure) == ["CD3", "dose 10", "dose 0"]
    assert len({plot.bbox.bounds for plot in figure.axes}) == 4


def test_histograms_are_centred_on_each_sample_and_give_the_share_above_a_threshold(plain):
    gating, columns = plain
    figure = gw.plot_histograms(gating, None, "y")
    for line, (_, y, _) in zip(figure.axes[0].lines, columns.values(), strict=True):
        places, heights = line.get_data()
        assert np.average(places, weights=heights + 0.5) == pytest.approx(y.mean(), abs=0.2)
        assert f"n = {len(y)}; high {(y >= 60).mean():.1%}" in texts(figure)


def test_a_strategy_has_an_arrow_into_each_plot_but_the_first(flow):
    figure = gw.plot_strategy(flow, "flow01", style="contours")
    titles = [plot.get_title("left") for plot in figure.axes]
    assert titles == ["All events", "Lymphocytes", "Single cells", "CD3", "CD4", "CD8"]
    arrows = [each for each in figure.artists if isinstance(each, FancyArrowPatch)]
    assert len(arrows) == 5
    for arrow in arrows:
        route = arrow.get_path().to_polygons(figure.transFigure, closed_only=False)[0]
        boxes = [shapely.box(*plot.bbox.extents) for plot in figure.axes]
        assert not shapely.intersects(shapely.LineString(route), boxes).any()


def test_a_boolean_population_has_an_arrow_from_each_operand_and_one_to_its_plot():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["x", "y"])
    x, y = gw.Axis("x"), gw.Axis("y")
    gates = {
        "both": gw.Gate(gw.Boolean("and", ("right",), ("up",))),
        "both/far": gw.Gate(gw.Rectangle((1,), (9,)), (x,)),
        "right": gw.Gate(gw.Rectangle((0,), (9,)), (x,)),
        "up": gw.Gate(gw.Rectangle((0,), (9,)), (y,)),
    }
    figure = gw.plot_strategy(gw.apply(template_of(gates), {"s": frame}), "s")
    assert [plot.get_title("left") for plot in figure.axes][2:] == ["both", "both"]
    share = 100 * ((frame.x >= 0) & (frame.y < 0)).mean()
    assert figure.axes[2].texts[0].get_text() == f"right and not up\n\n{share:.1f}% of All events"
    assert sum(isinstance(each, FancyArrowPatch) for each in figure.artists) == 3


def test_the_marker_map_is_pandas_median_of_medians_and_blank_without_events(plain):
    gating, columns = plain
    tables = [pd.DataFrame(each.T, columns=list("xyz")) for each in columns.values()]
    median = pd.DataFrame([table[table.y >= 60].median() for table in tables]).median()
    low, high = (pd.DataFrame([t.quantile(q) for t in tables]).median() for q in (0.01, 0.99))
    cells = gw.plot_markers(gating, ["high", "none"]).axes[0].collections[0].get_array()
    assert cells[0].tolist() == pytest.approx(((median - low) / (high - low)).tolist())
    assert cells.mask[1].all()


@pytest.mark.parametrize("style", ["pseudocolour", "contours"])
def test_an_empty_population_is_an_empty_plot(plain, style):
    figure = gw.plot_events(plain[0], "none", "x", "y", samples="a", style=style)
    assert figure.axes[0].get_title("right") == "n = 0"
    assert figure._repr_png_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "CD44"}, "marker or channel 'CD44'. Closest: 'CD4'"),
        ({"x": "CD4", "where": {"dose": 5}}, "Choose from 0, 2 and 10"),
        ({"x": "CD4", "gate": "CD8"}, "own parent and axes"),
        ({"x": "CD4", "ranges": {"CD8": (0, 1)}}, "the axes are CD4"),
        ({"x": "CD4", "ranges": {"CD4": (9, 1)}}, "lower number to a higher"),
        ({"x": "CD4", "style": "zebra"}, "Choose pseudocolour"),
    ],
)
def test_a_mistake_is_named(study, options, message):
    with pytest.raises(gw.InputError, match=message):
        gw.plot_events(study, samples="flow01", **options)


def test_the_command_writes_editable_text_and_replaces_only_its_own_file(cli, study, tmp_path):
    gw.save_run(study, run := tmp_path / "run")
    svg, pdf = tmp_path / "a.svg", tmp_path / "a.pdf"
    command = ("plot", run, "--gate", "CD4", "--where", "dose=0", "--columns", "stimulus")
    assert cli(*command, "--label", "CD4=CD4 <PE>", "-o", svg)[0] == 0
    page = etree.parse(svg)
    assert {"$DMSO$", "CD4 <PE>", "10⁴"} <= {each.text for each in page.iter("{*}text")}
    assert len(list(page.iter("{*}image"))) == 2
    assert cli("plot", run, "--kind", "markers", "-o", pdf)[0] == 0
    assert b"/CIDFontType2" in pdf.read_bytes()
    svg.write_text("edited")
    assert "would be lost" in cli(*command, "-o", svg)[1]
    assert svg.read_text() == "edited"
    assert "--by goes with --kind histograms" in cli(*command, "--by", "dose", "-o", pdf)[1]
    assert "--sample flow01" in cli("plot", run, "--kind", "strategy", "-o", pdf)[1]


def test_a_file_without_marker_names_is_shown_under_the_cohorts(data):
    atlas = data / "cohorts/atlas"
    files = [atlas / f"samples/{name}.fcs" for name in ("412C_Ileum_027", "423_Donor_Lung_032")]
    gating = gw.apply(atlas / "workspace.wsp", files)
    (plot,) = gw.plot_events(gating, "T cells", "CD8", "CD4", samples="412C_Ileum_027").axes
    assert (plot.get_xlabel(), len(plot.patches)) == ("CD8", 4)


def test_the_example_in_the_manual_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/figures.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert (tmp_path / "t-cells.pdf").read_bytes().startswith(b"%PDF")


def test_every_conformance_gate_is_drawn_on_its_own_kind_of_axes(data):
    (file,) = (data / "gatingml").rglob("data1.fcs")
    gating = gw.apply(data / "gatingml/gml/gml_all_gates.xml", file)
    for name in ("Ellipse1", "ScaleRange6c", "RatRange1"):
        (plot,) = gw.plot_events(gating, gate=name).axes
        assert any(text.startswith(f"{name} ") for text in texts(plot))
