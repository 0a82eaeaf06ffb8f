"""MXFP4: blocks of 32 float4 values, packed two to a byte, that share a power-of-two scale.

It runs on torch tensors: on any GPU, or on the CPU with TRITON_INTERPRET=1. The bytes are the same everywhere.
"""

import triton
import triton.language as tl

import mathlib.triton as ml


@triton.jit
def quantise(x_ptr, packed_ptr, scale_ptr, blocks, RULE: tl.constexpr, BLOCKS: tl.constexpr):
    block = tl.program_id(0) * BLOCKS + tl.arange(0, BLOCKS)[:, None]
    inside = block < blocks
    x = tl.load(x_ptr + block * 32 + tl.arange(0, 32), mask=inside, other=0).to(tl.float32)
    # tl.max drops a NaN. As an integer a NaN is the largest, so it reaches the scale and marks the whole block.
    amax = tl.max(tl.abs(x).to(tl.int32, bitcast=True), axis=1, keep_dims=True).to(tl.float32, bitcast=True)
    scale = ml.block_scale(amax, "float4_e2m1fn", rule=RULE)
    reciprocal = ml.decode(254 - scale, "float8_e8m0fnu")
    even, odd = ml.encode(x * reciprocal, "float4_e2m1fn").reshape(BLOCKS, 16, 2).split()
    tl.store(packed_ptr + block * 16 + tl.arange(0, 16), even | (odd << 4), mask=inside)
    tl.store(scale_ptr + block, scale, mask=inside)


@triton.jit
def dequantise(packed_ptr, scale_ptr, out_ptr, blocks, BLOCKS: tl.constexpr):
    block = tl.program_id(0) * BLOCKS + tl.arange(0, BLOCKS)[:, None]
    inside = block < blocks
    packed = tl.load(packed_ptr + block * 16 + tl.arange(0, 16), mask=inside)
    scale = ml.decode(tl.load(scale_ptr + block, mask=inside), "float8_e8m0fnu")
    values = ml.decode(tl.interleave(packed, packed >> 4), "float4_e2m1fn")  # decode reads the low four bits
    tl.store(out_ptr + block * 32 + tl.arange(0, 32), values * scale, mask=inside)


def main():
    import torch

    device = "cpu" if triton.knobs.runtime.interpret else "cuda"
    x = torch.randn(100, 32, device=device, generator=torch.Generator(device).manual_seed(0))
    packed, scales = (torch.empty(len(x), width, dtype=torch.uint8, device=device) for width in (16, 1))
    out, grid = torch.empty_like(x), (triton.cdiv(len(x), 64),)
    quantise[grid](x, packed, scales, len(x), RULE="floor", BLOCKS=64)
    dequantise[grid](packed, scales, out, len(x), BLOCKS=64)
    print(f"relative error of MXFP4 on {device}: {(out - x).norm() / x.norm():.3f}")


if __name__ == "__main__":
    main()
