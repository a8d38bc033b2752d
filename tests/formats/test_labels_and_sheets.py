import datetime
import shutil

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pytest
from builders import XY, blobs, label_tree, mean_f1
from scipy import sparse

import gatewright as gw
from gatewright.formats.fcs.writer import write_sample
from gatewright.formats.label_tables import LabelTable
from gatewright.formats.spillover import read_spillover
from gatewright.gates.labels import LabelTree

FRAME = blobs(0, [(0, 0), (4, 0), (4, 4)], 600)
NAMES = np.select([FRAME["y"] > 2, FRAME["x"] > 2], ["cd4", "T"], "other")
TREE = LabelTree(
    label_tree().source, gw.Strategy([gw.Population("T", "", XY), gw.Population("CD4", "T", XY)])
)


@pytest.mark.parametrize("form", ["frame", "anndata", "sparse", "h5ad"])
def test_one_column_of_names_labels_populations_and_their_ancestors(form, tmp_path):
    values = sparse.csr_matrix(FRAME) if form == "sparse" else FRAME.to_numpy()
    obs = pd.DataFrame({"donor": "d1", "cell type": NAMES}, index=FRAME.index.astype(str))
    source = anndata.AnnData(values, obs, pd.DataFrame(index=["x", "y"]))
    if form == "h5ad":
        source.write_h5ad(tmp_path / "a.h5ad")
    source = {"frame": FRAME.assign(label=NAMES), "h5ad": tmp_path / "a.h5ad"}.get(form, source)
    membership = TREE.membership(gw.read_sample(source))
    assert (membership.mask("T") == (NAMES != "other")).all()
    assert (membership.mask("T/CD4") == (NAMES == "cd4")).all()


def test_raw_fcs_files_with_labels_beside_them_get_scales_and_compensation(flow, tmp_path):
    shutil.copytree(flow.cohort.file("flow01").path.parent, tmp_path, dirs_exist_ok=True)
    gw.export(flow, "labels", tmp_path)
    rows = [
        (flow.strategy.lineage(p.parent)[-1:] or [""])[0:1] + [p.name] + [a.label for a in p.axes]
        for p in flow.strategy
    ]
    pd.DataFrame(rows, columns=["Parent_Gate", "Gate", "X_axis", "Y_axis"]).to_csv(
        tmp_path / "t.csv"
    )
    gating = gw.apply(tmp_path / "t.csv", tmp_path / "flow01.fcs")
    axis = gating.gate("flow01", "CD4").axes[0]
    assert (axis.transform.kind, axis.compensation) == ("logicle", "file")
    assert mean_f1(gating, flow) > 0.995
    (tmp_path / "flow01.csv").write_text("Lymphocytes\n1\n0\n")
    assert "has 2 rows" in gw.apply(tmp_path / "t.csv", tmp_path / "flow01.fcs").failures["flow01"]


def test_usual_scales_and_overriding_them(data):
    def kinds(file, **scales):
        (sample,) = gw.read_cohort(data / "fcs" / file, scales=scales).values()
        return {channel.name: channel.scale.kind for channel in sample.channels}

    mass = kinds("CytoNorm/Gates_PTLG021_Unstim_Control_1.fcs")
    assert [mass[name] for name in ("Time", "Event_length", "Ir191Di")] == [
        "linear",
        "linear",
        "arcsinh",
    ]
    flow = kinds("PeacoQC/111.fcs", **{"*": "arcsinh:150", "ssc-a": "log"})
    assert [flow[name] for name in ("FSC-A", "SSC-A", "B515-A")] == ["linear", "log", "arcsinh"]
    assert kinds("FlowIO/data1.fcs")["FL1-H"] == "log"


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,0.25\n0,1\n",
        "x,y\n1,0.25\n\N{MINUS SIGN}0,1\n",
        ",x,y\nx,1,0.25\ny,0,1\n",
        "Matrix of 2 May\n\n;x :: CD3;y :: CD4;\nx :: CD3;100;25,0;\ny :: CD4;0;100;\n",
        '"x","y"\n"1",1,0.25\n"2",0,1\n',
    ],
)
def test_a_matrix_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "m.csv").write_text(text, encoding="utf-8")
    assert read_spillover(tmp_path / "m.csv") == gw.Spillover(
        ("x", "y"), ("x", "y"), ((1, 0.25), (0, 1))
    )


@pytest.mark.parametrize("rows", ["x,n/a,0.25\ny,0,1", "x,1,0.25\ny,0,1\nTotal,1,1.25"])
def test_a_matrix_with_a_stray_cell_or_row_is_refused(tmp_path, rows):
    (tmp_path / "m.csv").write_text(f"name,x,y\n{rows}\n")
    with pytest.raises(gw.InputError, match=r"m\.csv"):
        read_spillover(tmp_path / "m.csv")


def test_a_given_matrix_replaces_the_files_and_stays_with_the_run(flow, tmp_path):
    names = flow.cohort["flow01"].spillover.detectors
    pd.DataFrame(np.eye(5), columns=names).to_csv(tmp_path / "m.csv", index=False)
    gating = gw.apply(flow, gw.read_cohort(flow.cohort, compensation=tmp_path / "m.csv"))
    gw.save_run(gating, tmp_path / "run")
    uncompensated = gw.load_run(tmp_path / "run").mask("flow01", "CD4")
    assert uncompensated.sum() != flow.mask("flow01", "CD4").sum()
    assert (uncompensated == gating.mask("flow01", "CD4")).all()


@pytest.mark.parametrize(
    "text",
    [
        "name,donor\nA1,d1\nb2,d2\nlost,d3\n",
        "Study 7;\n\nname;donor\nlost;d3\nB2.FCS;d2\n;\nC:\\data\\a1.fcs;d1\n",
        "donor\tname\nd1\tA1.fcs\nd2\tb2.fcs\nd3\tlost\n",
    ],
)
def test_a_sample_sheet_reads_the_same_however_it_was_typed(tmp_path, text):
    (tmp_path / "sheet.csv").write_text(text)
    sheet = gw.read_cohort({"A1": FRAME, "b2": FRAME}, sheet=tmp_path / "sheet.csv").sheet
    assert {name: row["donor"] for name, row in sheet.items()} == {
        "A1": "d1",
        "b2": "d2",
        "lost": "d3",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,donor\nZ9,d1\n", "names none of the samples"),
        ("name,donor\nA1,d1\nA1,d2\n", "line 3"),
        ("A1,d1\n", "no header"),
    ],
)
def test_a_bad_sample_sheet_names_its_fault(tmp_path, text, cause):
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(gw.InputError, match=f"sheet.csv.*{cause}"):
        gw.read_cohort({"A1": FRAME}, sheet=tmp_path / "sheet.csv")


def test_accents_match_however_they_are_encoded(tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "sample,site\nZo\u00eb,Li\u00e8ge\nb,Lie\u0300ge\n", "utf-8"
    )
    samples = dict.fromkeys(["Zoe\u0308", "b"], pd.DataFrame({"x": [1]}))
    cohort = gw.read_cohort(samples, sheet=tmp_path / "sheet.csv")
    assert cohort.column("site") == dict.fromkeys(samples, "Li\u00e8ge")


def test_two_label_tables_beside_a_file_must_agree(flow, tmp_path):
    (tmp_path / "a.fcs").write_bytes(flow.cohort["flow01"].path.read_bytes())
    for name, label in (("a.csv", 0), ("a_labels.csv", 1)):
        pd.DataFrame({"T": [label] * 8000}).to_csv(tmp_path / name, index=False)
    with pytest.raises(gw.InputError, match="differ in the column 'T'"):
        gw.read_sample(tmp_path / "a.fcs").annotations["T"]


CLUSTERS = [["0", "1", "2", "Treg"], ["1,0", "1,1", "1,10", "2"], ["1.1", "1.10", "2", "3"]]


@pytest.mark.parametrize("names", CLUSTERS)
@pytest.mark.parametrize("form", ["beside", "cohort", "events"])
def test_clusters_that_look_like_numbers_keep_their_names(tmp_path, names, form):
    table = pd.DataFrame({"sample": "s", "event_index": range(600), "cluster": names * 150})
    write_sample(tmp_path / "s.fcs", gw.read_sample(FRAME))
    table.to_csv(tmp_path / "s.csv", index=False)
    sample = gw.read_sample(table if form == "events" else tmp_path / "s.fcs")
    if form == "cohort":
        sample = LabelTable.read(tmp_path / "s.csv").attach(sample)
    assert sample.annotations["cluster"].tolist() == names * 150


def test_a_tenth_subcluster_in_a_file_of_events_is_not_the_first(tmp_path):
    names = ["1.1", "1.10", "1.2", "2"] * 50
    levels = ["-0.00", "0.00", "1.10", "1.25"] * 50
    pd.DataFrame({"CD4": levels, "cluster": names}).to_csv(tmp_path / "s.csv", index=False)
    sample = gw.read_sample(tmp_path / "s.csv")
    assert sample.annotations["cluster"].tolist() == names
    assert sample["CD4"] == pytest.approx(list(map(float, levels)))


def test_two_label_columns_of_one_name_are_refused(tmp_path):
    (tmp_path / "labels.csv").write_text("sample,event_index,CD69+,CD69+\ns,0,1,0\n")
    with pytest.raises(gw.InputError, match="two different columns 'CD69"):
        LabelTable.read(tmp_path / "labels.csv")


def excel_file(path, rows, merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_a_merged_cell_stands_for_each_of_its_rows(tmp_path):
    day = datetime.date(2024, 1, 13)
    rows = [["Plate 1"], [], ["file", "group", "day"], ["a", "ill", day], ["b"], ["c", "well"]]
    sheet = excel_file(tmp_path / "sheet.xlsx", rows, ["A1:C2", "B4:B5", "C4:C6"])
    cohort = gw.read_cohort(dict.fromkeys("abc", FRAME), sheet=sheet)
    assert cohort.column("group") == {"a": "ill", "b": "ill", "c": "well"}
    assert set(cohort.column("day").values()) == {"2024-01-13"}
    rows = [["Parent_Gate", "Gate", "X_axis", "Y_axis"], [None, "T", "x", "y"]]
    rows += [["T", "CD4", "x", "y"], [None, "CD8"]]
    tree = gw.read_gates(excel_file(tmp_path / "tree.xlsx", rows, ["A3:A4", "C3:C4", "D3:D4"]))
    assert set(tree.strategy.by_path) == {"T", "T/CD4", "T/CD8"}


def test_a_population_labelled_under_its_name_and_its_path_must_agree():
    labels = FRAME.assign(T=(NAMES != "other") * 1, CD4=(NAMES == "cd4") * 1)
    same = gw.read_sample(labels.assign(**{"T/CD4": labels["CD4"]}))
    assert TREE.membership(same).count("T/CD4") == labels["CD4"].sum()
    with pytest.raises(gw.InputError, match="two different columns of labels for 'T/CD4'"):
        TREE.membership(gw.read_sample(labels.assign(**{"T/CD4": labels["T"]})))
