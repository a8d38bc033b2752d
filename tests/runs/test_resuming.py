import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from builders import kept, stored

import gatewright as gw
from gatewright.runs.run import Run

SAMPLES = 15
# The command line, which says when it has gated three samples, and then waits to be stopped.
STALLING = """
import time
from gatewright.cli.app import main
from gatewright.runs.growing import _Saver

def watch(saver, outcomes, watch=_Saver.watch):
    for done, outcome in enumerate(watch(saver, outcomes), 1):
        yield outcome
        if done == 3:
            print("Stalled", flush=True)
            for _ in range(1200):
                time.sleep(0.1)

_Saver.watch = watch
main()
"""


@pytest.fixture(scope="module")
def study(flow, short_model, tmp_path_factory):
    """A model, a folder of samples, and their table from one go."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "fcs").mkdir()
    for number in range(SAMPLES):
        shutil.copy(flow.cohort.file(f"flow0{number % 6 + 1}").path, folder / f"fcs/s{number}.fcs")
    short_model.save(folder / "model")
    short_model.predict(folder / "fcs", run=folder / "whole")
    return folder


@pytest.fixture
def few(flow, tmp_path):
    return shutil.copytree(flow.cohort.file("flow01").path.parent, tmp_path / "few")


def predicting(study, run, program=("-m", "gatewright"), **options):
    command = [sys.executable, *program, "predict", study / "model", study / "fcs", "-o", run]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def stop_midway(study, run, stop):
    """Send the command a signal when it has gated three samples."""
    process = predicting(
        study,
        run,
        ("-c", STALLING),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert any("Stalled" in line for line in process.stdout)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[0]


@pytest.fixture
def run(study, request):
    """Beside the whole run, which it is compared with."""
    return study / f"run{abs(hash(request.node.name))}"


def stopping_at(done):
    def progress(task, now, total):
        if now == done:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_opens_and_ends_the_same(cli, study, run, stop):
    stop_midway(study, run, stop)
    left = gw.load_run(run)
    assert 1 <= len(left.samples) <= 3
    assert len(left.samples) + len(left.unfinished) == SAMPLES
    status, printed = cli("predict", study / "model", study / "fcs", "-o", run)
    assert (status, f"Kept {len(left.samples)} sample" in printed) == (0, True)
    assert stored(run) == stored(study / "whole")


def test_an_unfinished_run_never_passes_for_a_whole_one(cli, short_model, few, run, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        short_model.predict(few, run=run, progress=stopping_at(2))
    assert not (run / "populations.csv").exists()
    status, printed = cli("export", run, "--to", "xlsx", "-o", tmp_path / "a.xlsx")
    assert (status, printed.count("not finished")) == (1, 1)


def test_a_full_disk_loses_nothing(cli, study, run):
    resource = pytest.importorskip("resource")
    gw.load_model(study / "model").predict(study / "fcs/s[0-2].fcs", run=run)
    before = stored(run)
    most = sum((each / "run.sqlite").stat().st_size for each in (run, study / "whole")) // 2
    process = predicting(
        study, run, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
    )
    printed = process.communicate()[0]
    assert (process.returncode, "Make room" in printed, "Traceback" in printed) == (1, True, False)
    assert stored(run) == before
    assert not list(run.rglob("*.partial*"))
    assert cli("predict", study / "model", study / "fcs", "-o", run)[0] == 0
    assert stored(run) == stored(study / "whole")


def test_two_writers_at_once_leave_one_whole_run(study, run):
    processes = [predicting(study, run) for _ in range(2)]
    for process in processes:
        printed = process.communicate()[0]
        assert process.returncode == 0 or "Another Gatewright is writing" in printed
    assert stored(run) == stored(study / "whole")


def test_a_second_writer_is_refused(flow, short_model, few, run, monkeypatch):
    monkeypatch.setattr("gatewright.runs.folder._WAIT_SECONDS", 0)
    with Run(run).locked():
        for write in (lambda: gw.save_run(flow, run), lambda: short_model.predict(few, run=run)):
            with pytest.raises(gw.InputError, match="Another Gatewright"):
                write()


def test_only_new_and_changed_files_are_gated_again(short_model, few, run):
    short_model.predict(few / "flow0[1-5].fcs", run=run)
    changed = few / "flow02.fcs"
    status, content = changed.stat(), changed.read_bytes()
    changed.write_bytes(content[:-36_008] + bytes(36_000) + content[-8:])
    os.utime(changed, ns=(status.st_atime_ns, status.st_mtime_ns))
    again = short_model.predict(few, run=run)
    assert kept(again) == 4
    assert gw.load_run(run).samples == short_model.predict(few).samples


@pytest.mark.parametrize(
    "options", [{"lock": ["CD3"]}, {"populations": ["Single cells"]}, {"share": [gw.Share("CD3")]}]
)
def test_other_settings_gate_everything_again(short_model, few, run, options):
    few = few / "flow0[1-3].fcs"
    short_model.predict(few, run=run)
    again = short_model.predict(few, run=run, **options)
    assert (kept(again), again.samples) == (0, short_model.predict(few, **options).samples)
    assert kept(short_model.predict(few, run=run, **options)) == 3


def test_a_shared_gate_is_placed_again_when_its_group_changes(short_model, few, run):
    share = [gw.Share("CD3")]
    short_model.predict(few / "flow0[12].fcs", run=run, share=share)
    assert (
        short_model.predict(few, run=run, share=share).samples
        == short_model.predict(few, share=share).samples
    )


def test_another_model_is_never_mixed_in_even_if_it_is_stopped(short_model, few, run, other_model):
    short_model.predict(few, run=run)
    before = stored(run)
    with pytest.raises(KeyboardInterrupt):
        other_model.predict(few, run=run, progress=stopping_at(3))
    assert stored(run) == before
    again = other_model.predict(few, run=run)
    assert (kept(again), again.samples) == (3, other_model.predict(few).samples)
    with closing(sqlite3.connect(run / "run.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM models").fetchone() == (1,)


def test_apply_resumes_until_its_gate_file_changes(flow, short_model, few, run, tmp_path):
    gw.save_run(flow, tmp_path / "gates")
    gw.apply(tmp_path / "gates", few, run=run)
    before = stored(run)
    assert kept(gw.apply(tmp_path / "gates", few, run=run)) == 6
    assert stored(run) == before
    gw.save_run(short_model.predict(few), tmp_path / "gates")
    assert kept(gw.apply(tmp_path / "gates", few, run=run)) == 0


def test_a_bad_file_is_tried_again_and_a_total_failure_leaves_no_folder(short_model, few, run):
    content = (few / "flow02.fcs").read_bytes()
    (few / "flow02.fcs").write_bytes(content[:9000])
    assert list(short_model.predict(few / "flow02.fcs", run=run).failures) == ["flow02"]
    assert not run.exists()
    assert list(short_model.predict(few, run=run).failures) == ["flow02"]
    (few / "flow02.fcs").write_bytes(content)
    again = short_model.predict(few, run=run)
    assert (kept(again), again.failures) == (5, {})


@pytest.mark.parametrize(
    ("content", "cause"), [('{"mine": 1}', "damaged"), ('{"format_version": 99}', "later")]
)
def test_a_foreign_or_later_run_is_never_replaced(short_model, few, tmp_path, content, cause):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(gw.InputError, match=cause):
        short_model.predict(few, run=tmp_path)
    assert (tmp_path / "run.json").read_text() == content


def test_a_second_batch_that_is_killed_leaves_the_first_and_ends_the_same(cli, study, run):
    gw.load_model(study / "model").predict(study / "fcs/s[0-2].fcs", run=run)
    before = stored(run)
    stop_midway(study, run, signal.SIGKILL)
    assert Run(run).read_staged()
    assert stored(run) == before
    assert cli("predict", study / "model", study / "fcs", "-o", run)[0] == 0
    assert stored(run) == stored(study / "whole")
