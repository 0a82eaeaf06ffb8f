"""Bessel functions of any int32 order. They work in float64.

The recurrence C(k+1) = (2k / x) C(k) - C(k-1) is stable upward for Y, and for J while k < x. Beyond x, J follows from
Y, the ratio J(n+1) / J(n) and the Wronskian. A high order starts from Debye's expansion (DLMF 10.19.6 and 10.19.7)
rather than from order 0, and the climb ends at overflow, some 90 cbrt(x) orders past x. So a call takes at most 512
steps where n <= x / 2, and under 200,000 for any n and x.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

from mathlib.algorithms.variant import Plain
from mathlib.core.formats import BOOL, F32, F64, I32
from mathlib.ir import Ops, Value

_LOWEST_DEBYE_ORDER = 512.0
_DEBYE_MARGIN = 32.0
"""How far below x, in units of cbrt(x), the order must be for the terms below to reach 2^-45."""
_DEBYE_TERMS = 6
_Y_SCALE = 2.0**-128
"""Keeps Y finite for as long as J is not zero."""


def jn(ops: Ops, n: Value, x: Value) -> Value:
    order, size = abs(n.to(F64)), abs(x.to(F64))
    from_y = (order > size) & (order > 1.0)
    previous, current = _climb(ops, order, size, from_y, ops.select(from_y, ops.const(_Y_SCALE, F64), 1.0))
    # J(n+1) Y(n) - J(n) Y(n+1) = 2 / (pi x), where x Y(n+1) = 2 n Y(n) - x Y(n-1).
    ratio = _j_ratio(ops, order, size, from_y & ops.call("isfinite", current))
    decayed = (2 / math.pi * _Y_SCALE) / ops.fma(size, previous, ops.fma(size, ratio, -2.0 * order) * current)
    value = ops.select(from_y, decayed, ops.select(n.eq(0), previous, current))
    value = ops.select(ops.call("isinf", size) | ops.call("isinf", current), 0.0, value)
    return ops.select((n & 1).ne(0) & (ops.call("signbit", x).ne(0) ^ (n < 0)), -value, value).to(x.dtype)


def yn(ops: Ops, n: Value, x: Value) -> Value:
    size = x.to(F64)
    previous, current = _climb(ops, abs(n.to(F64)), size, ops.const(True, BOOL), ops.const(1.0, F64))
    value = ops.select(n.eq(0), previous, ops.select((n & 1).ne(0) & (n < 0), -current, current))
    return ops.select(size.eq(math.inf), 0.0, value).to(x.dtype)


def _climb(ops: Ops, order: Value, x: Value, second_kind: Value, scale: Value) -> tuple[Value, Value]:
    """Scaled J or Y at order - 1 and order; at 0 and 1 for order 0. The second is -inf if Y overflows on the way."""
    highest = ops.call("floor", x - _DEBYE_MARGIN * ops.call("cbrt", x))
    first = ops.select(order - 1.0 < highest, order - 1.0, highest)
    asymptotic = first >= _LOWEST_DEBYE_ORDER
    lower, upper = ops.branch(
        asymptotic,
        lambda: _debye(ops, first, x, second_kind),
        lambda: ops.branch(
            second_kind,
            lambda: (ops.call("y0", x), ops.call("y1", x)),
            lambda: (ops.call("j0", x), ops.call("j1", x)),
        ),
    )
    _, previous, current = ops.loop(
        lambda k, previous, current: (k < order) & (abs(current) < math.inf) & (x < math.inf),
        lambda k, previous, current: (k + 1.0, current, ops.fma((k + k) / x, current, -previous)),
        ops.select(asymptotic, first + 1.0, 1.0),
        lower * scale,
        upper * scale,
    )
    return previous, current


def _j_ratio(ops: Ops, order: Value, x: Value, wanted: Value) -> Value:
    """J(order + 1) / J(order) for order > x, from a continued fraction begun where its tail is below 2^-54."""
    depth = ops.select(wanted, ops.call("ceil", 8.0 * ops.call("cbrt", x)) + 8.0, 0.0)
    _, ratio = ops.loop(
        lambda k, ratio: k > order,
        lambda k, ratio: (k - 1.0, x / ops.fma(-x, ratio, k + k)),
        order + depth,
        ops.const(0.0, F64),
    )
    return ratio


def _debye(ops: Ops, order: Value, x: Value, second_kind: Value) -> tuple[Value, Value]:
    """J or Y at order and order + 1, for order well below x.

    The second comes from the derivative, so that both share one phase, and its error shifts the wave but keeps its
    height.
    """
    root = ops.call("sqrt", x - order) * ops.call("sqrt", x + order)
    cosine, sine = _phase(ops, order, x, root, second_kind)
    height = math.sqrt(2 / math.pi) / ops.call("sqrt", root)
    even, odd = _debye_sums(order, root, derivative=False)
    value = height * (even * cosine + odd * sine)
    even, odd = _debye_sums(order, root, derivative=True)
    slope = height * (root / x) * (odd * cosine - even * sine)
    return value, (order / x) * value - slope


def _phase(ops: Ops, order: Value, x: Value, root: Value, second_kind: Value) -> tuple[Value, Value]:
    """cos and sin of root - order acos(order / x) - pi/4, a quarter turn less for Y.

    Where x is large the phase is x - order pi/2 plus a smaller part, and the first two are reduced exactly.
    """
    far = root > order
    angle = ops.call("atan", ops.select(far, order / root, root / order))
    small = ops.select(far, order * (angle - order / (x + root)), root - order * angle)
    quarter_turns = (ops.select(far, order, 0.0).to(I32) + second_kind.to(I32)) & 3
    small = small - (quarter_turns.to(F64) + 0.5) * (math.pi / 2)
    (sin_large, cos_large), (sin_small, cos_small) = (
        ops.call("sincos", part) for part in (ops.select(far, x, 0.0), small)
    )
    return cos_large * cos_small - sin_large * sin_small, sin_large * cos_small + cos_large * sin_small


def _debye_sums(order: Value, root: Value, derivative: bool) -> tuple[Value, Value]:
    """The real and imaginary part of the sum of U_k(p) / order^k at p = i order / root; of V_k for the derivative."""
    inverse = 1.0 / root
    p_squared = -((order * inverse) * (order * inverse))
    terms = []
    for k in range(_DEBYE_TERMS):
        coefficients = [
            float(c * Fraction(1 + 2 * power, 1 - 2 * power) if derivative else c)
            for power, c in sorted(debye_polynomial(k).items())
        ]
        terms.append(_horner(coefficients, p_squared))
    step = -(inverse * inverse)
    return step * _horner(terms[2::2], step) + terms[0], inverse * _horner(terms[1::2], step)


def _horner(coefficients: Sequence[Value | float], x: Value) -> Value | float:
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = x.ops.fma(total, x, coefficient)
    return total


@cache
def debye_polynomial(k: int) -> dict[int, Fraction]:
    """U_k(p) by power of p, from U_(k+1) = p^2 (1 - p^2) U_k' / 2 + the integral of (1 - 5 p^2) U_k / 8."""
    if k == 0:
        return {0: Fraction(1)}
    polynomial = dict.fromkeys(range(k, 3 * k + 1, 2), Fraction(0))
    for power, c in debye_polynomial(k - 1).items():
        polynomial[power + 1] += c * (Fraction(power, 2) + Fraction(1, 8 * (power + 1)))
        polynomial[power + 3] -= c * (Fraction(power, 2) + Fraction(5, 8 * (power + 3)))
    return polynomial


PLAIN = [Plain("jn", (F32, F64), jn), Plain("yn", (F32, F64), yn)]
