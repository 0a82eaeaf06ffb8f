"""ocml's own functions, with the results that they get plainly wrong put right. Accuracy elsewhere is untouched."""

from functools import partial

from mathlib.algorithms.variant import Recipes, serving
from mathlib.core.formats import F16, F32, F64
from mathlib.ir import Ops, Value


def _ocml(ops: Ops, stem: str, x: Value) -> Value:
    return ops.extern(f"__ocml_{stem}_f{x.dtype.bits}", [x], x.dtype)


def _is_zero(x: Value) -> Value:
    return (x.to(F32) if x.dtype == F16 else x).eq(0.0)


def _positive_zero(ops: Ops, result: Value) -> Value:
    return ops.select(_is_zero(result), 0.0, result)


def _zero_signed_like(ops: Ops, result: Value, x: Value) -> Value:
    return ops.select(_is_zero(result), ops.call("copysign", result, x), result)


def signed_like_x(stem: str, ops: Ops, x: Value) -> Value:
    """For a function that always has the sign of x, where ocml turns -0 into +0."""
    return ops.call("copysign", _ocml(ops, stem, x), x)


def never_negative_zero(stem: str, ops: Ops, x: Value) -> Value:
    return _positive_zero(ops, _ocml(ops, stem, x))


def sinpi(ops: Ops, x: Value) -> Value:
    """At an odd integer, ocml's zero has the sign opposite to x."""
    return _zero_signed_like(ops, _ocml(ops, "sinpi", x), x)


def sincospi(ops: Ops, x: Value) -> tuple[Value, Value]:
    sine, cosine = ops.extern(f"__ocml_sincospi_f{x.dtype.bits}", [x], x.dtype, x.dtype)
    return _zero_signed_like(ops, sine, x), _positive_zero(ops, cosine)


def j1(ops: Ops, x: Value) -> Value:
    return ops.select(_is_zero(x), x, _ocml(ops, "j1", x))


def cyl_bessel_i1(ops: Ops, x: Value) -> Value:
    """ocml's float64 version is NaN from -8 down."""
    return ops.call("copysign", _ocml(ops, "i1", abs(x)), x)


def tgamma(ops: Ops, x: Value) -> Value:
    """As x falls, ocml's float32 version underflows too early and always to +0; Triton 3.6's is 100 ULP off first."""
    return ops.branch(x < -3.0, lambda: _ocml(ops, "tgamma", x.to(F64)).to(F32), lambda: _ocml(ops, "tgamma", x))


RECIPES: Recipes = (
    serving(
        [F16, F32, F64],
        sinpi=sinpi,
        cospi=partial(never_negative_zero, "cospi"),
        sincospi=sincospi,
        expm1=partial(signed_like_x, "expm1"),
        normcdfinv=partial(never_negative_zero, "ncdfinv"),
        j1=j1,
    )
    | serving([F16], sinh=partial(signed_like_x, "sinh"), tanh=partial(signed_like_x, "tanh"))
    | serving([F32], tgamma=tgamma)
    | serving([F64], log1p=partial(signed_like_x, "log1p"), cyl_bessel_i1=cyl_bessel_i1)
)
