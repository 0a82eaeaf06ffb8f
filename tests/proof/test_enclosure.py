"""The enclosure holds whatever an instruction does within its documented error, and is tight enough to be of use."""

import math

import numpy as np
import pytest
from variants.judge import Judge

from mathlib.algorithms.primitives.conversions import opaque, with_sign
from mathlib.algorithms.primitives.reduction import flip_sign, unless_beyond
from mathlib.core.errors import UnsupportedError
from mathlib.core.floats import from_ordinals, same_bits, to_ordinals
from mathlib.core.formats import BF16, F32, I32, U32
from mathlib.core.request import Request
from mathlib.hip.emulator import Emulation
from mathlib.ir import jit, trace
from mathlib.ir.hardware import DocumentedError, Hardware, Instruction
from mathlib.proof.enclosure import enclosure, is_determined

EXACT = {"exp2": np.exp2, "log2": np.log2, "reciprocal": np.reciprocal, "sqrt": np.sqrt, "tanh": np.tanh}
EXACT |= {"rsqrt": lambda x: 1 / np.sqrt(x), "sin": np.sin, "cos": np.cos}
HARDWARE = Hardware(
    {name: Instruction("ptx", name, name, (DocumentedError(2**-22),)) for name in EXACT}
    | {"loose": Instruction("ptx", "loose", "tanh", (DocumentedError(absolute=2**-7, on=(-3, 3)),))}
    | {"stepped": Instruction("ptx", "stepped", "reciprocal", (DocumentedError(steps=2),))}
    | {name: Instruction("ptx", name, name) for name in ("min", "max_nan", "fma", "fma_down")}
)

rng = np.random.default_rng(0)
SPECIAL = np.float32([0, -0.0, 1, -1, 1e-40, -1e-40, 3e38, np.inf, -np.inf, np.nan])
X = np.concatenate(
    [SPECIAL, rng.integers(0, 1 << 32, 2000, np.uint32).view(np.float32), rng.normal(0, 1, 2000)], dtype="f4"
)


def run(program, *args, ftz=False):
    return Emulation(program, ftz=ftz).on_host()(*args)[0]


def ends(recipe, x=X, tight=False):
    return jit.on_host(enclosure(trace(recipe, [F32], hardware=HARDWARE), HARDWARE, tight))(x)


@pytest.mark.parametrize("name", EXACT)
def test_each_model_spans_its_documented_error_and_no_more(name):
    low, high = ends(lambda ops, x: ops.instruction(name, x))
    with np.errstate(all="ignore"):
        exact = EXACT[name](X.astype(float))
        normal = (abs(exact) > 2.0**-125) & (abs(exact) < 2.0**127) & np.isfinite(X) & (X != 0)
        special = ~np.isfinite(X) | (X == 0) | np.isnan(exact)
        assert same_bits(low, exact.astype("f4"))[special].all() and same_bits(high, low)[special].all()
    for end, side in ((low[normal], -1), (high[normal], 1)):
        beyond = np.nextafter(end, np.float32(side * np.inf))
        errors = [side * (each - exact[normal]) / abs(exact[normal]) for each in (end, beyond)]
        assert errors[0].max() <= 2**-22 + 2**-43 and errors[1].min() > 2**-22


USES = {
    "arithmetic": lambda ops, x, t: ops.fma(t, t, x) * (0.3 - t) + abs(t),
    "select": lambda ops, x, t: ops.select((t < 0.25) | t.eq(x), t * x, -t),
    "sign": lambda ops, x, t: flip_sign(with_sign(opaque(abs(t)), x), x.bits),
    "bits": lambda ops, x, t: (((abs(t).bits >> 1) + 0x1FC00000) & 0xFFFFF0FF).bitcast(F32),
    "integers": lambda ops, x, t: (((t * 300.0).to(I32) << 3) - 5).to(U32).to(F32),
    "rounding": lambda ops, x, t: t.to(BF16).to(F32),
    "branch": lambda ops, x, t: ops.branch(t > 0.5, lambda: t - 1.0, lambda: t * 1e-38),
    "loop": lambda ops, x, t: unless_beyond(x, 2.0, t, lambda far: t * 0.5),
}


@pytest.mark.parametrize("use", USES)
def test_any_result_of_the_instruction_ends_up_inside(use):
    x = np.concatenate([rng.uniform(-3, 3, 3000), rng.normal(0, 0.01, 300)], dtype="f4")
    first, last = (to_ordinals(end, F32) for end in ends(lambda ops, x: ops.instruction("loose", x), x))
    low, high = ends(lambda ops, x: USES[use](ops, x, ops.instruction("loose", x)), x)
    known = (low != -np.inf) | (high != np.inf)
    assert known.mean() > 0.85 or use == "bits"
    x, first, last, low, high = (np.repeat(each[known], 20) for each in (x, first, last, low, high))
    t = from_ordinals(rng.integers(first, last + 1), F32)
    for ftz in (False, True):
        got = to_ordinals(run(trace(USES[use], [F32, F32]), x, t, ftz=ftz), F32)
        assert np.all((to_ordinals(low, F32) <= got) & (got <= to_ordinals(high, F32)))


def test_beyond_what_is_documented_nothing_is_said_unless_the_result_is_unused():
    x = np.float32([4, 1])
    assert [end[0] for end in ends(lambda ops, x: ops.instruction("loose", x), x)] == [-math.inf, math.inf]
    assert [end[0] for end in ends(lambda ops, x: ops.select(x > 3.0, x, ops.instruction("loose", x)), x)] == [4, 4]


def test_exact_instructions():
    x = np.float32([1 + 2**-23, np.nan])
    for recipe, expected in [
        (lambda ops, x: ops.instruction("min", x, 5.0), [x[0], 5]),
        (lambda ops, x: ops.instruction("max_nan", x, 5.0), [5, np.nan]),
        (lambda ops, x: ops.instruction("fma", x, 1.5, -1e-30), [1.5 + 2**-23, np.nan]),
        (lambda ops, x: ops.instruction("fma_down", x, 1.0, -1e-30), [1, np.nan]),
    ]:
        assert all(same_bits(end, np.float32(expected)).all() for end in ends(recipe, x))


def test_a_newton_step_is_seen_to_help():
    def refined(ops, x):
        y = ops.instruction("rsqrt", x)
        return ops.fma(ops.fma(-(x * y), y, 1.0), y * 0.5, y)

    x = rng.uniform(1, 4, 2000).astype("f4")
    judge, bound = Judge("rsqrt", x), Request(max_ulp=1.1)
    assert all(judge.failures(end, bound) for end in ends(refined, x))
    assert not any(judge.failures(end, bound) for end in ends(refined, x, tight=True))


def test_a_vendor_s_function_has_no_enclosure():
    with pytest.raises(UnsupportedError, match="__nv_sinf"):
        enclosure(trace(lambda ops, x: ops.extern("__nv_sinf", [x], F32), [F32]), HARDWARE)


def test_steps_count_from_the_rounded_result():
    x = np.float32([3, -3, 0, np.inf])
    rounded = to_ordinals(np.float32([1 / 3, -1 / 3, np.inf, 0]), F32)
    moved = [to_ordinals(end, F32) - rounded for end in ends(lambda ops, x: ops.instruction("stepped", x), x)]
    assert np.array_equal(moved, [[-2, -2, 0, 0], [2, 2, 0, 0]])


def test_the_ends_of_ieee_operations_differ_just_where_flushing_changes_the_result():
    def recipe(ops, x):
        return ops.fma(x, 0.5, x * x)

    differs = ~same_bits(run(trace(recipe, [F32]), X), run(trace(recipe, [F32]), X, ftz=True))
    assert differs.any() and np.array_equal(~same_bits(*ends(recipe)), differs)


def test_a_minimum_has_one_result_unless_two_zeros_may_meet():
    for limit, has_one in ((5.0, True), (0.0, False)):
        program = trace(lambda ops, x, limit=limit: ops.instruction("min", x, limit), [F32], hardware=HARDWARE)
        assert is_determined(program, HARDWARE) == has_one
        assert same_bits(*jit.on_host(enclosure(program, HARDWARE))(X)).all() == has_one
