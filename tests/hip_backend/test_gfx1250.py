import re

import pytest

pytest.importorskip("triton")

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import mathlib.triton as ml


@triton.jit
def tanh_kernel(pointer, rtol: tl.constexpr):
    pointer += tl.arange(0, 32)
    tl.store(pointer, ml.tanh(tl.load(pointer), rtol=rtol))


def vector_instructions(arch, dtype, rtol):
    source = ASTSource(tanh_kernel, {"pointer": f"*{dtype}", "rtol": "constexpr"}, {"rtol": rtol})
    compiled = triton.compile(source, target=GPUTarget("hip", arch, 32), options={"num_warps": 1})
    return re.findall(r"^\t(v_(?!nop)\w+)", compiled.asm["amdgcn"], re.M)


@pytest.mark.parametrize("arch", ["gfx1250", "gfx1250-strict"])
@pytest.mark.parametrize(("dtype", "rtol"), [("fp32", 2**-9), ("fp32", 2**-14), ("fp16", 2**-9), ("bf16", 2**-7)])
def test_a_loose_tanh_is_the_instruction_and_no_longer_than_the_plain_call(arch, dtype, rtol):
    if arch.endswith("strict") and tuple(map(int, triton.__version__.split(".")[:2])) < (3, 9):
        pytest.skip("this Triton has no such target")
    loose, plain = (vector_instructions(arch, dtype, each) for each in (rtol, None))
    assert any(name.startswith("v_tanh_f32") for name in loose)
    assert len(loose) <= len(plain)
