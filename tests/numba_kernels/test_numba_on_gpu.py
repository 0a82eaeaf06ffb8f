"""mathlib.numba in users' kernels, and the launchers."""

import runpy
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from cpp_header.sources import bounded_calls, disagreements, plain_calls
from numba import cuda
from numba.cuda.types import float32
from numba_kernels.batches import batches, combined
from overloads import cases

import mathlib
import mathlib.numba as ml
from mathlib import reference
from mathlib.catalog import FAMILIES, FUNCTIONS, Signature
from mathlib.core.errors import CandidateError, UnsupportedError
from mathlib.core.floats import same_bits
from mathlib.core.formats import F32
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.languages import LANGUAGES
from mathlib.numba import launch

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore:.*Grid size")]
COUNT = 512
UNARY = Signature((F32,), (F32,))


def apply(run, x):
    import cupy

    bits = cupy.asarray(x.view(np.uint32))
    result = cupy.zeros(x.size + 1, np.uint32)
    run([bits], [result[:-1]])
    assert result[-1] == 0
    return result[:-1].get().view(np.float32)


def through_numba(calls, ftz):
    """What is wrong with the calls, all made by one kernel."""
    import cupy

    function, signature = combined(calls)
    arrays = [cases.inputs(call.function, call.signature, COUNT) for call in calls]
    inputs = [cupy.asarray(array.view(f"uint{8 * array.itemsize}")) for args in arrays for array in args]
    outputs = [cupy.zeros(COUNT, dtype.storage.numpy) for dtype in signature.results]
    launch.user(cuda.jit(device=True)(function), signature, ftz=ftz)(inputs, outputs)
    results = (output.get().view(dtype.numpy) for output, dtype in zip(outputs, signature.results, strict=True))
    return [
        line
        for call, args in zip(calls, arrays, strict=True)
        for line in disagreements(call, "cuda", args, tuple(islice(results, len(call.signature.results))), "numba")
    ]


@pytest.mark.parametrize("family", FAMILIES)
def test_every_overload_against_its_reference(family):
    """A bound must hold under fastmath, which flushes subnormals."""
    major, minor = cuda.get_current_device().compute_capability
    plain, bounded = plain_calls(FAMILIES[family]), bounded_calls(Target("cuda", f"{major}{minor}"), FAMILIES[family])
    found = [line for batch in batches(plain) for line in through_numba(batch, ftz=False)]
    found += [line for batch in batches(bounded) for line in through_numba(batch, ftz=True)]
    assert not found, "\n".join(found)


def test_the_example(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "numba_sampling.py", run_name="__main__")
    assert capsys.readouterr().out == "the 99th percentile is 2.3263\n"


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_constants_and_wide_integers_have_the_values_written(dtype):
    @cuda.jit
    def kernel(x, n, out):
        out[0] = ml.fmin(x[0], 0.1)
        out[1] = ml.ldexp(x[0], n[0])
        out[2] = ml.ldexp(x[0], -n[0])
        out[3] = ml.copysign(x[0], -0.0)
        out[4] = ml.fma(x[0], n[1], 1)
        out[5], out[6] = ml.frexp(x[0])
        out[7] = ml.int_as_float(n[1] << 29)

    out = cuda.device_array(8, dtype)
    kernel[1, 1](cuda.to_device(np.array([3], dtype)), cuda.to_device(np.array([1 << 32, 2])), out)
    assert out.copy_to_host().tolist() == np.array([0.1, np.inf, 0, -3, 7, 0.75, 2, 2], dtype).tolist()


@pytest.mark.parametrize("ftz", [None, False, True])
def test_flushing(ftz):
    flushes = LANGUAGES["numba"].flushes_by_default["cuda"] if ftz is None else ftz
    got = apply(launch.library(FUNCTIONS["exp2"], UNARY, ftz=ftz), np.float32([-140]))
    assert got.tolist() == [0 if flushes else 2.0**-140]


@pytest.mark.parametrize("ftz", [False, True])
def test_a_bound_holds_whatever_the_flushing(ftz):
    x = np.random.default_rng(0).integers(0, 1 << 32, 100_003, np.uint32).view(np.float32)
    got = apply(launch.library(FUNCTIONS["tanh"], UNARY, ftz=ftz, request=Request(max_ulp=0.5)), x)
    assert same_bits(got, reference.tanh(x)).all()
    with pytest.raises(UnsupportedError):
        launch.library(FUNCTIONS["tanh"], UNARY, ftz=ftz, request=Request(max_ulp=0.25))


def test_a_users_function_runs_on_cupys_current_stream():
    import cupy

    halve = launch.user(cuda.jit(device=True)(lambda x: x * float32(0.5)), UNARY, ftz=None)
    x = np.arange(1 << 22, dtype=np.float32)
    with cupy.cuda.Stream(non_blocking=True):
        assert np.array_equal(apply(halve, x), x / 2)


@pytest.mark.parametrize(("name", "dtype"), [("exp2", "float32"), ("erf", "bfloat16"), ("log", "float16")])
def test_via_numba_measures_what_the_header_does(name, dtype):
    numba, header = (mathlib.measure(name, dtype=dtype, target="cuda", via=via) for via in ("numba", "cpp"))
    assert (numba.setup.via, numba.coverage) == ("numba", "exhaustive")
    assert (numba.max_ulp, numba.misrounded) == (header.max_ulp, header.misrounded)


def test_a_fault_planted_in_a_users_function_is_found():
    @cuda.jit(device=True)
    def root(x):
        return float32(2 + 3 * 2**-22) if x == float32(4) else ml.sqrt_rn(x)

    found = mathlib.measure(root, against="sqrt", dtype="float32", target="cuda")
    assert (found.setup.via, found.max_ulp, found.misrounded) == ("numba", 3, 1)


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x: x * 0.5, "returns float64"), (lambda x: x.missing, "could not compile"), (lambda x, y: x, "compile")],
)
def test_a_users_mistake_is_a_candidate_error(function, message):
    with pytest.raises(CandidateError, match=message):
        launch.user(cuda.jit(device=True)(function), UNARY, ftz=None)
