"""Follows docs/tutorial.md: saves its files, runs its commands, and expects the output that it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
STEPS = dict(re.findall(r"^## (\d)\. (.*?)(?=^## )", PAGE, re.M | re.S))
PROGRAMS = f'python() {{ "{sys.executable}" "$@"; }}; mathlib() {{ python -m mathlib "$@"; }}'


def commands(text):
    """Each command of the console blocks, with the output shown for it."""
    for block in re.findall(r"^```console\n(.*?)^```", text, re.M | re.S):
        yield from re.findall(r"^\$ ([^\n]*)\n(.*?)(?=^\$ |\Z)", block, re.M | re.S)


def shows(shown, output):
    """Spacing is free, since it depends on the terminal's width, and `...` stands for any text."""
    pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("..."))
    return re.fullmatch(".*".join(pieces), " ".join(output.split()))


@pytest.mark.parametrize("step", STEPS)
def test_a_step_gives_the_output_shown(step, tmp_path):
    pytest.importorskip("triton")
    for name, source in re.findall(r"Save \w+ as `(\S+)`:\n\n```python\n(.*?)^```", STEPS[step], re.M | re.S):
        if "import torch" in source:
            pytest.importorskip("torch")
        (tmp_path / name).write_text(source)
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, "PYTHONUNBUFFERED": "1", "CUDA_VISIBLE_DEVICES": ""}
    environment.pop("COLUMNS", None)  # The page shows tables as a pipe gets them.
    status = 0
    for command, shown in commands(STEPS[step]):
        assert status == 0 or command == "echo $?", "the page does not say that the last command fails"
        script = f"exec 2>&1; {PROGRAMS}; (exit {status}); {command}"
        done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert shows(shown, done.stdout), f"$ {command}\n{done.stdout}"
        status = done.returncode
    assert status == 0


def test_every_command_is_in_a_step():
    assert sum(len(list(commands(text))) for text in STEPS.values()) == PAGE.count("\n$ ") > 0
