"""Keeps the relative error of a float64 formula small beside a zero, where only its absolute error is."""

from collections.abc import Callable

from mpmath import mpf

from mathlib.algorithms.primitives.polynomial import Curve, Polynomial
from mathlib.algorithms.primitives.sums import in_floats
from mathlib.core.formats import F64
from mathlib.ir import Value

_REACH = 2.0**-11
"""Beyond this distance, an absolute error of 2^-46 leaves about 34 bits."""


def mended_beside(name: str, curve: Curve, place: str) -> Callable[[Value, Value], Value]:
    """A function of x and y. It gives y, but t P(t) where t = x - zero is small. `place` is the zero to 30 digits."""
    series = Polynomial(f"{name} beside {place[:6]}", lambda t: curve(mpf(place) + t) / t, (-_REACH, _REACH), 33, F64)
    high, low = in_floats(lambda: mpf(place))

    def mended(x: Value, y: Value) -> Value:
        distance = x.ops.fma(x, 0.5, -high / 2)  # halved, since x may be a product that must not fuse into a sum
        t = x.ops.fma(distance, 2.0, -low)
        return x.ops.select(abs(t) < _REACH, x.ops.fma(t, series(t), 0.0), y)

    return mended
