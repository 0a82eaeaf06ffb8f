import shlex
from pathlib import Path

import pytest

from mathlib.cli import main

BOUND = ["--rtol", "2**-9"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x*(1 +", *BOUND], "x*(1 +"),
        (["tanhh(x)", *BOUND], "Did you mean tanh"),
        (["x*y", *BOUND], "in x alone"),
        (["x", *BOUND, "--name", "my-gelu"], "not an identifier"),
        (["x", *BOUND, "--name", "lambda"], "is taken"),
        (["x"], "say how accurate"),
        (["x", *BOUND, "--max-ulp", "1"], "not both"),
        (["x", "--max-ulp", "0.1"], "The best is 0.5"),
        (["x", *BOUND, "--dtype", "float64"], "Use float32"),
        (["x", *BOUND, "--target", "tpu"], "unknown target"),
        (["x", *BOUND, "--via", "cpp"], "no name for a cpp file"),
        (["x", *BOUND, "--via", "numba", "--target", "gfx942"], "only on cuda"),
        (["missing.py:f", *BOUND], "no file"),
        (["sin(x)", *BOUND], "--atol 1e-6, or a range"),
        (
            ["exp(x)", "--rtol", "1e-5", "--dtype", "bf16", "--range", "1:2"],
            "The best found, on samples, is rtol=2**-7",
        ),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_leaves_the_file_alone(tmp_path, capsys, arguments, message):
    earlier = (Path(__file__).parent / "released/triton.txt").read_text()
    (path := tmp_path / "f.py").write_text(earlier)
    assert main(["fit", *arguments, "-o", str(path)]) == 2
    assert message in capsys.readouterr().err and path.read_text() == earlier


def test_the_command_in_the_heading_writes_the_same_file_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    arguments = ["-x*log(x)", "--dtype", "half", "--max-ulp", "1", "--range", "1/4:1/2", "--target", "portable"]
    assert main(["fit", *arguments, "-o", "entropy.hpp"]) == 0
    printed, text = capsys.readouterr(), (tmp_path / "entropy.hpp").read_text()
    assert "portable: error 0." in printed.out and "proving" in printed.err
    (command,) = (line for line in text.splitlines() if line.startswith("// mathlib fit"))
    (tmp_path / "entropy.hpp").unlink()
    assert main(shlex.split(command)[2:]) == 0 and (tmp_path / "entropy.hpp").read_text() == text
