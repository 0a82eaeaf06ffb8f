import subprocess
import sys

import pytest

from mathlib.accuracy.planning import venue
from mathlib.cli import main
from mathlib.core.errors import MissingToolError


@pytest.fixture
def command_line(capfd, tmp_path, monkeypatch):
    """Runs a command in `tmp_path` as if there were no GPU, and gives its status, stdout and stderr."""

    def no_gpu():
        raise MissingToolError("CuPy finds no GPU.")

    monkeypatch.setattr(venue, "find_gpu", no_gpu)
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capfd.readouterr())


@pytest.fixture
def shell(tmp_path):
    """The same in a process of its own, for a line with redirections."""

    def run(line):
        script = f'mathlib() {{ "{sys.executable}" -m mathlib "$@"; }}; {line}'
        done = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=300)
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write
