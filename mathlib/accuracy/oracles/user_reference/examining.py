"""Finds out whether the user's reference gains precision when mpmath's is raised.

Two results that agree prove nothing if both rest on one float64, one stored constant or one cache entry. So a few calls
are watched: every number that enters mpmath should be an argument, a short number, or a result of mpmath in that call.
A loss that this misses, as through a string, shows as noise in the results at neighbouring arguments.
What is found to be too coarse is refused. What only might be is returned as an assumption.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from types import FrameType
from typing import Any, NamedTuple

from mathlib.accuracy.oracles.user_reference.calling import EXTRA_BITS, Caller, exact, is_mpmath
from mathlib.core.formats import F64, Format

_SHORT_BITS = 16
"""A number of no more bits, such as 0.5 or 6, is taken to be meant exactly."""
_LITERAL_DIGITS = 9
_SPARE_BITS = 20
"""Beyond the format's precision. With fewer, the reference's own error would show in the figures."""
_COARSE_STEP = 2.0**-16
_EVERYDAY = 2.0**8
_CLEARANCE = 1 << 18
"""ULPs from the argument, which may itself be a cusp."""
_SQUARES = (0, 1, 4, 9, 16)
_FOURTH_DIFFERENCE = (35, -56, 28, -8, 1)
"""At those offsets, these weights cancel any cubic. At even offsets, rounding errors would often cancel too."""
_NAMED_CONSTANTS = 3


class _Outsider(NamedTuple):
    """A long number that did not come from mpmath during the call."""

    value: float
    bits: int
    is_mpf: bool

    @property
    def is_literal(self) -> bool:
        """Whether it looks typed, as 0.044715 does, rather than computed."""
        return self.bits <= F64.precision and float(f"{self.value:.{_LITERAL_DIGITS}g}") == self.value


class _Watch:
    """One call, seen through Python's profiling hook."""

    def __init__(self, call: Caller, args: Sequence[Any], bits: int) -> None:
        self.outsiders: set[_Outsider] = set()
        self.precision = math.inf
        """The least at which mpmath computed anything."""
        self._known = {parts[1] for _, parts in _numbers(args)}
        self._operands: dict[FrameType, list[Any]] = {}
        self.value = call(args, bits, self._see)

    def _see(self, frame: FrameType, event: str, returned: Any) -> None:
        if event not in ("call", "return") or frame.f_back is None or is_mpmath(frame) == is_mpmath(frame.f_back):
            return
        if not is_mpmath(frame):  # mpmath calls back, as quad does
            if event == "call":
                self._known.update(parts[1] for _, parts in _numbers(frame.f_locals.values()))
        elif event == "call":
            self._operands[frame] = list(frame.f_locals.values())
        else:
            operands = self._operands.pop(frame, ())
            if results := [each for each in _numbers([returned]) if hasattr(each[0], "context")]:
                self._enter(operands)
                self._known.update(parts[1] for _, parts in results)
                self.precision = min(self.precision, results[0][0].context.prec)

    def _enter(self, operands: Iterable[Any]) -> None:
        for number, (_, mantissa, exponent, bits) in _numbers(operands):
            is_whole = exponent >= 0 and exponent + bits <= F64.precision
            if bits > _SHORT_BITS and not is_whole and mantissa not in self._known:
                self.outsiders.add(_Outsider(float(number), bits, hasattr(number, "context")))


def _numbers(values: Iterable[Any], depth: int = 3) -> Iterator[tuple[Any, tuple[int, int, int, int]]]:
    """The floats and mpmath numbers among them, each with its sign, odd mantissa, exponent and length in bits."""
    for value in values:
        if isinstance(value, list | tuple):
            yield from _numbers(value, depth - 1) if depth else ()
        elif type(value).__name__ == "mpc":
            yield from _numbers((value.real, value.imag))
        elif type(value).__name__ == "mpf":
            yield value, value._mpf_
        elif isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational) and not hasattr(value, "func"):
            yield value, exact.mpf(float(value))._mpf_


def examine(call: Caller, result: Format, points: Iterable[Sequence[float]]) -> tuple[str, ...]:
    """What must be assumed of the reference, as seen at these arguments. Raises CandidateError if it is too coarse."""
    needed, low = result.precision + _SPARE_BITS, 2 * (result.precision + EXTRA_BITS)
    constants: set[_Outsider] = set()
    limits: set[int] = set()
    for args in points:
        first, second = _Watch(call, args, low), _Watch(call, args, 2 * low)
        if second.precision <= first.precision < math.inf:
            limits.add(int(second.precision))
            if second.precision < needed and not _resolves_small_steps(call, args, 2 * low):
                cure = "Drop workdps, workprec and contexts of your own: mathlib sets the precision."
                raise call.error(args, f"computes with only {second.precision} bits, too few to judge {result}", cure)
        if not second.outsiders:
            if (
                not limits
                and _agree(first.value, second.value, low - 32)
                and (bits := _noise_bits(call, args, 2 * low))
            ):
                limits.add(bits)
                if bits < needed:
                    cure = "Leave out prec=, dps= and conversions to text: mathlib sets the precision."
                    raise call.error(args, f"is rounded to about {bits} bits, too few to judge {result}", cure)
            continue
        fixed = second.outsiders & _Watch(call, _moved(args, -_COARSE_STEP), 2 * low).outsiders
        for constant in fixed:
            if constant.is_mpf and constant.bits < needed and not constant.is_literal:
                cure = "Compute it inside the function. If it is meant exactly, make it a float."
                raise call.error(args, f"uses {constant.value!r}, stored with too few bits to judge {result}", cure)
        constants |= {each for each in fixed if result == F64 or not each.is_literal}
        if varying := second.outsiders - fixed:
            bits = max(each.bits for each in varying)
            limits.add(max(bits, F64.precision))
            if bits > F64.precision and not _resolves_small_steps(call, args, 4 * low):
                raise call.error(args, "repeats a result of lower precision", "Remove its cache, such as lru_cache.")
            if _whole_type(bits) < needed and not _resolves_small_steps(call, args, 2 * low):
                cure = "Compute with mpmath's functions throughout, not with those of math or NumPy."
                raise call.error(args, f"goes through a float, which has too few bits to judge {result}", cure)
    return (*_on_precision(limits), *_on_constants(constants))


def _noise_bits(call: Caller, args: Sequence[float], bits: int) -> int | None:
    """To about how many bits the results are rounded, if they are.

    A smooth function's fourth difference shrinks fast with the step, and a kink or a jump lies on one side only. Noise
    is alike at every step and side. So is floor(x) for a huge x, which is why only everyday arguments are tried.
    """
    if not all(1 / _EVERYDAY < abs(arg) < _EVERYDAY for arg in args):
        return None
    noises = []
    for ulps in (37, -37, 1021, -1021):
        offsets = [math.copysign(_CLEARANCE, ulps) + k * ulps for k in _SQUARES]
        values = [call([x + exact.mpf(math.ulp(x)) * offset for x in args], bits) for offset in offsets]
        if not all(isinstance(value, exact.mpf) and value for value in values):
            return None
        noises.append(abs(exact.fdot(_FOURTH_DIFFERENCE, values) / values[0]))
        if not exact.ldexp(1, -bits // 3) < noises[-1] < 2.0**-_SHORT_BITS or max(noises) > 1024 * min(noises):
            return None
    return int(-exact.log(max(noises), 2)) + 6


def _whole_type(bits: int) -> int:
    """A float64 may end in a few zeros by chance, but not in as many as a float32 does."""
    return bits if bits <= 24 else max(bits, F64.precision)


def _moved(args: Sequence[Any], step: Any) -> list[Any]:
    return [arg if isinstance(arg, int) else arg + exact.mpf(arg) * step for arg in args]


def _agree(first: Any, second: Any, bits: int) -> bool:
    """If they do not, the function cancels there, and noise says nothing of its precision."""
    are_numbers = isinstance(first, exact.mpf) and isinstance(second, exact.mpf)
    return are_numbers and abs(first - second) <= exact.ldexp(abs(second), -bits)


def _resolves_small_steps(call: Caller, args: Sequence[float], bits: int) -> bool:
    """Whether a step far below a float64's has the slope of a large one, as where a float only seeds a root finder."""
    steps = (exact.ldexp(1, -bits + 2 * EXTRA_BITS), exact.mpf(_COARSE_STEP))
    values: list[Any] = [call(_moved(args, -step), bits) for step in (0, *steps)]
    if not all(isinstance(value, exact.mpf) for value in values):
        return True
    here, *others = values
    fine, coarse = ((value - here) / step for value, step in zip(others, steps, strict=True))
    return bool(abs(fine - coarse) <= abs(coarse) / 8 or abs(coarse) + abs(fine) <= abs(here) * 2.0**-8)


def _on_precision(limits: set[int]) -> list[str]:
    return [f"a part of the reference that is limited to {min(limits)} bits or so is precise enough"] if limits else []


def _on_constants(constants: set[_Outsider]) -> list[str]:
    values = sorted({each.value for each in constants})
    named = ", ".join(map(repr, values[:_NAMED_CONSTANTS])) + "..." * (len(values) > _NAMED_CONSTANTS)
    return [f"the reference's constants ({named}) are exact as they are stored"] if values else []
