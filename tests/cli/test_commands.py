import shutil
import subprocess
import sys

import pandas as pd
import pytest

import gatewright as gw


@pytest.fixture
def study(flow, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(flow.cohort.file("flow01").path.parent, "samples")
    gw.save_run(flow, "truth")
    return tmp_path


def test_train_predict_evaluate_export_and_inspect(cli, study):
    assert (
        cli("train", "samples/flow0[123].fcs", "--gates", "truth", "-o", "model", "--epochs", 5)[0]
        == 0
    )
    status, printed = cli("predict", "model", "samples", "-o", "run")
    assert (status, "Gated 6 of 6 samples" in printed) == (0, True)
    assert cli("export", "run", "--to", "labels", "-o", "labels")[0] == 0
    table, labels = pd.read_csv("run/populations.csv"), pd.read_csv("labels/flow05.csv")
    assert len(labels) == 8000
    assert labels.sum().tolist() == table[table["sample"] == "flow05"]["count"].tolist()
    assert table["percent_of_parent"].tolist() == pytest.approx(
        100 * table["count"] / table["parent_count"]
    )

    status, printed = cli("evaluate", "run", "--truth", "truth", "-o", "scores.csv")
    assert (status, printed.split()[:5]) == (
        0,
        ["population", "accuracy", "precision", "recall", "F1"],
    )
    assert pd.read_csv("scores.csv")["f1"].mean() > 0.8
    status, printed = cli("inspect", "samples/flow01.fcs", "model", "run")
    assert status == 0
    assert all(text in printed for text in ("8,000 events", "CD45RA x CCR7", "a run of 6 samples"))


def test_one_bad_file_is_named_and_the_rest_are_saved(cli, study):
    broken = study / "samples/flow02.fcs"
    broken.write_bytes(broken.read_bytes()[:9000])
    status, printed = cli("apply", "truth", "samples", "-o", "run")
    assert status == 1
    assert "flow02.fcs cannot be read: it is truncated" in printed
    assert pd.read_csv("run/populations.csv")["sample"].nunique() == 5


def test_a_run_is_not_replaced_by_a_total_failure_or_by_itself(cli, study):
    before = (study / "truth/run.sqlite").read_bytes()
    assert cli("apply", "truth", "samples", "-o", "run")[0] == 0
    assert cli("apply", "run", "missing.fcs", "-o", "truth")[0] == 1
    assert cli("apply", "truth", "samples/flow01.fcs", "-o", "truth")[0] == 1
    assert (study / "truth/run.sqlite").read_bytes() == before


def test_a_rename_is_kept_with_the_run(cli, study):
    (study / "tree.csv").write_text("Parent_Gate,Gate,X_axis,Y_axis\n,T,CD8a,\n")
    (study / "old.csv").write_text("CD8a,T\n0,0\n1,0\n5,1\n6,1\n")
    (study / "new.csv").write_text("CD8\n0\n7\n")
    assert (
        cli("train", "old.csv", "--gates", "tree.csv", "-o", "model", "--method", "static")[0] == 0
    )
    assert "Pass --rename CD8=CD8a" in cli("predict", "model", "new.csv", "-o", "run")[1]
    assert cli("predict", "model", "new.csv", "-o", "run", "--rename", "CD8=CD8a")[0] == 0
    assert gw.load_run("run").mask("new", "T").tolist() == [False, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("predict samples samples -o run", "is not a model"),
        ("apply nowhere.wsp samples -o run", "no file or folder"),
        ("apply truth samples -o samples/flow01.fcs", "is a file"),
        ("apply truth samples -o run --rename CD8", "two parts"),
        ("train samples --gates truth -o model --population CD9", "no population 'CD9'"),
        ("evaluate truth --truth truth -o truth/run.json", "is an input"),
    ],
)
def test_mistakes_get_a_message(cli, study, arguments, cause):
    status, printed = cli(*arguments.split())
    assert (status, cause in printed) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy"}),
        (["apply", "truth", "samples", "-o", "run"], {"torch", "pandas", "matplotlib"}),
        (["predict", "model", "samples", "-o", "run"], {"torch", "pandas", "matplotlib"}),
    ],
)
def test_commands_load_only_what_they_need(study, flow_model, arguments, unwanted):
    flow_model.save("model")
    command = [sys.executable, "-X", "importtime", "-m", "gatewright", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & unwanted
