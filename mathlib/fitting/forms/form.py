"""A form is base(x) + factors(x) link(P(variable(x))), in which only the polynomial P is left to fit.

Each link is monotonic, so the results that an input allows are an interval for P: a linear constraint.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from mathlib.core.floats import Array
from mathlib.core.formats import F32
from mathlib.core.numbers import Interval
from mathlib.core.request import EVERYWHERE
from mathlib.fitting.forms.parts import Argument, Exponential, Part
from mathlib.fitting.forms.steps import Ideal, Traced
from mathlib.ir import Value

RAISED = 32
"""A piece with subnormal results is computed 2^RAISED times too large, and lowered in its last step."""

Link = Literal["plain", "exp2", "reciprocal", "tanh"]
"""P, 2^P, 1/P or tanh(x P)."""


class FixedParts(NamedTuple):
    """The fixed parts of a form at some inputs."""

    x: Array
    base: Array
    factor: Array
    variable: Array


@dataclass(frozen=True)
class Form:
    variable: Part
    factors: tuple[Part, ...] = ()
    base: Part | None = None
    link: Link = "plain"
    gain: float = 1.0
    """A constant factor, for the links that cannot take it into P."""
    is_odd: bool = False
    """The factors are multiplied by the sign of x."""
    clamps_factors: bool = True
    """A clamp applies to the factors too, and not only to the variable."""

    @property
    def has_exponential(self) -> bool:
        return any(isinstance(part, Exponential) for part in self.factors)

    def frame(self, x: Array, clamp: Interval = EVERYWHERE) -> FixedParts:
        ideal = Ideal()
        free, clamped = Argument(ideal, x), Argument(ideal, x, clamp)
        factor = self.gain * (np.copysign(1, x) if self.is_odd else np.ones_like(x))
        with np.errstate(all="ignore"):
            for part in self.factors:
                factor = factor * part(clamped if self.clamps_factors else free)
            base = np.zeros_like(x) + (self.base(free) if self.base else 0)
            return FixedParts(x, base, factor, self.variable(clamped))

    def wanted(self, frame: FixedParts, result: Array) -> Array:
        """The value of P that gives this result. It is infinite beyond what the link can give."""
        with np.errstate(all="ignore"):
            linked = (result - frame.base) / frame.factor
            if self.link == "exp2":
                return np.log2(np.maximum(linked, 0))
            if self.link == "reciprocal":
                return 1 / np.maximum(linked, 0)
            return np.arctanh(np.clip(linked, -1, 1)) / frame.x if self.link == "tanh" else linked

    def noise(self, frame: FixedParts, value: Array) -> Array:
        """A guess at how far float32 rounding and approximate steps move the result."""
        with np.errstate(all="ignore"):
            term = np.abs(value - frame.base)
            roundings = 1 + self.variable.roundings + sum(1 + part.roundings for part in self.factors)
            if self.link == "exp2":
                roundings = roundings + 2 + np.minimum(np.abs(self.wanted(frame, value)), 128) ** 2
            rounding = 2.0**-24 * np.sqrt(0.5 * value**2 + 0.7 * roundings * term**2)
        return rounding + term * (2.0**-11 if self.link == "tanh" else 0)

    def __str__(self) -> str:
        linked = {"plain": "P({})", "exp2": "2^P({})", "reciprocal": "1/P({})", "tanh": "tanh(x P({}))"}[self.link]
        gain = [f"{abs(self.gain):.4g}"] * (abs(self.gain) != 1)
        term = " ".join([*gain, *["sign(x)"] * self.is_odd, *map(str, self.factors), linked.format(self.variable)])
        return f"{self.base} {'+-'[self.gain < 0]} {term}" if self.base else "-" * (self.gain < 0) + term


@dataclass(frozen=True)
class Fitted:
    """A form with its coefficients."""

    form: Form
    coefficients: tuple[float, ...]
    """Of powers of the variable minus `centre`, from the constant up."""
    centre: float = 0.0
    clamp: Interval = EVERYWHERE
    raised: bool = False
    overflows: bool = False

    def __call__(self, m: Traced, x: Value) -> Value:
        form = self.form
        free, clamped = Argument(m, x), Argument(m, x, self.clamp)
        factors = [part(clamped if form.clamps_factors else free) for part in form.factors]
        if self.coefficients != (1.0,) or form.link != "plain" or self.raised or not factors:
            factors.insert(0, self._linked(m, x, form.variable(clamped)))
        if abs(form.gain) != 1:
            factors.insert(1, m.const(abs(form.gain)))
        if form.gain < 0:
            factors[-1] = -factors[-1] if not m.keeps_subnormals or not form.factors else m.product(factors[-1], -1.0)
        if form.is_odd:
            factors[-1] = m.times_sign(factors[-1], x)
        base = form.base(free) if form.base else None
        if self.raised:
            return lowered(m, _product(m, factors, None), base)
        return _product(m, factors, base)

    def _linked(self, m: Traced, x: Value, variable: Value) -> Value:
        coefficients, shift = list(self.coefficients), RAISED * self.raised
        if self.form.link == "exp2":
            coefficients[0] += shift
        elif self.form.link != "tanh":
            coefficients = [math.ldexp(each, shift if self.form.link == "plain" else -shift) for each in coefficients]
        p = m.polynomial(coefficients, variable - self.centre if self.centre else variable)
        if self.form.link == "exp2":
            return m.exp2(p, self.overflows)
        if self.form.link == "tanh":
            return m.tanh(x if self.coefficients == (1.0,) else x * p)
        return m.reciprocal(p) if self.form.link == "reciprocal" else p

    def __str__(self) -> str:
        return f"{self.form}, with P of degree {len(self.coefficients) - 1}"


def _product(m: Traced, factors: list[Value], addend: Any) -> Value:
    total, *others = factors
    for factor in others[:-1]:
        total = m.product(total, factor)
    if others:
        return m.product(total, others[-1], addend)
    return total if addend is None else total + m.value(addend)


def lowered(m: Traced, raised: Value, base: Any) -> Value:
    """base + raised / 2^RAISED. Where that is subnormal, its bits are a whole number, which a sum can round to."""
    result = m.product(raised, 2.0**-RAISED, base)
    if m.keeps_subnormals:
        return result
    if base is not None:
        raised = m.fma(base, 2.0**RAISED, raised)
    count = m.fma(abs(raised), 2.0 ** (149 - RAISED), 2.0**23).bits - m.const(2.0**23).bits
    subnormal = (count | (raised.bits & F32.sign_mask)).bitcast(F32)
    return m.ops.select(abs(raised) < F32.min_normal * 2.0**RAISED, subnormal, result)
