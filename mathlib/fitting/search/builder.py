"""Turns recipes into finished programs for one platform, and tries them on probes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mathlib.algorithms.primitives.conversions import magnitude, opaque, positive_to_float32, with_sign
from mathlib.algorithms.primitives.sums import unfused_sum
from mathlib.core.floats import Array
from mathlib.core.formats import F16, F32, F64, Format
from mathlib.dispatch.simplify import simplified
from mathlib.fitting.analysis.allowance import Allowance
from mathlib.fitting.analysis.probes import Probes
from mathlib.fitting.forms.steps import Traced
from mathlib.fitting.platform import Platform
from mathlib.fitting.search.simulate import outcomes
from mathlib.ir import Ops, Program, Value, Var, trace
from mathlib.proof.obligation import Enclosed

Code = Callable[[Ops, Value], Value]
"""A recipe from float32 to float32."""

TINY = 2.0**-125
"""Below this, the bits of a float32 are proportional to its value. Such inputs may get pieces of their own."""
MAGNIFIED = 2.0**64
"""Those pieces are functions of this multiple of x, which cannot flush."""


@dataclass(frozen=True, eq=False)
class Draft:
    """Code that is not yet proven, for one piece or for the whole range."""

    code: Code
    program: Program
    cost: float
    description: tuple[str, ...]
    """A line for each piece."""
    uses_float64: bool
    patches: int = 0
    """How many inputs a piece gets wrong, and so must have patched."""


@dataclass(frozen=True, eq=False)
class ProgramBuilder:
    platform: Platform
    allowance: Allowance
    bits: int
    """How accurate each step has to be."""
    bounds: Callable[[Program], Enclosed] | None = None
    """The proof's own enclosure, which is slower and stricter. It is given once that has failed a passing probe."""

    def code(self, body: Callable[[Traced, Value], Value | float], fmt: Format, magnified: bool = False) -> Code:
        """`body` works in `fmt`."""

        def recipe(ops: Ops, x: Value) -> Value:
            m = Traced(ops, fmt, self.bits, self.allowance.needs_subnormals, not self.allowance.atol)
            if magnified and m.keeps_subnormals:
                x = m.product(x, MAGNIFIED)
            elif magnified:
                x = with_sign(magnitude(x).to(F32) * (MAGNIFIED * F32.min_subnormal), x)
            y = m.value(body(m, x.to(fmt)))
            if fmt == F64 and self.allowance.needs_subnormals:
                return with_sign(magnitude(positive_to_float32(ops, abs(y))).bitcast(F32), y.to(F32))
            return y.to(F32)

        return recipe

    def program(self, code: Code) -> Program:
        hardware = self.platform.hardware
        draft = simplified(trace(code, [F32], hardware=hardware))
        hides_product = self.allowance.fmt == F16 and hardware.merges_product_into_float16

        def finished(ops: Ops, x: Value) -> Value:
            y = _without_fusible_sums(ops, draft, x)
            return opaque(y) if hides_product else y

        return simplified(trace(finished, [F32], hardware=hardware))

    def failures(self, program: Program, probes: Probes) -> Array:
        failed = np.zeros(len(probes), bool)
        for result in outcomes(program, self.platform.hardware, probes.x):
            failed |= ~probes.accept(result)
        return failed

    def strict_failures(self, program: Program, probes: Probes) -> Array:
        """With `bounds`, also the probes that only the proof would fail. Compiling for that takes about a second."""
        failed = self.failures(program, probes)
        if self.bounds and any(operation.op in ("ptx", "extern") for operation in program.operations):
            for end in self.bounds(program).results(probes.x):
                failed |= ~probes.accept(end.astype(np.float64))
        return failed

    def draft(self, code: Code, description: tuple[str, ...], uses_float64: bool = False) -> Draft:
        program = self.program(code)
        return Draft(code, program, float(self.platform.costs.of(program)), description, uses_float64)


def _without_fusible_sums(ops: Ops, program: Program, x: Value) -> Value:
    """Replays a program so that the fusion option can change nothing: no product is left as an operand of a sum.

    Most such sums become an fma. The argument counts as a product too, since it may be the caller's.
    """
    values = {program.params[0]: x}
    factors: dict[Var, tuple[Value, Value] | None] = {x.var: None}
    units: dict[Var, int] = {}

    def negated(a: Value) -> Value:
        result = -a
        if a.var in factors:
            known = factors[a.var]
            factors[result.var] = known and (-known[0], known[1])
        return result

    def add(a: Value, b: Value) -> Value:
        for term, other in ((a, b), (b, a)):
            if known := factors.get(term.var):
                return ops.fma(*known, other)
        if a.var not in factors and b.var not in factors:
            return a + b
        term, other = (a, b) if a.var in factors else (b, a)
        return ops.instruction("add", a, b) if ops.has("add") and a.dtype == F32 else unfused_sum(term, other)

    for operation in program.operations:
        op, args, dtype = operation.op, [values[var] for var in operation.operands], operation.results[0].dtype
        is_float = dtype in (F32, F64)
        unit = next((k for k in (0, 1) if op in ("mul", "fma") and args[k].var in units), None)
        if unit is not None:
            result = args[1 - unit] if units[args[unit].var] > 0 else negated(args[1 - unit])
            result = add(result, args[2]) if op == "fma" else result
        elif is_float and op in ("add", "sub") and any(each.var in factors for each in args):
            result = add(args[0], args[1] if op == "add" else negated(args[1]))
        elif op == "abs" and dtype == F32 and ops.has("abs"):  # It never flushes, and costs nothing.
            result = ops.instruction("abs", *args)
        elif op == "neg":
            result = negated(args[0])
        else:
            (result,) = ops.emit(op, args, [dtype], operation.detail)
            if is_float and op == "mul":
                factors[result.var] = args[0], args[1]
            elif is_float and op == "select" and any(each.var in factors for each in args):
                factors[result.var] = None
            elif is_float and op == "const":
                number = np.array(operation.detail, dtype.storage.numpy).view(dtype.numpy)
                units |= {result.var: int(number)} if abs(number) == 1 else {}
        values[operation.results[0]] = result
    return values[program.results[0]]
