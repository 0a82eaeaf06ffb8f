"""The formula as typed, over the cheapest code for each of its calls."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from mpmath import mp

from mathlib import dispatch
from mathlib.algorithms.primitives.conversions import magnitude, with_sign
from mathlib.algorithms.primitives.exponential import LN2, LOG2_E, power_of_two, reduce_exp2
from mathlib.algorithms.primitives.listing import instruction_name
from mathlib.algorithms.primitives.logarithm import log_of_special
from mathlib.algorithms.primitives.sums import in_floats, minus_multiple, shifter
from mathlib.core.errors import MathlibError, UsageError
from mathlib.core.floats import Array, Rounding, round_to
from mathlib.core.formats import BOOL, F32, F64, SIXTEEN_BIT
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.fitting.forms.steps import Traced, series
from mathlib.fitting.platform import Platform
from mathlib.formula import Call, Formula, Node, parse
from mathlib.formula.definitions import DEFINITIONS
from mathlib.formula.lowering import lower
from mathlib.formula.parsing import substituted
from mathlib.formula.tree import CONDITIONS, call, number, variables_of
from mathlib.ir import Block, Ops, Program, Value, Var

_OPERATORS: dict[str, Callable[..., Any]] = {"add": operator.add, "sub": operator.sub, "abs": abs, "fabs": abs}
_LOGIC = {"and": operator.and_, "or": operator.or_}
_WITHOUT_A_CALL = {*_OPERATORS, *CONDITIONS, "mul", "neg", "where", "min", "max"}
"""What a kernel author writes with operators, and not with the vendor's functions."""
_AS_DEFINED = ("tan", "atanh", "fdiv", "fma", "ceil", "sigmoid", "logsigmoid", "logit")
_IN_OTHER_TERMS = {name: DEFINITIONS[name] for name in _AS_DEFINED} | {
    "exp10": "exp(x*log(10))",
    "log": "log2(x)*log(2)",
    "log10": "log2(x)*log10(2)",
    "sinh": "copysign(expm1(abs(x)) - expm1(-abs(x)), x)/2",
    "cosh": "(exp(x) + exp(-x))/2",
    "sinpi": "sin(pi*x)",
    "cospi": "cos(pi*x)",
    "asinh": "copysign(log1p(abs(x) + x*x/(1 + sqrt(1 + x*x))), x)",
    "acosh": "log1p(x - 1 + sqrt((x - 1)*(x + 1)))",
    "cbrt": "copysign(abs(x)**(1/3), x)",
    "hypot": "sqrt(x*x + y*y)",
    "fmin": "y if x != x else x if y != y else min(x, y)",
    "fmax": "y if x != x else x if y != y else max(x, y)",
    "mod": "x - y*floor(x/y)",
    "floor_divide": "floor(x/y)",
    "floor": "rint(x) - 1 if rint(x) > x else rint(x)",
    "trunc": "copysign(floor(abs(x)), x)",
    "silu": "x/(1 + exp(-x))",
    "silu_grad": "sigmoid(x) + sigmoid(x)*(x - x*sigmoid(x))",
    "softplus": "max(x, 0) + log1p(exp(-abs(x)))",
    "mish": "x*tanh(softplus(x))",
}
"""Over steps that `_Translation` has. Most exact definitions have cases that would cost too much in a kernel."""


class Inexpressible(MathlibError):
    """The formula has a call or a constant for which there is no code that a fitted file could carry."""


def as_typed(tree: Node, platform: Platform, careful: bool) -> Callable[[Traced, Value], Value | float]:
    """`careful` steps cost more, and also take subnormal, huge and special arguments."""
    return lambda m, x: _translated(tree, m, x, _Translation(m, platform, careful).call, _IN_OTHER_TERMS)


def with_plain_calls(tree: Node, backend: str) -> Program:
    """What a kernel author would write: float32 operations and the vendor's functions."""

    def plain(m: Traced, name: str, args: list[Any]) -> Any:
        if name == "div":
            return args[0] / args[1] if isinstance(args[1], Value) else args[0] * _inverse(args[1])
        if name in _WITHOUT_A_CALL or (name == "pow" and args[1] in (2, 3, 4)):
            return _Translation(m, None, False).call(name, args)
        return m.ops.call(name, *map(m.value, args))

    def recipe(ops: Ops, x: Value) -> Value:
        m = Traced(ops, F32, F32.precision)
        return m.value(_translated(tree, m, x, functools.partial(plain, m), {}))

    return dispatch.lower(recipe, [F32], backend)


def _translated(tree: Node, m: Traced, x: Value, apply: Callable[..., Any], rewrites: Mapping[str, str]) -> Any:
    """`apply` takes a call's name and its arguments, which are floats where they do not depend on x."""

    @functools.cache  # A formula shares its subtrees, so each must be translated only once.
    def value(node: Node) -> Value | float:
        if not variables_of(node):
            return _constant(node)
        if not isinstance(node, Call):
            return x
        args = list(map(value, node.args))
        if node.name in rewrites:
            return value(substituted(parse(rewrites[node.name]).root, node.args))
        return m.value(args[0] if node.name == "as_ieee" else apply(node.name, args))

    return value(tree)


@functools.lru_cache(maxsize=1024)
def _constant(node: Node) -> float:
    """A condition counts as 1 or 0."""
    if isinstance(node, Call) and node.name in CONDITIONS:
        node = call("where", call("as_ieee", node), number(1), number(0))
    try:
        return float(Formula("", node, lower(node)).value((0.0,)))
    except UsageError as error:  # such as floor(exp(log(3))), which no precision decides
        raise Inexpressible from error


def _inverse(divisor: float) -> float:
    return 1 / divisor if divisor else math.copysign(math.inf, divisor)


def _expm1_slope(x: Array) -> Array:
    return np.expm1(x) / x


def _log1p_slope(x: Array) -> Array:
    return np.log1p(x) / x


def _sine_slope(square: Array) -> Array:
    return np.sinc(np.sqrt(square) / np.pi)


class _Translation:
    def __init__(self, m: Traced, platform: Platform | None, careful: bool) -> None:
        self._m, self._ops, self._platform, self._careful = m, m.ops, platform, careful
        self._multiples: dict[Var, tuple[Value, float]] = {}
        self._radicands: dict[Var, Value] = {}

    def call(self, name: str, args: list[Any]) -> Any:
        if method := getattr(self, f"_{name}", None):
            return method(*args)
        if name in _LOGIC:
            return _LOGIC[name](
                *(each if isinstance(each, Value) else self._ops.const(int(each), BOOL) for each in args)
            )
        values = [self._as_number(each) for each in args]
        if name in ("eq", "ne"):
            return self._ops.binary(name, *values)
        return _OPERATORS[name](*values) if name in _OPERATORS else self._from_library(name, values)

    def _as_number(self, operand: Any) -> Value:
        if isinstance(operand, Value) and operand.dtype == BOOL:
            return self._ops.select(operand, self._m.const(1), self._m.const(0))
        return self._m.value(operand)

    def _parts(self, x: Value) -> tuple[Value, float]:
        """x as a value times a constant, so that constants can be gathered."""
        return self._multiples.get(x.var, (x, 1.0))

    def _mul(self, a: Any, b: Any) -> Value:
        if isinstance(a, Value) and isinstance(b, Value):
            a, b = self._as_number(a), self._as_number(b)
            return self._m.product(a, b) if self._careful else a * b
        value, factor = self._parts(self._as_number(a if isinstance(a, Value) else b))
        factor *= b if isinstance(a, Value) else a
        result = self._m.product(value, factor) if self._careful and factor != 1 else value * self._m.const(factor)
        self._multiples[result.var] = value, factor
        return result

    def _neg(self, x: Value) -> Value:
        return self._mul(x, -1.0)

    def _lt(self, a: Any, b: Any) -> Value:
        return self._beside(a, "rd") < self._beside(b, "ru")

    def _le(self, a: Any, b: Any) -> Value:
        return self._beside(a, "ru") <= self._beside(b, "rd")

    def _beside(self, operand: Any, rounding: Rounding) -> Value:
        """A constant that the format lacks is rounded so that every comparison with it comes out as before."""
        return self._as_number(
            operand if isinstance(operand, Value) else float(round_to(operand, self._m.fmt, rounding))
        )

    def _not(self, condition: Value) -> Value:
        return condition ^ 1

    def _where(self, condition: Value | float, a: Any, b: Any) -> Value:
        if not isinstance(condition, Value):
            return self._as_number(a if condition else b)
        return self._ops.select(condition.to(BOOL), self._as_number(a), self._as_number(b))

    def _min(self, a: Any, b: Any) -> Value:
        return self._m.minimum(a, b) if isinstance(a, Value) else self._m.minimum(b, a)

    def _max(self, a: Any, b: Any) -> Value:
        return self._m.maximum(a, b) if isinstance(a, Value) else self._m.maximum(b, a)

    def _copysign(self, size: Any, source: Any) -> Value:
        return with_sign(magnitude(self._m.value(size)).bitcast(self._m.fmt), self._m.value(source))

    def _rint(self, x: Value) -> Value:
        whole = 2.0 ** (self._m.fmt.precision - 1)
        return self._ops.select(abs(x) < whole, with_sign(abs(x) + whole - whole, x), x)

    def _keeping_subnormals(self, instruction: str) -> bool:
        return self._careful and self._m.uses(f"{instruction}_subnormal")

    def _div(self, a: Any, b: Any) -> Value:
        m = self._m
        if not isinstance(b, Value):
            return self._mul(a, _inverse(b))
        if b.var in self._radicands:
            return self._mul(a, self._rsqrt(self._radicands[b.var]))
        if self._keeping_subnormals("div"):
            return self._ops.instruction("div_subnormal", m.value(a), b)
        inverse = m.reciprocal(b)
        if self._careful and not m.uses("reciprocal"):
            inverse = self._ops.select(abs(b) > 2.0 ** (m.fmt.emax - 2), m.times_sign(0.0, b), inverse)
        return self._mul(a, inverse)

    def _pow(self, base: Any, exponent: Any) -> Any:
        if isinstance(exponent, Value) or abs(exponent) > 16 or 2 * exponent % 1:
            with np.errstate(all="ignore"):
                logarithm = self._log2(base) if isinstance(base, Value) else float(np.log2(base))
            return self._exp2(self._mul(logarithm, exponent))
        if exponent < 0:
            return self._rsqrt(base) if exponent == -0.5 else self._div(1.0, self._pow(base, -exponent))
        if exponent % 1:
            return self._mul(self._pow(base, exponent - 0.5), self._sqrt(base))
        if exponent < 2:
            return base if exponent else 1.0
        half = self._pow(base, exponent // 2)
        return self._mul(self._mul(half, half), base) if exponent % 2 else self._mul(half, half)

    def _sqrt(self, x: Value) -> Value:
        if self._keeping_subnormals("sqrt"):
            return self._ops.instruction("sqrt_subnormal", x)
        root = self._m.sqrt(x)
        self._radicands[root.var] = x
        return self._ops.select(x.eq(math.inf), x, self._ops.select(x < 0.0, math.nan, root)) if self._careful else root

    def _rsqrt(self, x: Value) -> Value:
        return self._ops.instruction("rsqrt_subnormal", x) if self._keeping_subnormals("rsqrt") else self._m.rsqrt(x)

    def _exp(self, x: Value) -> Value:
        return self._exp2(self._mul(x, LOG2_E))

    def _exp2(self, q: Value) -> Value:
        m = self._m
        x, factor = self._parts(q)
        if m.uses("exp2") or not 2.0**-20 < abs(factor) < 2.0**20:
            return self._ops.instruction("exp2_subnormal", q) if self._keeping_subnormals("exp2") else m.exp2(q, True)
        # float64 stops short of its own limits, so that later steps meet no infinity.
        lowest, highest = (-900, 400) if m.fmt == F64 else (-152, 129) if self._careful else (-127, 127.4)
        lo, hi = sorted((lowest / factor, highest / factor))
        high, low = in_floats(factor, bits=F32.precision) if m.fmt == F32 and m.bits > 16 else (factor, 0.0)
        shifted, rest = reduce_exp2(m.maximum(m.minimum(x, hi), lo), high, low or None)
        power = m.exp2_of_rest(rest)
        if m.fmt == F64 or not self._careful:
            return power * power_of_two(shifted.bits, m.fmt)
        half = shifted.bits >> 1
        return m.product(power * power_of_two(half, m.fmt), power_of_two(shifted.bits - half, m.fmt))

    def _expm1(self, x: Value) -> Value:
        near = 1 / 32 if self._m.uses("exp2") and self._m.bits <= 14 else 0.7
        small = x * self._m.polynomial(series(_expm1_slope, -near, near, self._m.bits), x)
        return self._ops.select(abs(x) < near, small, self._exp(x) - 1.0)

    def _log2(self, x: Value) -> Value:
        m, ops = self._m, self._ops
        if not self._careful:
            return m.log2(x)
        if self._keeping_subnormals("log2"):
            return ops.instruction("log2_subnormal", x)
        y = m.polynomial_log2(x)
        if m.fmt == F32:
            is_subnormal = x.bits < 1 << 23
            y = m.polynomial_log2(ops.select(is_subnormal, x.bits.to(F32), x)) - ops.select(
                is_subnormal, m.const(149), 0.0
            )
        return log_of_special(x, y)

    def _log1p(self, x: Value) -> Value:
        near = 1 / 32 if self._m.bits <= 14 else 0.25
        small = x * self._m.polynomial(series(_log1p_slope, -near, near, self._m.bits), x)
        return self._ops.select(abs(x) < near, small, self._mul(self._log2(x + 1.0), LN2))

    def _tanh(self, x: Value) -> Value:
        if self._m.uses("tanh") and self._m.bits <= 13:
            return self._m.tanh(x)
        rise = self._expm1(self._mul(abs(x), -2.0))
        return self._copysign(rise * self._m.reciprocal(rise + 2.0), x)

    def _sin(self, x: Value) -> Value:
        return self._wave(x, "sin")

    def _cos(self, x: Value) -> Value:
        return self._wave(x, "cos")

    def _wave(self, x: Value, name: str) -> Value:
        """Takes away a whole number of half turns; for cos, an odd number of quarter turns."""
        m, offset = self._m, shifter(self._m.fmt)
        if self._careful and m.fmt == F64:
            x = self._within_few_turns(x)
        elif m.uses(name) and not self._careful:
            return self._ops.instruction(name, x)
        shifted = m.fma(x, 1 / math.pi, offset) if name == "sin" else abs(m.fma(x, 1 / math.pi, 0.5) + offset)
        count = shifted - offset if name == "sin" else shifted - offset - 0.5
        rest = minus_multiple(x, count, in_floats(lambda: mp.pi, 3, m.fmt.precision))
        y = rest * m.polynomial(series(_sine_slope, 0.0, 2.7, m.bits + 1), rest * rest)
        return (y.bits ^ (shifted.bits << (m.fmt.bits - 1))).bitcast(m.fmt)

    def _within_few_turns(self, x: Value) -> Value:
        """The same angle, for x up to 2^150: x / 2 pi is a sum of exact products, and each sheds its whole turns."""
        turns = []
        for term in in_floats(lambda: 0.5 / mp.pi, 4):
            product = x * term
            for part in (self._copysign(product, product), self._m.fma(x, term, -product)):
                turns.append(part - self._rint(part))
        return self._ops.select(abs(x) < 2.0**30, x, sum(turns[1:], turns[0]) * math.tau)

    def _from_library(self, name: str, args: list[Value]) -> Value:
        """The cheapest of mathlib's own variants that is accurate enough and needs no vendor function."""
        assert self._platform is not None
        target = self._platform.target or Target("cuda")
        tolerances: list[dict[str, Any]] = [{"rtol": 2.0 ** (2 - self._m.bits)}] * (not self._careful) + [
            {"max_ulp": u} for u in (1, 2, 4)
        ]
        for tolerance in tolerances:
            for portable in (False, True) if self._platform.target else (True,):
                try:
                    request = Request(**tolerance, portable=portable)
                    program = dispatch.select(name, [F32] * len(args), target, request).program
                    given = dict(zip(program.params, (x.to(F32) for x in args), strict=True))
                    return self._inlined(program, given)[0].to(self._m.fmt)
                except MathlibError:
                    continue
        raise Inexpressible(name)

    def _inlined(self, block: Block, values: dict[Var, Value]) -> list[Value]:
        """Both sides of a branch are computed."""
        for operation in block.operations:
            args, dtypes = [values[var] for var in operation.operands], [var.dtype for var in operation.results]
            is_foreign = operation.op in ("ptx", "extern") and not instruction_name(operation, self._ops.hardware)
            is_too_wide = self._m.fmt == F32 and F64 in dtypes
            if is_foreign or is_too_wide or operation.op in ("while", "div") or set(SIXTEEN_BIT) & set(dtypes):
                raise Inexpressible(operation.op)
            if operation.op == "if":
                sides = (self._inlined(side, values) for side in operation.blocks)
                results = [self._ops.select(args[0], *pair) for pair in zip(*sides, strict=True)]
            else:
                results = list(self._ops.emit(operation.op, args, dtypes, operation.detail))
            values.update(zip(operation.results, results, strict=True))
        return [values[var] for var in block.results]
