"""From a formula as typed to an equal one over primitives, arranged so that exact results stay exact.

Beside the primitives of `definitions`, the result has these calls:

    add mul div neg square
    order(a, b, less, equal, greater)   one of the last three, by how a compares with b
    near(a, radius, inside, outside)
    isnan(a)                            1 or 0
    part(a)                             a largest subtree of one variable. Its limit is taken where it is indeterminate.

A Number is then a signed integer times a power of two. Other fractions become a division that is done last, so that
0.1*x + 0.3 is (x + 3)/10, which is exact whenever its value is a float.
"""

from __future__ import annotations

import functools
import math
from fractions import Fraction

from mathlib.core.errors import UsageError
from mathlib.formula.definitions import DEFINITIONS, HELPERS
from mathlib.formula.parsing import parse_tree, substituted
from mathlib.formula.tree import Call, Constant, Node, Number, call, number, variables_of, walk

MAX_PRIMITIVES = 600
_LARGEST_REPEATED_POWER = 64
_LARGEST_CONSTANT_BITS = 1 << 13
_ONE, _PI = number(1), Constant("pi")
_OUTCOMES = {
    "lt": (True, False, False),
    "le": (True, True, False),
    "eq": (False, True, False),
    "ne": (True, False, True),
}

Scaled = tuple[Fraction, Node]
"""A rational coefficient, and what it multiplies."""


def lower(root: Node) -> Node:
    try:
        lowered = _marked(_Lowering().node(root), {})
    except RecursionError:
        lowered = None
    if lowered is None or sum(isinstance(node, Call) for node in walk(lowered)) > MAX_PRIMITIVES:
        raise UsageError(f"the formula is too large: its functions come to over {MAX_PRIMITIVES} steps. Shorten it.")
    return lowered


@functools.cache
def _definition(name: str) -> Node:
    return parse_tree(DEFINITIONS[name], HELPERS)


class _Lowering:
    def __init__(self) -> None:
        self._scaled = functools.cache(self._split)

    def node(self, typed: Node) -> Node:
        return _joined(*self._scaled(typed))

    def _split(self, typed: Node) -> Scaled:
        match typed:
            case Number(value):
                return value, _ONE
            case Call("neg", (operand,)):
                coefficient, core = self._scaled(operand)
                return (-coefficient, core) if coefficient else (coefficient, core)
            case Call("add" | "sub", (left, right)):
                return _sum(self._scaled(left), self._scaled(right if typed.name == "add" else call("neg", right)))
            case Call("mul" | "div"):
                return self._product(typed)
            case Call("pow", (Constant("e"), exponent)):
                return self._scaled(call("exp", exponent))
            case Call("pow", (base, exponent)) if (power := self._power(base, exponent)) is not None:
                return power
            case Call("where", (condition, then, otherwise)):
                return Fraction(1), self._choice(condition, self.node(then), self.node(otherwise))
            case Call("sin" | "cos" as name, (angle,)) if _has_pi(angle):
                return self._scaled(call(f"{name}pi", _without_pi(angle)))
            case Call(name, args) if name in DEFINITIONS:
                return self._scaled(substituted(_definition(name), args))
            case Call(name, args):
                return Fraction(1), call(name, *map(self.node, args))
        return Fraction(1), typed

    def _product(self, typed: Node) -> Scaled:
        """Factors of the same variables go together, so that x*y/(1 + exp(-x)) has a limit as x falls."""
        coefficient = Fraction(1)
        groups: dict[tuple[int, ...], tuple[list[Node], list[Node]]] = {}
        for factor, divides in _factors(typed, False):
            scale, core = self._scaled(factor)
            if scale == 0 or _bits(coefficient) + _bits(scale) > _LARGEST_CONSTANT_BITS:
                scale, core = Fraction(1), _joined(scale, core)
            coefficient = coefficient / scale if divides else coefficient * scale
            if core != _ONE:
                groups.setdefault(tuple(sorted(variables_of(core))), ([], []))[divides].append(core)
        constants = groups.pop((), ([], []))
        above = [_quotient(*sides) for sides in groups.values() if sides[0]]
        below = [_quotient(sides[1], []) for sides in groups.values() if not sides[0]]
        return coefficient, _quotient(above + constants[0], below + constants[1])

    def _power(self, base: Node, exponent: Node) -> Scaled | None:
        """By multiplying, if the exponent is a small whole number or half of one."""
        (power, rest), (scale, core) = self._scaled(exponent), self._scaled(base)
        if rest != _ONE or power.denominator > 2:
            return None
        if power.denominator == 1 and core == _ONE and scale and _bits(scale) * abs(power) <= _LARGEST_CONSTANT_BITS:
            return scale**power.numerator, _ONE
        if abs(power) > _LARGEST_REPEATED_POWER:
            return None
        whole = _joined(scale, core)
        factors: list[Node] = [call("sqrt", whole)] * (power.denominator == 2)
        for bit in reversed(f"{int(abs(power)):b}"):
            factors += [whole] * (bit == "1")
            whole = call("square", whole)
        return Fraction(1), _quotient(factors, []) if power >= 0 else _quotient([], factors)

    def _choice(self, condition: Node, then: Node, otherwise: Node, as_ieee: bool = False) -> Node:
        assert isinstance(condition, Call)
        first, last = condition.args[0], condition.args[-1]
        choice = functools.partial(self._choice, as_ieee=as_ieee)
        match condition.name:
            case "as_ieee":
                return self._choice(first, then, otherwise, as_ieee=True)
            case "not":
                return choice(first, otherwise, then)
            case "and":
                return choice(first, choice(last, then, otherwise), otherwise)
            case "or":
                return choice(first, then, choice(last, then, otherwise))
            case "isnan":
                return self._if_nan(first, then, otherwise)
        outcomes = [then if holds else otherwise for holds in _OUTCOMES[condition.name]]
        left, right = self._known(first), self._known(last)
        if left is not None and right is not None:
            return outcomes[1 + (left > right) - (left < right)]
        result: Node = call("order", self.node(first), self.node(last), *outcomes)
        for side in (last, first) if as_ieee else ():
            result = self._if_nan(side, then if condition.name == "ne" else otherwise, result)
        return result

    def _if_nan(self, operand: Node, then: Node, otherwise: Node) -> Node:
        if self._known(operand) is not None:
            return otherwise
        return call("order", call("isnan", self.node(operand)), _ONE, otherwise, then, then)

    def _known(self, typed: Node) -> Fraction | float | None:
        """Its value, if that is plainly a fraction or an infinity."""
        coefficient, core = self._scaled(typed)
        if core == Constant("inf") and coefficient:
            return math.inf if coefficient > 0 else -math.inf
        return coefficient if core == _ONE else None


def _factors(typed: Node, divides: bool) -> list[tuple[Node, bool]]:
    if isinstance(typed, Call) and typed.name in ("mul", "div"):
        return _factors(typed.args[0], divides) + _factors(typed.args[1], divides != (typed.name == "div"))
    return [(typed, divides)]


def _has_pi(angle: Node) -> bool:
    """sin(pi*x) is taken as sinpi(x), which reduces any x exactly."""
    return (_PI, False) in _factors(angle, False) and bool(variables_of(angle))


def _without_pi(angle: Node) -> Node:
    factors = _factors(angle, False)
    factors.remove((_PI, False))
    return _quotient(*([factor for factor, divides in factors if divides == side] for side in (False, True)))


def _quotient(above: list[Node], below: list[Node]) -> Node:
    top, bottom = (functools.reduce(functools.partial(call, "mul"), side or [_ONE]) for side in (above, below))
    return call("div", top, bottom) if below else top


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _odd_part(whole: int) -> int:
    return whole // (whole & -whole)


def _sum(left: Scaled, right: Scaled) -> Scaled:
    if left[1] == right[1] == _ONE:
        return left[0] + right[0], _ONE
    divisor = math.lcm(_odd_part(left[0].denominator), _odd_part(right[0].denominator))
    return Fraction(1, divisor), call("add", *(_joined(scale * divisor, core) for scale, core in (left, right)))


def _joined(coefficient: Fraction, core: Node) -> Node:
    """A sign stays outermost, so that exp(u) and exp(-u) are seen to share their argument."""
    divisor = _odd_part(coefficient.denominator)
    if core == _ONE:
        whole: Node = Number(coefficient * divisor)
    elif coefficient < 0:
        return call("neg", _joined(-coefficient, core))
    else:
        whole = core if coefficient * divisor == 1 else call("mul", core, Number(coefficient * divisor))
    return whole if divisor == 1 else call("div", whole, number(divisor))


def _marked(node: Node, done: dict[Node, Node]) -> Node:
    if not isinstance(node, Call) or not variables_of(node):
        return node
    if node not in done:
        is_part = len(variables_of(node)) == 1
        done[node] = call("part", node) if is_part else call(node.name, *(_marked(arg, done) for arg in node.args))
    return done[node]
