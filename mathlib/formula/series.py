"""Power series of a lowered formula beside zero or infinity, with interval coefficients that enclose the remainder.

A series is valid for every s from 2^LEAST_BINADE up to its radius, where s is |x| or 1/|x|. It cancels to any order,
as (exp(x) - 1 - x) / x^2 and log(1 + exp(x)) - log(2) need.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from mpmath import libmp

from mathlib.formula import intervals
from mathlib.formula.enclosing import enclose
from mathlib.formula.intervals import Interval, UndecidedError, Value, magnitude, point
from mathlib.formula.tree import Call, Constant, Node, Variable, call, variables_of
from mathlib.reference.precise import mp

TERMS = 16
LEAST_BINADE = -150
BITS = 1200
"""The working precision. Each leading coefficient that cancels uses up 150 bits."""

_ONE = point(1.0)
_INFINITIES: dict[Node, int] = {Constant("inf"): 1, call("neg", Constant("inf")): -1}


class NoSeriesError(Exception):
    """There is none at any radius, as for exp(x) at infinity."""


class Series(NamedTuple):
    """s^order (terms[0] + terms[1] s + ...) + logs log(s), for some coefficients in those intervals."""

    terms: tuple[Value, ...]
    order: Fraction = Fraction(0)
    logs: Value = 0.0

    @property
    def is_constant(self) -> bool:
        return len(self.terms) <= 1 and not self.order and not self.logs


def _rational(value: Fraction | int) -> Value:
    return intervals.div(point(libmp.from_int(value.numerator)), point(libmp.from_int(value.denominator)))


def _alternating(parity: int, size: Callable[[int], Fraction]) -> Callable[[int], Fraction]:
    return lambda k: (-1) ** (k // 2) * size(k) if k % 2 == parity else Fraction(0)


def _bessel(order: int, sign: int) -> Callable[[int], Fraction]:
    def coefficient(k: int) -> Fraction:
        return Fraction(sign ** (k // 2) * (k % 2 == order), 2**k * math.factorial(k // 2) * math.factorial(k - k // 2))

    return coefficient


# No coefficient is larger than 1, which bounds the remainder.
_MACLAURIN: dict[str, Callable[[int], Fraction]] = {
    "exp": lambda k: Fraction(1, math.factorial(k)),
    "log1p": lambda k: Fraction(-((-1) ** k), k) if k else Fraction(0),
    "inverse1p": lambda k: Fraction((-1) ** k),
    "sqrt1p": lambda k: Fraction((-1) ** k * math.comb(2 * k, k), 4**k * (1 - 2 * k)),
    "sin": _alternating(1, lambda k: Fraction(1, math.factorial(k))),
    "cos": _alternating(0, lambda k: Fraction(1, math.factorial(k))),
    "sinh": lambda k: Fraction(k % 2, math.factorial(k)),
    "cosh": lambda k: Fraction(1 - k % 2, math.factorial(k)),
    "atan": _alternating(1, lambda k: Fraction(1, k)),
    "erf_unscaled": _alternating(1, lambda k: Fraction(1, k * math.factorial(k // 2))),
    "j0": _bessel(0, -1),
    "j1": _bessel(1, -1),
    "i0": _bessel(0, 1),
    "i1": _bessel(1, 1),
}


@functools.cache
def _coefficients(name: str) -> list[Value]:
    """Safe to cache, since `Expansion` always works at a precision of BITS."""
    if name != "lgamma1p":
        return [_rational(_MACLAURIN[name](k)) for k in range(TERMS)]
    sizes = [mp.euler, *(mp.zeta(k) / k for k in range(2, TERMS))]  # DLMF 5.7.3
    slack = Interval(*(libmp.from_man_exp(side, 16 - mp.prec) for side in (-1, 1)))
    return [0.0, *(intervals.add(point(((-1) ** k * size)._mpf_), slack) for k, size in enumerate(sizes, start=1))]


class Expansion:
    """Works at a precision of BITS. Raises UndecidedError if the radius is too large."""

    def __init__(self, side: int, at_infinity: bool, radius: float) -> None:
        assert mp.prec == BITS
        self._variable = Series((point(float(side)),), Fraction(-1 if at_infinity else 1))
        self._s = Interval(libmp.from_man_exp(1, LEAST_BINADE), libmp.from_float(radius))
        self.of = functools.cache(self._expand)

    def _expand(self, node: Node) -> Series:
        if isinstance(node, Variable):
            return self._variable
        if not variables_of(node):
            return _constant(enclose(node, (), BITS))
        assert isinstance(node, Call)
        a, others = self.of(node.args[0]), node.args[1:]
        if node.name == "order" and others[0] in _INFINITIES:
            return self.of(others[2 - _INFINITIES[others[0]]])
        if node.name == "order":
            return self.of(others[2 + self._sign(self.add(a, self._scaled(self.of(others[0]), -1)))])
        if node.name == "near":
            is_inside = (
                a.order >= 0
                and not a.logs
                and self._size(self._centred(a)[0]) <= self._size(self.of(others[0]).terms[0])
            )
            return self.of(others[1 if is_inside else 2])
        if node.name in ("add", "mul", "div"):
            b = self.of(others[0])
            return self.add(a, b) if node.name == "add" else self._mul(a, b if node.name == "mul" else self._inverse(b))
        return self._function(node.name, a)

    def _function(self, name: str, a: Series) -> Series:
        one = _constant(_ONE)
        match name:
            case "isnan":
                return Series(())
            case "neg":
                return self._scaled(a, -1)
            case "square":
                return self._mul(a, a)
            case "sqrt":
                lead, rest = self._factored(a, positive=True)
                return self._mul(Series((intervals.sqrt(lead),), a.order / 2), self._maclaurin("sqrt1p", rest))
            case "log":
                lead, rest = self._factored(a, positive=True)
                total = self.add(_constant(intervals.log(lead)), self._maclaurin("log1p", rest))
                return total._replace(logs=_rational(a.order))
            case "_log1p":
                return self._function("log", self.add(one, a))
            case "_expm1":
                return self.add(self._function("exp", a), self._scaled(one, -1))
            case "_tanh":
                return self._mul(self._function("_sinh", a), self._inverse(self._function("_cosh", a)))
            case "_i0e" | "_i1e":
                return self._mul(self._function(name[1:3], a), self._function("exp", self._scaled(a, -1)))
        return self._of_centred(name, *self._centred(a))

    def _of_centred(self, name: str, centre: Value, u: Series) -> Series:
        def term(factor: str, series: str, sign: int = 1) -> Series:
            weight = _constant(intervals.FUNCTIONS[factor](centre))
            return self._scaled(self._mul(weight, self._maclaurin(series, u)), sign) if weight.terms else weight

        match name:
            case "exp":
                return term("exp", "exp")
            case "sin":
                return self.add(term("sin", "cos"), term("cos", "sin"))
            case "cos":
                return self.add(term("cos", "cos"), term("sin", "sin", -1))
            case "_sinh":
                return self.add(term("_sinh", "cosh"), term("_cosh", "sinh"))
            case "_cosh":
                return self.add(term("_cosh", "cosh"), term("_sinh", "sinh"))
            case "_atan":
                c = _constant(centre)
                turn = self._mul(u, self._inverse(self.add(_constant(_ONE), self._mul(c, self.add(c, u)))))
                return self.add(_constant(intervals.FUNCTIONS[name](centre)), self._maclaurin("atan", turn))
            case "floor":
                whole = intervals.floor(centre)
                if whole != centre:
                    return _constant(intervals.floor(intervals.add(centre, self._range(u))))
                if self._size(self._range(u)) >= 1:
                    raise UndecidedError
                return _constant(intervals.add(whole, point(float(min(self._sign(u), 0)))))
            case "_erf" if not centre:
                root_pi = intervals.sqrt(Interval(libmp.mpf_pi(BITS, "f"), libmp.mpf_pi(BITS, "c")))
                return self._mul(_constant(intervals.div(point(2.0), root_pi)), self._maclaurin("erf_unscaled", u))
            case "_lgamma" if centre == _ONE:
                return self._maclaurin("lgamma1p", u)
            case "j0" | "j1" | "i0" | "i1" if not centre:
                return self._maclaurin(name, u)
        raise NoSeriesError

    def add(self, a: Series, b: Series) -> Series:
        logs = intervals.add(a.logs, b.logs)
        low, high = sorted((a, b), key=lambda each: each.order if each.terms else math.inf)
        if not high.terms:
            return low._replace(logs=logs)
        if (shift := high.order - low.order).denominator != 1 or shift > 16 * TERMS:
            raise NoSeriesError
        aligned = itertools.zip_longest(low.terms, (0.0,) * int(shift) + high.terms, fillvalue=0.0)
        return self._trimmed([intervals.add(*pair) for pair in aligned], low.order)._replace(logs=logs)

    def _mul(self, a: Series, b: Series) -> Series:
        if (a.logs and not b.is_constant) or (b.logs and not a.is_constant):
            raise NoSeriesError
        if not (a.terms or a.logs) or not (b.terms or b.logs):
            return Series(())
        logs = intervals.mul(a.logs, b.terms[0]) if a.logs else intervals.mul(b.logs, a.terms[0]) if b.logs else 0.0
        terms: list[Value] = [0.0] * min(len(a.terms) + len(b.terms), TERMS)
        tails = list(itertools.accumulate(reversed(b.terms), self._horner_step))[::-1]
        for i, left in enumerate(a.terms):
            for j, right in enumerate(b.terms[: TERMS - i] if left else ()):
                if factor := tails[j] if i + j == TERMS - 1 else right:
                    terms[i + j] = intervals.add(terms[i + j], intervals.mul(left, factor))
        return self._trimmed(terms, a.order + b.order)._replace(logs=logs)

    def _scaled(self, a: Series, sign: int) -> Series:
        return a if sign > 0 else Series(tuple(map(intervals.neg, a.terms)), a.order, intervals.neg(a.logs))

    def _inverse(self, a: Series) -> Series:
        lead, rest = self._factored(a)
        return self._mul(Series((intervals.div(_ONE, lead),), -a.order), self._maclaurin("inverse1p", rest))

    def _maclaurin(self, name: str, u: Series) -> Series:
        coefficients = _coefficients(name)
        if not u.terms:
            return _constant(coefficients[0])
        if self._size(self._range(u)) > 0.5:
            raise UndecidedError
        count = TERMS // int(u.order) + 1 if u.order > 1 else TERMS
        total = _constant(Interval(libmp.from_int(-2), libmp.from_int(2)))
        for coefficient in reversed(coefficients[:count]):
            total = self.add(self._mul(total, u), _constant(coefficient))
        return total

    def _centred(self, a: Series) -> tuple[Value, Series]:
        """The constant term, and the rest."""
        if a.logs or (a.terms and (a.order < 0 or a.order.denominator != 1)):
            raise NoSeriesError
        return (0.0, a) if a.order or not a.terms else (a.terms[0], self._trimmed([0.0, *a.terms[1:]], a.order))

    def _factored(self, a: Series, positive: bool = False) -> tuple[Value, Series]:
        """The leading coefficient c, and the u of c s^order (1 + u)."""
        if a.logs or not a.terms or (positive and intervals.sign(a.terms[0]) < 0):
            raise NoSeriesError
        return a.terms[0], self._trimmed([0.0, *(intervals.div(each, a.terms[0]) for each in a.terms[1:])], Fraction(0))

    def _sign(self, a: Series) -> int:
        if a.logs:
            raise NoSeriesError
        return int(intervals.sign(self._range(a._replace(order=Fraction(0)))))

    def _horner_step(self, higher: Value, term: Value) -> Value:
        return intervals.add(term, intervals.mul(higher, self._s))

    def _range(self, a: Series) -> Value:
        terms: tuple[Value, ...] = (0.0,) * int(a.order) + a.terms or (0.0,)
        return functools.reduce(self._horner_step, reversed(terms))

    def _size(self, value: Value) -> float:
        return max(abs(libmp.to_float(end)) for end in value) if isinstance(value, Interval) else 0.0

    def _trimmed(self, terms: list[Value], order: Fraction) -> Series:
        """At most TERMS terms, of which the first has not cancelled. A term that goes is bounded by its neighbour."""
        while len(terms) > 1 and is_negligible(terms[0]):
            terms, order = [intervals.add(terms[1], intervals.div(terms[0], self._s)), *terms[2:]], order + 1
        while terms and not terms[-1]:
            terms = terms[:-1]
        if len(terms) > TERMS:
            terms = [*terms[: TERMS - 1], functools.reduce(self._horner_step, reversed(terms[TERMS - 1 :]))]
        return Series(tuple(terms), order if terms else Fraction(0))


def is_negligible(term: Value) -> bool:
    """Zero, or no different from it at any precision that matters."""
    if isinstance(term, float):
        return True
    return libmp.mpf_sign(term.lo) != libmp.mpf_sign(term.hi) and max(map(magnitude, term)) < LEAST_BINADE - 100


def _constant(value: Value) -> Series:
    if isinstance(value, float) and value:
        raise NoSeriesError
    return Series((value,) if value else ())
