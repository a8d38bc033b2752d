import shutil

import pandas as pd
import pytest
from lxml import etree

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
        "labkey/advanced-v10.0.5.wsp",
        "labkey/advanced-v10.4.wsp",
        "simple_diamond_example/simple_diamond_example_quad_gate.wsp",
        "simple_diamond_example/test_data_diamond_asinh_rect.wsp",
        "simple_diamond_example/test_data_diamond_asinh_rect2.wsp",
        "simple_diamond_example/test_data_diamond_biex_rect.wsp",
        "simple_line_example/simple_poly_and_rect_v2_poly50.wsp",
        "simple_line_example/single_ellipse_51_events.wsp",
    ],
)
def test_counts_are_flowjos_and_those_of_ellipses_within_one_percent(data, workspace):
    path = data / "flowjo" / workspace
    gating = gw.apply(path, path.parent)
    rows = list(gating.rows())
    assert rows
    assert not any(gated.skipped for gated in gating.samples.values())
    assert all(row.matches_stored for row in rows)
    assert all(row.count == row.stored_count or "ellipse" in row.population for row in rows)


def test_flowjo_7_is_not_called_truncated(data):
    with pytest.raises(gw.InputError, match=r"FlowJo 7\.5\.5 saved it"):
        gw.read_gates(data / "flowjo/labkey/advanced-v7.5.5.wsp")


def test_a_template_made_from_a_workspace_gives_its_stored_counts(data, tmp_path):
    source, file = data / "flowjo/FlowSOM/gating.wsp", data / "flowjo/FlowSOM/68983.fcs"
    document = etree.parse(source)
    document.find("Groups/GroupNode").append(document.find(".//SampleNode/Subpopulations"))
    document.find("SampleList").clear()
    document.write(tmp_path / "a.wspt")
    counts = [row.count for row in gw.apply(tmp_path / "a.wspt", file).rows()]
    assert counts == [row.stored_count for row in gw.apply(source, file).rows()]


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


def test_booleans_and_odd_names_are_read_without_events(data):
    folder = data / "flowjo/8_color_data_set"
    tree = gw.read_gates(folder / "8_color_ICS_boolean_gate_testing.wsp").listed[0].tree
    parent = "Time/Singlets/aAmine-/CD3+/CD4+"
    assert tree.gates[f"{parent}/IL2+-"].gate.shape.complements == (f"{parent}/IL2+",)
    assert tree.gates["Time"].gate.axes[0].gain == pytest.approx(0.01, rel=0.03)
    dotted = gw.read_gates(folder / "8_color_ICS_dot_gate_name.wsp").listed[0].tree
    assert "." in dotted.strategy.short_names.values()


def test_a_new_file_gets_its_groups_gates_but_is_no_example(data):
    path = data / "flowjo/simple_line_example/simple_poly_and_rect.wsp"
    new = pd.DataFrame({"channel_A": [1e5, 1e4], "channel_B": [1.2e5, 1.2e5]})
    gating = gw.apply(path, new)
    assert gating.mask("sample1", "rect1").tolist() == [True, False]
    assert "group's gate" in next(gating.rows()).flags
    with pytest.raises(gw.InputError, match="has no gates for sample1"):
        gw.train(new, gates=path)


def test_other_versions_say_how_to_convert(data, tmp_path):
    (tmp_path / "a.flowjo").write_bytes(b"PK")
    for path in (data / "flowjo/flowjo_mac_xml/A2004Analysis.xml", tmp_path / "a.flowjo"):
        with pytest.raises(gw.InputError, match="Open it in FlowJo 10"):
            gw.read_gates(path)


def test_inspect_finds_the_files_and_shows_stored_beside_recomputed_counts(data, cli):
    status, printed = cli("inspect", data / "cohorts/atlas/workspace.wsp")
    assert status == 0
    assert "Recomputed on 9 samples" in printed
    assert "216 to within 2 events or 1%" in printed
