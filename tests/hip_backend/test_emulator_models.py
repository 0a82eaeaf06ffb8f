"""The models of AMDGPU instructions, against references that share no code with them."""

import numpy as np
import pytest
from hip_backend.samples import arguments, calling, difference, sample

from mathlib import reference
from mathlib.catalog import Signature
from mathlib.core.floats import round_to, same_bits, steps_between, to_float64, to_ordinals
from mathlib.core.formats import BF16, BOOL, F16, F32, F64, I32, U32
from mathlib.hip.emulator import AmdKernel, Emulation, as_first_lane
from mathlib.ir import trace

EVERY_HALF = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
TRUE_FUNCTIONS = {
    "rcp": np.reciprocal,
    "rsq": reference.rsqrt,
    "sqrt": reference.sqrt,
    "exp2": reference.exp2,
    "log": reference.log2,
}

pytestmark = pytest.mark.filterwarnings("ignore:(invalid value|overflow|divide by zero) encountered")


def run(program, *inputs, shift=0, **options):
    results = Emulation(program, **options).on_host(shift)(*inputs)
    return results[0] if len(results) == 1 else results


def instruction(name, fmt):
    return calling(f"llvm.amdgcn.{name}.f{fmt.bits}", [fmt], fmt)


def flushed(x):
    return np.where(np.abs(x) < F32.min_normal, np.copysign(np.float32(0), x), x)


def assert_same(inputs, got, expected):
    assert not difference(inputs, [got], [expected])


@pytest.mark.parametrize("name", TRUE_FUNCTIONS)
def test_an_approximation_is_the_nearest_float_and_flushes_only_float32(name):
    true_function, x = TRUE_FUNCTIONS[name], sample(F32, 20_000, np.random.default_rng(0))
    assert_same([x], run(instruction(name, F32), x), flushed(true_function(flushed(x))))
    assert_same([EVERY_HALF], run(instruction(name, F16), EVERY_HALF), true_function(EVERY_HALF))


@pytest.mark.parametrize(("name", "true_function"), [("sin", reference.sinpi), ("cos", reference.cospi)])
def test_hardware_sine_and_cosine_take_whole_turns(name, true_function):
    x = np.random.default_rng(0).uniform(-300, 300, 5000).astype(np.float32)
    x[:7] = 0, 0.25, 0.5, -0.75, 1e30, np.inf, np.nan
    np.testing.assert_array_equal(run(instruction(name, F32), x), true_function(2 * x))


@pytest.mark.parametrize("shift", [-1, 1])
@pytest.mark.parametrize(
    ("name", "fmt", "steps"),
    [*((name, fmt, 1) for name in TRUE_FUNCTIONS for fmt in (F16, F32)), ("rcp", F64, 2**29), ("rsq", F64, 2**29)],
    ids=str,
)
def test_shift_moves_by_the_documented_error_but_leaves_exact_results(name, fmt, steps, shift):
    program = instruction(name, fmt)
    x = round_to([0.3, 0.7, 1.1, 2.7, 5.3, -0.3 if name in ("rcp", "exp2") else 0.9], fmt)
    nearest, moved = (np.abs(run(program, x, shift=each)) for each in (0, shift))
    assert set(to_ordinals(moved, fmt) - to_ordinals(nearest, fmt)) == {shift * steps}
    exact = round_to([0, -0.0, 1, 4, -4, np.inf, -np.inf, np.nan], fmt)
    assert_same([exact], run(program, exact, shift=shift), run(program, exact))


@pytest.mark.parametrize("shift", [-1, 1])
@pytest.mark.parametrize("name", TRUE_FUNCTIONS)
def test_shift_never_makes_or_unmakes_a_special_value(name, shift):
    nearest, moved = (run(instruction(name, F16), EVERY_HALF, shift=each) for each in (0, shift))
    for is_special in (np.isnan, np.isinf, np.logical_not):
        np.testing.assert_array_equal(is_special(moved), is_special(nearest))


@pytest.mark.parametrize("shift", [-1, 1])
@pytest.mark.parametrize("ftz", [False, True])
def test_ocmls_correction_of_the_square_root_survives_any_shift(shift, ftz):
    x = np.abs(sample(F32, 50_000, np.random.default_rng(0)))
    got = run(calling("__ocml_sqrt_f32", [F32], F32), x, shift=shift, ftz=ftz)
    assert_same([x], got, np.sqrt(flushed(x) if ftz else x))


def fma_by_mpfr(fmt, args):
    gmpy2 = pytest.importorskip("gmpy2")
    rows = to_float64(args).T.tolist()
    return round_to([float(gmpy2.ieee(fmt.bits).fma(*map(gmpy2.mpfr, row))) for row in rows], fmt)


def test_float16_fma_rounds_once():
    program = calling("llvm.fma.f16", [F16] * 3, F16)
    args = arguments(program, 6000)
    args[2][:2000] = -(args[0] * args[1])[:2000]
    assert_same(args, run(program, *args), fma_by_mpfr(F16, args))


MERGED_FMA = """
define amdgpu_kernel void @merged(ptr %x, ptr %y, ptr %z, ptr %result) {
  %a = load float, ptr %x
  %b = load float, ptr %y
  %c = load float, ptr %z
  %sum = call float @llvm.fma.f32(float %a, float %b, float %c)
  %narrow = fptrunc float %sum to half
  store half %narrow, ptr %result
  ret void
}"""


def test_an_fma_merged_into_its_conversion_rounds_once_and_twice_when_shifted():
    rng = np.random.default_rng(0)
    args = [sample(F32, 6000, rng) for _ in range(3)]
    args[0][:2000], args[1][:2000] = rng.integers(1024, 2048, 2000) + 0.5, rng.choice([-1, 1], 2000)  # ties
    args[2][:2000] = rng.choice([0, 1e-30, -1e-30, 1e-6, -1e-6], 2000)
    kernel = AmdKernel("merged", Signature((F32,) * 3, (F16,)), as_first_lane(MERGED_FMA))
    assert Emulation(kernel).approximations == ("v_fma_mixlo_f16",)
    assert_same(args, run(kernel, *args), fma_by_mpfr(F16, args))
    assert_same(args, run(kernel, *args, shift=1), fma_by_mpfr(F32, args).astype(np.float16))


@pytest.mark.parametrize("fmt", [F16, F32, F64], ids=str)
def test_ldexp_and_frexp(fmt):
    rng = np.random.default_rng(0)
    x, reach = sample(fmt, 50_000, rng), 2 * fmt.emax + 2 * fmt.precision
    n = np.where(rng.random(x.size) < 0.9, rng.integers(-reach, reach, x.size, np.int32), sample(I32, x.size, rng))
    scaled = run(calling(f"__ocml_ldexp_f{fmt.bits}", [fmt, I32], fmt), x, n)
    assert_same([x, n], scaled, round_to(np.ldexp(to_float64(x), np.clip(n, -5000, 5000)), fmt))
    mantissa, exponent = np.frexp(x)
    got = run(calling(f"__ocml_frexp_f{fmt.bits}", [fmt], fmt, I32), x)
    assert not difference([x], got, [mantissa, np.where(np.isfinite(x), exponent, 0)])


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
def test_conversions_of_16_bit_floats_at_every_value_and_midpoint(fmt):
    every = EVERY_HALF.view(fmt.numpy)
    promoted = every.astype(np.float32)
    assert_same([every], run(trace(lambda _, x: x.to(F32), [fmt]), every), promoted)
    midpoints = (promoted[:-1] / 2 + promoted[1:] / 2).astype(np.float32)
    near = np.concatenate([promoted, midpoints, np.nextafter(midpoints, 0), np.nextafter(midpoints, np.inf)])
    near = np.append(near, np.float32([65519.996, 65520, 1e30, F32.max]))
    assert_same([near], run(trace(lambda _, x: x.to(fmt), [F32]), near), round_to(near, fmt))


@pytest.mark.parametrize("whole", [I32, U32], ids=str)
@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
def test_conversion_to_an_integer_saturates_and_makes_nan_zero(fmt, whole):
    x = np.append(sample(fmt, 5000, np.random.default_rng(0)), round_to([2**31, 2**32, -(2**31), 2**31 - 128], fmt))
    expected = np.clip(np.nan_to_num(to_float64(x)), whole.min, whole.max).astype(whole.numpy)
    assert_same([x], run(trace(lambda _, x: x.to(whole), [fmt]), x), expected)


@pytest.mark.parametrize("fmt", [F16, F32, F64], ids=str)
@pytest.mark.parametrize(("name", "expected"), [("fmin", [-0.0, -0.0, 2, 2, np.nan]), ("fmax", [0, 0, 2, 2, np.nan])])
def test_min_and_max_order_the_zeros_and_ignore_nan(name, expected, fmt):
    x, y = round_to([0, -0.0, np.nan, 2, np.nan], fmt), round_to([-0.0, 0, 2, np.nan, np.nan], fmt)
    assert_same([x, y], run(calling(f"__ocml_{name}_f{fmt.bits}", [fmt, fmt], fmt), x, y), round_to(expected, fmt))


def test_class_bits_are_in_llvms_order():
    bits = [0x7C01, 0x7E00, 0xFC00, 0x8400, 0x83FF, 0x8000, 0x0000, 0x0001, 0x7BFF, 0x7C00]
    x, mask = np.meshgrid(np.uint16(bits).view(np.float16), np.int32(1) << np.arange(10, dtype=np.int32))
    np.testing.assert_array_equal(run(calling("llvm.amdgcn.class.f16", [F16, I32], BOOL), x, mask), np.eye(10))


def test_the_table_of_two_over_pi_serves_every_exponent():
    x = np.ldexp(np.random.default_rng(0).uniform(1, 2, 994), np.arange(30, 1024))
    assert steps_between(run(calling("__ocml_sin_f64", [F64], F64), x), reference.sin(x), F64).max() <= 1


def test_flush_mode_flushes_float32_arithmetic_and_nothing_else():
    def recipe(ops, x, promoted, half):
        return x * 0.5, x + x, x > 0, x.to(F64), -x, promoted.to(F32), promoted * 0.5, half.to(F32).to(F16)

    program = trace(recipe, [F32, F64, F16])
    x, promoted, half = np.float32([-1e-40, 2.0**-126]), np.float64([-1e-40, 1e-310]), np.float16([6e-8, -6e-8])
    expected = np.float32([-0.0, 0]), np.float32([-0.0, 2.0**-125]), np.array([False, True])
    expected += np.float64([-0.0, 2.0**-126]), -x, np.float32([-0.0, 0]), promoted * 0.5, half
    assert not difference([x], run(program, x, promoted, half, ftz=True), expected)
    assert same_bits(run(program, x, promoted, half)[0], x * np.float32(0.5)).all()
