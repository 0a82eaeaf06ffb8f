"""Gates on kernels as they are: with other parameters, in JAX, and against each other."""

import json
import math
from dataclasses import replace
from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
from engine.rig import JUDGES, SIMULATED, CopiedCandidate, judged

import mathlib
from mathlib.accuracy.gpu import find_gpu
from mathlib.accuracy.planning.plan import plan
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.running import runner
from mathlib.accuracy.running.workers import Workers
from mathlib.accuracy.user_code import FileFunction, compilable
from mathlib.accuracy.user_code.binding import BoundFunction
from mathlib.catalog import Signature
from mathlib.cli import main
from mathlib.cli.options import constants
from mathlib.core.errors import CandidateError, UsageError
from mathlib.core.formats import F32
from mathlib.testing import assert_max_ulp

HALF = {"dtype": "float16", "target": "cpu", "range": (1, 2)}
AMD = {"target": "gfx942", "emulate": True}
PLACES = [AMD, pytest.param({"target": "cuda"}, marks=pytest.mark.gpu)]
TRITON = """
import triton, triton.language as tl
@triton.jit
def scaled(x, beta, negate: tl.constexpr = False):
    if negate:
        return -x * beta
    else:
        return x * beta
@triton.jit
def capped(x, beta):
    return tl.minimum(x, 1.5).to(x.dtype) * beta
"""


def scaled(beta, x, shift=0, *, sign=1):
    return sign * x * beta + shift


@pytest.fixture
def kernels(tmp_path):
    pytest.importorskip("triton")
    (path := tmp_path / "k.py").write_text(TRITON)
    return path


@pytest.mark.parametrize(
    "against", ["-beta*x", "-4*x", lambda x, beta: -x * mpmath.mpf(beta), mathlib.array_reference(scaled)]
)
def test_constants_reach_the_function_and_its_reference(against):
    m = mathlib.measure(scaled, against, constants={"beta": 4, "sign": -1}, **HALF)
    assert (m.function, m.max_ulp, m.inputs) == ("scaled(beta=4, sign=-1)", 0, 1025)
    assert mathlib.measure(scaled, "-4*x", constants={"beta": 2, "sign": -1}, **HALF).max_rel == 0.5


@pytest.mark.parametrize("against", [mpmath.fabs, mathlib.array_reference(np.abs), "fabs"])
def test_a_reference_gets_no_constant_that_it_has_no_name_for(against):
    m = mathlib.measure(scaled, against, constants={"beta": 1}, **HALF)
    assert (m.max_ulp, "beta" in m.setup.against) == (0, False)


def test_a_parameter_that_is_missing_or_misspelt_is_named():
    with pytest.raises(CandidateError, match="--set x=1"):
        mathlib.measure(scaled, "x", **HALF)
    with pytest.raises(UsageError, match="'sing'"):
        mathlib.measure(scaled, "x", constants={"beta": 1, "sing": -1}, **HALF)


def test_set_as_it_is_typed():
    found = constants(["beta = 1, eps=2**-9", "fast=true mode='1'", "approximate=tanh"])
    assert repr(found) == repr({"beta": 1, "eps": 2**-9, "fast": True, "mode": "1", "approximate": "tanh"})
    for bad in (["beta"], ["beta=1,5"], ["a=1", "a=2"]):
        with pytest.raises(UsageError):
            constants(bad)


@pytest.mark.parametrize("where", PLACES)
def test_constants_of_a_triton_function(kernels, where):
    def error(**given):
        return mathlib.measure(FileFunction(kernels, "scaled"), "2*x", constants=given, **HALF | where).max_rel

    assert (error(beta=2), error(beta=1), error(beta=-2, negate=True)) == (0, 0.5, 0)


@pytest.mark.parametrize("where", PLACES)
def test_a_constant_in_cpp_is_no_integer(where):
    if where is AMD:
        pytest.importorskip("triton")
    assert mathlib.measure("x * (1/beta)", "x/beta", constants={"beta": 2}, **HALF | where).max_ulp == 0


def numba_scaled():
    cuda = pytest.importorskip("numba.cuda")
    return cuda.jit(device=True)(lambda x, beta, shift=0: np.float32(x * beta + shift))


def test_constants_of_a_numba_function_compile(monkeypatch):
    function = numba_scaled()
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    from numba import cuda

    from mathlib.numba import launch

    signature, bound = Signature((F32,), (F32,)), compilable(BoundFunction.of(function, function, {"beta": 0.375}))
    ptx, _ = cuda.compile_ptx(launch.elementwise(bound, signature), launch.kernel_types(signature), cc=(9, 0))
    assert "3FD8000000000000" in ptx or "3EC00000" in ptx


@pytest.mark.gpu
def test_constants_of_a_numba_function():
    assert mathlib.measure(numba_scaled(), "4*x", constants={"beta": 4}, range=(1, 2), target="cuda").max_ulp == 0


def soft_cap(x):
    wide = np.exp(2 * x.astype(np.float32))
    return ((wide - 1) / (wide + 1)).astype(x.dtype)


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize("sign", [1, -1])
def test_the_smallest_finite_input_that_blows_up_is_the_example(judge, sign):
    example = judged(judge, lambda x: sign * soft_cap(sign * x), "tanh", "float16").tally.special_example
    least = math.ceil(32 * math.log(2.0**128) / 2) / 32
    assert example.args == (sign * least,) and math.isnan(example.got)


def test_a_failure_leads_with_it():
    with pytest.raises(AssertionError, match=r"\)\nFinite inputs give NaN.*\n  input: +44.375 (?s:.*)largest error"):
        assert_max_ulp(soft_cap, "tanh", 0.5, dtype="float16", target="cpu")


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize(
    ("dtype", "span"),
    [("float16", None), ("bfloat16", None), ("float32", (-1e-41, 1e-41)), ("float64", (-1e-320, 1e-320))],
)
def test_the_results_whose_bits_differ_are_counted(judge, dtype, span):
    def other(x):
        """Off by one step at the 2nd, 3rd and 4th float above zero, and with the other sign at 0."""
        bits = x.view(f"uint{8 * x.itemsize}")
        return np.where(bits == 0, -x, (bits + ((bits > 1) & (bits < 5))).astype(bits.dtype).view(x.dtype))

    (job,) = plan(Query((other,), (dtype,), mathlib.kernel_reference(lambda x: x), "cpu", ranges=(span,))).jobs
    if judge != "host":
        gpu = find_gpu() if judge == "gpu" else SIMULATED
        oracle = replace(job.oracle, kernel=CopiedCandidate(job.oracle.signature, lambda x: x), gpu=gpu)
        candidate, engine = CopiedCandidate(oracle.signature, other), replace(job.engine, on_device=True)
        job = replace(job, candidate=candidate, oracle=oracle, engine=engine, gpu=gpu)
    (m,) = runner.run([job], Workers())
    assert (m.differing, m.special_mismatches, m.max_ulp, m.is_complete, m.is_proof) == (4, 1, 1, True, False)


@pytest.mark.parametrize("where", ["--target gfx942 --emulate", pytest.param("--target cuda", marks=pytest.mark.gpu)])
def test_one_triton_function_against_another(kernels, capfd, where):
    line = f"report {kernels}:capped --against {kernels}:scaled --set beta=2 --dtype float16 --range 1:2 {where}"
    assert main([*line.split(), "--max-ulp", "0"]) == 1
    assert "differ from the reference kernel's in 512 results" in capfd.readouterr().out
    assert main([*line.replace("1:2", "1:1.5").split(), "--max-ulp", "0", "--format", "json"]) == 0
    assert json.loads(capfd.readouterr().out)["results"][0]["differing"] == 0


@pytest.mark.parametrize("target", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_jax_function(target, dtype):
    jax = pytest.importorskip("jax")
    options = {"dtype": dtype, "target": target, "range": (1, 1.25)}
    m = mathlib.measure(jax.jit(lambda x, beta: x * beta), "2*x", constants={"beta": 2}, **options)
    assert (m.setup.via, m.target.partition(":")[0], m.max_ulp, m.is_proof) == ("jax", target, 0, True)
    assert mathlib.measure(jax.numpy.zeros_like, "x", **options).max_rel == 1


def test_jax_does_not_hide_a_wrong_dtype():
    pytest.importorskip("jax")
    with pytest.raises(CandidateError, match="float64, not float32"):
        mathlib.measure(lambda x: x.astype(np.float64), "x", target="cpu")


def test_jax_is_not_left_to_narrow_float64():
    jax = pytest.importorskip("jax")
    with pytest.raises(CandidateError, match="JAX_ENABLE_X64"):
        mathlib.measure(jax.numpy.tanh, "tanh", dtype="float64", target="cpu")
