"""C++ sources that call many overloads of the header at once, and ways to look at what they compile to."""

import math
import re
from typing import NamedTuple

import numpy as np
from overloads import cases
from overloads.thinning import is_compiled
from variants.offers import ulp_bound

from mathlib import include_dir, reference
from mathlib.catalog import FUNCTIONS, Function, Signature
from mathlib.core.floats import c_hex, same_bits, steps_between, to_float64
from mathlib.cpp.callers import call_statements
from mathlib.cuda import nvrtc
from mathlib.dispatch import bind, implementations, select

INCLUDES = "#include <mathlib.hpp>\n#include <mathlib/candidate.hpp>\n"
WORDS = 4
"""Each element has this many 64-bit words for its arguments, and as many for its results."""


class Call(NamedTuple):
    function: Function
    signature: Signature
    max_ulp: float | None = None

    def __str__(self):
        return f"{self.function.name}{self.signature}" + (f", max_ulp={self.max_ulp}" if self.max_ulp else "")


def plain_calls(functions=None):
    return [
        Call(function, signature)
        for function in functions or FUNCTIONS.values()
        for signature in function.signatures
        if functions or is_compiled(function, signature)
    ]


def native_calls(backend, functions=None):
    """The calls that are one vendor symbol, each with that symbol."""
    bindings = {call: bind(call.function.name, call.signature.args, backend) for call in plain_calls(functions)}
    return {call: binding.program.symbols[0] for call, binding in bindings.items() if binding.kind == "native"}


def bounded_calls(target, functions=None):
    """A call for each implementation that some max_ulp selects."""
    calls = {}
    for function, signature, _ in plain_calls(functions):
        for offer in implementations(function.name, signature.dtype, target):
            if ulp_bound(offer) is not None and offer.binding.signature == signature:
                chosen = select(function.name, signature.args, target, ulp_bound(offer))
                calls[function.name, signature, chosen.implementation] = Call(function, signature, ulp_bound(offer))
    return list(calls.values())


def kernels(calls, statements=lambda call: call_statements(*call)):
    """A kernel `call<k>(inputs, outputs)` for each call, to be launched with one thread for each element."""
    return INCLUDES + "".join(
        f"""extern "C" __global__ void call{k}(const unsigned long long* in, unsigned long long* out) {{
          in += {WORDS} * threadIdx.x, out += {WORDS} * threadIdx.x;
          {" ".join(statements(call))}
        }}\n"""
        for k, call in enumerate(calls)
    )


def pack(arrays):
    words = np.zeros((arrays[0].size, WORDS), np.uint64)
    for column, array in enumerate(arrays):
        words[:, column] = array.view(f"uint{8 * array.itemsize}")
    return words


def unpack(words, dtypes):
    return tuple(words[:, k].astype(dtype.storage.numpy).view(dtype.numpy) for k, dtype in enumerate(dtypes))


def ptx(source, arch="90", options=()):
    """With the choices that a cubin for `arch` gets."""
    return nvrtc.build(source, arch, (f"-I{include_dir()}", "-DMATHLIB_CUBIN_ONLY", *options), "ptx").decode()


def instructions(text):
    """For each kernel in PTX, its instructions, with registers and labels numbered in order of first use."""
    found = {}
    for name, body in re.findall(r"\.entry (\w+)\(.*?\n\{(.*?)\n\}\n", text, re.S):
        numbers = {}
        body = re.sub(r"//.*|\.reg .*|\.local .*", "", body).replace(name, "kernel")
        body = re.sub(
            r"%[a-z]+\d+|\$L__\w+|__local_depot\d+|callseq \d+",
            lambda match, numbers=numbers: f"%{numbers.setdefault(match[0], len(numbers))}",
            body,
        )
        found[name] = [" ".join(line.split()) for line in body.splitlines() if line.strip()]
    return found


def disagreements(call, backend, arrays, results, via="cpp"):
    """What is wrong with the results that a call gave for these arguments."""
    function, signature, max_ulp = call
    if max_ulp is None:
        return cases.problems(function, signature, backend, arrays, results, via)
    # The sweeps prove the bound itself. Here it is enough to count steps, which are half an ULP below a power of two.
    expected = getattr(reference, function.name)(*arrays)
    allowed = 0 if max_ulp <= 0.5 else math.floor(2 * max_ulp)
    regular = np.isfinite(to_float64(expected)) & ~np.isnan(to_float64(results[0]))
    near = regular & (np.signbit(to_float64(results[0])) == np.signbit(to_float64(expected)))
    near &= steps_between(results[0], expected, signature.results[0]) <= allowed
    return [
        f"{call}: {[c_hex(to_float64(array[i])) for array in (*arrays, results[0], expected)]} (args, got, expected)"
        for i in np.flatnonzero(~(near | same_bits(results[0], expected)))[:3]
    ]
