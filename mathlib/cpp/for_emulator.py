"""Compile a user's C++ expression for an AMD GPU, as far as LLVM assembly. Needs clang, but no GPU."""

import re
from collections.abc import Sequence

from mathlib.catalog import Signature
from mathlib.core.errors import UnsupportedError
from mathlib.cpp import callers, include_dir
from mathlib.dispatch import BACKENDS
from mathlib.hip import clang

ENTRY = "one_element"
OCML = None
FUSES_INSIDE = ()


def llvm_assembly(expression: tuple[str, Sequence[str]], signature: Signature, arch: str, ftz: bool) -> str:
    """`expression` is its text and the names of its variables."""
    text, params = expression
    if vendor_type := re.search(r"\b(__half\w*|hip_bfloat16|__nv_bfloat16\w*)\b", text):
        raise UnsupportedError(
            f"{vendor_type[0]} needs ROCm's headers, which emulation does without. Compute in float: a 16-bit argument "
            "converts to it, and the result is rounded once."
        )
    options = [f"-I{include_dir()}", "-ffp-contract=on", *[BACKENDS["hip"].flush_option] * ftz]
    return clang.llvm_assembly(callers.expression_call(text, params, signature) + _kernel(signature), arch, options)


def _kernel(signature: Signature) -> str:
    types = [f"mathlib::detail::Bits<{callers.cpp_type(each)}>" for each in (*signature.args, *signature.results)]
    inputs = [f"const {storage}* in{k}" for k, storage in enumerate(types[:-1])]
    return f"""
extern "C" __global__ void {ENTRY}({", ".join(inputs)}, {types[-1]}* result) {{
  unsigned long long in[] = {{{", ".join(f"*in{k}" for k in range(len(inputs)))}}}, out[1];
  candidate(in, out);
  *result = out[0];
}}
"""
