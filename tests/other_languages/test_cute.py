"""CuTe DSL compiles with no GPU, and runs code with no PTX on the CPU. `.ci/run` installs it."""

import re
import subprocess
import sys

import numpy as np
import pytest

cutlass = pytest.importorskip("cutlass")

from audit.test_audit_command import IN_CUTE  # noqa: E402
from cutlass import cute  # noqa: E402
from cutlass._mlir import ir  # noqa: E402
from cutlass.cute.runtime import from_dlpack, make_fake_compact_tensor  # noqa: E402
from languages.test_printer import every_operation  # noqa: E402

import mathlib  # noqa: E402
import mathlib.cute as ml  # noqa: E402
from mathlib.accuracy import user_code  # noqa: E402
from mathlib.auditing import fixing  # noqa: E402
from mathlib.catalog import Signature  # noqa: E402
from mathlib.core.errors import CandidateError, UnsupportedError, UsageError  # noqa: E402
from mathlib.core.formats import BF16, E4M3, E5M2, F16, F32, F64, I32, I64, INT8  # noqa: E402
from mathlib.core.request import Request  # noqa: E402
from mathlib.core.targets import Target  # noqa: E402
from mathlib.cute import internals, launch  # noqa: E402
from mathlib.dispatch import select  # noqa: E402
from mathlib.dispatch.simplify import simplified  # noqa: E402
from mathlib.hip.emulator import Emulation  # noqa: E402
from mathlib.ir import trace  # noqa: E402
from mathlib.ir.hardware import Hardware  # noqa: E402
from mathlib.ir.mlir import MlirTranslator  # noqa: E402
from mathlib.language.fitted import Routine  # noqa: E402
from mathlib.languages import LANGUAGES, language_of  # noqa: E402

UNARY = Signature((F32,), (F32,))


def ptx_of(function, signature=UNARY, arch="90a"):
    return launch.elementwise(function, signature, arch).ptx


def on_tensor(function, numeric=cutlass.Float32, shape=((2, 2), 2), arch="90a", result=None):
    """The PTX of a kernel that applies `function` to a TensorSSA."""

    @cute.kernel
    def kernel(x, y):
        y.store(function(x.load()))

    @cute.jit
    def run(x, y):
        kernel(x, y).launch(grid=(1, 1, 1), block=(1, 1, 1))

    @cute.jit
    def reshaped(x, y):
        run(*(cute.make_tensor(each.iterator, cute.make_layout(shape)) for each in (x, y)))

    tensors = [make_fake_compact_tensor(each, (8,), assumed_align=16) for each in (numeric, result or numeric)]
    return internals.binary(reshaped, tensors, arch).ptx


def on_the_cpu(function, x):
    @cute.jit
    def run(x, y):
        for i in range(cute.size(x)):
            y[i] = function(x[i])

    y = np.empty_like(x)
    run(from_dlpack(x), from_dlpack(y))
    return y


def cause(error):
    while error.__cause__ is not None:
        error = error.__cause__
    return error


def seeded_inputs():
    random = np.random.default_rng(0)
    edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-42, -1e-42, 1, -1, 3e38]
    any_bits = random.integers(0, 1 << 32, 1000, np.uint32).view(np.float32)
    return np.concatenate([np.float32(edges), any_bits, random.normal(0, 4, 1000).astype(np.float32)])


def assert_same_bits(got, program, x):
    (expected,) = Emulation(program, arch=None, bitcode=None, ftz=False).on_host(0)(x)
    assert np.all((got.view(np.uint32) == expected.view(np.uint32)) | np.isnan(got) & np.isnan(expected))


def collatz(ops, x):
    def step(n, count):
        return ops.branch((n & 1).eq(1), lambda: 3 * n + 1, lambda: ops.binary("quotient", n, 2)), count + 1

    return ops.loop(lambda n, _: n > 1, step, (x.bits & 1023).to(I64), ops.const(-5, I32))[1].to(F32)


def through_16_bits(ops, x):
    return x.to(F16).to(F32) - x.bits.to(F16.storage).bitcast(BF16).to(F32)


@pytest.mark.parametrize("recipe", [every_operation, collatz, through_16_bits, "exp", "log", "sin", "gelu"])
def test_the_translator_gives_the_bits_of_the_host_jit(recipe):
    if isinstance(recipe, str):
        request = Request(max_ulp=4, portable=True)
        program = select(recipe, [F32], Target("hip", "gfx942"), request).program
    else:
        program = simplified(trace(recipe, [F32]))
    x = seeded_inputs()
    got = on_the_cpu(lambda x: cutlass.Float32(MlirTranslator(ir, None).emit(program, [x.ir_value()])[0]), x)
    assert_same_bits(got, program, x)


def test_a_tensor_keeps_its_shape_and_broadcasts():
    def body(x):
        column = cute.full((1, 2), 3.0, cutlass.Float32)
        (sine, cosine), power = ml.sincos(x), ml.pow(x, 2)
        assert sine.shape == cosine.shape == power.shape == ml.atan2(column, x).shape == x.shape
        assert ml.isnan(x).dtype is cutlass.Boolean and ml.frexp(x)[1].dtype is cutlass.Int32
        assert ml.hypot(x[0], x).shape == x.shape
        assert isinstance(ml.exp(x.reduce(cute.ReductionOp.ADD, 0.0, 0)), cutlass.Float32)
        return ml.exp2(x, rtol=2**-9)

    assert on_tensor(body, shape=(4, 2)).count("ex2.approx") == 8


@pytest.mark.parametrize("shape", [8, (8,), ((2, 2), 2)], ids=str)
def test_any_form_of_shape_is_kept(shape):
    def body(x):
        assert ml.hypot(x, x).shape == x.shape == shape
        return ml.exp2(x, rtol=2**-9)

    assert on_tensor(body, shape=shape).count("ex2.approx") == 8


def test_it_works_as_a_score_mod():
    @cute.jit
    def score_mod(scores, batch_idx, head_idx, q_idx, kv_idx, seqlen_info, aux_tensors):
        return ml.softcap(scores, 50.0, atol=2**-9)

    assert on_tensor(lambda x: score_mod(x, *[None] * 6)).count("tanh.approx.f32") == 8


def test_stored_as_takes_cutes_types_and_returns_float32():
    def body(x):
        y = ml.gelu(x, stored_as=x.element_type)
        assert y.dtype is cutlass.Float32
        return y.to(x.element_type)

    by_name = on_tensor(lambda x: ml.gelu(x, stored_as="bfloat16").to(cutlass.BFloat16), cutlass.BFloat16)
    assert on_tensor(body, cutlass.BFloat16) == by_name
    assert "e4m3x2" in on_tensor(lambda x: ml.exp(x, stored_as=x.dtype), cutlass.Float8E4M3FN, result=cutlass.Float32)


@pytest.mark.parametrize("numeric", ["Float8E4M3FN", "Float8E5M2", "Float8E8M0FNU", "Float4E2M1FN"])
def test_a_narrow_tensor_decodes(numeric):
    ptx = on_tensor(lambda x: ml.decode(x, x.dtype), getattr(cutlass, numeric), arch="100a", result=cutlass.Float32)
    assert ("e8m0" in numeric.lower()) or f"cvt.rn.f16x2.{numeric[6:10].lower()}x2" in ptx


@pytest.mark.parametrize(("numeric", "fmt"), [("Int8", INT8), ("Float8E4M3FN", E4M3), ("Float8E5M2", E5M2)])
def test_a_format_may_be_a_type_and_a_gate_takes_it_or_its_code(numeric, fmt):
    numeric, signature = getattr(cutlass, numeric), Signature((F32,), (fmt,))
    assert ptx_of(lambda x: ml.encode(x, numeric), signature) == ptx_of(lambda x: ml.encode(x, fmt.name), signature)
    assert "cvt" in ptx_of(lambda x: x.to(numeric), signature)


def test_python_numbers_take_the_type_beside_them():
    assert (ml.log2(8), ml.sincos(0.0), ml.exp(1.0), ml.abs(-3)) == (3.0, (0.0, 1.0), np.e, 3)
    assert ".f64" not in ptx_of(lambda x: ml.pow(x, 0.3) * ml.log2(np.e))
    with pytest.raises(UnsupportedError, match="Give one argument a type"):
        ml.add_rz(1.0, 1e-9)


def test_it_shares_libdevice_with_cutes_own_math():
    assert "call" not in ptx_of(lambda x: cute.math.tanh(x) + ml.tanh(x + 1) + cute.math.tanh(x + 2))


def test_bounds_measured_on_sm_90_need_sm_90a():
    def instructions(arch):
        return re.findall(r"\w+\.approx", ptx_of(lambda x: ml.tanh(x, rtol=2**-15), arch=arch))

    assert instructions("90a") == ["tanh.approx"] != instructions("90") == instructions("100a")


def test_a_vectorised_loop_is_refused_with_the_cause():
    def in_loop(function, vectorize):
        @cute.jit
        def body(x):
            values = cute.make_rmem_tensor(8, cutlass.Float32)
            values.store(x)
            for i in cutlass.range(8, vectorize=vectorize):
                values[i] = function(values[i])
            return values.load()

        return on_tensor(body, shape=8, arch="100a")

    assert "ex2.approx" in in_loop(ml.exp, False)
    for function in (ml.exp, fitted(trace(lambda _, x: x * x, [F32]))):
        with pytest.raises(Exception) as raised:
            in_loop(function, True)
        assert re.search("vectorize=True.*may be fused", str(cause(raised.value)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ml.exp(x, rtol=x), "rtol must be known at compile time"),
        (lambda x: ml.exp(x, max_ulp=0.1), "correct rounding|max_ulp=0.5"),
        (lambda x: ml.clz(x), r"clz cannot take \(float32\)"),
        (lambda x: ml.exp(cute.make_rmem_tensor(2, cutlass.Float32)), r"Pass x.load\(\)"),
        (lambda x: ml.encode(x, "e9m9"), "encode has no format"),
    ],
)
def test_a_bad_call_names_its_cure(call, message):
    with pytest.raises(Exception) as raised:
        ptx_of(call)
    assert re.search(message, str(cause(raised.value)))


def test_outside_a_kernel_it_points_to_the_reference():
    with pytest.raises(UsageError, match=r"mathlib\.reference\.exp"):
        ml.exp(cutlass.Float32(1))
    with pytest.raises(Exception, match=r"only in a @cute\.kernel"):
        on_the_cpu(ml.exp, np.ones(2, np.float32))


def test_a_version_that_cannot_work_is_named():
    code = "import cutlass; cutlass.__version__ = '4.2.1'; import mathlib.cute"
    assert (
        "4.9 or later, and this is 4.2.1"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def fitted(program):
    lines = LANGUAGES["cute"].fitted.lines("f", F32, [Routine(None, Hardware(), simplified(program), ())], False)
    exec("\n".join(lines), scope := {})
    return scope["f"]


def test_a_fitted_file_gives_the_values_of_its_program():
    program, x = trace(every_operation, [F32]), seeded_inputs()
    function = fitted(program)
    assert_same_bits(on_the_cpu(function, x), program, x)
    assert_same_bits(on_the_cpu(lambda x: function(cute.full(2, x, cutlass.Float32))[1], x), program, x)


def test_fit_writes_a_function_that_compiles(tmp_path):
    path = tmp_path / "swish.py"
    mathlib.fit("x/(1+exp(-x))", name="swish", dtype="bfloat16", max_ulp=1, via="cute", output=path)
    swish = user_code.FileFunction(path, "swish").load()
    assert language_of(swish) is LANGUAGES["cute"] and "mathlib" not in re.sub("#.*", "", path.read_text())
    assert ".approx" in ptx_of(swish, Signature((BF16,), (BF16,))) and ".approx" in on_tensor(swish, cutlass.BFloat16)
    with pytest.raises(Exception, match="fitted for bfloat16"):
        ptx_of(swish)


@cute.jit
def scaled_silu(x, beta: cutlass.Constexpr = 1.0):
    return x * ml.sigmoid(x * beta, rtol=2**-12)


def test_a_gate_takes_a_function_with_constants_and_checks_its_result():
    assert language_of(scaled_silu) is LANGUAGES["cute"]
    bound = user_code.compilable(user_code.BoundFunction.of(scaled_silu, scaled_silu, {"beta": 1.5}))
    assert "0f3FC00000" in ptx_of(bound)
    with pytest.raises(Exception) as raised:
        ptx_of(scaled_silu, Signature((F32,), (F64,)))
    assert isinstance(cause(raised.value), CandidateError) and "y.to(cutlass.Float64)" in str(cause(raised.value))


@pytest.mark.gpu
def test_gates_pass_on_a_gpu():
    assert mathlib.measure(scaled_silu, against="silu", rtol=2**-11, atol=1e-30).passes_gate
    assert mathlib.measure("exp", via="cute", request="max_ulp=0.5").passes_gate


def test_what_the_audit_writes_compiles_and_keeps_its_type(tmp_path):
    (path := tmp_path / "fixed_by_audit.py").write_text(IN_CUTE)
    fixing.apply(fixing.patches_for(mathlib.audit(path).findings))
    capped, widened = (user_code.FileFunction(path, name).load() for name in ("capped", "widened"))
    assert "ml.tanh" in path.read_text() and on_tensor(capped) and on_tensor(capped, cutlass.BFloat16)
    assert on_tensor(widened, cutlass.Float16, result=cutlass.Float32)
