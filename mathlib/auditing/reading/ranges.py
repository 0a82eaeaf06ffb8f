"""What the code shows of a value's range: clamps, abs, the ranges of functions, and x - max(x) <= 0."""

from __future__ import annotations

import ast
import math
import re

from mathlib.auditing.judging.floating import folded
from mathlib.auditing.reading.terms import Term
from mathlib.core.numbers import Interval

ANY = (-math.inf, math.inf)
POSITIVE_PARAMETERS, TYPICAL_PARAMETERS = (0.0, math.inf), (0.75, 0.75)
"""A fault that needs the first and not the second depends on a parameter's value."""

_RISING = {"exp", "exp2", "exp10", "expm1", "tanh", "sigmoid", "sigmoid_by_exp", "erf", "atan", "sinh", "asinh"}
_RISING |= {"softplus", "logsigmoid", "normcdf", "log_ndtr", "cbrt"}
_RISING_FROM = {"log": 0.0, "log2": 0.0, "log10": 0.0, "sqrt": 0.0, "log1p": -1.0}
_FIXED = {"sin": (-1.0, 1.0), "cos": (-1.0, 1.0), "unit": (0.0, 1 - 2.0**-24), "cosh": (1.0, math.inf)}
_FIXED |= dict.fromkeys(("hypot", "rhypot", "erfc"), (0.0, math.inf))
_SAME_VALUES = ("cast", "view", "stored", "assumed")
_STATISTIC = re.compile(r"(^|_)(row|col|[a-z]?)(lse|logsumexp|max)\d*($|_)", re.IGNORECASE)
_LOG_PROBABILITY = re.compile(r"(^|_)log_?p(rob)?s?($|_)", re.IGNORECASE)
_MOST_HOPS = 8


class Ranges:
    def __init__(self, parameters: Interval) -> None:
        self._parameters = parameters
        self._known: dict[int, Interval] = {}

    def __getitem__(self, term: Term) -> Interval:
        if term.key not in self._known:
            lo, hi = self._of(term)
            self._known[term.key] = (lo, hi) if lo <= hi else ANY
        return self._known[term.key]

    def _of(self, term: Term) -> Interval:
        op, operands = term.op, term.operands
        if op in ("constant", "parameter"):
            return (term.detail, term.detail) if term.is_constant else self._parameters
        if op in _FIXED or term.is_condition:
            return _FIXED.get(op, (0.0, 1.0))
        if op == "input" and _loads_log_probability(term):
            return -math.inf, 0.0
        if op in ("input", "unknown"):
            return ANY if term.sources else self._parameters
        if op == "where":
            return self._choice(*operands)
        (lo, hi), (other_lo, other_hi) = a, b = self[operands[0]], self[operands[-1]]
        match op:
            case "assumed":
                return max(lo, term.detail[0]), min(hi, term.detail[1])
            case "cast" | "view" | "stored" | "reduce_max" | "reduce_min":
                return a
            case "whole":
                return folded("floor", lo), folded("ceil", hi)
            case "reduce_sum":
                least = 1.0 if _is_shifted_exp(operands[0]) else lo
                return (least if lo >= 0 else -math.inf), (hi if hi <= 0 else math.inf)
            case "neg":
                return -hi, -lo
            case "abs":
                return _sizes(a)
            case "add":
                plus, minus = operands[:: -1 if _negated(operands[0]) else 1]
                return _difference((lo + other_lo, hi + other_hi), plus, _negated(minus))
            case "sub" if _subtracts_statistic(term):
                return -math.inf, 0.0
            case "sub":
                return _difference((lo - other_hi, hi - other_lo), *operands)
            case "mul" if operands[0].key == operands[1].key:
                return _product(_sizes(a), _sizes(a))
            case "mul":
                return _product(a, b)
            case "fma":
                product = _product(a, self[operands[1]])
                return product[0] + other_lo, product[1] + other_hi
            case "div":
                return _product(a, _inverse(b))
            case "rsqrt":
                return _inverse((math.sqrt(max(lo, 0)), math.sqrt(max(hi, 0))))
            case "max" | "min":
                pick = max if op == "max" else min
                return pick(lo, other_lo), pick(hi, other_hi)
            case "pow" if lo >= 0 or (other_lo == other_hi and other_lo % 2 == 0):
                powers = [folded("pow", base, exponent) for base in _sizes(a) for exponent in b]
                return min(powers), max(powers)
        if op in _RISING or op in _RISING_FROM:
            return folded(op, max(lo, _RISING_FROM.get(op, lo))), folded(op, hi)
        return ANY

    def _choice(self, test: Term, then: Term, otherwise: Term) -> Interval:
        """`where(x > limit, limit, x)` is a clamp, and `where(x < 0, -x, x)` is abs."""
        ends = []
        for branch, holds in ((then, True), (otherwise, False)):
            value = _negated(branch) or branch
            lo, hi = self[value]
            small, large = test.operands[:: 1 if holds else -1] if test.op in ("lt", "le") else (None, None)
            if small and large:
                hi = min(hi, self[large][1]) if value.key == small.key else hi
                lo = max(lo, self[small][0]) if value.key == large.key else lo
            ends += [] if lo > hi else [lo, hi] if value is branch else [-hi, -lo]
        return min(ends, default=-math.inf), max(ends, default=math.inf)


def _difference(span: Interval, a: Term, b: Term | None) -> Interval:
    """Narrows the `span` of a - b."""
    lo, hi = (end if end == end else widest for end, widest in zip(span, ANY, strict=True))
    return (max(lo, 0) if b and _is_at_most(b, a) else lo), (min(hi, 0) if b and _is_at_most(a, b) else hi)


def may_be_masked(term: Term, hops: int = _MOST_HOPS) -> bool:
    """Whether a masked load or a `where` puts -inf in it."""
    if term.op in ("input", "constant"):
        return term.detail is True or term.detail == -math.inf
    passed_on = {"where": term.operands[1:], "add": term.operands, "mul": term.operands}
    operands = term.operands[:1] if term.op in (*_SAME_VALUES, "sub", "div") else passed_on.get(term.op, ())
    return hops > 0 and any(may_be_masked(each, hops - 1) for each in operands)


def _is_at_most(a: Term, b: Term, hops: int = _MOST_HOPS, via_extreme: bool = False) -> bool:
    """Leniently: neither the axis of a maximum is checked, nor what a mask puts beside it."""
    a, b = _unwrapped(a), _unwrapped(b)
    if a.key == b.key or not hops:
        return via_extreme and a.key == b.key  # Two views of one value, as in g[:, None] - g[None, :], have no order.
    pairs = [(a, each, True) for each in b.operands if b.op in ("max", "reduce_max")]
    pairs += [(each, b, True) for each in a.operands if a.op in ("min", "reduce_min")]
    pairs += [(a, each, via_extreme) for each in b.operands[1:] if b.op == "where"]
    if a.op == b.op and a.op in ("mul", "div"):
        (x, s), (y, t) = a.operands, b.operands
        pairs += [(x, y, via_extreme)] if s.key == t.key else [(s, t, via_extreme)] * (x.key == y.key and a.op == "mul")
    return any(_is_at_most(small, large, hops - 1, via) for small, large, via in pairs)


def _unwrapped(term: Term) -> Term:
    while term.op in _SAME_VALUES:
        term = term.operands[0]
    return term


def _is_shifted_exp(term: Term) -> bool:
    """A sum of exp(x - max(x)) holds a 1."""
    term = _unwrapped(term)
    shift = term.operands[0] if term.op in ("exp", "exp2") else term
    return shift is not term and shift.op == "sub" and _is_at_most(shift.operands[0], shift.operands[1])


def _subtracts_statistic(term: Term) -> bool:
    """A backward kernel loads the maximum or the log-sum-exp that the forward one saved. Only its name tells."""
    syntax = term.site and term.site.syntax
    subtracted = getattr(syntax, "right", None) or getattr(syntax, "value", None)
    name = getattr(subtracted.value if isinstance(subtracted, ast.Subscript) else subtracted, "id", "")
    return bool(term.operands[1].sources and _STATISTIC.search(name))


def _loads_log_probability(term: Term) -> bool:
    """By the name of the pointer or array, which comes first in the load."""
    syntax = term.site and term.site.syntax
    syntax = syntax.args[0] if isinstance(syntax, ast.Call) and syntax.args else syntax
    while isinstance(syntax, ast.BinOp | ast.Subscript):
        syntax = syntax.left if isinstance(syntax, ast.BinOp) else syntax.value
    return bool(_LOG_PROBABILITY.search(getattr(syntax, "id", "")))


def _negated(term: Term) -> Term | None:
    return term.operands[0] if term.op == "neg" else None


def _sizes(span: Interval) -> Interval:
    return max(span[0], -span[1], 0), max(-span[0], span[1])


def _product(a: Interval, b: Interval) -> Interval:
    ends = [x * y if x and y else 0.0 for x in a for y in b]
    return min(ends), max(ends)


def _inverse(span: Interval) -> Interval:
    lo, hi = span
    return ANY if lo < 0 < hi else (1 / hi if hi else -math.inf, 1 / lo if lo else math.inf)
