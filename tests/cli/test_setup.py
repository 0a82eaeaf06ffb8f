"""A GPU that cannot be used is explained by its real cause."""

import sys

import pytest

from mathlib.accuracy.gpu import find_gpu
from mathlib.core.errors import MissingToolError
from tools import run


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise ImportError('advice') from ImportError('libamdhip64.so.7: cannot open')", "libamdhip64.so.7"),
        ("import absent_dependency", "absent_dependency"),
        ("raise OSError('wrong ELF class')", "wrong ELF class"),
    ],
)
def test_a_cupy_that_fails_to_load(write, monkeypatch, source, cause):
    monkeypatch.syspath_prepend(write("cupy.py", source).parent)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    with pytest.raises(MissingToolError, match=f"installed, but fails to load.*{cause}"):
        find_gpu()


@pytest.mark.parametrize(
    ("cuda", "capabilities", "hip", "extras", "said"),
    [
        ("13.0", "9.0", "", ["cuda13"], ""),
        ("13.0", "7.5\n12.0", "", ["cuda13"], ""),
        ("13.0", "9.0\n7.0", "", ["cuda12"], ""),
        ("12.4", "9.0", "", ["cuda12"], ""),
        ("11.8", "7.0", "", [], "CUDA 11"),
        ("", "", "7.0.51831", ["rocm"], ""),
        ("", "", "6.4.43482", [], "has ROCm 6"),
    ],
)
def test_the_wheel_suits_the_gpu(monkeypatch, tmp_path, capsys, cuda, capabilities, hip, extras, said):
    def output_of(program, *options):
        return f"HIP version: {hip}" if program == "hipcc" else capabilities if options else f"CUDA Version: {cuda}"

    monkeypatch.setattr(run, "output_of", output_of)
    monkeypatch.setattr(run, "AMD_DEVICE", tmp_path)
    assert run.gpu_extras() == extras
    assert said in capsys.readouterr().err
