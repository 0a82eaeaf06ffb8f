"""GELU for any float type in a CuPy ElementwiseKernel, and a correctly rounded tanh in a RawKernel."""

import cupy
import numpy as np

import mathlib

gelu = cupy.ElementwiseKernel(
    "T x",
    "T y",
    "y = mathlib::gelu(x, MATHLIB_REQUEST(stored_as = mathlib::format_of<T>()))",
    "gelu",
    preamble="#include <mathlib.hpp>",
    options=mathlib.cupy_options(),
)

SOURCE = """
#include <mathlib.hpp>

extern "C" __global__ void exact_tanh(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = mathlib::tanh(x[i], mathlib::correctly_rounded);
}
"""
exact_tanh = cupy.RawKernel(SOURCE, "exact_tanh", options=mathlib.cupy_options())


def main():
    for dtype in (cupy.float16, cupy.float32, cupy.float64):
        print(f"gelu(1) = {gelu(cupy.ones(1, dtype)).item():.3f} in {dtype.__name__}")

    x = cupy.linspace(-5, 5, 1000, dtype=cupy.float32)
    y = cupy.empty_like(x)
    exact_tanh((4,), (256,), (x, y, np.int32(x.size)))
    print("misrounded:", np.count_nonzero(y.get() != mathlib.reference.tanh(x.get())))


if __name__ == "__main__":
    main()
