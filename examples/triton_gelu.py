"""A fused bias and GELU, launched on torch tensors: on a GPU, or on the CPU with TRITON_INTERPRET=1."""

import triton
import triton.language as tl

import mathlib.triton as ml


@triton.jit
def bias_gelu(x_ptr, bias_ptr, out_ptr, columns, BLOCK: tl.constexpr):
    row, column = tl.program_id(0), tl.arange(0, BLOCK)
    inside = column < columns
    x = tl.load(x_ptr + row * columns + column, mask=inside) + tl.load(bias_ptr + column, mask=inside)
    # The usual x (1 + erf(x / sqrt 2)) / 2 cancels to 0 below x = -5.5 in float32, and is NaN at -inf.
    # stored_as takes the cheapest code that is right for the output's type, whichever that is.
    y = ml.gelu(x, stored_as=out_ptr.dtype.element_ty)
    tl.store(out_ptr + row * columns + column, y, mask=inside)


def main():
    import torch

    device = "cpu" if triton.knobs.runtime.interpret else "cuda"
    x = torch.linspace(-9, 9, 8 * 500, device=device).reshape(8, 500)
    bias = torch.linspace(-1, 1, 500, device=device)
    out = torch.empty_like(x)
    rows, columns = x.shape
    bias_gelu[(rows,)](x, bias, out, columns, BLOCK=triton.next_power_of_2(columns))

    summed = (x + bias).double()
    exact = summed * torch.special.erfc(-summed / 2**0.5) / 2
    print(f"largest relative error on {device}: {((out - exact) / exact).abs().max():.1e}")


if __name__ == "__main__":
    main()
