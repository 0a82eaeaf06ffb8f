"""GELU and its gradient in a Warp kernel, through mathlib.hpp. For CUDA devices only."""

import warp as wp

import mathlib

# Warp caches kernels by their text. The options hold a digest of the header, so an upgrade changes that text.
PREAMBLE = f"#include <mathlib.hpp>  // {mathlib.cupy_options()}"
OPTIONS = wp.ModuleBuildOptions(extra_cuda_include_dirs=[mathlib.include_dir()], extra_cuda_preamble=PREAMBLE)
wp.set_module_options({"extra_build_options": OPTIONS})


# Without adj_snippet, Warp takes the gradient to be zero, and says nothing.
@wp.func_native(
    "return mathlib::gelu(x, MATHLIB_REQUEST(rtol = 0x1p-16));",
    adj_snippet="adj_x += adj_ret * mathlib::gelu_grad(x);",
)
def gelu(x: float) -> float: ...


@wp.kernel
def activate(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    i = wp.tid()
    y[i] = gelu(x[i])


if __name__ == "__main__":
    x = wp.array([1.0], dtype=float, device="cuda", requires_grad=True)
    y = wp.zeros_like(x)
    with wp.Tape() as tape:
        wp.launch(activate, dim=1, inputs=[x], outputs=[y], device="cuda")
    tape.backward(y)
    print(f"gelu(1) = {y.numpy()[0]:.4f}, and its slope is {x.grad.numpy()[0]:.4f}")
