"""The fitter gives what a formula means, and takes a time in proportion to its length."""

import ctypes
import math
import shutil
import subprocess

import numpy as np
import pytest

import mathlib
from mathlib.fitting.forms.typed import Inexpressible, with_plain_calls
from mathlib.formula import parse


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
@pytest.mark.parametrize(
    ("text", "x", "values"),
    [("torch.round(x)", [2.5, -3.5], [2, -4]), ("np.fmax(x, -100)", [math.nan, -101, 3], [-100, -100, 3])],
)
def test_a_fit_gives_the_librarys_value(tmp_path, text, x, values):
    mathlib.fit(text, max_ulp=0.5, dtype="bfloat16", target="portable", name="f", output=tmp_path / "f.hpp")
    (tmp_path / "f.cpp").write_text('#include "f.hpp"\nextern "C" float apply(float x) { return f(x); }')
    subprocess.run(["g++", "-std=c++17", "-shared", "-fPIC", "f.cpp", "-o", "f.so"], cwd=tmp_path, check=True)
    apply = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float)(("apply", ctypes.CDLL(tmp_path / "f.so")))
    np.testing.assert_array_equal(list(map(apply, x)), values)


def test_a_shared_subtree_is_translated_once():
    shallow, deep = (with_plain_calls(parse("sign(" * n + "x" + ")" * n).root, "cuda") for n in (7, 14))
    assert len(deep.operations) <= 2 * len(shallow.operations)


@pytest.mark.parametrize(("text", "same"), [("x/0", "x*inf"), ("x*(exp(1e-30) - 1)", "x*1e-30"), ("x*(2 > 1)", "x*1")])
def test_constants_are_worked_out_exactly(text, same):
    assert with_plain_calls(parse(text).root, "cuda") == with_plain_calls(parse(same).root, "cuda")


def test_a_constant_that_no_precision_decides_rules_out_the_formula_as_typed():
    with pytest.raises(Inexpressible):
        with_plain_calls(parse("x*floor(exp(log(3)))").root, "cuda")
