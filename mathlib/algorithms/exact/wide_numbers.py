"""A 16-bit call with a float32 among its arguments. It is computed in float32 or better, and its result rounded once.

Rounding a float32 result again is harmless for an inexact function. An exact one must round as its true result would.
"""

from collections.abc import Callable

from mathlib.algorithms.exact.sixteen_bit import odd_one
from mathlib.algorithms.exact.unflushed import rounded_on_bits
from mathlib.algorithms.primitives.conversions import from_float64, magnitude, to_float32, to_float64
from mathlib.algorithms.primitives.rounding import fenced, sign_set
from mathlib.catalog import FAMILIES, Function
from mathlib.core.formats import F16, F32, Format
from mathlib.ir import Ops, Value
from mathlib.ir.ops import Results

Call = Callable[..., list[Value]]
"""`call(name, *args)` makes a plain call. Unlike `ops.call`, it keeps an exact function's subnormals in any kernel."""


def rounded_once(function: Function, fmt: Format, call: Call, ops: Ops, *given: Value) -> Results:
    name, args = function.name, [to_float32(arg) for arg in given]
    if name == "floor_divide":  # the floor of a large quotient may round in float32 too
        return from_float64(ops, call(name, *(to_float64(ops, arg) for arg in args))[0], fmt)
    if name == "nextafter":
        (step,) = call(name, *args)
        goes_up = (magnitude(step) > magnitude(args[0])) ^ sign_set(step)
        return ops.select(goes_up, rounded_on_bits(step, fmt, "ru"), rounded_on_bits(step, fmt, "rd"))
    if function.rounding != "rn":  # rounding twice in one direction is the same as rounding once
        return rounded_on_bits(call(name, *args)[0], fmt, function.rounding)
    first, *others = _never_a_false_tie(function, call, ops, *args)
    assert first.dtype == F32
    may_merge = fmt == F16 and ops.hardware.merges_product_into_float16  # which would lose a -0
    return [(fenced(first) if may_merge else first).to(fmt), *others]


def _never_a_false_tie(function: Function, call: Call, ops: Ops, *args: Value) -> list[Value]:
    """The float32 results. Where an exact function has to round, it rounds to odd."""

    def to_odd(operation: str, *operands: Value) -> Value:
        return odd_one(*call(f"{operation}_rd", *operands), *call(f"{operation}_ru", *operands))

    if function in FAMILIES["arithmetic"]:
        return [to_odd(function.name.partition("_")[0], *args)]
    if function.name == "fdim":
        (nearest,) = call("fdim", *args)
        return [ops.select(nearest.bits - 1 < F32.infinity_bits, to_odd("sub", *args), nearest)]
    if function.name == "mod":
        (rest,), divisor = call("fmod", *args), args[1]
        is_moved = (magnitude(rest) - 1 < F32.infinity_bits) & (sign_set(rest) ^ sign_set(divisor))
        return [ops.select(is_moved, to_odd("add", rest, divisor), *call("copysign", rest, divisor))]
    return call(function.name, *args)
