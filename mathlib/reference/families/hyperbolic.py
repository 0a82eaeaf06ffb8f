"""Hyperbolic functions and their inverses."""

import math

import numpy as np

from mathlib.core.floats import Array
from mathlib.reference.entry import Entry, Estimate, Real, formula_host, from_library, numpy_host, within
from mathlib.reference.precise import FAR_EXPONENT, HUGE, Mpf, approaching, mp


def _sinh(x: float) -> Mpf:
    if abs(x) > FAR_EXPONENT:
        return HUGE if x > 0 else -HUGE
    return mp.sinh(x) if x else x


def _tanh(x: float) -> Mpf:
    if abs(x) > 0.35 * mp.prec:
        return approaching(math.copysign(1.0, x), x)
    return mp.tanh(x) if x else x


def _softcap(s: float, cap: float) -> Mpf:
    """At a cap of 0 or infinity, the limit. Where it is a hair inside s or the cap, that may break a tie."""
    size = abs(cap)
    if math.isnan(s) or math.isnan(cap):
        return math.nan
    if s == 0 or size == 0 or math.isinf(s) or math.isinf(size):
        return math.copysign(min(abs(s), size), s)
    ratio = mp.mpf(s) / size
    if abs(ratio) > 0.35 * mp.prec:
        return approaching(math.copysign(size, s), s)
    return approaching(s, s) if 2 * mp.mag(ratio) < -mp.prec else size * mp.tanh(ratio)


def _usual_softcap(s: Array, cap: Array) -> Array:
    return np.where(np.abs(s) <= np.abs(cap) * 2.0**-30, s, np.abs(cap) * np.tanh(s / np.abs(cap)))


def _fast_softcap(s: Array, cap: Array) -> Estimate:
    return within(_usual_softcap(s, cap))


def _asinh(x: float) -> Mpf:
    return mp.asinh(x) if x and math.isfinite(x) else x


def _acosh(x: float) -> Mpf:
    return x - 1 if x in (1, math.inf) else mp.acosh(x)


def _atanh(x: float) -> Mpf:
    if abs(x) == 1:
        return x * math.inf
    return mp.atanh(x) if x else x


_TANH = from_library(_tanh, numpy_host("tanh"))

ENTRIES: dict[str, Entry] = {
    "sinh": from_library(_sinh, numpy_host("sinh")),
    "cosh": from_library(lambda x: HUGE if abs(x) > FAR_EXPONENT else mp.cosh(x), numpy_host("cosh")),
    "tanh": _TANH,
    "softcap": Real(_softcap, _fast_softcap, formula_host(_usual_softcap, "cap * numpy.tanh(s / cap)")),
    "asinh": from_library(_asinh, numpy_host("arcsinh")),
    "acosh": from_library(_acosh, numpy_host("arccosh")),
    "atanh": from_library(_atanh, numpy_host("arctanh")),
    "fast_tanhf": _TANH.without_host(),
}
