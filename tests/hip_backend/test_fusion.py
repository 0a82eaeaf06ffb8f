import numpy as np
import pytest

pytest.importorskip("triton")

from hip_backend.samples import difference, edges, sample
from overloads import cases
from triton_kernels.kernels import compiled, define

from mathlib import reference
from mathlib.catalog import lookup
from mathlib.core.floats import same_bits, steps_between
from mathlib.core.formats import BF16, F32, F64
from mathlib.dispatch import bind
from mathlib.hip.emulator import Emulation
from mathlib.hip.fusion import HARMED_BY_FUSION
from mathlib.triton.fusion import protected
from tools.amdgpu.batch import Call
from tools.check_fusion import examine, stepped

NEAREST_TO_A_MULTIPLE_OF_HALF_PI = 6381956970095103 * 2.0**797


def overload(name, dtype):
    return next(signature for signature in lookup(name).signatures if signature.dtype == dtype)


def test_fusion_ruins_ocmls_sine_of_a_large_argument():
    plain, x = Call.running(bind("sin", (F64,), "hip").program), np.array([1e22])
    assert stepped(plain, [x], fused=False) == reference.sin(x)
    assert abs(stepped(plain, [x], fused=True) - reference.sin(x)) > 0.01


@pytest.mark.parametrize(("name", "allowed_steps"), [("sin", 1), ("cos", 1), ("tan", 3)])
def test_float64_trigonometry_is_protected_in_every_binade(name, allowed_steps):
    rng = np.random.default_rng(0)
    x = np.ldexp(rng.uniform(1, 2, 3072) * rng.choice([-1, 1], 3072), np.arange(3072) % 1024)
    near_zeros = np.rint(2.0 ** rng.uniform(30, 52, 300)) * (np.pi / 2)
    x = np.concatenate([x, near_zeros, edges(F64), [1e22, 2.0**30, 2.0**945, NEAREST_TO_A_MULTIPLE_OF_HALF_PI]])
    got, expected = stepped(Call.of(name, overload(name, F64)), [x], fused=True), getattr(reference, name)(x)
    special = np.isnan(expected) | (expected == 0)
    assert same_bits(got, expected)[special].all()
    assert steps_between(got, expected, F64)[~special].max() <= allowed_steps


def test_float32_exp_keeps_the_bits_that_were_measured():
    rng = np.random.default_rng(0)
    x = np.concatenate([sample(F32, 5000, rng), rng.uniform(-105, 90, 20_000).astype(np.float32)])
    measured = Emulation(bind("exp", (F32,), "hip").program).on_host()(x)
    assert not difference([x], [stepped(Call.of("exp", overload("exp", F32)), [x], fused=True)], measured)


LISTED = ["sinh", "tanh", "asinh", "acosh", "atanh", "exp10", "pow", "normcdf", "tgamma", "erfc", "erfcx", "i0", "i1"]
HARMED = [
    (function, signature)
    for function in map(lookup, LISTED)
    for signature in function.signatures
    if signature.dtype.bits >= 32
    if set(bind(function.name, signature.args, "hip").program.symbols) & HARMED_BY_FUSION.keys()
    and set(bind(function.name, signature.args, "hip").program.symbols) & {*HARMED_BY_FUSION}
]


@pytest.mark.parametrize(("function", "signature"), HARMED, ids=lambda each: getattr(each, "name", str(each)))
def test_with_fusion_on_a_call_keeps_the_accuracy_that_it_has_with_fusion_off(function, signature):
    found = examine(function, signature, 400)
    assert found.mathlib <= max(found.unfused, 1) if protected_differs(function, signature) else not found.is_loss


def protected_differs(function, signature):
    binding = bind(function.name, signature.args, "hip")
    return protected(binding) != binding.program


@pytest.mark.parametrize("name", ["sinh", "asinh", "acosh", "atanh", "normcdf", "tgamma", "j0", "j1", "y0", "y1"])
def test_a_cure_gives_the_right_special_values(name):
    signature = overload(name, F64)
    (x,) = cases.inputs(lookup(name), signature, 300)
    x = np.concatenate([x, [710.4, 710.5, -710.4, 171.6, 171.7, -177.5, -183.5, -20.0, -38.4, 1 + 2**-52, 1 - 2**-53]])
    got, expected = stepped(Call.of(name, signature), [x], fused=True), getattr(reference, name)(x)
    special = ~np.isfinite(expected) | (expected == 0)
    assert same_bits(got, expected)[special].all(), x[special & ~same_bits(got, expected)]
    ordinary = ~special & ((abs(x) >= 2.0**30) | (name[0] not in "jy"))
    assert steps_between(got, expected, F64)[ordinary].max() <= (1 if name.endswith("h") else 8)


def test_exact_powers_are_exact():
    call, x, y = Call.of("pow", overload("pow", F64)), np.array([2.0, 3.0]), np.array([10.0, 1.0])
    assert list(stepped(call, [x, y], fused=True)) == [1024, 3]


@pytest.mark.parametrize("name", ["j0", "j1", "y0", "y1"])
def test_bessel_functions_of_large_arguments_are_right_even_beside_their_zeros(name):
    rng = np.random.default_rng(0)
    near_zeros = (np.rint(2.0 ** rng.uniform(30, 50, 40)) + 0.5) * (np.pi / 2)
    x = np.concatenate([2.0 ** rng.uniform(30, 1023, 40), near_zeros])
    got = stepped(Call.of(name, overload(name, F64)), [x], fused=True)
    assert steps_between(got, getattr(reference, name)(x), F64).max() <= 3


def test_a_16_bit_call_is_left_alone_where_the_loss_cannot_show():
    assert not protected_differs(lookup("pow"), overload("pow", BF16))


@pytest.mark.parametrize(("name", "dtype"), [("exp", F32), ("sin", F64), ("pow", F64), ("asinh", F64)], ids=str)
def test_protection_compiles_for_a_value_that_all_lanes_share(name, dtype, capfd):
    source = f"""
        @triton.jit
        def kernel(out, x):
            tl.store(out, ml.{name}({", ".join("x" * len(lookup(name).params))}))
    """
    types = {"out": f"*fp{dtype.bits}", "x": f"fp{dtype.bits}"}
    assert "illegal" not in compiled(define(source)["kernel"], "hip", types).asm["amdgcn"] + capfd.readouterr().err
