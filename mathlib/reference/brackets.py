"""IEEE operations on float64 arrays that also tell which way they rounded, by error-free transformations.

That is enough to round the exact result once, to any format, in any direction.
"""

from typing import NamedTuple

import numpy as np

from mathlib.core.floats import Array, Rounding
from mathlib.core.formats import F64

_SPLITTER = 2.0**27 + 1
_FAR_BELOW = -200
"""A term this many binades below the other in a sum matters only by its sign."""


class Bracket(NamedTuple):
    nearest: Array
    """The exact result rounded to nearest."""
    rest: Array
    """Has the sign of the exact result minus `nearest`. NaN counts as zero."""

    def rounded(self, rounding: Rounding) -> Array:
        up, down = self.rest > 0, self.rest < 0
        if rounding == "rz":
            return self._step(np.where(np.signbit(self.nearest), up, down))
        return self.nearest if rounding == "rn" else self._step(up if rounding == "ru" else down)

    def odd(self) -> Array:
        """Rounded to odd: in any mode, this rounds to a narrower format as the exact result does."""
        return self._step((np.abs(self.rest) > 0) & (self.nearest.view(np.int64) & 1 == 0))

    def _step(self, where: Array) -> Array:
        return np.nextafter(self.nearest, np.copysign(np.inf, self.rest), out=self.nearest.copy(), where=where)


def exact(x: Array) -> Bracket:
    return Bracket(x, np.zeros_like(x))


def whole_number(n: Array) -> Bracket:
    int64 = n.astype(np.uint64 if n.dtype.kind == "u" else np.int64)
    return add((int64 >> 32) * 2.0**32, (int64 & 0xFFFFFFFF) * 1.0)


def add(x: Array, y: Array) -> Bracket:
    """The rest is the whole rounding error, unless the sum overflows."""
    total = x + y
    return Bracket(total, np.where(np.abs(x) >= np.abs(y), y - (total - x), x - (total - y)))


def multiply(x: Array, y: Array) -> Bracket:
    (a, a_exponent), (b, b_exponent) = np.frexp(x), np.frexp(y)
    return _scale(_product(a, b), a_exponent + b_exponent)


def divide(x: Array, y: Array) -> Bracket:
    (a, a_exponent), (b, b_exponent) = np.frexp(x), np.frexp(y)
    quotient = a / b
    back = _product(quotient, b)
    return _scale(Bracket(quotient, ((a - back.nearest) - back.rest) / b), a_exponent - b_exponent)


def square_root(x: Array) -> Bracket:
    half_exponent = np.frexp(x)[1] >> 1
    reduced = np.ldexp(x, -2 * half_exponent)
    root = np.sqrt(reduced)
    back = _product(root, root)
    return Bracket(np.ldexp(root, half_exponent), (reduced - back.nearest) - back.rest)


def times_power_of_two(x: Array, n: Array) -> Bracket:
    mantissa, exponent = np.frexp(x)
    return _scale(exact(mantissa), exponent + np.clip(n, -4 * F64.emax, 4 * F64.emax))


def multiply_add(x: Array, y: Array, z: Array) -> Bracket:
    """Boldo and Melquiond's emulation: the low parts are added with rounding to odd."""
    (a, a_exponent), (b, b_exponent), (c, c_exponent) = np.frexp(x), np.frexp(y), np.frexp(z)
    product_exponent = a_exponent + b_exponent
    exponent = np.where(z == 0, product_exponent, np.maximum(product_exponent, c_exponent))
    product = _product(np.ldexp(a, np.maximum(product_exponent - exponent, _FAR_BELOW)), b)
    high = add(product.nearest, np.ldexp(c, np.maximum(c_exponent - exponent, _FAR_BELOW)))
    low = add(high.rest, product.rest)
    odd = low.odd()
    total = add(high.nearest, odd)
    rest = np.where(total.rest == 0, (low.nearest - odd) + low.rest, total.rest)
    general = _scale(Bracket(total.nearest, rest), exponent)
    special = (a * b == 0) | ~np.isfinite(a * b + c)
    return Bracket(np.where(special, a * b + z, general.nearest), np.where(special, 0, general.rest))


def product_residue(a: Array, b: Array, product: Array) -> Array:
    """a b - product, exactly, given the rounded product (Dekker). For factors far from overflow and underflow."""
    a_high, b_high = (scaled - (scaled - x) for x in (a, b) for scaled in [x * _SPLITTER])
    a_low, b_low = a - a_high, b - b_high
    return ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _product(a: Array, b: Array) -> Bracket:
    return Bracket(nearest := a * b, product_residue(a, b, nearest))


def _scale(unscaled: Bracket, exponent: Array) -> Bracket:
    """Times 2^exponent. A subnormal result is rounded a second time, which only the rest can put right at a tie."""
    nearest = np.ldexp(unscaled.nearest, exponent)
    lost = unscaled.nearest - np.ldexp(nearest, -exponent)
    tie = np.ldexp(np.abs(lost), exponent + F64.precision - F64.emin) == 1
    wrong_way = tie & (np.sign(lost) == np.sign(unscaled.rest))
    rest = np.where(lost == 0, unscaled.rest, lost)
    return Bracket(Bracket(nearest, rest)._step(wrong_way), np.where(wrong_way, -rest, rest))
