"""pow, for a finite x > 0 and a finite y.

1. The logarithm is a pair with a small relative error.
2. Its product with y is a pair with a small absolute error, unless it is so large that the result saturates.
3. The analysis of exp takes that pair.
"""

import math
from functools import partial

from mathlib.core.formats import F64
from mathlib.proof.float64 import exponential, logarithm, series
from mathlib.proof.float64.evaluation import Evaluation, Subject
from mathlib.proof.float64.forms import Rational, Taylor, require, two_to
from mathlib.proof.float64.rounding import Quantity
from mathlib.proof.float64.steps import both_signs, once, require_copy, require_within

_DOMAIN = (-745.5, 710.0)
_SATURATING = 746
_LOG_ERROR, _LOG_LOW = 2.0**-70.3, 2.0**-42
"""Relative to the high part of the logarithm."""
_LOG_BINADES = range(-54, 10)
_PRODUCT_ERROR, _PRODUCT_LOW = 2.0**-75, 2.0**-31.4


def _require_logarithm(truth: Taylor, run: Evaluation) -> None:
    high, low = run.pair("logarithm")
    if not truth.magnitude:
        require(not high.magnitude and not low.magnitude, "log 1 is 0")
        return
    size = high.least_magnitude
    require(two_to(_LOG_BINADES.start) <= size and high.magnitude <= two_to(_LOG_BINADES.stop), "log x is in range")
    require_within(high.form + low.form - truth, size * Rational(_LOG_ERROR), "the error of log x")
    require(low.magnitude <= size * Rational(_LOG_LOW), "the low part of log x is small")


def _product(subject: Subject, high: Quantity, low: Quantity) -> None:
    def is_close(y: Quantity, run: Evaluation) -> None:
        first, second = run.pair("exponent")
        exact = y.form * (high.form + low.form)
        require_within(first.form + second.form - exact, _PRODUCT_ERROR, "the error of the product")
        require(second.magnitude <= _PRODUCT_LOW, "the low part of the product is small")

    def saturates(sign: int, run: Evaluation) -> None:
        signed = run["exponent high"] if sign * high.low > 0 else -run["exponent high"]
        require(signed.low >= _SATURATING, "a large product stays large")

    limit = float(_SATURATING / high.least_magnitude) if high.magnitude else F64.max
    pair = {"logarithm high": high, "logarithm low": low}
    y = Quantity.between(-limit, limit)
    subject.check(pair | {"y": y}, partial(is_close, y))
    for ends, sign in zip(both_signs(limit, F64.max), (1, -1), strict=True) if high.magnitude else ():
        subject.check(pair | {"y": Quantity.between(*ends)}, partial(saturates, sign))


def _scaled_power(subject: Subject) -> None:
    logarithm.of_positive(subject, _require_logarithm)

    _product(subject, Quantity.exactly(0), Quantity.exactly(0))
    for binade in _LOG_BINADES:
        for ends in both_signs(math.ldexp(1, binade), math.ldexp(2, binade)):
            _product(subject, Quantity.between(*ends), Quantity.of(Taylor.within(math.ldexp(2 * _LOG_LOW, binade))))

    # The logarithm's relative error is multiplied by y log x, which is below _SATURATING inside the domain.
    def given(octaves: Taylor) -> dict[str, Quantity]:
        low, error = Taylor.within(_PRODUCT_LOW), Taylor.within(_SATURATING * _LOG_ERROR + _PRODUCT_ERROR)
        return {
            "exponent high": Quantity.of(octaves * series.LN2 + error - low, *_DOMAIN),
            "exponent low": Quantity.of(low),
        }

    exponential.power_of_e(subject, exponential.Exponent(given, exponential.in_octaves(*_DOMAIN)), by_binade=True)
    exponential.saturates(subject, "exponent high", _DOMAIN, Taylor.of(1), "scaled")


def pow(subject: Subject) -> None:
    between = [name for name in subject.labels if name not in ("x", "last", "y", "result")]
    once(_scaled_power, subject, ["x", "y"], between)
    last = subject.program.params[-1].dtype
    y = Quantity.between(-F64.max, F64.max) if last == F64 else Quantity.between(-(2.0**31), 2.0**31 - 1, grain=0)
    x, scaled = Quantity.between(F64.min_subnormal, F64.max), Quantity.between(0, F64.max)
    require_copy(subject, {"last": y}, "y", y)
    require_copy(subject, {"x": x, "last": y, "scaled": scaled}, "result", scaled)
