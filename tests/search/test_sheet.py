"""What the operator is given must be true of the gates."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw
from gatewright.present import sort_sheet
from gatewright.search.ranges import within


@pytest.fixture(scope="module")
def searched(flow, tmp_path_factory):
    cohort = flow.cohort.select(list(flow.cohort)[:3])
    found = gw.find_gates(cohort, target="CD8 naive", gates=flow, parent="Single cells", restarts=2)
    folder = tmp_path_factory.mktemp("search")
    gw.save_search(found, folder)
    return found, folder


def test_each_steps_figures_are_a_recount_with_samples_counted_equally(searched, flow):
    found, folder = searched
    rows = pd.read_csv(folder / "steps.csv")
    for path, purity, yield_ in zip(
        found.step_paths["CD8 naive"], rows["purity"], rows["yield"], strict=True
    ):
        shares = []
        for name in found.samples:
            kept, truth = found.mask(name, path), flow.mask(name, "CD8 naive")
            parent = flow.mask(name, "Single cells").sum()
            shares.append(np.array([(kept & truth).sum(), kept.sum(), truth.sum()]) / parent)
        both, kept, wanted = np.mean(shares, axis=0)
        assert (purity, yield_) == pytest.approx((both / kept, both / wanted))


def test_the_sheet_has_the_parent_gates_and_plain_vertices_within_the_range(searched):
    found, folder = searched
    target = found.targets["CD8 naive"]
    pages = list(sort_sheet._pages(target, found, sort_sheet._parent_rows(found)))
    titles = [plot.get_title() for page in pages for plot in page.axes]
    assert [title.split("\n")[0] for title in titles[:3]] == [
        "Parent gate: Lymphocytes",
        "Parent gate: Single cells",
        "CD8 naive, step 1",
    ]
    assert f"purity {target.by_step[0].purity:.1%}" in titles[2]
    text = " ".join(each.get_text() for page in pages for each in page.texts)
    assert "held-out samples" in text
    assert "e+" not in text.replace(target.phenotype, "")
    vertices = pd.read_csv(folder / "vertices.csv")[["x_value", "y_value"]]
    assert vertices.abs().to_numpy().max() == 262_144
    assert (folder / "sort_sheet_CD8_naive.pdf").is_file()


def sheet_text(found, name):
    pages = sort_sheet._pages(found.targets[name], found, sort_sheet._parent_rows(found))
    return " ".join(each.get_text() for page in pages for each in page.texts)


def test_parent_gates_are_those_that_an_operator_can_enter(flow):
    tree, sample = gw.Tree(), flow.cohort["flow01"]
    tree.range("Early", "Time", high=1e6)
    tree.polygon("Cells", "FSC-A", "SSC-A", [(2e4, -5e3), (4e5, -5e3), (2e4, 3e5)], parent="Early")
    tree.rectangle("Bright", {"CD4": (1500, 5e5), "CD3": (900, None)}, parent="Cells")
    tree.boolean("Dim", none_of="Bright", parent="Cells")
    target = flow.mask("flow01", "CD8")
    found = gw.find_gates(sample, target=target, gates=tree, parent="Dim", max_steps=1, restarts=2)
    cells, bright = (
        sort_sheet.in_instrument_units(row.shape, row.axes)
        for row in sort_sheet._parent_rows(found)
    )
    assert cells.max() == pytest.approx(262_144)
    assert bright[:, 0].max() == pytest.approx(262_144)
    inside = shapely.intersects_xy(shapely.Polygon(cells), sample["FSC-A"], sample["SSC-A"])
    assert (inside == found.mask("flow01", "Cells")).all()
    text = sheet_text(found, "target")
    assert "Do not draw Early" in text
    assert "Dim is: not Bright" in text


def test_the_last_step_is_counted_before_a_purer_target_takes_its_events():
    rng = np.random.default_rng(0)
    ring = rng.normal(0, 1, (1500, 2))
    clusters = np.where(np.hypot(*ring.T) < 0.7, "core", "rim")
    events = pd.DataFrame(np.vstack([ring, rng.normal(9, 1, (500, 2))]), columns=["a", "b"])
    events["cluster"] = [*clusters, *["other"] * 500]
    found = gw.find_gates(events, target="cluster=*", max_steps=1, restarts=2)
    rim, is_rim = found.targets["rim"], events["cluster"] == "rim"
    for path, quality in (found.step_paths["rim"][-1], rim.by_step[-1]), ("rim", rim.fitted):
        assert quality.purity == pytest.approx(is_rim[found.mask("sample1", path)].mean())
    assert rim.fitted.purity > rim.by_step[-1].purity + 0.1
    assert f"leaves {rim.fitted.purity:.1%}" in " ".join(rim.summary)


def test_steps_are_counted_on_all_events_where_the_search_sees_a_subsample():
    rng = np.random.default_rng(0)
    is_target = np.arange(30_000) < 20_000
    events = pd.DataFrame(rng.normal(is_target, 1, (2, 30_000)).T, columns=["a", "b"])
    found = gw.find_gates(events, target=is_target, max_steps=1, restarts=2)
    target, kept = found.targets["target"], found.mask("sample1", "target")
    assert len(target.pool.labels) < len(events)
    assert target.by_step[-1][:2] == pytest.approx((is_target[kept].mean(), kept[is_target].mean()))
    assert target.abundance == pytest.approx(2 / 3)


def test_shifted_samples_get_a_count_of_the_printed_vertices_too():
    rng = np.random.default_rng(0)
    is_target = np.arange(600) < 200
    tables = [
        pd.DataFrame({"a": rng.normal(4 * is_target + shift, 0.6), "b": rng.normal(size=600)})
        for shift in (-1.2, 0, 1.2)
    ]
    samples = [each.assign(kind=is_target) for each in tables]
    found = gw.find_gates(samples, target="kind=1", max_steps=1, restarts=2)
    printed = shapely.Polygon(found.targets["1"].polygons[0].vertices)
    inside = shapely.intersects_xy(printed, pd.concat(tables).to_numpy())
    purity = np.tile(is_target, 3)[inside].mean()
    assert f"Unmoved on every sample: purity {purity:.1%}" in sheet_text(found, "1")


def test_the_sheet_says_where_a_gate_holds_the_events_beyond_an_axis():
    axes = [gw.Axis("CCR7", limits=(-10, 500)), gw.Axis("CD4")]
    row = sort_sheet._Row(None, axes, gw.Polygon([(5, 0), (500, 0), (500, 90)]))
    text = " ".join(sort_sheet._vertex_lines(row)[0])
    assert text.count("include events") == text.count("include events beyond 500") == 1


def test_sheets_of_alike_targets_get_their_own_files():
    names = sort_sheet.sheet_names(SimpleNamespace(targets=["../a b", "A/B", "a_b_2", "$"]))
    assert len({name.casefold() for name in names.values()}) == 4
    assert not any("/" in name for name in names.values())


@given(st.floats(-1e9, 1e9))
def test_numbers_are_plain_and_close(number):
    text = sort_sheet.plain(number)
    assert "e" not in text
    assert float(text) == pytest.approx(number, rel=1e-4, abs=1e-6)


@given(st.integers(0, 1000))
def test_a_gate_within_a_range_is_its_intersection_with_that_box(seed):
    rng = np.random.default_rng(seed)
    hull = shapely.multipoints(np.vstack([rng.normal(0, 2, (6, 2)), np.eye(2) / 2])).convex_hull
    clipped = within(shapely.get_coordinates(hull)[:-1], np.array([[-1, -1], [1, np.inf]]))
    expected = hull & shapely.box(-1, -1, 1, 99)
    assert (shapely.Polygon(clipped.vertices) ^ expected).area < 1e-9


def test_the_heat_map_has_every_cluster_with_the_target_first():
    rng = np.random.default_rng(0)
    clusters = rng.choice([1, 2, 10], 900)
    events = pd.DataFrame(rng.normal(clusters, 0.1, (2, 900)).T, columns=["a", "b"])
    found = gw.find_gates(events.assign(cluster=clusters), target="cluster=2")
    medians = found.cluster_medians()
    assert list(medians.index) == ["2", "1", "10"]
    expected = events.groupby(clusters).median().loc[[2, 1, 10]]
    assert medians.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)
