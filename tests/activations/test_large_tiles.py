"""A long program over a large tile, as in a matmul's epilogue, goes element by element so that it does not spill."""

import numpy as np
import pytest

triton = pytest.importorskip("triton")

import triton.language as tl  # noqa: E402
from triton_kernels.kernels import compiled  # noqa: E402

import mathlib.triton as ml  # noqa: E402
from mathlib import reference  # noqa: E402


@triton.jit
def epilogue(x_ptr, y_ptr, z_ptr, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at)
    tl.store(y_ptr + at, ml.gelu(x))
    tl.store(z_ptr + at, ml.xlog1py(2.0, x))


@pytest.mark.parametrize(("block", "by_element"), [(1024, False), (8192, True)])
def test_only_a_large_tile_goes_element_by_element(block, by_element):
    assert ("map_elementwise" in compiled(epilogue, "cuda", {}, {"BLOCK": block}).asm["ttir"]) == by_element


@pytest.mark.gpu
def test_the_bits_are_the_same_either_way():
    torch = pytest.importorskip("torch")
    x = torch.linspace(-0.9, 15, 8192, device="cuda")
    results = [[torch.empty_like(x) for _ in "yz"] for _ in range(2)]
    for outputs, warps in zip(results, (4, 16), strict=True):
        epilogue[(1,)](x, *outputs, BLOCK=8192, num_warps=warps)
    assert all(torch.equal(*pair) for pair in zip(*results, strict=True))
    np.testing.assert_allclose(results[0][0].cpu(), reference.gelu(x.cpu().numpy()), rtol=2**-21)
