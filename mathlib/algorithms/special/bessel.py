"""j0, j1, y0 and y1 for float32 and 16 bits, computed in float64, with their relative accuracy beside every zero.

From _FAR on, J = M cos(phase) and Y = M sin(phase), where phase = x - (2 order + 1) pi / 4 + a small lag. The phase is
reduced to the nearest zero with an absolute error of about 2^-55, which is what a float32 close to a zero needs.
Below _FAR, where each function has at most one zero, power series serve.
"""

import math
from collections.abc import Callable
from functools import partial

from mpmath import mp, mpf

from mathlib.algorithms.primitives import float64
from mathlib.algorithms.primitives.polynomial import Polynomial
from mathlib.algorithms.primitives.reduction import inverse_pi_window
from mathlib.algorithms.primitives.rounding import sign_set
from mathlib.algorithms.primitives.through_float64 import in_16_bits, within_one_ulp
from mathlib.algorithms.primitives.zeros import mended_beside
from mathlib.core.formats import F64
from mathlib.ir import Ops, Recipe, Value

_FAR = 3.75
_NEAR_SQUARES, _FAR_SQUARES = (0, _FAR**2), (0, _FAR**-2)


def _envelope(order: int, square: mpf) -> mpf:
    """(J + i Y) sqrt(x) without its steady turning, at x = 1 / sqrt(square). It tends to sqrt(2 / pi)."""
    x = 1 / mp.sqrt(square)
    return mp.hankel1(order, x) * mp.expj((2 * order + 1) * mp.pi / 4 - x) * mp.sqrt(x)


def _modulus(order: int) -> Polynomial:
    """The P with M = P(1 / x^2) / sqrt(x)."""
    return Polynomial(f"Bessel modulus {order}", lambda s: abs(_envelope(order, s)), _FAR_SQUARES, 35, F64)


def _lag(order: int) -> Polynomial:
    """The P with lag / pi = P(1 / x^2) / x. Its error is weighted as that of the phase."""

    def curve(square: mpf) -> mpf:
        return mp.arg(_envelope(order, square)) / mp.pi / mp.sqrt(square)

    return Polynomial(f"Bessel lag {order}", curve, _FAR_SQUARES, 55, F64, weight=mp.sqrt)


def _first_kind(order: int) -> Polynomial:
    """The P with J = x^order P(x^2). J1(x) is just under x / 2, which may be a tie: the constant breaks it rightly."""

    def curve(square: mpf) -> mpf:
        return mp.besselj(order, mp.sqrt(square)) / mp.sqrt(square) ** order

    return Polynomial(f"j{order} near", curve, _NEAR_SQUARES, 47, F64, lambda _: 1, constant=(1, 0.5 - 2**-53)[order])


def _beyond_logarithm(order: int) -> Polynomial:
    """The P with Y = (2 / pi) (J log x - order / x) + x^order P(x^2)."""

    def curve(square: mpf) -> mpf:
        x = mp.sqrt(square)
        return (mp.bessely(order, x) - 2 / mp.pi * (mp.besselj(order, x) * mp.log(x) - order / x)) / x**order

    return Polynomial(f"y{order} near", curve, _NEAR_SQUARES, 47, F64, lambda _: 1)


_MODULI, _LAGS, _FIRST_KINDS, _BEYOND_LOGARITHMS = (
    (each(0), each(1)) for each in (_modulus, _lag, _first_kind, _beyond_logarithm)
)
_J0_ZERO = mended_beside("j0", mp.j0, "2.404825557695772768621631879326455")
_Y_ZEROS = (
    mended_beside("y0", partial(mp.bessely, 0), "0.8935769662791675215848871020583382"),
    mended_beside("y1", partial(mp.bessely, 1), "2.197141326031017035149033562698966"),
)


def _far(ops: Ops, order: int, x: Value, offset: float) -> Value:
    """M sin(pi (x / pi + offset) + lag), for an x that a float32 holds."""
    root, inverse = float64.inverse_sqrt(ops, x), float64.reciprocal(ops, x)
    square = inverse * inverse
    lag = _LAGS[order](square)
    high, low = inverse_pi_window(ops, x)
    whole, is_odd = float64.nearest_whole(ops.fma(x, high, ops.fma(inverse, lag, offset)))
    turns = ops.fma(inverse, lag, ops.fma(x, low, ops.fma(x, high, offset - whole)))
    wave = float64.sinpi(turns) * root * _MODULI[order](square)
    return ops.select(x.eq(math.inf), 0.0, ops.select(is_odd, -wave, wave))


def _by_size(ops: Ops, order: int, size: Value, offset: float, near: Callable[[], Value]) -> Value:
    return ops.branch(size > _FAR, lambda: _far(ops, order, size, offset), near)


def j0(ops: Ops, x: Value) -> Value:
    return _by_size(ops, 0, abs(x), 0.25, lambda: _J0_ZERO(abs(x), _FIRST_KINDS[0](x * x)))


def j1(ops: Ops, x: Value) -> Value:
    of_size = _by_size(ops, 1, abs(x), -0.25, lambda: abs(x) * _FIRST_KINDS[1](x * x))
    return ops.select(sign_set(x), -of_size, of_size)


def _second_kind(order: int, ops: Ops, x: Value) -> Value:
    def near() -> Value:
        square, logarithm = x * x, float64.log2(ops, x) * (2 * math.log(2) / math.pi)
        y = ops.fma(logarithm, _FIRST_KINDS[order](square), _BEYOND_LOGARITHMS[order](square))
        return _Y_ZEROS[order](x, ops.fma(float64.reciprocal(ops, x), -2 / math.pi, x * y) if order else y)

    y = _by_size(ops, order, x, -0.25 - order / 2, near)
    return ops.select(x > 0.0, y, ops.select(x.eq(0.0), ops.const(-math.inf, F64), math.nan))


FORMULAS: dict[str, Recipe] = {"j0": j0, "j1": j1, "y0": partial(_second_kind, 0), "y1": partial(_second_kind, 1)}
VARIANTS = in_16_bits(FORMULAS) + within_one_ulp(FORMULAS)
