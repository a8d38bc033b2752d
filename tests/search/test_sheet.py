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
        assert (purity, yield_) == pytest.approx((both / kept, both / wanted), abs=2e-3)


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
