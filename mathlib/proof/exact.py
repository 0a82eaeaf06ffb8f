"""The function that code is judged by: one from the catalog, a formula, or the user's mpmath function."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import mpmath
import numpy as np

from mathlib.accuracy import user_code
from mathlib.accuracy.oracles.formula import FormulaOracle
from mathlib.accuracy.oracles.oracle import CatalogOracle, UserOracle
from mathlib.accuracy.oracles.user_reference import Table, UserReference
from mathlib.accuracy.oracles.user_reference.calling import Singular
from mathlib.accuracy.oracles.user_reference.fitting import is_sampled
from mathlib.accuracy.oracles.user_reference.settling import Settler
from mathlib.catalog import FUNCTIONS, Signature
from mathlib.core.errors import UsageError
from mathlib.core.floats import Array
from mathlib.core.formats import F32, F64, Format
from mathlib.core.numbers import Interval
from mathlib.formula import Call, Formula, Variable, parse
from mathlib.reference import estimates
from mathlib.reference.truth import truth

MOST_MPMATH_CALLS = 1 << 17
"""For one array of inputs."""

_GUARD_BITS = 14
"""An estimate is good enough if it has this many bits more than the format."""
_FAR = 2.0**-1000
"""Stands for every nonzero value that is too small for float64."""


class Exact(ABC):
    """Three ways to evaluate it, from quick to sure."""

    label: str
    formula: Formula | None = None
    signed_zeros = False
    """Whether an exact result of zero has a sign."""
    is_sampled = False
    """Whether `estimate` rests on samples, between which the function is assumed to be smooth."""
    is_quick = False
    """Whether `estimate` can take all of float32 in minutes."""
    assumptions: tuple[str, ...] = ()
    """What `estimate` takes on trust, if anything."""

    def __init__(self, fmt: Format) -> None:
        self.fmt = fmt
        self._settled = lru_cache(maxsize=1 << 15)(lambda bits: self.settle(float.fromhex(bits)))

    @abstractmethod
    def estimate(self, x: Array) -> tuple[Array, Array]:
        """Float64 values and bounds on their errors. An infinite bound is no answer."""

    @abstractmethod
    def oracle(self) -> CatalogOracle | FormulaOracle | UserOracle:
        """For `estimate` on a GPU."""

    @abstractmethod
    def precise(self, x: float, bits: int) -> Any:
        """An mpmath number good to about `bits` bits, or a float that is 0, infinite or NaN."""

    def settle(self, x: float) -> float:
        """The value as a float64 that rounds to any format as the value does, having an odd last bit if inexact."""
        value = self.precise(x, 400)
        if isinstance(value, float) or not value:
            return float(value)
        if abs(value) < _FAR:
            return _FAR if value > 0 else -_FAR
        near = float(value)
        if value == near or math.isinf(near) or np.float64(near).view(np.int64) & 1:
            return near
        return math.nextafter(near, math.inf if value > near else -math.inf)

    def values(self, x: Array, settle: Array | None = None) -> tuple[Array, Array]:
        """Like `estimate`, but mpmath is asked where that is weak, and wherever `settle` is true."""
        value, error = (np.array(each, np.float64) for each in self.estimate(x))
        with np.errstate(invalid="ignore"):
            enough = np.maximum(np.abs(value), self.fmt.min_normal) * 2.0 ** -(self.fmt.precision + _GUARD_BITS)
            weak = (error > enough) | (error == np.inf)
        places = np.flatnonzero(weak if settle is None else weak | settle)
        if len(places) > MOST_MPMATH_CALLS:
            raise UsageError(
                f"{self.label} cannot be evaluated accurately in float64 near x = {x[places[0]]:.6g}, and there are "
                "too many such inputs for mpmath. Write it with less cancellation, or give a range."
            )
        value[places], error[places] = [self._settled(each.hex()) for each in x[places].tolist()], 0
        return value, error


def exact_function(function: str | Callable[..., Any], fmt: Format, span: Interval) -> Exact:
    if isinstance(function, str):
        from_file = user_code.FileFunction.parse(function.strip())
        if from_file is not None:
            return _Tabulated(from_file, fmt, span)
        formula = parse(function)
        name = _only_call(formula)
        return Listed(name, fmt, formula) if name else _Typed(formula, fmt)
    if not callable(function):
        raise UsageError(f"fit takes a formula in x or a function of one mpmath number, not {function!r}.")
    return _Tabulated(function, fmt, span)


class _Typed(Exact):
    formula: Formula

    def __init__(self, formula: Formula, fmt: Format) -> None:
        super().__init__(fmt)
        if formula.arity > 1:
            raise UsageError(f"fit takes a formula in x alone, but {formula.text!r} has {formula.arity} variables.")
        self.formula, self.label = formula, formula.text

    def estimate(self, x: Array) -> tuple[Array, Array]:
        return self.formula.estimate(x)

    def oracle(self) -> FormulaOracle:
        return FormulaOracle(self.formula, Signature((self.fmt,), (self.fmt,)))

    def precise(self, x: float, bits: int) -> Any:
        return self.formula.value((x,), bits)


def _only_call(formula: Formula) -> str | None:
    root = formula.root
    if not (isinstance(root, Call) and root.args == (Variable(0),) and root.name in FUNCTIONS):
        return None
    return root.name if {_signature(F32), _signature(F64)} <= set(FUNCTIONS[root.name].signatures) else None


def _signature(fmt: Format) -> Signature:
    return Signature((fmt,), (fmt,))


class Listed(Exact):
    """A catalog function, whose own reference is many times quicker than its definition as a formula."""

    is_quick = True

    def __init__(self, name: str, fmt: Format, typed: Formula | None = None) -> None:
        """`typed` is the formula that called for it, if one did. Zeros then have no sign, as in any formula."""
        super().__init__(fmt)
        self._name, self.label, self.signed_zeros = name, typed.text if typed else name, typed is None
        with suppress(UsageError):  # A new function may have no definition yet.
            self.formula = typed or parse(f"{name}(x)")

    def estimate(self, x: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            single = np.ravel(x).astype(np.float32)
        if self.formula and not np.array_equal(single, np.ravel(x), equal_nan=True):
            return self.formula.estimate(x)
        estimated = estimates.estimate(self._name, _signature(F32), [single])
        assert estimated is not None
        return estimated[0].reshape(np.shape(x)), estimated[1].reshape(np.shape(x))

    def oracle(self) -> CatalogOracle:
        return CatalogOracle(FUNCTIONS[self._name], _signature(self.fmt))

    def precise(self, x: float, bits: int) -> Any:
        """The catalog's reference gives 100 bits, and stand-ins in the far tails."""
        if self.formula and bits > 400:
            return self.formula.value((x,), bits)
        rounded, value = truth(self._name, _signature(F64), (x,))
        return value or rounded


class _Tabulated(Exact):
    def __init__(self, function: Callable[..., Any], fmt: Format, span: Interval) -> None:
        super().__init__(fmt)
        self.label = f"the mpmath function {user_code.name_of(function)}"
        self._span, self._settler = span, Settler(function, fmt)
        self._reference = UserReference(function, Signature((fmt,), (fmt,)))
        watched = np.unique(np.clip(np.linspace(-3.1, 2.9, 9), *span))
        self.assumptions = self._reference.assumptions((x,) for x in watched.tolist())
        self.is_sampled = is_sampled(fmt, *span)
        if self.is_sampled:
            self.assumptions += ("the function has no feature narrower than the samples that its table was checked at",)

    @cached_property
    def table(self) -> Table:
        return self._reference.tabulate(*self._span)

    def estimate(self, x: Array) -> tuple[Array, Array]:
        return self.table.estimate(x)

    def oracle(self) -> UserOracle:
        return UserOracle(self._reference.function, self._reference.signature, self.table)

    def precise(self, x: float, bits: int) -> Any:
        if bits > 400 and math.isfinite(x):  # the analysis of a tail, where no format limits what matters
            value = self._settler.call([x], 2 * bits)
            return math.nan if isinstance(value, Singular) else value
        value = self._settler.settle([x]).value
        return self._limit(x) if math.isinf(x) and value != value else value

    def _limit(self, end: float) -> Any:
        """mpmath gives NaN for such as 0 times infinity, so the function is followed far out instead."""
        near, far = (self._settler.settle([math.copysign(2.0**power, end)]).value for power in (200, 400))
        if abs(far) < self.fmt.min_subnormal / 4 or abs(far - near) <= mpmath.ldexp(abs(far), -60):
            return far if abs(far) >= self.fmt.min_subnormal / 4 else 0.0
        return (
            math.copysign(math.inf, 1 if far > 0 else -1) if far * near > 0 and abs(far) > 1.5 * abs(near) else math.nan
        )
