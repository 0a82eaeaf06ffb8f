"""The fixed parts of a form: simple functions of x, each written once for both `Traced` and `Ideal`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mathlib.core.numbers import Interval


class Argument:
    """x, and x clamped to `clamp`. Parts ask for whichever they need, and what nobody asks for costs nothing."""

    def __init__(self, m: Any, x: Any, clamp: Interval = (-math.inf, math.inf)) -> None:
        self.m, self.x, self._clamp = m, x, clamp

    @cached_property
    def signed(self) -> Any:
        lo, hi = self._clamp
        x = self.x if math.isinf(hi) else self.m.minimum(self.x, hi)
        return x if math.isinf(lo) else self.m.maximum(x, lo)

    @cached_property
    def size(self) -> Any:
        limit = min(map(abs, self._clamp))
        return abs(self.x) if math.isinf(limit) else self.m.minimum(abs(self.x), limit)


class Part:
    roundings = 1.0
    """About how many float32 roundings its error amounts to."""
    is_bounded = False
    """It stays finite as |x| grows, and so needs no clamp."""

    def __call__(self, arg: Argument) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class Input(Part):
    """x, or |x|."""

    signed: bool
    roundings = 0.0

    def __call__(self, arg: Argument) -> Any:
        return arg.signed if self.signed else arg.size

    def __str__(self) -> str:
        return "x" if self.signed else "|x|"


SIGNED, SIZE = Input(True), Input(False)


@dataclass(frozen=True)
class Offset(Part):
    inner: Part
    origin: float

    def __call__(self, arg: Argument) -> Any:
        return arg.m.offset(self.inner(arg), self.origin)

    def __str__(self) -> str:
        return f"({self.inner} {'-+'[self.origin < 0]} {abs(self.origin):.4g})"


@dataclass(frozen=True)
class Square(Part):
    inner: Part

    def __call__(self, arg: Argument) -> Any:
        inner = self.inner(arg)
        return inner * inner

    def __str__(self) -> str:
        return f"{self.inner}^2"


@dataclass(frozen=True)
class Root(Part):
    """sqrt |inner|."""

    inner: Part

    def __call__(self, arg: Argument) -> Any:
        return arg.m.sqrt(abs(self.inner(arg)))

    def __str__(self) -> str:
        return f"sqrt({self.inner})"


@dataclass(frozen=True)
class Log(Part):
    """log2 |inner|."""

    inner: Part

    def __call__(self, arg: Argument) -> Any:
        return arg.m.log2(abs(self.inner(arg)))

    def __str__(self) -> str:
        return f"log2({self.inner})"


@dataclass(frozen=True)
class Inverse(Part):
    """1 / (inner + offset). With an offset it is scaled up, so that it stays normal for every float32."""

    inner: Part
    offset: float | None = None
    roundings = 2.0
    is_bounded = True

    def __call__(self, arg: Argument) -> Any:
        inner = self.inner(arg)
        if self.offset is not None:
            inner = arg.m.fma(inner, 1 / 16, self.offset / 16) if self.offset else inner * (1 / 16)
        return arg.m.reciprocal(inner)

    def __str__(self) -> str:
        return f"1/({self.inner} + {self.offset:.3g})" if self.offset else f"1/{self.inner}"


@dataclass(frozen=True)
class Exponential(Part):
    """2^(c1 u + c2 u^2...) for u = x or |x|. It is computed 2^shift times too large, and is left so if `raised`."""

    inner: Input
    exponent: tuple[float, ...]
    side: int
    """The sign of u in the tail that it describes."""
    shift: int = 0
    raised: bool = True
    roundings = 2.0
    is_bounded = True

    @cached_property
    def grows(self) -> bool:
        return self.exponent[-1] * self.side ** len(self.exponent) > 0

    @cached_property
    def limit(self) -> float:
        """The u at which it rounds to zero, or is about to overflow."""
        roots = np.roots([*reversed(self.exponent), self.shift - (127.25 if self.grows else -127)])
        return float(np.float32(self.side * max(self.side * roots[np.abs(roots.imag) < 1e-9].real, default=1.0)))

    def __call__(self, arg: Argument) -> Any:
        u = self.inner(Argument(arg.m, arg.x))
        power = arg.m.exponential(self.exponent, u, self.shift, self.limit)
        return power if self.raised or not self.shift else power * 2.0**-self.shift

    def __str__(self) -> str:
        terms = [f"{c:+.4g} {self.inner}{f'^{k}' * (k > 1)}" for k, c in enumerate(self.exponent, 1) if c]
        return f"2^({' '.join(terms).lstrip('+')})"


@dataclass(frozen=True)
class Lines(Part):
    """A line for negative x and one for the rest, each as its constant and slope."""

    left: tuple[float, float]
    right: tuple[float, float]

    def __call__(self, arg: Argument) -> Any:
        m, x = arg.m, arg.x
        (left_constant, left_slope), (constant, slope) = self.left, self.right
        if left_constant == -constant != 0 and left_slope == slope:
            return self._line(m, x, m.times_sign(constant, x), slope)
        if left_constant == constant and left_slope != slope:
            if left_slope == -slope:
                return self._line(m, abs(x), constant, slope)
            if not (left_slope and slope) and math.copysign(1, m.zero) > 0:  # a maximum of two zeros may be either
                return self._line(
                    m, m.maximum(x, m.zero) if slope else m.minimum(x, m.zero), constant, slope or left_slope
                )
        right = self._line(m, x, constant, slope)
        return right if self.left == self.right else m.by_sign(x, self._line(m, x, *self.left), right)

    @staticmethod
    def _line(m: Any, x: Any, constant: Any, slope: float) -> Any:
        if not slope:
            return constant or m.zero if isinstance(constant, float) else constant
        if isinstance(constant, float) and not constant:
            return x if slope == 1 else -x if slope == -1 else m.product(x, slope)
        return m.fma(x, slope, constant) if abs(slope) != 1 else x + constant if slope > 0 else constant - x

    def __str__(self) -> str:
        left, right = (_line_in_words(*line) for line in (self.left, self.right))
        return right if left == right else f"({left} if x < 0 else {right})"


def _line_in_words(constant: float, slope: float) -> str:
    if not slope:
        return f"{constant + 0:.4g}"
    rise = {1: "x", -1: "-x"}.get(slope, f"{slope:.4g} x")  # type: ignore[call-overload]
    return f"{rise} {'+-'[constant < 0]} {abs(constant):.4g}" if constant else rise


@dataclass(frozen=True)
class Multiple(Part):
    inner: Part
    factor: float

    def __call__(self, arg: Argument) -> Any:
        return self.inner(arg) * self.factor

    def __str__(self) -> str:
        return f"{self.factor:.4g} {self.inner}"
