import shutil

import pandas as pd
import pytest

import gatewright as gw


def test_atlas_counts_are_flowjos(data):
    atlas = data / "cohorts/atlas"
    rows = list(gw.apply(atlas / "workspace.wsp", atlas / "samples").rows())
    assert len(rows) == 9 * 24
    assert all(row.matches_stored for row in rows)
    assert sum(row.count == row.stored_count for row in rows) >= 0.98 * len(rows)


@pytest.mark.parametrize(
    "workspace",
    [
        "FlowSOM/gating.wsp",
        "OMIP021/OMIP021_samples_FlowJo.wsp",
        "simple_diamond_example/simple_diamond_example_quad_gate.wsp",
        "simple_diamond_example/test_data_diamond_asinh_rect.wsp",
        "simple_diamond_example/test_data_diamond_biex_rect.wsp",
        "simple_line_example/single_ellipse_51_events.wsp",
    ],
)
def test_counts_are_within_one_percent_of_flowjos(data, workspace):
    path = data / "flowjo" / workspace
    rows = list(gw.apply(path, path.parent).rows())
    assert rows
    assert all(row.matches_stored for row in rows)


def test_a_renamed_file_is_matched_by_its_keywords_and_an_impostor_is_refused(data, tmp_path):
    atlas = data / "cohorts/atlas"
    shutil.copy(atlas / "samples/412C_Ileum_027.fcs", tmp_path / "renamed.fcs")
    shutil.copy(data / "flowjo/OMIP021/Donor1.fcs", tmp_path / "412C_BM_032.fcs")
    gating = gw.apply(atlas / "workspace.wsp", tmp_path)
    assert gating.samples["renamed"].counts["non-B"] == 588
    assert "has 22,999" in gating.failures["412C_BM_032"]


def test_an_unsupported_gate_costs_only_its_branch(data, tmp_path):
    folder = data / "flowjo/OMIP021"
    text = (folder / "OMIP021_samples_FlowJo.wsp").read_text()
    (tmp_path / "a.wsp").write_text(text.replace("gating:RectangleGate", "gating:CurlyQuad"))
    gating = gw.apply(tmp_path / "a.wsp", folder)
    assert set(pd.unique(gating.frequencies()["population"])) == {"Cells", "Debris"}
    assert "CurlyQuad is not supported" in gating.samples["Donor1"].skipped["Cells/CD4+"]
