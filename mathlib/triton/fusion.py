"""Keeps Triton's `enable_fp_fusion` from harming the vendor's functions, by calling the back end's cures instead."""

from functools import cache

import triton

from mathlib.dispatch import BACKENDS, Binding
from mathlib.dispatch.binding import resolver_for
from mathlib.dispatch.replay import replay
from mathlib.ir import Program, trace

__all__ = ["protected"]

_TRITON = tuple(map(int, triton.__version__.split(".")[:2]))


@cache
def protected(binding: Binding) -> Program:
    """The program to emit for `binding` in a kernel that is compiled with fusion on."""
    program, harms = binding.program, BACKENDS[binding.backend].harmed_by_fusion
    cures = {
        symbol: harm.cure
        for symbol in program.symbols
        if (harm := harms.get(symbol)) and binding.signature.dtype.bits >= harm.shows_from_bits
        if harm.fixed_in_triton is None or harm.fixed_in_triton > _TRITON
    }
    if not cures:
        return program
    resolver = resolver_for(binding.backend, pointer_outputs=False)
    return trace(lambda ops, *args: replay(ops, program, *args, replacements=cures), binding.signature.args, resolver)
