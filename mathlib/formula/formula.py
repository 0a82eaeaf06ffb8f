"""A parsed formula, with its exact value at one input and a quick estimate at many."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from mpmath import libmp

from mathlib.core.errors import UsageError
from mathlib.core.floats import Array, decimal_and_hex, to_float64
from mathlib.core.formats import Format
from mathlib.formula import intervals
from mathlib.formula.definitions import WITH_PARAMETERS
from mathlib.formula.enclosing import NEGLIGIBLE, NoLimitError, enclose
from mathlib.formula.intervals import Interval, Raw, UndecidedError, Value, magnitude
from mathlib.formula.lowering import lower
from mathlib.formula.parsing import one_line, parse_tree
from mathlib.formula.screen import lanes, pairs
from mathlib.formula.screen.evaluation import Estimator, Shortcut, outcome
from mathlib.formula.screen.lanes import Lane, Symbol, Trace
from mathlib.formula.screen.shortcuts import find_shortcuts
from mathlib.formula.tree import Call, Node, tests_for_nan, variables_of, walk
from mathlib.reference.entry import Estimate
from mathlib.reference.precise import FAR_EXPONENT, Mpf, public_number, round_dyadic
from mathlib.reference.truth import Truth

_EXTRA_BITS = 48
_SHORT_BITS = 54
"""Every tie and power of two of every format has at most this many."""
_LAST_BITS = 3000
_BATCH = 1 << 14


@functools.lru_cache(maxsize=64)
def parse(text: str) -> Formula:
    """Raises UsageError, with the cure, unless `text` is a formula within the size limits."""
    root = parse_tree(text)
    return Formula(one_line(text), root, lower(root))


@dataclass(frozen=True)
class Formula:
    """A function of real numbers, taken exactly as written.

    A NaN argument gives NaN, unless a function such as fmax drops it. The sign of a zero result means nothing. Where
    a part that has one variable is indeterminate, as x/(1 + exp(-x)) is at -inf, its limit is taken; parts then
    combine as in IEEE arithmetic.
    """

    text: str
    root: Node = field(repr=False)
    """As typed."""
    lowered: Node = field(repr=False, compare=False)
    """Over the primitives, as `lowering` describes."""

    def __reduce__(self) -> tuple[object, ...]:
        return parse, (self.text,)

    @property
    def arity(self) -> int:
        return max(variables_of(self.root), default=0) + 1

    def value(self, args: Sequence[float], bits: int = 64) -> Mpf | float:
        """Good to `bits` bits, or to 2^-1200. A float if it is zero, NaN, infinite or astronomically large."""
        raw = self._settled(args, bits, needs_side=False)
        if isinstance(raw, float):
            return raw
        return public_number(*_dyadic(raw)) or math.copysign(math.inf, _dyadic(raw)[0] > 0 or -1)

    def truth(self, args: Sequence[float], fmt: Format) -> Truth:
        raw = self._settled(args, fmt.precision + _EXTRA_BITS, needs_side=True)
        if isinstance(raw, float):
            return Truth(raw, None if raw else public_number(0, 0))
        return Truth(round_dyadic(*_dyadic(raw), fmt), public_number(*_dyadic(raw)))

    def estimate(self, *arrays: Array) -> Estimate:
        """`value` and `error` with |exact - value| <= error, which is infinite where nothing is known.

        Where it is 0, `value` rounds to 32 bits or fewer as the exact result does, and is special, far out of their
        range, or within 2 float64 ULP.
        """
        broadcast = np.broadcast_arrays(*map(to_float64, arrays))
        flat = [array.ravel() for array in broadcast]
        high, low, error = results = np.empty((3, flat[0].size))
        with np.errstate(all="ignore"):
            for start in range(0, flat[0].size, _BATCH):
                batch = slice(start, start + _BATCH)
                for row, lane in zip(results, outcome(self._screened([array[batch] for array in flat])), strict=True):
                    row[batch] = lane
            # Rounding to odd keeps the value on the right side of every tie of a narrower format.
            moves = (error == 0) & (low != 0) & (high.view(np.int64) & 1 == 0)
            value = np.where(moves, np.nextafter(high, low * np.inf), high)
        return value.reshape(broadcast[0].shape), np.where(error > 0, error + np.abs(low), 0).reshape(
            broadcast[0].shape
        )

    @property
    def can_be_traced(self) -> bool:
        return not any(isinstance(node, Call) and node.name in WITH_PARAMETERS for node in walk(self.lowered))

    def traced(self, arity: int, lookups: Mapping[Node, Shortcut] | None = None) -> Trace:
        """`estimate` as C++. Its lines take `const double* x`, and return an `Estimated`.

        `lookups` give the values of some subtrees by other means.
        """
        shortcuts = {**self.shortcuts, **(lookups or {})}
        with lanes.tracing() as trace, np.errstate(all="ignore"):
            result = outcome(Estimator(self.lowered, shortcuts, [Symbol(f"x[{a}]") for a in range(arity)]).result())
            trace.lines.append(f"return {trace.spelled(result)};")
        return trace

    @cached_property
    def shortcuts(self) -> dict[Node, Shortcut]:
        return find_shortcuts(self.lowered)

    def _screened(self, args: Sequence[Lane]) -> pairs.BallPair:
        return Estimator(self.lowered, self.shortcuts, args).result()

    def _settled(self, args: Sequence[float], bits: int, needs_side: bool) -> Raw | float:
        """With `needs_side`, the result is also on the right side of every tie and power of two."""
        if any(map(math.isnan, args)) and not tests_for_nan(self.lowered):
            return math.nan
        points, precisions = [intervals.point(float(arg)) for arg in args], list(_precisions(args, bits))
        enclosure: Value | None = None
        for precision in precisions:
            try:
                enclosure = enclose(self.lowered, points, precision)
            except UndecidedError:
                continue
            except NoLimitError:
                raise self._error(args, "has no limit that can be found", "say what it is there with if-else") from None
            if isinstance(enclosure, float):
                return enclosure
            if _is_tight(enclosure, bits):
                short = _short_number_in(enclosure) if needs_side else None
                if short is None:
                    return enclosure.lo
                if precision > precisions[0] and (side := self._side(args, short)) is not None:
                    return libmp.mpf_add(short, libmp.from_man_exp(side, int(magnitude(short)) - precision))
            elif min(map(magnitude, enclosure)) > FAR_EXPONENT and enclosure.lo[0] == enclosure.hi[0]:
                return -math.inf if enclosure.lo[0] else math.inf
            elif max(map(magnitude, enclosure)) < NEGLIGIBLE:
                return 0.0
        return self._last_resort(args, points, enclosure, bits, precisions[-1])

    def _last_resort(
        self, args: Sequence[float], points: Sequence[Value], enclosure: Value | None, bits: int, precision: int
    ) -> Raw | float:
        """Asks the screen. Failing that, a value that thousands of bits cannot tell from a float is taken for it."""
        if not (isinstance(enclosure, Interval) and _is_tight(enclosure, bits)):
            (value,), (error,) = self.estimate(*(np.array([arg]) for arg in args))
            if bits <= 32 + _EXTRA_BITS and (error == 0 or _is_clear_of_ties(value, error)):
                return libmp.from_float(value) if value and math.isfinite(value) else float(value)
            try:
                enclosure = enclose(self.lowered, points, precision, last=True) if error == math.inf else enclosure
            except (UndecidedError, NoLimitError):
                enclosure = None
        if isinstance(enclosure, float):
            return enclosure
        if enclosure is None or not _is_tight(enclosure, bits):
            raise self._error(args, f"is still unknown at {precision} bits", "write it with less cancellation")
        return _short_number_in(enclosure) or enclosure.lo

    def _side(self, args: Sequence[float], short: Raw) -> int | None:
        """On which side of `short` the value lies. The screen sees that 1 - exp(-1e30) < 1, where mpmath cannot."""
        if abs(magnitude(short)) > 400:
            return None
        with np.errstate(all="ignore"):
            value = self._screened([np.float64(arg) for arg in args])
            top = libmp.to_float(short)
            number = pairs.add(
                pairs.exactly(top), pairs.exactly(libmp.to_float(libmp.mpf_sub(short, libmp.from_float(top))))
            )
            side = pairs.order(value, number)
        return None if side.is_special else int(side.lead.mid)

    def _error(self, args: Sequence[float], problem: str, cure: str) -> UsageError:
        place = ", ".join(decimal_and_hex(float(arg)) for arg in args)
        return UsageError(f"{self.text} {problem} at {place}. Leave that input out with a range, or {cure}.")


def _precisions(args: Sequence[float], bits: int) -> Iterator[int]:
    """Near zero and infinity, each order of cancellation costs as many bits as the argument has binades."""
    exponents = [0, *(math.frexp(arg)[1] for arg in args)]
    first, span = bits + 56, max(exponents) - min(exponents)
    yield from (first, 2 * first + 2 * span, 4 * first + 4 * span, max(_LAST_BITS, 8 * first + 8 * span))


def _is_clear_of_ties(value: float, error: float) -> bool:
    """Whether the estimate is good to 40 bits, and cannot reach a tie of any format of at most 32 bits."""
    units = math.ldexp(math.frexp(value)[0], 25)
    return error <= abs(value) * min(2.0**-40, abs(units - round(units)) * 2.0**-26)


def _is_tight(enclosure: Interval, bits: int) -> bool:
    least = min(map(magnitude, enclosure))
    return abs(least) < math.inf and magnitude(libmp.mpi_delta(enclosure, 53)) < least - bits - 1


def _short_number_in(enclosure: Interval) -> Raw | None:
    """A possible tie or power of two inside it. None for a point, or far out of every format's range."""
    short = libmp.mpf_pos(enclosure.hi, _SHORT_BITS, libmp.round_floor)
    matters = enclosure.lo != enclosure.hi and NEGLIGIBLE < magnitude(short) < -NEGLIGIBLE
    return short if matters and libmp.mpf_ge(short, enclosure.lo) else None


def _dyadic(raw: Raw) -> tuple[int, int]:
    """An astronomical exponent is cut down, since only the sign then matters."""
    negative, mantissa, exponent, length = raw
    exponent = min(max(int(exponent + length), -4 * FAR_EXPONENT), 4 * FAR_EXPONENT) - int(length)
    return int(-mantissa if negative else mantissa), exponent
