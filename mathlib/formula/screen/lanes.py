"""Float64 arithmetic that is written once, and either runs on NumPy arrays or is traced into C++.

A lane is an array with one number for each input, or a Symbol that names such a number in C++. Rules take and give
lanes and named tuples of lanes. No product is ever fused into a sum.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from mathlib.reference import brackets
from mathlib.reference.entry import Real
from mathlib.reference.families import ENTRIES

Lane: TypeAlias = Any
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def _operator(form: str, kind: str = "double") -> Any:
    return lambda *operands: declare(form, *operands, kind=kind)


class Symbol:
    __array_ufunc__ = None  # So that a NumPy scalar on the left defers to the methods here.

    def __init__(self, text: str, kind: str = "double") -> None:
        self.text, self.kind = text, kind

    def __bool__(self) -> bool:
        raise TypeError("a traced condition needs `cases` or `pick`")

    __neg__, __abs__, __invert__ = _operator("-{}"), _operator("fabs({})"), _operator("!{}", "bool")
    __add__ = __radd__ = _operator("{} + {}")
    __mul__ = __rmul__ = _operator("double_double::mul({}, {})")
    __sub__, __rsub__ = _operator("{0} - {1}"), _operator("{1} - {0}")
    __truediv__, __rtruediv__ = _operator("{0} / {1}"), _operator("{1} / {0}")
    __lt__, __le__ = _operator("{} < {}", "bool"), _operator("{} <= {}", "bool")
    __gt__, __ge__ = _operator("{} > {}", "bool"), _operator("{} >= {}", "bool")
    __eq__, __ne__ = _operator("{} == {}", "bool"), _operator("{} != {}", "bool")
    __and__ = __rand__ = _operator("{} & {}", "bool")
    __or__ = __ror__ = _operator("{} | {}", "bool")


class Trace:
    """C++ in the making. It calls `library_NAME(double)` for each of `library`, which the includer must define."""

    def __init__(self) -> None:
        self.structs: dict[str, str] = {}
        self.functions: list[str] = []
        self.library: set[str] = set()
        self.lines: list[str] = []
        self._defined: dict[object, tuple[str, Any]] = {}
        self._names = 0

    def fresh(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def type_of(self, value: Any) -> str:
        if not isinstance(value, tuple):
            return value.kind if isinstance(value, Symbol) else "bool" if isinstance(value, np.bool_) else "double"
        name, fields = type(value).__name__, zip(cast(Any, value)._fields, value, strict=True)
        members = " ".join(f"{self.type_of(member)} {field};" for field, member in fields)
        self.structs.setdefault(name, f"struct {name} {{ {members} }};")
        return name

    def spelled(self, value: Any) -> str:
        if isinstance(value, tuple):
            return f"{self.type_of(value)}{{{', '.join(map(self.spelled, value))}}}"
        if isinstance(value, Symbol):
            return value.text
        if isinstance(value, np.bool_):
            return str(value).lower()
        if math.isfinite(value):
            return f"({float(value)!r})"
        return (
            "double_double::not_a_number()" if value != value else f"({'-' * int(value < 0)}double_double::infinity())"
        )

    def named(self, text: str, like: Any) -> Any:
        """The lanes of the C++ variable `text`, which has the type of `like`."""
        if not isinstance(like, tuple):
            return Symbol(text, self.type_of(like))
        fields = zip(cast(Any, like)._fields, like, strict=True)
        return type(like)(*(self.named(f"{text}.{field}", member) for field, member in fields))

    def define(self, function: Callable[..., Any], args: tuple[Any, ...], qualifier: str) -> tuple[str, Any]:
        """The C++ name of a rule, and a result of its type. Arguments that are not lanes are built into it."""
        key = (function, *(arg for arg in args if not _is_lanes(arg)))
        if key not in self._defined:
            outer, self.lines = self.lines, []
            name = f"{function.__name__.lstrip('_')}_{self.fresh()}"
            result = function(*(self.named(f"a{k}", arg) if _is_lanes(arg) else arg for k, arg in enumerate(args)))
            params = ", ".join(f"{self.type_of(arg)} a{k}" for k, arg in enumerate(args) if _is_lanes(arg))
            head = f"__device__ {qualifier} {self.type_of(result)} {name}({params}) {{"
            self.functions.append("\n".join([head, *self.lines, f"return {self.spelled(result)};", "}"]))
            self.lines, self._defined[key] = outer, (name, result)
        return self._defined[key]


_TRACE: ContextVar[Trace | None] = ContextVar("trace", default=None)
_ACTIVE: ContextVar[Lane] = ContextVar("active", default=np.True_)
"""The inputs that the branch now running is for. The values computed for the others mean nothing."""


@contextmanager
def _setting(variable: ContextVar[Any], value: T) -> Iterator[T]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def tracing() -> Any:
    """A context in which rules write C++ to the Trace that it gives."""
    return _setting(_TRACE, Trace())


def _is_lanes(value: Any) -> bool:
    return isinstance(value, tuple | Symbol | float | np.ndarray | np.bool_)


def declare(form: str, *operands: Lane, kind: str = "double") -> Symbol:
    """A new C++ variable, whose value is `form` with the operands filled in."""
    trace = _TRACE.get()
    assert trace is not None
    name = trace.fresh()
    trace.lines.append(f"{kind} {name} = {form.format(*map(trace.spelled, operands))};")
    return Symbol(name, kind)


def _mapped(function: Callable[..., Lane], *values: Any) -> Any:
    if isinstance(values[0], tuple):
        return type(values[0])(*(_mapped(function, *members) for members in zip(*values, strict=True)))
    return function(*values)


def rule(function: F, qualifier: str = "inline") -> F:
    """In C++ it becomes a function."""

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        if (trace := _TRACE.get()) is None:
            return _on_active_inputs(function, args)
        name, like = trace.define(function, args, qualifier)
        given = ", ".join(trace.spelled(arg) for arg in args if _is_lanes(arg))
        return trace.named(declare("{}", Symbol(f"{name}({given})"), kind=trace.type_of(like)).text, like)

    return cast(F, call)


def shared_rule(function: F) -> F:
    """A rule that is too long or too seldom taken to be inlined."""
    return rule(function, "__noinline__")


def common_rule(function: F) -> F:
    """A long rule that is quicker inlined. The includer decides, by defining the macro COMMON_RULE."""
    return rule(function, "COMMON_RULE")


def _on_active_inputs(function: Callable[..., T], args: tuple[Any, ...]) -> T:
    active = _ACTIVE.get()
    if not active.ndim or 2 * np.count_nonzero(active) > active.size:
        return function(*args)
    rows = np.flatnonzero(active)

    def spread(lane: Lane) -> Lane:
        if not np.ndim(lane):
            return lane
        whole = np.zeros(active.size, lane.dtype)
        whole[rows] = lane
        return whole

    taken = [_mapped(lambda lane: lane[rows] if np.ndim(lane) else lane, a) if _is_lanes(a) else a for a in args]
    with _setting(_ACTIVE, np.True_):
        return _mapped(spread, function(*taken))


def cases(*branches: Any) -> Any:
    """Pairs of a condition and a function, then one function more. The first whose condition holds gives the result."""
    if len(branches) == 1:
        return branches[0]()
    (condition, then), others = branches[0], branches[1:]
    if isinstance(condition, Symbol):
        return _traced_branch(condition, then, lambda: cases(*others))
    if not np.ndim(condition):
        return then() if condition else cases(*others)
    active = _ACTIVE.get()
    here, elsewhere = condition & active, ~condition & active
    if not here.any():
        return cases(*others)
    if not elsewhere.any():
        return then()
    with _setting(_ACTIVE, here):
        first = then()
    with _setting(_ACTIVE, elsewhere):
        return pick(condition, first, cases(*others))


def _traced_branch(condition: Symbol, then: Callable[[], T], otherwise: Callable[[], T]) -> T:
    trace = _TRACE.get()
    assert trace is not None
    name, start = trace.fresh(), len(trace.lines)
    for opening, branch in ((f"if ({condition.text}) {{", then), ("} else {", otherwise)):
        trace.lines.append(opening)
        result = branch()
        trace.lines.append(f"{name} = {trace.spelled(result)};")
    trace.lines.append("}")
    trace.lines.insert(start, f"{trace.type_of(result)} {name};")
    return trace.named(name, result)


def pick(condition: Lane, a: Any, b: Any) -> Any:
    """Between two values that are already computed."""
    if isinstance(condition, Symbol):
        return _mapped(lambda x, y: declare("{} ? {} : {}", condition, x, y), a, b)
    if not np.ndim(condition):
        return _mapped(lambda x: np.float64(x) if isinstance(x, float) else x, a if condition else b)
    return _mapped(lambda x, y: x if x is y else np.where(condition, x, y), a, b)


def _primitive(form: str, on_arrays: Callable[..., Lane]) -> Callable[..., Lane]:
    return lambda *lanes: declare(form, *lanes) if _TRACE.get() else on_arrays(*lanes)


larger = _primitive("fmax({}, {})", np.fmax)
root = _primitive("double_double::root({})", np.sqrt)
floor = _primitive("floor({})", np.floor)
with_sign = _primitive("copysign({}, {})", np.copysign)
binade = _primitive("(double)double_double::binade({})", lambda x: np.frexp(x)[1] - 1.0)
"""floor(log2 |x|), for a normal x."""
product_residue = _primitive("double_double::fma({}, {}, -{})", brackets.product_residue)
"""a b - product, exactly, given the rounded product."""


def library(name: str, x: Lane) -> tuple[Lane, Lane]:
    """A catalog function at an ordinary argument, and a bound on the error."""
    high, low, error = library_in_parts(name, x)
    return high, error if low is None else error + abs(low)


def library_in_parts(name: str, x: Lane) -> tuple[Lane, Lane | None, Lane]:
    """As a high part, a low part and an error. Only the device has a low part."""
    if trace := _TRACE.get():
        trace.library.add(name)
        result = declare(f"library_{name}({{}})", x, kind="auto")
        return Symbol(f"{result.text}.hi"), Symbol(f"{result.text}.lo"), Symbol(f"{result.text}.error")
    entry = ENTRIES[name]
    assert isinstance(entry, Real)
    value, error = entry.fast(np.array(x, np.float64, ndmin=1))
    error = np.fmax(error, np.abs(value) * 2.0**-51)
    return (value, None, error) if np.ndim(x) else (value[0], None, error[0])
