"""The user's Triton function or C++ expression, compiled for an AMD GPU and run in the emulator."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from mathlib.accuracy import user_code
from mathlib.accuracy.candidates.apply_source import storage_type
from mathlib.accuracy.candidates.kinds import launcher
from mathlib.accuracy.planning.planned import PlannedCandidate, emulated
from mathlib.accuracy.planning.query import Query
from mathlib.accuracy.planning.selection import Overload
from mathlib.accuracy.planning.venue import Venue
from mathlib.accuracy.user_code import Expression
from mathlib.catalog import Signature
from mathlib.core.errors import UnsupportedError, UsageError
from mathlib.cpp import callers, include_dir
from mathlib.dispatch import BACKENDS
from mathlib.hip import clang
from mathlib.hip.bitcode import find_ocml
from mathlib.hip.emulator import Kernel, as_first_lane
from mathlib.hip.emulator.linker import control_constants

_FUSION = {
    "triton": "the kernel is launched with enable_fp_fusion=False, since emulation cannot show what fusion does",
    "cpp": "the code is compiled with -ffp-contract=on, since emulation cannot show what more hipcc's default fuses",
}
_CPP_ENTRY = "one_element"


def emulated_user_code(
    code: Any, language: str | None, overload: Overload, query: Query, venue: Venue
) -> PlannedCandidate:
    if language not in _FUSION:
        raise UsageError(
            f"--emulate runs a @triton.jit function or a C++ expression, and {user_code.name_of(code)} is neither. "
            "Drop --emulate."
        )
    arch, signature, ftz = venue.target.arch, overload.signature, bool(query.ftz)
    assert arch is not None
    control_constants(arch, ftz)  # An unknown architecture could end the process inside the compiler.
    if isinstance(code, Expression):
        name, entry, assembly = code.text, _CPP_ENTRY, _cpp_assembly(code, overload, arch, ftz)
    else:
        launcher("triton")
        from mathlib.triton import for_emulator

        venue = replace(venue, bitcode=find_ocml(for_emulator.OCML))
        if query.ocml and find_ocml(query.ocml).version != find_ocml(for_emulator.OCML).version:
            raise UsageError("Triton always links the ocml in its own wheel. Drop --ocml, or install another Triton.")
        name, entry = user_code.name_of(code), for_emulator.ENTRY
        assembly = for_emulator.llvm_assembly(user_code.loaded(code), signature, arch, ftz)
    try:
        kernel = Kernel(entry, signature, as_first_lane(assembly))
        planned = emulated(signature, kernel, venue, ftz, {"digest": kernel.digest})
    except UnsupportedError as error:
        reason = str(error).partition(" Set MATHLIB_OCML")[0].replace(entry, "it").replace("this ocml.bc", "it")
        raise UnsupportedError(
            f"cannot emulate {name}: {reason} Only elementwise arithmetic without inline assembly can be emulated."
        ) from error
    assumptions = (_FUSION[language],) if _may_fuse(kernel.text, language) else ()
    return replace(planned, via=language, details=planned.details | {"assumptions": assumptions})


def _may_fuse(assembly: str, language: str) -> bool:
    """Triton's option also reaches inside the back end's own expansions of exp and log."""
    if language == "triton" and re.search(r"@llvm\.(exp|exp10|log|log10)\.", assembly):
        return True
    has_product = re.search(r"= fmul |@llvm\.fmuladd\.", assembly)
    return bool(has_product and re.search(r"= f(add|sub) |= fptrunc .* to .*half|@llvm\.fmuladd\.", assembly))


def _cpp_assembly(expression: Expression, overload: Overload, arch: str, ftz: bool) -> str:
    if vendor_type := re.search(r"\b(__half\w*|hip_bfloat16|__nv_bfloat16\w*)\b", expression.text):
        raise UnsupportedError(
            f"{vendor_type[0]} needs ROCm's headers, which emulation does without. Compute in float: a 16-bit argument "
            "converts to it, and the result is rounded once."
        )
    signature = overload.signature
    source = callers.expression_call(expression.text, overload.function.params, signature) + _cpp_kernel(signature)
    options = [f"-I{include_dir()}", "-ffp-contract=on", *[BACKENDS["hip"].flush_option] * ftz]
    return clang.llvm_assembly(source, arch, options)


def _cpp_kernel(signature: Signature) -> str:
    inputs = [f"const {storage_type(dtype)}* in{k}" for k, dtype in enumerate(signature.args)]
    return f"""
extern "C" __global__ void {_CPP_ENTRY}({", ".join(inputs)}, {storage_type(signature.results[0])}* result) {{
  unsigned long long in[] = {{{", ".join(f"*in{k}" for k in range(len(inputs)))}}}, out[1];
  candidate(in, out);
  *result = out[0];
}}
"""
