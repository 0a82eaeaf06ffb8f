"""The correctly rounded result of one call, and its exact value."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mathlib import catalog
from mathlib.catalog import Function, Signature
from mathlib.core.formats import Format
from mathlib.reference.entry import OnArrays, Real
from mathlib.reference.families import entry_for
from mathlib.reference.precise import LOCK, Mpf, dyadic, mp, public_number, round_dyadic, sticky_dyadic

__all__ = ["Truth", "truth"]

_EXTRA_BITS = 64
_UNTRUSTED_BITS = 16
_MAX_BITS = 1 << 15
_EXACT_BY_ATTEMPT = 2
"""A result that still looks like a power of two at this precision is one, as log2(4) is."""


class Truth(NamedTuple):
    rounded: float | int
    value: Mpf | None
    """The exact result to 48 bits more than the format has, in the right binade and on the right side of any tie.

    None if NaN, infinite or astronomically large. If astronomically small, only its sign is right.
    """


def truth(name: str, signature: Signature, args: tuple[float | int, ...], output: int = 0) -> Truth:
    """The truth about one output of one call. Each argument must be a value of its type in `signature`."""
    function = catalog.FUNCTIONS[name]
    entry, result_type = entry_for(name, output), signature.results[output]
    if isinstance(entry, OnArrays):
        arrays = (np.array([arg], dtype.numpy) for arg, dtype in zip(args, signature.args, strict=True))
        results = entry.run(signature, *arrays)
        return exactly((float if isinstance(result_type, Format) else int)(results[output][0]))
    assert isinstance(result_type, Format)
    numbers = [float(x) if isinstance(dtype, Format) else int(x) for x, dtype in zip(args, signature.args, strict=True)]
    return _settle(function, entry, numbers, result_type)


def exactly(result: float | int) -> Truth:
    """The truth about a result that needs no rounding."""
    if not math.isfinite(result):
        return Truth(result, None)
    top, bottom = result.as_integer_ratio()
    return Truth(result, public_number(top, 1 - bottom.bit_length()))


def _settle(function: Function, entry: Real, args: list[float | int], fmt: Format) -> Truth:
    """Ziv's strategy: raise the precision until both ends of the error interval round alike, and share a binade."""
    if len(args) == 1 and not function.domain[0] <= args[0] <= function.domain[1]:
        return Truth(math.nan, None)
    for attempt, bits in enumerate(_precisions(fmt, args)):
        with LOCK:
            mp.prec = bits
            value = entry.value(*args)
        if isinstance(value, float) and (not value or not math.isfinite(value)):
            return exactly(value)
        if isinstance(value, float | Fraction):
            mantissa, exponent = sticky_dyadic(Fraction(value), bits)
            return Truth(round_dyadic(mantissa, exponent, fmt, function.rounding), public_number(mantissa, exponent))
        mantissa, exponent = dyadic(value, bits)
        error = abs(mantissa) >> bits - _UNTRUSTED_BITS
        low, high = mantissa - error, mantissa + error
        rounded = round_dyadic(low, exponent, fmt, function.rounding)
        binade_known = low.bit_length() == high.bit_length() or attempt >= _EXACT_BY_ATTEMPT
        if mantissa and binade_known and rounded == round_dyadic(high, exponent, fmt, function.rounding):
            return Truth(rounded, public_number(mantissa, exponent, bits - _UNTRUSTED_BITS + 2))
    raise ArithmeticError(f"{function.name}{tuple(args)} looks like an exact tie that its reference does not know")


def _precisions(fmt: Format, args: list[float | int]) -> Iterator[int]:
    """A result such as exp(x) or cos(x) for tiny x is x or x^2 away from a round number, so step by the size of x."""
    bits = fmt.precision + _EXTRA_BITS
    yield bits
    exponents = [0, *(math.frexp(arg)[1] for arg in args)]
    span = max(exponents) - min(exponents)
    yield 2 * bits + span
    bits = 2 * bits + 2 * span
    while bits <= _MAX_BITS:
        yield bits
        bits *= 2
