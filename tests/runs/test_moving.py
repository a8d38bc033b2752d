"""A project that is moved or copied. All files are simulated."""

import shutil
from pathlib import Path

import pytest
from builders import edit_gate, kept
from lxml import etree

import gatewright as gw


@pytest.fixture
def project(cli, flow, tmp_path, monkeypatch):
    """A workspace with a layout of its own, a model from it, and a run of the first week."""
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    for number in range(6):
        path = Path(f"week{number // 3 + 1}/Tube_00{number % 3 + 1}.fcs")
        path.parent.mkdir(exist_ok=True)
        shutil.copy(flow.cohort.file(f"flow0{number + 1}").path, path)
    gw.export(gw.apply(flow, "week1/Tube_00[12].fcs"), "wsp", "study.wsp")
    text = Path("study.wsp").read_text()
    Path("study.wsp").write_text(text.replace("</Workspace>", "<MyLayout/></Workspace>"))
    examples = ["week1/Tube_00[12].fcs", "--gates", "study.wsp"]
    assert cli("train", *examples, "--method", "static", "-o", "model")[0] == 0
    assert cli("predict", "model", "week1", "-o", "run")[0] == 0
    return folder


def folders_read(run):
    return {path.parent.parent.name for path in gw.load_run(run).cohort.paths.values()}


def test_a_study_grows_is_copied_and_is_reviewed_and_exported_from_the_copy(
    cli, project, monkeypatch
):
    assert cli("predict", "model", "week2", "-o", "run")[0] == 0
    assert cli("export", "run", "--to", "wsp", "-o", "gated.wsp")[0] == 0
    copy = shutil.copytree(project, project.with_name("copy"), copy_function=shutil.copyfile)
    monkeypatch.chdir(copy)
    assert folders_read("run") == {"copy"}
    edit_gate("run", "week2_Tube_001", "CD3")
    assert not gw.load_run(project / "run").history
    shutil.rmtree(project)
    assert cli("export", "run", "--to", "wsp", "-o", "gated.wsp")[0] == 0
    exported = etree.parse("gated.wsp")
    assert (len(exported.findall("MyLayout")), len(exported.findall(".//Sample"))) == (1, 6)
    again, run = gw.apply("gated.wsp", ["week1", "week2"]), gw.load_run("run")
    assert [row.stored_count for row in again.rows()] == [row.count for row in run.rows()]
    assert not list(Path("run").glob("*edited*"))


def test_a_moved_project_goes_on_without_gating_again(project, monkeypatch):
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    run = gw.load_model("model").predict(["week1", "week2"], run="run")
    assert (kept(run), len(run.samples)) == (3, 6)
    assert run.provenance.workspace == Path("study.wsp").resolve()


def test_a_copy_never_falls_back_on_the_original(project):
    copy = shutil.copytree(project, project.with_name("copy"))
    (copy / "week1/Tube_002.fcs").unlink()
    assert list(gw.export(gw.load_run(copy / "run"), "labels", copy / "labels")) == ["Tube_002"]


def test_a_run_that_moves_alone_does_not_take_another_projects_files(project):
    other = project.with_name("other")
    shutil.copytree(project / "week2", other / "week1")
    shutil.move(project / "run", other / "run")
    assert folders_read(other / "run") == {"project"}
    edit_gate(other / "run", "Tube_001", "CD3")
    assert folders_read(other / "run") == {"project"}


def test_an_export_says_when_the_workspace_is_gone(cli, project):
    Path("study.wsp").unlink()
    assert "this is a new workspace" in cli("export", "run", "--to", "wsp", "-o", "gated.wsp")[1]


def test_a_model_that_moves_alone_does_not_make_the_run_forget_its_workspace(project, monkeypatch):
    shutil.move("model", project.with_name("model"))
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    run = gw.load_model("../model").predict("week2", run="run")
    assert run.provenance.workspace == Path("study.wsp").resolve()
