"""SwiGLU and GeGLU, forward and backward, as torch autograd functions: on a GPU, or with TRITON_INTERPRET=1."""

import torch
import triton
import triton.language as tl

import mathlib.triton as ml

BLOCK = 1024

DTYPES = (torch.bfloat16, torch.float16, torch.float32)


@triton.jit
def activation(gate, KIND: tl.constexpr, STORED: tl.constexpr):
    return ml.silu(gate, stored_as=STORED) if KIND == "swiglu" else ml.gelu(gate, stored_as=STORED)


@triton.jit
def slope(gate, KIND: tl.constexpr, STORED: tl.constexpr):
    return ml.silu_grad(gate, stored_as=STORED) if KIND == "swiglu" else ml.gelu_grad(gate, stored_as=STORED)


@triton.jit
def glu_forward(gate_ptr, up_ptr, out_ptr, size, KIND: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = at < size
    gate = tl.load(gate_ptr + at, mask=inside).to(tl.float32)
    up = tl.load(up_ptr + at, mask=inside).to(tl.float32)
    tl.store(out_ptr + at, activation(gate, KIND, out_ptr.dtype.element_ty) * up, mask=inside)


@triton.jit
def glu_backward(gate_ptr, up_ptr, d_out_ptr, d_gate_ptr, d_up_ptr, size, KIND: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = at < size
    gate = tl.load(gate_ptr + at, mask=inside).to(tl.float32)
    up = tl.load(up_ptr + at, mask=inside).to(tl.float32)
    d_out = tl.load(d_out_ptr + at, mask=inside).to(tl.float32)
    tl.store(d_gate_ptr + at, d_out * up * slope(gate, KIND, d_gate_ptr.dtype.element_ty), mask=inside)
    tl.store(d_up_ptr + at, d_out * activation(gate, KIND, d_up_ptr.dtype.element_ty), mask=inside)


def launch(kernel, kind, *tensors):
    size = tensors[0].numel()
    kernel[(triton.cdiv(size, BLOCK),)](*tensors, size, kind, BLOCK)


class GatedLinearUnit(torch.autograd.Function):
    """activation(gate) * up, for two tensors of one shape and type."""

    @staticmethod
    def forward(ctx, gate, up, kind):
        if (gate.shape, gate.dtype) != (up.shape, up.dtype) or gate.dtype not in DTYPES:
            raise ValueError("gate and up need one shape, and one type of float16, bfloat16 and float32")
        gate, up = gate.contiguous(), up.contiguous()
        out = torch.empty_like(gate)
        launch(glu_forward, kind, gate, up, out)
        ctx.save_for_backward(gate, up)
        ctx.kind = kind
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, d_out):
        gate, up = ctx.saved_tensors
        d_gate, d_up = torch.empty_like(gate), torch.empty_like(up)
        launch(glu_backward, ctx.kind, gate, up, d_out.contiguous(), d_gate, d_up)
        return d_gate, d_up, None


def swiglu(gate, up):
    return GatedLinearUnit.apply(gate, up, "swiglu")


def geglu(gate, up):
    return GatedLinearUnit.apply(gate, up, "geglu")


def results(unit, gate, up, d_out):
    """The output and both gradients."""
    gate, up = gate.detach().requires_grad_(), up.detach().requires_grad_()
    out = unit(gate, up)
    return out, *torch.autograd.grad(out, (gate, up), d_out)


def main():
    device = "cpu" if triton.knobs.runtime.interpret else "cuda"
    torch.manual_seed(0)
    # torch.special.ndtr and F.gelu cancel in the tail even in float64, so the yardstick is written with erfc.
    in_torch = {
        swiglu: lambda gate, up: torch.nn.functional.silu(gate) * up,
        geglu: lambda gate, up: gate * torch.special.erfc(-gate * 0.5**0.5) / 2 * up,
    }
    for unit, yardstick in in_torch.items():
        for dtype in DTYPES:
            tensors = [(scale * torch.randn(5, 1000, device=device)).to(dtype) for scale in (3, 1, 1)]
            wanted = results(yardstick, *(tensor.double() for tensor in tensors))
            info = torch.finfo(dtype)
            rtol = info.eps * (6 if dtype == torch.float32 else 1.5)
            for got, exact in zip(results(unit, *tensors), wanted, strict=True):
                torch.testing.assert_close(got.double(), exact, rtol=rtol, atol=max(info.tiny * info.eps * 16, 2**-95))
            print(f"{unit.__name__} in {dtype}: the output and both gradients match float64 autograd within {rtol:.1e}")


if __name__ == "__main__":
    main()
