"""One call of the user's mpmath function at one precision, with every mistake reported clearly."""

import enum
import math
import numbers
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from types import FrameType
from typing import Any

import mpmath

from mathlib.accuracy import user_code
from mathlib.accuracy.oracles.user_reference.watchdog import Overdue, call_within
from mathlib.core.errors import CandidateError
from mathlib.core.formats import F32, F64, Format
from mathlib.reference.precise import FAR_EXPONENT, LOCK, Mpf

EXTRA_BITS = 64
"""Beyond the format's precision, in the least precise call."""
CALL_SECONDS = 10.0

exact = mpmath.MPContext()
"""Holds what the function returns. Its sums and products lose nothing that any call could resolve."""
exact.prec = 1 << 17

HUGE, TINY = exact.ldexp(3, FAR_EXPONENT), exact.ldexp(3, -FAR_EXPONENT)
"""Stand-ins for results so far out of range that only their sign matters."""


class Singular(enum.Enum):
    """mpmath refused the arguments."""

    DIVISION = enum.auto()
    POLE_OR_DOMAIN = enum.auto()


class Caller:
    def __init__(self, function: Callable[..., Any], result: Format) -> None:
        user_code.loaded(function)  # Importing its file is no part of a call.
        self.name, self._function, self._result = user_code.name_of(function), function, result

    def __call__(self, args: Sequence[Any], bits: int, profile: Any = None) -> Mpf | float | Singular:
        """A number of the context `exact`. NaN and the infinities are floats, and NaN is always `math.nan` itself.

        `profile` sees the call, as in `sys.setprofile`.
        """

        def call() -> Any:
            return self._function(*map(_argument, args))

        with LOCK, mpmath.workprec(bits):
            try:
                returned = call_within(CALL_SECONDS, partial(_profiled, call, profile) if profile else call)
            except Overdue:
                cure = "If it sleeps or waits for something, remove that. Otherwise narrow the range."
                raise self.error(args, f"took over {CALL_SECONDS:g} s", cure) from None
            except (Exception, SystemExit) as error:
                if isinstance(error, ZeroDivisionError | ValueError) and _raised_by_mpmath(error):
                    return Singular.POLE_OR_DOMAIN if isinstance(error, ValueError) else Singular.DIVISION
                cure = "It is given mpmath numbers. Where it has no value, return mpmath.nan or narrow the range."
                if isinstance(error, TypeError | AttributeError):
                    cure += " If it is array code, wrap it in mathlib.array_reference or mathlib.kernel_reference."
                raise self.error(args, f"raised {type(error).__name__} ({error})", cure) from error
            if mpmath.mp.prec < self._result.precision + EXTRA_BITS:
                raise self.error(args, "lowered mpmath's precision", "Leave mp.dps alone: mathlib sets it.")
            return self._number(returned, args)

    def error(self, args: Sequence[Any], what: str, cure: str) -> CandidateError:
        where = ", ".join(repr(float(arg)) for arg in args)
        return CandidateError(f"the reference {self.name}({where}) {what}. {cure}")

    def _number(self, returned: Any, args: Sequence[Any]) -> Mpf | float:
        if not isinstance(returned, numbers.Number):
            raise self.error(args, f"returned {type(returned).__name__}", "Return one mpmath number.")
        number = +mpmath.mpmathify(returned)
        if number.imag or mpmath.isnan(number):
            return math.nan
        if mpmath.isinf(number):
            return float(number.real)
        negative, _, exponent, length = parts = number.real._mpf_
        # A short float, as in max(x, 0.0), is a constant. A long one was computed no better than the candidate.
        if isinstance(returned, float) and self._result == F64 and length > F32.precision:
            raise self.error(args, "returned a float, which cannot judge float64", "Compute with mpmath's functions.")
        if abs(exponent + length) > FAR_EXPONENT:
            return (HUGE if exponent > 0 else TINY) * (-1 if negative else 1)
        return exact.make_mpf(parts)


def _argument(arg: Any) -> Any:
    return arg if isinstance(arg, int) else mpmath.mpf(arg)


def _profiled(call: Callable[[], Any], profile: Any) -> Any:
    previous = sys.getprofile()
    sys.setprofile(profile)
    try:
        returned = call()
        if isinstance(returned, numbers.Number):
            mpmath.mpf(1) * returned  # so that the result is seen too
        return returned
    finally:
        sys.setprofile(previous if callable(previous) else None)


def is_mpmath(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] == "mpmath"


def _raised_by_mpmath(error: BaseException) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return is_mpmath(frame)
