import math
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mathlib.core.formats import F32, F64, I32, I64, U32
from mathlib.dispatch.simplify import simplified
from mathlib.ir import trace
from mathlib.ir.hardware import Hardware
from mathlib.ir.printer import INFIX, Numeral, Spelling, statements
from mathlib.language.fitted import Routine
from mathlib.language.reading import read
from mathlib.languages import LANGUAGES


@given(st.integers(0, 2**32 - 1) | st.sampled_from([0x7F7FFFFF, 0x00800000, 0x80000000, 0x15AE43FD]))
def test_the_digits_of_a_float32_read_back_exactly(bits):
    constant = Numeral(bits, F32)
    if constant.digits is None:
        assert bits and not F32.min_normal <= abs(constant.number) < math.inf
    else:
        assert np.float32(float(constant.digits)).view(np.uint32) == bits


@given(st.integers(1, 500), st.integers(1, 500))
def test_a_table_of_a_few_lines_prints_branches_and_loops_that_run(a, b):
    def divisor(ops, a, b):
        def step(a, b):
            return ops.branch(a < b, lambda: (b, a), lambda: (a - b, b))

        return ops.loop(lambda a, b: a.ne(b), step, a, b)[0] * (a - (b - 1)), b

    python = Spelling(str, lambda constant, beside: constant.digits, INFIX)
    body = statements(trace(divisor, [I32, I32]), python, ["a", "b"])
    exec("\n    ".join(["def printed(a, b):", *body]), scope := {})
    assert scope["printed"](a, b) == (math.gcd(a, b) * (a - b + 1), b)


def every_operation(ops, x):
    n, wide = x.bitcast(I32), x.to(F64)
    n = ((n * -3 - 0x12345) << 2 >> 1 ^ 5) + n.to(I64).to(I32)
    is_odd = (n & 1).eq(1) | (x > -1.5) & x.ne(math.inf)
    y = ops.select(is_odd, -abs(x), abs(x - -2.5)) - (x * 3.0 - 1e-40)
    steps = ops.select(x <= 0.1, n.bitcast(U32) | 0x80000000, 7).to(F32)
    return ops.fma(y, steps, -0.0) * ops.fma(wide, 1 / 3, wide).to(F32)


@pytest.mark.parametrize("language", LANGUAGES.values(), ids=list(LANGUAGES))
def test_every_operation_reads_back_with_the_same_values(language):
    from mathlib.hip.emulator import Emulation

    program = simplified(trace(every_operation, [F32]))
    text = "\n".join([*language.fitted.lines("my_cuda_f", F32, [Routine(None, Hardware(), program, ())]), ""])
    (found,) = read(text, language.fitted.grammar, [Hardware()])
    x = np.random.default_rng(0).normal(size=1000).astype(np.float32)
    own, again = (Emulation(each, arch=None, bitcode=None, ftz=False).on_host(0)(x)[0] for each in (program, found))
    assert np.array_equal(own, again) and len(set(own)) > 900


_IN_THE_INTERPRETER = """
import torch

@triton.jit
def kernel(x):
    tl.store(x + tl.arange(0, 256), f(tl.load(x + tl.arange(0, 256))))

kernel[(1,)](x := torch.arange(-128, 128) / 37)
print(*x.tolist())
"""
_ON_THE_HOST = """
#include <cstdio>
int main() { for (int i = -128; i < 128; ++i) printf("%.17g ", f(i / 37.0f)); }
"""


@pytest.mark.parametrize("language", ["triton", "cpp"])
def test_every_operation_gives_the_same_values_in_the_language_itself(tmp_path, language):
    from mathlib.hip.emulator import Emulation

    program = simplified(trace(every_operation, [F32]))
    text = "\n".join(LANGUAGES[language].fitted.lines("f", F32, [Routine(None, Hardware(), program, ())]))
    if language == "cpp":
        if not shutil.which("g++"):
            pytest.skip("needs g++")
        (tmp_path / "f.cpp").write_text(text + _ON_THE_HOST)
        subprocess.run(["g++", "-std=c++17", "-ffp-contract=off", "f.cpp", "-o", "f"], cwd=tmp_path, check=True)
        command = [tmp_path / "f"]
    else:
        pytest.importorskip("triton"), pytest.importorskip("torch")
        (tmp_path / "f.py").write_text(text + _IN_THE_INTERPRETER)
        command = [sys.executable, tmp_path / "f.py"]
    printed = subprocess.check_output(command, env=os.environ | {"TRITON_INTERPRET": "1"}, text=True)
    x = np.arange(-128, 128, dtype=np.float32) / np.float32(37)
    (expected,) = Emulation(program, arch=None, bitcode=None, ftz=False).on_host(0)(x)
    assert list(map(float, printed.split())) == expected.tolist()
