"""IEEE arithmetic in a named rounding mode.

ocml's add_rtz and its kin switch the hardware's mode around a plain instruction, and a compiler that does not know
merges two of them into one. These recipes round to nearest, find the sign of the error exactly, and step if need be.
"""

from collections.abc import Callable
from functools import partial

from mathlib.algorithms.primitives.rounding import fenced, narrowed, sign_set, steered
from mathlib.algorithms.variant import Recipes, serving
from mathlib.catalog.exact import ROUNDINGS
from mathlib.core.formats import F32, F64, Rounding
from mathlib.ir import Ops, Value

_BEYOND_ANY_EXPONENT = 4096
_FAR_APART = 200
"""Binades between a product and an addend beyond which only the sign of the smaller one matters."""


def add(ops: Ops, x: Value, y: Value, *, mode: Rounding) -> Value:
    x, y = fenced(x), fenced(y)
    if mode == "rn":
        return x + y
    total, error = _exact_sum(ops, x, y)
    return _rounded_sum(ops, total, error, sign_set(x) | sign_set(y), mode)


def sub(ops: Ops, x: Value, y: Value, *, mode: Rounding) -> Value:
    return add(ops, x, -y, mode=mode)


def mul(ops: Ops, x: Value, y: Value, *, mode: Rounding) -> Value:
    if mode == "rn":
        return fenced(x * y)
    if x.dtype == F32:
        return narrowed(ops, x.to(F64) * y.to(F64), F32, mode)
    (x_scaled, x_exponent), (y_scaled, y_exponent) = _normalized(ops, x), _normalized(ops, y)
    product = x * y
    error = ops.fma(x_scaled, y_scaled, -ops.call("ldexp", product, -(x_exponent + y_exponent)))
    return _rounded(ops, product, error, mode)


def div(ops: Ops, x: Value, y: Value, *, mode: Rounding) -> Value:
    """An inexact float32 quotient or root is too far from any float32, or tie, to become one in float64."""
    if x.dtype == F32:
        return narrowed(ops, x.to(F64) / y.to(F64), F32, mode)
    (x_scaled, x_exponent), (y_scaled, y_exponent) = _normalized(ops, x), _normalized(ops, y)
    quotient = x / y
    residual = ops.fma(-ops.call("ldexp", quotient, y_exponent - x_exponent), y_scaled, x_scaled)
    return _rounded(ops, quotient, residual * y_scaled, mode)


def rcp(ops: Ops, x: Value, *, mode: Rounding) -> Value:
    return div(ops, ops.const(1.0, x.dtype), x, mode=mode)


def sqrt(ops: Ops, x: Value, *, mode: Rounding) -> Value:
    if x.dtype == F32:
        return narrowed(ops, ops.call("sqrt", x.to(F64)), F32, mode)
    root = ops.call("sqrt", x)
    scale = ops.select(x < 1.0, ops.const(2.0**100, F64), 1.0)  # keeps the residual from underflowing
    return _rounded(ops, root, ops.fma(-(root * scale), root * scale, x * scale * scale), mode)


def fma(ops: Ops, x: Value, y: Value, z: Value, *, mode: Rounding) -> Value:
    nearest = ops.call("fma", x, y, z)
    if x.dtype == F32:
        total, rest = _exact_sum(ops, x.to(F64) * y.to(F64), z.to(F64))  # an exact product: fusing it changes nothing
        error = (total - nearest.to(F64)) + rest
    else:
        error = _fma_error(ops, x, y, z, nearest)
    return _rounded_sum(ops, nearest, error, (sign_set(x) ^ sign_set(y)) | sign_set(z), mode)


def rsqrt_rn(ops: Ops, x: Value) -> Value:
    """The float64 value never falls on the wrong side of a float32 tie; a test tries every significand."""
    return (1.0 / ops.call("sqrt", x.to(F64))).to(F32)


def _fma_error(ops: Ops, x: Value, y: Value, z: Value, nearest: Value) -> Value:
    """A number with the sign of x y + z - nearest: Boldo and Muller's error of an FMA, scaled so that x y is near 1."""
    (x_scaled, x_exponent), (y_scaled, y_exponent) = _normalized(ops, x), _normalized(ops, y)
    scale = -(x_exponent + y_exponent)
    z_exponent = _normalized(ops, z)[1]
    gap = z_exponent + scale
    z_scaled = ops.call("ldexp", z, ops.select(gap < -_FAR_APART, -_FAR_APART - z_exponent, scale))
    product = fenced(x_scaled * y_scaled)
    addend, addend_rest = _exact_sum(ops, z_scaled, ops.fma(x_scaled, y_scaled, -product))
    total, total_rest = _exact_sum(ops, product, addend)
    error = ((total - ops.call("ldexp", nearest, scale)) + total_rest) + addend_rest
    inexact = ops.call("isfinite", product) & product.ne(0.0) & ops.call("isfinite", z)
    return ops.select(inexact, ops.select(gap > _FAR_APART, product, error), 0.0)


def _normalized(ops: Ops, x: Value) -> tuple[Value, Value]:
    """m and e with x = m 2^e and 1 <= |m| < 2. Zeros, infinities and NaN stay as they are."""
    exponent = ops.call("ilogb", x)
    exponent = ops.select(x.ne(0.0) & ops.call("isfinite", x), exponent, -_BEYOND_ANY_EXPONENT)
    return ops.call("ldexp", x, -exponent), exponent


def _exact_sum(ops: Ops, x: Value, y: Value) -> tuple[Value, Value]:
    """Dekker's sum and its error, which is infinite after an overflow and NaN if an operand is infinite.

    The error is a float64, since a kernel that flushes float32 subnormals would lose a small one.
    """
    x_larger = abs(x) > abs(y)
    total = x + y
    return total, ops.select(x_larger, y, x).to(F64) - (total.to(F64) - ops.select(x_larger, x, y).to(F64))


def _rounded(ops: Ops, nearest: Value, error: Value, mode: Rounding) -> Value:
    """`error` has the sign of exact - nearest; zero or NaN means that there is none."""
    return nearest if mode == "rn" else steered(ops, nearest, error > 0.0, error < 0.0, mode)


def _rounded_sum(ops: Ops, nearest: Value, error: Value, has_negative_term: Value, mode: Rounding) -> Value:
    """Terms that cancel exactly give -0 when rounding down."""
    result = _rounded(ops, nearest, error, mode)
    if mode != "rd":
        return result
    return ops.select(nearest.eq(0.0) & error.eq(0.0) & has_negative_term, -0.0, result)


_OPERATIONS: tuple[Callable[..., Value], ...] = (add, sub, mul, div, rcp, sqrt, fma)

RECIPES: Recipes = serving([F32], rsqrt_rn=rsqrt_rn) | serving(
    [F32, F64],
    **{
        f"{operation.__name__}_{mode}": partial(operation, mode=mode)
        for operation in _OPERATIONS
        for mode in ROUNDINGS
        if (operation, mode) != (fma, "rn")
    },
)
