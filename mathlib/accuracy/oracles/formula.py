"""A formula as the reference. It is bounded afresh at every input, so nothing is assumed between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from mathlib.accuracy.oracles import double_double
from mathlib.accuracy.oracles.formula_parts import PartTables
from mathlib.accuracy.results.gate import Gate
from mathlib.catalog import Signature
from mathlib.core.floats import Array, Rounding
from mathlib.core.formats import Format
from mathlib.formula import Formula
from mathlib.reference.truth import Truth

_LIBRARY_CALL = """
__device__ __noinline__ Bounded library_{name}(double x) {{ return bounded(double_double::{name}(x)); }}"""

# Inlined, the arithmetic needs few enough registers for two blocks on a multiprocessor, and runs about 1.5 times as
# fast. For a long formula that would take too long to compile.
_MOST_INLINED_CALLS = 24
_INLINED = """
#define COMMON_RULE __forceinline__
#ifdef __CUDA_ARCH__
#define JUDGE_BOUNDS __launch_bounds__(sweep::THREADS, 2)
#endif"""

_SOURCE = """
{tuning}
{headers}
namespace formula {{
using ::fabs, ::floor, ::fmax, ::copysign;
struct Bounded {{ double hi, lo, error; }};
__device__ inline Bounded bounded(Estimate e) {{
  double factor = sweep::power_of_two(sweep::clamp(e.scale, -1022, 1023));
  double error = e.error * factor + (e.scale < -900 ? 0x1p-1070 : 0);  // for what underflows here
  return {{e.hi * factor, e.lo * factor, e.scale < -1010 || e.scale > 1010 ? sweep::infinity() : error}};
}}
{library}
{structs}
{functions}
__device__ inline Estimated evaluate(const double* x, const double* table) {{
{body}
}}
}}  // namespace formula

namespace sweep {{
__device__ inline Estimate estimate(const double* x, const double* table) {{
  formula::Estimated exact = formula::evaluate(x, table);
  if (exact.error == 0) return sum(exact.high, exact.low);
  double error = exact.error + fabs(exact.low);
  bool overflows_unsurely = fabs(exact.high) >= {beyond!r} && !(fabs(exact.high) - error > {overflow!r});
  return error < infinity() && !overflows_unsurely ? Estimate{{exact.high, 0, 0, error}} : unknown();
}}
}}  // namespace sweep
"""


@dataclass(frozen=True)
class FormulaOracle:
    formula: Formula
    signature: Signature
    gate: Gate | None = None
    output = 0
    rounding: ClassVar[Rounding] = "rn"
    signed_zeros = False
    assumptions = ()

    @property
    def result(self) -> Format:
        (result,) = self.signature.results
        assert isinstance(result, Format)
        return result

    @property
    def is_quick(self) -> bool:
        return self.result.bits <= 32

    def truth(self, args: tuple[float, ...]) -> Truth:
        return self.formula.truth(args, self.result)

    def estimate(self, arrays: Sequence[Array]) -> tuple[Array, Array] | None:
        if not self.is_quick:
            return None
        value, error = self.formula.estimate(*arrays)
        beyond, overflow = _overflow_limits(self.result)
        unsure = (error > 0) & (np.abs(value) >= beyond) & ~(np.abs(value) - error > overflow)
        return np.where(unsure, 0, value), np.where(unsure, np.inf, error)

    def screen(self, backend: str) -> str | None:
        if not self.is_quick or not self.formula.can_be_traced:
            return None
        return _screen(self.formula, len(self.signature.args), self.result, self._tables)

    @property
    def table_data(self) -> Array:
        return self._tables.data if self._tables else np.zeros(1)

    @property
    def _tables(self) -> PartTables | None:
        first, *others = self.signature.args
        are_short = isinstance(first, Format) and first.bits <= 16 and set(others) == {first}
        return _part_tables(self.formula, first) if are_short else None


def _overflow_limits(fmt: Format) -> tuple[float, float]:
    """Judges take an estimate beyond the first for an overflow, so it must surely be above the second."""
    beyond = 2.0 ** (fmt.emax + 1)
    return beyond, beyond * (1 - 2.0 ** (-fmt.precision - 1))


_part_tables = lru_cache(maxsize=4)(PartTables)


@lru_cache(maxsize=16)
def _screen(formula: Formula, arity: int, result: Format, tables: PartTables | None) -> str:
    trace = formula.traced(arity, tables.lookups if tables else None)
    names = sorted(trace.library | {"exp"})
    beyond, overflow = _overflow_limits(result)
    calls = sum("= add_" in line or "= mul_" in line for line in trace.lines)
    return _SOURCE.format(
        tuning=_INLINED if calls <= _MOST_INLINED_CALLS else "#define COMMON_RULE __noinline__",
        headers=double_double.headers(names),
        library="".join(_LIBRARY_CALL.format(name=name) for name in names),
        structs="\n".join(trace.structs.values()),
        functions="\n".join(trace.functions),
        body="\n".join(trace.lines),
        beyond=beyond,
        overflow=overflow,
    )
