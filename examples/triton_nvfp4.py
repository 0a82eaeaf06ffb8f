"""NVFP4: blocks of 16 float4 values, packed two to a byte, with a float8 scale each and a float32 scale for them all.

It runs on torch tensors: on any GPU, or on the CPU with TRITON_INTERPRET=1.
"""

import triton
import triton.language as tl

import mathlib.triton as ml


@triton.jit
def quantise(x_ptr, packed_ptr, scale_ptr, tensor_scale, blocks, BLOCKS: tl.constexpr):
    block = tl.program_id(0) * BLOCKS + tl.arange(0, BLOCKS)[:, None]
    inside = block < blocks
    x = tl.load(x_ptr + block * 16 + tl.arange(0, 16), mask=inside, other=0).to(tl.float32)
    # tl.max drops a NaN. As an integer a NaN is the largest, so it reaches the scale and marks the whole block.
    amax = tl.max(tl.abs(x).to(tl.int32, bitcast=True), axis=1, keep_dims=True).to(tl.float32, bitcast=True)
    # Triton's / is approximate on NVIDIA, which would move ties.
    scale = ml.encode(ml.div_rn(amax, 6.0 * tensor_scale), "float8_e4m3fn")
    step = ml.decode(scale, "float8_e4m3fn") * tensor_scale
    scaled = ml.div_rn(x, tl.where(step == 0, float("inf"), step))
    even, odd = ml.encode(scaled, "float4_e2m1fn").reshape(BLOCKS, 8, 2).split()
    tl.store(packed_ptr + block * 8 + tl.arange(0, 8), even | (odd << 4), mask=inside)
    tl.store(scale_ptr + block, scale, mask=inside)


@triton.jit
def dequantise(packed_ptr, scale_ptr, out_ptr, tensor_scale, blocks, BLOCKS: tl.constexpr):
    block = tl.program_id(0) * BLOCKS + tl.arange(0, BLOCKS)[:, None]
    inside = block < blocks
    packed = tl.load(packed_ptr + block * 8 + tl.arange(0, 8), mask=inside)
    step = ml.decode(tl.load(scale_ptr + block, mask=inside), "float8_e4m3fn") * tensor_scale
    values = ml.decode(tl.interleave(packed, packed >> 4), "float4_e2m1fn")  # decode reads the low four bits
    tl.store(out_ptr + block * 16 + tl.arange(0, 16), values * step, mask=inside)


def main():
    import torch

    device = "cpu" if triton.knobs.runtime.interpret else "cuda"
    x = torch.randn(200, 16, device=device, generator=torch.Generator(device).manual_seed(0))
    tensor_scale = x.abs().max().item() / (448 * 6) or 1.0  # the largest block gets the largest float8 scale
    packed, scales = (torch.empty(len(x), width, dtype=torch.uint8, device=device) for width in (8, 1))
    out, grid = torch.empty_like(x), (triton.cdiv(len(x), 128),)
    quantise[grid](x, packed, scales, tensor_scale, len(x), BLOCKS=128)
    dequantise[grid](packed, scales, out, tensor_scale, len(x), BLOCKS=128)
    print(f"relative error of NVFP4 on {device}: {(out - x).norm() / x.norm():.3f}")


if __name__ == "__main__":
    main()
