import multiprocessing
import os
import pickle
import shutil
from functools import partial

import pytest
from builders import also_elsewhere, dying_elsewhere

import gatewright as gw
from gatewright.runs import executor


@pytest.fixture
def cohort(flow, tmp_path, monkeypatch):
    """Enough samples for two processes, which are then used however short the job."""
    monkeypatch.setattr(executor, "_MIN_SECONDS_FOR_PROCESSES", -1)
    monkeypatch.setattr(executor, "available_cores", lambda: 2)
    for number in range(18):
        shutil.copy(flow.cohort.file(f"flow0{number % 6 + 1}").path, tmp_path / f"{number:02}.fcs")
    (tmp_path / "18.fcs").write_bytes(b"FCS3.1")
    return gw.read_cohort(tmp_path)


def test_processes_give_what_threads_give(cohort, flow_model, monkeypatch, tmp_path):
    pools, in_processes = [], executor.in_processes

    def shared(cohort, work, count):
        pools.append(count)
        return in_processes(
            cohort, partial(also_elsewhere, os.getpid(), tmp_path / "began", work), count
        )

    monkeypatch.setattr(executor, "in_processes", shared)
    apart = flow_model.predict(cohort)
    monkeypatch.setattr(executor, "available_cores", lambda: 1)
    together = flow_model.predict(cohort)
    assert len(pools) == 1
    assert (apart.samples, apart.failures) == (together.samples, together.failures)


def test_the_samples_of_a_process_that_dies_are_done_here(cohort, tmp_path):
    work = partial(dying_elsewhere, os.getpid(), tmp_path / "died")
    outcomes = dict(executor.execute(cohort.select(list(cohort)[:18]), work))
    assert list(outcomes.values()) == [True] * 18


def test_a_pools_worker_starts_no_processes(cohort, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert dict(executor.execute(cohort, len))["17"] == 8000


@pytest.mark.parametrize("command", ["apply", "clean"])
def test_drawn_and_clean_up_gates_are_the_same_in_a_worker(flow, tmp_path, monkeypatch, command):
    def as_a_worker(cohort, work, seconds, scheduler):
        assert seconds
        return cohort.outcomes(pickle.loads(pickle.dumps(work)))

    gw.export(flow, "wsp", tmp_path / "study.wsp")
    job = partial(gw.apply, tmp_path / "study.wsp") if command == "apply" else gw.clean
    cohort = flow.cohort.select(["flow01", "flow02"])
    here = job(cohort)
    monkeypatch.setattr("gatewright.runs.job.execute", as_a_worker)
    assert job(cohort).samples == here.samples != {}
