"""The primitives of several arguments, over intervals. Their values come from the catalog's references."""

import itertools
from collections.abc import Callable
from functools import partial

from mathlib.formula import intervals
from mathlib.formula.intervals import Interval, UndecidedError, Value, magnitude, point, sign
from mathlib.reference.families.statistical import UNROUNDED
from mathlib.reference.precise import Mpf, mp

_GUARD_BITS = 32
_FARTHEST_BINADE = 4096


def _ends(a: Value) -> list[Mpf]:
    if isinstance(a, float):
        return [a]
    if not sign(a) or max(abs(magnitude(end)) for end in a) > _FARTHEST_BINADE:
        raise UndecidedError
    return [mp.make_mpf(end) for end in set(a)]


def _by_corners(function: Callable[..., Mpf], *args: Value) -> Value:
    """A function that is monotonic in each argument, on either side of 0, is between its values at the corners."""
    with mp.extraprec(_GUARD_BITS):
        values = [function(*corner) for corner in itertools.product(*map(_ends, args))]
    if not any(isinstance(each, float) for each in values):
        return Interval(intervals.padded(min(values)._mpf_).lo, intervals.padded(max(values)._mpf_).hi)
    if len(set(map(repr, values))) > 1:
        raise UndecidedError
    return point(values[0])


def _scaled_first_kind(v: Value, x: Value) -> Value:
    if isinstance(x, float):
        return _by_corners(UNROUNDED["ive"], v, x)
    return intervals.mul(_by_corners(UNROUNDED["iv"], v, x), intervals.exp(x if sign(x) < 0 else intervals.neg(x)))


def _over_first_term(s: Mpf, q: Mpf) -> Mpf:
    value = UNROUNDED["zeta"](s, q)
    with mp.extraprec(max(mp.mag(s), 0) + 16):
        return value if isinstance(value, float) else value * mp.exp(s * mp.ln(q))


def _zeta(s: Value, q: Value) -> Value:
    """For q > 0. It is monotonic in s once its first term is divided out."""
    if isinstance(s, float) or isinstance(q, float):
        return _by_corners(UNROUNDED["zeta"], s, q)
    first = intervals.exp(intervals.neg(intervals.mul(s, intervals.log(q))))
    return intervals.mul(_by_corners(_over_first_term, s, q), first)


MONOTONIC = ("gammainc", "gammaincc", "betainc", "betaln", "iv", "kv", "kve")
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: partial(_by_corners, UNROUNDED[name]) for name in MONOTONIC},
    "ive": _scaled_first_kind,
    "_zeta": _zeta,
}
