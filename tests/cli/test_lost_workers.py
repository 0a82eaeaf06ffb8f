"""A cluster that goes away ends the command with one message."""

import threading

import pytest

from mathlib.accuracy.running import workers

distributed = pytest.importorskip("distributed")

WAITS = """
import pathlib, time
def f(x):
    pathlib.Path(__file__).with_name("begun").touch()
    time.sleep(1)
    return x
"""


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr(workers, "_WAIT_FOR_WORKER_SECONDS", 1)
    monkeypatch.setattr(workers, "_POLL_SECONDS", 0.1)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    quick = pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "1s"})
    with quick, distributed.LocalCluster(n_workers=0, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_no_worker_ever_comes(command_line, cluster):
    status, _, errors = command_line(f"report exp --target cpu --cluster {cluster.scheduler_address}")
    assert (status, len(errors.splitlines()), "has had no worker" in errors) == (2, 1, True)


@pytest.mark.parametrize(("lost", "message"), [("scheduler", "was lost"), ("workers", "has had no worker")])
def test_a_loss_during_the_run(command_line, cluster, write, tmp_path, lost, message):
    write("k.py", WAITS)
    cluster.scale(1)
    cluster.wait_for_workers(1)

    def lose():
        while not (tmp_path / "begun").exists() and not ended.wait(0.02):
            pass
        cluster.sync(cluster.scheduler.close) if lost == "scheduler" else cluster.scale(0)

    ended, thread = threading.Event(), threading.Thread(target=lose)
    thread.start()
    try:
        status, _, errors = command_line(
            f"report k.py:f --against fabs --target cpu --cluster {cluster.scheduler_address}"
        )
    finally:
        ended.set()
        thread.join()
    assert (status, message in errors, "--resume" in errors, "Traceback" in errors) == (2, True, True, False)
