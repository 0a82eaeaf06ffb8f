"""A `stored_as` gate judges a result after its rounding, and the commands take it."""

import math

import numpy as np
import pytest
from engine.rig import JUDGES, judged
from stored_as.neighbours import is_kept
from variants.judge import every_input

import mathlib
from mathlib import reference
from mathlib.cli import main
from mathlib.core.floats import to_float64
from mathlib.core.formats import BF16, E4M3, F16, F32
from mathlib.core.request import Request
from mathlib.report import load
from mathlib.testing import assert_accurate


def changed_exp2(at, result):
    return lambda x: np.where(x == at, np.float32(result), reference.exp2(x.astype(np.float32)))


CASES = {
    BF16: [
        *[(1, 2 * (1 - 2**-9), True), (1, 2 * (1 - 2**-8), False), (1, 2.0078, True), (1, 2.008, False)],
        *[(0.5, 1.4103, True), (0.5, 1.4257, True), (0.5, 1.426, False), (-101, 0, True), (-100, 0, False)],
        *[(127, math.inf, False), (128, F32.max, True), (1, math.nan, False)],
    ],
    E4M3: [
        *[(9, 448, True), (9, 416, False), (8, 460, False), (-12, 2**-9, True), (-12, -(2**-9), False)],
        *[(100, math.inf, True), (200, 448, True), (-9, 2**-10, False)],
    ],
}
"""x, a result for exp2(x), and whether it passes."""


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize("fmt", CASES, ids=str)
def test_the_verdict_at_the_edges(judge, fmt):
    for at, result, passes in CASES[fmt]:
        options = {"range": (at, at), "gate": Request(stored_as=fmt), "result_dtype": F32}
        found = judged(judge, changed_exp2(at, result), "exp2", "float16", **options)
        assert (at, result, found.is_decided, found.passes_gate) == (at, result, True, passes)


@pytest.mark.parametrize("judge", JUDGES)
def test_it_agrees_with_a_list_of_the_values(judge):
    x = every_input(F16)
    x = x[(x >= 0.5) & (x <= 2)]
    for error, passes in ((2**-9, True), (2**-7.5, False)):

        def function(x, error=error):
            return (np.exp(to_float64(x)) * (1 + error)).astype(np.float32)

        found = judged(judge, function, "exp", "float16", (0.5, 2), gate=Request(stored_as=BF16), result_dtype=F32)
        assert found.passes_gate == is_kept(function(x), np.exp(to_float64(x)), BF16).all() == passes


def test_atol_counts_the_rounding():
    def gate(atol):
        options = {"dtype": "float16", "result_dtype": "float32", "range": (1, 1), "target": "cpu"}
        return assert_accurate(changed_exp2(1, 2.008), "exp2", stored_as="bf16", atol=atol, **options)

    gate(2**-6)
    with pytest.raises(AssertionError, match=r"fails stored_as=bfloat16,atol=0.01 .*\n.* after the rounding"):
        gate(0.01)


def test_a_library_function_is_measured_as_a_kernel_calls_it(tmp_path, capsys):
    path = tmp_path / "report.json"
    options = ["--dtype", "bfloat16", "--target", "gfx942", "--request", "stored_as=float16"]
    assert main(["report", "gelu", *options, "--emulate", "-o", str(path)]) == 0
    (found,) = load(path).results
    assert (found.coverage, found.setup.result_dtype, found.setup.gate.stored_as) == ("exhaustive", "float32", F16)
    assert found.passes_gate and 0.4 < found.gate_error < 1
    assert main(["show", "gelu", *options]) == 0
    assert "returns a float32 that meets rtol=2**-12" in capsys.readouterr().out


@pytest.mark.parametrize("via", ["triton", "numba"])
def test_a_fit_returns_float32(via):
    fit = mathlib.fit("x/(1 + x)", stored_as="fp8_e4m3", range=(1, 1.001), portable=True, via=via)
    assert "rounded to float8_e4m3fn, a neighbour" in str(fit) and fit.error <= 2**-5
    assert "--stored-as float8_e4m3fn" in fit.source
    assert (
        "y.to(x.dtype)" not in fit.source
        and ", x)" not in fit.source.split("def _portable")[0].split("def fitted")[1].split("@")[0]
    )
    with pytest.raises(mathlib.MathlibError, match="Leave out dtype"):
        mathlib.fit("x", stored_as="bf16", dtype="bf16")
