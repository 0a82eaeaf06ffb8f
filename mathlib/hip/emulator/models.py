"""Which model serves each operation on each type, and the models as LLVM functions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import mpmath
from llvmlite import ir

from mathlib.core.formats import BF16, F16, F32, F64, SIXTEEN_BIT, DType, Format, Integer, integer
from mathlib.hip.emulator import exact, float8
from mathlib.hip.emulator.approximate import Approximator
from mathlib.hip.recipes.parts import fmax, fmin
from mathlib.ir import Ops, Value, trace
from mathlib.ir.llvm import emit, type_of
from mathlib.ir.ops import Results, as_tuple, intrinsic

Recipe = Callable[..., Results]

_ON_BITS: dict[str, Recipe] = {
    "fneg": exact.negate,
    "fabs": exact.absolute,
    "copysign": exact.copysign,
    "is.fpclass": exact.in_class,
    "amdgcn.class": exact.in_class,
}
"""These see subnormals even in flush mode."""

_ARITHMETIC: dict[str, Recipe] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": operator.truediv,
    **{name: partial(intrinsic, name) for name in ("floor", "ceil", "trunc", "rint", "sqrt")},
    **{name: partial(exact.divide_integers, name) for name in ("sdiv", "udiv", "srem", "urem")},
    "round": exact.round_half_away,
    "canonicalize": lambda x: x,
    "minnum": lambda x, y: fmin(x.ops, x, y),
    "maxnum": lambda x, y: fmax(x.ops, x, y),
    "minimum": lambda x, y: exact.select(x.ne(x) | y.ne(y), x + y, fmin(x.ops, x, y)),
    "maximum": lambda x, y: exact.select(x.ne(x) | y.ne(y), x + y, fmax(x.ops, x, y)),
    "ldexp": exact.ldexp,
    "frexp": exact.frexp,
    "amdgcn.frexp.mant": lambda x: exact.frexp(x)[0],
    "amdgcn.frexp.exp": lambda x: exact.frexp(x)[1],
    "amdgcn.fmed3": exact.median,
    "amdgcn.fract": exact.fract,
    "amdgcn.trig.preop": exact.trig_preop,
    **{
        f"fcmp.{predicate}": partial(exact.compare, predicate)
        for predicate in (
            "ord",
            "uno",
            *(kind + test for kind in "ou" for test in ("eq", "ne", "lt", "le", "gt", "ge")),
        )
    },
}
"""These give the right 16-bit result when done in float32 and rounded again."""


@dataclass(frozen=True)
class AmdOperation:
    """An instruction or intrinsic, without `llvm.` and the type suffixes, and with any variant after a dot."""

    name: str
    args: tuple[DType, ...]
    results: tuple[DType, ...]

    @property
    def symbol(self) -> str:
        return ".".join(("model", self.name, *(dtype.name for dtype in (*self.args, *self.results))))


@dataclass(frozen=True)
class Model:
    definition: str
    declaration: str
    approximations: frozenset[str]
    needs_two_over_pi: bool


def _approximations(unit: Approximator, fmt: DType) -> dict[str, Recipe]:
    def instructions(*names: str) -> dict[str, Recipe]:
        return {f"amdgcn.{name}": partial(unit.instruction, name) for name in names}

    if fmt == F64:
        return instructions("rcp", "rsq", "sqrt")
    if fmt not in (F16, F32):
        return {}
    recipes: dict[str, Recipe] = {
        **instructions("rcp", "rsq", "sqrt", "log", "sin", "cos"),
        "amdgcn.exp2": partial(unit.instruction, "exp"),
        "exp": unit.exp,
        "exp.afn": unit.fast_exp,
        "exp2": unit.exp2,
        "log2": unit.log2,
        "log": partial(unit.log, base="e", fast=False),
        "log.afn": partial(unit.log, base="e", fast=True),
        "log10": partial(unit.log, base="10", fast=False),
        "log10.afn": partial(unit.log, base="10", fast=True),
        "sin": partial(unit.sinusoid, name="sin"),
        "cos": partial(unit.sinusoid, name="cos"),
        "sincos": lambda x: (unit.sinusoid(x, "sin"), unit.sinusoid(x, "cos")),
    }
    if fmt == F16:
        recipes |= {"fma.mix": unit.fma_to_float16, "fmul.mix": unit.product_to_float16}
    else:
        recipes |= {
            "sqrt.scaled": unit.scaled_sqrt,
            "rsq.scaled": unit.scaled_rsq,
            "rcp.scaled": unit.scaled_rcp,
            "fdiv.scaled": unit.scaled_divide,
        }
    return recipes


def _recipe(operation: AmdOperation, unit: Approximator) -> Recipe | None:
    name, result = operation.name, operation.results[0]
    if name in ("fpext", "fptrunc", "sitofp"):
        return lambda x: exact.convert(x, result)
    if name == "uitofp":
        return lambda x: exact.convert(x.bits if x.dtype.bits >= 8 else x, result)
    saturates = name in ("fptosi.sat", "fptoui.sat") and result.bits <= 32
    if (name in ("fptosi", "fptoui") or saturates) and isinstance(result, Integer):
        wanted = integer(result.bits, signed=name.startswith("fptosi"))
        return _promoted(lambda x: exact.to_integer(x, wanted))
    if name in _ARITHMETIC:
        return _promoted(_ARITHMETIC[name])
    if name == "fma" and result != BF16:
        return exact.fma
    return _ON_BITS.get(name) or _approximations(unit, result).get(name)


def _promoted(recipe: Recipe) -> Recipe:
    return lambda *args: recipe(*(exact.convert(x, F32) if x.dtype in SIXTEEN_BIT else x for x in args))


@cache
def model(operation: AmdOperation, shift: int, ftz: bool, arch: str = "gfx942") -> Model | None:
    unit = Approximator(shift, ftz)
    recipe = _recipe(operation, unit) or float8.recipe(operation.name, arch)
    if recipe is None:
        return None

    def flushed(x: Value) -> Value:
        # The back end widens bfloat16 by a shift, and narrows it by integer arithmetic.
        by_integers = operation.name in _ON_BITS or BF16 in (*operation.args, *operation.results)
        return exact.flush(x) if ftz and x.dtype == F32 and not by_integers else x

    def whole(ops: Ops, *args: Value) -> Results:
        results = zip(as_tuple(recipe(*map(flushed, args))), operation.results, strict=True)
        return [flushed(exact.convert(x, dtype) if isinstance(dtype, Format) else x.to(dtype)) for x, dtype in results]

    program = trace(whole, operation.args)
    result_types = [type_of(dtype) for dtype in operation.results]
    returned = result_types[0] if len(result_types) == 1 else ir.LiteralStructType(result_types)
    function = ir.Function(ir.Module(), ir.FunctionType(returned, map(type_of, operation.args)), operation.symbol)
    declaration = f"{str(function).strip()} memory(none) nounwind willreturn"
    function.linkage = "internal"
    function.attributes.add("alwaysinline")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(_packed(builder, emit(builder, program, function.args), returned))
    return Model(str(function), declaration, frozenset(unit.used), exact.TWO_OVER_PI in program.symbols)


def _packed(builder: ir.IRBuilder, values: Sequence[ir.Value], returned: Any) -> ir.Value:
    if len(values) == 1:
        return values[0]
    record = returned(ir.Undefined)
    for position, value in enumerate(values):
        record = builder.insert_value(record, value, position)
    return record


@cache
def two_over_pi() -> str:
    """The helper that `exact.trig_preop` calls. Like the hardware's table, it ends after 1201 bits."""
    context, bits, words = mpmath.mp.clone(), 1201, 64
    context.prec = bits + 64
    fraction = int(context.ldexp(2 / context.pi, bits)) << (64 * words - bits)
    table = ", ".join(f"i64 {(fraction >> 64 * k) % 2**64}" for k in reversed(range(words)))
    return f"""
@two_over_pi.words = internal constant [{words} x i64] [{table}]
define internal i64 @{exact.TWO_OVER_PI}(i32 %n) alwaysinline {{
  %place = getelementptr i64, ptr @two_over_pi.words, i32 %n
  %word = load i64, ptr %place
  ret i64 %word
}}"""
