"""Every overload of the header against its reference: through CuPy on a GPU, and for HIP on the emulator."""

import numpy as np
import pytest
from cpp_header import sources
from overloads import cases
from toolchains import gfx942

import mathlib
from mathlib.catalog import FAMILIES
from mathlib.core.targets import Target
from mathlib.cpp.callers import call_statements
from mathlib.hip.bitcode import find_ocml
from mathlib.hip.emulator import linker
from mathlib.ir import codegen

EXPORTED = """
define void @apply(i64 %k, ptr %in, ptr %out, i64 %n) {
  call void @run(i64 %k, ptr %in, ptr %out, i64 %n)
  ret void
}"""


def wrong_results(calls, backend, count, run):
    """`run(k, words)` gives the results of call k on edge cases and random inputs."""
    found = []
    for k, call in enumerate(calls):
        arrays = cases.inputs(call.function, call.signature, count)
        results = sources.unpack(run(k, sources.pack(arrays)), call.signature.results)
        found += sources.disagreements(call, backend, arrays, results)
    return found


def through_cupy(module, calls):
    import cupy

    def run(k, words):
        results = cupy.zeros(words.shape, words.dtype)
        module.get_function(f"call{k}")((1,), (len(words),), (cupy.asarray(words), results))
        return results.get()

    return wrong_results(calls, "cuda", 512, run)


@pytest.mark.gpu
@pytest.mark.parametrize("family", FAMILIES)
def test_every_overload_through_cupy(family):
    """Plain calls are compiled to keep subnormals. A bound must hold in a RawModule, which flushes them."""
    import cupy

    plain = sources.plain_calls(FAMILIES[family])
    bounded = sources.bounded_calls(Target("cuda", cupy.cuda.Device().compute_capability), FAMILIES[family])
    keeping = cupy.cuda.Module()
    keeping.load(cupy.cuda.compiler.compile_using_nvrtc(sources.kernels(plain), mathlib.cupy_options())[0])
    flushing = cupy.RawModule(code=sources.kernels(bounded), options=mathlib.cupy_options())
    found = through_cupy(keeping, plain) + through_cupy(flushing, bounded)
    assert not found, "\n".join(found)


def emulated(calls):
    """`run(k, inputs, outputs, n)` on this processor, from the LLVM IR that clang makes for gfx942."""
    arrays = "const unsigned long long* in, unsigned long long* out"
    source = sources.INCLUDES + "".join(
        f"__device__ __attribute__((noinline)) void call{k}({arrays}) {{ {' '.join(call_statements(*call))} }}\n"
        for k, call in enumerate(calls)
    )
    source += f"""extern "C" __device__ void run(long k, {arrays}, long n) {{
      for (; n--; in += {sources.WORDS}, out += {sources.WORDS})
        switch (k) {{ {"".join(f"case {k}: call{k}(in, out); break;" for k in range(len(calls)))} }}
    }}"""
    with codegen.parsed(gfx942.assembly(source, [mathlib.include_dir()], ["-O1", "-fgpu-rdc", "-emit-llvm"])) as module:
        modules = [linker.Assembly(str(module), "the header"), linker.library(find_ocml())]
    linked = linker.link("run", modules, "gfx942", ftz=False)
    return codegen.NativeFunction(linked.complete() + EXPORTED, "apply", optimised=False)


def test_every_hip_overload_on_the_emulator():
    calls = sources.plain_calls() + sources.bounded_calls(Target("hip", "gfx942"))
    apply = emulated(calls)

    def run(k, words):
        results = np.zeros_like(words)
        apply(k, words.ctypes.data, results.ctypes.data, len(words))
        return results

    found = wrong_results(calls, "hip", 96, run)
    assert not found, "\n".join(found)
