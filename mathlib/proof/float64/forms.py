"""Enclosures of real numbers that remember what they depend on, so that correlated errors cancel.

A Taylor form is a polynomial in symbols, each an unknown number in [-1, 1], give or take a radius. Arithmetic is exact,
and whatever a product drops goes into its radius.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from gmpy2 import mpq

Rational: TypeAlias = mpq
Monomial = tuple[int, ...]
"""Symbols in order, each repeated by its power."""

ZERO = mpq(0)
_COEFFICIENT_BITS = 120
_NEGLIGIBLE = 2 ** (2 * _COEFFICIENT_BITS - 81)
"""A product keeps this many bits of its factors, and drops terms below about 2^-81 of itself."""

_symbols = itertools.count()


class Unproven(Exception):
    """The analysis cannot show what is claimed."""


def require(condition: bool, claim: str) -> None:
    if not condition:
        raise Unproven(f"cannot show that {claim}")


def two_to(exponent: int) -> Rational:
    return mpq(1 << exponent) if exponent >= 0 else mpq(1, 1 << -exponent)


def floor_log2(x: Rational) -> int:
    """For x > 0."""
    exponent = x.numerator.bit_length() - x.denominator.bit_length()
    return exponent - (x < two_to(exponent))


@dataclass(frozen=True, eq=False)
class Taylor:
    terms: dict[Monomial, Rational]
    """No coefficient is zero."""
    radius: Rational = ZERO

    @staticmethod
    def of(number: Taylor | Rational | float) -> Taylor:
        return number if isinstance(number, Taylor) else Taylor({(): mpq(number)} if number else {})

    @staticmethod
    def between(low: Rational | float, high: Rational | float) -> Taylor:
        """A new unknown."""
        centre = (mpq(low) + mpq(high)) / 2
        return Taylor(Taylor.of(centre).terms | Taylor.within(centre - mpq(low)).terms)

    @staticmethod
    def within(size: Rational | float) -> Taylor:
        """A new unknown of at most this magnitude."""
        return Taylor({(next(_symbols),): mpq(size)} if size else {})

    @property
    def centre(self) -> Rational:
        return self.terms.get((), ZERO)

    @cached_property
    def magnitude(self) -> Rational:
        """No value is larger in magnitude."""
        return sum(map(abs, self.terms.values()), self.radius)

    @property
    def least_magnitude(self) -> Rational:
        return max(2 * abs(self.centre) - self.magnitude, ZERO)

    @property
    def bounds(self) -> tuple[Rational, Rational]:
        spread = self.magnitude - abs(self.centre)
        return self.centre - spread, self.centre + spread

    @property
    def is_constant(self) -> bool:
        return not self.radius and len(self.terms) == (() in self.terms)

    def equals(self, other: Taylor) -> bool:
        """Whether the two are the same number, whatever the symbols are."""
        return not (self.radius or other.radius) and self.terms == other.terms

    def named(self) -> Taylor:
        """The same number with a new symbol for its radius, so that two uses of it are known to agree."""
        return Taylor(self.terms | Taylor.within(self.radius).terms) if self.radius else self

    def widened(self, radius: Rational) -> Taylor:
        return Taylor(self.terms, self.radius + radius)

    def __add__(self, other: Taylor | Rational | float) -> Taylor:
        other, terms = Taylor.of(other), dict(self.terms)
        for monomial, coefficient in other.terms.items():
            if total := terms.pop(monomial, ZERO) + coefficient:
                terms[monomial] = total
        return Taylor(terms, self.radius + other.radius)

    def __neg__(self) -> Taylor:
        return Taylor({monomial: -coefficient for monomial, coefficient in self.terms.items()}, self.radius)

    def __sub__(self, other: Taylor | Rational | float) -> Taylor:
        return self + -other

    def __mul__(self, other: Taylor | Rational | float) -> Taylor:
        other = Taylor.of(other)
        for a, b in ((self, other), (other, self)):
            if len(b.terms) == (() in b.terms):
                factor = b.centre
                terms = {monomial: coefficient * factor for monomial, coefficient in a.terms.items()} if factor else {}
                return Taylor(terms, a.radius * abs(factor) + (b.radius and b.radius * a.magnitude))
        return self._product(other)

    @cached_property
    def _as_integers(self) -> tuple[Rational, list[tuple[Monomial, int, int]]]:
        """A unit, and each coefficient in whole units, largest first, with the total magnitude from there on.

        Rounding to units moves each by less than one.
        """
        unit = two_to(floor_log2(self.magnitude) - _COEFFICIENT_BITS)
        ordered = sorted(
            ((key, int(value // unit)) for key, value in self.terms.items()), key=lambda term: abs(term[1])
        )
        totals = itertools.accumulate(abs(count) for _, count in ordered)
        return unit, [(*term, total) for term, total in zip(ordered, totals, strict=True) if term[1]][::-1]

    def _product(self, other: Taylor) -> Taylor:
        """In integers, which are far quicker than rationals."""
        (unit, firsts), (other_unit, seconds) = self._as_integers, other._as_integers
        counts: dict[Monomial, int] = {}
        dropped = 0
        for first, a, _ in firsts:
            least = _NEGLIGIBLE // abs(a)
            for second, b, remaining in seconds:
                if -least < b < least:
                    dropped += abs(a) * remaining
                    break
                monomial = tuple(sorted(first + second))
                counts[monomial] = counts.get(monomial, 0) + a * b
        lost, other_lost = self.radius + len(self.terms) * unit, other.radius + len(other.terms) * other_unit
        unit *= other_unit
        radius = dropped * unit + lost * (other.magnitude + other_lost) + other_lost * self.magnitude
        return Taylor(
            {monomial: count * unit for monomial, count in counts.items() if count}, (radius // unit + 1) * unit
        )
