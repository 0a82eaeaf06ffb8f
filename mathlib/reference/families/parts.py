"""Signs, exponents, neighbours, comparisons and tests. ldexp and fdim, which round, are in `arithmetic`."""

from collections.abc import Callable

import numpy as np

from mathlib.catalog import Signature
from mathlib.core.floats import Array, round_to, to_float64
from mathlib.core.formats import I32, Format
from mathlib.reference.entry import Entry, OnArrays, in_float64, numpy_host


def _copysign(signature: Signature, x: Array, y: Array) -> Array:
    fmt = signature.dtype
    assert isinstance(fmt, Format)
    bits = fmt.storage.numpy
    return (x.view(bits) & (fmt.sign_mask - 1) | y.view(bits) & fmt.sign_mask).view(fmt.numpy)


def _abs(signature: Signature, x: Array) -> Array:
    return _copysign(signature, x, np.zeros_like(x)) if isinstance(signature.dtype, Format) else np.abs(x)


def _fmin(x: Array, y: Array) -> Array:
    return np.where((x < y) | np.isnan(y) | ((x == y) & np.signbit(x)), x, y)


def _minimum(x: Array, y: Array) -> Array:
    return np.where((x < y) | (x != x) | ((x == y) & np.signbit(x)), x, y)


def _maximum(x: Array, y: Array) -> Array:
    return np.where((x > y) | (x != x) | ((x == y) & np.signbit(y)), x, y)


def _on_any_type(choose: Callable[..., Array], host: str) -> Entry:
    """float64 would round a large integer."""

    def evaluate(signature: Signature, *args: Array) -> Array:
        is_float = isinstance(signature.dtype, Format)
        return choose(*(map(to_float64, args) if is_float else args)).astype(signature.dtype.numpy)

    return OnArrays(evaluate, numpy_host(host))


def _nextafter(signature: Signature, x: Array, y: Array) -> Array:
    """A step in float64, rounded onward to the format. So x may be a wide number, which the format does not hold."""
    fmt, start, goal = signature.dtype, to_float64(x), to_float64(y)
    assert isinstance(fmt, Format)
    step = np.where(start == goal, goal, np.nextafter(start, goal))
    return np.where(goal > start, round_to(step, fmt, "ru"), round_to(step, fmt, "rd"))


def _frexp(x: Array) -> tuple[Array, Array]:
    mantissa, exponent = np.frexp(x)
    return mantissa, np.where(np.isfinite(x), exponent, 0)


def _logb(x: Array) -> Array:
    return np.where(x == 0, -np.inf, np.where(np.isfinite(x), np.frexp(x)[1] - 1, np.abs(x)))


def _ilogb(x: Array) -> Array:
    return np.nan_to_num(_logb(x), nan=I32.min, neginf=I32.min, posinf=I32.max)


_IS_FINITE = in_float64(np.isfinite, numpy_host("isfinite"))

ENTRIES: dict[str, Entry] = {
    "abs": OnArrays(_abs, numpy_host("abs")),
    "fabs": OnArrays(_abs, numpy_host("fabs")),
    "copysign": OnArrays(_copysign, numpy_host("copysign")),
    "fmin": in_float64(_fmin, numpy_host("fmin")),
    "fmax": in_float64(lambda x, y: -_fmin(-x, -y), numpy_host("fmax")),
    "minimum": _on_any_type(_minimum, "minimum"),
    "maximum": _on_any_type(_maximum, "maximum"),
    "clamp": _on_any_type(lambda x, low, high: _minimum(_maximum(x, low), high), "clip"),
    "sign": _on_any_type(lambda x: np.where(x == 0, 0, np.sign(x)), "sign"),
    "saturatef": in_float64(lambda x: np.where(x > 0, np.minimum(x, 1), 0)),
    "nextafter": OnArrays(_nextafter, numpy_host("nextafter")),
    "frexp": in_float64(_frexp, numpy_host("frexp")),
    "ilogb": in_float64(_ilogb),
    "logb": in_float64(_logb),
    "signbit": OnArrays(lambda _, x: x.view(f"int{8 * x.itemsize}") < 0, numpy_host("signbit")),
    "isnan": in_float64(np.isnan, numpy_host("isnan")),
    "isinf": in_float64(np.isinf, numpy_host("isinf")),
    "isfinite": _IS_FINITE,
    "finitef": _IS_FINITE,
    "isfinited": _IS_FINITE,
}
