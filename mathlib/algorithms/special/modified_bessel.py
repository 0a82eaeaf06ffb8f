"""The modified Bessel functions of orders 0 and 1, plain and scaled, for float32 and 16 bits, computed in float64."""

from functools import partial

from mpmath import mp, mpf

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.conversions import at_most, with_sign
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.through_float64 import in_16_bits, in_every_format, within_one_ulp
from mathlib.core.formats import F64
from mathlib.ir import Ops, Value

_FAR = 12.0
_OVERFLOWS = 100.0


def _near(order: int) -> Polynomial:
    """The P with I(x) = x^order P(x^2) up to _FAR. Its terms are all positive, so nothing cancels."""

    def curve(square: mpf) -> mpf:
        return mp.besseli(order, mp.sqrt(square)) / mp.sqrt(square) ** order

    # I1(x) is just over x / 2, which may be a tie. The constant breaks it the right way.
    return Polynomial(f"i{order}, float64", curve, (0, _FAR**2), 51, F64, constant=(1, 0.5 + 2**-53)[order])


def _far(order: int) -> Polynomial:
    """The P with I(x) = exp(x) P(1 / x) / sqrt(x) from _FAR on."""

    def curve(inverse: mpf) -> mpf:
        return mp.besseli(order, 1 / inverse) * mp.exp(-1 / inverse) / mp.sqrt(inverse)

    return Polynomial(f"i{order} far, float64", curve, (1 / _OVERFLOWS, 1 / _FAR), 49, F64)


def _to_infinity(order: int) -> Polynomial:
    """Likewise, for the scaled functions, which do not overflow."""
    return Polynomial(f"i{order}e far, float64", _FAR_SERIES[order].curve, (0, 1 / _FAR), 36, F64)


_NEAR_SERIES, _FAR_SERIES = (_near(0), _near(1)), (_far(0), _far(1))
_SCALED_SERIES = (_to_infinity(0), _to_infinity(1))


def _of_size(ops: Ops, order: int, x: Value) -> Value:
    size = at_most(abs(x), _OVERFLOWS)

    def near() -> Value:
        series = _NEAR_SERIES[order](size * size)
        return size * series if order else series

    def far() -> Value:
        root = float64.inverse_sqrt(ops, size)
        return float64.power(ops, size, *float64.LOG2_E) * root * _FAR_SERIES[order](root * root)

    return ops.branch(size > _FAR, far, near)


def i0(ops: Ops, x: Value) -> Value:
    return _of_size(ops, 0, x)


def i1(ops: Ops, x: Value) -> Value:
    return with_sign(abs(_of_size(ops, 1, x)), x)


def _scaled(order: int, ops: Ops, x: Value) -> Value:
    size = at_most(abs(x), 2.0**400)

    def near() -> Value:
        series = _NEAR_SERIES[order](size * size) * float64.power(ops, -size, *float64.LOG2_E)
        return size * (1 - 2.0**-50) * series if order else series  # i1e(x) is just under x / 2

    def far() -> Value:
        root = float64.inverse_sqrt(ops, size)
        return root * _SCALED_SERIES[order](root * root)

    of_size = ops.branch(size > _FAR, far, near)
    return with_sign(abs(of_size), x) if order else of_size


SCALED = {"i0e": partial(_scaled, 0), "i1e": partial(_scaled, 1)}
VARIANTS = [
    *in_every_format("cyl_bessel_i0", i0),
    *in_every_format("cyl_bessel_i1", i1),
    *in_16_bits(SCALED),
    *within_one_ulp(SCALED),
]
