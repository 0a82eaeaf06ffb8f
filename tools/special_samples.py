"""Seeded arguments for the statistical functions, aimed at where an algorithm changes or a sum cancels."""

import math
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.special

from mathlib.catalog import FUNCTIONS, Signature
from mathlib.core.floats import Array, round_to
from mathlib.core.formats import F64, Format

BALANCE = 0.6627434193491816
"""The x / v at which I and K of a large order are near 1."""

Kinds = Iterator[tuple[Any, ...]]
"""Each has a name, then an array for each parameter."""


class Draw:
    def __init__(self, fmt: Format, count: int, seed: list[int]) -> None:
        self.fmt, self.count, self.rng = fmt, count, np.random.default_rng(seed)

    def between(self, lo: float, hi: float) -> Array:
        return self.rng.uniform(lo, hi, self.count)

    def spread(self, lo: float, hi: float) -> Array:
        """Evenly in the logarithm."""
        return np.exp(self.between(math.log(lo), math.log(hi)))

    def anything(self) -> Array:
        return self.spread(self.fmt.min_subnormal, self.fmt.max)

    def huge(self) -> Array:
        return self.spread(1e3, self.fmt.max)

    def tiny(self) -> Array:
        return self.spread(self.fmt.min_subnormal, 1e-3)

    def one_of(self, *choices: Array | float) -> Array:
        rows = np.stack([np.broadcast_to(each, self.count) for each in choices])
        return rows[self.rng.integers(len(choices), size=self.count), np.arange(self.count)]

    def beside(self, *places: Array | float) -> Array:
        return self.one_of(*places) * (1 + self.one_of(-1, 0, 1) * self.spread(2.0**-self.fmt.precision, 0.1))

    def deviations(self) -> Array:
        return self.between(-1, 1) * self.one_of(1e-3, 1, 5, 39 if self.fmt == F64 else 15)

    def held(self, x: Array) -> Array:
        return round_to(x, self.fmt).astype(float)


def _gamma(d: Draw) -> Kinds:
    yield "anything", d.anything(), d.anything()
    yield "moderate", d.spread(0.01, 200), d.spread(0.01, 1000)
    yield "small a", d.one_of(d.tiny(), d.between(0, 1), d.beside(0.5)), d.one_of(d.between(0, 3), d.beside(1))
    yield "tiny x", d.between(0, 13), d.tiny()
    a = d.one_of(d.between(0, 30), d.beside(0.5, 1, 2, 7, 12))
    yield "near the mean", a, d.one_of(a * d.between(0.2, 3), d.beside(a + 0.5, a))
    a = d.spread(7, 2000)
    yield "edge of Temme's", a, a * d.beside(0.3017, 2.3577)
    a = d.held(d.one_of(d.spread(10, 4.0**d.fmt.precision), d.huge()))
    yield "nearly equal", a, a + np.sqrt(a) * d.deviations()


def _beta(d: Draw) -> Kinds:
    def near_mean(a: Array, b: Array) -> tuple[Array, ...]:
        a, b = d.held(a), d.held(b)
        p, q = 1 / (1 + b / a), 1 / (1 + a / b)
        return a, b, np.abs(p + np.sqrt(p) * np.sqrt(q) / np.sqrt(a + b + 1) * d.deviations())

    def unit() -> Array:
        return d.one_of(d.between(0, 1), d.tiny(), d.spread(1e-6, 1), 1 - d.spread(2.0**-d.fmt.precision, 1))

    def small() -> Array:
        return d.one_of(d.tiny(), d.between(0, 1), d.between(0, 13), d.beside(0.5, 1, 7, 12))

    yield "anything", d.anything(), d.anything(), unit()
    yield "moderate", d.spread(0.01, 200), d.spread(0.01, 200), d.between(0, 1)
    yield "small", small(), small(), d.one_of(unit(), d.beside(0.5))
    yield "near the mean", *near_mean(d.spread(0.3, 3000), d.spread(0.3, 3000))
    yield "large", *near_mean(d.spread(10, 2.0**d.fmt.precision), d.spread(10, 4.0**d.fmt.precision))
    a, b = small(), d.one_of(d.spread(1, 1e3), d.huge())
    yield "like gamma", a, b, d.one_of(d.spread(0.01, 700), d.beside(1, a + 0.5)) / b
    a, b = d.spread(1, 2.0**d.fmt.precision), d.one_of(small(), d.spread(10, 100))
    yield "like gamma, mirrored", a, b, 1 - d.one_of(d.spread(0.01, 700), d.beside(1, b + 0.5)) / a
    a = d.held(d.huge() / 4)
    yield "at the mean", a, d.one_of(1, 3) * a, d.one_of(0.5, 0.25)
    yield "huge b", *near_mean(d.spread(5, 1e6), d.huge())


def _betaln(d: Draw) -> Kinds:
    yield "anything", d.anything(), d.anything()
    yield "moderate", d.spread(0.01, 200), d.spread(0.01, 200)
    yield "one huge", d.spread(1e-4, 20), d.huge()
    yield "beside (1, 1)", d.beside(1), d.beside(1)
    a = d.huge()
    yield "nearly equal", a, d.beside(a)
    b, lo, hi = (
        d.held(d.one_of(d.spread(1, 50), d.spread(1, 1e9), d.huge(), d.fmt.max / d.spread(1, 1e9))),
        np.zeros(d.count),
        np.ones(d.count),
    )
    for _ in range(50):
        middle = (lo + hi) / 2
        is_above = scipy.special.betaln(middle, b) > 0
        lo, hi = np.where(is_above, middle, lo), np.where(is_above, hi, middle)
    yield "beside a zero", d.beside(lo), b


def _negative(d: Draw) -> Array:
    whole = np.floor(d.one_of(0, d.spread(1, 10), d.spread(1, 2.0**d.fmt.precision)))
    return -whole - d.one_of(d.between(0, 1), d.beside(0.5), d.spread(1e-9, 1))


def _zeta(d: Draw) -> Kinds:
    yield "anything", 1 + d.anything(), d.anything()
    yield "moderate", 1 + d.spread(0.01, 60), d.spread(0.01, 200)
    yield "s near 1", 1 + d.spread(2.0**-d.fmt.precision, 1), d.one_of(d.anything(), d.spread(1e-18, 20))
    s = d.spread(2, 2.0**d.fmt.precision)
    yield "q near 1", s, 1 + d.deviations() * d.between(0, 19) / s
    s = 1 + d.spread(0.01, 140)
    yield "start of the tail", s, d.beside(s + 9, s / 2 + 3.25) - d.one_of(0, 1, 2)
    yield "whole s", np.floor(d.between(2, 18)), d.one_of(d.anything(), d.spread(1e-3, 30))
    yield "negative", np.floor(d.one_of(d.between(2, 8), d.spread(2, 1100))), _negative(d)


def _polygamma(d: Draw) -> Kinds:
    yield "anything", d.spread(1, 2**31 - 1), d.anything()
    yield "low orders", d.between(0, 17), d.one_of(d.anything(), d.spread(0.01, 100))
    yield "moderate", d.between(1, 60), d.spread(0.01, 200)
    n = np.floor(d.spread(10, 2**31 - 1))
    yield "high orders", n, n / math.e + d.deviations() * 6
    yield "negative", d.one_of(d.between(0, 8), d.spread(1, 200)), _negative(d)


def _order_and_argument(d: Draw) -> Kinds:
    def order() -> Array:
        return d.one_of(d.between(0, 3), d.between(0, 45), d.beside(0.5, 1, 1.5, 2, 7, 12), 0, d.tiny())

    yield "anything", d.anything(), d.anything()
    yield "moderate", order(), d.one_of(d.between(0, 45), d.spread(0.01, 750))
    yield "small x", order(), d.one_of(d.tiny(), d.between(0, 3), d.beside(1.25, 2))
    radius, angle = d.beside(15, 40), d.one_of(d.between(0, math.pi / 2), d.spread(1e-3, 1))
    yield "edge of Debye's", radius * np.sin(angle), radius * np.cos(angle)
    v = d.held(d.spread(20, 2.0 ** (d.fmt.precision + 10)))
    yield "in balance", v, v * BALANCE + d.deviations() * 10
    x = d.huge()
    yield "x near v^2", np.sqrt(x) * np.abs(d.deviations()), x


def _one_argument(d: Draw) -> Kinds:
    yield "anything", d.anything()
    yield "moderate", d.one_of(d.between(0, 3), d.spread(0.01, 750), d.beside(1))


_KINDS = {
    **dict.fromkeys(("gammainc", "gammaincc"), _gamma),
    **{"betainc": _beta, "betaln": _betaln, "zeta": _zeta, "polygamma": _polygamma},
    **dict.fromkeys(("k0", "k1", "k0e", "k1e"), _one_argument),
    **dict.fromkeys(("iv", "ive", "kv", "kve"), _order_and_argument),
}
NAMES = list(_KINDS)


def overload(name: str, fmt: Format) -> Signature:
    return next(each for each in FUNCTIONS[name].signatures if each.dtype == fmt)


def samples(name: str, fmt: Format, count: int, seed: int = 0) -> dict[str, tuple[Array, ...]]:
    """For each kind of argument, `count` calls: an array for each parameter."""
    draw, types = Draw(fmt, count, [seed, zlib.crc32(name.encode())]), overload(name, fmt).args
    with np.errstate(all="ignore"):
        return {
            kind: tuple(
                round_to(x, fmt) if dtype == fmt else x.astype(dtype.numpy)
                for x, dtype in zip(columns, types, strict=True)
            )
            for kind, *columns in _KINDS[name](draw)
        }
