"""The value of the user's function at one input, by doubling the precision until two results agree.

Nothing is known of the formula, so it may cancel any number of bits. The first precision therefore grows with the
arguments' exponents, and a result that cancellation could have produced (zero, NaN, an infinity, a number of few bits)
is believed only at `sure_bits`. What even that precision cannot see is taken for nothing: tanh(1e6) is exactly 1.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mathlib.accuracy.oracles.user_reference.calling import EXTRA_BITS, Caller, Singular, exact
from mathlib.core.formats import F64, Format
from mathlib.reference.precise import Mpf

_AGREED_BITS = 48
"""Beyond the format's precision."""
_SHORT_BITS = F64.precision + 1
"""Every tie and power of two of every format has at most this many."""


class Settled(NamedTuple):
    value: Mpf | float
    """A float only if it is NaN or infinite."""
    error: Mpf | float = 0.0


class Settler:
    def __init__(self, function: Callable[..., Any], result: Format) -> None:
        self.call, self.result = Caller(function, result), result
        self.sure_bits = max(1024, 2 * (result.emax - result.emin + result.precision))

    def settle(self, args: Sequence[float]) -> Settled:
        if any(map(math.isnan, args)):
            return Settled(math.nan)
        settled = self._converge(args, lambda _: args)
        return self._limit(args, settled.value) if isinstance(settled.value, Singular) else settled

    def glance(self, x: float) -> float:
        """The result of a single call, which is usually right."""
        value = self.call([x], 2 * self._first_bits([x]))
        return math.nan if isinstance(value, Singular) else float(value)

    def _first_bits(self, args: Sequence[float]) -> int:
        exponents = [0, *(math.frexp(arg)[1] for arg in args)]
        return self.result.precision + EXTRA_BITS + max(exponents) - min(exponents)

    def _converge(self, args: Sequence[float], args_at: Callable[[int], Sequence[Any]]) -> Settled:
        bits = self._first_bits(args)
        value, stuck = self.call(args_at(bits), bits), False
        while bits < 8 * self.sure_bits:
            bits = max(2 * bits, self.sure_bits if stuck else 0)
            previous, value = value, self.call(args_at(bits), bits)
            stuck = value is previous or (type(value) is type(previous) and value == previous)
            if stuck and bits >= self.sure_bits:
                return Settled(value)
            both_numbers = isinstance(value, exact.mpf) and isinstance(previous, exact.mpf)
            if both_numbers and (settled := self._agreed(value, previous, last_word=bits >= 2 * self.sure_bits)):
                return settled
        raise self.call.error(args, f"is still changing at {bits} bits", "Write it with less cancellation.")

    def _agreed(self, value: Mpf, previous: Mpf, last_word: bool) -> Settled | None:
        """The difference of two results bounds the error of the more precise one."""
        error, short = abs(value - previous), exact.mpf(value, prec=_SHORT_BITS)
        if error <= exact.ldexp(abs(value), -self.result.precision - _AGREED_BITS):
            if abs(value - short) > error:
                return Settled(value, error)
            return Settled(short) if last_word else None
        if last_word and error < exact.ldexp(self.result.min_subnormal, -_AGREED_BITS):
            return Settled(value, error) if abs(value) > error else Settled(exact.zero)
        if last_word and previous and abs(value) > 1.5 * abs(previous):  # a pole, seen through a rounded argument
            return Settled(math.inf if value > 0 else -math.inf)
        return None

    def _limit(self, args: Sequence[float], why: Singular) -> Settled:
        """Where mpmath refuses, the limit. A zero is approached from the side of its sign."""
        sides = [self._from_side(args, side) for side in ((1, -1) if all(args) else (1,))]
        limits = [each for each in sides if not isinstance(each.value, Singular) and each.value is not math.nan]
        if len(args) > 1:  # A finite limit depends on the direction, as that of x / y does at the origin.
            limits = [each for each in limits if isinstance(each.value, float)]
        # 1 / (x - 1) is infinite at 1 in IEEE arithmetic, but gamma(-1) is NaN.
        ambiguous = why is Singular.POLE_OR_DOMAIN and len({float(each.value) for each in limits}) > 1
        return limits[0] if limits and not ambiguous else Settled(math.nan)

    def _from_side(self, args: Sequence[float], side: int) -> Settled:
        def nudged(bits: int) -> list[Any]:
            steps = (exact.ldexp(side * abs(x) or math.copysign(1, x), -bits // 4) for x in args)
            return [x if isinstance(x, int) or math.isinf(x) else x + step for x, step in zip(args, steps, strict=True)]

        return self._converge(args, nudged)
