"""A real Dask scheduler and two workers, on loopback."""

import json
import logging
import shutil
import socket
import subprocess
import sys
import time

import pytest
from builders import stored
from distributed import Client, LocalCluster

import gatewright as gw


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and the workers' processes."""
    folder = tmp_path_factory.mktemp("dask")
    shared = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    shared += ["--scheduler-file", "scheduler.json"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", "."]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *role, *shared], cwd=folder, stderr=subprocess.DEVNULL
        )
        for role in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        deadline, file = time.monotonic() + 180, folder / "scheduler.json"
        while (
            not (file.exists() and file.read_text().endswith("}")) and time.monotonic() < deadline
        ):
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=180)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def samples(flow, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fcs").mkdir()
    for number in range(12):
        shutil.copy(flow.cohort.file(f"flow0{number % 6 + 1}").path, f"fcs/s{number}.fcs")
    return "fcs"


def test_the_command_writes_the_same_run_as_on_one_machine(
    cli, cluster, short_model, samples, tmp_path
):
    short_model.save("model")
    (tmp_path / "fcs/bad.fcs").write_bytes(b"FCS3.1")
    local = cli("predict", "model", samples, "-o", "local")
    remote = cli("predict", "model", samples, "-o", "far", "--scheduler", cluster[0])
    assert (remote[0], remote[1].replace("far", "local")) == local
    assert "bad.fcs cannot be read" in remote[1]
    assert stored("far") == stored("local")


def test_clean_gives_the_same_run_on_a_cluster(cli, cluster, samples):
    assert cli("clean", "fcs/s[0-3].fcs", "-o", "local")[0] == 0
    assert cli("clean", "fcs/s[0-3].fcs", "-o", "far", "--scheduler", cluster[0])[0] == 0
    assert stored("far") == stored("local")


def test_a_wait_for_a_worker_is_told(samples, monkeypatch):
    monkeypatch.setattr("gatewright.runs.cluster._WATCH_SECONDS", 0.05)
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=False, **local) as empty:
        told = []

        def start_worker(record):
            told.append(record.getMessage())
            empty.scale(1)

        monkeypatch.setattr(logging.getLogger("gatewright"), "filters", [start_worker])
        assert gw.clean("fcs/s0.fcs", scheduler=empty.scheduler_address).samples
    assert told[0].startswith("Waiting for a worker")


def test_a_client_serves_with_shared_gates_and_stays_open(cluster, short_model, samples):
    share = [gw.Share("CD3")]
    with Client(cluster[0]) as client:
        remote = short_model.predict(
            {"a": "fcs/s1.fcs", "b": "fcs/s2.fcs"}, share=share, scheduler=client
        )
        assert client.submit(abs, -1).result() == 1
    assert remote.samples == short_model.predict(remote.cohort, share=share).samples


def test_a_worker_of_another_version_gates_nothing(cluster, short_model, samples):
    def set_version(version):
        import gatewright

        gatewright.__version__ = version

    with Client(cluster[0]) as client:
        workers = sorted(client.scheduler_info()["workers"])
        for odd in workers:
            client.run(set_version, "0.0.1", workers=[odd])
            with pytest.raises(gw.InputError, match=r"a worker has Gatewright 0\.0\.1"):
                short_model.predict(samples, scheduler=client)
            client.run(set_version, gw.__version__, workers=[odd])


def test_a_worker_killed_midway_changes_nothing(cluster, short_model, samples):
    address, workers = cluster

    def progress(task, done, total):
        if done == 2:
            workers[0].kill()

    remote = short_model.predict(samples, scheduler=address, progress=progress)
    assert workers[0].wait() < 0
    assert (remote.samples, remote.failures) == (short_model.predict(samples).samples, {})


def test_an_address_without_a_scheduler_is_named(cli, short_model, samples, monkeypatch, tmp_path):
    monkeypatch.setattr("gatewright.runs.cluster._CONNECT_SECONDS", 0.3)
    short_model.save("model")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        status, printed = cli("predict", "model", samples, "-o", "run", "--scheduler", address)
    assert (status, f"No Dask scheduler answers at {address}" in printed) == (1, True)
    assert not (tmp_path / "run").exists()


def test_marker_statistics_are_those_of_one_machine(cluster, flow, tmp_path):
    gw.save_run(flow, tmp_path / "run")
    there = gw.table(tmp_path / "run", "median:*", scheduler=cluster[0])
    assert there.long.equals(gw.table(flow, "median:*").long)
