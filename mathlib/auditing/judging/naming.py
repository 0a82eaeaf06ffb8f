"""Names the catalog function that an expression equals. A few samples suggest one, and a sweep decides."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from mathlib.auditing.judging.cases import Scenario
from mathlib.auditing.judging.floating import QUICK, estimated, literal, name_of, operation, value_of
from mathlib.auditing.judging.meaning import meaning_of
from mathlib.auditing.judging.probes import probes_for, spread
from mathlib.core.floats import Array, to_float64
from mathlib.core.formats import F32, Format
from mathlib.formula import Call, Node
from mathlib.formula.definitions import ARITIES
from mathlib.formula.tree import variables_of, walk

_FUNCTIONS = {
    1: {
        **{"rsqrt": 1, "tanh": 2, "sigmoid": 2, "silu": 2, "softplus": 3, "logsigmoid": 3, "mish": 4},
        **dict.fromkeys(("gelu", "gelu_tanh", "expm1", "log1p", "sinh", "cosh", "asinh", "acosh", "atanh"), 4),
        **dict.fromkeys(("sigmoid_grad", "tanh_grad", "silu_grad", "gelu_grad", "gelu_tanh_grad", "mish_grad"), 6),
        **dict.fromkeys(("logit", "erf", "erfc", "erfcx", "normcdf", "log_ndtr", "asin", "acos", "atan", "xlogy"), 6),
        **dict.fromkeys(("lgamma", "i0e", "i1e"), 6),
    },
    2: dict.fromkeys(("sigmoid", "logaddexp", "hypot", "rhypot", "xlog1py"), 6),
}
"""By the number of variables. With each, the count of slow steps beyond which its call is clearly cheaper."""

_TOLERANCE = 2.0**-11
"""Of the result, and of the argument. It takes in constants of three or four digits, such as 0.707 and 0.7979."""
_SAMPLES = np.array([-2.3, -0.7, -0.2, 0.15, 0.4, 0.85, 1.6, 2.2, 3.1])
_USUAL_FACTORS = (1, 2, 0.5, math.log(2), math.log2(math.e), math.log(2) / 2, math.sqrt(2), math.sqrt(0.5))
_SPECIAL_FAMILIES = (
    {"erf", "erfc", "erfcx", "normcdf", "log_ndtr", "gelu", "gelu_grad"},
    {"lgamma", "tgamma"},
    {"i0e", "i1e", "cyl_bessel_i0", "cyl_bessel_i1"},
)
"""Trying one loads SciPy, so a short expression must call a member of the family."""
_SHORTEST_APPROXIMATION = 16
_MOST_SWEEPS = 3
T = TypeVar("T")


@dataclass(frozen=True)
class Identity:
    """The expression is `scale` * `function`(`factor` * x), or the same with two variables."""

    function: str
    scale: float
    factor: float

    def code(self, variables: list[Node], fmt: Format) -> Node:
        arguments = self.arguments(variables, lambda x, y: operation("sub", fmt, x, y))
        args = [operation("mul", fmt, literal(self.factor), each) for each in arguments]
        return operation("mul", fmt, literal(self.scale), operation(self.function, fmt, *args))

    def arguments(self, variables: list[T], minus: Callable[[T, T], T]) -> list[T]:
        """Of two variables, a function of one takes their difference. xlogy takes one variable twice."""
        if len(variables) > ARITIES[self.function]:
            return [minus(*variables)]
        return variables * 2 if self.function == "xlogy" else variables

    def values(self, inputs: list[Array], stretch: Array | float = 1.0) -> Array:
        return self.scale * estimated(
            self.function, [x * self.factor * stretch for x in self.arguments(inputs, operator.sub)]
        )


def slow_steps(code: Node) -> int:
    """Divisions by a value, and calls of functions."""
    calls = [node for node in walk(code) if isinstance(node, Call) and name_of(node) not in QUICK]
    by_constants = [each for each in calls if name_of(each) in ("div", "pow") and value_of(each.args[1]) is not None]
    return len(calls) - len(by_constants) + sum(name_of(each) == "sigmoid_by_exp" for each in calls)


@functools.lru_cache(maxsize=4096)
def identify(code: Node, only_cheaper: bool = False) -> Identity | None:
    count = len(variables_of(code))
    names = [name for name, most in _FUNCTIONS[count].items() if not only_cheaper or slow_steps(code) > most]
    steps = [name_of(node) for node in walk(code) if isinstance(node, Call)]
    for family in _SPECIAL_FAMILIES:
        if len(steps) < _SHORTEST_APPROXIMATION and family.isdisjoint(steps):
            names = [name for name in names if name not in family]
    with np.errstate(all="ignore"):
        guesses = _guesses(code, names, [_SAMPLES, np.roll(_SAMPLES, 4)][:count]) if names else []
        return next((guess for guess in guesses[:_MOST_SWEEPS] if _holds_throughout(code, guess)), None)


def _guesses(code: Node, names: list[str], samples: list[Array]) -> list[Identity]:
    """The best first."""
    exact, sizes = meaning_of(code).estimate(*samples)[0], _likely_constants(code)
    is_known = np.isfinite(exact)
    if np.count_nonzero(is_known & (exact != 0)) < 3:
        return []
    factors, guesses = np.r_[sizes, -sizes], []
    for name in names:
        ratios = exact[is_known] / Identity(name, 1, 1).values([x[is_known] for x in samples], factors[:, None])
        scales = np.median(ratios, axis=1)
        misfits = np.abs(ratios / scales[:, None] - 1).max(axis=1)
        for row in np.flatnonzero(misfits < 16 * _TOLERANCE):
            scale = math.copysign(_tidy(abs(scales[row]), sizes, max(misfits[row], 2.0**-21) * 4), scales[row])
            plainness = (abs(factors[row]) != 1) + (factors[row] < 0) / 2 + (scale < 0) + (scale != 1) / 4
            guesses.append((misfits[row] + 2.0**-18 * plainness, Identity(name, scale, float(factors[row]))))
    return [guess for _, guess in sorted(guesses, key=lambda each: each[0])]


def _likely_constants(code: Node) -> Array:
    """The plainest first."""
    typed = sorted({size for node in walk(code) if (size := abs(value_of(node) or 0)) and size < math.inf})[:8]
    products = [a * b for a, b in itertools.combinations(typed, 2)]
    sizes = [1.0, *typed, *(1 / each for each in typed), *products]
    distinct = list(dict.fromkeys(sizes[: len(typed) + 1]))
    for size in (each * k for k in _USUAL_FACTORS for each in sizes):
        distinct += [size] * all(abs(size - each) > each * _TOLERANCE / 2 for each in distinct)  # 0.7071 sqrt(2) is 1.
    return np.array(distinct)


def _tidy(size: float, likely: Array, doubt: float) -> float:
    near = likely[np.abs(likely / size - 1) <= min(doubt, _TOLERANCE)]
    return float(near[0] if near.size else f"{size:.7g}")


def _holds_throughout(code: Node, identity: Identity) -> bool:
    """At every size of input, whatever guards the code has here, since other callers may have none."""
    count = len(variables_of(code))
    inputs = probes_for(Scenario(code, (F32,) * count, ((-(2.0**100), 2.0**100),) * count))
    if count == 1:
        inputs = [np.r_[inputs[0], to_float64(spread(64)[np.abs(spread(64)) < 2.0**100].astype(np.float32))]]
    exact, error = meaning_of(code).estimate(*inputs)
    values = np.array([identity.values(inputs, 1 + side * _TOLERANCE) for side in (-1, 0, 1)])
    slack = np.abs(exact) * 2 * _TOLERANCE + error + 2.0**-100
    agrees = (np.fmin.reduce(values) - slack <= exact) & (exact <= np.fmax.reduce(values) + slack)
    agrees |= (exact == values[1]) | ((np.abs(exact) > 2.0**100) & (exact * values[1] > 2.0**199))
    is_vague = error > np.fmax(np.abs(exact) * _TOLERANCE, 2.0**-100)
    return bool((agrees | is_vague | np.isnan(exact)).all() and is_vague.mean() < 0.5)
