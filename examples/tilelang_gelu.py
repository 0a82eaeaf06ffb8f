"""GELU in a TileLang kernel, through mathlib.hpp."""

import tilelang
import tilelang.language as T
import torch

import mathlib

# TileLang caches kernels by their text. The options hold a digest of the header, so an upgrade changes that text.
PRELUDE = f"""
#include "{mathlib.include_dir()}/mathlib.hpp"  // {mathlib.cupy_options()}
__device__ inline float gelu_for_bfloat16(float x) {{
  return mathlib::gelu(x, MATHLIB_REQUEST(stored_as = mathlib::Format::bfloat16));
}}
"""
SIZE, BLOCK = 4096, 128


@T.prim_func
def gelu(x: T.Tensor((SIZE,), "bfloat16"), y: T.Tensor((SIZE,), "bfloat16")):
    with T.Kernel(SIZE // BLOCK, threads=BLOCK, prelude=PRELUDE) as block:
        for i in T.Parallel(BLOCK):
            wide = T.cast(x[block * BLOCK + i], "float32")
            y[block * BLOCK + i] = T.call_pure_extern("float32", "gelu_for_bfloat16", wide)


if __name__ == "__main__":
    kernel = tilelang.compile(gelu, out_idx=[1])
    print(kernel(torch.ones(SIZE, dtype=torch.bfloat16, device="cuda"))[0].item())
