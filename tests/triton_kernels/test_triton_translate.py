"""The translation of programs: each operation, and control flow on tensors and scalars, in Triton and in Gluon."""

import numpy as np
import pytest
from scipy import special
from triton_kernels.kernels import TARGETS, Batch, compiled, define

from mathlib.core.floats import same_bits
from mathlib.core.formats import BF16, F16, F32, F64, I32, U32, U64
from mathlib.ir import trace
from mathlib.triton import internals, launch
from mathlib.triton.translate import translate


def as_builtin(recipe, dtype):
    program = trace(recipe, [dtype])

    @internals.builtin
    def function(x, _semantic=None):
        return translate(program, [x], _semantic)[0]

    return function


def factorial_if_small(ops, x):
    """A loop inside a branch, both using values from outside."""
    one = ops.const(1, F32)

    def factorial():
        return ops.loop(lambda n, _: n <= x, lambda n, product: (n + one, product * n), one, one)[1]

    return ops.branch(x < 10, factorial, lambda: -x)


FLOATS = np.array([0, -0.0, 1, 3.5, 6, -2, 1 + 3 * 2**-8, 12, 1e-40, -1e-40, 6e-8, np.inf, np.nan], np.float32)
WORDS = np.array([0, 1, 2**31 - 1, 2**31, 2**32 - 1], np.uint32)
FACTORIALS = np.array([1, 1, 1, 6, 720, 1, 1, -12, 1, 1, 1, -np.inf, np.nan], np.float32)

# recipe, argument type, argument, expected
OPERATIONS = [
    (lambda ops, x: -x, F32, FLOATS, -FLOATS),
    (lambda ops, x: abs(x), F32, FLOATS, abs(FLOATS)),
    (lambda ops, x: x + -0.0, F32, FLOATS, FLOATS),
    (lambda ops, x: ops.fma(x, 1, -0.0), F32, FLOATS, FLOATS),
    (lambda ops, x: ops.fma(x, 2, x), F32, FLOATS, 3 * FLOATS),
    (lambda ops, x: x.ne(x), F32, FLOATS, FLOATS != FLOATS),
    (lambda ops, x: x.eq(0), F32, FLOATS, FLOATS == 0),
    (lambda ops, x: (x <= 1).to(F32), F32, FLOATS, (FLOATS <= 1).astype(np.float32)),
    (lambda ops, x: (~(x < 1)).to(I32), F32, FLOATS, (~(FLOATS < 1)).astype(np.int32)),
    (lambda ops, x: x.to(BF16), F32, FLOATS, FLOATS.astype(BF16.numpy)),
    (lambda ops, x: x.to(F16), F32, FLOATS, FLOATS.astype(np.float16)),
    (lambda ops, x: x.to(F64).to(F32), F32, FLOATS, FLOATS),
    (lambda ops, x: x.to(F32), BF16, FLOATS.astype(BF16.numpy), FLOATS.astype(BF16.numpy).astype(np.float32)),
    (lambda ops, x: x < 2, U32, WORDS, WORDS < 2),
    (lambda ops, x: x.bitcast(I32) < 2, U32, WORDS, WORDS.view(np.int32) < 2),
    (lambda ops, x: x >> 4, U32, WORDS, WORDS >> 4),
    (lambda ops, x: x.bitcast(I32) >> 4, U32, WORDS, WORDS.view(np.int32) >> 4),
    (lambda ops, x: x * 3 + 2**31, U32, WORDS, WORDS * 3 + 2**31),
    (lambda ops, x: x.to(U64) | 2**63, U32, WORDS, WORDS.astype(np.uint64) | 2**63),
    (lambda ops, x: x.to(F64), U32, WORDS, WORDS.astype(np.float64)),
    (factorial_if_small, F32, FLOATS, FACTORIALS),
]


@pytest.fixture(scope="module")
def operations():
    calls = [(f"f{i}(a)", [t], [trace(recipe, [t]).results[0].dtype]) for i, (recipe, t, _, _) in enumerate(OPERATIONS)]
    batch = Batch(calls)
    batch.kernel.__globals__.update({f"f{i}": as_builtin(each[0], each[1]) for i, each in enumerate(OPERATIONS)})
    return batch


@pytest.mark.parametrize("backend", TARGETS)
def test_every_operation_compiles(operations, backend):
    ttir = operations.compiled(backend).asm["ttir"]
    assert ttir.count('"tt.map_elementwise"') == 1 and "scf.while" in ttir and "scf.if" in ttir


def test_no_operation_flushes_under_tritons_defaults(operations):
    assert ".ftz" not in operations.compiled("cuda").asm["ptx"]


@pytest.mark.gpu
def test_every_operation_is_exact_on_the_gpu(operations):
    outputs = operations.on_gpu([[each[2]] for each in OPERATIONS])
    pairs = [(got, each[3]) for (got,), each in zip(outputs, OPERATIONS, strict=True)]
    assert [(i, got, wanted) for i, (got, wanted) in enumerate(pairs) if not same_bits(got, wanted).all()] == []


REDUCTION = """
    @triton.jit
    def combine(a, b):
        return magnitude(a) + magnitude(b)

    @triton.jit
    def kernel(p, q):
        tl.store(q, tl.reduce(tl.load(p + tl.arange(0, 32)), 0, combine))
"""


def reduction_kernel(backend):
    namespace = define(REDUCTION)
    namespace["magnitude"] = as_builtin(lambda ops, x: ops.branch(x < 0, lambda: ops.fma(x, -1, 0), lambda: x), F32)
    return compiled(namespace["kernel"], backend)


@pytest.mark.parametrize("backend", TARGETS)
def test_a_branch_compiles_in_the_combine_function_of_a_reduction(backend):
    assert "scf.if" not in reduction_kernel(backend).asm["ttir"]


def launched(kernel, x, count):
    import cupy

    about, out = kernel.metadata, cupy.empty(count, np.float32)
    binary = internals.Binary(kernel.kernel, kernel.name, about.num_warps * about.target.warp_size, about.shared, "")
    launch.Kernel(binary)(1, cupy.asarray(x), out)
    return out.get()


@pytest.mark.gpu
def test_a_branch_runs_in_the_combine_function_of_a_reduction():
    x = np.arange(-10, 22, dtype=np.float32)
    assert launched(reduction_kernel(launch.current_target().backend), x, 1) == abs(x).sum()


GLUON = """
    @gluon.jit
    def kernel(p, q, WARP: gl.constexpr):
        i = gl.arange(0, 256, layout=gl.BlockedLayout([1], [WARP], [4], [0]))
        x = gl.load(p + i)
        sine, cosine = ml.sincos(x)
        gl.store(q + i, ml.pow(2, x) + ml.hypot(sine, cosine) * ml.log(2.0) + ml.jn(2, x))
        gl.store(q + 256 + i, looping(x) + looping(gl.load(p)) + ml.tanh(x.to(gl.bfloat16), max_ulp=1))
"""


def gluon_kernel(backend):
    namespace = define(GLUON)
    namespace["looping"] = as_builtin(factorial_if_small, F32)
    return compiled(namespace["kernel"], backend, constants={"WARP": TARGETS[backend].warp_size})


@pytest.mark.parametrize(("backend", "symbol"), [("cuda", "__nv_powf"), ("hip", "__ocml_hypot_f32")])
def test_gluon_compiles(backend, symbol):
    assert symbol in gluon_kernel(backend).asm["ttgir"]


@pytest.mark.gpu
def test_gluon_runs():
    x = np.linspace(3, 7, 256, dtype=np.float32)
    out = launched(gluon_kernel(launch.current_target().backend), x, 512)
    np.testing.assert_allclose(out[:256], 2**x + np.log(2) + special.jn(2, x), rtol=1e-6)
    np.testing.assert_allclose(out[256:], special.factorial(np.floor(x)) + 6 + np.tanh(x), atol=2**-7)
