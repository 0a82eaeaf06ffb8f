"""Minimax polynomials: a family states what it needs, and `python -m tools.prove` derives the coefficients."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from mpmath import mp, mpf

from mathlib.core.errors import UnsupportedError
from mathlib.core.formats import F32, Format
from mathlib.ir import Value

Curve = Callable[[mpf], mpf]

DERIVED = Path(__file__).parents[1] / "derived" / "polynomials.jsonl"
SPECIFIED: dict[str, Polynomial] = {}
"""Every polynomial that the imported families have stated, by name."""


@dataclass(frozen=True)
class Polynomial:
    """The shortest polynomial that follows `curve` over `interval` to `bits` correct bits. State it at module level."""

    name: str
    curve: Curve
    interval: tuple[float, float]
    bits: float
    format: Format = F32
    """Of the coefficients."""
    weight: Curve | None = None
    """Turns an error of the polynomial into the relative error of the recipe's result. By default 1 / |curve|."""
    constant: float | None = None
    """Fixes the constant term."""
    limit: float = 0.0
    """For the recipe's own use: the greatest |x| that this serves."""

    def __post_init__(self) -> None:
        if SPECIFIED.setdefault(self.name, self) is not self:
            raise ValueError(f"two polynomials are named {self.name!r}")

    @property
    def coefficients(self) -> tuple[float, ...]:
        """From the constant term up."""
        if self.name not in derived():
            raise UnsupportedError(f"the polynomial {self.name!r} has no coefficients. Run `python -m tools.prove`.")
        return tuple(derived()[self.name]["coefficients"])

    def __call__(self, x: Value) -> Value:
        return horner(self.coefficients, x)


@cache
def derived() -> dict[str, dict[str, Any]]:
    return {row["name"]: row for row in map(json.loads, DERIVED.read_text(encoding="utf-8").splitlines())}


def horner(coefficients: Sequence[float], x: Value) -> Value:
    *lower, leading = coefficients
    total = x.ops.const(leading, x.dtype)
    for coefficient in reversed(lower):
        total = x.ops.fma(total, x, coefficient)
    return total


def over_x(name: str, function: Curve, limit: float, bits: float) -> Polynomial:
    """The P with function(x) = x P(x) for |x| <= limit, where the function has slope 1 at 0."""
    return Polynomial(name, lambda x: function(x) / x, (-limit, limit), bits, constant=1, limit=limit)


def odd(
    name: str, function: Curve, limit: float, bits: float, fmt: Format = F32, constant: float | None = 1
) -> Polynomial:
    """The P with function(x) = x P(x^2) for |x| <= limit."""

    def curve(square: mpf) -> mpf:
        return function(mp.sqrt(square)) / mp.sqrt(square)

    return Polynomial(name, curve, (0, limit**2), bits, fmt, constant=constant, limit=limit)


def odd_series(series: Polynomial, x: Value) -> Value:
    """x P(x^2) for a P that starts with 1. Adding x last keeps the error near half an ULP."""
    square = x * x
    return x.ops.fma(x * square, horner(series.coefficients[1:], square), x)
