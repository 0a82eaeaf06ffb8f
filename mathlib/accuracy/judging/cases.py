"""Judges one input exactly. Every figure that is reported comes from here."""

import functools
import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from mathlib.accuracy.judging import stored
from mathlib.accuracy.judging.gating import overflow_threshold
from mathlib.accuracy.judging.narrow import truth_in_range
from mathlib.accuracy.judging.screening import MISROUNDED_ULP
from mathlib.accuracy.oracles.oracle import CatalogOracle, Oracle
from mathlib.accuracy.results.gate import Gate
from mathlib.accuracy.results.tally import Case
from mathlib.core.floats import steps_between
from mathlib.core.formats import DType, Format
from mathlib.core.storage import MAY_FLUSH
from mathlib.reference.precise import dyadic
from mathlib.reference.truth import Truth

_DIGITS = 20
_FAR_EXPONENT = 1200
"""Beyond 2 to this power, or below its inverse, a reference keeps only the sign and that it is far out of range."""


class CaseMaker:
    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self._truth = functools.lru_cache(maxsize=1 << 15)(self._truth_by_signs)

    def _truth_by_signs(self, args: tuple[float, ...], signs: tuple[float, ...]) -> Truth:
        """`signs` keeps -0.0 apart from 0.0 in the cache, and gives a NaN its sign back, which copysign reads."""
        signed = (math.copysign(arg, sign) if arg != arg else arg for arg, sign in zip(args, signs, strict=True))
        return self._oracle.truth(tuple(signed))

    def make(self, scalars: Sequence[Any], result: Any) -> tuple[Case, bool]:
        """The case for NumPy scalars, and whether its NaN, infinity or sign of zero is wrong."""
        oracle, dtype = self._oracle, self._oracle.result
        args, got = tuple(map(_plain, scalars, oracle.signature.args)), _plain(result, dtype)
        if not isinstance(dtype, Format):
            return self._integer_case(scalars, args, int(got)), False
        truth = self._truth(args, tuple(math.copysign(1, scalar) for scalar in scalars))
        rounded, value = truth_in_range(truth, got, dtype) if dtype.bits <= 8 else truth
        expected = _plain(rounded, dtype)
        exact = _fraction(value) if value is not None else None
        text = _decimal(value, exact, expected)
        if not (math.isfinite(got) and math.isfinite(expected)):
            if (tolerated := self._tolerated_overflow(got, expected, exact, dtype)) is not None:
                return Case(args, got, expected, text, gated=tolerated), False
            return Case(args, got, expected, text), repr(got) != repr(expected)
        if got == expected == 0 and repr(got) != repr(expected) and oracle.signed_zeros:
            return Case(args, got, expected, text), True
        exact = Fraction(expected) if exact is None else exact
        if exact and _binade(exact) <= 1 - _FAR_EXPONENT:
            exact = Fraction(0)
        binade = _binade(exact) if exact else dtype.emin
        if binade > dtype.emax and got == expected:  # Rounding toward zero stops at the largest float.
            return Case(args, got, expected, text), False
        error = abs(Fraction(got) - exact)
        ulp = error / Fraction(2) ** (min(max(binade, dtype.emin), dtype.emax) - dtype.precision + 1)
        relative = error / abs(exact) if exact and binade >= dtype.emin else Fraction(0)
        steps = 0 if got == expected else int(steps_between(got, expected, dtype))
        case = Case(args, got, expected, text, _finite(ulp), steps, _finite(error), _finite(relative))
        return self._with_gated(case, error, exact), False

    def _with_gated(self, case: Case, error: Fraction, exact: Fraction) -> Case:
        gate = self._oracle.gate
        if gate is None:
            return case
        if gate.stored_as:
            return replace(case, gated=_stored_error(gate, gate.stored_as, case.got, exact))
        if gate.measure == "rel":
            return replace(case, gated=_finite(error / abs(exact)) if exact else math.inf if error else 0.0)
        misrounded = gate.measure == "ulp" and case.steps > 0
        return replace(case, gated=max(case.error(gate.measure), MISROUNDED_ULP * misrounded))

    def _tolerated_overflow(self, got: float, expected: float, exact: Fraction | None, fmt: Format) -> float | None:
        """The relative error of a result on the wrong side of overflow, if the gate allows that much."""
        gate = self._oracle.gate
        if gate and gate.stored_as and got * expected > 0 and got != expected:
            figure = _stored_error(gate, gate.stored_as, got, exact or expected)
            return figure if figure <= gate.bound else None
        if not (gate and gate.measure == "rel" and exact and got * expected > 0 and got != expected):
            return None
        size = abs(exact)
        error = (overflow_threshold(fmt) - size if math.isinf(got) else size - abs(Fraction(got))) / size
        return float(error) if error <= gate.bound else None

    def _integer_case(self, scalars: Sequence[Any], args: tuple[float, ...], got: int) -> Case:
        """Arrays carry the arguments, because a bit cast sees the payload of a NaN."""
        assert isinstance(self._oracle, CatalogOracle)
        expected = int(self._oracle.integers([np.array([scalar]) for scalar in scalars])[0])
        steps = abs(got - expected)
        case = Case(args, got, expected, str(expected), float(steps), steps, float(steps))
        return self._with_gated(case, Fraction(steps), Fraction(expected))


def _stored_error(gate: Gate, fmt: Format, got: float, exact: Fraction | float) -> float:
    """Rounding the figure to a float never moves it across the gate's bound."""
    _, most = stored.limits(fmt)
    kept, exact = stored.rounded(got, fmt), Fraction(min(max(exact, -most), most))
    if abs(exact) < MAY_FLUSH and abs(kept) <= MAY_FLUSH:
        return 0.0
    error = Fraction(float(kept)) - exact
    figure = abs(error) / Fraction(float(stored.unit(gate, kept, (error > 0) == (kept > 0))))
    passes = figure < 1 or figure <= gate.bound or abs(error) <= gate.atol
    return min(_finite(figure), gate.bound) if passes else max(_finite(figure), math.nextafter(gate.bound, math.inf))


def _plain(scalar: Any, dtype: DType) -> float:
    if not isinstance(dtype, Format):
        return int(scalar)
    number = float(scalar)
    return math.nan if math.isnan(number) else number


def _fraction(value: Any) -> Fraction:
    mantissa, exponent = dyadic(value)
    length = mantissa.bit_length()
    return mantissa * Fraction(2) ** (min(max(exponent + length, -_FAR_EXPONENT), _FAR_EXPONENT) - length)


def _binade(number: Fraction) -> int:
    """floor(log2 |number|), for a denominator that is a power of two."""
    return number.numerator.bit_length() - number.denominator.bit_length()


def _decimal(value: Any, exact: Fraction | None, expected: float) -> str:
    if not exact:
        return str(expected)
    if abs(_binade(exact)) >= _FAR_EXPONENT - 1:
        return "far below the range" if abs(exact) < 1 else "far beyond the range"
    return str(mpmath.nstr(value, _DIGITS))


def _finite(number: Fraction) -> float:
    return float(min(number, Fraction(sys.float_info.max)))
