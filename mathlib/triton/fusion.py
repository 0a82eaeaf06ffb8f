"""Guard ocml against Triton's `enable_fp_fusion`.

On AMD that option lets the back end fuse any product into a sum, inside ocml too, whose extended-precision steps then
count a product's rounding error twice. A call cannot turn the option off, so the commonest functions get code that
cannot be fused, and the others that suffer give a warning. `tools/check_fusion.py` measures the damage.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import triton

from mathlib.algorithms.primitives.rounding import fenced, two_sum
from mathlib.core.formats import F16, F32, F64, I32
from mathlib.dispatch import BACKENDS, Binding
from mathlib.dispatch.replay import replay
from mathlib.ir import Ops, Program, Value, trace

__all__ = ["FusionWarning", "guarded", "harm", "protected"]


class FusionWarning(RuntimeWarning):
    """A function will be less accurate than measured, because the kernel is compiled for AMD with fusion on."""


def guarded(binding: Binding, options: Any) -> Program:
    """The program to emit for `binding` in a kernel with these compile options."""
    if not BACKENDS[binding.backend].harmed_by_fusion or not options.enable_fp_fusion:
        return binding.program
    if loss := harm(binding):
        warnings.warn(
            f"mathlib.triton.{binding.function.name}{binding.signature} {loss} on AMD GPUs, because Triton fuses "
            "products into sums inside ocml. Launch the kernel with enable_fp_fusion=False, or set "
            "TRITON_DEFAULT_FP_FUSION=0.",
            FusionWarning,
            stacklevel=2,
        )
    return protected(binding.program)


def harm(binding: Binding) -> str | None:
    """What fusion does to a HIP binding in spite of the replacements, or None if it costs a few ULPs at most."""
    version, harms = tuple(map(int, triton.__version__.split(".")[:2])), BACKENDS[binding.backend].harmed_by_fusion
    suffered = (harms[symbol] for symbol in binding.program.symbols if symbol in harms)
    degrees = {each.degree for each in suffered if not each.fixed_in_triton or version < each.fixed_in_triton}
    if "ruined" in degrees and binding.signature.dtype != F16:  # no float16 is that large
        return "can be wrong in every digit for |x| >= 2^30"
    # A request is never served by code that fusion takes beyond its bound, and 16 bits are too few to show the rest.
    if degrees and binding.implementation == "default" and binding.signature.dtype.bits >= 32:
        return "can be off by tens of ULPs or more"
    return None


@cache
def protected(program: Program) -> Program:
    """The program with a replacement in place of each call that has one."""
    if not _REPLACEMENTS.keys() & program.symbols:
        return program
    types = [var.dtype for var in program.params]
    return trace(lambda ops, *args: replay(ops, program, *args, replacements=_REPLACEMENTS), types)


def _intrinsic(name: str, x: Value, *others: Value) -> Value:
    return x.ops.extern(f"llvm.{name}.f{x.dtype.bits}", [x, *others], x.dtype)


def _two_product(x: Value, y: Value | float) -> tuple[Value, Value]:
    """The rounded product, behind a fence that stops fusion, and its rounding error.

    The back end cannot compile llvm.arithmetic.fence of a value that all lanes share, such as a kernel's argument.
    """
    product = fenced(x * y)
    return product, x.ops.fma(x, y, -product)


def _exp(ops: Ops, x: Value) -> Value:
    """The steps that LLVM expands exp into, so it gives the bits that it gives with fusion off."""
    high, low = _two_product(x, float.fromhex("0x1.715476p+0"))
    low = ops.fma(x, float.fromhex("0x1.4ae0bep-26"), low)
    whole = _intrinsic("rint", high)
    exponent = ops.extern("llvm.fptosi.sat.i32.f32", [whole], I32)
    power = ops.extern("__ocml_ldexp_f32", [_intrinsic("amdgcn.exp2", (high - whole) + low), exponent], F32)
    power = ops.select(x < float.fromhex("-0x1.9d1da0p+6"), 0.0, power)
    return ops.select(x > float.fromhex("0x1.62e430p+6"), math.inf, power)


def _reduced(ops: Ops, x: Value) -> tuple[Value, Value, Value]:
    """n, high and low with x = n pi/2 + high + low, modulo 2 pi.

    v_trig_preop gives 2/pi in 53-bit segments, less the bits that add only multiples of 4 to x 2/pi, and times 2^128
    from x = 2^945.
    """
    scaled = ops.select(abs(x) >= 2.0**945, x * 2.0**-128, x)
    (h0, l0), (h1, l1), (h2, l2), (h3, _) = (
        _two_product(scaled, _intrinsic("amdgcn.trig.preop", x, ops.const(segment, I32))) for segment in range(4)
    )
    middle, lost = two_sum(l0, h1)
    turns, lost_too = two_sum(ops.fma(_intrinsic("rint", h0 * 0.25), -4.0, h0), middle)
    whole = _intrinsic("rint", turns)
    turns, tail = turns - whole, l2 + h3
    for term in (lost, lost_too, l1, h2):
        turns, error = two_sum(turns, term)
        tail += error
    high, low = _two_product(turns, math.pi / 2)
    low = ops.fma(turns, float.fromhex("0x1.1a62633145c07p-54"), ops.fma(tail, math.pi / 2, low))
    return ops.extern("llvm.fptosi.sat.i32.f64", [whole], I32), high, low


def _trigonometric(name: str, ops: Ops, x: Value) -> Value:
    """Fusion ruins only ocml's reduction of arguments from 2^30, so those are reduced here."""

    def large() -> Value:
        quadrant, high, low = _reduced(ops, x)
        s, c = (ops.extern(f"__ocml_{each}_f64", [high], F64) for each in ("sin", "cos"))
        s, c = ops.fma(low, c, s), ops.fma(-low, s, c)

        def sine(n: Value) -> Value:
            size = ops.select((n & 1).eq(0), s, c)
            return ops.select((n & 2).eq(0), size, -size)

        return sine(quadrant) / sine(quadrant + 1) if name == "tan" else sine(quadrant + int(name == "cos"))

    return ops.branch(abs(x) >= 2.0**30, large, lambda: ops.extern(f"__ocml_{name}_f64", [x], F64))


_REPLACEMENTS: dict[str, Callable[..., Value]] = {
    "__ocml_exp_f32": _exp,
    **{f"__ocml_{name}_f64": partial(_trigonometric, name) for name in ("sin", "cos", "tan")},
}
