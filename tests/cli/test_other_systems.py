"""What Windows and macOS bring, as far as it can be imitated here."""

import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from builders import above, stored, template_of, write_tube

import gatewright as gw


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tubes = [write_tube(f"fcs/{n}.fcs", n / 10) for n in range(1, 5)]
    gw.apply(template_of({"IFN-\N{GREEK SMALL LETTER GAMMA}+": above(2000)}), tubes, run="run")
    Path("sheet.csv").write_text("file,group\n1.fcs,a\n2.fcs,a\n3.fcs,b\n4.fcs,b\n")
    return Path("run")


def command(*arguments, **options):
    arguments = [sys.executable, "-m", "gatewright", *arguments]
    return subprocess.run(arguments, stderr=subprocess.PIPE, check=False, **options)


def test_a_console_without_greek_letters(run):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    ended = command("inspect", run, stdout=subprocess.PIPE, env=environment)
    assert (ended.returncode, rb"IFN-\u03b3+" in ended.stdout) == (0, True)


def test_a_closed_pipe_is_no_error_and_loses_no_work(run):
    reading, writing = os.pipe()
    os.close(reading)
    arguments = ["compare", run, "--metadata", "sheet.csv", "--by", "group", "-o", "p.csv"]
    ended = command(*arguments, stdout=writing)
    os.close(writing)
    assert (ended.returncode, ended.stderr, len(gw.load_run(run).results)) == (0, b"", 2)


def test_a_read_only_run_is_read_and_a_change_is_refused_in_plain_words(cli, run, monkeypatch):
    def refuse(lock, timeout):
        raise PermissionError(13, "Permission denied")

    before = stored(run)
    monkeypatch.setattr("filelock.FileLock.acquire", refuse)  # File modes do not bind root.
    assert cli("export", run, "--to", "labels", "-o", "labels")[0] == 0
    assert cli("compare", run, "--metadata", "sheet.csv", "--by", "group", "-o", "p.csv")[0] == 0
    status, printed = cli("remove", run, "1")
    assert (status, "read-only" in printed, stored(run)) == (1, True, before)


@pytest.mark.skipif(
    not Path("/proc/self/maps").exists(), reason="it lists mapped files as Linux does"
)
def test_no_file_stays_mapped_after_its_use(flow, tmp_path):
    folder = shutil.copytree(flow.cohort.file("flow01").path.parent, tmp_path / "fcs")
    (folder / "short.fcs").write_bytes((folder / "flow01.fcs").read_bytes()[:9000])
    run, few = tmp_path / "run", folder / "flow0[1-3].fcs"

    def review():
        with gw.review(run, browser=False) as server:
            return server

    jobs = {
        "train": lambda: gw.train(few, gates=flow),
        "apply": lambda: gw.apply(flow, folder),
        "predict": lambda: results["train"].predict(folder, run=run),
        "export": lambda: gw.export(gw.load_run(run), "wsp", tmp_path / "a.wsp"),
        "again": lambda: gw.apply(tmp_path / "a.wsp", folder),
        "evaluate": lambda: gw.evaluate(results["predict"], truth=flow),
        "validate": lambda: gw.cross_validate(few, gates=flow, method="static"),
        "search": lambda: gw.find_gates(few, gates=flow, target="CD4", max_steps=1, restarts=2),
        "review": review,
    }
    results = {}
    gc.disable()
    try:
        for name, job in jobs.items():
            results[name] = job()
            assert str(folder) not in Path("/proc/self/maps").read_text(), name
    finally:
        gc.enable()
