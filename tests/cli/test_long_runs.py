"""However a run is shared out or broken off, its report is the same."""

import json
import signal
import subprocess
import sys

import pytest

from mathlib.cli import main

# While the file `trap` exists, the first process to see 400,000 inputs removes it and stops as it says.
CANDIDATE = """
import pathlib, signal
import numpy as np
TRAP, seen = pathlib.Path(__file__).with_name("trap"), 0
def rough(x):
    global seen
    seen += len(x)
    if seen > 400_000 and TRAP.exists():
        number = int(TRAP.read_text())
        TRAP.unlink()
        signal.raise_signal(number)
    return np.exp2(x * np.float32(1.442695))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("long_runs")
    (path / "own.py").write_text(CANDIDATE)
    return path


@pytest.fixture(scope="module")
def command(folder):
    return [
        "report",
        f"{folder}/own.py:rough",
        "--against",
        "exp",
        "--target",
        "cpu",
        "--budget",
        "2^20",
        "--seed",
        "7",
    ]


@pytest.fixture(scope="module")
def expected(folder, command):
    assert main([*command, "-o", f"{folder}/one.json"]) == 0
    return (folder / "one.json").read_text()


def in_a_process(*arguments):
    """As from a terminal: a suite started in the background would otherwise pass on its ignoring of SIGINT."""
    start = "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler); runpy.run_module"
    command = [sys.executable, "-c", f"{start}('mathlib', run_name='__main__')", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_two_jobs(command, expected):
    assert in_a_process(*command, "--jobs", "2", "--format", "json").stdout == expected


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_a_stopped_run_resumes(folder, command, expected, tmp_path, stop, status):
    (folder / "trap").write_text(str(stop.value))
    path = tmp_path / "report.json"
    path.write_text("the finished report of an earlier run")
    stopped = in_a_process(*command, "-o", path)
    assert (stopped.returncode, "Traceback" in stopped.stderr) == (status, False)
    assert path.read_text() == "the finished report of an earlier run"
    partial = json.loads((tmp_path / "report.json.partial").read_text())
    assert partial["partial"]
    assert 0 < partial["results"][0]["budget"] < 2**20
    assert main([*command, "-o", str(path), "--resume"]) == 0
    assert (path.read_text(), list(tmp_path.iterdir())) == (expected, [path])


def test_ctrl_c_leaves_a_finished_page_alone(folder, command, tmp_path):
    (folder / "trap").write_text(str(signal.SIGINT.value))
    (path := tmp_path / "report.html").write_text("finished")
    assert (in_a_process(*command, "-o", path).returncode, path.read_text()) == (130, "finished")
    assert main([*command, "-o", str(path), "--resume"]) == 0
    assert "budget 1048576" in path.read_text()


def test_a_finished_report_that_is_extended_stays(folder, command, expected, tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    assert main([*(each.replace("2^20", "2^17") for each in command), "-o", str(old)]) == 0
    before = old.read_text()
    assert main([*command, "--resume", str(old), "-o", str(old), "--format", "html"]) == 2
    assert main([*command, "--resume", str(old), "-o", str(new)]) == 0
    assert (old.read_text(), new.read_text()) == (before, expected)


def test_resume_refuses_the_report_of_other_options(folder, command, expected, capsys):
    assert main([*command[:-1], "8", "-o", f"{folder}/one.json", "--resume"]) == 2
    assert "--seed 7" in capsys.readouterr().err
    assert (folder / "one.json").read_text() == expected


def test_a_cluster_that_loses_a_worker(folder, command, expected):
    distributed = pytest.importorskip("distributed")
    (folder / "trap").write_text(str(signal.SIGKILL.value))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        finished = in_a_process(*command, "--cluster", cluster.scheduler_address, "--format", "json")
    assert not (folder / "trap").exists()
    assert finished.stdout == expected
