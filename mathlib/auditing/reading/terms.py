"""The values that a kernel computes, as a graph. Each term remembers where it was written."""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from mathlib.auditing.judging.floating import CONDITIONS, QUICK, folded
from mathlib.auditing.reading.local_names import Moment
from mathlib.auditing.source.dialects import Dialect
from mathlib.auditing.source.modules import Module
from mathlib.core.formats import F32, F64, SIXTEEN_BIT, Format

MAX_DEPTH = 60
MAX_TERMS = 50_000

_KEEP_16_BITS = ("add", "sub", "mul", "neg", "abs", "max", "min", "where", "fma")


class TooLargeError(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Frame:
    """One call of one function."""

    module: Module
    dialect: Dialect
    caller: Site | None = None


@dataclass(frozen=True, slots=True)
class Site:
    frame: Frame
    syntax: ast.expr | ast.stmt
    moment: Moment
    """For the local variables just before it."""
    is_inside: bool = False
    """For a step within a library's call, such as the maximum in a clamp, which has no text of its own."""


def sites_outward(site: Site | None) -> Iterator[Site]:
    """Itself, then the call that reached it, and so on."""
    while site:
        yield site
        site = site.frame.caller


@dataclass(eq=False, slots=True)
class Term:
    """A step is an operation that a formula can hold. Any other term is only a value, with perhaps a known range:

    constant, parameter         `detail` is the number; a scalar that the source does not give
    input, unit                 a value of unknown size; one from 0 to 1
    view, stored                the operand's values, rearranged, rounded or put in a buffer
    reduce_max, _min, _sum      over an axis
    whole, assumed              the operand rounded to an integer; with the range in `detail`
    start                       what a loop begins with
    unknown                     anything else that is computed from the operands
    """

    op: str
    operands: tuple[Term, ...]
    key: int
    """The same for terms that are surely equal."""
    dtype: Format | None
    sources: int
    """A bit for each input that it depends on. 0 for constants, parameters and indices."""
    site: Site | None
    detail: Any = None
    is_step: bool = False
    depth: int = 0
    holds_math: bool = False
    """Whether a division or a function went into it. Most terms are only indices."""
    fences: frozenset[tuple[Frame | None, Hashable]] = frozenset()
    """Where it was bound to a name that another call of the frame, or with None another path, may bind otherwise."""
    calls: tuple[Site, ...] = ()
    """Those that returned it."""

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"

    @property
    def is_condition(self) -> bool:
        return self.op in CONDITIONS

    @property
    def is_carried(self) -> bool:
        """From one turn of a loop to the next."""
        return self.op == "input" and isinstance(self.detail, tuple) and isinstance(self.detail[0], ast.stmt)

    def fences_at(self, frame: Frame) -> frozenset[Hashable]:
        return frozenset(label for owner, label in self.fences if owner is frame or owner is None)

    def fenced(self, label: Hashable, frame: Frame | None = None) -> Term:
        copy = Term(self.op, self.operands, self.key, self.dtype, self.sources, self.site, self.detail, self.is_step)
        copy.holds_math = self.holds_math
        copy.depth, copy.fences, copy.calls = self.depth, self.fences | {(frame, label)}, self.calls
        return copy


Guard = tuple[Term, bool]
"""A condition, and whether it holds."""


class Terms:
    """Makes the terms of one kernel."""

    def __init__(self) -> None:
        self._keys: dict[Hashable, int] = {}
        self._fresh, self._inputs, self._count = itertools.count(), itertools.count(), 0
        self._sources: dict[int, int] = {}
        self.too_deep: list[Site] = []

    def restart(self) -> None:
        self._count = 0

    def constant(self, value: float, site: Site | None = None, dtype: Format | None = None) -> Term:
        return Term("constant", (), self._key("constant", repr(value), dtype), dtype, 0, site, value)

    def parameter(self, name: Hashable, site: Site | None = None) -> Term:
        return self.opaque("parameter", (), site, name)

    def opaque(
        self,
        op: str,
        operands: tuple[Term, ...],
        site: Site | None,
        detail: Any = None,
        dtype: Format | None = None,
    ) -> Term:
        """Two with the same `detail` and operands are equal, unless `detail` is None."""
        label = ("fresh", next(self._fresh)) if detail is None else detail
        key = self._key(op, label, *(each.key for each in operands))
        sources = _union(operands)
        if op in ("input", "unit"):
            sources = self._sources.get(key) or self._sources.setdefault(key, 1 << next(self._inputs))
        return Term(op, operands, key, dtype, sources, site, detail, holds_math=_hold_math(operands))

    def step(self, op: str, operands: tuple[Term, ...], site: Site, dtype: Format | None = None) -> Term:
        """`dtype` is given for a cast."""
        if op != "cast":
            dtype = _result_type(op, operands, site.frame.dialect)
        if all(each.is_constant for each in operands):
            result = self.constant(folded(op, *(each.detail for each in operands)), site, dtype)
            result.fences = frozenset().union(*(each.fences for each in operands))
            return result
        if op == "where" and operands[0].is_constant:
            return operands[1 if operands[0].detail else 2].fenced(site.syntax)
        if op in ("where", "and", "or", "not"):
            tests = 1 if op == "where" else 2
            operands = (*(self.condition(each, site) for each in operands[:tests]), *operands[tests:])
        depth = 1 + max(each.depth for each in operands)
        if depth > MAX_DEPTH or _is_no_arithmetic(op, operands):
            self.too_deep += [site] * (depth > MAX_DEPTH and bool(_union(operands)))
            return self.opaque("unknown", operands, site, op, dtype)
        holds_math = op not in QUICK or _hold_math(operands)
        key = self._key(op, dtype, *(each.key for each in operands))
        return Term(op, operands, key, dtype, _union(operands), site, None, True, depth, holds_math)

    def condition(self, term: Term, site: Site) -> Term:
        if term.is_condition:
            return term
        operands = (term, self.constant(0.0))
        key = self._key("ne", term.key)
        return Term("ne", operands, key, None, term.sources, site, None, True, term.depth + 1, term.holds_math)

    def cast(self, term: Term, dtype: Format | None, site: Site) -> Term:
        """A narrowing cast rounds on purpose, so it ends an expression. `dtype` is None if the source does not say."""
        if dtype in SIXTEEN_BIT and not term.is_constant and term.dtype != dtype:
            return self.opaque("view", (term,), site, dtype, dtype)
        result = self.step("cast", (term,), site, dtype)
        return result if dtype else result.fenced(site.syntax)

    def _key(self, *parts: Hashable) -> int:
        self._count += 1
        if self._count > MAX_TERMS:
            raise TooLargeError
        return self._keys.setdefault(parts, len(self._keys))


def _hold_math(operands: tuple[Term, ...]) -> bool:
    return True in [each.holds_math for each in operands]


def _union(operands: tuple[Term, ...]) -> int:
    sources = 0
    for each in operands:
        sources |= each.sources
    return sources


def _result_type(op: str, operands: tuple[Term, ...], dialect: Dialect) -> Format | None:
    """None where the source shows no type. Such arithmetic is judged in float32."""
    if op in CONDITIONS:
        return None
    values = operands[op == "where" :]
    types = {each.dtype or dialect.literals if each.is_constant else each.dtype for each in values}
    if op == "pow" and values[1].is_constant and math.isfinite(values[1].detail) and values[1].detail % 1 == 0:
        types = {values[0].dtype}
    if F64 in types or F32 in types:
        return F64 if F64 in types else F32
    known = {each.dtype for each in values if not each.is_constant}
    if len(known) == 1 and None not in known:
        return known.pop() if op in _KEEP_16_BITS else F32
    return None


def _is_no_arithmetic(op: str, operands: tuple[Term, ...]) -> bool:
    """Adding 1.5 * 2^23 rounds to an integer on purpose. Adding an infinity, or multiplying by 0, turns a term off."""
    sizes = [abs(each.detail) for each in operands[2 * (op == "fma") :] if each.is_constant]
    if op in ("mul", "div"):
        return any(size in (0, math.inf) for size in sizes)
    is_magic = (size == math.inf or (2**22 <= size <= 2**53 and math.frexp(size)[0] in (0.5, 0.75)) for size in sizes)
    return op in ("add", "sub", "fma") and any(is_magic)
