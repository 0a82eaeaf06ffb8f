"""`stored_as`: the argument behind it, what it selects, and the values after the rounding."""

import functools
import itertools

import ml_dtypes
import numpy as np
import pytest
import triton.language as tl
from codes.thorough import by_default
from hypothesis import given
from hypothesis import strategies as st
from stored_as.neighbours import ROUNDED, is_kept, values_of
from variants.judge import every_input

from mathlib.catalog import FUNCTIONS, Signature
from mathlib.catalog.activations import ACTIVATIONS, DERIVATIVES
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.core.floats import round_to, to_float64
from mathlib.core.formats import BF16, E2M1, E4M3, E5M2, F16, F32, F64, SIXTEEN_BIT, Format
from mathlib.core.request import Request
from mathlib.core.storage import before_rounding
from mathlib.core.targets import Target
from mathlib.dispatch import bind, select
from mathlib.dispatch.requests import selection, stored
from mathlib.hip.emulator import Emulation
from mathlib.ir import trace
from mathlib.ir.jit import on_host
from mathlib.reference.estimates import estimate

H100, AMD = Target("cuda", "90"), Target("hip", "gfx942")
ACTIVATION_NAMES = [function.name for function in ACTIVATIONS + DERIVATIVES]


def furthest(exact, request, looser=1.0):
    """The least and the greatest float32 that the request allows."""
    needed = before_rounding(request, F32)
    room = np.maximum(needed.rtol * np.abs(exact), needed.atol) * looser
    ends = [round_to(exact - room, F32, "ru"), round_to(exact + room, F32, "rd")]
    # The sums above are rounded, so an end may be a hair too far out.
    return [np.where(np.abs(end - exact) > room, np.nextafter(end, np.float32(exact)), end) for end in ends]


@pytest.mark.parametrize("fmt", ROUNDED, ids=str)
def test_the_request_is_enough_at_and_beside_every_value_and_is_the_loosest(fmt):
    held = values_of(fmt)[1:-1]
    exact = np.concatenate([held, held * (1 + 2.0**-40), held * (1 - 2.0**-40), held[:-1] / 2 + held[1:] / 2])
    assert all(is_kept(end, exact, fmt).all() for end in furthest(exact, Request(stored_as=fmt)))
    fails = ~np.all([is_kept(end, held, fmt) for end in furthest(held, Request(stored_as=fmt), 1.001)], axis=0)
    assert fails[np.abs(held) > 2 * fmt.min_normal].any()
    assert fmt == BF16 or fails[np.abs(held) < fmt.min_normal].any()


@given(st.sampled_from(ROUNDED), st.floats(-30, 30), st.floats(-1, 1), st.sampled_from([None, 1e-6, 2**-10, 0.3]))
def test_the_request_is_enough_anywhere(fmt, exponent, share, atol):
    exact = np.linspace(share, 1, 999) * 2.0**exponent
    assert all(is_kept(end, exact, fmt, atol or 0).all() for end in furthest(exact, Request(stored_as=fmt, atol=atol)))


def test_spellings():
    spellings = {
        BF16: ["bfloat16", " BF16 ", "torch.bfloat16", "tl.bfloat16", tl.bfloat16, ml_dtypes.bfloat16, "__nv_bfloat16"],
        F16: ["half", "fp16", np.float16, np.dtype("f2"), tl.pointer_type(tl.float16), "__half"],
        F32: ["float32", "float", tl.float32],
        F64: ["double", float, tl.float64],
        E4M3: ["float8_e4m3fn", "fp8_e4m3", "E4M3", "Float8E4M3FN", tl.float8e4nv, "__nv_fp8_e4m3"],
        E5M2: ["fp8-e5m2", tl.float8e5, ml_dtypes.float8_e5m2],
        E2M1: ["float4_e2m1fn_x2", "fp4_e2m1"],
    }
    for fmt, each in spellings.items():
        assert {Request(stored_as=spelling).stored_as for spelling in each} == {fmt}
    request = Request.parse("Stored-As = 'torch.bfloat16', atol=1e-6, range=:0, portable")
    assert request == Request(stored_as=BF16, atol=1e-6, range=(None, 0), portable=True) == Request.parse(str(request))
    for bad in ("int32", "fp8", "", tl.int8, 16, True):
        with pytest.raises(UsageError, match=r"stored_as must be a floating-point type.*float8_e4m3fn"):
            Request(stored_as=bad)
    for other in ({"rtol": 1e-3}, {"max_ulp": 1}):
        with pytest.raises(UsageError, match="takes the place of"):
            Request(stored_as=BF16, **other)


@pytest.mark.parametrize(
    "target", by_default([H100, AMD], [*selection.targets("cuda"), *selection.targets("hip")]), ids=str
)
def test_no_function_that_has_a_bound_refuses(target):
    """But for functions that need an atol, and float64 storage where the vendor states more than 4 ULP."""
    served = 0
    for function in FUNCTIONS.values():
        if not any(
            selection.ladder(function, each, target, False) for each in function.signatures if each.dtype == F32
        ):
            continue
        for signature, fmt in itertools.product(function.signatures, (F64, F32, BF16, F16, E2M1)):
            double = stored.widened_overload(function, signature, Request(stored_as=F64))
            try:
                binding = select(function.name, signature.args, target, Request(stored_as=fmt))
            except UnsupportedError as refusal:
                if "cancels beside a zero" in str(refusal):
                    assert fmt in (F64, F32, BF16)
                    select(function.name, signature.args, target, Request(stored_as=fmt, atol=2**-40))
                    continue
                if stated := stored.stated_bound(function, double, target.backend):
                    assert fmt == F64 and stated.max_ulp > 4 and "it states" in str(refusal), refusal
                else:  # in float64, these have no relative bound beside their zeros
                    assert F64 in (fmt, signature.dtype), refusal
                    assert function.name in ("lgamma", "j0", "j1", "y0", "y1")
                continue
            served += 1
            if not function.exact and isinstance(signature.dtype, Format):
                assert set(binding.signature.results) == {F64 if F64 in (fmt, signature.dtype) else F32}
    assert served > 1500


@pytest.mark.parametrize("target", [H100, AMD], ids=str)
def test_a_narrower_type_costs_no_more_and_bfloat16_gets_quick_code(target):
    def cost(name, **keywords):
        return selection.priced(select(name, [F32], target, Request(**keywords)).program, target)

    for name in ACTIVATION_NAMES:
        assert cost(name, stored_as=E2M1) <= cost(name, stored_as=E4M3) <= cost(name, stored_as=F16)
        assert cost(name, stored_as=BF16) <= cost(name, rtol=2**-12) < cost(name, stored_as=F32)


@pytest.mark.parametrize("target", [H100, AMD], ids=str)
def test_a_special_function_costs_no_more_than_its_plain_call(target):
    for name, atol in [("gammainc", None), ("kv", None), ("zeta", None), ("betaln", 2**-37), ("polygamma", 2**-44)]:
        (args,) = (each.args for each in FUNCTIONS[name].signatures if each.dtype == F32)
        for fmt in (F32, BF16, F16):
            selected = select(name, args, target, Request(stored_as=fmt, atol=atol))
            assert selected.program == bind(name, args, target.backend).program
        if atol:
            with pytest.raises(UnsupportedError, match="cancels beside a zero"):
                select(name, args, target, Request(stored_as=BF16))


@pytest.mark.parametrize("name", ["fast_expf", "fast_dividef", "jn"])
def test_a_plain_call_that_may_flush_or_has_gaps_in_its_bound_never_serves(name):
    (args,) = (each.args for each in FUNCTIONS[name].signatures if each.dtype == F32)
    with pytest.raises(UnsupportedError, match="no bound"):
        select(name, args, H100, Request(stored_as=F16))


def test_a_16_bit_call_that_is_refused_points_to_stored_as():
    with pytest.raises(UnsupportedError, match='ask for `stored_as="bfloat16"`'):
        select("gelu", [BF16], H100, Request(rtol=2**-9))


@functools.cache
def emulated(program):
    """With flushing, and each approximate instruction as far off either way as is documented."""
    emulation = Emulation(program, ftz=True)
    return [emulation.on_host(shift) for shift in ((-1, 1) if emulation.approximations else (0,))]


@pytest.mark.parametrize(
    "name", by_default(["gelu", "silu_grad", "exp"], [*ACTIVATION_NAMES, "exp", "log", "tanh", "i0e"])
)
def test_every_16_bit_input_after_rounding_to_each_format(name):
    x = np.concatenate([on_host(trace(lambda ops, x: x.to(F32), [fmt]))(every_input(fmt))[0] for fmt in SIXTEEN_BIT])
    exact, _ = estimate(name, Signature((F32,), (F32,)), [x])
    for fmt, portable in [*((each, False) for each in ROUNDED), (BF16, name != "i0e")]:
        for run in emulated(select(name, [F32], AMD, Request(stored_as=fmt, portable=portable)).program):
            assert (fmt, to_float64(x[~is_kept(run(x)[0], exact, fmt)]).tolist()[:3]) == (fmt, [])
